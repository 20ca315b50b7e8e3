// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The attributes and formats are known only after the last event. A seekable file
 * has them at its end. Pipe mode needs them first, so its records wait in a
 * temporary file.
 */
#include <stdlib.h>
#include <time.h>
#include "base/error.h"
#include "base/temporary.h"
#include "formats/ftrace/tracing_data.h"
#include "formats/perf/container.h"

/* perf refuses attributes larger than its own, so they have the size of Linux 4.1's. */
#define ATTR_SIZE	PERF_ATTR_SIZE_VER5
#define NR_FEATURES	6

struct feature {
	enum perf_feature bit;
	char *data;
	size_t size;
};

static void put_counted_string(FILE *out, const char *text, size_t limit)
{
	int size = strnlen(text, limit);

	ftrace_put_number(out, size + 1, 4);
	fprintf(out, "%.*s%c", size, text, '\0');
}

static void put_tracing_data(FILE *out, const struct perf_container *container)
{
	long extras = evring_ftrace_put_start(out, "0.6", 4096);
	uint32_t count = 0;

	for (uint32_t i = 0; i < container->nr_kinds; i++)
		if (*container->kinds[i]->metadata)
			fprintf(out, "%x %s\n", container->kinds[i]->id,
				container->kinds[i]->metadata);
	fputc('\n', out);
	evring_used_symbols_print(&container->symbols, out);
	evring_ftrace_end_counted(out, extras, 8);
	ftrace_put_number(out, 0, 4);		/* ftrace's own formats */

	/* A system may be listed any number of times, so each tracepoint gets an entry. */
	for (uint32_t i = 0; i < container->nr_kinds; i++)
		count += !!*container->kinds[i]->name;
	ftrace_put_number(out, count, 4);
	for (uint32_t i = 0; i < container->nr_kinds; i++) {
		const struct perf_kind *kind = container->kinds[i];

		if (!*kind->name)
			continue;
		ftrace_put_string(out, kind->system);
		ftrace_put_number(out, 1, 4);
		evring_ftrace_put_format(out, kind->name, kind->id, kind->format);
	}
	ftrace_put_number(out, 0, 4);		/* symbols */
	ftrace_put_number(out, 0, 4);		/* printk formats */
	ftrace_put_number(out, 0, 8);		/* command lines */
}

static void put_feature(FILE *out, const struct perf_container *container, enum perf_feature bit)
{
	int64_t offset = container->epoch_offset;

	if (bit == PERF_FEATURE_TRACING_DATA) {
		put_tracing_data(out, container);
	} else if (bit == PERF_FEATURE_HOSTNAME && container->host) {
		put_counted_string(out, container->host, UINT8_MAX);
	} else if (bit == PERF_FEATURE_NRCPUS) {
		/* Without it, perf may put on CPU 0 what is past the CPUs of its own machine. */
		ftrace_put_number(out, container->nr_cpus ?: 1, 4);	/* present */
		ftrace_put_number(out, container->nr_cpus ?: 1, 4);	/* online */
	} else if (bit == PERF_FEATURE_CMDLINE && container->incomplete) {
		ftrace_put_number(out, 2, 4);
		put_counted_string(out, PERF_EVRING_INCOMPLETE, UINT8_MAX);
		put_counted_string(out, container->incomplete, EVRING_ERROR_SIZE);
	} else if (bit == PERF_FEATURE_CLOCKID && container->has_epoch) {
		ftrace_put_number(out, 1, 8);	/* the resolution */
	} else if (bit == PERF_FEATURE_CLOCK_DATA && container->has_epoch) {
		ftrace_put_number(out, 1, 4);	/* the version */
		ftrace_put_number(out, CLOCK_MONOTONIC, 4);
		ftrace_put_number(out, offset > 0 ? offset : 0, 8);
		ftrace_put_number(out, offset > 0 ? 0 : -(uint64_t)offset, 8);
	}
	while (ftell(out) % 8 > 0 && !ferror(out))
		fputc(0, out);
}

/* A feature that the file does not have gets the size 0. */
static int build_feature(struct feature *feature, const struct perf_container *container)
{
	FILE *out = open_memstream(&feature->data, &feature->size);
	bool failed;

	if (!out)
		return evring_no_memory();
	put_feature(out, container, feature->bit);
	failed = ferror(out);
	return fclose(out) || failed ? evring_no_memory() : 0;
}

