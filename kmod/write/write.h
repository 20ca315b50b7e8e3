/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From an event to its records. */
#ifndef _EVRING_WRITE_H
#define _EVRING_WRITE_H

#include "compat/compat.h"
#include "write/binding.h"
#include "write/clock.h"
#include "write/payload.h"

/* With preemption disabled: whether that holds off a grace period, as bindings need. */
static __always_inline bool evring_rcu_holds(unsigned int cpu)
{
	return likely(cpu_online(cpu)) && likely(evring_rcu_is_watching());
}

static __always_inline bool evring_is_skipped(const struct evring_binding *binding,
					      const struct evring_origin *origin)
{
	return origin->skip_own && task_tgid(current) == binding->consumer && in_task();
}

/* Once RCU holds: the binding for the common path, if that is all that the event needs; or NULL. */
static __always_inline const struct evring_binding *
evring_plain_binding(const struct evring_class *class, const struct evring_origin *origin)
{
	const struct evring_binding *binding = rcu_dereference_raw_check(class->plain);

	return binding && !evring_is_skipped(binding, origin) ? binding : NULL;
}

/* With preemption disabled. Return a bit for each channel that recorded or counted the event. */
u32 evring_write_class(struct evring_class *class, const struct evring_payload *payload,
		       const struct evring_origin *origin);
/* Likewise. Count an event that cannot be built. */
void evring_lose_class(struct evring_class *class);

#endif
