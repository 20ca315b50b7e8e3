// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The metadata file in CTF 2's JSON. It declares the same bytes as the TSDL does. */
#include <inttypes.h>
#include <uuid.h>
#include "base/json.h"
#include "base/table.h"
#include "ctf/field_type.h"
#include "ctf/trace.h"
#include "model/keys.h"
#include "model/label.h"
#include "model/value.h"

#define MEMBER(name, class)	"{\"name\":\"" name "\",\"field-class\":" class "}"
#define STRUCT(members)		"{\"type\":\"structure\",\"member-classes\":[" members "]}"
#define INTEGER(sign, bits, alignment, more)						\
	"{\"type\":\"fixed-length-" sign "-integer\",\"byte-order\":\"little-endian\","	\
	"\"length\":" #bits ",\"alignment\":" #alignment more "}"
#define ROLE(name, bits, alignment, role) \
	MEMBER(name, INTEGER("unsigned", bits, alignment, ",\"roles\":[\"" role "\"]"))
#define TIME(bits, alignment)	ROLE("timestamp", bits, alignment, "default-clock-timestamp")
#define ID(bits, alignment)	ROLE("id", bits, alignment, "event-record-class-id")
#define OPTION(ranges, members) \
	"{\"selector-field-ranges\":[" ranges "],\"field-class\":" STRUCT(members) "}"

static const char packet_header[] = STRUCT(
	ROLE("magic", 32, 8, "packet-magic-number") ","
	MEMBER("uuid", "{\"type\":\"static-length-blob\",\"length\":16,"
		       "\"roles\":[\"metadata-stream-uuid\"]}") ","
	ROLE("stream_id", 32, 8, "data-stream-class-id") ","
	ROLE("stream_instance_id", 64, 8, "data-stream-id"));

/* evring's own fields lie in the padding before it. */
static const char packet_context[] = STRUCT(
	ROLE("timestamp_begin", 64, 1024, "default-clock-timestamp") ","
	ROLE("timestamp_end", 64, 8, "packet-end-default-clock-timestamp") ","
	ROLE("content_size", 64, 8, "packet-content-length") ","
	ROLE("packet_size", 64, 8, "packet-total-length") ","
	ROLE("packet_seq_num", 64, 8, "packet-sequence-number") ","
	ROLE("events_discarded", 64, 8, "discarded-event-record-counter-snapshot") ","
	MEMBER("cpu_id", INTEGER("unsigned", 32, 8, "")));

static const char event_header[] = STRUCT(
	ID(5, 8) ","
	MEMBER("v", "{\"type\":\"variant\",\"selector-field-location\":{\"path\":[\"id\"]},"
		    "\"options\":["
		    OPTION("[0,29]", TIME(27, 1)) ","
		    OPTION("[30,30]", TIME(27, 1) "," ID(16, 1)) ","
		    OPTION("[31,31]", ID(32, 8) "," TIME(64, 8)) "]}"));

struct printer {
	FILE *out;
	struct evring_json json;
	int err;
	bool has_errno[2];		/* by byte order */

	const struct evring_class *class;
	char **keys;			/* by field */
	bool big_endian;
};

/* How many there are of something: a constant, or else the value of an earlier member. */
struct length {
	unsigned int count;
	const char *member;
};

static const struct ctf_type bytes = { "x", 8, false, 0, false };

static void begin_fragment(struct printer *printer, const char *type)
{
	fputs(CTF_FRAGMENT, printer->out);
	printer->json = (struct evring_json){};
	evring_json_open(&printer->json, NULL, "{");
	evring_json_string(&printer->json, "type", type);
}

static void end_fragment(struct printer *printer)
{
	evring_json_close(&printer->json, "}");
	printer->err |= evring_json_finish(&printer->json, printer->out);
}

static void open_class(struct evring_json *json, const char *key, const char *type)
{
	evring_json_open(json, key, "{");
	evring_json_string(json, "type", type);
}

static void open_struct(struct evring_json *json, const char *key)
{
	open_class(json, key, "structure");
	evring_json_open(json, "member-classes", "[");
}

static void close_struct(struct evring_json *json)
{
	evring_json_close(json, "]");
	evring_json_close(json, "}");
}

static void open_member(struct evring_json *json, const char *name)
{
	evring_json_open(json, NULL, "{");
	evring_json_string(json, "name", name);
}

/* Of "array", "string" or "blob". */
static void open_sequence(struct evring_json *json, const char *key, const char *of,
			  struct length length)
{
	char type[32];

