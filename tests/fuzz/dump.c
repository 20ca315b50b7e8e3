// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Any file as a memory dump. Whatever is recovered from it must be a sound trace. */
#include <errno.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <evring/evring.h>
#include "scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libkdumpfile, in its child process, allocates what a file says and copes with a failure. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=1024";
}

static void show(enum evring_finding finding, const char *text,
		 void *context __attribute__((unused)))
{
	if (finding == EVRING_FOUND_DAMAGE)
		fprintf(stderr, "%s\n", text);
}

static void check(const struct evring_recovered *trace, void *context __attribute__((unused)))
{
	const struct evring_summary *summary = evring_summary_read(trace->path);

	if (evring_check(trace->path, 0, show, NULL) || !summary || !summary->incomplete ||
	    summary->counts.recorded != trace->events)
		abort();
	evring_summary_free(summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("dump", 0);
	char dump[PATH_MAX];

	assert(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(dump, sizeof(dump), "/proc/self/fd/%d", fd);
	/* evring itself never asks for that much. */
	assert(evring_recover(dump, empty_scratch(), 0, check, NULL) != -ENOMEM);
	close(fd);
	return 0;
}
