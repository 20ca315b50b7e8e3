/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A feed is a source of events. It makes classes with evring_class_get(), announces each with
 * evring_feed_add_class(), and writes its events with evring_write_class(). Rules, filters,
 * rings and counts of loss are not its concern.
 */
#ifndef _EVRING_FEED_H
#define _EVRING_FEED_H

struct evring_class;
struct evring_session;

/**
 * struct evring_feed - the operations of a feed, each of which may be NULL
 * @init: evring.ko is loading. A failure stops that.
 * @exit: evring.ko is unloading, and no session is left.
 * @match: a session is starting, and its rules already count. A feed that makes classes only on
 *         demand makes them now.
 * @attach: a running channel now selects the class, so its events are wanted. After a failure,
 *          the channels that select it are marked as incomplete.
 * @detach: none selects it any longer.
 * @collect: pass to evring_class_missed() what the kernel has withheld since the last time.
 * @flush: the session is about to stop. Write whatever is held back for it.
 * @release: the session has no writer left, or never ran. Free what was kept for it.
 *
 * All may sleep. @match, @attach, @detach and @collect are called with evring_lock held.
 */
struct evring_feed {
	int (*init)(void);
	void (*exit)(void);
	void (*match)(struct evring_session *session);
	int (*attach)(struct evring_class *class);
	void (*detach)(struct evring_class *class);
	void (*collect)(void);
	void (*flush)(struct evring_session *session);
	void (*release)(struct evring_session *session);
};

/* @table ends with NULL, and stays until evring_feeds_exit(). */
int evring_feeds_init(const struct evring_feed *const *table);
void evring_feeds_exit(void);

/* Each calls that operation of every feed. */
void evring_feeds_match(struct evring_session *session);
void evring_feeds_collect(void);
void evring_feeds_flush(struct evring_session *session);
void evring_feeds_release(struct evring_session *session);

/*
 * With evring_lock held, and a reference to @class. In between, the class is listed as available,
 * and @feed is told when to attach and detach it. Adding may be repeated. If it fails, the class
 * is added all the same, and the channels that could not be bound are marked as incomplete.
 */
int evring_feed_add_class(const struct evring_feed *feed, struct evring_class *class);
void evring_feed_remove_class(struct evring_class *class);

#endif
