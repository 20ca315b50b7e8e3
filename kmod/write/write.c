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

static __always_inline struct evring_ring *this_ring(const struct evring_binding *binding)
{
	return binding->rings[(unsigned int)raw_smp_processor_id()];
}

static __always_inline void write_record(const struct evring_binding *binding,
					 const struct evring_payload *payload,
					 const struct evring_context *context, u64 now)
{
	u64 size = (context ? context->size : binding->context_size) + evring_payload_size(payload);
	struct evring_ring *ring = this_ring(binding);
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
	struct evring_ring *ring = this_ring(binding);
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

/* Here and below, only the sizes of a site place a store on the stack, so no canary is needed. */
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

/* A packed struct that came as its two ends, and room before it for the last end of a short one. */
struct joined {
	u64 before;
	struct evring_short fixed;
};

static __always_inline const void *join(struct joined *joined, size_t size, u64 first, u64 last)
{
	__builtin_memcpy((u8 *)joined + size, &last, sizeof(last));
	joined->fixed.word0 = first;
	return &joined->fixed;
}

/*
 * Each of the __finish functions takes over with preemption disabled, and enables it. So the common
 * path leaves by a jump, and keeps no register across a call.
 */
#define __finish noinline __no_stack_protector

static __finish void finish_in_general(const struct evring_site *site, u64 first, u64 last)
{
	struct joined joined __uninitialized;

	write_site(site, join(&joined, site->fixed_size, first, last), NULL);
	preempt_enable_notrace();
}

/* With no plain binding. Most events that come here are rejected by a filter. */
static __finish void finish_by_filter(const struct evring_site *site, u64 first, u64 last)
{
	const struct evring_filter_gate *gate = rcu_dereference_raw_check(site->class->gate);
	struct joined joined __uninitialized;
	const void *fixed = join(&joined, site->fixed_size, first, last);

	if (unlikely(!gate || evring_gate_passes(gate, fixed)))
		write_site(site, fixed, NULL);
	preempt_enable_notrace();
}

/* The common path, for a payload of at least 8 bytes, and a @span of none or at least 8. */
static __always_inline bool write_ends(const struct evring_site *site, u64 first, u64 last,
				       const struct evring_span span,
				       const struct evring_binding *binding,
				       struct evring_ring *ring, u64 now)
{
	size_t size = binding->context_size + site->fixed_size + span.size;
	struct evring_claim claim = {};

	if (!evring_ring_try_reserve(ring, &binding->type, size, now, &claim))
		return false;
	/* Each store may overwrite a part of the one before, which is cheaper than a test. */
	evring_put_plain_context(claim.body, EVRING_CONTEXT_TID);
	__builtin_memcpy(claim.body + binding->context_size, &first, sizeof(first));
	__builtin_memcpy(claim.body + size - sizeof(last), &last, sizeof(last));
	evring_copy(claim.body + binding->context_size + span.at, span.data, span.size);
	evring_ring_commit_quickly(ring, &claim);
	return true;
}

static __finish void finish_after_pause(const struct evring_site *site, u64 first, u64 last,
					const struct evring_binding *binding)
{
	u64 now = evring_clock_read();

	if (!write_ends(site, first, last, (struct evring_span){}, binding, this_ring(binding),
			now))
		return finish_in_general(site, first, last);
	preempt_enable_notrace();
}

void __evring_write_ends(const struct evring_site *site, u64 last, u64 first)
{
	const struct evring_binding *binding;
	struct evring_ring *ring;
	unsigned int cpu;
	u64 now;

	preempt_disable_notrace();
	cpu = raw_smp_processor_id();
	if (!evring_rcu_holds(cpu))
		return finish_in_general(site, first, last);
	binding = rcu_dereference_raw_check(site->class->plain);
	if (unlikely(!binding))
		return finish_by_filter(site, first, last);
	ring = binding->rings[cpu];
	if (unlikely(!evring_try_now(&now)))
		return finish_after_pause(site, first, last, binding);
	if (unlikely(!write_ends(site, first, last, (struct evring_span){}, binding, ring, now)))
		return finish_in_general(site, first, last);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write_ends);

static __finish void finish_with_span(const struct evring_site *site, u64 first, u64 last,
				      const void *data, size_t size, size_t at)
{
	struct joined joined __uninitialized;
	const void *fixed = join(&joined, site->fixed_size, first, last);

	if (!write_quickly(site, fixed, true, &(struct evring_span){ data, size, at }, 1))
		write_site_span(site, data, size, at, fixed);
	preempt_enable_notrace();
}

void __evring_write_between(const struct evring_site *site, u64 first, u64 last, const void *data,
			    size_t size, size_t at)
{
	const struct evring_binding *binding;
	unsigned int cpu;
	u64 now;

	preempt_disable_notrace();
	cpu = raw_smp_processor_id();
	binding = evring_rcu_holds(cpu) ? rcu_dereference_raw_check(site->class->plain) : NULL;
	if (unlikely(!binding || size < 8 || !evring_try_now(&now) ||
		     !write_ends(site, first, last, (struct evring_span){ data, size, at }, binding,
				 binding->rings[cpu], now)))
		return finish_with_span(site, first, last, data, size, at);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_write_between);
