// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include "ctf/read/dir.h"
#include "ctf/write/symbols.h"
#include "net/relay/intake.h"

/* Bounds on the disk that these take, in their files and in the reserve for ending them */
#define STREAM_COST	(12 << 10)
#define CLASS_BYTE_COST	16

static uint64_t stream_key(uint32_t channel, uint32_t cpu)
{
	return (uint64_t)channel << 32 | cpu;
}

static struct evring_stream *find_stream(const struct net_intake *intake,
					 const struct evring_packet *packet)
{
	uint64_t key = stream_key(packet->channel, packet->cpu);
	struct evring_stream **slot = evring_table_find(&intake->streams, &key, sizeof(key));

	return slot ? *slot : NULL;
}

static int list_stream(struct net_intake *intake, struct evring_stream *stream)
{
	uint64_t key = stream_key(stream->file.channel, stream->file.cpu);
	void **slot = evring_table_get(&intake->streams, &key, sizeof(key), sizeof(*slot), "CPUs");

	if (!slot)
		return -errno;
	*slot = stream;
	intake->nr_ended += stream->ended;
	intake->bytes += stream->now.size;
	intake->earlier_io += stream->next.lost[EVRING_LOSS_IO];
	return 0;
}

static uint32_t count_streams(const struct ctf_trace *told)
{
	return MIN(told->nr_channels * told->nr_cpus, NET_MAX_STREAMS);
}

static int resume(struct net_intake *intake, const struct ctf_trace *told)
{
	const struct ctf_folder *parent = evring_trace_dir_folder(intake->trace_dir);
	struct ctf_trace before;
	int err = evring_ctf_peek(parent, basename(intake->path), &before);

	intake->was_complete = before.closed && !before.incomplete;
	evring_ctf_trace_release(&before);
	if (err)
		return err;
	intake->store = evring_ctf_store_resume(parent, basename(intake->path));
	if (!intake->store)
		return -errno;
	evring_syncer_add(evring_trace_dir_syncer(intake->trace_dir), intake->store);
	intake->store->nr_expected = count_streams(told);
	/* If the disk is that full, the next packet will tell. */
	evring_ctf_store_reserve(intake->store);
	for (uint32_t i = 0; i < intake->store->nr_streams && !err; i++)
		err = list_stream(intake, intake->store->streams[i]);
	if (intake->options->print)
		evring_net_echo_reload(&intake->echo, intake->store);
	return err;
}

static int open_store(struct net_intake *intake, const struct ctf_trace *told)
{
	struct evring_trace_desc desc = {
		.schemes = told->seal.schemes,
		.version = told->version,
		.parent = evring_trace_dir_folder(intake->trace_dir),
		.syncer = evring_trace_dir_syncer(intake->trace_dir),
	};
	struct evring_store *store;
	int err;

	memcpy(desc.uuid, intake->uuid, sizeof(desc.uuid));
	memcpy(desc.boot, told->boot, sizeof(desc.boot));
	desc.schemes.key = intake->options->key;
	if (desc.schemes.of[EVRING_ENCRYPTION] && !desc.schemes.key)
		return evring_fail(ENOKEY, "%s", evring_net_refusal(NET_HAS_NO_KEY));
	if (!evring_trace_dir_knows(intake->trace_dir, intake->uuid) &&
	    evring_lease_start_trace(&intake->lease, (uint64_t)count_streams(told) * STREAM_COST))
		return -EDQUOT;
	intake->path = evring_trace_dir_place(intake->trace_dir, intake->address, intake->uuid,
					      &intake->resumed);
	if (!intake->path)
		return -ENOMEM;
	if (intake->resumed)
		return resume(intake, told);
	/* With no pool, the sender's own thread does its sealing, and so slows no other. */
	store = evring_ctf_store_new(basename(intake->path), &desc, false);
	if (!store)
		return -errno;
	store->trace.relayed = true;
	store->nr_expected = count_streams(told);
	err = evring_ctf_store_describe(store);
	if (!err)
		err = evring_ctf_store_reserve(store);
	/* Half a trace could be neither resumed nor read with the others. */
	if (err)
		evring_store_discard(store);
	else
		intake->store = store;
	return err;
}

static bool is_same_channel(const struct ctf_channel *a, const struct ctf_channel *b)
{
	return a->has == b->has && !strcmp(a->name, b->name) &&
	       !strcmp(a->host ?: "", b->host ?: "");
}

/* The wall clock is told once, and must suit the packets that came before it. */
static bool takes_epoch(const struct evring_store *store, int64_t offset)
{
	if (store->trace.has_epoch)
		return offset == store->trace.epoch_offset;
	for (uint32_t i = 0; i < store->nr_streams; i++)
		if (store->streams[i]->next.time > (uint64_t)INT64_MAX - MAX(offset, 0))
			return false;
	return true;
}

