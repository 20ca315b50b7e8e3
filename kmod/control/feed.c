// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "control/bind.h"
#include "control/feed.h"

static const struct evring_feed *const *feeds;
static unsigned int nr_feeds;

int __init evring_feeds_init(const struct evring_feed *const *table)
{
	for (feeds = table; feeds[nr_feeds]; nr_feeds++) {
		int error = feeds[nr_feeds]->init ? feeds[nr_feeds]->init() : 0;

		if (error) {
			evring_feeds_exit();
			return error;
		}
	}
	return 0;
}

void evring_feeds_exit(void)
{
	unsigned int i = nr_feeds;

	while (i--)
		if (feeds[i]->exit)
			feeds[i]->exit();
}

void evring_feeds_match(struct evring_session *session)
{
	unsigned int i;

	for (i = 0; i < nr_feeds; i++)
		if (feeds[i]->match)
			feeds[i]->match(session);
}

void evring_feeds_collect(void)
{
	unsigned int i;

	for (i = 0; i < nr_feeds; i++)
		if (feeds[i]->collect)
			feeds[i]->collect();
}

void evring_feeds_flush(struct evring_session *session)
{
	unsigned int i;

	for (i = 0; i < nr_feeds; i++)
		if (feeds[i]->flush)
			feeds[i]->flush(session);
}

void evring_feeds_release(struct evring_session *session)
{
	unsigned int i;

	for (i = 0; i < nr_feeds; i++)
		if (feeds[i]->release)
			feeds[i]->release(session);
}

int evring_feed_add_class(const struct evring_feed *feed, struct evring_class *class)
{
	int error;

	class->feed = feed;
	error = evring_bind_class(class);
	if (error)
		evring_mark_class_incomplete(class, true);
	return error;
}

void evring_feed_remove_class(struct evring_class *class)
{
	lockdep_assert_held(&evring_lock);
	if (class->attached && class->feed->detach)
		class->feed->detach(class);
	class->attached = false;
	class->feed = NULL;
}
