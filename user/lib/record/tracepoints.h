/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding the kernel's own tracepoints in tracefs, and offering them to a session. */
#ifndef EVRING_LIB_RECORD_TRACEPOINTS_H
#define EVRING_LIB_RECORD_TRACEPOINTS_H

#include "record/offers.h"

/* Offer the session whatever its rules may select. */
int evring_tracepoints_attach(struct evring_offers *offers);
/* Offer it one more, whose @name is "system:event" and is taken apart. Any thread may. */
int evring_tracepoints_offer(int fd, char *name);

/* As evring_catalog_new() describes. */
int evring_tracepoints_list(struct evring_class_list *list, const struct evring_rules *rules);

#endif
