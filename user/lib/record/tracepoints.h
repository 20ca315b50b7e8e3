/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding the kernel's own tracepoints in tracefs, and offering them to a session. */
#ifndef EVRING_LIB_RECORD_TRACEPOINTS_H
#define EVRING_LIB_RECORD_TRACEPOINTS_H

#include "record/device.h"

#define EVRING_MAX_WARNINGS 8

/* Starts zeroed. */
struct evring_tracepoints {
	struct evring_reservation *reservations;
	char *warnings[EVRING_MAX_WARNINGS];
	unsigned int nr_refused;
	bool has_addresses;		/* some field is a symbol or a string */
};

/* Offer session @fd whatever any of @nr_lists lists of rules may select. */
int evring_tracepoints_attach(struct evring_tracepoints *tracepoints, int fd,
			      const struct evring_rules *const *lists, unsigned int nr_lists);
/* Offer it one more, whose @name is "system:event" and is taken apart. Any thread may. */
int evring_tracepoints_offer(int fd, char *name);
void evring_tracepoints_release(struct evring_tracepoints *tracepoints);

/* As evring_catalog_new() describes. */
int evring_tracepoints_list(struct evring_class_list *list, const struct evring_rules *rules);

#endif
