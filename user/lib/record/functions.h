/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Offering a session the functions that its rules ask for. */
#ifndef EVRING_LIB_RECORD_FUNCTIONS_H
#define EVRING_LIB_RECORD_FUNCTIONS_H

#include "linux/functions.h"
#include "record/offers.h"

/* With a @list, add their classes to that instead, as evring_catalog_new() describes. */
int evring_functions_offer(struct evring_offers *offers, struct evring_class_list *list);
/* Those of a module that @loader is loading. Any thread may. A failure becomes a warning too. */
int evring_functions_offer_new(struct evring_offers *offers, struct evring_functions *functions,
			       pid_t loader);

#endif
