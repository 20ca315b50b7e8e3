// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The classes that can be recorded now. */
#include <stdlib.h>
#include <unistd.h>
#include "base/error.h"
#include "record/functions.h"
#include "record/syscalls.h"
#include "record/tracepoints.h"

struct evring_catalog {
	struct evring_class_list list;
};

static int add_sites(struct evring_class_list *list)
{
	struct evring_ioc_classes request = { .flags = EVRING_CLASSES_AVAILABLE };
	struct evring_entries entries = {};
	struct evring_ioc_info info;
	int fd = evring_device_open(&info), error;

	if (fd < 0)
		return fd;
	error = evring_device_classes(fd, &request, &entries);
	if (!error)
		error = evring_class_list_add_entries(list, &entries);
	free(entries.data);
	close(fd);
	return error;
}

static int add_calls(struct evring_class_list *list, const struct evring_rules *rules)
{
	struct evring_offers offers = { .fd = -1, .lists = &rules, .nr_lists = !!rules };
	int error = evring_syscalls_offer(&offers, list);

	if (!error)
		error = evring_functions_offer(&offers, list);
	evring_types_clear(&offers.types);
	evring_warnings_clear(&offers.warnings);
	return error;
}

static int compare_classes(const void *left, const void *right)
{
	const struct evring_names *a = &(*(struct evring_class *const *)left)->names;
	const struct evring_names *b = &(*(struct evring_class *const *)right)->names;

	return strcmp(a->provider, b->provider) ?: strcmp(a->event, b->event) ?:
	       strcmp(a->tracepoint, b->tracepoint);
}

struct evring_catalog *evring_catalog_new(const struct evring_rules *rules)
{
	struct evring_catalog *catalog = calloc(1, sizeof(*catalog));

	if (!catalog) {
		evring_no_memory();
		return NULL;
	}
	if (add_sites(&catalog->list) || evring_tracepoints_list(&catalog->list, rules) ||
	    add_calls(&catalog->list, rules)) {
		evring_catalog_free(catalog);
		return NULL;
	}
	if (catalog->list.count)
		qsort(catalog->list.classes, catalog->list.count, sizeof(struct evring_class *),
		      compare_classes);
	return catalog;
}

const struct evring_class *evring_catalog_class(const struct evring_catalog *catalog,
						unsigned int index)
{
	return index < catalog->list.count ? catalog->list.classes[index] : NULL;
}

void evring_catalog_free(struct evring_catalog *catalog)
{
	if (catalog)
		evring_class_list_clear(&catalog->list);
	free(catalog);
}
