// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/spans.h"

/* The open spans of one key. */
struct span_stack {
	struct evring_span *innermost;
	unsigned int depth;
};

void evring_spans_init(struct evring_spans *spans)
{
	*spans = (struct evring_spans){};
	TAILQ_INIT(&spans->by_age);
}

void evring_spans_clear(struct evring_spans *spans)
{
	for (struct evring_span *span = TAILQ_FIRST(&spans->by_age), *next; span; span = next) {
		next = TAILQ_NEXT(span, link);
		free(span);
	}
	evring_table_clear(&spans->stacks, NULL);
	evring_table_clear(&spans->names, NULL);
	evring_table_clear(&spans->providers, NULL);
}

struct evring_span_name *evring_spans_name(struct evring_spans *spans,
					   const struct evring_class *class)
{
	const char *provider = evring_table_keep_text(&spans->providers, class->names.provider);
	size_t size = strlen(class->names.event) + 1;
	struct evring_buffer key = {};
	struct evring_span_name *name;

	if (!provider)
		return NULL;
	evring_buffer_put_string(&key, provider);
	evring_buffer_put_string(&key, class->names.event);
	name = evring_table_get_built(&spans->names, &key, sizeof(*name) + size, "kinds of events");
	free(key.data);
	if (name) {
		name->provider = provider;
		memcpy(name->event, class->names.event, size);
	}
	return name;
}

struct evring_span_key evring_span_key(const struct evring_event *event,
				       const struct evring_span_name *name, uint32_t host)
{
	struct evring_span_key key = {
		.host = host,
		.space = event->class->nr_activity_ids ? EVRING_SPAN_BY_ID : EVRING_SPAN_BY_THREAD,
	};
	int64_t thread[] = { evring_thread_of(event), (intptr_t)name->provider };

	memcpy(key.id, key.space ? (const void *)thread : event->activity_ids, sizeof(key.id));
	return key;
}

/*
 * A start with the key of an open span is either inside that one, or follows one
 * that never stopped. Either way, the next stop is the newer one's.
 */
int evring_spans_start(struct evring_spans *spans, struct evring_span *span,
		       const struct evring_span_key *key, const struct evring_span_name *name)
{
	struct span_stack *stack = evring_table_get(&spans->stacks, key, sizeof(*key),
						    sizeof(*stack), "open activities");

	if (!stack)
		return -errno;
	*span = (struct evring_span){ .name = name, .outer = stack->innermost, .stack = stack };
	stack->innermost = span;
	stack->depth++;
	TAILQ_INSERT_TAIL(&spans->by_age, span, link);
	spans->count++;
	return 0;
}

void *evring_spans_excess(const struct evring_spans *spans, struct evring_span *newest)
{
	struct evring_span *oldest = newest;

	if (newest->stack->depth <= EVRING_MAX_NESTED_SPANS)
		return spans->count > EVRING_MAX_OPEN_SPANS ? TAILQ_FIRST(&spans->by_age) : NULL;
	while (oldest->outer)
		oldest = oldest->outer;
	return oldest;
}

static size_t common_prefix(const char *a, const char *b)
{
	size_t size = 0;

	while (a[size] && a[size] == b[size])
		size++;
	return size;
}

/* How sure it is that a @stop ends a @start, where several names share a key. */
static size_t affinity(const struct evring_span_name *stop, const struct evring_span_name *start)
{
	size_t prefix = common_prefix(stop->event, start->event);

	if (stop == start)
		return SIZE_MAX;
	if (stop->partner == start && !stop->has_partners)
		return SIZE_MAX - 1;
	if (stop->provider != start->provider)
		return 0;
	/* As in DmaStart and DmaDone. A letter or two may be chance. */
	return prefix < 3 ? 1 : prefix;
}

void *evring_spans_find(const struct evring_spans *spans, const struct evring_span_key *key,
			const struct evring_span_name *stop)
{
	const struct span_stack *stack = evring_table_find(&spans->stacks, key, sizeof(*key));
	struct evring_span *best;

	if (!stack)
		return NULL;
	best = stack->innermost;
	for (struct evring_span *span = best->outer; span && stop; span = span->outer)
		if (span->name != best->name &&
		    affinity(stop, span->name) > affinity(stop, best->name))
			best = span;
	return best;
}

void evring_spans_learn(struct evring_span_name *stop, const struct evring_span *span, bool is_sure)
{
	if (is_sure) {
		stop->has_partners |= stop->partner && stop->partner != span->name;
		stop->partner = span->name;
	} else if (!stop->partner && span->stack->depth == 1) {
		stop->partner = span->name;
	}
}

void *evring_spans_remove(struct evring_spans *spans, struct evring_span *span)
{
	struct span_stack *stack = span->stack;
	struct evring_span **link = &stack->innermost;

	while (*link != span)
		link = &(*link)->outer;
	*link = span->outer;
	if (!--stack->depth)
		evring_table_remove(&spans->stacks, stack);
	TAILQ_REMOVE(&spans->by_age, span, link);
	spans->count--;
	return span;
}
