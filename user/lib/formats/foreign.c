// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "formats/foreign.h"

/* Of one report. Each EVRING_MAX_GAP takes a record, so this bounds the output. */
#define MAX_LOSS (1ULL << 40)

struct known_class {
	struct evring_class *class;
	uint32_t index;
};

struct evring_class *evring_foreign_class(const void *provider, size_t size, uint64_t keyword,
					  const struct evring_raw *raw)
{
	char name[EVENTHEADER_NAME_MAX] = "_";
	const char *text = provider;
	size_t length;

	for (length = 0; length < size && length < EVRING_PROVIDER_MAX; length++)
		name[length] = (char)(strchr(" :", text[length]) ? '_' : text[length]);
	length += !length;
	snprintf(name + length, sizeof(name) - length, "_L%xK%llx", raw->header.level,
		 (unsigned long long)keyword);
	return evring_class_new(name, raw);
}

int evring_foreign_set_class(struct evring_table *classes, const struct evring_buffer *shape,
			     struct evring_class *(*make)(const struct evring_buffer *shape,
							  const void *context),
			     const void *context, struct evring_event *event)
{
	struct known_class *known;

	if (shape->failed)
		return evring_no_memory();
	known = evring_table_get(classes, shape->data, shape->size, sizeof(*known),
				 "kinds of event");
	if (known && !known->class) {
		known->class = make(shape, context);
		known->index = classes->count - 1;
		if (!known->class) {
			evring_table_remove(classes, known);
			known = NULL;
		}
	}
	if (!known)
		return errno > 0 ? -errno : -EIO;
	event->class = known->class;
	event->class_index = known->index;
	return 0;
}

static void free_class(void *known)
{
	free(((struct known_class *)known)->class);
}

void evring_foreign_clear_classes(struct evring_table *classes)
{
	evring_table_clear(classes, free_class);
}

uint32_t evring_foreign_class_parts(const struct evring_class *class)
{
	bool any = class->header.tag || class->flags & EVRING_CLASS_EXTENSIONS ||
		   *evring_class_options(class);

	for (unsigned int i = 0; i < class->nr_fields; i++)
		any |= class->fields[i].tag != 0;
	return (any ? EVRING_DROPPED_TAGS : 0) |
	       (class->names.keyword ? EVRING_DROPPED_KEYWORDS : 0) |
	       (class->header.id || class->header.version ? EVRING_DROPPED_IDS : 0);
}

int evring_foreign_time(const struct evring_event *event, uint64_t *time)
{
	int64_t wall = evring_event_steady_time(event, event->time);

	if (!(event->has & EVRING_HAS_TIME))
		return 0;
	if (wall < 0 || (event->has & EVRING_HAS_DURATION &&
			 event->duration > (uint64_t)(INT64_MAX - wall)))
		return evring_fail(ERANGE, "%s: an event lies outside the years 1970 to 2262",
				   event->source->path);
	*time = wall;
	return 0;
}

uint64_t evring_foreign_loss(struct evring_sink *sink, const struct evring_event *event)
{
	unsigned __int128 count = 0;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		count += event->lost[cause];
	if (count != event->lost[EVRING_LOSS_FULL])
		sink->dropped |= EVRING_DROPPED_LOSS_CAUSE;
	if (count <= MAX_LOSS)
		return count;
	sink->dropped |= EVRING_DROPPED_LOSS;
	return MAX_LOSS;
}
