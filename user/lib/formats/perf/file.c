// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The container: the file header, its sections, and the framing of records. */
#include <stdlib.h>
#include <unistd.h>
#include <zstd_errors.h>
#include "formats/perf/file.h"
#include "formats/perf/perf.h"

#define MAX_SECTION_SIZE	(256 << 20)
#define RECORD_HEADER_SIZE	sizeof(struct perf_event_header)
#define UNPACKED_SIZE		(256 << 10)

bool evring_perf_probe(const struct evring_input *input)
{
	return !input->directory && input->available >= PERF_MAGIC_SIZE &&
	       (!memcmp(input->data, PERF_MAGIC, PERF_MAGIC_SIZE) ||
		!memcmp(input->data, PERF_MAGIC_BIG_ENDIAN, PERF_MAGIC_SIZE));
}

static struct evring_bytes bytes_of(const struct perf_file *file, const uint8_t *data, size_t size)
{
	return (struct evring_bytes){ data, size, file->big_endian, false };
}

static struct perf_section take_section(struct evring_bytes *bytes)
{
	uint64_t offset = evring_take_number(bytes, 8);

	return (struct perf_section){ offset, evring_take_number(bytes, 8) };
}

/* Give a bare -EBADMSG its message. */
static int check(struct perf_file *file, int err, uint64_t offset, const char *what)
{
	return err == -EBADMSG ? evring_input_fail_at(file->input, offset, "malformed %s", what) :
				 err;
}

/* For free(). */
static uint8_t *load(struct perf_file *file, struct perf_section section, const char *what)
{
	struct evring_input *input = file->input;
	uint8_t *data;

	if (section.offset > input->size || section.size > input->size - section.offset) {
		evring_input_fail_at(input, input->size, "the file ends before its %s; %s", what,
				     "it was cut short");
		return NULL;
	}
	if (section.size > MAX_SECTION_SIZE) {
		evring_input_fail_at(input, section.offset, "more than %d MiB of %s",
				     MAX_SECTION_SIZE >> 20, what);
		return NULL;
	}
	errno = EIO;
	data = malloc(section.size + 1);
	if (data && pread(input->fd, data, section.size, section.offset) == (ssize_t)section.size)
		return data;
	evring_fail(errno, "cannot read %s: %m", input->path);
	free(data);
	return NULL;
}

static int read_attrs(struct perf_file *file, struct perf_section section, uint64_t entry_size)
{
	uint8_t *entries = load(file, section, "attributes");
	uint64_t ids_left = file->input->size;
	int err = 0;

	if (!entries)
		return -errno;
	if (entry_size < sizeof(section) || section.size % entry_size)
		err = check(file, -EBADMSG, section.offset, "attributes");
	for (uint64_t at = 0; !err && at < section.size; at += entry_size) {
		struct evring_bytes attr = bytes_of(file, entries + at,
						    entry_size - sizeof(section));
		struct evring_bytes rest = bytes_of(file, attr.at + attr.left, sizeof(section));
		struct perf_section place = take_section(&rest);
		uint8_t *ids = load(file, place, "sample ids");

		if (!ids) {
			err = -errno;
			break;
		}
		/* Lists that overlap could ask for endless work. */
		err = place.size > ids_left ? -EBADMSG :
		      evring_perf_add_attr(&file->description, attr,
					   bytes_of(file, ids, place.size));
		err = check(file, err, section.offset + at, "attribute");
		ids_left -= place.size;
		free(ids);
	}
	free(entries);
	return err;
}

static int read_feature(struct perf_file *file, uint64_t features, enum perf_feature feature)
{
	const char *what = feature == PERF_FEATURE_TRACING_DATA ? "tracepoint formats" : "features";
	uint64_t index = __builtin_popcountll(features & ((1ULL << feature) - 1));
	struct perf_section place = { file->data_end + index * sizeof(place), sizeof(place) };
	struct evring_bytes entry;
	uint8_t *data;
	int err;

	if (!(features >> feature & 1))
		return 0;
	data = load(file, place, what);
	if (!data)
		return -errno;
	entry = bytes_of(file, data, sizeof(place));
	place = take_section(&entry);
	free(data);
	data = load(file, place, what);
	if (!data)
		return -errno;
	err = evring_perf_add_feature(&file->description, feature,
				      bytes_of(file, data, place.size));
	free(data);
	return check(file, err, place.offset, what);
}

