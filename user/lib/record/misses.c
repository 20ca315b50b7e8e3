// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdlib.h>
#include <tracefs.h>
#include "base/array.h"
#include "base/error.h"
#include "record/misses.h"

#define NAME_SIZE	128
#define NAME		"%127"

struct evring_probe_misses {
	char system[NAME_SIZE], name[NAME_SIZE];
	uint64_t missed;
};

static struct evring_probe_misses *find(const struct evring_misses *misses, const char *system,
					const char *name)
{
	for (size_t i = 0; i < misses->count; i++)
		if (!strcmp(misses->probes[i].name, name) &&
		    !strcmp(misses->probes[i].system, system))
			return &misses->probes[i];
	return NULL;
}

/* An event may have several probes, each on a line of its own. */
static int add_line(struct evring_misses *misses, const char *definition, const char *profile)
{
	struct evring_probe_misses line, *probe;
	char name[NAME_SIZE];

	if (!*definition && !*profile)
		return 0;
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote the number. */
	if (sscanf(profile, NAME "s %*s %" SCNu64, name, &line.missed) != 2 ||
	    sscanf(definition, "%*[^:]:" NAME "[^/]/" NAME "s", line.system, line.name) != 2 ||
	    strcmp(name, line.name) != 0)
		return -EAGAIN;
	probe = find(misses, line.system, line.name);
	if (probe) {
		probe->missed += line.missed;
		return 0;
	}
	if (evring_array_grow(&misses->probes, misses->count, sizeof(line)))
		return -ENOMEM;
	misses->probes[misses->count++] = line;
	return 0;
}

/* The profile lacks the systems, but its lines are in the order of the definitions. */
static int read_once(struct evring_misses *misses)
{
	char *definitions = tracefs_instance_file_read(NULL, "kprobe_events", NULL);
	char *profiles = tracefs_instance_file_read(NULL, "kprobe_profile", NULL);
	char *definition = definitions, *profile = profiles;
	int error = 0;

	evring_misses_free(misses);
	*misses = (struct evring_misses){};
	while (!error && definition && profile)
		error = add_line(misses, strsep(&definition, "\n"), strsep(&profile, "\n"));
	free(definitions);
	free(profiles);
	return error;
}

int evring_misses_read(struct evring_misses *misses)
{
	for (int attempt = 0; attempt < 100; attempt++) {
		int error = read_once(misses);

		/* Otherwise, a probe came or went between the two files. */
		if (error != -EAGAIN)
			return error;
	}
	return evring_fail(EAGAIN, "cannot count the misses of kprobes while they keep changing");
}

static int charge_class(int fd, const struct evring_class_entry *entry,
			const struct evring_misses *before, const struct evring_misses *now)
{
	struct evring_ioc_loss loss = { .channel = entry->channel, .id = entry->id };
	const struct evring_probe_misses *old, *new;
	struct evring_class *class;
	int error;

	if (!(entry->flags & EVRING_CLASS_KERNEL))
		return 0;
	class = evring_class_from_entry(entry, entry->size);
	if (!class)
		return -errno;
	old = find(before, class->names.provider, class->names.event);
	new = find(now, class->names.provider, class->names.event);
	free(class);
	if (!old || !new)
		return 0;
	/* The kernel starts again from 0 when the probed module is loaded again. */
	loss.count = new->missed - (new->missed < old->missed ? 0 : old->missed);
	if (!loss.count)
		return 0;
	error = evring_ioctl(fd, ADD_LOSS, &loss);
	return error ? evring_fail(-error, "cannot count the misses of a kprobe: %m") : 0;
}

static int charge_channel(int fd, unsigned int channel, const struct evring_misses *before,
			  const struct evring_misses *now)
{
	struct evring_ioc_classes request = { .channel = channel };
	struct evring_entries entries = {};
	int error = evring_device_classes(fd, &request, &entries);

	evring_for_each_entry(entry, &entries)
		if (!error)
			error = charge_class(fd, entry, before, now);
	free(entries.data);
	return error;
}

static bool has_changed(const struct evring_misses *before, const struct evring_misses *now)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct evring_probe_misses *old = &before->probes[i];
		const struct evring_probe_misses *new = find(now, old->system, old->name);

		if (new && new->missed != old->missed)
			return true;
	}
	return false;
}

int evring_misses_update(struct evring_misses *misses, int fd, unsigned int nr_channels)
{
	struct evring_misses now = {};
	int error = misses->count ? evring_misses_read(&now) : 0;

	if (error || !has_changed(misses, &now)) {
		evring_misses_free(&now);
		return error;
	}
	for (unsigned int channel = 0; channel < nr_channels && !error; channel++)
		error = charge_channel(fd, channel, misses, &now);
	evring_misses_free(misses);
	*misses = now;
	return error;
}

void evring_misses_free(struct evring_misses *misses)
{
	free(misses->probes);
}
