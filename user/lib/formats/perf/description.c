// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A perf.data file's attributes and features. */
#include <stdlib.h>
#include "formats/ftrace/tracing_data.h"
#include "formats/perf/file.h"
#include "model/field_type.h"
#include "model/symbols.h"

#define MAX_HOST_SIZE		255
#define FREQ_BIT		10
#define SAMPLE_ID_ALL_BIT	18

/* The first attribute to claim an id keeps it. */
static int add_id(struct perf_description *description, uint64_t id, struct perf_attr *attr)
{
	struct perf_attr **slot = evring_table_get(&description->attr_by_id, &id, sizeof(id),
						   sizeof(void *), "ids");

	if (!slot)
		return -errno;
	if (!*slot)
		*slot = attr;
	return 0;
}

#define attr_member(bytes, member)							\
	(offsetof(struct perf_event_attr, member) + 8 > (bytes).left ? 0 :		\
	 evring_load((bytes).at + offsetof(struct perf_event_attr, member),		\
		     sizeof(((struct perf_event_attr *)NULL)->member), (bytes).big_endian))

static bool attr_flag(struct evring_bytes bytes, int bit)
{
	size_t offset = offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t);
	uint64_t flags = evring_load(bytes.at + offset, sizeof(flags), bytes.big_endian);

	/* A big-endian machine fills bit fields from the top. */
	return flags >> (bytes.big_endian ? 63 - bit : bit) & 1;
}

int evring_perf_add_attr(struct perf_description *description, struct evring_bytes bytes,
			 struct evring_bytes ids)
{
	struct perf_attr *attr;
	int err = 0;

	if (bytes.left < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	attr = malloc(sizeof(*attr));
	if (!attr)
		return evring_no_memory();
	*attr = (struct perf_attr){
		.next = description->attrs,
		.type = attr_member(bytes, type),
		.config = attr_member(bytes, config),
		.sample_type = attr_member(bytes, sample_type),
		.read_format = attr_member(bytes, read_format),
		.period = attr_flag(bytes, FREQ_BIT) ? 0 : attr_member(bytes, sample_period),
		.sample_id_all = attr_flag(bytes, SAMPLE_ID_ALL_BIT),
		.from_evring = attr_member(bytes, config2) == PERF_EVRING_MARK,
	};
	if (attr->from_evring)
		attr->evring_flags = attr_member(bytes, config1);
	description->attrs = attr;
	/* Records that perf makes up have the id 0, and the layout of its first attribute. */
	if (!attr->next)
		err = add_id(description, 0, attr);
	while (!err && ids.left >= sizeof(uint64_t))
		err = add_id(description, evring_take_number(&ids, sizeof(uint64_t)), attr);
	return err;
}

struct perf_attr *evring_perf_find_attr(const struct perf_description *description, uint64_t id)
{
	struct perf_attr **slot = evring_table_find(&description->attr_by_id, &id, sizeof(id));