static int read_features(struct perf_file *file, uint64_t features)
{
	int err = read_feature(file, features, PERF_FEATURE_TRACING_DATA);

	/* The events can be read without the others. */
	if (!err && (read_feature(file, features, PERF_FEATURE_HOSTNAME) ||
		     read_feature(file, features, PERF_FEATURE_CMDLINE) ||
		     read_feature(file, features, PERF_FEATURE_CLOCK_DATA))) {
		file->late_error = strdup(evring_error());
		if (!file->late_error)
			return evring_no_memory();
	}
	return err;
}

static int open_seekable(struct perf_file *file)
{
	struct evring_input *input = file->input;
	struct perf_section attrs, data;
	uint64_t attr_size, features;
	struct evring_bytes header;
	int err = evring_input_make_seekable(input);

	if (err)
		return err;
	err = evring_input_need(input, sizeof(struct perf_file_header), "its header");
	if (err)
		return err;
	header = bytes_of(file, input->data, sizeof(struct perf_file_header));
	evring_take(&header, PERF_PIPE_HEADER_SIZE);
	attr_size = evring_take_number(&header, 8);
	attrs = take_section(&header);
	data = take_section(&header);
	take_section(&header);
	features = evring_take_number(&header, 8);
	/* A 32-bit machine writes the map as 32-bit words. All writers set an early bit. */
	if (file->big_endian && !(features & 0xf))
		features = features << 32 | features >> 32;

	if (!data.size)
		return evring_input_fail(input, "perf did not finish this file; record again");
	if (features >> PERF_FEATURE_DIR_FORMAT & 1)
		return evring_fail(ENOTSUP, "%s is only the header of a recording; %s",
				   input->path, "record without --threads");
	if ((data.offset | data.size) >> 62)
		return evring_input_fail(input, "malformed header");
	file->data_end = data.offset + data.size;
	err = read_attrs(file, attrs, attr_size);
	if (err)
		return err;
	err = read_features(file, features);
	if (err)
		return err;
	return evring_input_seek(input, data.offset);
}

int evring_perf_file_open(struct perf_file *file, struct evring_input *input)
{
	int err = evring_input_need(input, PERF_PIPE_HEADER_SIZE, "its header");
	uint64_t header_size;

	if (err)
		return err;
	file->input = input;
	file->big_endian = input->data[0] != PERF_MAGIC[0];
	header_size = evring_load(input->data + PERF_MAGIC_SIZE, 8, file->big_endian);
	if (header_size != PERF_PIPE_HEADER_SIZE)
		return open_seekable(file);
	file->data_end = UINT64_MAX;
	evring_input_consume(input, PERF_PIPE_HEADER_SIZE);
	return 0;
}

/* Set up @record from its header at @data, and return its size. */
static size_t frame(const struct perf_file *file, const uint8_t *data, struct perf_record *record)
{
	struct evring_bytes header = bytes_of(file, data, RECORD_HEADER_SIZE);
	size_t size;

	record->type = evring_take_number(&header, 4);
	record->misc = evring_take_number(&header, 2);
	size = evring_take_number(&header, 2);
	record->body = bytes_of(file, header.at, size - RECORD_HEADER_SIZE);
	return size;
}

static int next_stored(struct perf_file *file, struct perf_record *record)
{
	struct evring_input *input = file->input;
	size_t size;
	int err;

	if (input->offset >= file->data_end)
		return 0;
	err = evring_input_fill(input, 1);
	if (err || (!input->available && file->data_end == UINT64_MAX))
		return err;
	err = evring_input_need(input, RECORD_HEADER_SIZE, "a record");
	if (err)
		return err;
	size = frame(file, input->data, record);
	if (size < RECORD_HEADER_SIZE || size > file->data_end - input->offset)
		return evring_input_fail(input, "a record here cannot have %zu bytes", size);
	err = evring_input_need(input, size, "a record");
	if (err)
		return err;
	record->body.at = input->data + RECORD_HEADER_SIZE;
	record->offset = input->offset;
	/* The mark of the end holds only for the last record. */
	file->description.has_end = false;
	evring_input_consume(input, size);
	return 1;
}

