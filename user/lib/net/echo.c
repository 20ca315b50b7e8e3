// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctf/lane.h"
#include "ctf/symbol_file.h"
#include "echo.h"

static int prepare(struct net_echo *echo, const struct evring_relay_options *options,
		   const struct evring_store *store)
{
	const struct ctf_trace *trace = &store->trace;

	for (; echo->nr_planned < trace->nr_classes; echo->nr_planned++) {
		struct ctf_class *class = trace->classes[echo->nr_planned];

		if (!class->hops && evring_ctf_plan_hops(class))
			return -ENOMEM;
	}
	echo->source.path = store->folder.path;
	echo->source.host = trace->host;
	echo->source.has_epoch = trace->has_epoch;
	echo->source.epoch_offset = trace->epoch_offset;
	echo->sink = echo->sink ?: evring_sink_print(options->print, options->print_flags);
	return echo->sink ? 0 : -ENOMEM;
}

static int print_loss(struct evring_sink *sink, struct ctf_slot *slot, unsigned int causes,
		      uint64_t time)
{
	return ctf_report_loss(slot, causes, time) ? evring_sink_write(sink, slot->lane->ready) : 0;
}

static int print_packet(struct evring_sink *sink, struct ctf_lane *lane)
{
	struct ctf_cursor *cursor = &lane->cursor;
	struct ctf_slot slot = { .lane = lane };
	int err = print_loss(sink, &slot, CTF_CAUSES_BEFORE_PACKET, cursor->time);
	struct ctf_record record;

	while (!err && cursor->at != cursor->end) {
		err = ctf_cursor_record(cursor, &record);
		if (err || !record.class)
			continue;
		ctf_offer_record(&slot, &record);
		err = evring_sink_write(sink, lane->ready);
	}
	return err ?: print_loss(sink, &slot, ~CTF_CAUSES_BEFORE_PACKET,
				 cursor->packet.timestamp_end);
}

int evring_net_echo(struct net_echo *echo, const struct evring_relay_options *options,
		    struct evring_store *store, const struct evring_packet *before,
		    const struct evring_packet *packet)
{
	const struct ctf_dir dir = { .folder = store->folder, .trace = store->trace };
	const struct ctf_stream_file stream = { .file = { packet->channel, packet->cpu, 0 } };
	struct ctf_lane lane;
	int err = prepare(echo, options, store);

	if (err)
		return err;
	ctf_lane_init(&lane, &dir, &stream, &echo->source);
	lane.cursor.packet = *before;
	ctf_cursor_borrow(&lane.cursor, packet);
	lane.cursor.lost_since = before->timestamp_end;
	flockfile(options->print);
	err = print_packet(echo->sink, &lane);
	err = evring_sink_flush(echo->sink) ?: err;
	funlockfile(options->print);
	return err;
}

void evring_net_echo_reload(struct net_echo *echo, const struct evring_store *store)
{
	evring_symbols_free(echo->source.symbols);
	/* Without them, stacks show as addresses. */
	evring_ctf_load_symbols(&store->folder, &store->trace, &echo->source.symbols);
}

void evring_net_echo_release(struct net_echo *echo)
{
	evring_sink_free(echo->sink);
	evring_symbols_free(echo->source.symbols);
}
