// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "formats/babeltrace/events.h"
#include "formats/ctf2/ctf2.h"
#include "formats/foreign.h"

/* A shape starts with the address of its CTF class. */
#define SHAPE_PREFIX sizeof(void *)

const char *evring_babel_environment(const bt_stream *stream, const char *name)
{
	const bt_trace *trace = bt_stream_borrow_trace_const(stream);
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);

	return value && bt_value_is_string(value) ? bt_value_string_get(value) : NULL;
}

/* Return whether @field went into @event itself. The first of each kind does. */
static bool take_context(struct babel_events *events, const char *name, const bt_field *field,
			 struct evring_event *event)
{
	static const struct {
		char name[12];
		uint32_t part;
	} parts[] = {
		{ "cpu_id", EVRING_HAS_CPU }, { "procname", EVRING_CONTEXT_COMM },
		{ "tid", EVRING_CONTEXT_TID }, { "vtid", EVRING_CONTEXT_TID },
		{ "pid", EVRING_CONTEXT_PID }, { "vpid", EVRING_CONTEXT_PID },
	};
	uint32_t part = 0;
	int64_t cpu;

	if (evring_ctf2_parse_name(name).hex) {
		events->name.size = 0;
		evring_ctf2_put_name(&events->name, name);
		evring_buffer_put(&events->name, "", 1);
		name = events->name.failed ? "" : (char *)events->name.data;
	}
	for (size_t i = 0; !part && i < sizeof(parts) / sizeof(parts[0]); i++)
		if (*name == *parts[i].name && !strcmp(name, parts[i].name))
			part = parts[i].part;
	if (!part || event->has & part)
		return false;

	if (part == EVRING_CONTEXT_COMM) {
		if (bt_field_get_class_type(field) != BT_FIELD_CLASS_TYPE_STRING)
			return false;
		event->comm = strncpy(events->comm, evring_babel_string(field), EVRING_COMM_SIZE);
	} else if (part == EVRING_HAS_CPU) {
		if (!evring_babel_integer(field, &cpu) || cpu != (uint32_t)cpu)
			return false;
		event->cpu = cpu;
	} else if (!evring_babel_integer(field, part == EVRING_CONTEXT_TID ? &event->tid :
									     &event->pid)) {
		return false;
	}
	event->has |= part;
	return true;
}

static const bt_field *member(const bt_field *field, const char *name)
{
	return field ? bt_field_structure_borrow_member_field_by_name_const(field, name) : NULL;
}

void evring_babel_take_cpu(struct babel_events *events, const bt_packet *packet,
			   struct evring_event *event)
{
	const bt_field *context = bt_packet_borrow_context_field_const(packet);
	const bt_field_class *class = context ? bt_field_borrow_class_const(context) : NULL;

	for (uint64_t i = 0; class && i < bt_field_class_structure_get_member_count(class); i++)
		take_context(events, evring_babel_member_name(class, i),
			     bt_field_structure_borrow_member_field_by_index_const(context, i),
			     event);
	event->has &= EVRING_HAS_TIME | EVRING_HAS_CPU;
}

static void put_context(struct babel_events *events, struct babel_struct *others,
			const bt_field *context, struct evring_event *event)
{
	const bt_field_class *class = context ? bt_field_borrow_class_const(context) : NULL;

	for (uint64_t i = 0; class && i < bt_field_class_structure_get_member_count(class); i++) {
		const bt_field *field =
			bt_field_structure_borrow_member_field_by_index_const(context, i);
		const char *name = evring_babel_member_name(class, i);

		if (!take_context(events, name, field, event))
			evring_babel_put_member(&events->builder, others, name, field);
	}
}

/* perf has no contexts. Its payloads start with fields of its own. */
static void take_perf_context(struct babel_events *events, const bt_field *payload,
			      struct evring_event *event)
{
	const bt_field *tid = member(payload, "perf_tid"), *pid = member(payload, "perf_pid");

	if (tid)
		take_context(events, "tid", tid, event);
	if (pid)
		take_context(events, "pid", pid, event);
}

