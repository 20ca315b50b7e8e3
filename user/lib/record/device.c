// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include "base/error.h"
#include "record/device.h"

int evring_ioctl_sized(int fd, unsigned long command, void *request, uint32_t size)
{
	memcpy(request, &size, sizeof(size));
	return ioctl(fd, command, request) ? -errno : 0;
}

static bool is_missing(int code)
{
	return code == ENOENT || code == ENODEV || code == ENXIO;
}

static bool is_loaded(void)
{
	return !access("/sys/module/evring", F_OK);
}

static int explain_load_failure(const char *complaint)
{
	const char *cause = strrchr(complaint, ':');

	if (!cause)
		return evring_fail(ENOENT, "the evring module is not loaded, nor installed for "
				   "this kernel; run 'sudo insmod kmod/evring.ko' or 'sudo make "
				   "install' in its tree, or see 'dkms status'");
	if (strcasestr(cause, "key"))
		return evring_fail(EKEYREJECTED, "the kernel does not trust evring.ko%s; sign it "
				   "with an enrolled key, as installing.md tells under Secure Boot",
				   cause);
	return evring_fail(ENODEV, "cannot load evring.ko%s; see dmesg", cause);
}

static int load_module(void)
{
	char complaint[256] = "";
	FILE *modprobe;

	/* modprobe obeys its environment, so a set-user-ID program must not run it either. */
	if (getuid() || geteuid())
		return is_loaded() ? 0 :
		       evring_fail(ENOENT, "the evring module is not loaded; use sudo if it is "
				   "installed, or run 'sudo insmod kmod/evring.ko' in its tree");
	/* The dry run keeps it silent about a module that is not installed. */
	modprobe = popen("export LC_ALL=C PATH=/usr/sbin:/sbin:/usr/bin:/bin; "
			 "modprobe -nq evring 2>/dev/null && modprobe evring 2>&1", "re");
	if (!modprobe)
		return evring_fail(errno, "cannot run modprobe: %m");
	/* Warnings about its configuration come first. */
	while (fgets(complaint, sizeof(complaint), modprobe))
		complaint[strcspn(complaint, "\n")] = '\0';
	pclose(modprobe);
	return is_loaded() ? 0 : explain_load_failure(complaint);
}

static int explain_open_failure(int code)
{
	if (is_missing(code))
		return evring_fail(code, "evring.ko is loaded, but " EVRING_DEVICE
				   " is missing; mount devtmpfs on /dev");
	if ((code == EACCES || code == EPERM) && geteuid())
		return evring_fail(code, "tracing needs root (CAP_SYS_ADMIN); run it with sudo");
	if (code == EPERM)
		return evring_fail(code, "the kernel does not permit tracing; it needs "
				   "CAP_SYS_ADMIN, and a boot without lockdown=confidentiality");
	return evring_fail(code, "cannot open " EVRING_DEVICE ": %m");
}

static int open_device(void)
{
	int fd = open(EVRING_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd < 0 && is_missing(errno)) {
		/* Even if it is in sysfs: modprobe waits for a load that is under way. */
		int error = load_module();

		if (error)
			return error;
		fd = open(EVRING_DEVICE, O_RDWR | O_CLOEXEC);
	}
	return fd < 0 ? explain_open_failure(errno) : fd;
}

int evring_device_open(struct evring_ioc_info *info)
{
	int fd = open_device();

	if (fd < 0)
		return fd;
	*info = (struct evring_ioc_info){};
	if (!evring_ioctl(fd, INFO, info) && info->abi_version == EVRING_ABI_VERSION)
		return fd;
	close(fd);
	return evring_fail(EPROTO, "the loaded module has ABI version %u, but this program needs "
			   "%u; run 'rmmod evring' and load the evring.ko of this release",
			   info->abi_version, EVRING_ABI_VERSION);
}

int evring_device_classes(int fd, struct evring_ioc_classes *request,
			  struct evring_entries *entries)
{
	do {
		char *data = realloc(entries->data, entries->size + EVRING_CLASS_ENTRY_MAX);
		int error;

		if (!data)
			return evring_no_memory();
		entries->data = data;
		request->buffer = (uintptr_t)(data + entries->size);
		request->buffer_size = EVRING_CLASS_ENTRY_MAX;
		error = evring_ioctl(fd, CLASSES, request);
		if (error)
			return evring_fail(-error, "cannot get the classes from the module: %m");
		entries->size += request->used;
	} while (request->used);
	return 0;
}

int evring_class_list_add(struct evring_class_list *list, struct evring_class *class)
{
	struct evring_class **classes;

	if (!class)
		return -errno;
	classes = reallocarray(list->classes, list->count + 1, sizeof(struct evring_class *));
	if (!classes) {
		free(class);
		return evring_no_memory();
	}
	list->classes = classes;
	classes[list->count++] = class;
	return 0;
}

int evring_class_list_add_entries(struct evring_class_list *list,
				  const struct evring_entries *entries)
{
	evring_for_each_entry(entry, entries) {
		struct evring_class *class = evring_class_from_entry(entry, entry->size);
		int error = evring_class_list_add(list, class);

		if (error)
			return error;
	}
	return 0;
}

void evring_class_list_clear(struct evring_class_list *list)
{
	while (list->count)
		free(list->classes[--list->count]);
	free(list->classes);
	list->classes = NULL;
}
