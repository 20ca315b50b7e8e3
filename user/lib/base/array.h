/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arrays that grow at their end. */
#ifndef EVRING_LIB_BASE_ARRAY_H
#define EVRING_LIB_BASE_ARRAY_H

#include <stddef.h>

/* Make room for element @count of an array that only this function has sized. */
int evring_array_grow(void *array_pointer, size_t count, size_t element_size);

#endif
