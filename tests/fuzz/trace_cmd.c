// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* trace.dat files. They are decoded in a child, so this sees only what that sends. */
#include "read_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return read_file(data, size, &evring_trace_cmd_format);
}