	snprintf(type, sizeof(type), "%s-length-%s", length.member ? "dynamic" : "static", of);
	open_class(json, key, type);
	if (!length.member) {
		evring_json_unsigned(json, "length", length.count);
		return;
	}
	evring_json_open(json, "length-field-location", "{");
	evring_json_open(json, "path", "[");
	evring_json_string(json, NULL, length.member);
	evring_json_close(json, "]");
	evring_json_close(json, "}");
}

static void open_number(struct evring_json *json, const char *key, const char *kind,
			const struct ctf_type *type)
{
	char name[48];

	snprintf(name, sizeof(name), "fixed-length-%s", kind);
	open_class(json, key, name);
	evring_json_unsigned(json, "length", type->bits);
	evring_json_unsigned(json, "alignment", 8);
	evring_json_string(json, "byte-order", type->big_endian ? "big-endian" : "little-endian");
}

static void put_range(struct evring_json *json, const char *name, uint64_t value, bool is_signed)
{
	char text[2 * EVRING_SPELL_ROOM];

	snprintf(text, sizeof(text), is_signed ? "[[%1$" PRId64 ",%1$" PRId64 "]]" :
						 "[[%1$" PRIu64 ",%1$" PRIu64 "]]", value);
	evring_json_raw(json, name, text);
}

/* A flag of CTF's is set if any of its bits is, so only those of one bit mean the same. */
static bool can_declare(const struct evring_meaning *meaning, const struct evring_label *label,
			const struct ctf_type *type)
{
	if (type->bits < 64 && label->value >> type->bits)
		return false;
	return meaning->kind == EVRING_MEANS_ENUM ||
	       (meaning->kind == EVRING_MEANS_FLAGS && __builtin_popcountll(label->value) == 1 &&
		(!label->mask || label->mask == label->value));
}

static bool has_labels(const struct evring_meaning *meaning, const struct ctf_type *type)
{
	for (unsigned int i = 0; meaning && i < meaning->nr_labels; i++)
		if (can_declare(meaning, &meaning->labels[i], type))
			return true;
	return false;
}

static void put_labels(struct printer *printer, const struct evring_meaning *meaning,
		       const struct ctf_type *type)
{
	bool are_flags = meaning->kind == EVRING_MEANS_FLAGS;
	char *name = malloc(meaning->names_size + 1);
	struct evring_table seen = {};

	evring_json_open(&printer->json, are_flags ? "flags" : "mappings", "{");
	for (unsigned int i = 0; name && i < meaning->nr_labels; i++) {
		const struct evring_label *label = &meaning->labels[i];
		bool *is_taken;

		if (!can_declare(meaning, label, type))
			continue;
		*evring_spell_label_name(name, label) = '\0';
		is_taken = evring_table_get(&seen, name, label->size, sizeof(*is_taken), "labels");
		printer->err |= !is_taken;
		if (!is_taken || *is_taken)
			continue;
		*is_taken = true;
		if (are_flags)
			put_range(&printer->json, name, __builtin_ctzll(label->value), false);
		else if (*type->kind == 's')
			put_range(&printer->json, name,
				  evring_sign_extend(label->value, type->bits / 8), true);
		else
			put_range(&printer->json, name, label->value, false);
	}
	evring_json_close(&printer->json, "}");
	evring_table_clear(&seen, NULL);
	printer->err |= !name;
	free(name);
}

/* @meaning may be NULL. */
static void put_scalar(struct printer *printer, const char *key, const struct ctf_type *type,
		       const struct evring_meaning *meaning)
{
	bool is_named = meaning && has_labels(meaning, type);
	struct evring_json *json = &printer->json;

	if (!strcmp(type->kind, "errno")) {
		evring_json_string(json, key, type->big_endian ? "errno-be" : "errno");
		return;
	}
	if (!strcmp(type->kind, "string"))
		open_class(json, key, "null-terminated-string");
	else if (is_named && meaning->kind == EVRING_MEANS_FLAGS)
		open_number(json, key, "bit-map", type);
	else if (*type->kind == 'f')
		open_number(json, key, "floating-point-number", type);
	else if (*type->kind == 'b' && !is_named)
		open_number(json, key, "boolean", type);
	else
		open_number(json, key, *type->kind == 's' ? "signed-integer" : "unsigned-integer",
			    type);
	if (*type->kind == 'x' && !(is_named && meaning->kind == EVRING_MEANS_FLAGS))
		evring_json_unsigned(json, "preferred-display-base", 16);
	if (is_named)
		put_labels(printer, meaning, type);
	evring_json_close(json, "}");
}

