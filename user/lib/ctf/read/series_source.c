// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The pieces of a series overlap in time only at their edges, so only a few are open and
 * merged at once. Their classes are copied, so that a class outlives its piece and is the
 * same one in every piece.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid.h>
#include "base/array.h"
#include "base/heap.h"
#include "base/table.h"
#include "ctf/read/dir.h"
#include "ctf/read/series_source.h"

#define WINDOW		2
/* More are opened while a later piece is known to hold earlier events. */
#define MAX_WINDOW	64
#define NAME_SIZE	sizeof("/" CTF_DELETED "4294967295/" CTF_DESCRIPTION)

struct piece {
	struct evring_source *source;
	uint32_t number;
	uint64_t shift;				/* add to its times for the series' */
	const struct ctf_class **classes;	/* the series' own, by the piece's index */
	const struct evring_event *ready;	/* NULL if the next must be read */
	int64_t time;				/* of @ready; INT64_MIN if there is none */
};

struct series {
	struct evring_source source;
	struct ctf_folder folder;
	struct ctf_trace trace;			/* a channel for each origin */
	struct evring_table classes;		/* its own, by put_class_key() */
	uint32_t *numbers;
	uint32_t nr_deleted;			/* the piece with this number stands in for them */
	uint64_t *earliest;			/* in the pieces from each index on */
	size_t count, next;
	char *path;

	struct piece window[MAX_WINDOW];
	EVRING_DECLARE_HEAP(open, struct piece);	/* in @window */
	bool has_clock, has_gap, seeks;
	uint64_t seek_time;
	struct evring_event event;

	int error;				/* the first, held back until all else is read */
	char error_text[EVRING_ERROR_SIZE];
	char incomplete[EVRING_ERROR_SIZE];
	char warning[EVRING_ERROR_SIZE];
};

/* Ready first in a piece that follows a gap. Nothing counted the events of that time. */
static const struct evring_event gap = { .has = EVRING_HAS_TIME };

static void note_incomplete(struct series *pieces, uint32_t number, const char *why)
{
	if (pieces->source.incomplete)
		return;
	snprintf(pieces->incomplete, sizeof(pieces->incomplete), "piece %04u: %s", number, why);
	pieces->source.incomplete = pieces->incomplete;
}

static void note_error(struct series *pieces, int err)
{
	if (pieces->error)
		return;
	pieces->error = err;
	snprintf(pieces->error_text, sizeof(pieces->error_text), "%s", evring_error());
}

static int final_result(const struct series *pieces)
{
	return pieces->error ? evring_fail(-pieces->error, "%s", pieces->error_text) : 0;
}

static const char *path_in(struct series *pieces, size_t index, const char *file)
{
	uint32_t number = pieces->numbers[index];

	snprintf(pieces->path, strlen(pieces->folder.path) + NAME_SIZE, "%s/%s%04u%s",
		 pieces->folder.path, number && number == pieces->nr_deleted ? CTF_DELETED : "",
		 number, file);
	return pieces->path;
}

const char *evring_series_source_path(struct evring_source *source, size_t index)
{
	struct series *pieces = (struct series *)source;

	return index < pieces->count ? path_in(pieces, index, "") : NULL;
}

/* Classes are the same if their entries differ only in the id and the counts of loss. */
static void put_class_key(struct evring_buffer *key, const struct evring_class_entry *entry)
{
	const size_t from = offsetof(struct evring_class_entry, header);
	const size_t to = offsetof(struct evring_class_entry, lost);

	evring_buffer_put(key, entry, offsetof(struct evring_class_entry, id));
	evring_buffer_put(key, (const char *)entry + from, to - from);
	evring_buffer_put(key, entry + 1, entry->size - sizeof(*entry));
}

static int find_channel(struct ctf_trace *trace, const struct ctf_channel *channel)
{
	for (uint32_t i = 0; i < trace->nr_channels; i++)
		if (trace->channels[i].origin == channel->origin)
			return (int)i;
	return evring_ctf_add_channel(trace, &(struct ctf_channel){
		.name = channel->name,
		.origin = channel->origin,
	});
}

