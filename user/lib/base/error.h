/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_BASE_ERROR_H
#define EVRING_LIB_BASE_ERROR_H

#include <errno.h>

#define EVRING_ERROR_SIZE 1024

void evring_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Set the text of evring_error(), and give -@code. The arguments may include the
 * previous text, and %m stands for @code.
 */
#define evring_fail(code, ...) ({			\
	int code_ = (code);				\
							\
	errno = code_;					\
	evring_set_error(__VA_ARGS__);			\
	code_ > 0 ? -code_ : -EIO;			\
})

#define evring_no_memory() evring_fail(ENOMEM, "out of memory")

#endif
