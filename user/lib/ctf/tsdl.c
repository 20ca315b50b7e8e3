// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The metadata file, for other CTF readers. evring itself never parses it.
 *
 * It keeps to what both babeltrace2 and Trace Compass accept: one declaration
 * that they dislike costs the whole trace.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <uuid.h>
#include <libdeflate.h>
#include "base/error.h"
#include "ctf/field_type.h"
#include "ctf/names.h"
#include "ctf/trace.h"
#include "model/label.h"
#include "model/value.h"

#define NSEC_PER_SEC	1000000000

struct printer {
	FILE *out;
	const struct evring_class *class;
	const char **names;	/* by field */
	bool big_endian;
	bool has_errno[2];	/* by byte order */
};

/*
 * babeltrace2 prints unknown fields of a packet's context and warns of those in its
 * header, so evring's own lie in the padding that the context's alignment makes.
 */
_Static_assert(offsetof(struct evring_packet, timestamp_begin) * 8 == 1024, "context's alignment");

static const char packet_header[] =
	"\tpacket.header := struct {\n"
	"\t\tx32 magic;\n"
	"\t\tu8 uuid[16];\n"
	"\t\tu32 stream_id;\n"
	"\t\tu64 stream_instance_id;\n"
	"\t};\n";

static const char stream_types[] =
	"typealias integer { size = 27; align = 1; signed = false;"
	" map = clock.monotonic.value; } := t27;\n"
	"typealias integer { size = 64; align = 8; signed = false;"
	" map = clock.monotonic.value; } := t64;\n\n"
	"struct packet_context {\n"
	"\tt64 timestamp_begin;\n"
	"\tt64 timestamp_end;\n"
	"\tu64 content_size;\n"
	"\tu64 packet_size;\n"
	"\tu64 packet_seq_num;\n"
	"\tu64 events_discarded;\n"
	"\tu32 cpu_id;\n"
	"} align(1024);\n\n"
	"struct event_header {\n"
	"\tenum : integer { size = 5; align = 1; signed = false; }"
	" { compact = 0 ... 29, wide = 30, extended = 31 } id;\n"
	"\tvariant <id> {\n"
	"\t\tstruct { t27 timestamp; } compact;\n"
	"\t\tstruct { t27 timestamp; integer { size = 16; align = 1; signed = false; } id; }"
	" wide;\n"
	"\t\tstruct { u32 id; t64 timestamp; } extended;\n"
	"\t} v;\n"
	"} align(8);\n\n";

/* Readers disagree about backslash escapes, so none is used. */
static void print_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at < ' ' || *at == 0x7f || strchr("\"\\%", *at))
			fprintf(out, "%%%02X", *at);
		else
			fputc(*at, out);
	}
}

static const char *order_suffix(bool big_endian)
{
	return big_endian ? "be" : "";
}

static void print_aliases(FILE *out, unsigned int bits, bool big_endian)
{
	const char *order = big_endian ? " byte_order = be;" : "", *be = order_suffix(big_endian);
	static const char *const integers[][2] = {
		{ "u", "signed = false;" },
		{ "s", "signed = true;" },
		{ "x", "signed = false; base = 16;" },
	};

	for (size_t i = 0; i < sizeof(integers) / sizeof(integers[0]); i++)
		fprintf(out, "typealias integer { size = %u; align = 8; %s%s } := %s%u%s;\n", bits,
			integers[i][1], order, integers[i][0], bits, be);
	if (bits >= 32)
		fprintf(out, "typealias floating_point { exp_dig = %d; mant_dig = %d; align = 8;%s "
			"} := f%u%s;\n", bits == 32 ? 8 : 11, bits == 32 ? 24 : 53, order,
			bits, be);
}

/* These follow the trace block, at which Trace Compass forgets the labels of earlier ones. */
static void print_bool_alias(FILE *out, unsigned int bits, bool big_endian)
{
	const char *be = order_suffix(big_endian);

	fprintf(out, "typealias enum : u%u%s { \"false\" = 0, \"true\" = 1 ... %llu }", bits, be,
		(1ULL << bits) - 1);
	fprintf(out, " := bool%u%s;\n", bits, be);
}

/* Kernel code passes errors negated, and programs do not. */
static void print_errno_alias(FILE *out, bool big_endian)
{
	fprintf(out, "typealias enum : s32%s {\n\t\"OK\" = 0", order_suffix(big_endian));
	for (int code = 1; code <= CTF_LAST_ERRNO; code++) {
		const char *name = strerrorname_np(code);

		if (name)
			fprintf(out, ",\n\t\"%s\" = %d, \"-%s\" = -%d", name, code, name, code);
	}
	fprintf(out, "\n} := errno32%s;\n\n", order_suffix(big_endian));
}