/* Count the loss of @entry, whose channel is the series' own, for its class there. */
static const struct ctf_class *merge_class(struct series *pieces, struct evring_class_entry *entry)
{
	struct ctf_trace *trace = &pieces->trace;
	struct evring_buffer key = {};
	struct ctf_class **class;

	put_class_key(&key, entry);
	class = evring_table_get_built(&pieces->classes, &key, sizeof(void *), "kinds of events");
	free(key.data);
	if (!class)
		return NULL;
	if (*class) {
		for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
			(*class)->entry->lost[cause] += entry->lost[cause];
		return *class;
	}
	entry->id = trace->channels[entry->channel].nr_ids;
	entry->id += entry->id == EVRING_ID_MARKER;
	if (!evring_ctf_add_class(trace, entry, entry->size))
		*class = trace->classes[trace->nr_classes - 1];
	return *class;
}

static int merge_classes(struct series *pieces, struct piece *piece, const struct ctf_trace *trace)
{
	piece->classes = calloc(trace->nr_classes + 1, sizeof(struct ctf_class *));
	if (!piece->classes)
		return evring_no_memory();
	for (uint32_t i = 0; i < trace->nr_classes; i++) {
		const struct evring_class_entry *entry = trace->classes[i]->entry;
		int channel = find_channel(&pieces->trace, &trace->channels[entry->channel]);
		struct evring_class_entry *copy;

		if (channel < 0)
			return channel;
		copy = malloc(entry->size);
		if (!copy)
			return evring_no_memory();
		memcpy(copy, entry, entry->size);
		copy->channel = channel;
		piece->classes[i] = merge_class(pieces, copy);
		free(copy);
		if (!piece->classes[i])
			return errno > 0 ? -errno : -EIO;
	}
	return 0;
}

/* The series takes its host, clock and identity from its first piece. */
static int take_clock(struct series *pieces, const struct ctf_trace *first)
{
	int err = evring_ctf_set_text(&pieces->trace.host, first->host);

	if (!err)
		err = evring_ctf_set_text(&pieces->trace.kernel, first->kernel);
	pieces->has_clock = true;
	pieces->source.host = pieces->trace.host;
	pieces->source.kernel = pieces->trace.kernel;
	pieces->source.has_epoch = first->has_epoch;
	pieces->source.epoch_offset = first->epoch_offset;
	uuid_copy(pieces->trace.boot, first->boot);
	pieces->source.boot = uuid_is_null(first->boot) ? NULL : pieces->trace.boot;
	uuid_copy(pieces->trace.series, first->series);
	return err;
}

static uint64_t shift_of(const struct series *pieces, const struct ctf_trace *trace)
{
	if (!pieces->source.has_epoch || !trace->has_epoch)
		return 0;
	return (uint64_t)trace->epoch_offset - pieces->source.epoch_offset;
}

static int seek_piece(const struct series *pieces, const struct piece *piece)
{
	uint64_t time = pieces->seek_time - piece->shift;

	return pieces->seeks && (int64_t)time > 0 ? piece->source->ops->seek(piece->source, time) :
						    0;
}

static int open_piece(struct series *pieces, struct piece *piece, const char *path)
{
	const struct ctf_dir *dir;
	int err;

	piece->source = evring_source_open(path);
	if (!piece->source)
		return errno > 0 ? -errno : -EIO;
	dir = evring_ctf_dir_of(piece->source);
	if (!dir)
		return evring_fail(EINVAL, "%s is not a single trace; read it by itself", path);
	err = pieces->has_clock ? 0 : take_clock(pieces, &dir->trace);
	if (uuid_compare(dir->trace.series, pieces->trace.series))
		note_incomplete(pieces, piece->number, "it is of another recording");
	piece->shift = shift_of(pieces, &dir->trace);
	if (dir->trace.follows_gap && piece->number != pieces->numbers[0]) {
		note_incomplete(pieces, piece->number, "the recorder was not running before it");
		piece->ready = &gap;
		piece->time = (int64_t)(dir->trace.begin + piece->shift);
	}
	if (err)
		return err;
	err = merge_classes(pieces, piece, &dir->trace);
	if (err)
		return err;
	return seek_piece(pieces, piece);
}

