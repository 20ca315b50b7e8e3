// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdlib.h>
#include <tracefs.h>
#include <unistd.h>
#include "base/error.h"
#include "ctf/write/symbols.h"
#include "linux/kallsyms.h"
#include "record/device.h"
#include "record/kallsyms.h"
#include "record/session.h"

#define KALLSYMS	"/proc/kallsyms"
#define MAX_TRIES	3
/* Modules are followed until the text is this long. */
#define MAX_TEXT	(EVRING_MAX_SYMBOL_TEXT / 2)

struct evring_kallsyms {
	int fd;
	char warning[EVRING_ERROR_SIZE];	/* or empty */
	pthread_mutex_t lock;			/* for all that follows */
	FILE *out;				/* it appends to @text */
	char *text;
	size_t size;
	bool needed, full;
	bool has_failed;			/* so there are none for good */
	unsigned int nr_channels;
	uint32_t next_class[EVRING_MAX_CHANNELS];	/* until they are @needed */
	struct ctf_packed packed;
	size_t nr_packed;			/* bytes of @text */
	size_t nr_kept;				/* bytes of @packed that the kernel has */
};

/* *@text holds what @list points into. */
static int read_list(struct evring_kallsyms_list *list, char **text)
{
	FILE *file = fopen(KALLSYMS, "re");
	size_t capacity = 0;
	int error;

	if (!file || getdelim(text, &capacity, '\0', file) < 0)
		error = evring_fail(errno, "cannot read " KALLSYMS ": %m; mount /proc, and use a "
				    "kernel with CONFIG_KALLSYMS");
	else
		error = evring_kallsyms_list(list, *text);
	if (file)
		fclose(file);
	if (file && error == -EPERM)
		return evring_fail(EPERM, "the kernel hides the addresses in " KALLSYMS "; run "
				   "'sysctl kernel.kptr_restrict=1', and record with CAP_SYSLOG");
	return error;
}

/* A module that has come or gone since the log began has headings of its own in @log. */
static bool has_stayed(const char *module, const void *log)
{
	char heading[EVRING_MAX_SYMBOL + 8];

	snprintf(heading, sizeof(heading), " 0 %s\n", module);
	/* No function has the size 0. */
	return log && !strstr(log, heading) && !strstr(log, " 0 *\n");
}

static void print_strings(FILE *out)
{
	char *formats = tracefs_instance_file_read(NULL, "printk_formats", NULL);

	evring_kallsyms_print_strings(out, formats);
	free(formats);
}

/* Copy the kernel's log to @out. Return 1 if it held anything, 0 if not, or an error. */
static int read_log(int fd, FILE *out)
{
	char buffer[16 << 10];
	struct evring_ioc_modules request = {
		.buffer = (uintptr_t)buffer,
		.buffer_size = sizeof(buffer),
	};

	for (int got = 0;; got = 1) {
		int error = evring_ioctl(fd, MODULES, &request);

		if (error)
			return evring_fail(-error, "cannot get the symbols of modules: %m");
		if (!request.used)
			return got;
		if (!fwrite(buffer, request.used, 1, out))
			return evring_no_memory();
	}
}

static int flush(struct evring_kallsyms *kallsyms)
{
	return fflush(kallsyms->out) || ferror(kallsyms->out) ? evring_no_memory() : 0;
}

static int read_changes(struct evring_kallsyms *kallsyms)
{
	uint64_t before = evring_clock_now(kallsyms->fd);
	int got = kallsyms->full ? 0 : read_log(kallsyms->fd, kallsyms->out);

	if (got <= 0)
		return got;
	/* What modules do from now on is unknown, so none of them has names any more. */
	kallsyms->full = ftell(kallsyms->out) > MAX_TEXT;
	if (kallsyms->full)
		fprintf(kallsyms->out, EVRING_SYMBOL_HEADING, before, (uint64_t)0, 1, "*");
	return flush(kallsyms) ? -ENOMEM : 1;
}

/* The list skips lines if a module goes while it is read, and a gap would misname an address. */
static int take_stock(struct evring_kallsyms *kallsyms)
{
	struct evring_kallsyms_list list = { .is_live = true };
	char *text = NULL, *log;
	int changed = 1;

	for (int tries = 0; changed > 0 && tries < MAX_TRIES; tries++) {
		free(text);
		text = NULL;
		changed = read_list(&list, &text);
		if (!changed)
			changed = read_changes(kallsyms);
	}
	/* The text moves as it grows. */
	log = changed ? NULL : strndup(kallsyms->text, kallsyms->size);
	if (changed >= 0) {
		evring_kallsyms_print(kallsyms->out, &list, sysconf(_SC_PAGESIZE), has_stayed, log);
		print_strings(kallsyms->out);
	}
	if (changed >= 0 && !log)
		snprintf(kallsyms->warning, sizeof(kallsyms->warning), "%s",
			 "modules kept coming and going, so the functions of the others will show "
			 "as addresses; start again when they have settled");
	free(log);
	free(text);
	free(list.rows);
	return changed < 0 ? changed : flush(kallsyms);
}