static void print_setting(FILE *out, const char *key, const char *text)
{
	if (!text)
		return;
	fprintf(out, "\t%s = \"", key);
	print_text(out, text);
	fputs("\";\n", out);
}

static void print_preamble(FILE *out, const struct ctf_trace *trace)
{
	int64_t seconds = evring_ctf_first_offset(trace) / NSEC_PER_SEC;
	int64_t rest = evring_ctf_first_offset(trace) % NSEC_PER_SEC;
	char uuid[UUID_STR_LEN];

	fputs("/* CTF 1.8 */\n\n", out);
	/* Readers ignore the scheme fields and would misread, but they quote a syntax error. */
	if (trace->seal.schemes.of[EVRING_ENCRYPTION])
		fputs("trace encrypted_so_use_evring_convert_to_ctf_with_decrypt;\n\n", out);
	else if (trace->seal.schemes.of[EVRING_COMPRESSION])
		fputs("trace compressed_so_use_evring_convert_to_ctf;\n\n", out);
	fputs("typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; }"
	      " := c8;\n", out);
	for (unsigned int bits = 8; bits <= 64; bits *= 2) {
		print_aliases(out, bits, false);
		if (bits > 8)
			print_aliases(out, bits, true);
	}
	uuid_unparse_lower(trace->uuid, uuid);
	fprintf(out, "\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tuuid = \"%s\";\n"
		"\tbyte_order = le;\n%s};\n\n", uuid, packet_header);

	/* Trace Compass picks by tracer_name how it expects kernel events to be named. */
	fputs("env {\n\tdomain = \"kernel\";\n\ttracer_name = \"perf\";\n"
	      "\tproducer = \"evring\";\n", out);
	print_setting(out, "hostname", trace->host);
	print_setting(out, "kernel_release", trace->kernel);

	/* Only the seconds may be negative. */
	if (rest < 0) {
		rest += NSEC_PER_SEC;
		seconds--;
	}
	fprintf(out, "};\n\nclock {\n\tname = monotonic;\n\tfreq = %d;\n\toffset_s = %" PRId64
		";\n\toffset = %" PRId64 ";\n\tabsolute = %s;\n};\n\n", NSEC_PER_SEC, seconds,
		rest, trace->has_epoch ? "true" : "false");
	for (unsigned int bits = 8; bits <= 32; bits *= 2) {
		print_bool_alias(out, bits, false);
		if (bits > 8)
			print_bool_alias(out, bits, true);
	}
	fputs(stream_types, out);
}

static void print_marker(FILE *out, const char *name, uint32_t channel, uint32_t id,
			 const char *fields)
{
	fprintf(out, "event {\n\tname = \"evring:%s\";\n\tid = %u;\n\tstream_id = %u;\n"
		"\tfields := struct {%s };\n};\n\n", name, id, channel, fields);
}

static void print_stream(FILE *out, const struct ctf_channel *channel, uint32_t number)
{
	const bool wide = channel->has & CTF_WIDE_IDS;
	const struct {
		uint32_t bit;
		const char *declaration;
	} context[] = {
		{ EVRING_CONTEXT_TID, wide ? "s64 _tid" : "s32 _tid" },
		{ EVRING_CONTEXT_PID, wide ? "s64 _pid" : "s32 _pid" },
		{ EVRING_CONTEXT_COMM, "c8 _comm[16]" },
		{ EVRING_CONTEXT_IRQ, "x8 _irq" },
		{ EVRING_CONTEXT_PREEMPT, "u8 _preempt" },
		{ EVRING_CONTEXT_STACK, "u16 _stack_len;\n\t\tx64 _stack[_stack_len]" },
		{ EVRING_HAS_DURATION, "u64 _duration" },
		{ EVRING_HAS_SUBSTREAM, "u64 _substream" },
	};

	fprintf(out, "stream {\n\tid = %u;\n\tpacket.context := struct packet_context;\n"
		"\tevent.header := struct event_header;\n", number);
	if (evring_ctf_context_size(channel->has)) {
		fputs("\tevent.context := struct {\n", out);
		for (size_t i = 0; i < sizeof(context) / sizeof(context[0]); i++)
			if (channel->has & context[i].bit)
				fprintf(out, "\t\t%s;\n", context[i].declaration);
		fputs("\t};\n", out);
	}
	fputs("};\n\n", out);
	print_marker(out, "end", number, EVRING_ID_MARKER, "");
	if (channel->converted)
		print_marker(out, "loss", number, CTF_ID_LOSS, " u64 _since;");
}

