// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <limits.h>
#include "formats/ftrace/tracing_data.h"

int evring_ftrace_take_start(struct evring_bytes *bytes, struct ftrace_start *start)
{
	const uint8_t *magic = evring_take(bytes, FTRACE_MAGIC_SIZE);

	if (!magic || memcmp(magic, FTRACE_MAGIC, FTRACE_MAGIC_SIZE) != 0)
		return -EBADMSG;
	start->version = evring_take_string(bytes);
	bytes->big_endian = evring_take_number(bytes, 1);
	start->long_size = evring_take_number(bytes, 1);
	start->page_size = evring_take_number(bytes, 4);
	return bytes->overrun ? -EBADMSG : 0;
}

struct evring_bytes evring_ftrace_take_headers(struct evring_bytes *bytes)
{
	struct evring_bytes text;
	const uint8_t *mark;

	for (int i = 0; i < 2; i++) {
		evring_take_string(bytes);
		text = evring_take_counted(bytes, 8);
	}
	mark = evring_take(&text, strlen(FTRACE_EVRING_EXTRAS));
	if (mark && !memcmp(mark, FTRACE_EVRING_EXTRAS, strlen(FTRACE_EVRING_EXTRAS)))
		return text;
	return (struct evring_bytes){};
}

int evring_ftrace_take_formats(struct evring_bytes *bytes, const char *system,
			       ftrace_format_fn *take, void *context)
{
	int err = 0;

	/* It names a folder. Each of its formats may take a copy, so a long one would multiply. */
	if (!system || strlen(system) > NAME_MAX)
		return -EBADMSG;
	for (uint32_t count = evring_take_number(bytes, 4); count && !err; count--) {
		struct evring_bytes text = evring_take_counted(bytes, 8);

		if (text.overrun)
			break;
		err = take(system, text, context);
	}
	return bytes->overrun ? -EBADMSG : err;
}

int evring_ftrace_take_systems(struct evring_bytes *bytes, ftrace_format_fn *take, void *context)
{
	int err = 0;

	for (uint32_t count = evring_take_number(bytes, 4); count && !err; count--)
		err = evring_ftrace_take_formats(bytes, evring_take_string(bytes), take, context);
	return bytes->overrun ? -EBADMSG : err;
}

long evring_ftrace_begin_counted(FILE *out, size_t width)
{
	ftrace_put_number(out, 0, width);
	return ftell(out);
}

void evring_ftrace_end_counted(FILE *out, long begin, size_t width)
{
	long end = ftell(out);

	fseek(out, begin - (long)width, SEEK_SET);
	ftrace_put_number(out, end - begin, width);
	fseek(out, end, SEEK_SET);
}

long evring_ftrace_put_start(FILE *out, const char *version, uint32_t page_size)
{
	long begin;

	fputs(FTRACE_MAGIC, out);
	ftrace_put_string(out, version);
	ftrace_put_number(out, false, 1);	/* big-endian */
	ftrace_put_number(out, 8, 1);		/* the size of a long */
	ftrace_put_number(out, page_size, 4);
	ftrace_put_string(out, "header_page");
	begin = evring_ftrace_begin_counted(out, 8);
	fprintf(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		"\tfield: char data;\toffset:16;\tsize:%u;\tsigned:0;\n", page_size - 16);
	evring_ftrace_end_counted(out, begin, 8);
	ftrace_put_string(out, "header_event");
	begin = evring_ftrace_begin_counted(out, 8);
	fputs(FTRACE_EVRING_EXTRAS, out);
	return begin;
}

void evring_ftrace_put_format(FILE *out, const char *name, unsigned int id, const char *format)
{
	long begin = evring_ftrace_begin_counted(out, 8);

	fprintf(out, "name: %s\nID: %u\n%s", name, id, format);
	evring_ftrace_end_counted(out, begin, 8);
}
