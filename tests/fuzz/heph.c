// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Heph files. */
#include "read_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return read_file(data, size, &evring_heph_format);
}
