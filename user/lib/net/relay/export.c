// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A stream only grows, and its times never fall. So a time, and how many items had that time, tell
 * exactly how much of it is in the tables. That is committed together with their new files.
 *
 * Spans need all CPUs in order. So the newest events wait until the packets of other CPUs have had
 * time to come, and each export reads again from the oldest start that still lacked its stop.
 */
#include <time.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include "base/files.h"
#include "base/thread.h"
#include "ctf/ctf.h"
#include "ctf/read/cursor.h"
#include "formats/parquet/tables.h"
#include "net/relay/export.h"

#define SETTLE_SECONDS	5
#define SETTLE_NS	(SETTLE_SECONDS * NS_PER_SECOND)
#define MAX_SPAN_NS	(600 * NS_PER_SECOND)
/* Before that, the sender of an incomplete trace may well come back. */
#define GIVE_UP_SECONDS	600

struct stream_progress {
	uint32_t channel, cpu;
	uint64_t time, count;
};

/* In a note, that of each stream follows. */
struct progress {
	uint64_t pair_from;
	uint64_t marked_size;		/* 1 more than its size when it was marked incomplete */
};

struct export {
	const char *path;
	struct parquet_batch batch;
	struct parquet_tables *tables;
	struct progress progress;
	struct evring_table streams;	/* of struct stream, by channel and CPU */
	struct evring_reader *reader;
	const struct evring_source *source;
	const struct ctf_dir *dir;
	struct stream **by_index;	/* in @dir */
	uint64_t size, newest;
	time_t idle;			/* seconds since a stream has grown */
	int read_error;
	char read_error_text[EVRING_ERROR_SIZE];
};

struct stream {
	struct stream_progress done;
	uint64_t new_from;	/* later than all that earlier exports did */
	uint64_t nr_met;		/* in this reading, with the time that is done */
};

static struct stream *find_stream(struct export *export, uint32_t channel, uint32_t cpu)
{
	const uint32_t key[] = { channel, cpu };
	struct stream *stream = evring_table_get(&export->streams, key, sizeof(key),
						 sizeof(*stream), "CPUs");

	if (stream) {
		stream->done.channel = channel;
		stream->done.cpu = cpu;
	}
	return stream;
}

static int load_progress(struct export *export)
{
	const struct evring_buffer *note = &export->batch.progress;
	const struct progress *stored = (const struct progress *)note->data;

	if (note->size < sizeof(*stored))
		return 0;
	export->progress = *stored;
	for (const struct stream_progress *done = (const void *)(stored + 1);
	     (const uint8_t *)(done + 1) <= note->data + note->size; done++) {
		struct stream *stream = find_stream(export, done->channel, done->cpu);

		if (!stream)
			return -errno;
		stream->done = *done;
		stream->new_from = done->time + (done->count > 0);
	}
	return 0;
}

static int commit(struct export *export)
{
	struct evring_buffer *note = &export->batch.progress;
	const struct stream *stream;
	int err = evring_parquet_tables_finish(export->tables);

	note->size = 0;
	evring_buffer_put(note, &export->progress, sizeof(export->progress));
	evring_table_for_each(stream, &export->streams)
		evring_buffer_put(note, &stream->done, sizeof(stream->done));
	return err || !export->batch.nr_files ? err : evring_parquet_batch_commit(&export->batch);
}

static int open_trace(struct export *export)
{
	int err;

	evring_reader_free(export->reader);
	export->reader = evring_reader_new();
	if (!export->reader)
		return -ENOMEM;
	evring_reader_name_tasks(export->reader);
	err = evring_reader_add(export->reader, export->path);
	if (err)
		return err;
	export->source = evring_reader_source(export->reader, 0);
	export->dir = evring_ctf_dir_of(export->source);
	return export->dir ? 0 : evring_fail(ENOTSUP, "it is not evring's own CTF");
}