/* With @is_one_value, its bytes are not numbers. */
static void put_sequence(struct printer *printer, const char *key, const struct ctf_type *type,
			 struct length length, bool is_one_value,
			 const struct evring_meaning *meaning)
{
	if (*type->kind == 'c') {
		open_sequence(&printer->json, key, "string", length);
	} else if (is_one_value && *type->kind == 'x' && type->bits == 8) {
		open_sequence(&printer->json, key, "blob", length);
	} else {
		open_sequence(&printer->json, key, "array", length);
		put_scalar(printer, "element-field-class", type, meaning);
	}
	evring_json_close(&printer->json, "}");
}

static void put_number_member(struct printer *printer, const char *name, const char *kind,
			      unsigned int bits, bool big_endian)
{
	open_member(&printer->json, name);
	put_scalar(printer, "field-class", &(struct ctf_type){ kind, bits, big_endian, 0, false },
		   NULL);
	evring_json_close(&printer->json, "}");
}

static void put_sequence_member(struct printer *printer, const char *name,
				const struct ctf_type *type, struct length length)
{
	open_member(&printer->json, name);
	put_sequence(printer, "field-class", type, length, true, NULL);
	evring_json_close(&printer->json, "}");
}

/* A name that no member of the struct has. It lasts as long as @taken. */
static const char *new_name(struct printer *printer, struct evring_table *taken, const char *name,
			    const char *suffix)
{
	struct evring_buffer text = {};
	const char *kept = NULL;
	size_t before = taken->count;

	evring_buffer_put(&text, name, strlen(name));
	for (evring_buffer_put_string(&text, suffix); !text.failed && taken->count == before;) {
		kept = evring_table_keep_text(taken, (char *)text.data);
		text.failed |= !kept;
		text.size--;
		evring_buffer_put_string(&text, "_");
	}
	printer->err |= text.failed;
	free(text.data);
	return kept ?: "";
}

static void put_members(struct printer *printer, unsigned int first, unsigned int end, bool is_top);

/* A struct, or a value that is a sequence itself, as an array's element. */
static void put_composite(struct printer *printer, const char *key, unsigned int index)
{
	const struct evring_field *field = &printer->class->fields[index];
	struct ctf_type type;

	if (field->encoding == EVENTHEADER_ENCODING_STRUCT) {
		open_struct(&printer->json, key);
		put_members(printer, index + 1, field->end, false);
		close_struct(&printer->json);
		return;
	}
	type = evring_ctf_type_of(field, printer->big_endian);
	if (!type.counted) {
		put_sequence(printer, key, &type, (struct length){ type.count, NULL }, true, NULL);
		return;
	}
	open_struct(&printer->json, key);
	put_number_member(printer, "len", "u", 16, printer->big_endian);
	put_sequence_member(printer, "value", &type, (struct length){ 0, "len" });
	close_struct(&printer->json);
}

static void put_field(struct printer *printer, struct evring_table *taken, unsigned int index)
{
	const struct evring_field *field = &printer->class->fields[index];
	const struct evring_meaning *meaning = &printer->class->meanings[index];
	bool is_struct = field->encoding == EVENTHEADER_ENCODING_STRUCT;
	struct ctf_type type = is_struct ? (struct ctf_type){} :
					   evring_ctf_type_of(field, printer->big_endian);
	struct length length = { field->array ? field->count : type.count, NULL };

	if (field->array ? field->array == EVENTHEADER_VAR_ARRAY : type.counted) {
		length.member = new_name(printer, taken, printer->keys[index], "_len");
		put_number_member(printer, length.member, "u", 16, printer->big_endian);
	}
	open_member(&printer->json, printer->keys[index]);
	if (field->array && (is_struct || type.counted || type.count)) {
		open_sequence(&printer->json, "field-class", "array", length);
		put_composite(printer, "element-field-class", index);
		evring_json_close(&printer->json, "}");
	} else if (is_struct) {
		put_composite(printer, "field-class", index);
	} else if (length.count || length.member) {
		put_sequence(printer, "field-class", &type, length, !field->array,
			     field->array ? meaning : NULL);
	} else {
		put_scalar(printer, "field-class", &type, meaning);
	}
	evring_json_close(&printer->json, "}");
}

static void put_bytes(struct printer *printer, struct evring_table *taken, const char *wanted)
{
	const char *name = new_name(printer, taken, wanted, "");
	struct length length = { 0, new_name(printer, taken, name, "_len") };

	put_number_member(printer, length.member, "u", 16, false);
	put_sequence_member(printer, name, &bytes, length);
}

