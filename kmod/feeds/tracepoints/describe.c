// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Describes a module's event as user space would from tracefs, for which there is no time. */
#include <linux/slab.h>
#include <shared/tracepoint_fields.h>
#include "control/rule.h"
#include "feeds/tracepoints/probe.h"

#define LEVEL	4	/* info */

/* Like libtraceevent, this knows the elements of a dynamic array only by these names. */
static unsigned int dynamic_element_size(const char *type)
{
	static const char *const names[] = {
		" u16[", " s16[", " u32[", " s32[", " u64[", " s64[",
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (strstr(type, names[i]))
			return 2 << i / 2;
	return 1;
}

static struct evring_kernel_field describe(const struct trace_event_fields *field,
					   unsigned int offset)
{
	unsigned int length = evring_field_length(field);

	return (struct evring_kernel_field){
		.type = field->type,
		.name = field->name,
		.offset = offset,
		.size = field->size,
		.element_size = length ? field->size / length : dynamic_element_size(field->type),
		.is_array = strchr(field->type, '['),
		.is_signed = field->is_signed,
	};
}

static struct evring_probe *create(struct evring_session *session, struct trace_event_call *call,
				   const char *tracepoint)
{
	struct evring_probe_request request = { .tracepoint = tracepoint, .skip_own = true };
	const struct trace_event_fields *fields = call->class->fields_array;
	size_t size = strlen(trace_event_name(call)) + 1;
	unsigned int i, offset = sizeof(struct trace_entry);
	struct evring_probe *probe;
	u8 *metadata, *end;

	for (; fields[request.nr_fields].type; request.nr_fields++) {
		if (fields[request.nr_fields].type == TRACE_FUNCTION_TYPE)
			return ERR_PTR(-EOPNOTSUPP);
		size += strlen(fields[request.nr_fields].name) + EVRING_DEFINITION_EXTRA;
	}
	if (size > U16_MAX)
		return ERR_PTR(-E2BIG);
	metadata = kvmalloc(size, GFP_KERNEL);
	if (!metadata)
		return ERR_PTR(-ENOMEM);
	request.fields = kvcalloc(request.nr_fields, sizeof(*request.fields), GFP_KERNEL);
	if (!request.fields) {
		kvfree(metadata);
		return ERR_PTR(-ENOMEM);
	}

	end = metadata + strscpy(metadata, trace_event_name(call), size) + 1;
	for (i = 0; i < request.nr_fields; i++) {
		struct evring_kernel_field field;

		offset = ALIGN(offset, fields[i].align);
		field = describe(&fields[i], offset);
		end = evring_tracepoint_define(end, &request.fields[i], &field, call->print_fmt,
					       false);
		offset += fields[i].size;
	}
	request.metadata = metadata;
	request.metadata_size = end - metadata;
	probe = evring_probe_create(session, &request);
	kvfree(metadata);
	return probe;
}

struct evring_probe *evring_probe_for_call(struct evring_session *session,
					   struct trace_event_call *call)
{
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct evring_names names = {
		.tracepoint = tracepoint,
		.provider = call->class->system,
		.event = trace_event_name(call),
		.level = LEVEL,
	};
	unsigned int i;

	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", names.provider, LEVEL);
	for (i = 0; i < session->nr_channels; i++) {
		struct evring_probe *probe;

		if (!evring_channel_may_select(session->channels[i], &names))
			continue;
		probe = create(session, call, tracepoint);
		/* Two modules may define the same event. As in tracefs, the first counts. */
		return probe == ERR_PTR(-EEXIST) ? NULL : probe;
	}
	return NULL;
}
