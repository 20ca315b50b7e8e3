/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The part of Perfetto's schema that evring writes, and how protobuf encodes it. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_WIRE_H
#define EVRING_LIB_FORMATS_PERFETTO_WIRE_H

#include "base/buffer.h"
#include "base/bytes.h"

/* Perfetto's numbers for the fields of each message */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_FTRACE = 1, PACKET_CLOCKS = 6, PACKET_TIME = 8, PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11, PACKET_NAMES = 12, PACKET_FLAGS = 13, PACKET_SYSTEM = 45,
	PACKET_TRACK = 60,
};

enum { CLOCKS_CLOCK = 1, CLOCK_NUMBER = 1, CLOCK_TIME = 2 };
enum { SYSTEM_UTSNAME = 1, UTSNAME_SYSTEM = 1, UTSNAME_RELEASE = 3 };
enum { NAME_IID = 1, NAME_TEXT = 2 };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT };
enum { PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { EVENT_CATEGORY = 3, EVENT_ANNOTATION, EVENT_TYPE = 9, EVENT_NAME, EVENT_TRACK };
enum {
	ANNOTATION_NAME = 1, ANNOTATION_BOOL, ANNOTATION_UNSIGNED, ANNOTATION_SIGNED,
	ANNOTATION_DOUBLE, ANNOTATION_TEXT, ANNOTATION_POINTER, ANNOTATION_MEMBER = 11,
	ANNOTATION_ELEMENT,
};

enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_HAS_LOSS };
enum { FTRACE_TIME = 1, FTRACE_PID, FTRACE_SWITCH = 4, FTRACE_WAKING = 20 };

enum { WIRE_VARINT, WIRE_64_BITS, WIRE_COUNTED };

/* For a key and a number */
#define WIRE_ROOM 16

static inline void wire_put(struct evring_buffer *out, unsigned int field, unsigned int type,
			    uint64_t value)
{
	uint8_t *at = evring_buffer_room(out, WIRE_ROOM);

	if (at)
		out->size += evring_put_varint(evring_put_varint(at, field << 3 | type),
					       value) - at;
}

/* A negative one takes all 64 bits, whatever its type. */
static inline void wire_number(struct evring_buffer *out, unsigned int field, uint64_t value)
{
	wire_put(out, field, WIRE_VARINT, value);
}

/* Begin a message or a string. Return what wire_close() takes at its end. */
static inline size_t wire_open(struct evring_buffer *out, unsigned int field)
{
	wire_put(out, field, WIRE_COUNTED, 0);
	return out->size;
}

void evring_wire_close_long(struct evring_buffer *out, size_t start);

static inline void wire_close(struct evring_buffer *out, size_t start)
{
	if (out->size - start < 0x80 && !out->failed)
		out->data[start - 1] = out->size - start;
	else
		evring_wire_close_long(out, start);
}

/* As valid UTF-8, from up to @size bytes before a NUL. */
static inline void wire_text(struct evring_buffer *out, unsigned int field, const void *text,
			     size_t size)
{
	size_t start = wire_open(out, field);

	evring_buffer_put_text(out, text, size ? strnlen(text, size) : 0, EVRING_UTF8);
	wire_close(out, start);
}

#endif
