/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Offering a session the system calls that its rules ask for. */
#ifndef EVRING_LIB_RECORD_SYSCALLS_H
#define EVRING_LIB_RECORD_SYSCALLS_H

#include "record/offers.h"

/* With a @list, add their classes to that instead, as evring_catalog_new() describes. */
int evring_syscalls_offer(struct evring_offers *offers, struct evring_class_list *list);

#endif