static void put_attr(FILE *out, const struct perf_container *container,
		     const struct perf_kind *kind)
{
	struct perf_event_attr attr = {
		.type = *kind->name ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = *kind->name ? kind->id : PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_FIELDS |
			       (kind->flags & EVRING_CONTEXT_STACK ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = true,
		.use_clockid = container->has_epoch,
		.clockid = container->has_epoch ? CLOCK_MONOTONIC : 0,
		.config1 = kind->flags,
		.config2 = PERF_EVRING_MARK,
	};

	fwrite(&attr, ATTR_SIZE, 1, out);
}

static void put_section(FILE *out, uint64_t offset, uint64_t size)
{
	fwrite(&(struct perf_section){ offset, size }, sizeof(struct perf_section), 1, out);
}

static int finish_seekable(struct perf_container *container, const struct feature *features)
{
	FILE *out = container->output.file;
	uint64_t offset = ftello(out);
	struct perf_file_header header = {
		.size = sizeof(header),
		.attr_size = ATTR_SIZE + sizeof(struct perf_section),
		.data = { sizeof(header), offset - sizeof(header) },
	};

	memcpy(header.magic, PERF_MAGIC, sizeof(header.magic));
	for (int i = 0; i < NR_FEATURES; i++)
		header.features[0] |= (uint64_t)!!features[i].size << features[i].bit;
	offset += __builtin_popcountll(header.features[0]) * sizeof(struct perf_section);
	for (int i = 0; i < NR_FEATURES; offset += features[i++].size)
		if (features[i].size)
			put_section(out, offset, features[i].size);
	for (int i = 0; i < NR_FEATURES; i++)
		fwrite(features[i].data, 1, features[i].size, out);

	for (uint32_t i = 0; i < container->nr_kinds; i++)
		ftrace_put_number(out, container->kinds[i]->id, 8);
	header.attrs.offset = offset + container->nr_kinds * sizeof(uint64_t);
	header.attrs.size = container->nr_kinds * header.attr_size;
	for (uint32_t i = 0; i < container->nr_kinds; i++) {
		put_attr(out, container, container->kinds[i]);
		put_section(out, offset + i * sizeof(uint64_t), sizeof(uint64_t));
	}
	if (fseeko(out, 0, SEEK_SET))
		return evring_fail(errno, "cannot write %s: %m", container->output.path);
	return evring_output_write(&container->output, &header, sizeof(header));
}

static void put_record_header(FILE *out, uint32_t type, size_t body_size)
{
	struct perf_event_header header = { .type = type, .size = sizeof(header) + body_size };

	fwrite(&header, sizeof(header), 1, out);
}

static void put_end(FILE *out)
{
	static const char name[16] = PERF_EVRING_END;

	put_record_header(out, PERF_TOOL_FEATURE, 16 + sizeof(name));
	ftrace_put_number(out, PERF_FEATURE_CMDLINE, 8);
	ftrace_put_number(out, 1, 4);
	ftrace_put_number(out, sizeof(name), 4);
	fwrite(name, sizeof(name), 1, out);
}

static int finish_pipe(struct perf_container *container, const struct feature *features)
{
	FILE *out = container->output.file;
	char buffer[64 << 10];
	int err = 0;

	if (fseeko(container->records, 0, SEEK_SET))
		return evring_fail(errno, "cannot write a temporary file: %m");
	fputs(PERF_MAGIC, out);
	ftrace_put_number(out, PERF_PIPE_HEADER_SIZE, 8);
	for (uint32_t i = 0; i < container->nr_kinds; i++) {
		put_record_header(out, PERF_TOOL_ATTR, ATTR_SIZE + 8);
		put_attr(out, container, container->kinds[i]);
		ftrace_put_number(out, container->kinds[i]->id, 8);
	}
	for (const struct feature *at = features; at < features + NR_FEATURES; at++) {
		if (at->bit == PERF_FEATURE_TRACING_DATA) {
			put_record_header(out, PERF_TOOL_TRACING_DATA, 8);
			ftrace_put_number(out, at->size, 8);
		} else if (at->size) {
			put_record_header(out, PERF_TOOL_FEATURE, 8 + at->size);
			ftrace_put_number(out, at->bit, 8);
		}
		fwrite(at->data, 1, at->size, out);
	}
	while (!err && !feof(container->records)) {
		size_t size = fread(buffer, 1, sizeof(buffer), container->records);

		err = ferror(container->records) ?
		      evring_fail(errno, "cannot read a temporary file: %m") :
		      evring_output_write(&container->output, buffer, size);
	}
	if (!err && !container->incomplete)
		put_end(out);
	return err;
}

int evring_perf_container_start(struct perf_container *container)
{
	static const struct perf_file_header blank;

	if (container->output.seekable) {
		container->records = container->output.file;
		return evring_output_write(&container->output, &blank, sizeof(blank));
	}
	container->records = evring_temporary_file();
	return container->records ? 0 : -errno;
}

int evring_perf_container_finish(struct perf_container *container)
{
	struct feature features[NR_FEATURES] = {
		{ .bit = PERF_FEATURE_TRACING_DATA }, { .bit = PERF_FEATURE_HOSTNAME },
		{ .bit = PERF_FEATURE_NRCPUS }, { .bit = PERF_FEATURE_CMDLINE },
		{ .bit = PERF_FEATURE_CLOCKID }, { .bit = PERF_FEATURE_CLOCK_DATA },
	};
	bool seekable = container->output.seekable;
	int err = 0;

	for (int i = 0; i < NR_FEATURES && !err; i++)
		err = build_feature(&features[i], container);
	if (!err)
		err = seekable ? finish_seekable(container, features) :
				 finish_pipe(container, features);
	for (int i = 0; i < NR_FEATURES; i++)
		free(features[i].data);
	if (seekable)
		container->records = NULL;
	if (err)
		return err;
	return evring_output_commit(&container->output);
}

void evring_perf_container_close(struct perf_container *container)
{
	if (container->records && container->records != container->output.file)
		fclose(container->records);
	evring_used_symbols_clear(&container->symbols);
	evring_output_close(&container->output);
}
