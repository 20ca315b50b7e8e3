// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdint.h>
#include <stdlib.h>
#include "base/error.h"
#include "formats/activities.h"

/* A stop looks for its start among this many with its key. */
#define MAX_NESTED 256

void evring_activities_init(struct evring_activities *open)
{
	*open = (struct evring_activities){};
	TAILQ_INIT(&open->by_age);
}

void evring_activities_clear(struct evring_activities *open)
{
	for (struct evring_started *at = TAILQ_FIRST(&open->by_age), *next; at; at = next) {
		next = TAILQ_NEXT(at, link);
		free(at);
	}
	evring_table_clear(&open->keys, NULL);
}

int evring_activities_add(struct evring_activities *open, struct evring_started *started,
			  const void *key, size_t key_size, const char *name)
{
	struct evring_started **innermost =
		evring_table_get(&open->keys, key, key_size, sizeof(void *), "activities");

	if (!innermost)
		return -ENOMEM;
	*started = (struct evring_started){ .name = name, .innermost = innermost };
	started->outer = *innermost;
	if (started->outer)
		started->outer->inner = started;
	*innermost = started;
	TAILQ_INSERT_TAIL(&open->by_age, started, link);
	open->count++;
	return 0;
}

/* As of DmaStart and DmaDone. A letter or two may be chance. */
static size_t likeness(const char *start, const char *stop)
{
	size_t size = 0;

	for (; start[size] == stop[size]; size++)
		if (!start[size])
			return SIZE_MAX;
	return size < 3 ? 0 : size;
}

void *evring_activities_find(const struct evring_activities *open, const void *key,
			     size_t key_size, const char *name)
{
	struct evring_started **innermost = evring_table_find(&open->keys, key, key_size);
	struct evring_started *best, *at;

	if (!innermost)
		return NULL;
	best = *innermost;
	at = best->outer;
	for (int depth = 1; at && depth < MAX_NESTED; depth++, at = at->outer)
		if (at->name != best->name && likeness(at->name, name) > likeness(best->name, name))
			best = at;
	return best;
}

void *evring_activities_remove(struct evring_activities *open, struct evring_started *started)
{
	if (started->outer)
		started->outer->inner = started->inner;
	if (started->inner)
		started->inner->outer = started->outer;
	else if (started->outer)
		*started->innermost = started->outer;
	else
		evring_table_remove(&open->keys, started->innermost);
	TAILQ_REMOVE(&open->by_age, started, link);
	open->count--;
	return started;
}
