// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the public interface tells of an event. */
#include <stdlib.h>
#include "base/error.h"
#include "model/source.h"
#include "model/value.h"

const struct evring_class *evring_event_class(const struct evring_event *event)
{
	return event->class;
}

static bool give(bool present, int64_t value, int64_t *out)
{
	if (present)
		*out = value;
	return present;
}

bool evring_event_get(const struct evring_event *event, enum evring_property property,
		      int64_t *value)
{
	uint32_t has = event->has;

	switch (property) {
	case EVRING_PROPERTY_TIME:
		return give(has & EVRING_HAS_TIME, evring_event_date(event, event->time),
			    value);
	case EVRING_PROPERTY_CPU:
		return give(has & EVRING_HAS_CPU, event->cpu, value);
	case EVRING_PROPERTY_LEVEL:
		return event->class &&
		       give(has & EVRING_HAS_LEVEL, event->class->names.level, value);
	case EVRING_PROPERTY_TID:
		return give(has & EVRING_CONTEXT_TID, event->tid, value);
	case EVRING_PROPERTY_PID:
		return give(has & EVRING_CONTEXT_PID, event->pid, value);
	case EVRING_PROPERTY_IRQ:
		return give(has & EVRING_CONTEXT_IRQ, event->irq, value);
	case EVRING_PROPERTY_PREEMPT:
		return give(has & EVRING_CONTEXT_PREEMPT, event->preempt, value);
	case EVRING_PROPERTY_DURATION:
		return give(has & EVRING_HAS_DURATION, event->duration, value);
	case EVRING_PROPERTY_SUBSTREAM:
		return give(has & EVRING_HAS_SUBSTREAM, event->substream, value);
	case EVRING_PROPERTY_CHANNEL:
		return give(true, event->channel, value);
	case EVRING_PROPERTY_LOST_SINCE:
		return give(!event->class && has & EVRING_HAS_TIME,
			    evring_event_date(event, event->lost_since), value);
	}
	return false;
}

uint64_t evring_event_lost(const struct evring_event *event, enum evring_loss cause)
{
	return !event->class && (unsigned int)cause < EVRING_LOSS_SLOTS ? event->lost[cause] : 0;
}

const char *evring_event_host(const struct evring_event *event)
{
	return event->source->host;
}

bool evring_event_comm(const struct evring_event *event, char comm[EVRING_COMM_SIZE + 1])
{
	if (!(event->has & EVRING_CONTEXT_COMM))
		return false;
	snprintf(comm, EVRING_COMM_SIZE + 1, "%.*s", EVRING_COMM_SIZE, event->comm);
	return true;
}

const uint8_t *evring_event_activity(const struct evring_event *event)
{
	return event->class && event->class->nr_activity_ids ? event->activity_ids : NULL;
}

const uint8_t *evring_event_related_activity(const struct evring_event *event)
{
	if (!event->class || event->class->nr_activity_ids < 2)
		return NULL;
	return event->activity_ids + EVENTHEADER_ACTIVITY_ID_SIZE;
}

bool evring_event_frame(const struct evring_event *event, unsigned int index, uint64_t *address)
{
	if (!(event->has & EVRING_CONTEXT_STACK) || index >= event->stack_depth)
		return false;
	memcpy(address, event->stack + index * sizeof(*address), sizeof(*address));
	return true;
}

static int visit_value(const struct evring_walk *walk, struct evring_item *item,
		       int (*visit)(const struct evring_item *item, void *context), void *context)
{
	char small[512], *text = small;
	struct evring_value value;
	int result;

	evring_value_decode(&value, walk);
	item->type = value.type;
	item->format = value.format;
	item->u = value.u;
	item->data = value.data;
	item->size = value.size;
	if (value.type != EVRING_ITEM_TEXT)
		return visit(item, context);

	if (value.size * EVRING_TEXT_GROWTH >= sizeof(small))
		text = malloc(value.size * EVRING_TEXT_GROWTH + 1);
	if (!text)
		return evring_no_memory();
	item->data = text;
	item->size = evring_text(text, value.data, value.size, value.charset, EVRING_ESCAPE_NONE) -
		     text;
	text[item->size] = '\0';
	result = visit(item, context);
	if (text != small)
		free(text);
	return result;
}

int evring_event_walk(const struct evring_event *event,
		      int (*visit)(const struct evring_item *item, void *context), void *context)
{
	static const enum evring_item_type types[] = {
		[EVRING_STEP_ARRAY] = EVRING_ITEM_ARRAY,
		[EVRING_STEP_ARRAY_END] = EVRING_ITEM_ARRAY_END,
		[EVRING_STEP_STRUCT] = EVRING_ITEM_STRUCT,
		[EVRING_STEP_STRUCT_END] = EVRING_ITEM_STRUCT_END,
	};
	struct evring_walk walk;
	enum evring_step step;
	int result = 0;

	if (!event->class)
		return 0;
	evring_event_walk_init(event, &walk);
	while (!result && (step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		struct evring_item item = {
			.type = types[step],
			.name = evring_name_of(event->class, walk.field)->given,
			.tag = walk.field->tag,
			.size = step == EVRING_STEP_ARRAY ? walk.count : 0,
		};

		result = step == EVRING_STEP_VALUE ? visit_value(&walk, &item, visit, context) :
						     visit(&item, context);
	}
	return result;
}
