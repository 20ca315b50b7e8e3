/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A binary heap, which is how everything is merged or sorted by time.
 *
 * To merge, push an item for each input. Take the event of items[0] and read that
 * input's next one; then call evring_heap_update(), or evring_heap_pop() if it has ended.
 *
 * @before(a, b) takes pointers to two items, and also decides ties. These are macros so
 * that it is inlined, since a merge runs it for every event.
 */
#ifndef EVRING_LIB_BASE_HEAP_H
#define EVRING_LIB_BASE_HEAP_H

#include <stddef.h>

/* Its user allocates @items, with room for all that it pushes. */
#define EVRING_DECLARE_HEAP(name, type) struct { typeof(type *) items; size_t count; } name

#define evring_heap_push(heap, item, before) do {					\
	typeof((heap)->items) _items = (heap)->items;					\
	typeof(*_items) _moving = (item);						\
	size_t _at = (heap)->count++;							\
											\
	for (; _at && before(&_moving, &_items[(_at - 1) / 2]); _at = (_at - 1) / 2)	\
		_items[_at] = _items[(_at - 1) / 2];					\
	_items[_at] = _moving;								\
} while (0)

/* Move the first item to its place, after its time has changed. */
#define evring_heap_update(heap, before) do {						\
	typeof((heap)->items) _items = (heap)->items;					\
	typeof(*_items) _moving = _items[0];						\
	size_t _count = (heap)->count, _at = 0;						\
											\
	for (size_t _child = 1; _child < _count; _at = _child, _child = 2 * _at + 1) {	\
		if (_child + 1 < _count)						\
			_child += before(&_items[_child + 1], &_items[_child]);		\
		if (!before(&_items[_child], &_moving))					\
			break;								\
		_items[_at] = _items[_child];						\
	}										\
	_items[_at] = _moving;								\
} while (0)

/* Remove the first item. */
#define evring_heap_pop(heap, before) do {						\
	(heap)->items[0] = (heap)->items[--(heap)->count];				\
	evring_heap_update(heap, before);						\
} while (0)

#endif