/* After a power cut, what is in the tables must still be in the trace, or it counts as lost. */
static int look_at_streams(struct export *export, bool syncs)
{
	const struct ctf_dir *dir = export->dir;
	time_t now = time(NULL);

	export->size = 0;
	export->idle = dir->nr_streams ? now : 0;
	for (uint32_t i = 0; i < dir->nr_streams; i++) {
		char name[CTF_NAME_SIZE];
		struct stat status;
		int fd, failed;

		if (dir->streams[i].missing)
			continue;
		evring_ctf_file_name(&dir->streams[i].file, name);
		fd = evring_ctf_folder_open_file(&dir->folder, name, O_RDONLY);
		failed = fd < 0 || fstat(fd, &status) || (syncs && evring_sync(fd));
		if (failed)
			failed = evring_ctf_folder_fail(&dir->folder, name, "read");
		else
			export->idle = MIN(export->idle, labs(now - status.st_mtime));
		if (fd >= 0)
			close(fd);
		if (failed)
			return failed;
		export->size += dir->streams[i].file.size;
	}
	return 0;
}

static int seek_streams(struct export *export)
{
	const struct ctf_dir *dir = export->dir;

	free(export->by_index);
	export->by_index = calloc(dir->nr_streams + 1, sizeof(struct stream *));
	if (!export->by_index)
		return evring_no_memory();
	for (uint32_t i = 0; i < dir->nr_streams; i++) {
		const struct ctf_file *file = &dir->streams[i].file;
		struct stream *stream = find_stream(export, file->channel, file->cpu);
		uint64_t from = stream ? MIN(stream->done.time, export->progress.pair_from) : 0;

		if (!stream || (from && evring_ctf_seek_stream(export->source, i, from)))
			return errno > 0 ? -errno : -EIO;
		export->by_index[i] = stream;
	}
	return 0;
}

/* A relay that goes on in a trace drops a torn packet, and counts its events as lost. */
static const struct evring_event *next_event(struct export *export, struct stream **stream)
{
	const struct evring_event *event;
	int got;

	while ((got = evring_reader_next(export->reader, &event)) > 0) {
		const struct ctf_cursor *cursor = evring_ctf_last_cursor(export->source);

		*stream = export->by_index[cursor->stream - export->dir->streams];
		if (!cursor->cut_off)
			return event;
	}
	export->read_error = -got;
	snprintf(export->read_error_text, sizeof(export->read_error_text), "%s", evring_error());
	return NULL;
}

static int scout(struct export *export)
{
	const struct evring_event *event;
	struct stream *stream;
	int err = seek_streams(export);

	while (!err && (event = next_event(export, &stream))) {
		export->newest = MAX(export->newest, event->time);
		if (event->time >= export->progress.pair_from)
			err = evring_parquet_scout(export->tables, event);
	}
	return evring_parquet_end_scouting(export->tables) ?: err;
}

/* Whether @event is beyond what was done of @stream, which then takes it in. */
static bool advance(struct stream *stream, const struct evring_event *event)
{
	if (event->time < stream->done.time)
		return false;
	if (event->time > stream->done.time) {
		stream->done.time = event->time;
		stream->done.count = 0;
		stream->nr_met = 0;
	}
	if (++stream->nr_met <= stream->done.count)
		return false;
	stream->done.count++;
	return true;
}

/* Only in a recording is an event's channel that of its stream. */
static bool is_start_new(const struct evring_event *start, const void *context)
{
	const struct export *export = context;
	const uint32_t key[] = { start->channel, start->cpu };
	const struct stream *stream = evring_table_find(&export->streams, key, sizeof(key));

	return stream && !export->dir->trace.channels->converted && start->time >= stream->new_from;
}

static uint64_t before(uint64_t time, uint64_t ns)
{
	return time - MIN(time, ns);
}

