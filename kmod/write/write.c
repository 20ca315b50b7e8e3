// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The write path. It runs in any context, and never sleeps, locks or allocates. */
#include <linux/rculist.h>
#include "write/binding.h"
#include "write/context.h"
#include "write/deadlines.h"
#include "write/filter.h"
#include "write/flight.h"
#include "write/write.h"

bool evring_unwatched_pending;

void evring_lose_class(struct evring_class *class)
{
	this_cpu_inc(class->unwatched->count);
	/* Count before setting the flag. Pairs with evring_collect_unwatched(). */
	smp_wmb();
	WRITE_ONCE(evring_unwatched_pending, true);
}

static __always_inline void write_record(const struct evring_binding *binding,
					 const struct evring_payload *payload,
					 const struct evring_context *context, u64 now)
{
	u64 size = (context ? context->size : binding->context_size) + evring_payload_size(payload);
	struct evring_ring *ring = binding->rings[raw_smp_processor_id()];
	struct evring_claim claim = {};
	bool quick;

	quick = evring_ring_try_reserve(ring, &binding->type, size, now, &claim);
	if (unlikely(!quick) && !evring_ring_reserve(ring, &binding->type, size, now, &claim)) {
		this_cpu_inc(binding->lost->count[claim.cause]);
		return;
	}
	evring_put_payload(context ? evring_copy(claim.body, context->bytes, context->size) :
				     evring_put_plain_context(claim.body, binding->context),
			   payload, false);
	if (likely(quick))
		evring_ring_commit_quickly(ring, &claim);
	else
		evring_ring_commit(ring);
}

/* Apart, since the context takes much stack. */
static noinline void write_with_context(const struct evring_binding *binding,
					const struct evring_payload *payload,
					const struct evring_origin *origin, u64 now)
{
	struct evring_context context;

	evring_context_collect(&context, binding->context, origin);
	write_record(binding, payload, &context, now);
}

/* The ring counts a record that no packet can hold, and reserves nothing for it. */
static noinline void lose_unjudged(const struct evring_binding *binding)
{
	struct evring_ring *ring = binding->rings[raw_smp_processor_id()];
	struct evring_claim claim = {};

	evring_ring_reserve(ring, &binding->type, __EVRING_TOO_BIG, evring_now(), &claim);
	this_cpu_inc(binding->lost->count[claim.cause]);
}

static bool is_followed(const unsigned long *tasks, const struct evring_origin *origin)
{
	unsigned int subject = origin->subject;

	return test_bit(evring_origin_task(origin)->pid, tasks) ||
	       (subject && subject < PID_MAX_LIMIT && test_bit(subject, tasks));
}

static __always_inline enum evring_verdict judge(const struct evring_binding *binding,
						 const struct evring_payload *payload,
						 const struct evring_origin *origin)
{
	struct evring_judgement judgement = { EVRING_RECORD };

	if (evring_is_skipped(binding, origin) ||
	    (binding->tasks && !is_followed(binding->tasks, origin)) ||
	    (origin->ends_call && !evring_filters_test_fields(binding->filters)))
		judgement.verdict = EVRING_REJECT;
	else if (binding->filters)
		judgement = evring_filters_run(binding->filters, binding->class, payload, origin);
	if (origin->channels & binding->channel_bit && judgement.verdict < EVRING_RECORD)
		judgement.verdict = EVRING_RECORD;
	if (unlikely(binding->deadlines) && !origin->never_returns)
		evring_deadlines_note(binding, payload->fixed, &judgement);
	return judgement.verdict;
}

/* The general path: any number of bindings, and whatever the ring has to do. */
static noinline u32 write_bindings(struct evring_class *class, const struct evring_payload *payload,
				   const struct evring_origin *origin)
{
	const struct evring_binding *binding;
	u64 now = origin->time;
	u32 channels = 0;

	hlist_for_each_entry_rcu_notrace(binding, &class->bindings, link) {
		enum evring_verdict verdict = judge(binding, payload, origin);

		if (verdict == EVRING_REJECT)
			continue;
		channels |= binding->channel_bit;
		if (unlikely(verdict == EVRING_UNJUDGED)) {
			lose_unjudged(binding);
			continue;
		}
		if (!now)
			now = evring_now();
		if (likely(evring_context_is_plain(binding->context) && !origin->task))
			write_record(binding, payload, NULL, now);
		else
			write_with_context(binding, payload, origin, now);
		if (verdict == EVRING_TRIGGER)
			evring_flight_trigger(binding->flight);
	}
	return channels;
}

