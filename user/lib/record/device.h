/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Talking to evring.ko. */
#ifndef EVRING_LIB_RECORD_DEVICE_H
#define EVRING_LIB_RECORD_DEVICE_H

#include "model/class.h"

/* Return a descriptor for a module that speaks our ABI. */
int evring_device_open(struct evring_ioc_info *info);

/* Fill in the size of *@request and make the call. Return 0 or -errno, and set no text. */
#define evring_ioctl(fd, command, request) \
	evring_ioctl_sized(fd, EVRING_IOC_##command, request, sizeof(*(request)))
int evring_ioctl_sized(int fd, unsigned long command, void *request, uint32_t size);

/* Class entries, one after another. Starts zeroed; free() the data. */
struct evring_entries {
	char *data;
	size_t size;
};

#define evring_for_each_entry(entry, entries)						\
	for (const struct evring_class_entry *entry = (void *)(entries)->data;		\
	     (size_t)((const char *)entry - (entries)->data) < (entries)->size;		\
	     entry = (const void *)((const char *)entry + entry->size))

/* Append the entries that @request asks for, and move its cursor past them. */
int evring_device_classes(int fd, struct evring_ioc_classes *request,
			  struct evring_entries *entries);

/* Starts zeroed, and owns its classes. */
struct evring_class_list {
	struct evring_class **classes;
	unsigned int count;
};

/* Take @class, even on failure. If it is NULL, pass on the error that made it so. */
int evring_class_list_add(struct evring_class_list *list, struct evring_class *class);
int evring_class_list_add_entries(struct evring_class_list *list,
				  const struct evring_entries *entries);
void evring_class_list_clear(struct evring_class_list *list);

#endif
