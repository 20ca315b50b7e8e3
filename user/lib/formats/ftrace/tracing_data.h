/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The description of a kernel's events, with which trace.dat starts and which perf.data holds. */
#ifndef EVRING_LIB_FORMATS_FTRACE_TRACING_DATA_H
#define EVRING_LIB_FORMATS_FTRACE_TRACING_DATA_H

#include <stdio.h>
#include "base/bytes.h"

#define FTRACE_MAGIC		"\x17\x08\x44tracing"
#define FTRACE_MAGIC_SIZE	(sizeof(FTRACE_MAGIC) - 1)

/* Readers skip the text of header_event. After this line, evring puts there what has no place. */
#define FTRACE_EVRING_EXTRAS	"evring\n"

/* The start of every record. */
struct ftrace_common {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t pid;
};

/* Of @preempt_count. The kernel keeps another count in the upper half. */
#define FTRACE_PREEMPT_MASK	0x0f

struct ftrace_start {
	const char *version;
	unsigned int long_size;		/* of the recorder, which need not be the kernel's */
	uint32_t page_size;
};

/* Takes the @text of one event's format file. Returns 0, or an error that ends the reading. */
typedef int ftrace_format_fn(const char *system, struct evring_bytes text, void *context);

/* In the order of the data. Those that return an int give -EBADMSG without a message. */
int evring_ftrace_take_start(struct evring_bytes *bytes, struct ftrace_start *start);
/* Take header_page and header_event. Return evring's extras, which are at NULL if it has none. */
struct evring_bytes evring_ftrace_take_headers(struct evring_bytes *bytes);
/* The formats of one @system, of which "ftrace" comes first; and then those of all others. */
int evring_ftrace_take_formats(struct evring_bytes *bytes, const char *system,
			       ftrace_format_fn *take, void *context);
int evring_ftrace_take_systems(struct evring_bytes *bytes, ftrace_format_fn *take, void *context);

/* These write it, for a little-endian 64-bit machine, to a file that can seek. */
static inline void ftrace_put_number(FILE *out, uint64_t value, size_t size)
{
	fwrite(&value, size, 1, out);
}

static inline void ftrace_put_string(FILE *out, const char *text)
{
	fwrite(text, strlen(text) + 1, 1, out);
}

/* What is written between these two gets its size before it, in @width bytes. */
long evring_ftrace_begin_counted(FILE *out, size_t width);
void evring_ftrace_end_counted(FILE *out, long begin, size_t width);
/* Up to the extras, which evring_ftrace_end_counted() is to end, with a @width of 8. */
long evring_ftrace_put_start(FILE *out, const char *version, uint32_t page_size);
/* @format is what follows the lines with its name and id. */
void evring_ftrace_put_format(FILE *out, const char *name, unsigned int id, const char *format);

#endif
