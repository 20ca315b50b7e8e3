/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bindings that rules make between classes and running channels. */
#ifndef _EVRING_BIND_H
#define _EVRING_BIND_H

#include "control/channel.h"
#include "write/binding.h"

/* All with evring_lock held. */
int evring_bind_class(struct evring_class *class);
void evring_switch_classes(void);
void evring_mark_incomplete(const struct evring_names *names);
void evring_mark_class_incomplete(const struct evring_class *class, bool unbound_only);
void evring_activate_channel(struct evring_channel *channel);
int evring_bind_channel(struct evring_channel *channel);
void evring_unbind_channel(struct evring_channel *channel);
void evring_free_bindings(struct evring_channel *channel);
void evring_binding_lose(struct evring_binding *binding, unsigned int cpu, u64 count);
/* Count hits that the kernel withheld, on no CPU that it tells of. */
void evring_class_missed(struct evring_class *class, u64 count);
void evring_collect_unwatched(void);

void evring_binding_losses(const struct evring_binding *binding, u64 *lost);

#endif
