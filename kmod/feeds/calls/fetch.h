/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading what an argument points to, in any context, wherever it points. */
#ifndef _EVRING_CALLS_FETCH_H
#define _EVRING_CALLS_FETCH_H

#include "model/class.h"

#define EVRING_UNREAD "(unread)"

/* Append @field, which @value finds from @word on, and return the end. */
u8 *evring_fetch(u8 *to, const struct evring_call_value *value, const struct evring_field *field,
		 unsigned long word, bool is_syscall);

#endif
