// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "linux/callee.h"
#include "model/label.h"

static void put_text(struct evring_buffer *buffer, const char *text)
{
	evring_buffer_put(buffer, text, strlen(text));
}

void evring_callee_init(struct evring_callee *callee, const char *name, const char *module)
{
	*callee = (struct evring_callee){};
	for (int end = 0; end < 2; end++) {
		put_text(&callee->metadata[end], name);
		put_text(&callee->metadata[end], module ? EVRING_MODULE_ATTRIBUTE : "");
		evring_buffer_put_string(&callee->metadata[end], module ?: "");
	}
	callee->name_size = callee->metadata[0].size;
}

void evring_callee_clear(struct evring_callee *callee)
{
	for (int end = 0; end < 2; end++) {
		free(callee->metadata[end].data);
		free(callee->values[end].data);
	}
}

void evring_callee_add(struct evring_callee *callee, bool to_stop,
		       const struct evring_call_field *field)
{
	struct evring_buffer *metadata = &callee->metadata[to_stop];
	uint8_t encoding = EVENTHEADER_ENCODING_BINARY;

	if (field->format == EVENTHEADER_FORMAT_UTF)
		encoding = EVENTHEADER_ENCODING_ZSTRING8;
	else if (!field->value.nr_offsets)
		encoding = EVENTHEADER_ENCODING_VALUE8 + __builtin_ctz(field->value.size);
	put_text(metadata, field->name);
	put_text(metadata, field->meaning ? EVRING_MEANING_PREFIX : "");
	put_text(metadata, evring_meaning_name(field->meaning));
	put_text(metadata, field->labels ? "=" : "");
	evring_buffer_put_string(metadata, field->labels ?: "");
	evring_buffer_put(metadata, (uint8_t[]){ encoding | EVENTHEADER_HAS_FORMAT, field->format },
			  2);
	evring_buffer_put(&callee->values[to_stop], &field->value, sizeof(field->value));
}

bool evring_names_bits(const char *name)
{
	return glob_match("*flag", name) || glob_match("*flags", name) || glob_match("*mask", name);
}

static int check(const struct evring_callee *callee)
{
	if (callee->metadata[0].failed || callee->metadata[1].failed || callee->values[0].failed ||
	    callee->values[1].failed)
		return evring_no_memory();
	if (callee->metadata[0].size + callee->metadata[1].size > UINT16_MAX ||
	    callee->values[0].size + callee->values[1].size >
	    EVRING_MAX_CALL_VALUES * sizeof(struct evring_call_value))
		return evring_fail(E2BIG, "a call has at most %d fields, with 64K of names; "
				   "fetch fewer", EVRING_MAX_CALL_VALUES);
	return 0;
}

struct evring_class *evring_callee_class(const struct evring_callee *callee, const char *provider)
{
	struct evring_raw raw = {
		.header = { .flags = EVENTHEADER_FLAG_LITTLE_ENDIAN, .level = EVRING_INFO },
	};
	struct evring_buffer both = {};
	struct evring_class *class = NULL;
	char tracepoint[32];

	if (check(callee))
		return NULL;
	evring_buffer_put(&both, callee->metadata[0].data, callee->metadata[0].size);
	evring_buffer_put(&both, callee->metadata[1].data + callee->name_size,
			  callee->metadata[1].size - callee->name_size);
	raw.metadata = both.data;
	raw.metadata_size = both.size;
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", provider, EVRING_INFO);
	if (both.failed)
		evring_no_memory();
	else
		class = evring_class_new(tracepoint, &raw);
	free(both.data);
	return class;
}

int evring_callee_request(struct evring_callee *callee, struct evring_ioc_call *request)
{
	struct evring_buffer *values = &callee->values[0];

	evring_buffer_put(values, callee->values[1].data, callee->values[1].size);
	callee->values[1].size = 0;
	for (int end = 0; end < 2; end++) {
		request->metadata[end] = (uintptr_t)callee->metadata[end].data;
		request->metadata_size[end] = callee->metadata[end].size;
	}
	request->values = (uintptr_t)values->data;
	request->nr_values = values->size / sizeof(struct evring_call_value);
	return check(callee);
}
