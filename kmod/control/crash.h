/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeping channels readable in a crash dump, and freezing them on a panic. */
#ifndef _EVRING_CRASH_H
#define _EVRING_CRASH_H

#include "control/bind.h"
#include "control/channel.h"

void evring_crash_init(void);
void evring_crash_exit(void);

/* Once the rings exist. Even after a failure, forget the channel before any of it is freed. */
int evring_crash_describe(struct evring_channel *channel, const struct evring_ioc_channel *request);
void evring_crash_forget(struct evring_channel *channel);

/* With evring_lock held. A grace period must pass between unwatching and forgetting. */
int evring_crash_add_class(struct evring_channel *channel, const struct evring_class *class,
			   const struct evring_binding *binding, u32 id);
int evring_crash_add_symbols(struct evring_channel *channel, const void *data, size_t size);
void evring_crash_watch(struct evring_channel *channel);
void evring_crash_unwatch(struct evring_channel *channel);

#endif
