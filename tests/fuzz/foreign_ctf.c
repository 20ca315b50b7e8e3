// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Another tracer's CTF: metadata and two streams, with SEPARATOR between them. */
#include <sanitizer/lsan_interface.h>
#include "read_file.h"
#include "scratch.h"

/* libbabeltrace2 2.0 leaks 8 bytes with each error, and stacks end where it calls GLib. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libglib-2.0.so\n";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const files[] = { "metadata", "stream0", "stream1", NULL };

	unpack_files(empty_scratch(), files, data, size);
	read_path(scratch);
	return 0;
}
