/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_BASE_IOVEC_H
#define EVRING_LIB_BASE_IOVEC_H

#include <sys/uio.h>

/* After a write of @done bytes of @count parts: step past them, and return how many are left. */
static inline size_t evring_iovec_skip(struct iovec **parts, size_t count, size_t done)
{
	for (; count && done >= (*parts)->iov_len; (*parts)++, count--)
		done -= (*parts)->iov_len;
	if (count) {
		(*parts)->iov_base += done;
		(*parts)->iov_len -= done;
	}
	return count;
}

#endif
