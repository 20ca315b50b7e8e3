// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* .dat files, and with them EventHeader events and their printing. */
#include "read_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return read_file(data, size, &evring_dat_format);
}
