// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <string.h>
#include "base/array.h"
#include "base/error.h"

int evring_array_grow(void *array_pointer, size_t count, size_t element_size)
{
	void *array;

	/* The capacity is the next power of two. */
	if (count & (count - 1))
		return 0;
	memcpy(&array, array_pointer, sizeof(array));
	array = reallocarray(array, count ? 2 * count : 1, element_size);
	if (!array)
		return evring_no_memory();
	memcpy(array_pointer, &array, sizeof(array));
	return 0;
}
