// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ready-made EventHeader events. Whoever has one writes it, so there is nothing to attach. */
#include <linux/slab.h>
#include <evring/trace.h>
#include "control/bind.h"
#include "feeds/marks.h"
#include "write/scratch.h"
#include "write/write.h"

/* Return the size of the record's @body, having checked the whole event. */
static long build_body(struct evring_raw *raw, const void *event, size_t size, u8 padding,
		       u8 *body)
{
	struct evring_field *fields;
	int nr_fields;
	long result;

	result = evring_raw_split(raw, event, size);
	if (result)
		return result;
	raw->padding = padding;
	nr_fields = evring_raw_fields(raw, NULL);
	if (nr_fields < 0)
		return nr_fields;
	fields = kvmalloc_array(nr_fields, sizeof(*fields), GFP_KERNEL);
	if (!fields)
		return -ENOMEM;
	result = evring_raw_store(raw, fields, evring_raw_fields(raw, fields), body);
	kvfree(fields);
	return result;
}

static struct evring_class *find_bound(const struct evring_class_key *key)
{
	struct evring_class *class = evring_class_find(key);

	/* Pairs with the release in evring_bind_class(). */
	return class && smp_load_acquire(&class->fully_bound) ? class : NULL;
}

struct mark {
	struct evring_class *class;
	struct evring_payload payload;
	const struct evring_origin *origin;
	bool selected;
};

static void write_mark(void *argument)
{
	struct mark *mark = argument;

	evring_write_class(mark->class, &mark->payload, mark->origin);
	mark->selected = !hlist_empty(&mark->class->bindings);
}

/* The class stays for as long as a channel is bound to it. */
static int bind_and_write(const struct evring_class_key *key, struct mark *mark,
			  const struct evring_late *late)
{
	int error;

	mutex_lock(&evring_lock);
	mark->class = evring_class_get(key);
	error = PTR_ERR_OR_ZERO(mark->class);
	if (!error) {
		error = evring_bind_class(mark->class);
		preempt_disable();
		/* If that CPU has gone, this one will do. */
		if (!error &&
		    (!late || smp_call_function_single(late->cpu, write_mark, mark, true)))
			write_mark(mark);
		preempt_enable();
		if (!late ||
		    xa_insert(late->known, mark->class->index, mark->class, GFP_KERNEL))
			evring_class_put(mark->class);
	}
	mutex_unlock(&evring_lock);
	return error;
}

static bool write_if_bound(const struct evring_class_key *key, struct mark *mark)
{
	preempt_disable();
	mark->class = find_bound(key);
	if (mark->class)
		write_mark(mark);
	preempt_enable();
	return mark->class;
}

/*
 * Write an event for @session, or for any if that is 0. Nobody else can change
 * @tracepoint or @event, so what was checked is what is written. Return 1 if a
 * session selects it, 0 if none does, or an error.
 */
int evring_emit_private(const char *tracepoint, const void *event, size_t size, u64 session,
			const struct evring_late *late)
{
	struct evring_class_key key = { .tracepoint = tracepoint, .session = session };
	struct mark mark = { .origin = late ? &late->origin : &(struct evring_origin){} };
	long result;
	u8 *body;

	body = kvmalloc(size, GFP_KERNEL);
	if (!body)
		return -ENOMEM;
	result = build_body(&key.raw, event, size, mark.origin->padding, body);
	if (result >= 0) {
		mark.payload = (struct evring_payload){ body, result };
		result = !late && write_if_bound(&key, &mark) ? 0 :
			 bind_and_write(&key, &mark, late);
	}
	kvfree(body);
	return result < 0 ? result : mark.selected;
}

/* The same with preemption disabled, if the event is sound and needs no new class. */
bool evring_emit_known(const char *tracepoint, const void *event, size_t size, u64 session,
		       const struct evring_origin *origin)
{
	struct evring_class_key key = { .tracepoint = tracepoint, .session = session };
	struct evring_class *class = NULL;
	u8 *body = evring_scratch_get();
	long body_size = -1;

	if (body && size <= EVRING_SCRATCH_SIZE && !evring_raw_split(&key.raw, event, size))
		class = find_bound(&key);
	key.raw.padding = origin->padding;
	if (class)
		body_size = evring_raw_store(&key.raw, class->fields, class->nr_fields, body);
	/* Trailing bytes make it another class. */
	if (body_size >= 0 && key.raw.class_flags != class->flags)
		body_size = -1;
	if (body_size >= 0)
		evring_write_class(class, &(struct evring_payload){ body, body_size }, origin);
	evring_scratch_put();
	return body_size >= 0;
}

int evring_emit(const char *tracepoint, const void *event, size_t size)
{
	char name[EVENTHEADER_NAME_MAX];
	void *copy;
	int error;

	might_sleep();
	if (size > EVRING_MAX_EMIT)
		return -E2BIG;
	if (strscpy(name, tracepoint, sizeof(name)) < 0)
		return -EINVAL;
	copy = kvmalloc(size, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	error = evring_emit_private(name, memcpy(copy, event, size), size, 0, NULL);
	kvfree(copy);
	return min(error, 0);
}
EXPORT_SYMBOL_GPL(evring_emit);
