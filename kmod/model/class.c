// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include "model/class.h"

DEFINE_MUTEX(evring_lock);	/* see class.h */
DEFINE_XARRAY_ALLOC(evring_classes);

static DEFINE_HASHTABLE(by_content, 10);
static size_t memory_used;

static u32 hash_of(const struct evring_class_key *key)
{
	u32 hash = jhash(key->tracepoint, strlen(key->tracepoint), key->session);

	hash = jhash(&key->raw.header, sizeof(key->raw.header), hash);
	return jhash(key->raw.metadata, key->raw.metadata_size, hash);
}

static bool is_same(const struct evring_class *class, const struct evring_class_key *key)
{
	const struct evring_raw *raw = &key->raw;

	return class->session == key->session && class->flags == raw->class_flags &&
	       class->nr_activity_ids == raw->nr_activity_ids &&
	       class->metadata_size == raw->metadata_size &&
	       !memcmp(&class->header, &raw->header, sizeof(raw->header)) &&
	       !strcmp(class->names.tracepoint, key->tracepoint) &&
	       !memcmp(class->metadata, raw->metadata, raw->metadata_size);
}

/* With evring_lock held, or preemption disabled. Takes no reference. */
struct evring_class *evring_class_find(const struct evring_class_key *key)
{
	u32 hash = hash_of(key);
	struct evring_class *class;

	hash_for_each_possible_rcu_notrace(by_content, class, hash_link, hash)
		if (is_same(class, key))
			return class;
	return NULL;
}

static struct evring_class *create_class(const struct evring_class_key *key)
{
	const char *tracepoint = key->tracepoint;
	const struct evring_raw *raw = &key->raw;
	struct evring_names names;
	struct evring_class *class;
	int nr_fields, error;
	size_t memory;

	if (evring_tracepoint_parse(tracepoint, &names) < 0 || names.level != raw->header.level)
		return ERR_PTR(-EINVAL);
	nr_fields = evring_raw_fields(raw, NULL);
	if (nr_fields < 0)
		return ERR_PTR(nr_fields);
	memory = struct_size(class, fields, nr_fields) + evring_names_size(tracepoint, raw);
	if (memory_used + memory > EVRING_MAX_CLASS_MEMORY)
		return ERR_PTR(-ENOSPC);

	class = kvzalloc(memory, GFP_KERNEL);
	if (!class)
		return ERR_PTR(-ENOMEM);
	class->unwatched = alloc_percpu(struct evring_unwatched);
	error = -ENOMEM;
	if (class->unwatched)
		error = xa_alloc(&evring_classes, &class->index, class,
				 XA_LIMIT(0, EVRING_MAX_CLASSES - 1), GFP_KERNEL);
	if (error) {
		free_percpu(class->unwatched);
		kvfree(class);
		return ERR_PTR(error == -EBUSY ? -ENOSPC : error);
	}

	INIT_LIST_HEAD(&class->sites);
	class->memory = memory;
	class->session = key->session;
	class->header = raw->header;
	class->flags = raw->class_flags;
	class->nr_activity_ids = raw->nr_activity_ids;
	class->metadata_size = raw->metadata_size;
	class->nr_fields = evring_raw_fields(raw, class->fields);
	class->metadata = evring_names_copy(&class->names, (char *)(class->fields + nr_fields),
					    tracepoint, raw);
	memory_used += memory;
	hash_add_rcu(by_content, &class->hash_link, hash_of(key));
	return class;
}

/* Return a reference, or -EINVAL, -ELOOP, -ENOMEM, or -ENOSPC past the limits. */
struct evring_class *evring_class_get(const struct evring_class_key *key)
{
	struct evring_class *class;

	lockdep_assert_held(&evring_lock);
	class = evring_class_find(key);
	if (!class)
		class = create_class(key);
	if (!IS_ERR(class))
		class->users++;
	return class;
}

void evring_class_put(struct evring_class *class)
{
	lockdep_assert_held(&evring_lock);
	if (--class->users)
		return;
	hash_del_rcu(&class->hash_link);
	xa_erase(&evring_classes, class->index);
	memory_used -= class->memory;
	/* Whatever counts there holds a reference. */
	free_percpu(class->unwatched);
	kvfree_rcu(class, rcu);
}

/* Describe @class in @buffer, and return that entry, or NULL if it does not fit. */
struct evring_class_entry *evring_class_export(const struct evring_class *class, void *buffer,
					       size_t size)
{
	size_t name_size = strlen(class->names.tracepoint) + 1;
	struct evring_class_entry *entry = buffer;
	size_t total = ALIGN(sizeof(*entry) + name_size + class->metadata_size, 8);

	if (total > size)
		return NULL;
	memset(buffer, 0, total);
	entry->size = total;
	entry->flags = class->flags & ~EVRING_CLASS_ANY_EVENT;
	entry->header = class->header;
	entry->name_size = name_size;
	entry->metadata_size = class->metadata_size;
	entry->nr_activity_ids = class->nr_activity_ids;
	memcpy(buffer + sizeof(*entry), class->names.tracepoint, name_size);
	memcpy(buffer + sizeof(*entry) + name_size, class->metadata, class->metadata_size);
	return entry;
}