static int pack(struct evring_kallsyms *kallsyms)
{
	size_t before = kallsyms->packed.size;
	struct evring_ioc_symbols request = {};
	int error;

	if (kallsyms->nr_packed == kallsyms->size)
		return 0;
	error = evring_ctf_pack_symbols(&kallsyms->packed, kallsyms->text + kallsyms->nr_packed,
					kallsyms->size - kallsyms->nr_packed);
	if (error)
		return error;
	kallsyms->nr_packed = kallsyms->size;
	/* For a dump of memory. After a gap, a later part could give wrong names. */
	request.data = (uintptr_t)kallsyms->packed.data + before;
	request.data_size = kallsyms->packed.size - before;
	if (kallsyms->nr_kept == before && !evring_ioctl(kallsyms->fd, KEEP_SYMBOLS, &request))
		kallsyms->nr_kept = kallsyms->packed.size;
	return 0;
}

/* Packed at once, they do not keep a snapshot's rings frozen. */
static void begin_symbols(struct evring_kallsyms *kallsyms)
{
	kallsyms->needed = true;
	if (!take_stock(kallsyms) && !pack(kallsyms))
		return;
	snprintf(kallsyms->warning, sizeof(kallsyms->warning),
		 "functions will show as addresses: %s", evring_error());
	kallsyms->has_failed = true;
}

struct evring_kallsyms *evring_kallsyms_open(int fd, unsigned int nr_channels, bool needed)
{
	struct evring_kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));

	if (kallsyms)
		kallsyms->out = open_memstream(&kallsyms->text, &kallsyms->size);
	if (!kallsyms || !kallsyms->out) {
		free(kallsyms);
		evring_no_memory();
		return NULL;
	}
	kallsyms->fd = fd;
	kallsyms->nr_channels = nr_channels;
	pthread_mutex_init(&kallsyms->lock, NULL);
	/* The first read starts the log. */
	if (flush(kallsyms) || read_changes(kallsyms) < 0) {
		evring_kallsyms_close(kallsyms);
		return NULL;
	}
	if (needed)
		begin_symbols(kallsyms);
	return kallsyms;
}

void evring_kallsyms_close(struct evring_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	fclose(kallsyms->out);
	free(kallsyms->text);
	free(kallsyms->packed.data);
	pthread_mutex_destroy(&kallsyms->lock);
	free(kallsyms);
}

const char *evring_kallsyms_warning(const struct evring_kallsyms *kallsyms)
{
	return kallsyms && *kallsyms->warning ? kallsyms->warning : NULL;
}

static bool has_new_addresses(struct evring_kallsyms *kallsyms, unsigned int channel)
{
	struct evring_ioc_classes request = { .channel = channel };
	struct evring_entries entries = {};
	bool found = false;

	request.next = kallsyms->next_class[channel];
	if (!evring_device_classes(kallsyms->fd, &request, &entries))
		kallsyms->next_class[channel] = request.next;
	evring_for_each_entry(entry, &entries) {
		struct evring_class *class = evring_class_from_entry(entry, entry->size);

		found |= class && class->has_addresses;
		free(class);
	}
	free(entries.data);
	return found;
}

static bool has_symbols(const struct evring_kallsyms *kallsyms)
{
	return kallsyms->needed && !kallsyms->has_failed;
}

static int update(struct evring_kallsyms *kallsyms)
{
	int got = kallsyms->has_failed ? 0 : read_changes(kallsyms);

	if (got < 0)
		return got;
	for (unsigned int id = 0; !kallsyms->needed && id < kallsyms->nr_channels; id++)
		if (has_new_addresses(kallsyms, id))
			begin_symbols(kallsyms);
	return has_symbols(kallsyms) ? pack(kallsyms) : 0;
}

int evring_kallsyms_update(struct evring_kallsyms *kallsyms)
{
	int error;

	if (!kallsyms)
		return 0;
	pthread_mutex_lock(&kallsyms->lock);
	error = update(kallsyms);
	pthread_mutex_unlock(&kallsyms->lock);
	return error;
}

int evring_kallsyms_store(struct evring_kallsyms *kallsyms, struct evring_store *store,
			  size_t *version)
{
	int error;

	if (!kallsyms)
		return 0;
	pthread_mutex_lock(&kallsyms->lock);
	error = update(kallsyms);
	if (error)
		evring_store_drop_symbols(store);
	else if (has_symbols(kallsyms) && *version != kallsyms->size)
		error = evring_store_symbols(store, &kallsyms->packed);
	*version = has_symbols(kallsyms) ? kallsyms->size : 0;
	pthread_mutex_unlock(&kallsyms->lock);
	return error;
}

int evring_kallsyms_parse(struct evring_kallsyms *kallsyms, struct evring_symbols **symbols,
			  size_t *version)
{
	int error;

	if (!kallsyms)
		return 0;
	pthread_mutex_lock(&kallsyms->lock);
	error = update(kallsyms);
	if (!error && has_symbols(kallsyms) && *version != kallsyms->size) {
		char *text = strndup(kallsyms->text, kallsyms->size);

		evring_symbols_free(*symbols);
		*symbols = text ? evring_symbols_parse(text, kallsyms->size) : NULL;
		error = *symbols ? 0 : text ? -errno : evring_no_memory();
		*version = kallsyms->size;
	}
	pthread_mutex_unlock(&kallsyms->lock);
	return error;
}
