// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The text of each thread's last error. */
#include <stdarg.h>
#include <string.h>
#include <evring/evring.h>
#include "base/error.h"

static __thread char last_error[EVRING_ERROR_SIZE];

const char *evring_error(void)
{
	return last_error;
}

void evring_set_error(const char *format, ...)
{
	char text[EVRING_ERROR_SIZE];
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(last_error, text, sizeof(text));
	errno = saved;
}