static int add_rows(struct export *export, uint64_t until)
{
	uint64_t *pair_from = &export->progress.pair_from, oldest;
	const struct evring_event *event;
	struct stream *stream;
	int err = seek_streams(export);

	evring_parquet_allow_late_starts(export->tables, is_start_new, export);
	while (!err && (event = next_event(export, &stream))) {
		bool is_new;

		if (event->time > until)
			continue;
		is_new = advance(stream, event);
		if (is_new)
			err = evring_parquet_add(export->tables, event);
		if (!err && event->time >= *pair_from)
			err = evring_parquet_pair(export->tables, event, is_new);
	}
	/* A little sooner still, to know what its task was doing. */
	oldest = MAX(evring_parquet_oldest_start(export->tables), before(until, MAX_SPAN_NS));
	*pair_from = MAX(*pair_from, before(MIN(oldest, until), SETTLE_NS));
	return err;
}

/* A snapshot is sent CPU by CPU, and a conversion as its packets fill. */
static bool comes_in_step(const struct ctf_trace *trace)
{
	for (uint32_t i = 0; i < trace->nr_channels; i++)
		if (trace->channels[i].overwrite || trace->channels[i].converted)
			return false;
	return true;
}

static bool is_abandoned(const struct export *export)
{
	return export->source->incomplete && !export->dir->busy && export->idle >= GIVE_UP_SECONDS;
}

static int mark_incomplete(struct export *export)
{
	const struct evring_event last = {
		.source = export->source, .time = export->newest,
		.has = export->newest ? EVRING_HAS_TIME : 0,
	};

	if (!is_abandoned(export) || export->progress.marked_size > export->size ||
	    evring_is_unsure(export->source->incomplete))
		return 0;
	export->progress.marked_size = export->size + 1;
	return evring_parquet_add_incomplete(export->tables, &last, export->source->incomplete);
}

static int add_trace(struct export *export, bool is_settled, struct export_memo *memo)
{
	uint64_t size = export->size;
	int err = load_progress(export);

	if (err)
		return err;
	export->tables = evring_parquet_tables_new(&export->batch);
	err = export->tables ? scout(export) : -errno;
	if (!err)
		err = open_trace(export);
	if (!err)
		err = look_at_streams(export, true);
	if (err)
		return err;
	is_settled &= export->size == size;
	err = add_rows(export, before(export->newest, is_settled ? 0 : SETTLE_NS));
	if (!err && is_settled)
		err = mark_incomplete(export);
	if (!err)
		err = commit(export);
	if (err)
		return err;
	if (is_settled && (!export->read_error || export->read_error == EBADMSG)) {
		memo->size = size;
		memo->is_done = !export->source->incomplete || is_abandoned(export);
	}
	return export->read_error ? evring_fail(export->read_error, "%s", export->read_error_text) :
				    0;
}

static int export_open_trace(struct export *export, struct parquet_dataset *dataset,
			     struct export_memo *memo)
{
	const struct ctf_trace *trace = &export->dir->trace;
	int err = look_at_streams(export, false);
	bool is_settled = trace->closed || export->idle > SETTLE_SECONDS;

	if (err || (!is_settled && !comes_in_step(trace)))
		return err;
	if (export->size == memo->size && !is_abandoned(export)) {
		memo->is_done = !export->source->incomplete;
		return 0;
	}
	err = evring_parquet_batch_open(&export->batch, dataset, trace->uuid);
	if (!err)
		err = add_trace(export, is_settled, memo);
	memo->has_written |= export->batch.has_moved;
	evring_parquet_tables_free(export->tables);
	evring_parquet_batch_close(&export->batch);
	return err;
}

int evring_export_trace(struct parquet_dataset *dataset, const char *path, bool may_decrypt,
			struct export_memo *memo)
{
	struct export export = { .path = path };
	int err = open_trace(&export);

	if (!err && export.source->encrypted && !may_decrypt)
		err = evring_fail(EPERM, "it is encrypted, and Parquet is not; give --decrypt");
	if (!err)
		err = export_open_trace(&export, dataset, memo);
	evring_reader_free(export.reader);
	evring_table_clear(&export.streams, NULL);
	free(export.by_index);
	return err;
}