static void put_members(struct printer *printer, unsigned int first, unsigned int end, bool is_top)
{
	const struct evring_class *class = printer->class;
	struct evring_table taken = {};
	unsigned int i;

	for (i = first; i < end; i = class->fields[i].end)
		printer->err |= !evring_table_keep_text(&taken, printer->keys[i]);
	for (i = first; i < end; i = class->fields[i].end)
		put_field(printer, &taken, i);
	if (is_top && class->flags & EVRING_CLASS_EXTENSIONS)
		put_bytes(printer, &taken, "extensions");
	if (is_top && class->flags & EVRING_CLASS_TRAILER)
		put_bytes(printer, &taken, "trailer");
	evring_table_clear(&taken, NULL);
}

/* Kernel code passes errors negated, and programs do not. */
static void put_errno_alias(struct printer *printer, bool big_endian)
{
	struct evring_json *json = &printer->json;
	char negated[32];

	begin_fragment(printer, "field-class-alias");
	evring_json_string(json, "name", big_endian ? "errno-be" : "errno");
	open_number(json, "field-class", "signed-integer",
		    &(struct ctf_type){ "s", 32, big_endian, 0, false });
	evring_json_open(json, "mappings", "{");
	put_range(json, "OK", 0, true);
	for (int code = 1; code <= CTF_LAST_ERRNO; code++) {
		if (!strerrorname_np(code))
			continue;
		snprintf(negated, sizeof(negated), "-%s", strerrorname_np(code));
		put_range(json, negated + 1, code, true);
		put_range(json, negated, -code, true);
	}
	evring_json_close(json, "}");
	evring_json_close(json, "}");
	end_fragment(printer);
	printer->has_errno[big_endian] = true;
}

static void begin_event(struct printer *printer, const char *name, uint32_t channel, uint32_t id)
{
	begin_fragment(printer, "event-record-class");
	evring_json_string(&printer->json, "name", name);
	evring_json_unsigned(&printer->json, "id", id);
	evring_json_unsigned(&printer->json, "data-stream-class-id", channel);
}

static void put_level(struct evring_json *json, uint8_t level)
{
	static const char *const names[] = { "debug", "critical", "error", "warning", "info" };

	evring_json_open(json, "attributes", "{");
	evring_json_open(json, "babeltrace.org,2020", "{");
	evring_json_string(json, "log-level", names[level > EVRING_INFO ? 0 : level]);
	evring_json_close(json, "}");
	evring_json_close(json, "}");
}

static void put_event(struct printer *printer, const struct ctf_class *described, uint32_t has)
{
	const struct length id_size = { EVENTHEADER_ACTIVITY_ID_SIZE, NULL };
	const struct evring_class *class = described->class;
	char *name;

	printer->class = class;
	printer->big_endian = evring_is_big_endian(&class->header);
	for (unsigned int i = 0; i < class->nr_fields; i++)
		if (class->fields[i].format == EVENTHEADER_FORMAT_ERRNO &&
		    !printer->has_errno[printer->big_endian])
			put_errno_alias(printer, printer->big_endian);
	printer->keys = evring_class_keys(class);
	if (!printer->keys ||
	    asprintf(&name, "%s:%s", class->names.provider, class->names.event) < 0) {
		free(printer->keys);
		printer->err = true;
		return;
	}
	begin_event(printer, name, described->entry->channel, described->entry->id);
	if (has & EVRING_HAS_LEVEL)
		put_level(&printer->json, class->names.level);
	if (class->nr_activity_ids) {
		open_struct(&printer->json, "specific-context-field-class");
		for (unsigned int i = 0; i < class->nr_activity_ids; i++)
			put_sequence_member(printer, i ? "related_activity" : "activity", &bytes,
					    id_size);
		close_struct(&printer->json);
	}
	open_struct(&printer->json, "payload-field-class");
	put_members(printer, 0, class->nr_fields, true);
	close_struct(&printer->json);
	end_fragment(printer);
	free(printer->keys);
	free(name);
}