static void print_alias(FILE *out, const struct ctf_type *type)
{
	fputs(type->kind, out);
	if (type->bits)
		fprintf(out, "%u%s", type->bits, order_suffix(type->big_endian && type->bits > 8));
}

static void print_declarator(FILE *out, const char *name, const char *length, unsigned int count)
{
	fprintf(out, " _%s", name);
	if (length)
		fprintf(out, "[_%s]", length);
	else if (count)
		fprintf(out, "[%u]", count);
	fputc(';', out);
}

static void indent(FILE *out, unsigned int depth)
{
	while (depth--)
		fputc('\t', out);
}

/* Trace Compass refuses a second label for a value, and a second value for a label. */
static int print_label(FILE *out, struct evring_table *seen, const struct evring_label *label,
		       const struct ctf_type *type)
{
	uint64_t value = label->value;
	char *name = calloc(1, label->size + 1 + sizeof(value));
	size_t before = seen->count;
	bool has_room = name;

	if (name) {
		evring_spell_label_name(name, label);
		/* Longer than a number, the key of a name is never that of one. */
		has_room = evring_table_get(seen, &value, sizeof(value), 1, "labels") &&
			   evring_table_get(seen, name, label->size + sizeof(value), 1, "labels");
	}
	if (has_room && seen->count == before + 2) {
		fputs(before ? ", \"" : " \"", out);
		print_text(out, name);
		if (*type->kind == 's')
			fprintf(out, "\" = %" PRId64,
				evring_sign_extend(value, type->bits / 8 ?: 1));
		else
			fprintf(out, "\" = %" PRIu64, value);
	}
	free(name);
	return has_room ? 0 : -ENOMEM;
}

/* Both readers take a number above 63 bits for a negative one. */
static bool can_declare(const struct evring_label *label, const struct ctf_type *type)
{
	return type->bits < 64 ? !(label->value >> type->bits) :
	       *type->kind == 's' ? label->value != 1ULL << 63 : !(label->value >> 63);
}

static bool is_enum(const struct evring_meaning *meaning, const struct ctf_type *type)
{
	for (unsigned int i = 0; meaning->kind == EVRING_MEANS_ENUM && i < meaning->nr_labels; i++)
		if (can_declare(&meaning->labels[i], type))
			return true;
	return false;
}

static int print_enum(FILE *out, const struct evring_meaning *meaning, const struct ctf_type *type)
{
	struct evring_table seen = {};
	int err = 0;

	fputs("enum : ", out);
	print_alias(out, type);
	fputs(" {", out);
	for (unsigned int i = 0; i < meaning->nr_labels && !err; i++)
		if (can_declare(&meaning->labels[i], type))
			err = print_label(out, &seen, &meaning->labels[i], type);
	fputs(" }", out);
	evring_table_clear(&seen, NULL);
	return err;
}

static int print_members(struct printer *printer, unsigned int first, unsigned int end,
			 unsigned int depth);

static int print_field(struct printer *printer, struct ctf_scope *scope, unsigned int index,
		       unsigned int depth)
{
	const struct evring_field *field = &printer->class->fields[index];
	const char *name = printer->names[index], *length = NULL;
	const char *be = order_suffix(printer->big_endian);
	bool is_struct = field->encoding == EVENTHEADER_ENCODING_STRUCT;
	struct ctf_type type = is_struct ? (struct ctf_type){} :
					   evring_ctf_type_of(field, printer->big_endian);
	FILE *out = printer->out;

	if (field->array ? field->array == EVENTHEADER_VAR_ARRAY : type.counted) {
		length = evring_ctf_unique_name(scope, name, "_len");
		if (!length)
			return -ENOMEM;
		indent(out, depth);
		fprintf(out, "u16%s _%s;\n", be, length);
	}
	indent(out, depth);
	if (is_struct) {
		fputs("struct {\n", out);
		if (print_members(printer, index + 1, field->end, depth + 1))
			return -ENOMEM;
		indent(out, depth);
		fputc('}', out);
	} else if (field->array && (type.counted || type.count)) {
		fputs("struct { ", out);
		if (type.counted)
			fprintf(out, "u16%s _len; ", be);
		print_alias(out, &type);
		print_declarator(out, "value", type.counted ? "len" : NULL, type.count);
		fputs(" }", out);
	} else if (!type.counted && is_enum(&printer->class->meanings[index], &type)) {
		if (print_enum(out, &printer->class->meanings[index], &type))
			return -ENOMEM;
	} else {
		print_alias(out, &type);
	}
	print_declarator(out, name, length, field->array ? field->count : type.count);
	fputc('\n', out);
	return 0;
}

