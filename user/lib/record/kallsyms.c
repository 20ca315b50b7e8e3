// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <tracefs.h>
#include <unistd.h>
#include "base/array.h"
#include "base/error.h"
#include "ctf/write/symbols.h"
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

struct row {
	uint64_t address;
	const char *name, *module;
	bool is_code;
};

struct listing {
	char *text;
	struct row *rows;
	size_t count;
};

/* "ADDRESS TYPE NAME", then "\t[MODULE]" for some. Return whether the line is of use. */
static bool parse_row(char *line, struct row *row)
{
	char *at, *module;

	row->address = strtoull(line, &at, 16);
	if (strnlen(at, 4) < 4)
		return false;
	row->is_code = strchr("tTwW", at[1]);
	row->name = at + 3;
	row->module = "";
	module = strstr(at, "\t[");
	if (module) {
		*module = '\0';
		module[strcspn(module + 1, "]") + 1] = '\0';
		row->module = module + 2;
	}
	/* Labels and padding are no functions, and generated code comes and goes unannounced. */
	return !strchr("$.", *row->name) && strncmp(row->name, "__pfx_", strlen("__pfx_")) != 0 &&
	       strcmp(row->module, "bpf") != 0 &&
	       strncmp(row->module, "__builtin__", strlen("__builtin__")) != 0;
}

static int read_listing(struct listing *listing)
{
	FILE *file = fopen(KALLSYMS, "re");
	size_t capacity = 0;
	char *rest, *line;
	int error = 0;

	if (!file || getdelim(&listing->text, &capacity, '\0', file) < 0)
		error = evring_fail(errno, "cannot read " KALLSYMS ": %m; mount /proc, and use a "
				    "kernel with CONFIG_KALLSYMS");
	if (file)
		fclose(file);
	listing->count = 0;
	for (rest = listing->text; !error && (line = strsep(&rest, "\n"));) {
		struct row row;

		if (!parse_row(line, &row))
			continue;
		if (row.is_code && !row.address)
			return evring_fail(EPERM, "the kernel hides the addresses in " KALLSYMS
					   "; run 'sysctl kernel.kptr_restrict=1', and record "
					   "with CAP_SYSLOG");
		error = evring_array_grow(&listing->rows, listing->count, sizeof(row));
		if (!error)
			listing->rows[listing->count++] = row;
	}
	return error;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

/* The list has no sizes. After a module's last function, only the same page is surely its own. */
static void print_module(FILE *out, struct row *rows, size_t count)
{
	uint64_t page_mask = sysconf(_SC_PAGESIZE) - 1;

	if (*rows->module)
		qsort(rows, count, sizeof(*rows), compare_rows);
	fprintf(out, EVRING_SYMBOL_HEADING, (uint64_t)0, (uint64_t)0, EVRING_MAX_SYMBOL,
		rows->module);
	for (size_t i = 0, next; i < count; i = next) {
		const struct row *row = &rows[i];
		uint64_t end = (row->address | page_mask) + 1;

		for (next = i; next < count && rows[next].address == row->address; next++)
			row = row->is_code ? row : &rows[next];
		if (next < count)
			end = rows[next].is_code ? rows[next].address :
						   MIN(rows[next].address, end);
		if (row->is_code && end > row->address)
			fprintf(out, EVRING_SYMBOL_LINE, row->address, end - row->address,
				EVRING_MAX_SYMBOL, row->name);
	}
}

/* A module that has come or gone since the log began has headings of its own in @log. */
static bool is_logged(const char *log, const char *module)
{
	char heading[EVRING_MAX_SYMBOL + 8];

	snprintf(heading, sizeof(heading), " 0 %s\n", module);
	/* No function has the size 0. */
	return *module && (strstr(log, heading) || strstr(log, " 0 *\n"));
}

static void print_listing(FILE *out, struct listing *listing, const char *log)
{
	struct row *rows = listing->rows;

	for (size_t i = 0, next = 0; i < listing->count; i = next) {
		while (next < listing->count && !strcmp(rows[next].module, rows[i].module))
			next++;
		if (!*rows[i].module || (log && !is_logged(log, rows[i].module)))
			print_module(out, rows + i, next - i);
	}
}

/* The lines of printk_formats are 0xADDRESS : "TEXT". Those with escapes are formats, not names. */
static void print_strings(FILE *out)
{
	char *all = tracefs_instance_file_read(NULL, "printk_formats", NULL), *rest = all, *line;

	fprintf(out, EVRING_SYMBOL_HEADING, (uint64_t)0, UINT64_MAX, 1, EVRING_STRINGS_MODULE);
	while ((line = strsep(&rest, "\n"))) {
		uint64_t address = strtoull(line, &line, 16);
		int size = (int)strlen(line) - (int)strlen(" : \"\"");

		if (size > 0 && size <= EVRING_MAX_SYMBOL && !strchr(line, '\\'))
			fprintf(out, EVRING_SYMBOL_LINE, address, (uint64_t)1, size,
				line + strlen(" : \""));
	}
	free(all);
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
	struct listing listing = {};
	int changed = 1;
	char *log;

	for (int tries = 0; changed > 0 && tries < MAX_TRIES; tries++) {
		free(listing.text);
		listing.text = NULL;
		changed = read_listing(&listing);
		if (!changed)
			changed = read_changes(kallsyms);
	}
	/* The text moves as it grows. */
	log = changed ? NULL : strndup(kallsyms->text, kallsyms->size);
	if (changed >= 0) {
		print_listing(kallsyms->out, &listing, log);
		print_strings(kallsyms->out);
	}
	if (changed >= 0 && !log)
		snprintf(kallsyms->warning, sizeof(kallsyms->warning), "%s",
			 "modules kept coming and going, so the functions of the others will show "
			 "as addresses; start again when they have settled");
	free(log);
	free(listing.text);
	free(listing.rows);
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