static void put_context(struct printer *printer, uint32_t has)
{
	unsigned int id_bits = has & CTF_WIDE_IDS ? 64 : 32;

	open_struct(&printer->json, "event-record-common-context-field-class");
	if (has & EVRING_CONTEXT_TID)
		put_number_member(printer, "tid", "s", id_bits, false);
	if (has & EVRING_CONTEXT_PID)
		put_number_member(printer, "pid", "s", id_bits, false);
	if (has & EVRING_CONTEXT_COMM)
		put_sequence_member(printer, "comm", &(struct ctf_type){ .kind = "c" },
				    (struct length){ EVRING_COMM_SIZE, NULL });
	if (has & EVRING_CONTEXT_IRQ)
		put_number_member(printer, "irq", "x", 8, false);
	if (has & EVRING_CONTEXT_PREEMPT)
		put_number_member(printer, "preempt", "u", 8, false);
	if (has & EVRING_CONTEXT_STACK) {
		put_number_member(printer, "stack_len", "u", 16, false);
		put_sequence_member(printer, "stack", &(struct ctf_type){ .kind = "x", .bits = 64 },
				    (struct length){ 0, "stack_len" });
	}
	if (has & EVRING_HAS_DURATION)
		put_number_member(printer, "duration", "u", 64, false);
	if (has & EVRING_HAS_SUBSTREAM)
		put_number_member(printer, "substream", "u", 64, false);
	close_struct(&printer->json);
}

static void put_stream(struct printer *printer, const struct ctf_channel *channel, uint32_t number)
{
	struct evring_json *json = &printer->json;

	begin_fragment(printer, "data-stream-class");
	evring_json_unsigned(json, "id", number);
	evring_json_string(json, "default-clock-class-id", "monotonic");
	evring_json_raw(json, "packet-context-field-class", packet_context);
	evring_json_raw(json, "event-record-header-field-class", event_header);
	if (evring_ctf_context_size(channel->has))
		put_context(printer, channel->has);
	end_fragment(printer);

	begin_event(printer, "evring:end", number, EVRING_ID_MARKER);
	end_fragment(printer);
	begin_event(printer, "evring:loss", number, CTF_ID_LOSS);
	open_struct(json, "payload-field-class");
	put_number_member(printer, "since", "u", 64, false);
	close_struct(json);
	end_fragment(printer);
}

static void put_trace(struct printer *printer, const struct ctf_trace *trace)
{
	struct evring_json *json = &printer->json;
	char uuid[UUID_STR_LEN];

	begin_fragment(printer, "preamble");
	evring_json_unsigned(json, "version", 2);
	evring_json_open(json, "uuid", "[");
	for (size_t i = 0; i < sizeof(trace->uuid); i++)
		evring_json_unsigned(json, NULL, trace->uuid[i]);
	evring_json_close(json, "]");
	end_fragment(printer);

	begin_fragment(printer, "trace-class");
	uuid_unparse_lower(trace->uuid, uuid);
	evring_json_string(json, "uid", uuid);
	/* Trace Compass picks by tracer_name how it expects kernel events to be named. */
	evring_json_open(json, "environment", "{");
	evring_json_raw(json, NULL,
			"\"domain\":\"kernel\",\"tracer_name\":\"perf\",\"producer\":\"evring\"");
	if (trace->host)
		evring_json_string(json, "hostname", trace->host);
	if (trace->kernel)
		evring_json_string(json, "kernel_release", trace->kernel);
	evring_json_close(json, "}");
	evring_json_raw(json, "packet-header-field-class", packet_header);
	end_fragment(printer);
}

static void put_clock(struct printer *printer, const struct ctf_trace *trace)
{
	struct evring_json *json = &printer->json;
	int64_t seconds;
	uint32_t rest = evring_split_time(evring_ctf_first_offset(trace), &seconds);

	begin_fragment(printer, "clock-class");
	evring_json_string(json, "id", "monotonic");
	evring_json_string(json, "name", "monotonic");
	evring_json_unsigned(json, "frequency", NS_PER_SECOND);
	if (trace->has_epoch)
		evring_json_string(json, "origin", "unix-epoch");
	evring_json_open(json, "offset-from-origin", "{");
	evring_json_signed(json, "seconds", seconds);
	evring_json_unsigned(json, "cycles", rest);
	evring_json_close(json, "}");
	end_fragment(printer);
}

int evring_ctf_print_fragments(const struct ctf_trace *trace, FILE *out)
{
	struct printer printer = { .out = out };

	put_trace(&printer, trace);
	put_clock(&printer, trace);
	for (uint32_t i = 0; i < trace->nr_channels; i++)
		put_stream(&printer, &trace->channels[i], i);
	for (uint32_t i = 0; i < trace->nr_classes && !printer.err; i++)
		put_event(&printer, trace->classes[i],
			  trace->channels[trace->classes[i]->entry->channel].has);
	return printer.err ? evring_no_memory() : 0;
}
