/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Declaring classes as tracepoints, and building the records that match. */
#ifndef EVRING_LIB_FORMATS_FTRACE_DECLARE_H
#define EVRING_LIB_FORMATS_FTRACE_DECLARE_H

#include "formats/ftrace/tracing_data.h"
#include "model/source.h"

/* What every format has after the lines with its name and id. */
#define FTRACE_COMMON_FIELDS								\
	"format:\n"									\
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"		\
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"		\
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"	\
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

enum ftrace_form {
	FTRACE_EVENTHEADER,	/* as user_events declares it */
	FTRACE_NATIVE,
	FTRACE_WITH_SYMBOLS,	/* native, in a file that names the addresses */
};

/* Whether @name can stand in a format as it is. */
bool evring_ftrace_is_identifier(const char *name);
/* Whether @class came from a kernel tracepoint, and can be declared as one again. */
bool evring_ftrace_is_native(const struct evring_class *class);

/* The format of @class after the lines with its name and id. */
void evring_ftrace_declare(FILE *out, const struct evring_class *class, enum ftrace_form form);

/* Fill in @record after its common fields. Return its size, or 0 if it does not fit. */
size_t evring_ftrace_native_record(const struct evring_event *event, uint8_t *record,
				   size_t capacity);

#endif