/* The compressed records of a file are one stream. Return 0 once it needs the next. */
static int next_unpacked(struct perf_file *file, struct perf_record *record)
{
	ZSTD_outBuffer *out = &file->unpacked;

	for (;;) {
		uint8_t *data = (uint8_t *)out->dst + file->unpacked_used;
		size_t left = out->pos - file->unpacked_used;
		size_t size = left >= RECORD_HEADER_SIZE ? frame(file, data, record) : SIZE_MAX;
		size_t result;

		if (size < RECORD_HEADER_SIZE)
			break;
		if (size <= left) {
			record->offset = file->packed_offset;
			file->unpacked_used += size;
			return 1;
		}
		memmove(out->dst, data, left);
		out->pos = left;
		file->unpacked_used = 0;
		if (!file->packed.src)
			return 0;
		result = ZSTD_decompressStream(file->zstd, out, &file->packed);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return evring_input_fail_at(file->input, file->packed_offset,
						    "no memory to unpack this; allow 128 MiB more");
		if (ZSTD_isError(result))
			break;
		if (file->packed.pos == file->packed.size && out->pos < out->size)
			file->packed.src = NULL;
	}
	return check(file, -EBADMSG, file->packed_offset, "compressed data");
}

static int start_unpacking(struct perf_file *file, struct perf_record *record)
{
	struct evring_bytes *body = &record->body;
	uint64_t size = record->type == PERF_TOOL_COMPRESSED ? body->left :
							       evring_take_number(body, 8);

	if (!file->zstd) {
		file->unpacked.dst = malloc(UNPACKED_SIZE);
		file->unpacked.size = UNPACKED_SIZE;
		file->zstd = file->unpacked.dst ? ZSTD_createDStream() : NULL;
		if (!file->zstd)
			return evring_no_memory();
	}
	file->packed.src = evring_take(body, size);
	file->packed.size = size;
	file->packed.pos = 0;
	file->packed_offset = record->offset;
	return check(file, body->overrun ? -EBADMSG : 0, record->offset, "compressed data");
}

static int read_tracing_data(struct perf_file *file, struct perf_record *record)
{
	struct evring_input *input = file->input;
	uint32_t size = evring_take_number(&record->body, 4);
	int err = size > MAX_SECTION_SIZE ? check(file, -EBADMSG, record->offset, "record") :
		  evring_input_need(input, size, "its tracepoint formats");

	if (err)
		return err;
	err = evring_perf_add_feature(&file->description, PERF_FEATURE_TRACING_DATA,
				      bytes_of(file, input->data, size));
	evring_input_consume(input, size);
	return check(file, err, record->offset, "tracepoint formats");
}

static int read_attr(struct perf_file *file, struct perf_record *record)
{
	struct evring_bytes attr = record->body, ids = record->body;
	int err = -EBADMSG;

	evring_take(&attr, offsetof(struct perf_event_attr, size));
	attr = bytes_of(file, ids.at, evring_take_number(&attr, 4));
	if (evring_take(&ids, attr.left))
		err = evring_perf_add_attr(&file->description, attr, ids);
	return check(file, err, record->offset, "attribute");
}

/* Take in a record of the perf tool's own. Return 1 if it is for the caller instead. */
static int absorb(struct perf_file *file, struct perf_record *record)
{
	uint64_t feature;
	int err;

	switch (record->type) {
	case PERF_TOOL_ATTR:
		return read_attr(file, record);
	case PERF_TOOL_TRACING_DATA:
		return read_tracing_data(file, record);
	case PERF_TOOL_FEATURE:
		feature = evring_take_number(&record->body, 8);
		err = evring_perf_add_feature(&file->description, feature, record->body);
		return check(file, err, record->offset, "feature");
	case PERF_TOOL_AUXTRACE:
		return evring_input_skip(file->input, evring_take_number(&record->body, 8),
					 "a hardware trace");
	case PERF_TOOL_COMPRESSED:
	case PERF_TOOL_COMPRESSED2:
		return start_unpacking(file, record);
	}
	return 1;
}

static int finish(struct perf_file *file)
{
	if (file->unpacked.pos > file->unpacked_used)
		return evring_input_fail(file->input, "the compressed data ends inside a record");
	return file->late_error ? evring_fail(EBADMSG, "%s", file->late_error) : 0;
}

int evring_perf_file_next(struct perf_file *file, struct perf_record *record)
{
	int result = 0;

	while (!result) {
		result = file->zstd ? next_unpacked(file, record) : 0;
		if (result)
			break;
		result = next_stored(file, record);
		if (result < 0)
			return result;
		if (!result)
			return finish(file);
		result = absorb(file, record);
	}
	return result;
}

void evring_perf_file_close(struct perf_file *file)
{
	evring_perf_description_clear(&file->description);
	ZSTD_freeDStream(file->zstd);
	free(file->unpacked.dst);
	free(file->late_error);
}
