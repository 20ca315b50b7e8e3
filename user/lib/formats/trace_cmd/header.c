// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include "base/error.h"
#include "base/temporary.h"
#include "formats/trace_cmd/header.h"

#define SECTION_IS_COMPRESSED	0x1
#define MAX_OPTION_SECTIONS	65536
#define MIN_PAGE_SIZE		512
#define MAX_PAGE_SIZE		(1 << 24)

static int fail_latency(void)
{
	return evring_fail(ENOTSUP, "it holds the text of a latency tracer, and no events; %s",
			   "read it with 'trace-cmd report'");
}

static int fail_damaged(void)
{
	return evring_fail(EBADMSG, "it is cut short, or its header is damaged; %s",
			   "copy or record the trace again");
}

/* Parsing is left until an event needs it. The first with an id keeps it. */
static int add_format(const char *system, struct evring_bytes text, void *context)
{
	struct trace_cmd_header *header = context;
	const uint8_t *line = memmem(text.at, text.left, "\nID: ", strlen("\nID: "));
	struct trace_cmd_format *format;
	char digits[16] = "";
	uint32_t id;

	if (!line)
		return 0;
	line += strlen("\nID: ");
	memcpy(digits, line, MIN(sizeof(digits) - 1, (size_t)(text.at + text.left - line)));
	id = strtoul(digits, NULL, 10);
	format = evring_table_get(&header->formats, &id, sizeof(id), sizeof(*format), "formats");
	if (!format)
		return -errno;
	if (!format->system)
		*format = (struct trace_cmd_format){ system, text };
	return 0;
}

/* One of the parts that follow each other in version 6, and are sections in version 7. */
static int take_part(struct trace_cmd_header *header, enum trace_cmd_option part,
		     struct evring_bytes *bytes)
{
	int err = 0;

	if (part == TRACE_CMD_HEADERS)
		header->extras = evring_ftrace_take_headers(bytes);
	else if (part == TRACE_CMD_OWN_FORMATS)
		err = evring_ftrace_take_formats(bytes, "ftrace", add_format, header);
	else if (part == TRACE_CMD_FORMATS)
		err = evring_ftrace_take_systems(bytes, add_format, header);
	else if (part == TRACE_CMD_KALLSYMS)
		header->kallsyms = evring_take_counted(bytes, 4);
	else if (part == TRACE_CMD_PRINTK)
		header->printk_formats = evring_take_counted(bytes, 4);
	else
		evring_take_counted(bytes, 8);
	return bytes->overrun || err == -EBADMSG ? fail_damaged() : err;
}

/* Of "local [global] counter", the one in brackets. */
static void take_clock(struct trace_cmd_header *header, struct evring_bytes text)
{
	const char *open = text.left ? memchr(text.at, '[', text.left) : NULL;
	const char *close = open ? memchr(open, ']', (char *)text.at + text.left - open) : NULL;

	if (close)
		snprintf(header->clock, sizeof(header->clock), "%.*s", (int)(close - open - 1),
			 open + 1);
}

static void take_option(struct trace_cmd_header *header, unsigned int id, struct evring_bytes data)
{
	if (id == TRACE_CMD_STATS && data.left) {
		evring_buffer_put(&header->stats, data.at, strnlen((char *)data.at, data.left));
		evring_buffer_put(&header->stats, "\n", 1);
	}
	if (id == TRACE_CMD_CLOCK)
		take_clock(header, data);
	if (id == TRACE_CMD_UNAME)
		header->uname = data;
	header->has_date |= id == TRACE_CMD_DATE;
	header->has_tsc_rate |= id == TRACE_CMD_TSC_RATE;
}

static int read_version_6(struct trace_cmd_header *header, struct evring_bytes *bytes)
{
	uint64_t nr_cpus;
	const char *next;
	unsigned int id;

	for (enum trace_cmd_option part = TRACE_CMD_HEADERS; part <= TRACE_CMD_TASKS; part++) {
		int err = take_part(header, part, bytes);

		if (err)
			return err;
	}
	nr_cpus = evring_take_number(bytes, 4);
	next = evring_take_string(bytes);
	if (next && !strcmp(next, TRACE_CMD_OPTIONS)) {
		while ((id = evring_take_number(bytes, 2)) != TRACE_CMD_DONE)
			take_option(header, id, evring_take_counted(bytes, 4));
		next = evring_take_string(bytes);
	}
	if (next && !strcmp(next, TRACE_CMD_LATENCY))
		return fail_latency();
	header->cpu_table = *bytes;
	header->cpu_table.left = nr_cpus * 2 * sizeof(uint64_t);
	if (!next || strcmp(next, TRACE_CMD_FLYRECORD) != 0 || nr_cpus > TRACE_CMD_MAX_CPUS ||
	    !evring_take(bytes, header->cpu_table.left))
		return fail_damaged();
	take_clock(header, evring_take_counted(bytes, 8));
	return 0;
}

