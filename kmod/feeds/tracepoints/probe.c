// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making a probe from the description of its event, and writing its records. */
#include <linux/kallsyms.h>
#include <linux/slab.h>
#include "control/feed.h"
#include "feeds/tracepoints/probe.h"

void evring_probe_write(const struct evring_probe *probe, const void *record, size_t size,
			const struct evring_origin *origin)
{
	long length = -1;
	u8 *payload;

	if (probe->user_events) {
		/* The session's queue may be gone once it has no binding. */
		if (hlist_empty(&probe->class->bindings))
			return;
		size -= min_t(size_t, size, probe->event_offset);
		evring_user_events_write(probe->user_events, probe->class,
					 record + probe->event_offset, size, origin);
		return;
	}
	payload = evring_scratch_get();
	if (payload)
		length = evring_probe_payload(probe, record, size, payload);
	if (length >= 0)
		evring_write_class(probe->class, &(struct evring_payload){ payload, length },
				   origin);
	else
		evring_lose_class(probe->class);
	evring_scratch_put();
}

void evring_probe_hide_callers(struct evring_probe *probe, const void *start,
			       unsigned int nr_beyond)
{
	char symbol[KSYM_SYMBOL_LEN];
	const char *size;

	/* The only exported way to a function's size: "name+0x0/0x50". */
	sprint_symbol(symbol, (unsigned long)start);
	size = strchr(symbol, '/');
	probe->callers = (struct evring_callers){ (unsigned long)start, 0, nr_beyond };
	if (size && sscanf(size, "/%x", &probe->callers.size) == 1)
		probe->origin.callers = &probe->callers;
}

/* Whether copying as @from says gives what @field declares, so that records can be walked. */
static bool agrees(const struct evring_tracepoint_field *from, const struct evring_field *field)
{
	bool located = from->place == EVRING_PLACE_DATA_LOC || from->place == EVRING_PLACE_REL_LOC;

	if (from->place > EVRING_PLACE_REST || from->text + from->swap > 1 ||
	    (from->offset | from->size) > U16_MAX || (located && from->size != sizeof(u32)))
		return false;
	if (from->text)
		return field->encoding == EVENTHEADER_ENCODING_ZSTRING8 &&
		       field->array != EVENTHEADER_VAR_ARRAY;
	if (!evring_is_fixed(field->encoding) || from->unit != evring_unit_size(field->encoding))
		return false;
	if (field->array == EVENTHEADER_VAR_ARRAY)
		return from->place != EVRING_PLACE_FIXED;
	return from->place == EVRING_PLACE_FIXED && from->size == from->unit * (field->count ?: 1);
}

static bool names_subject(const struct evring_class *class, const struct evring_field *field)
{
	const char *name = (const char *)class->metadata + field->name;

	return field->format == EVENTHEADER_FORMAT_PID && !field->array &&
	       field->encoding == EVENTHEADER_ENCODING_VALUE32 &&
	       (!strcmp(name, "pid") || !strcmp(name, "next_pid"));
}

/* Neighbours in the record become one copy. */
static void add_copy(struct evring_probe *probe, const struct evring_tracepoint_field *from)
{
	struct evring_tracepoint_field *next = &probe->fields[probe->nr_fields];

	if (probe->nr_fields && evring_has_fixed_extent(&next[-1]) &&
	    evring_has_fixed_extent(from) && next[-1].offset + next[-1].size == from->offset) {
		next[-1].size += from->size;
		return;
	}
	*next = *from;
	probe->nr_fields++;
}

static int plan_copies(struct evring_probe *probe, unsigned int nr_given)
{
	const struct evring_tracepoint_field *from = probe->fields, *end = from + nr_given;
	const struct evring_class *class = probe->class;
	const struct evring_field *field;
	unsigned int left;

	for (field = class->fields; field < class->fields + class->nr_fields; field++) {
		left = field->encoding == EVENTHEADER_ENCODING_ZSTRING8 ? field->count ?: 1 : 1;
		for (; left; left--, from++) {
			if (from == end || !agrees(from, field))
				return -EINVAL;
			if (names_subject(class, field) &&
			    from->offset + sizeof(pid_t) <= PERF_MAX_TRACE_SIZE)
				probe->subject_offset = from->offset;
			add_copy(probe, from);
		}
	}
	return from == end ? 0 : -EINVAL;
}

static struct evring_class *get_class(u64 session, const struct evring_probe_request *request)
{
	struct evring_class_key key = {
		.tracepoint = request->tracepoint,
		.session = session,
		.raw.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN,
		.raw.metadata = request->metadata ?: (const u8 *)"",
		.raw.metadata_size = request->metadata_size,
		.raw.class_flags = request->metadata ? EVRING_CLASS_KERNEL : EVRING_CLASS_ANY_EVENT,
	};
	struct evring_class *class;
	struct evring_names names;

	if (evring_tracepoint_parse(key.tracepoint, &names) < 0)
		return ERR_PTR(-EINVAL);
	key.raw.header.level = names.level;
	if (request->metadata)
		key.raw.header.flags |= EVENTHEADER_FLAG_EXTENSION;
	class = evring_class_find(&key);
	/* A second probe for a class would record each event twice. */
	if (class && class->feed)
		return ERR_PTR(-EEXIST);
	return evring_class_get(&key);
}

struct evring_probe *evring_probe_create(struct evring_session *session,
					 const struct evring_probe_request *request)
{
	struct evring_probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	struct evring_class *class;
	int error;

	if (!probe) {
		kvfree(request->fields);
		return ERR_PTR(-ENOMEM);
	}
	probe->fields = request->fields;
	probe->event_offset = request->event_offset;
	probe->origin.skip_own = request->skip_own;
	class = get_class(session->id, request);
	error = PTR_ERR_OR_ZERO(class);
	if (error)
		goto free;
	probe->class = class;
	probe->system = request->metadata ? class->names.provider : "user_events";
	probe->name = request->metadata ? class->names.event : class->names.tracepoint;
	error = plan_copies(probe, request->nr_fields);
	if (error)
		goto free;
	if (request->metadata)
		return probe;
	probe->user_events = evring_user_events_get(session);
	if (probe->user_events)
		return probe;
	error = -ENOMEM;
free:
	evring_probe_free(probe);
	return ERR_PTR(error);
}

void evring_probe_free(struct evring_probe *probe)
{
	if (probe->held)
		trace_put_event_file(probe->held);
	if (probe->class)
		evring_class_put(probe->class);
	kvfree(probe->fields);
	kfree(probe);
}
