/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The registry of classes. Each is a copy, so it outlives the module that defined it. */
#ifndef _EVRING_CLASS_H
#define _EVRING_CLASS_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/xarray.h>
#include <shared/name.h>
#include <shared/raw.h>

/* Covers the registry, the sites, the running sessions and the bindings between them. */
extern struct mutex evring_lock;

/* Of evring_enabled(): never listed, bound or written. */
#define EVRING_CLASS_TEST_ONLY	BIT(31)
/* Stands for all of a tracepoint's events, when one is lost before its name is known. */
#define EVRING_CLASS_ANY_EVENT	BIT(30)

struct evring_binding;
struct evring_feed;
struct evring_filter_gate;

/* Events that came where RCU was not watching, and so could not reach a binding. */
struct evring_unwatched {
	u64 count;
	u64 collected;
};

struct evring_class {
	/* The only binding, if that needs nothing but the common path. */
	struct evring_binding __rcu *plain;
	/* Or, if its filter starts so, a test of the fixed fields that every record must pass. */
	const struct evring_filter_gate __rcu *gate;
	struct hlist_head bindings;
	struct evring_unwatched __percpu *unwatched;
	bool fields_are_tested;		/* by the filter of some binding */

	bool fully_bound;		/* to every running channel that selects it */
	const struct evring_feed *feed;	/* that can switch its events on and off, or NULL */
	void *feed_data;
	bool attached;			/* that feed has switched them on */
	struct list_head sites;
	struct hlist_node hash_link;
	struct rcu_head rcu;
	unsigned int users;
	u32 index;
	u32 memory;

	u64 session;			/* the only one that may bind it, or 0 for any */
	struct evring_names names;
	struct eventheader header;
	u32 flags;
	u8 nr_activity_ids;
	u16 metadata_size;
	const u8 *metadata;
	unsigned int nr_fields;
	struct evring_field fields[];
};

extern struct xarray evring_classes;

/* The bytes of activity ids that come before a record's fields. */
static inline size_t evring_ids_size(const struct evring_class *class)
{
	return class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
}

/* What identifies a class: of @raw, only the constant parts count. */
struct evring_class_key {
	const char *tracepoint;
	struct evring_raw raw;
	u64 session;
};

struct evring_class *evring_class_find(const struct evring_class_key *key);
struct evring_class *evring_class_get(const struct evring_class_key *key);
void evring_class_put(struct evring_class *class);

struct evring_class_entry *evring_class_export(const struct evring_class *class, void *buffer,
					       size_t size);

#endif