static int unpack(const struct trace_cmd_header *header, struct evring_bytes *section)
{
	uint32_t packed_size = evring_take_number(section, 4);
	unsigned long size = evring_take_number(section, 4);
	const uint8_t *packed = evring_take(section, packed_size);
	uint8_t *plain = packed ? malloc(size + 1) : NULL;
	bool is_whole = plain;

	if (plain && !strcmp(header->compression, "zlib"))
		is_whole = uncompress(plain, &size, packed, packed_size) == Z_OK;
	else if (plain)
		is_whole = ZSTD_decompress(plain, size, packed, packed_size) == size;
	*section = (struct evring_bytes){ plain, size, section->big_endian, false };
	return is_whole ? 0 : fail_damaged();
}

static int open_section(const struct trace_cmd_header *header, uint64_t offset, unsigned int id,
			struct evring_bytes *section)
{
	struct evring_bytes rest = header->file;
	bool is_wanted, is_compressed;

	evring_take(&rest, offset);
	is_wanted = evring_take_number(&rest, 2) == id;
	is_compressed = evring_take_number(&rest, 2) & SECTION_IS_COMPRESSED;
	evring_take(&rest, 4);		/* its description */
	*section = evring_take_counted(&rest, 8);
	if (rest.overrun || !is_wanted)
		return fail_damaged();
	return is_compressed ? unpack(header, section) : 0;
}

/* Replace *@offset with that of the next section of options, or with 0. */
static int read_options(struct trace_cmd_header *header, uint64_t *offset)
{
	struct evring_bytes options, data, section;
	int err = open_section(header, *offset, TRACE_CMD_DONE, &options);

	while (!err) {
		unsigned int id = evring_take_number(&options, 2);

		data = evring_take_counted(&options, 4);
		if (options.overrun)
			return fail_damaged();
		if (id == TRACE_CMD_TEXT)
			return fail_latency();
		take_option(header, id, data);
		if (id == TRACE_CMD_DONE) {
			*offset = evring_take_number(&data, 8);
			return 0;
		}
		if (id < TRACE_CMD_HEADERS || id > TRACE_CMD_PRINTK)
			continue;
		err = open_section(header, evring_take_number(&data, 8), id, &section);
		if (!err)
			err = take_part(header, id, &section);
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the header points there until the exit */
	return err;
}

static int read_version_7(struct trace_cmd_header *header, struct evring_bytes *bytes)
{
	uint64_t offset;
	int err = 0;

	header->compression = evring_take_string(bytes);
	evring_take_string(bytes);	/* its version */
	offset = evring_take_number(bytes, 8);
	if (!offset)
		return fail_damaged();
	if (strcmp(header->compression, "none") && strcmp(header->compression, "zstd") &&
	    strcmp(header->compression, "zlib"))
		return evring_fail(ENOTSUP,
				   "its compression, '%.20s', is neither zstd nor zlib; %s",
				   header->compression, "use 'trace-cmd convert'");
	for (int count = 0; offset && !err; count++)
		err = count < MAX_OPTION_SECTIONS ? read_options(header, &offset) : fail_damaged();
	return err;
}

int evring_trace_cmd_read_header(struct trace_cmd_header *header, const void *file, size_t size)
{
	struct evring_bytes bytes = { .at = file, .left = size };
	const struct ftrace_start *start = &header->start;

	if (evring_ftrace_take_start(&bytes, &header->start) || start->page_size < MIN_PAGE_SIZE ||
	    start->page_size > MAX_PAGE_SIZE || !powerof2(start->page_size))
		return fail_damaged();
	header->file = (struct evring_bytes){ file, size, bytes.big_endian, false };
	if (!strcmp(start->version, "6"))
		return read_version_6(header, &bytes);
	if (!strcmp(start->version, "7"))
		return read_version_7(header, &bytes);
	return evring_fail(ENOTSUP, "it has version %.10s, and evring reads 6 and 7; %s",
			   start->version, "use 'trace-cmd convert --file-version 7'");
}

static int set_size(const struct trace_cmd_header *header, FILE **copy, off_t at, uint64_t size)
{
	if (!*copy) {
		*copy = evring_temporary_file();
		if (!*copy)
			return -errno;
		fwrite(header->file.at, header->file.left, 1, *copy);
	}
	size = header->file.big_endian ? __builtin_bswap64(size) : size;
	if (fflush(*copy) || ferror(*copy) || pwrite(fileno(*copy), &size, sizeof(size), at) < 0)
		return evring_fail(errno, "cannot write a temporary file: %m; set TMPDIR");
	return 0;
}

int evring_trace_cmd_salvage(const struct trace_cmd_header *header, FILE **copy)
{
	struct evring_bytes table = header->cpu_table;
	int err = 0;

	for (*copy = NULL; table.left && !err;) {
		uint64_t offset = evring_take_number(&table, 8);
		uint64_t there = header->file.left - MIN(offset, header->file.left);
		off_t at = table.at - header->file.at;

		if (evring_take_number(&table, 8) > there)
			err = set_size(header, copy, at, there - there % header->start.page_size);
	}
	return err;
}