/* Steps are only ever added. */
static int learn_steps(struct ctf_trace *trace, uint32_t channel,
		       const struct evring_wall_clock *told)
{
	int err = 0;

	for (uint32_t i = trace->channels[channel].wall_clock.count; i < told->count && !err; i++)
		err = evring_ctf_add_step(trace, channel, told->steps[i]);
	return err;
}

/* A conversion learns of its channels and its clock as it goes. Return 1 if it has. */
static int learn(struct evring_store *store, const struct ctf_trace *told)
{
	struct ctf_trace *trace = &store->trace;
	bool changed = trace->nr_channels < told->nr_channels || trace->nr_steps < told->nr_steps ||
		       trace->has_epoch < told->has_epoch;
	int err;

	if (told->has_epoch && !takes_epoch(store, told->epoch_offset))
		return evring_fail(EBADMSG, "its clock has changed");
	if (memcmp(trace->seal.schemes.of, told->seal.schemes.of, EVRING_NR_STAGES) != 0)
		return evring_fail(EBADMSG, "its schemes have changed");
	for (uint32_t i = 0; i < told->nr_channels; i++) {
		if (i == trace->nr_channels &&
		    evring_ctf_add_channel(trace, &told->channels[i]) < 0)
			return -ENOMEM;
		if (!is_same_channel(&trace->channels[i], &told->channels[i]))
			return evring_fail(EBADMSG, "its channels have changed");
		if (learn_steps(trace, i, &told->channels[i].wall_clock))
			return -errno;
	}
	if (told->has_epoch) {
		trace->has_epoch = true;
		trace->epoch_offset = told->epoch_offset;
	}
	trace->begin = told->begin;
	trace->nr_cpus = told->nr_cpus;
	err = evring_ctf_set_text(&trace->host, trace->host ?: told->host);
	if (err)
		return err;
	err = evring_ctf_set_text(&trace->kernel, trace->kernel ?: told->kernel);
	if (err)
		return err;
	return changed;
}

/* The store keeps such an error. Its sender stays, so that what is not stored is counted. */
static int unless_full(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -EFBIG ? 0 : err;
}

/* Once it has not, packets are counted as I/O loss. */
static bool has_room(struct net_intake *intake, uint64_t size)
{
	char reason[EVRING_ERROR_SIZE];

	if (!evring_lease_take(&intake->lease, size))
		return true;
	snprintf(reason, sizeof(reason), "%s", evring_error());
	evring_net_batch_flush(&intake->batch);
	evring_store_lacks_classes(intake->store, evring_fail(ENOSPC, "%s", reason));
	return false;
}

static int store_symbols(struct net_intake *intake)
{
	int err;

	if (!intake->store || !intake->symbols.data)
		return 0;
	err = evring_ctf_decrypt_symbols(&intake->store->trace, &intake->symbols);
	if (!err && has_room(intake, intake->symbols.size))
		err = unless_full(evring_store_symbols(intake->store, &intake->symbols));
	free(intake->symbols.data);
	intake->symbols = (struct ctf_packed){};
	if (intake->options->print)
		evring_net_echo_reload(&intake->echo, intake->store);
	return err;
}

/* A state repeats the classes before it, but nothing makes it. The store finds bad entries. */
static int store_classes(struct net_intake *intake, const void *entries, size_t size)
{
	struct evring_store *store = intake->store;
	size_t total = store->trace.class_bytes;
	const struct evring_class_entry *entry;

	for (size_t at = 0; at + sizeof(*entry) <= size; at += entry->size) {
		entry = entries + at;
		if (entry->size < sizeof(*entry) || entry->size > size - at || entry->size % 8)
			break;
		if (!ctf_find_class(&store->trace, entry->channel, entry->id))
			total += entry->size;
	}
	if (total > NET_MAX_STATE)
		return evring_fail(E2BIG, "its classes take over %d MiB", NET_MAX_STATE >> 20);
	if (!has_room(intake, (total - store->trace.class_bytes) * CLASS_BYTE_COST))
		return 0;
	return unless_full(evring_store_classes(store, entries, size));
}

static int describe(struct evring_store *store)
{
	int err = evring_ctf_store_describe(store);

	return err ? unless_full(evring_store_lacks_classes(store, err)) : 0;
}

