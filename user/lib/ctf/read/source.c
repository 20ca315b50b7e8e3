// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The events of a trace directory, with its streams merged by time. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid.h>
#include "ctf/ctf.h"
#include "ctf/read/count.h"
#include "ctf/read/merge.h"
#include "ctf/symbol_file.h"

#define FROZEN (1U << EVRING_LOSS_FROZEN)

/* The events of a channel from another host point to a copy of the source that names it. */
struct view {
	struct evring_source source;
	struct ctf_source *owner;
};

struct ctf_source {
	struct view view;
	struct view *channel_views;
	struct ctf_dir dir;
	struct ctf_merge_input *inputs;
	EVRING_DECLARE_HEAP(heap, struct ctf_slot);
	bool started;
	uint64_t skip_until;
	bool winding_down;		/* each input ends with its packet */

	int error;			/* the first, held back until all else is read */
	char error_text[EVRING_ERROR_SIZE];
	char incomplete[EVRING_ERROR_SIZE];
};

static struct ctf_source *ctf_source_of(const struct evring_source *source)
{
	return ((const struct view *)source)->owner;
}

/* A crash is expected to tear a file. Anything else is an error as well. */
static void note_damage(struct ctf_source *ctf, int err, bool torn)
{
	bool expected = torn && ctf->dir.unsynced;

	if (ctf->error || (expected && (ctf->dir.busy || *ctf->incomplete)))
		return;
	if (expected) {
		snprintf(ctf->incomplete, sizeof(ctf->incomplete), "%s (%s)",
			 evring_ctf_dir_incomplete(&ctf->dir) ?: "not all of it reached the disk",
			 evring_error());
	} else {
		ctf->error = err;
		snprintf(ctf->error_text, sizeof(ctf->error_text), "%s%s", evring_error(),
			 err == -EBADMSG ? "; 'evring check --repair' keeps what is sound" : "");
		snprintf(ctf->incomplete, sizeof(ctf->incomplete), "%s",
			 err == -EBADMSG ? "it is damaged" : "part of it could not be read");
	}
	ctf->view.source.incomplete = ctf->incomplete;
}

static int final_result(const struct ctf_source *ctf)
{
	return ctf->error ? evring_fail(-ctf->error, "%s", ctf->error_text) : 0;
}

/* The next packet that can be read. Return false if there is none. */
static bool next_packet(struct ctf_source *ctf, struct ctf_cursor *cursor)
{
	int got;

	do {
		got = evring_ctf_cursor_packet(cursor);
		if (got < 0)
			note_damage(ctf, got, cursor->torn);
	} while (cursor->goes_on);
	return got > 0;
}

/* Return 1 with a report of loss, 0 with records to read, or -1 at the input's end. */
static int between_packets(struct ctf_source *ctf, struct ctf_slot *slot)
{
	struct ctf_merge_input *input = slot->input;
	struct ctf_cursor *cursor = &input->cursor;
	unsigned int early = cursor->channel->converted ? 0 : CTF_CAUSES_BEFORE_PACKET;
	uint64_t frozen_at = ctf->dir.trace.frozen_at, end = cursor->packet.timestamp_end;

	if (input->loss_due) {
		input->loss_due = false;
		input->frozen_due = frozen_at;
		if (ctf_report_loss(slot, ~(early | (frozen_at ? FROZEN : 0)), end) ||
		    (cursor->has_loss_record && !frozen_at))
			return 1;
	}
	/* A quiet CPU's packet may have begun long before the freeze. */
	if (input->frozen_due) {
		input->frozen_due = false;
		cursor->lost_since = MAX(cursor->lost_since, MIN(frozen_at, end));
		if (ctf_report_loss(slot, FROZEN, end))
			return 1;
	}
	if (end < ctf->skip_until && !input->error && !ctf->winding_down)
		evring_ctf_cursor_skip(cursor, ctf->skip_until);
	if (input->error || ctf->winding_down || !next_packet(ctf, cursor)) {
		evring_ctf_cursor_release(cursor);
		return -1;
	}
	input->loss_due = true;
	return ctf_report_loss(slot, early, cursor->packet.timestamp_begin);
}

/* Return false if the slot's input has nothing more. */
static __always_inline bool advance(struct ctf_source *ctf, struct ctf_slot *slot)
{
	struct ctf_merge_input *input = slot->input;
	struct ctf_cursor *cursor = &input->cursor;
	struct ctf_record record;

	for (;;) {
		if (cursor->at == cursor->end) {
			int got = between_packets(ctf, slot);

			if (got)
				return got > 0;
			continue;
		}
		input->error = ctf_cursor_record(cursor, &record);
		if (input->error) {
			note_damage(ctf, input->error, cursor->torn);
			cursor->end = cursor->at;
		} else if (record.class) {
			ctf_offer_record(slot, &record);
			return true;
		}
	}
}