/* The common path. If it fails, it has neither written nor counted anything. */
static __always_inline bool write_plain(const struct evring_binding *binding,
					struct evring_ring *ring, u64 now,
					const struct evring_payload payload, bool is_short)
{
	u64 size = binding->context_size + evring_payload_size(&payload);
	struct evring_claim claim = {};

	if (!evring_ring_try_reserve(ring, &binding->type, size, now, &claim))
		return false;
	evring_put_payload(evring_put_plain_context(claim.body, binding->context), &payload,
			   is_short);
	evring_ring_commit_quickly(ring, &claim);
	return true;
}

/* Tracepoints, and sites after a pause, mostly need no more than the common path. */
static __always_inline u32 write_class(struct evring_class *class,
				       const struct evring_payload *payload,
				       const struct evring_origin *origin)
{
	struct evring_payload flat = { payload->fixed, payload->fixed_size };
	unsigned int cpu = raw_smp_processor_id();
	const struct evring_binding *binding;

	if (!evring_rcu_holds(cpu)) {
		evring_lose_class(class);
		return U32_MAX;
	}
	binding = evring_plain_binding(class, origin);
	if (!binding || payload->nr_spans || origin->task || origin->time ||
	    !write_plain(binding, binding->rings[cpu], evring_now(), flat, false))
		return write_bindings(class, payload, origin);
	return binding->channel_bit;
}

u32 evring_write_class(struct evring_class *class, const struct evring_payload *payload,
		       const struct evring_origin *origin)
{
	return write_class(class, payload, origin);
}

/* Here and below, nothing is copied to the stack, so a canary would guard nothing. */
static noinline __no_stack_protector void write_site(const struct evring_site *site,
						     const void *fixed,
						     const struct evring_span *spans)
{
	struct evring_payload payload = { fixed, site->fixed_size, site->nr_spans, spans };
	static const struct evring_origin here;

	write_class(site->class, &payload, &here);
}

/* With preemption disabled. Return false to leave the event to write_site(). */
static __always_inline bool write_quickly(const struct evring_site *site, const void *fixed,
					  bool is_short, const struct evring_span *spans,
					  u32 nr_spans)
{
	unsigned int cpu = raw_smp_processor_id();
	const struct evring_filter_gate *gate;
	const struct evring_binding *binding;
	struct evring_ring *ring;
	u64 now;

	if (!evring_rcu_holds(cpu))
		return false;
	binding = rcu_dereference_raw_check(site->class->plain);
	if (unlikely(!binding)) {
		gate = rcu_dereference_raw_check(site->class->gate);
		return gate && (is_short || site->fixed_size >= 8) &&
		       !evring_gate_passes(gate, fixed);
	}
	ring = binding->rings[cpu];
	return likely(evring_try_now(&now)) &&
	       write_plain(binding, ring, now,
			   (struct evring_payload){ fixed, site->fixed_size, nr_spans, spans },
			   is_short);
}

void __evring_write(const struct evring_site *site, const void *fixed)
{
	preempt_disable_notrace();
	if (!write_quickly(site, fixed, false, NULL, 0))
		write_site(site, fixed, NULL);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write);

void __evring_write_spans(const struct evring_site *site, const void *fixed,
			  const struct evring_span *spans)
{
	preempt_disable_notrace();
	if (!write_quickly(site, fixed, false, spans, site->nr_spans))
		write_site(site, fixed, spans);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write_spans);

__no_stack_protector void __evring_write_short(const struct evring_site *site,
					       struct evring_short fixed)
{
	preempt_disable_notrace();
	if (!write_quickly(site, &fixed, true, NULL, 0))
		write_site(site, &fixed, NULL);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write_short);

/* Apart, so that the common path builds no span in memory. */
static noinline void write_site_span(const struct evring_site *site, const void *data, size_t size,
				     size_t at, const void *fixed)
{
	write_site(site, fixed, &(struct evring_span){ data, size, at });
}

__no_stack_protector void __evring_write_span(const struct evring_site *site, const void *data,
					      size_t size, size_t at, struct evring_short fixed)
{
	preempt_disable_notrace();
	if (!write_quickly(site, &fixed, true, &(struct evring_span){ data, size, at }, 1))
		write_site_span(site, data, size, at, &fixed);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write_span);
