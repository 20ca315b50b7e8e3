// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stand-ins for what needs an optional library that this build lacks. */
#include "formats/babeltrace/babeltrace.h"
#include "formats/trace_cmd/trace_cmd.h"
#include "recover/memory.h"

__attribute__((unused))
static void *left_out(const char *path, const char *job, const char *library)
{
	evring_fail(ENOPKG, "%s: this evring cannot %s, since it was built without %s; %s", path,
		    job, library, "run 'make deps', and build it again");
	return NULL;
}

#ifdef WITHOUT_LIBKDUMPFILE
struct dump_memory *evring_dump_open_kdump(struct evring_input *input, bool flattened)
{
	(void)flattened;
	return left_out(input->path, "read compressed dumps", "libkdumpfile");
}
#endif

#ifdef WITHOUT_BABELTRACE2
struct evring_source *evring_babeltrace_open_source(struct evring_input *input)
{
	return left_out(input->path, "read other tracers' CTF", "libbabeltrace2");
}
#endif

#ifdef WITHOUT_LIBTRACECMD
struct evring_source *evring_trace_cmd_open_source(struct evring_input *input)
{
	return left_out(input->path, "read trace.dat", "libtracecmd");
}
#endif

#ifdef WITHOUT_SQLITE3
int evring_query(const struct evring_query_options *options, FILE *file)
{
	(void)options;
	(void)file;
	left_out("query", "answer SQL", "libsqlite3");
	return -ENOPKG;
}
#endif
