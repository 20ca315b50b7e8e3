// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A folder of Parquet tables, as docs/fleet.md describes. A conversion fills a private folder,
 * whose tables then take the places of any old ones.
 */
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <unistd.h>
#include <uuid.h>
#include <sys/stat.h>
#include "base/files.h"
#include "formats/parquet/tables.h"
#include "linux/scheduler.h"
#include "model/format.h"

#define DRAFT		PARQUET_PRIVATE "/draft"
#define MAX_DEPTH	16
#define OWN_FILE	"+([0-9a-f])-+([0-9a-f])-+([-0-9a-f])-+([0-9])-+([0-9])" PARQUET_SUFFIX

static const char *const parts[] = { PARQUET_COLUMNS, PARQUET_EVENTS, "spans", "loss" };

#define NR_PARTS (sizeof(parts) / sizeof(parts[0]))

struct parquet_sink {
	struct evring_sink sink;
	struct parquet_dataset output, draft;
	struct parquet_batch batch;
	struct parquet_tables *tables;
	struct evring_table last_events;	/* by source */
	struct evring_event *last;
	bool is_claimed, has_draft, has_batch, has_begun;
};

static bool parquet_probe(const struct evring_input *input)
{
	return input->directory && !faccessat(input->fd, PARQUET_COLUMNS, F_OK, 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

static int refuse_other(const char *path, const struct stat *status, int type, struct FTW *place)
{
	if (type == FTW_DP ||
	    (S_ISREG(status->st_mode) && !fnmatch(OWN_FILE, path + place->base, FNM_EXTMATCH)))
		return 0;
	evring_fail(ENOTEMPTY, "%s is not part of evring's tables; move it away, or %s", path,
		    "choose another folder");
	return ENOTEMPTY;
}

static int walk(const struct parquet_sink *parquet, const char *name,
		int (*visit)(const char *path, const struct stat *status, int type,
			     struct FTW *place))
{
	char path[PATH_MAX];
	int result;

	snprintf(path, sizeof(path), "%s/%s", parquet->output.folder.path, name);
	result = nftw(path, visit, MAX_DEPTH, FTW_DEPTH | FTW_PHYS);
	if (result < 0 && errno != ENOENT)
		return evring_parquet_fail(&parquet->output);
	return result > 0 ? -result : 0;
}

static int may_replace(const struct parquet_sink *parquet, bool force)
{
	const struct ctf_folder *folder = &parquet->output.folder;
	int err = 0;

	if (!faccessat(folder->fd, PARQUET_BATCHES, F_OK, 0))
		return evring_fail(EEXIST, "%s is a relay's Parquet; send the trace there, %s",
				   folder->path, "or choose another folder");
	if (!force && !faccessat(folder->fd, PARQUET_COLUMNS, F_OK, 0))
		return evring_fail(EEXIST, "%s already holds Parquet; %s", folder->path,
				   "choose another folder, or replace it with --force");
	for (size_t i = 1; i < NR_PARTS && !err; i++)
		err = walk(parquet, parts[i], refuse_other);
	return err;
}

static bool needs_scouting(const struct evring_source *source)
{
	const struct evring_class *class;
	uint64_t lost;

	if (!source->ops->class_at || !source->ops->is_lossless ||
	    !source->ops->is_lossless(source))
		return true;
	for (unsigned int i = 0; (class = source->ops->class_at(source, i, &lost)); i++)
		if (evring_scheduler_names_tasks(class))
			return true;
	return false;
}

static bool can_be_read_again(const struct evring_source *source)
{
	struct stat status;

	return source->input && strcmp(source->path, "-") != 0 && !stat(source->path, &status) &&
	       (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
}

/* Any damage is for the conversion's own reader to report. */
static int scout(struct parquet_sink *parquet)
{
	const struct evring_reader *inputs = parquet->sink.reader;
	const struct evring_source *source;
	const struct evring_event *event;
	struct evring_reader *reader;
	bool is_needed = false;
	int err = 0;

	for (unsigned int i = 0; inputs && (source = evring_reader_source(inputs, i)); i++) {
		if (!can_be_read_again(source))
			return 0;
		is_needed = is_needed || needs_scouting(source);
	}
	if (!is_needed)
		return 0;
	reader = evring_reader_new();
	if (!reader)
		return -ENOMEM;
	for (unsigned int i = 0; !err && (source = evring_reader_source(inputs, i)); i++)
		err = evring_reader_add(reader, source->path);
	while (!err && evring_reader_next(reader, &event) > 0)
		err = evring_parquet_scout(parquet->tables, event);
	err = evring_parquet_end_scouting(parquet->tables) ?: err;
	evring_reader_free(reader);
	return err;
}

static struct evring_event *last_of(struct parquet_sink *parquet,
				    const struct evring_source *source)
{
	if (!parquet->last || parquet->last->source != source)
		parquet->last = evring_table_get(&parquet->last_events, &source, sizeof(source),
						 sizeof(*parquet->last), "inputs");
	if (parquet->last)
		parquet->last->source = source;
	return parquet->last;
}

static int parquet_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct parquet_sink *parquet = (struct parquet_sink *)sink;
	struct evring_event *last = last_of(parquet, event->source);
	int err = parquet->has_begun ? 0 : scout(parquet);

	parquet->has_begun = true;
	if (err || !last)
		return err ?: -ENOMEM;
	last->has = event->has;
	last->time = event->time;
	sink->dropped |= event->has &
			 (EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT | EVRING_HAS_SUBSTREAM);
	err = evring_parquet_add(parquet->tables, event);
	return err ? err : evring_parquet_pair(parquet->tables, event, true);
}

static int mark_incomplete(struct parquet_sink *parquet)
{
	const struct evring_reader *reader = parquet->sink.reader;
	const struct evring_source *source;

	for (unsigned int i = 0; reader && (source = evring_reader_source(reader, i)); i++)
		if (source->incomplete && !evring_is_unsure(source->incomplete) &&
		    (!last_of(parquet, source) ||
		     evring_parquet_add_incomplete(parquet->tables, parquet->last,
						   source->incomplete)))
			return -errno;
	return 0;
}

/* What was there ends up in the draft, which is removed. */
static int swap_part(const struct parquet_sink *parquet, const char *name)
{
	int draft = parquet->draft.folder.fd, output = parquet->output.folder.fd;

	if (!renameat2(draft, name, output, name, RENAME_EXCHANGE))
		return 0;
	/* One of the two is missing, or the file system cannot exchange them. */
	if (renameat(output, name, parquet->draft.private_fd, strrchr(name, '/') ? "old" : name) &&
	    errno != ENOENT)
		return -1;
	return renameat(draft, name, output, name) && errno != ENOENT ? -1 : 0;
}

static int parquet_finish(struct evring_sink *sink)
{
	struct parquet_sink *parquet = (struct parquet_sink *)sink;
	int err;

	if (evring_parquet_was_misled(parquet->tables))
		return evring_fail(ESPIPE, "the input has loss, so its spans take two readings; %s",
				   "save it to a file first");
	err = mark_incomplete(parquet);
	if (!err)
		err = evring_parquet_tables_finish(parquet->tables);
	if (!err)
		err = evring_parquet_batch_commit(&parquet->batch);
	for (size_t i = 0; i < NR_PARTS && !err; i++)
		if (swap_part(parquet, parts[i]))
			err = evring_parquet_fail(&parquet->output);
	if (!err)
		err = evring_parquet_open_columns(&parquet->output);
	return err ? err : evring_parquet_write_statements(&parquet->output);
}

static void parquet_close(struct evring_sink *sink)
{
	struct parquet_sink *parquet = (struct parquet_sink *)sink;
	const struct ctf_folder *folder = &parquet->output.folder;
	char text[EVRING_ERROR_SIZE];
	int code = errno;

	/* The caller may be about to report why it gave up. */
	snprintf(text, sizeof(text), "%s", evring_error());
	evring_parquet_tables_free(parquet->tables);
	if (parquet->has_batch)
		evring_parquet_batch_close(&parquet->batch);
	if (parquet->has_draft)
		evring_parquet_dataset_close(&parquet->draft);
	if (parquet->is_claimed) {
		walk(parquet, DRAFT, remove_entry);
		if (!unlinkat(folder->fd, PARQUET_PRIVATE, AT_REMOVEDIR))
			evring_ctf_folder_unmake(folder);
	}
	evring_parquet_dataset_close(&parquet->output);
	evring_table_clear(&parquet->last_events, NULL);
	free(parquet);
	evring_fail(code, "%s", text);
}

static int set_up(struct parquet_sink *parquet, const char *path, bool force)
{
	int err = evring_parquet_dataset_open(&parquet->output, NULL, path, true);
	uuid_t uuid;

	parquet->is_claimed = !err;
	if (!err)
		err = may_replace(parquet, force);
	if (!err)
		err = walk(parquet, DRAFT, remove_entry);
	if (err)
		return err;
	parquet->has_draft = true;
	err = evring_parquet_dataset_open(&parquet->draft, &parquet->output.folder, DRAFT, true);
	if (!err)
		err = evring_parquet_open_columns(&parquet->draft);
	if (err)
		return err;
	uuid_generate_random(uuid);
	parquet->has_batch = true;
	err = evring_parquet_batch_open(&parquet->batch, &parquet->draft, uuid);
	if (err)
		return err;
	parquet->tables = evring_parquet_tables_new(&parquet->batch);
	return parquet->tables ? 0 : -errno;
}

static struct evring_sink *parquet_open_sink(const char *path,
					     const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = parquet_write, .finish = parquet_finish, .close = parquet_close,
	};
	struct parquet_sink *parquet;

	if (!strcmp(path, "-")) {
		evring_fail(EINVAL, "Parquet is written as a folder of tables; name one");
		return NULL;
	}
	parquet = calloc(1, sizeof(*parquet));
	if (!parquet) {
		evring_no_memory();
		return NULL;
	}
	parquet->sink.ops = &ops;
	errno = -set_up(parquet, path, options->force);
	if (!errno)
		return &parquet->sink;
	parquet_close(&parquet->sink);
	return NULL;
}

const struct evring_format evring_parquet_format = {
	.name = "parquet",
	.suffixes = ".parquet",
	.probe = parquet_probe,
	.open_sink = parquet_open_sink,
	.traits = EVRING_FORMAT_HAS_STEPS | EVRING_FORMAT_NAMES_TASKS | EVRING_FORMAT_HAS_SPANS,
};
