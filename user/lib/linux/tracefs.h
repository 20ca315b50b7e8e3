/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's own tracepoints, as EventHeader classes. */
#ifndef EVRING_LIB_LINUX_TRACEFS_H
#define EVRING_LIB_LINUX_TRACEFS_H

#include "model/class.h"

struct evring_tracefs_event {
	uint32_t id;
	char *name;
	/* NULL if it carries EventHeader events, which start at @eventheader_offset. */
	struct evring_class *class;
	uint32_t eventheader_offset;
	struct evring_tracepoint_field *fields;	/* how to copy the class's from a record */
	unsigned int nr_fields;
};

#define EVRING_TRACEFS_BIG_ENDIAN	0x1
#define EVRING_TRACEFS_32_BIT		0x2
/* It is the running kernel's, so libtraceevent may parse the tables in its print format. */
#define EVRING_TRACEFS_TRUSTED		0x4
/* This process may crash or leak, so libtraceevent may parse anything at all. */
#define EVRING_TRACEFS_ISOLATED		0x8

/*
 * From the text of a tracefs "format" file. The class is EVRING_CLASS_KERNEL, of the tracepoint
 * SYSTEM_L4K0. Its fields have the formats and meanings that the print format shows.
 */
struct evring_tracefs_event *evring_tracefs_parse(const char *system, const char *text, size_t size,
						  unsigned int flags);
void evring_tracefs_free(struct evring_tracefs_event *event);

/* Build the payload for @record. Return its size, or -1 if either is too short. */
long evring_tracefs_payload(const struct evring_tracefs_event *event, const uint8_t *record,
			    size_t size, uint8_t *payload, size_t capacity);

/* Between a record's common_flags and EVRING_IRQ_*. */
uint8_t evring_tracefs_irq(uint8_t common_flags);
uint8_t evring_tracefs_common_flags(uint8_t irq);

#endif
