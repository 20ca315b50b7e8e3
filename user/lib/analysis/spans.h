/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which start a stop ends. Reports and exports all pair through this, so that they agree. */
#ifndef EVRING_LIB_ANALYSIS_SPANS_H
#define EVRING_LIB_ANALYSIS_SPANS_H

#include <sys/queue.h>
#include "base/table.h"
#include "model/source.h"

/* Past either limit the oldest is abandoned, since its stop is probably not being recorded. */
#define EVRING_MAX_OPEN_SPANS	(1 << 20)
#define EVRING_MAX_NESTED_SPANS	256		/* with one key */

/* All classes of one name. Names of one provider share @provider, so the pointers compare. */
struct evring_span_name {
	const char *provider;
	/* For a stop: the name of the starts that it has ended, unless @has_partners of several */
	const struct evring_span_name *partner;
	bool has_partners;
	void *owner;				/* for the user of the spans */
	char event[];
};

/* What a start and its stop have in common. Compared as bytes. */
struct evring_span_key {
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];
	uint32_t host;
	uint32_t space;		/* what @id is: one of the following */
};

#define EVRING_SPAN_BY_ID	0
#define EVRING_SPAN_BY_THREAD	1	/* there was no id, so it is a thread and a provider */
#define EVRING_SPAN_BY_RULE	2	/* plus the index of a rule: the values of its key */

/* An open span: the first member of what its user keeps for it, which is for free(). */
struct evring_span {
	const struct evring_span_name *name;
	struct evring_span *outer;		/* the one before it with its key */
	struct span_stack *stack;

	TAILQ_ENTRY(evring_span) link;
};

struct evring_spans {
	struct evring_table providers, names, stacks;
	size_t count;

	TAILQ_HEAD(, evring_span) by_age;
};

void evring_spans_init(struct evring_spans *spans);
/* Free the names, and the spans that are still open. */
void evring_spans_clear(struct evring_spans *spans);

/* It lasts as long as @spans. Look it up once for each class. */
struct evring_span_name *evring_spans_name(struct evring_spans *spans,
					   const struct evring_class *class);
/* Each CPU has a thread 0, which is also all that is known where no thread is given. */
static inline int64_t evring_thread_of(const struct evring_event *event)
{
	return event->has & EVRING_CONTEXT_TID && event->tid ? event->tid :
							       -1 - (int64_t)event->cpu;
}

/* @host is any number that tells the event's host from the others. */
struct evring_span_key evring_span_key(const struct evring_event *event,
				       const struct evring_span_name *name, uint32_t host);

/* After a success, ask evring_spans_excess(). */
int evring_spans_start(struct evring_spans *spans, struct evring_span *span,
		       const struct evring_span_key *key, const struct evring_span_name *name);
/* The span to abandon now that @newest has started, or NULL if the limits hold. */
void *evring_spans_excess(const struct evring_spans *spans, struct evring_span *newest);
/* The span that a @stop with @key ends, or NULL. With no @stop, the innermost. */
void *evring_spans_find(const struct evring_spans *spans, const struct evring_span_key *key,
			const struct evring_span_name *stop);
/* Call before removing @span. If the pair @is_sure, @stop prefers starts of that name from now. */
void evring_spans_learn(struct evring_span_name *stop, const struct evring_span *span,
			bool is_sure);
/* Return @span, which is the caller's again. */
void *evring_spans_remove(struct evring_spans *spans, struct evring_span *span);

#endif
