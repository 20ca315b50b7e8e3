// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <tracefs.h>
#include "witness.h"

#define INSTANCE	"evring_test"
#define MAX_EVENTS	48
#define STATE_DEAD	0x10
#define STATE_ZOMBIE	0x20

/* Each hit as a line of text. */
struct hits {
	char **lines;
	size_t count;
};

static struct kind {
	struct tep_event *format;
	struct hits ours, theirs;
} kinds[MAX_EVENTS];
static size_t nr_kinds;

static struct tep_handle *tep;
static struct tracefs_instance *instance;
static struct process *record;

void tell_tracefs(const char *file, const char *line)
{
	int fd = open(text(TRACEFS "%s", file), O_WRONLY | O_APPEND);

	require(fd >= 0 && write(fd, line, strlen(line)) > 0, "%s refuses '%s': %m", file, line);
	close(fd);
}

static void watch(const char *event)
{
	const char *name = strchr(event, ':') + 1;
	const char *system = text("%.*s", (int)(name - 1 - event), event);
	const char *filter = "COMM ~ \"watched*\" || COMM ~ \"cpuhp/*\"";
	int size;
	char *format = tracefs_event_file_read(NULL, system, name, "format", &size);

	require(format && nr_kinds < MAX_EVENTS, "the kernel has no %s", event);
	/* It gives the fields even if it does not understand how they are printed. */
	tep_parse_event(tep, format, size, system);
	kinds[nr_kinds].format = tep_find_event_by_name(tep, system, name);
	require(kinds[nr_kinds++].format, "cannot parse the format of %s", event);
	tell_tracefs(text("instances/" INSTANCE "/events/%s/%s/filter", system, name), filter);
	tell_tracefs(text("instances/" INSTANCE "/events/%s/%s/enable", system, name), "1");
	free(format);
}

void witness_start(const char *const *events)
{
	char rules[MAX_EVENTS * 64] = "", *header;
	size_t size;

	rmdir(TRACEFS "instances/" INSTANCE);
	instance = tracefs_instance_create(INSTANCE);
	tep = tep_alloc();
	require(instance && tep, "cannot make an ftrace instance: %m");
	tracefs_trace_off(instance);
	header = read_file(TRACEFS "events/header_page", &size);
	tep_parse_header_page(tep, header, size, sizeof(long));
	tep_set_long_size(tep, sizeof(long));
	free(header);
	for (; *events; events++) {
		watch(*events);
		strcat(strcat(rules, *rules ? "," : ""), *events);
	}
	record = start_record("trace", "-e", rules, "--filter",
			      "$comm == \"watched*\" || $comm == \"cpuhp/*\"");
	tracefs_trace_on(instance);
}

static FILE *begin_line(struct hits *hits, int64_t cpu, int64_t tid)
{
	static size_t size;
	FILE *out;

	hits->lines = reallocarray(hits->lines, hits->count + 1, sizeof(*hits->lines));
	require(hits->lines, "out of memory");
	out = open_memstream(&hits->lines[hits->count++], &size);
	fprintf(out, "cpu=%" PRId64 " tid=%" PRId64, cpu, tid);
	return out;
}

/* An int that a system call is given takes a word, whose upper half means nothing. */
static void put_number(FILE *out, const struct tep_format_field *field, uint64_t value)
{
	int size = field->flags & TEP_FIELD_IS_ARRAY ? (int)field->elementsize : field->size;

	if (!(field->flags & TEP_FIELD_IS_ARRAY) &&
	    (!strcmp(field->type, "int") || !strcmp(field->type, "pid_t")))
		size = sizeof(int);
	/* The parent may reap a task between the two tracers' looks at it. */
	if (!strcmp(field->name, "prev_state") && value == STATE_DEAD)
		value = STATE_ZOMBIE;
	fprintf(out, " %s=%" PRIx64, field->name, value & (UINT64_MAX >> (64 - 8 * (size ?: 1))));
}