/* The symbols are those of the trace's own host, so the views of other hosts get none. */
static void load_symbols(struct ctf_source *ctf)
{
	int err = evring_ctf_load_symbols(&ctf->dir.folder, &ctf->dir.trace,
					  &ctf->view.source.symbols);

	if (err)
		note_damage(ctf, err, err == -EBADMSG &&
			    evring_ctf_is_unwritten(&ctf->dir.folder, CTF_SYMBOLS));
}

static void start(struct ctf_source *ctf)
{
	for (uint32_t i = 0; i < ctf->dir.trace.nr_channels; i++) {
		ctf->channel_views[i] = ctf->view;
		ctf->channel_views[i].source.host = ctf->dir.trace.channels[i].host;
	}
	for (uint32_t i = 0; i < ctf->dir.nr_streams; i++) {
		struct ctf_slot slot = { .input = &ctf->inputs[i] };

		if (advance(ctf, &slot))
			evring_heap_push(&ctf->heap, slot, ctf_is_before);
	}
	if (ctf->heap.count)
		load_symbols(ctf);
	ctf->started = true;
}

static int ctf_next(struct evring_source *source, const struct evring_event **event)
{
	struct ctf_source *ctf = (struct ctf_source *)source;

	if (!ctf->started) {
		start(ctf);
	} else if (ctf->heap.count) {
		if (!advance(ctf, ctf->heap.items))
			ctf->heap.items[0] = ctf->heap.items[--ctf->heap.count];
		if (ctf->heap.count <= CTF_FEW_SLOTS)
			ctf_bring_first(ctf->heap.items, ctf->heap.count);
		else
			evring_heap_update(&ctf->heap, ctf_is_before);
	}
	if (!ctf->heap.count)
		return final_result(ctf);
	*event = ctf->heap.items[0].input->ready;
	return 1;
}

static int ctf_seek(struct evring_source *source, uint64_t time)
{
	struct ctf_source *ctf = ctf_source_of(source);
	int err = 0;

	for (uint32_t i = 0; i < ctf->dir.nr_streams && !err; i++)
		err = evring_ctf_cursor_seek(&ctf->inputs[i].cursor, time);
	return err;
}

int evring_ctf_seek_stream(const struct evring_source *source, uint32_t index, uint64_t time)
{
	return evring_ctf_cursor_seek(&ctf_source_of(source)->inputs[index].cursor, time);
}

const struct ctf_cursor *evring_ctf_last_cursor(const struct evring_source *source)
{
	return &ctf_source_of(source)->heap.items[0].input->cursor;
}

static void ctf_skip(struct evring_source *source, uint64_t time)
{
	ctf_source_of(source)->skip_until = time;
}

/* Only a complete recording has counted its loss by class. */
static const struct evring_class *ctf_class_at(const struct evring_source *source,
					       unsigned int index, uint64_t *lost)
{
	const struct ctf_trace *trace = &ctf_source_of(source)->dir.trace;
	const struct evring_class_entry *entry;

	if (index >= trace->nr_classes)
		return NULL;
	entry = trace->classes[index]->entry;
	*lost = 0;
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		*lost += entry->lost[cause];
	if (source->incomplete || trace->channels[entry->channel].converted)
		*lost = UINT64_MAX;
	return trace->classes[index]->class;
}

static void ctf_wind_down(struct evring_source *source)
{
	ctf_source_of(source)->winding_down = true;
}

/* Counts of loss only grow, so the last packet of each stream has them all. */
static bool ctf_is_lossless(const struct evring_source *source)
{
	const struct ctf_dir *dir = &ctf_source_of(source)->dir;
	bool lossless = !source->incomplete;

	for (uint32_t i = 0; lossless && i < dir->nr_streams; i++) {
		struct ctf_cursor cursor;

		evring_ctf_cursor_init(&cursor, dir, &dir->streams[i]);
		lossless = !evring_ctf_cursor_seek(&cursor, UINT64_MAX) &&
			   cursor.next_offset == dir->streams[i].file.size &&
			   !cursor.packet.events_discarded;
		evring_ctf_cursor_release(&cursor);
	}
	return lossless;
}

static bool next_to_count(void *ctf, struct ctf_cursor *cursor, int err)
{
	if (err)
		note_damage(ctf, err, cursor->torn);
	return !err && next_packet(ctf, cursor);
}

int evring_ctf_count(struct evring_source *source, struct ctf_counts *tallies, uint64_t *by_class)
{
	struct ctf_source *ctf = ctf_source_of(source);

	for (uint32_t i = 0; i < ctf->dir.nr_streams; i += 2) {
		struct ctf_counter pair[2] = {};

		for (uint32_t k = 0; k < 2 && i + k < ctf->dir.nr_streams; k++) {
			pair[k].cursor = &ctf->inputs[i + k].cursor;
			pair[k].by_class = by_class;
		}
		evring_ctf_count_pair(pair, next_to_count, ctf);
		for (uint32_t k = 0; k < 2 && pair[k].cursor; k++) {
			evring_ctf_cursor_release(pair[k].cursor);
			tallies[i + k] = pair[k].tally;
		}
	}
	return final_result(ctf);
}