	return slot ? *slot : NULL;
}

struct perf_tracepoint *evring_perf_find_tracepoint(const struct perf_description *description,
						    uint64_t id)
{
	return evring_table_find(&description->tracepoint_by_id, &id, sizeof(id));
}

static void release_tracepoint(void *value)
{
	evring_tracefs_free(((struct perf_tracepoint *)value)->event);
}

static int add_tracepoint(struct perf_description *description, struct evring_tracefs_event *event)
{
	struct perf_tracepoint *tracepoint;
	uint64_t id = event->id;
	int err;

	tracepoint = evring_table_get(&description->tracepoint_by_id, &id, sizeof(id),
				      sizeof(*tracepoint), "tracepoints");
	if (tracepoint && !tracepoint->event) {
		tracepoint->event = event;
		return 0;
	}
	err = tracepoint ? 0 : -errno;
	evring_tracefs_free(event);
	return err;
}

struct machine {
	struct perf_description *description;
	unsigned int flags;		/* EVRING_TRACEFS_* */
};

/* A bad format matters only if it has samples, which then report it. */
static int add_format(const char *system, struct evring_bytes text, void *context)
{
	const struct machine *machine = context;
	struct evring_tracefs_event *event = evring_tracefs_parse(system, (const char *)text.at,
								  text.left, machine->flags);

	return event ? add_tracepoint(machine->description, event) : 0;
}

static bool have_same_layout(const struct evring_class *a, const struct evring_class *b)
{
	if (a->nr_fields != b->nr_fields)
		return false;
	for (unsigned int i = 0; i < a->nr_fields; i++)
		if (a->fields[i].encoding != b->fields[i].encoding ||
		    a->fields[i].array != b->fields[i].array ||
		    a->fields[i].count != b->fields[i].count)
			return false;
	return true;
}

/* @line is "ID METADATA", and is decoded in place. */
static int replace_class(struct perf_description *description, char *line)
{
	struct perf_tracepoint *tracepoint =
		evring_perf_find_tracepoint(description, strtoull(line, &line, 16));
	struct evring_class *old = tracepoint ? tracepoint->event->class : NULL, *class;
	struct evring_parsed bytes;

	if (!old || evring_parse_value("bytes", line, &bytes) || bytes.size > UINT16_MAX)
		return -EBADMSG;
	class = evring_class_new(old->names.tracepoint, &(struct evring_raw){
		.header = old->header,
		.metadata = bytes.data,
		.metadata_size = bytes.size,
		.class_flags = old->flags,
	});
	if (!class)
		return errno == ENOMEM ? -ENOMEM : -EBADMSG;
	if (!have_same_layout(old, class)) {
		free(class);
		return -EBADMSG;
	}
	tracepoint->event->class = class;
	free(old);
	return 0;
}

/* A line "ID METADATA" for each native tracepoint with meanings, an empty one, and the symbols. */
static int add_extras(struct perf_description *description, const char *extras, size_t size)
{
	char *text = strndup(extras, size), *rest = text, *line;
	int err = 0;

	if (!text)
		return evring_no_memory();
	while (!err && (line = strsep(&rest, "\n")) && *line)
		err = replace_class(description, line);
	if (err || !rest || !*rest) {
		free(text);
		return err;
	}
	size = strlen(rest);
	description->symbols = evring_symbols_parse(memmove(text, rest, size), size);
	return description->symbols ? 0 : -errno;
}

static int add_tracing_data(struct perf_description *description, struct evring_bytes *bytes)
{
	/* Events may be using the classes and symbols of earlier data. */
	bool is_first = !description->tracepoint_by_id.count && !description->symbols;
	struct machine machine = { description, 0 };
	struct evring_bytes extras;
	struct ftrace_start start;
	int err = evring_ftrace_take_start(bytes, &start);

	if (err)
		return err;
	machine.flags = (bytes->big_endian ? EVRING_TRACEFS_BIG_ENDIAN : 0) |
			(start.long_size == 8 ? 0 : EVRING_TRACEFS_32_BIT);
	extras = evring_ftrace_take_headers(bytes);
	err = evring_ftrace_take_formats(bytes, "ftrace", add_format, &machine);
	if (!err)
		err = evring_ftrace_take_systems(bytes, add_format, &machine);
	if (err || !is_first || !extras.at)
		return err;
	return add_extras(description, (const char *)extras.at, extras.left);
}

static int add_host(struct perf_description *description, struct evring_bytes *bytes)
{
	uint32_t size = evring_take_number(bytes, 4);
	const char *name = (const char *)evring_take(bytes, size);

	if (!name || !size || !*name || description->host)
		return 0;
	description->host = strndup(name, size < MAX_HOST_SIZE ? size : MAX_HOST_SIZE);
	return description->host ? 0 : evring_no_memory();
}

/* A string has a u32 size, which counts its NUL and any padding. "" if it is malformed. */
static const char *take_counted_string(struct evring_bytes *bytes)
{
	uint32_t size = evring_take_number(bytes, 4);
	const char *text = (const char *)evring_take(bytes, size);

	return text && memchr(text, '\0', size) ? text : "";
}

static int add_command_line(struct perf_description *description, struct evring_bytes *bytes)
{
	const char *program = evring_take_number(bytes, 4) ? take_counted_string(bytes) : "";

	description->has_end = !strcmp(program, PERF_EVRING_END);
	if (strcmp(program, PERF_EVRING_INCOMPLETE) != 0 || description->incomplete)
		return 0;
	description->incomplete = strndup(take_counted_string(bytes), EVRING_ERROR_SIZE);
	return description->incomplete ? 0 : evring_no_memory();
}

static void add_clock(struct perf_description *description, struct evring_bytes *bytes)
{
	uint32_t version = evring_take_number(bytes, 4);
	uint64_t wall;

	evring_take(bytes, 4);		/* which clock it is */
	wall = evring_take_number(bytes, 8);
	description->epoch_offset = wall - evring_take_number(bytes, 8);
	description->has_epoch = version == 1 && !bytes->overrun;
}

int evring_perf_add_feature(struct perf_description *description, uint64_t feature,
			    struct evring_bytes bytes)
{
	int err = 0;

	if (feature == PERF_FEATURE_TRACING_DATA)
		err = add_tracing_data(description, &bytes);
	else if (feature == PERF_FEATURE_HOSTNAME)
		err = add_host(description, &bytes);
	else if (feature == PERF_FEATURE_CMDLINE)
		err = add_command_line(description, &bytes);
	else if (feature == PERF_FEATURE_CLOCK_DATA)
		add_clock(description, &bytes);
	return bytes.overrun ? -EBADMSG : err;
}

void evring_perf_description_clear(struct perf_description *description)
{
	for (struct perf_attr *attr = description->attrs, *next; attr; attr = next) {
		next = attr->next;
		free(attr);
	}
	evring_table_clear(&description->attr_by_id, NULL);
	evring_table_clear(&description->tracepoint_by_id, release_tracepoint);
	evring_symbols_free(description->symbols);
	free(description->host);
	free(description->incomplete);
}