/* 0 if it has none. */
static uint8_t level_of(const bt_event_class *class)
{
	bt_event_class_log_level level;

	if (bt_event_class_get_log_level(class, &level) != BT_PROPERTY_AVAILABILITY_AVAILABLE)
		return 0;
	switch (level) {
	case BT_EVENT_CLASS_LOG_LEVEL_EMERGENCY:
	case BT_EVENT_CLASS_LOG_LEVEL_ALERT:
	case BT_EVENT_CLASS_LOG_LEVEL_CRITICAL:
		return EVRING_CRITICAL;
	case BT_EVENT_CLASS_LOG_LEVEL_ERROR:
		return EVRING_ERROR;
	case BT_EVENT_CLASS_LOG_LEVEL_WARNING:
		return EVRING_WARNING;
	case BT_EVENT_CLASS_LOG_LEVEL_NOTICE:
	case BT_EVENT_CLASS_LOG_LEVEL_INFO:
		return EVRING_INFO;
	default:
		return EVRING_VERBOSE;
	}
}

/* The name and the fields' definitions make up the metadata. */
static struct evring_class *make_class(const struct evring_buffer *shape, const void *from)
{
	const bt_event_class *own = bt_event_borrow_class_const(from);
	const char *provider = bt_event_class_get_name(own) ?: "";
	const char *colon = strchr(provider, ':'), *name = colon ? colon + 1 : provider;
	size_t provider_size = colon ? (size_t)(colon - provider) : 0;
	struct evring_buffer metadata = {};
	struct evring_class *class = NULL;

	if (!provider_size) {
		provider = evring_babel_environment(bt_event_borrow_stream_const(from), "domain");
		provider = provider ?: "ctf";
		provider_size = strlen(provider);
	}
	evring_buffer_put(&metadata, name, strlen(name) + 1);
	evring_name_escape(&metadata, 0);
	evring_buffer_put(&metadata, shape->data + SHAPE_PREFIX, shape->size - SHAPE_PREFIX);
	if (metadata.failed)
		evring_no_memory();
	else if (metadata.size > UINT16_MAX)
		evring_fail(E2BIG, "the names in the event %.200s take more than 64 KiB", name);
	else
		class = evring_foreign_class(provider, provider_size, 0, &(struct evring_raw){
			.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_EXTENSION |
					EVENTHEADER_FLAG_LITTLE_ENDIAN,
			.header.level = level_of(own) ?: EVRING_INFO,
			.metadata = metadata.data,
			.metadata_size = metadata.size,
		});
	free(metadata.data);
	return class;
}

int evring_babel_convert(struct babel_events *events, const bt_event *from,
			 struct evring_event *event)
{
	const bt_field *payload = bt_event_borrow_payload_field_const(from);
	const bt_event_class *class = bt_event_borrow_class_const(from);
	const bt_packet *packet = bt_event_borrow_packet_const(from);
	struct babel_builder *builder = &events->builder;
	struct babel_struct others;

	builder->shape.size = 0;
	builder->payload.size = 0;
	evring_buffer_put(&builder->shape, &class, SHAPE_PREFIX);
	if (payload)
		evring_babel_put_payload(builder, payload);
	others = evring_babel_open_struct(builder, "context");
	put_context(events, &others, bt_event_borrow_common_context_field_const(from), event);
	put_context(events, &others, bt_event_borrow_specific_context_field_const(from), event);
	if (packet)
		put_context(events, &others, bt_packet_borrow_context_field_const(packet), event);
	evring_babel_close_struct(builder, &others);
	if (!(event->has & EVRING_CONTEXT_TID))
		take_perf_context(events, payload, event);
	if (builder->payload.failed || !evring_buffer_room(&builder->payload, 0))
		return evring_no_memory();

	event->has |= level_of(class) ? EVRING_HAS_LEVEL : 0;
	event->payload = builder->payload.data;
	event->payload_size = builder->payload.size;
	return evring_foreign_set_class(&events->classes, &builder->shape, make_class, from, event);
}