static void ctf_close(struct evring_source *source)
{
	struct ctf_source *ctf = ctf_source_of(source);

	for (uint32_t i = 0; ctf->inputs && i < ctf->dir.nr_streams; i++)
		evring_ctf_cursor_release(&ctf->inputs[i].cursor);
	free(ctf->inputs);
	free(ctf->heap.items);
	free(ctf->channel_views);
	evring_symbols_free(ctf->view.source.symbols);
	evring_ctf_dir_close(&ctf->dir);
	free(ctf);
}

static const struct evring_source_ops ctf_source_ops = {
	.next = ctf_next,
	.seek = ctf_seek,
	.skip = ctf_skip,
	.class_at = ctf_class_at,
	.wind_down = ctf_wind_down,
	.is_lossless = ctf_is_lossless,
	.close = ctf_close,
};

const struct ctf_dir *evring_ctf_dir_of(const struct evring_source *source)
{
	return source->ops == &ctf_source_ops ? &ctf_source_of(source)->dir : NULL;
}

bool evring_ctf_probe(const struct evring_input *input)
{
	struct stat status;

	if (!input->directory)
		return false;
	/* Where we may not look, opening gives the better message. */
	if (fstatat(input->fd, CTF_PRIVATE, &status, 0))
		return errno == EACCES || evring_ctf_has_replacement(input->fd);
	return S_ISDIR(status.st_mode);
}

bool evring_ctf2_probe(const struct evring_input *input)
{
	int fd = evring_ctf_probe(input) ?
		 openat(input->fd, CTF_METADATA, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	char first = 0;

	if (fd < 0)
		return false;
	if (pread(fd, &first, 1, 0) < 0)
		first = 0;
	close(fd);
	return first == *CTF_FRAGMENT;
}

static int make_inputs(struct ctf_source *ctf)
{
	const struct ctf_dir *dir = &ctf->dir;

	ctf->inputs = calloc(dir->nr_streams + 1, sizeof(*ctf->inputs));
	ctf->heap.items = calloc(dir->nr_streams + 1, sizeof(*ctf->heap.items));
	ctf->channel_views = calloc(dir->trace.nr_channels + 1, sizeof(*ctf->channel_views));
	if (!ctf->inputs || !ctf->heap.items || !ctf->channel_views)
		return evring_no_memory();
	for (uint32_t i = 0; i < dir->nr_streams; i++) {
		uint32_t channel = dir->streams[i].file.channel;
		bool guest = channel < dir->trace.nr_channels && dir->trace.channels[channel].host;

		ctf_merge_input_init(&ctf->inputs[i], dir, &dir->streams[i],
				     guest ? &ctf->channel_views[channel].source :
					     &ctf->view.source);
	}
	return 0;
}

struct evring_source *evring_ctf_open_source(struct evring_input *input)
{
	struct ctf_source *ctf = calloc(1, sizeof(*ctf));
	int err;

	if (!ctf) {
		evring_no_memory();
		return NULL;
	}
	ctf->view.owner = ctf;
	err = evring_ctf_dir_open(&ctf->dir, NULL, input->path, false);
	if (!err)
		err = evring_ctf_dir_trust(&ctf->dir);
	if (!err)
		err = make_inputs(ctf);
	if (err) {
		ctf_close(&ctf->view.source);
		errno = -err;
		return NULL;
	}
	ctf->view.source = (struct evring_source){
		.ops = &ctf_source_ops,
		.path = ctf->dir.folder.path,
		.host = ctf->dir.trace.host,
		.kernel = ctf->dir.trace.kernel,
		.has_epoch = ctf->dir.trace.has_epoch,
		.epoch_offset = ctf->dir.trace.epoch_offset,
		.boot = uuid_is_null(ctf->dir.trace.boot) ? NULL : ctf->dir.trace.boot,
		.encrypted = ctf->dir.trace.seal.has_key,
		.incomplete = evring_ctf_dir_incomplete(&ctf->dir),
	};
	evring_ctf_bound_steps(&ctf->dir.trace, 0, &ctf->view.source);
	/* The folder has its own descriptor, and a merge may have thousands of inputs. */
	close(input->fd);
	input->fd = -1;
	/* Classes that match their seal can only be too few, as a power cut leaves them. */
	if (*ctf->dir.classes_damage)
		note_damage(ctf, evring_fail(EBADMSG, "%s", ctf->dir.classes_damage),
			    ctf->dir.trace.version > 1);
	return &ctf->view.source;
}
