/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What only user space can describe is offered to a session: tracepoints, and calls. */
#ifndef EVRING_LIB_RECORD_OFFERS_H
#define EVRING_LIB_RECORD_OFFERS_H

#include <pthread.h>
#include "linux/c_types.h"
#include "record/device.h"
#include "record/warnings.h"
#include "select/rules.h"

/* Starts zeroed, but for the first three. */
struct evring_offers {
	int fd;				/* of the session */
	const struct evring_rules *const *lists;
	unsigned int nr_lists;

	struct evring_warnings warnings;
	struct evring_reservation *reservations;
	bool has_addresses;		/* some field is a symbol or a string */

	pthread_mutex_t types_lock;	/* a module may arrive at any time */
	struct evring_types types;
};

/* Whether any rule spells out @provider. */
static inline bool evring_offers_name(const struct evring_offers *offers, const char *provider)
{
	for (unsigned int list = 0; list < offers->nr_lists; list++)
		for (unsigned int i = 0; i < offers->lists[list]->count; i++)
			if (!strcmp(offers->lists[list]->rule[i].selector.source, provider))
				return true;
	return false;
}

/* @module is NULL for a system call. */
static inline struct evring_names evring_call_names(const char *module, const char *name)
{
	return (struct evring_names){
		.tracepoint = "", .provider = module ? EVRING_FUNCTIONS : EVRING_SYSCALLS,
		.event = name, .module = module, .level = EVRING_INFO,
	};
}

/* Whether any rule asks for that call. */
static inline bool evring_offers_ask_for(const char *module, const char *name, const void *data)
{
	const struct evring_names names = evring_call_names(module, name);
	const struct evring_offers *offers = data;

	for (unsigned int list = 0; list < offers->nr_lists; list++)
		for (unsigned int i = 0; i < offers->lists[list]->count; i++)
			if (evring_asks_for_call(&offers->lists[list]->rule[i].selector, &names))
				return true;
	return false;
}

#endif