static void close_piece(struct series *pieces, struct piece *piece)
{
	const struct evring_source *source = piece->source;

	if (source && source->incomplete)
		note_incomplete(pieces, piece->number, source->incomplete);
	if (source && source->warning && !pieces->source.warning) {
		snprintf(pieces->warning, sizeof(pieces->warning), "%s", source->warning);
		pieces->source.warning = pieces->warning;
	}
	pieces->source.symbols = NULL;
	evring_source_close(piece->source);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of the heap's moves. */
	free(piece->classes);
	piece->classes = NULL;
}

static bool is_before(const struct piece *a, const struct piece *b)
{
	return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void close_first(struct series *pieces)
{
	close_piece(pieces, pieces->open.items);
	evring_heap_pop(&pieces->open, is_before);
}

bool evring_series_source_is_unwritten(struct evring_source *source, size_t index)
{
	struct ctf_folder piece = CTF_NO_FOLDER;
	bool unwritten;

	piece.fd = open(path_in((struct series *)source, index, ""), CTF_OPEN_FOLDER);
	if (piece.fd < 0)
		return false;
	unwritten = evring_ctf_is_unwritten(&piece, CTF_DESCRIPTION);
	close(piece.fd);
	return unwritten;
}

static void open_next(struct series *pieces)
{
	size_t index = pieces->next++;
	struct piece piece = { .number = pieces->numbers[index], .time = INT64_MIN };
	int err = open_piece(pieces, &piece, path_in(pieces, index, ""));

	if (!err) {
		evring_heap_push(&pieces->open, piece, is_before);
		return;
	}
	if (!evring_series_source_is_unwritten(&pieces->source, index))
		note_error(pieces, err);
	note_incomplete(pieces, piece.number, "it could not be read");
	close_piece(pieces, &piece);
}

static void fill_window(struct series *pieces, size_t size)
{
	while (pieces->open.count < size && pieces->next < pieces->count)
		open_next(pieces);
}

static void advance_first(struct series *pieces)
{
	struct piece *first = pieces->window;
	int got = first->source->ops->next(first->source, &first->ready);

	if (got < 0)
		note_error(pieces, got);
	if (got <= 0) {
		close_first(pieces);
		return;
	}
	if (first->ready->has & EVRING_HAS_TIME)
		first->time = (int64_t)(first->ready->time + first->shift);
	evring_heap_update(&pieces->open, is_before);
}

static void give_gap(struct series *pieces, struct piece *piece)
{
	struct evring_event *event = &pieces->event;
	int64_t since = event->has & EVRING_HAS_TIME ? (int64_t)event->time : piece->time;

	*event = gap;
	event->source = &pieces->source;
	event->time = piece->time;
	event->lost_since = MIN(since, piece->time);
	piece->ready = NULL;
	piece->time = INT64_MIN;
}

static void give(struct series *pieces, struct piece *piece)
{
	struct evring_event *event = &pieces->event;

	*event = *piece->ready;
	piece->ready = NULL;
	piece->time = INT64_MIN;
	pieces->source.symbols = event->source->symbols;
	pieces->source.shift = piece->shift;
	event->source = &pieces->source;
	event->time += piece->shift;
	event->lost_since += piece->shift;
	if (event->class) {
		event->class = piece->classes[event->class_index]->class;
		event->class_index = piece->classes[event->class_index]->index;
	}
}

static int series_next(struct evring_source *source, const struct evring_event **event)
{
	struct series *pieces = (struct series *)source;
	struct piece *first = pieces->window;

	for (;;) {
		fill_window(pieces, WINDOW);
		if (!pieces->open.count)
			return final_result(pieces);
		if (!first->ready)
			advance_first(pieces);
		else if (pieces->next < pieces->count && pieces->open.count < MAX_WINDOW &&
			 (int64_t)pieces->earliest[pieces->next] < first->time)
			open_next(pieces);
		else
			break;
	}
	(first->ready == &gap ? give_gap : give)(pieces, first);
	*event = &pieces->event;
	return 1;
}

int evring_series_source_each(struct evring_source *source,
			      int (*visit)(struct evring_source *piece, void *context),
			      void *context, int *damage)
{
	struct series *pieces = (struct series *)source;

	for (; pieces->open.count; fill_window(pieces, 1)) {
		int err = visit(pieces->window->source, context);

		if (err)
			return err;
		close_first(pieces);
	}
	*damage = final_result(pieces);
	return 0;
}

static int series_seek(struct evring_source *source, uint64_t time)
{
	struct series *pieces = (struct series *)source;

	pieces->seeks = true;
	pieces->seek_time = time;
	return pieces->open.count ? seek_piece(pieces, pieces->window) : 0;
}

static void series_wind_down(struct evring_source *source)
{
	struct series *pieces = (struct series *)source;

	pieces->next = pieces->count;
	for (unsigned int i = 0; i < pieces->open.count; i++)
		pieces->window[i].source->ops->wind_down(pieces->window[i].source);
}

static bool series_is_lossless(const struct evring_source *source)
{
	struct series *pieces = (struct series *)source;
	bool lossless = !pieces->has_gap;

	for (size_t i = 0; lossless && i < pieces->count; i++) {
		struct evring_source *piece = evring_source_open(path_in(pieces, i, ""));

		lossless = piece && evring_ctf_dir_of(piece) && piece->ops->is_lossless(piece);
		evring_source_close(piece);
	}
	return lossless;
}

static void series_close(struct evring_source *source)
{
	struct series *pieces = (struct series *)source;

	for (size_t i = 0; i < pieces->open.count; i++)
		close_piece(pieces, &pieces->window[i]);
	evring_table_clear(&pieces->classes, NULL);
	evring_ctf_trace_release(&pieces->trace);
	evring_ctf_folder_close(&pieces->folder);
	free(pieces->numbers);
	free(pieces->earliest);
	free(pieces->path);
	free(pieces);
}

static const struct evring_source_ops series_ops = {
	.next = series_next,
	.seek = series_seek,
	.wind_down = series_wind_down,
	.is_lossless = series_is_lossless,
	.close = series_close,
};

const struct ctf_trace *evring_series_source_trace(const struct evring_source *source)
{
	return source->ops == &series_ops ? &((const struct series *)source)->trace : NULL;
}

bool evring_series_source_probe(const struct evring_input *input)
{
	return input->directory && !faccessat(input->fd, CTF_SERIES, F_OK, 0) &&
	       !evring_ctf_has_replacement(input->fd);
}

bool evring_parse_piece_name(const char *name, uint32_t *number, bool *stands_in)
{
	char canonical[NAME_SIZE];

	*stands_in = !strncmp(name, CTF_DELETED, strlen(CTF_DELETED));
	name += *stands_in ? strlen(CTF_DELETED) : 0;
	*number = strtoul(name, NULL, 10);
	snprintf(canonical, sizeof(canonical), "%04u", *number);
	return !strcmp(name, canonical);
}

static int list_piece(const char *name, void *data)
{
	struct series *pieces = data;
	uint32_t number;
	bool stands_in;

	if (!evring_parse_piece_name(name, &number, &stands_in))
		return 0;
	if (stands_in)
		pieces->nr_deleted = MAX(pieces->nr_deleted, number);
	if (evring_array_grow(&pieces->numbers, pieces->count, sizeof(number)))
		return -ENOMEM;
	pieces->numbers[pieces->count++] = number;
	return 0;
}

static int compare_numbers(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Drop the pieces that rotation was deleting, except the one that stands in for them. */
static void sort_numbers(struct series *pieces)
{
	size_t count = 0;

	qsort(pieces->numbers, pieces->count, sizeof(*pieces->numbers), compare_numbers);
	for (size_t i = 0; i < pieces->count; i++)
		if (pieces->numbers[i] >= pieces->nr_deleted &&
		    (!count || pieces->numbers[i] != pieces->numbers[count - 1]))
			pieces->numbers[count++] = pieces->numbers[i];
	pieces->count = count;
}

/* A piece that cannot be read is reported when its turn comes. */
static int peek_at_pieces(struct series *pieces)
{
	uint64_t earliest = INT64_MAX;

	pieces->earliest = calloc(pieces->count, sizeof(*pieces->earliest));
	if (!pieces->earliest)
		return evring_no_memory();
	for (size_t i = pieces->count; i--;) {
		struct ctf_trace trace;

		evring_ctf_peek(NULL, path_in(pieces, i, ""), &trace);
		if (trace.continued && i == pieces->count - 1)
			note_incomplete(pieces, pieces->numbers[i] + 1, "it is missing");
		pieces->source.encrypted |= trace.seal.schemes.of[EVRING_ENCRYPTION];
		evring_ctf_bound_steps(&trace, shift_of(pieces, &trace), &pieces->source);
		pieces->has_gap |= trace.follows_gap && i;
		/* Its times are then no longer those of one kernel's clock. */
		if (trace.version && uuid_compare(trace.boot, pieces->trace.boot))
			pieces->source.boot = NULL;
		if (trace.earliest)
			earliest = MIN(earliest, trace.earliest + shift_of(pieces, &trace));
		pieces->earliest[i] = earliest;
		evring_ctf_trace_release(&trace);
	}
	return 0;
}

static int list_pieces(struct series *pieces)
{
	const struct ctf_folder *folder = &pieces->folder;
	bool busy = evring_ctf_folder_is_busy(folder);
	int err = evring_ctf_folder_list(folder, list_piece, pieces);

	if (err)
		return err;
	pieces->path = malloc(strlen(folder->path) + NAME_SIZE);
	if (!pieces->path)
		return evring_no_memory();
	if (busy)
		pieces->source.incomplete = "it is still being recorded";
	if (pieces->count) {
		sort_numbers(pieces);
		/* A piece is a folder for a moment before it is a trace. */
		if (access(path_in(pieces, pieces->count - 1, "/" CTF_DESCRIPTION), F_OK) &&
		    errno == ENOENT)
			note_incomplete(pieces, pieces->numbers[--pieces->count],
					"it has no " CTF_DESCRIPTION);
	}
	if (!pieces->count)
		return evring_fail(ENODATA, "%s holds no numbered trace%s", folder->path,
				   busy ? " yet; take one with 'evring snapshot'" :
					  "; its recorder died first, or they were removed");
	for (size_t i = 0; i < pieces->count; i++)
		if (pieces->numbers[i] > i + (pieces->nr_deleted ?: 1))
			note_incomplete(pieces, i + (pieces->nr_deleted ?: 1), "it is missing");
	return 0;
}

static struct evring_source *series_open(struct evring_input *input)
{
	struct series *pieces = calloc(1, sizeof(*pieces));
	int err;

	if (!pieces) {
		evring_no_memory();
		return NULL;
	}
	pieces->source.ops = &series_ops;
	pieces->open.items = pieces->window;
	err = evring_ctf_folder_open(&pieces->folder, NULL, input->path);
	if (!err)
		err = list_pieces(pieces);
	if (!err) {
		fill_window(pieces, 1);
		err = pieces->open.count ? peek_at_pieces(pieces) : final_result(pieces);
	}
	if (!err && !pieces->open.count)
		err = evring_fail(ENODATA, "%s holds no numbered trace; none reached the disk",
				  pieces->folder.path);
	if (err) {
		series_close(&pieces->source);
		errno = -err;
		return NULL;
	}
	pieces->source.path = pieces->folder.path;
	/* Each open piece has a descriptor of its own, and a merge may have hundreds of series. */
	close(pieces->folder.fd);
	close(input->fd);
	pieces->folder.fd = -1;
	input->fd = -1;
	return &pieces->source;
}

const struct evring_format evring_series_format = {
	.name = "ctf",
	.probe = evring_series_source_probe,
	.open_source = series_open,
};
