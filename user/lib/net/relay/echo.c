// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "ctf/read/merge.h"
#include "ctf/symbol_file.h"
#include "net/relay/echo.h"

/* An array of structs can print as far more than any packet holds. */
#define MAX_TEXT	(16 << 20)

static ssize_t gather(void *cookie, const char *data, size_t size)
{
	struct net_echo *echo = cookie;
	bool fits = !echo->overflowed && echo->size + size <= MAX_TEXT;
	char *larger = fits ? realloc(echo->text, echo->size + size) : NULL;

	echo->overflowed = !larger;
	if (larger) {
		memcpy(larger + echo->size, data, size);
		echo->text = larger;
		echo->size += size;
	}
	return (ssize_t)size;
}

static int post(struct net_echo *echo)
{
	int err = evring_sink_flush(echo->sink);

	evring_backlog_post(echo->backlog, echo->overflowed ? NULL : echo->text, echo->size,
			    echo->nr_lines);
	free(echo->text);
	echo->text = NULL;
	echo->size = 0;
	echo->nr_lines = 0;
	echo->overflowed = false;
	return err;
}

static int open_sink(struct net_echo *echo, unsigned int flags)
{
	echo->file = fopencookie(echo, "w", (cookie_io_functions_t){ .write = gather });
	if (!echo->file)
		return evring_no_memory();
	setvbuf(echo->file, NULL, _IONBF, 0);
	echo->sink = evring_sink_print(echo->file, flags);
	return echo->sink ? 0 : -errno;
}

static int prepare(struct net_echo *echo, const struct evring_relay_options *options,
		   const struct evring_store *store)
{
	const struct ctf_trace *trace = &store->trace;

	echo->source.path = store->folder.path;
	echo->source.host = trace->host;
	echo->source.has_epoch = trace->has_epoch;
	echo->source.epoch_offset = trace->epoch_offset;
	return echo->sink ? 0 : open_sink(echo, options->print_flags);
}

static int print_line(struct net_echo *echo, const struct evring_event *event)
{
	int err = evring_sink_write(echo->sink, event);

	if (err)
		return err;
	echo->nr_lines++;
	/* The sink writes when its buffer is full, which may be in the middle of a line. */
	return echo->size || echo->overflowed ? post(echo) : 0;
}

static int print_loss(struct net_echo *echo, struct ctf_slot *slot, unsigned int causes,
		      uint64_t time)
{
	return ctf_report_loss(slot, causes, time) ? print_line(echo, slot->input->ready) : 0;
}

static int print_records(struct net_echo *echo, struct ctf_slot *slot)
{
	struct ctf_cursor *cursor = &slot->input->cursor;
	struct ctf_record record;
	int err = 0;

	if (evring_backlog_is_skipping(echo->backlog)) {
		evring_backlog_post(echo->backlog, NULL, 0, cursor->packet.nr_events);
		return 0;
	}
	while (!err && cursor->at != cursor->end) {
		err = ctf_cursor_record(cursor, &record);
		if (err || !record.class)
			continue;
		ctf_offer_record(slot, &record);
		err = print_line(echo, slot->input->ready);
	}
	return err;
}

static int print_packet(struct net_echo *echo, struct ctf_merge_input *input)
{
	struct ctf_slot slot = { .input = input };
	int err = print_loss(echo, &slot, CTF_CAUSES_BEFORE_PACKET, input->cursor.time);

	if (!err)
		err = print_records(echo, &slot);
	if (err)
		return err;
	return print_loss(echo, &slot, ~CTF_CAUSES_BEFORE_PACKET,
			  input->cursor.packet.timestamp_end);
}

int evring_net_echo(struct net_echo *echo, const struct evring_relay_options *options,
		    struct evring_store *store, const struct evring_packet *before,
		    const struct evring_packet *packet)
{
	const struct ctf_dir dir = { .folder = store->folder, .trace = store->trace };
	const struct ctf_stream_file stream = { .file = { packet->channel, packet->cpu, 0 } };
	struct ctf_merge_input input;
	int err = prepare(echo, options, store);

	if (err)
		return err;
	ctf_merge_input_init(&input, &dir, &stream, &echo->source);
	input.cursor.packet = *before;
	ctf_cursor_borrow(&input.cursor, packet);
	input.cursor.lost_since = before->timestamp_end;
	err = print_packet(echo, &input);
	return post(echo) ?: err;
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
	if (echo->file)
		fclose(echo->file);
	evring_symbols_free(echo->source.symbols);
}