static void put_their_field(FILE *out, struct tep_format_field *field, struct tep_record *from)
{
	int size, unit = field->flags & TEP_FIELD_IS_ARRAY ? (int)field->elementsize : field->size;
	const char *data = tep_get_field_raw(NULL, field->event, field->name, from, &size, 0);

	if (field->flags & TEP_FIELD_IS_ARRAY && strstr(field->type, "char")) {
		fprintf(out, " %s='%.*s'", field->name, size, data);
		return;
	}
	unit = unit ?: 1;
	for (int at = 0; at < size; at += unit)
		put_number(out, field, tep_read_number(tep, data + at, unit));
}

static struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < nr_kinds; i++)
		if (!strcmp(kinds[i].format->name, name))
			return &kinds[i];
	fail_at(__FILE__, __LINE__, "nobody asked for %s", name);
}

static int take_theirs(struct tep_event *format, struct tep_record *from, int cpu, void *data)
{
	FILE *out = begin_line(&find_kind(format->name)->theirs, cpu, tep_data_pid(tep, from));

	(void)data;
	for (struct tep_format_field *field = format->format.fields; field; field = field->next)
		put_their_field(out, field, from);
	fclose(out);
	return 0;
}

struct spelling {
	struct tep_event *format;
	FILE *out;
};

static int put_our_item(const struct evring_item *item, void *data)
{
	const struct spelling *spelling = data;
	const char *name = item->name;

	if (item->type == EVRING_ITEM_TEXT)
		fprintf(spelling->out, " %s='%s'", name, (const char *)item->data);
	else if (item->type < EVRING_ITEM_ARRAY)
		put_number(spelling->out, tep_find_field(spelling->format, name), item->u);
	return 0;
}

static void take_ours(const struct evring_event *event)
{
	struct kind *kind = find_kind(event_name(event));
	FILE *out = begin_line(&kind->ours, event_property(event, EVRING_PROPERTY_CPU),
			       event_property(event, EVRING_PROPERTY_TID));

	evring_event_walk(event, put_our_item, &(struct spelling){ kind->format, out });
	fclose(out);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void compare(struct kind *kind, size_t lost)
{
	const struct hits *ours = &kind->ours, *theirs = &kind->theirs;
	const char *name = kind->format->name;
	size_t at = 0;

	require(ours->count, "evring has no %s, and ftrace has %zu", name, theirs->count);
	/* A hit that is lost is counted even if the filter would have rejected it. */
	require(ours->count <= theirs->count && ours->count + lost >= theirs->count,
		"%s: evring has %zu and lost %zu, but ftrace has %zu", name, ours->count, lost,
		theirs->count);
	qsort(ours->lines, ours->count, sizeof(char *), by_text);
	qsort(theirs->lines, theirs->count, sizeof(char *), by_text);
	for (size_t i = 0; i < ours->count; i++, at++) {
		while (at + 1 < theirs->count && strcmp(theirs->lines[at], ours->lines[i]) < 0)
			at++;
		require(at < theirs->count && !strcmp(theirs->lines[at], ours->lines[i]),
			"%s: evring has\n# %s\n# but ftrace has\n# %s", name, ours->lines[i],
			at < theirs->count ? theirs->lines[at] : "no more");
	}
}

void witness_finish(bool may_lose)
{
	const struct evring_event *event;
	struct evring_reader *reader;
	json_object *info;

	tracefs_trace_off(instance);
	stop_record(record);
	require(!tracefs_iterate_raw_events(tep, instance, NULL, 0, take_theirs, NULL),
		"cannot read what ftrace recorded: %m");
	/* The kernel leaks an eprobe that is still enabled in an instance that goes. */
	tell_tracefs("instances/" INSTANCE "/events/enable", "0");
	require(!tracefs_instance_destroy(instance), "cannot remove the instance: %m");
	for (reader = open_trace("trace"); (event = next_event(reader));)
		take_ours(event);
	info = trace_info("trace");
	require(json_number(info, "/complete"), "the trace is incomplete");
	if (!may_lose)
		require_equal(0, json_number(info, "/lost"));
	for (size_t i = 0; i < nr_kinds; i++)
		compare(&kinds[i], event_count(info, kinds[i].format->name, "/lost"));
}