static int apply_state(struct net_intake *intake, const struct ctf_trace *told,
		       const void *entries, size_t size)
{
	int err;

	if (memcmp(told->uuid, intake->uuid, sizeof(intake->uuid)) != 0)
		return evring_fail(EBADMSG, "its description is of another recording");
	err = intake->store ? 0 : open_store(intake, told);
	if (err || !intake->store)
		return err ?: -EIO;
	err = learn(intake->store, told);
	if (err > 0)
		err = describe(intake->store);
	if (err)
		return err;
	err = store_classes(intake, entries, size);
	if (err)
		return err;
	err = store_symbols(intake);
	if (err)
		return err;
	intake->store->nr_expected = count_streams(told);
	intake->closed = told->closed;
	intake->nr_listed = told->nr_files;
	return evring_ctf_set_text(&intake->incomplete, told->incomplete);
}

static int take_state(struct net_intake *intake, const struct net_frame *frame, const char *data)
{
	struct ctf_trace told = {};
	uint64_t text_size = UINT64_MAX;
	size_t size = frame->size - sizeof(text_size);
	int err;

	if (frame->number <= intake->state_number)
		return 0;
	if (frame->size >= sizeof(text_size))
		memcpy(&text_size, data, sizeof(text_size));
	if (text_size > NET_MAX_DESCRIPTION || text_size > size || text_size % 8)
		return evring_fail(EBADMSG, "the size of its description is impossible");
	data += sizeof(text_size);
	err = evring_ctf_parse_description(&told, data, text_size);
	if (!err)
		err = apply_state(intake, &told, data + text_size, size - text_size);
	evring_ctf_trace_release(&told);
	if (err)
		return err;
	intake->state_number = frame->number;
	intake->symbols_needed = frame->needs;
	return 0;
}

static int take_symbols(struct net_intake *intake, const struct net_frame *frame, const void *data)
{
	if (frame->number <= intake->symbols_number)
		return 0;
	intake->symbols_number = frame->number;
	free(intake->symbols.data);
	intake->symbols = (struct ctf_packed){ malloc(frame->size + 1), frame->size };
	if (!intake->symbols.data)
		return evring_no_memory();
	memcpy(intake->symbols.data, data, frame->size);
	return store_symbols(intake);
}

static struct evring_stream *start_stream(struct net_intake *intake,
					  const struct evring_packet *packet)
{
	struct evring_stream_base base = {
		.time = MIN(intake->store->trace.begin, packet->timestamp_begin),
	};
	struct evring_stream *stream;

	if (intake->store->nr_streams >= NET_MAX_STREAMS) {
		evring_fail(E2BIG, "its channels times its CPUs exceed %d", NET_MAX_STREAMS);
		return NULL;
	}
	stream = evring_store_stream_from(intake->store, packet->channel, packet->cpu, &base);
	return stream && !list_stream(intake, stream) ? stream : NULL;
}

/* Every event before @packet that is neither here nor counted was lost on the way. */
static int count_gap(const struct net_intake *intake, const struct evring_stream *stream,
		     struct evring_packet *packet)
{
	uint64_t missing;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		packet->lost[cause] = MAX(packet->lost[cause], stream->next.lost[cause]);
	missing = packet->first_event - ctf_skipped_events(packet) -
		  evring_net_batch_events(&intake->batch, stream);
	if ((int64_t)missing < 0 || packet->timestamp_begin < stream->next.time)
		return evring_fail(EBADMSG, "a packet does not follow from the one before it");
	packet->lost[EVRING_LOSS_NETWORK] += missing;
	packet->events_discarded = ctf_sum_loss(packet);
	return 0;
}

/* Its packets are then counted as I/O loss. */
static void enforce_size(struct net_intake *intake, size_t size)
{
	uint64_t limit = intake->options->max_size;

	intake->bytes += size;
	if (intake->store->undescribed || !has_room(intake, size))
		return;
	if (!limit || intake->bytes <= limit)
		return;
	evring_net_batch_flush(&intake->batch);
	evring_set_error("the trace reached the relay's --max-size of %" PRIu64 " bytes", limit);
	evring_store_lacks_classes(intake->store, -EFBIG);
}

