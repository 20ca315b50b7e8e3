/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A thread that offers a session the events of each module that loads, before its init. */
#ifndef EVRING_LIB_RECORD_ARRIVALS_H
#define EVRING_LIB_RECORD_ARRIVALS_H

#include "record/offers.h"

struct evring_arrivals;

/* Once the session has all its rules. */
struct evring_arrivals *evring_arrivals_start(struct evring_offers *offers);
/* NULL is fine. */
void evring_arrivals_stop(struct evring_arrivals *arrivals);

#endif
