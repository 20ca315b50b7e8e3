// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packets' headers: what makes one sound, and the first of a stream. */
#include "ctf/trace.h"

#define HEADER_SIZE sizeof(struct evring_packet)

const char *evring_ctf_header_fault(const struct ctf_trace *trace,
				    const struct evring_packet *packet)
{
	const struct evring_schemes *schemes = &trace->seal.schemes;
	uint64_t max_size = evring_schemes_any(schemes) ? EVRING_MAX_SEALED_SIZE :
							  EVRING_MAX_PACKET_SIZE;

	if (packet->magic != EVRING_PACKET_MAGIC)
		return "no packet starts here";
	if (memcmp(packet->uuid, trace->uuid, sizeof(trace->uuid)) != 0)
		return "the packet belongs to another trace";
	if (packet->channel >= trace->nr_channels || packet->cpu >= CTF_MAX_CPUS)
		return "the packet belongs to another channel or CPU";
	if (packet->content_size < 8 * HEADER_SIZE || packet->content_size > packet->packet_size ||
	    packet->packet_size > 8 * max_size || (packet->content_size | packet->packet_size) % 8)
		return "the packet's size is impossible";
	if (memcmp(&packet->compression_scheme, schemes->of, EVRING_NR_STAGES) != 0)
		return "the packet names a scheme that its trace does not have";
	if (packet->timestamp_begin > packet->timestamp_end || packet->timestamp_end > INT64_MAX ||
	    (trace->epoch_offset > 0 &&
	     (int64_t)packet->timestamp_end > INT64_MAX - trace->epoch_offset))
		return "the packet's times are impossible";
	if (packet->events_discarded != ctf_sum_loss(packet))
		return "the packet's loss counts do not add up";
	return NULL;
}

const char *evring_ctf_order_fault(const struct ctf_trace *trace,
				   const struct evring_packet *before,
				   const struct evring_packet *packet)
{
	bool gaps = trace->relayed || trace->channels[packet->channel].overwrite;
	uint64_t skipped = ctf_skipped_events(packet) - ctf_skipped_events(before);

	if (!before->magic)
		return packet->sequence || packet->first_event || packet->events_discarded ?
		       "the stream's first packet is missing" : NULL;
	if (before->flags & EVRING_PACKET_LAST)
		return "a packet follows the stream's last";
	if (packet->instance != before->instance)
		return "the packet belongs to another stream";
	if (packet->sequence <= before->sequence)
		return "the packet's sequence number does not rise";
	if (packet->sequence != before->sequence + 1 && !skipped && !gaps)
		return "the sequence numbers show that packets are missing";
	if (packet->timestamp_begin < before->timestamp_end)
		return "the packet begins before the previous one ends";
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (packet->lost[cause] < before->lost[cause])
			return "a loss count falls";
	if (packet->first_event != before->first_event + before->nr_events + skipped)
		return "the count of events does not follow from the previous packet";
	return NULL;
}

struct evring_packet evring_ctf_leading_packet(const struct ctf_trace *trace,
					       const struct ctf_file *file, uint64_t time)
{
	struct evring_packet leading = {
		.magic = EVRING_PACKET_MAGIC,
		.channel = file->channel,
		.instance = file->cpu,
		.timestamp_begin = time,
		.timestamp_end = time,
		.content_size = 8 * HEADER_SIZE,
		.packet_size = 8 * HEADER_SIZE,
		.cpu = file->cpu,
	};

	memcpy(leading.uuid, trace->uuid, sizeof(leading.uuid));
	return leading;
}