/* @packet is plain, and this changes its counts. The store keeps a failure to write it. */
static int store_packet(struct net_intake *intake, struct evring_packet *packet,
			const struct evring_packet *sealed)
{
	struct evring_stream *stream = find_stream(intake, packet);
	struct evring_packet before, received = *packet;
	size_t size = (sealed ?: packet)->packet_size / 8;
	uint64_t lost[EVRING_LOSS_SLOTS];
	int err;

	if (!stream)
		stream = start_stream(intake, packet);
	if (!stream)
		return -errno;
	before = stream->now.last;
	err = count_gap(intake, stream, packet);
	if (err)
		return err;
	if (memcmp(packet, &received, sizeof(received)) != 0)
		sealed = NULL;
	/* The stream writes a last packet of its own, which has only the counts. */
	if (packet->flags & EVRING_PACKET_LAST && !packet->nr_events) {
		stream->next.sequence = packet->sequence - 1;
	} else {
		enforce_size(intake, size);
		evring_net_batch_add(&intake->batch, stream, packet, sealed);
	}
	/* Only what is stored is printed. */
	if (intake->options->print)
		evring_net_batch_flush(&intake->batch);
	if (packet->flags & EVRING_PACKET_LAST) {
		memcpy(lost, packet->lost, sizeof(lost));
		evring_stream_end(stream, packet->timestamp_end, lost);
		intake->nr_ended++;
	}
	if (intake->options->print && !*intake->echo_error && !stream->error &&
	    evring_net_echo(&intake->echo, intake->options, intake->store, &before, packet))
		snprintf(intake->echo_error, sizeof(intake->echo_error), "%s", evring_error());
	return 0;
}

uint64_t evring_net_intake_expects(const struct net_intake *intake,
				   const struct evring_packet *packet)
{
	const struct evring_stream *stream = find_stream(intake, packet);

	return !stream ? 1 : stream->ended ? UINT64_MAX : stream->next.sequence + 1;
}

static int take_packet(struct net_intake *intake, const struct net_frame *frame,
		       struct evring_packet *packet)
{
	const struct ctf_trace *trace;
	const char *fault;

	if (!intake->store || frame->needs > intake->state_number)
		return evring_fail(EBADMSG, "a packet came before its description");
	trace = &intake->store->trace;
	if (frame->size < sizeof(*packet) || packet->packet_size != 8ULL * frame->size)
		return evring_fail(EBADMSG, "a packet does not have the size of its frame");
	fault = evring_ctf_header_fault(trace, packet);
	if (fault || packet->sequence > INT64_MAX)
		return evring_fail(EBADMSG, "%s", fault ?: "a packet's number is impossible");
	if (packet->sequence < evring_net_intake_expects(intake, packet))
		return 0;
	if (!evring_schemes_any(&trace->seal.schemes))
		return store_packet(intake, packet, NULL);
	/* Taking a CRC again costs less than a copy, and lets small packets share a write. */
	if (evring_schemes_only_crc(&trace->seal.schemes)) {
		if (evring_check_packet_sum(packet, packet + 1))
			return evring_fail(errno, "a packet is damaged: %s", evring_error());
		packet->packet_size = packet->content_size;
		return store_packet(intake, packet, NULL);
	}
	if (evring_unseal(&trace->seal, packet, packet + 1, &intake->plain))
		return evring_fail(errno, "a packet is damaged: %s", evring_error());
	return store_packet(intake, intake->plain.packet, packet);
}

int evring_net_intake_take(struct net_intake *intake, const struct net_frame *frame, void *data)
{
	if (frame->type != NET_PACKET)
		evring_net_batch_flush(&intake->batch);
	switch (frame->type) {
	case NET_STATE:
		return take_state(intake, frame, data);
	case NET_SYMBOLS:
		return take_symbols(intake, frame, data);
	case NET_PACKET:
		return take_packet(intake, frame, data);
	}
	return 0;
}

bool evring_net_intake_is_whole(const struct net_intake *intake)
{
	return intake->closed && intake->nr_ended >= intake->nr_listed &&
	       intake->symbols_number >= intake->symbols_needed;
}

int evring_net_intake_close(struct net_intake *intake, const char *reason,
			    struct evring_store_totals *totals)
{
	struct evring_store *store = intake->store;
	/* A stray repeat of a recording's start does not undo its end. */
	bool ended = (intake->closed && intake->nr_ended >= intake->nr_listed) ||
		     (intake->was_complete && intake->nr_ended == store->nr_streams);
	int err;

	evring_store_finish(store, NULL, 0, intake->incomplete ?: ended ? NULL : reason);
	err = evring_store_commit(store);
	evring_store_totals(store, totals);
	totals->lost[EVRING_LOSS_IO] += intake->earlier_io;
	for (uint32_t i = 0; i < store->nr_streams; i++)
		totals->lost[EVRING_LOSS_NETWORK] +=
			store->streams[i]->next.lost[EVRING_LOSS_NETWORK];
	evring_store_free(store);
	intake->store = NULL;
	evring_table_clear(&intake->streams, NULL);
	return err;
}

void evring_net_intake_release(struct net_intake *intake)
{
	evring_net_echo_release(&intake->echo);
	free(intake->plain.packet);
	free(intake->symbols.data);
	free(intake->incomplete);
	free(intake->path);
}