static int print_bytes(FILE *out, struct ctf_scope *scope, const char *text)
{
	const char *name = evring_ctf_unique_name(scope, text, "");
	const char *length = name ? evring_ctf_unique_name(scope, name, "_len") : NULL;

	if (!length)
		return -ENOMEM;
	fprintf(out, "\t\tu16 _%s;\n\t\tx8 _%s[_%s];\n", length, name, length);
	return 0;
}

#define TOP_DEPTH 2

static int print_members(struct printer *printer, unsigned int first, unsigned int end,
			 unsigned int depth)
{
	const struct evring_class *class = printer->class;
	const char **names = printer->names;
	struct ctf_scope scope = {};
	unsigned int i;
	int err = 0;

	/* Users' own names come first, so that no made-up name displaces one. */
	for (i = first; i < end; i = class->fields[i].end)
		names[i] = evring_ctf_claim_name(&scope, class->field_names[i].text);
	for (i = first; i < end && !err; i = class->fields[i].end) {
		if (names[i] && !*names[i])
			names[i] = evring_ctf_unique_name(&scope, class->field_names[i].text, "");
		err = names[i] ? print_field(printer, &scope, i, depth) : -ENOMEM;
	}
	if (!err && depth == TOP_DEPTH && class->flags & EVRING_CLASS_EXTENSIONS)
		err = print_bytes(printer->out, &scope, "extensions");
	if (!err && depth == TOP_DEPTH && class->flags & EVRING_CLASS_TRAILER)
		err = print_bytes(printer->out, &scope, "trailer");
	evring_ctf_scope_release(&scope);
	return err;
}

static int print_event(struct printer *printer, const struct ctf_class *described, uint32_t has)
{
	static const uint8_t syslog_levels[] = { 14, 2, 3, 4, 6, 14 };
	const struct evring_class *class = described->class;
	bool big_endian = evring_is_big_endian(&class->header);
	uint8_t level = class->names.level;
	FILE *out = printer->out;
	int err;

	for (unsigned int i = 0; i < class->nr_fields && !printer->has_errno[big_endian]; i++) {
		printer->has_errno[big_endian] =
			class->fields[i].encoding == EVENTHEADER_ENCODING_VALUE32 &&
			class->fields[i].format == EVENTHEADER_FORMAT_ERRNO;
		if (printer->has_errno[big_endian])
			print_errno_alias(out, big_endian);
	}

	fputs("event {\n\tname = \"", out);
	print_text(out, class->names.provider);
	fputc(':', out);
	print_text(out, class->names.event);
	fprintf(out, "\";\n\tid = %u;\n\tstream_id = %u;\n", described->entry->id,
		described->entry->channel);
	if (has & EVRING_HAS_LEVEL)
		fprintf(out, "\tloglevel = %u;\n",
			syslog_levels[level > EVRING_VERBOSE ? 0 : level]);
	if (class->nr_activity_ids)
		fprintf(out, "\tcontext := struct { x8 _activity[16];%s };\n",
			class->nr_activity_ids > 1 ? " x8 _related_activity[16];" : "");

	printer->class = class;
	printer->big_endian = big_endian;
	printer->names = calloc(class->nr_fields + 1, sizeof(*printer->names));
	if (!printer->names)
		return -ENOMEM;
	fputs("\tfields := struct {\n", out);
	err = print_members(printer, 0, class->nr_fields, TOP_DEPTH);
	fputs("\t};\n};\n\n", out);
	free(printer->names);
	return err;
}

int evring_ctf_print_metadata(const void *data, FILE *out)
{
	const struct ctf_trace *trace = data;
	char *text = NULL;
	size_t size = 0;
	struct printer printer = {};
	int err = 0;

	if (trace->is_ctf2)
		return evring_ctf_print_fragments(trace, out);
	printer.out = open_memstream(&text, &size);
	if (!printer.out)
		return evring_no_memory();
	print_preamble(printer.out, trace);
	for (uint32_t i = 0; i < trace->nr_channels; i++)
		print_stream(printer.out, &trace->channels[i], i);
	for (uint32_t i = 0; i < trace->nr_classes && !err; i++)
		err = print_event(&printer, trace->classes[i],
				  trace->channels[trace->classes[i]->entry->channel].has);
	err |= ferror(printer.out);
	err |= fclose(printer.out);
	if (!err) {
		fwrite(text, size, 1, out);
		fprintf(out, CTF_METADATA_END, trace->nr_classes, libdeflate_crc32(0, text, size));
	}
	free(text);
	return err ? evring_no_memory() : 0;
}
