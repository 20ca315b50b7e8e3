// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/ftrace/declare.h"
#include "model/label.h"

static const char eventheader_fields[] =
	"\tfield:u8 eventheader_flags;\toffset:8;\tsize:1;\tsigned:0;\n"
	"\tfield:u8 version;\toffset:9;\tsize:1;\tsigned:0;\n"
	"\tfield:u16 id;\toffset:10;\tsize:2;\tsigned:0;\n"
	"\tfield:u16 tag;\toffset:12;\tsize:2;\tsigned:0;\n"
	"\tfield:u8 opcode;\toffset:14;\tsize:1;\tsigned:0;\n"
	"\tfield:u8 level;\toffset:15;\tsize:1;\tsigned:0;\n\n"
	"print fmt: \"eventheader_flags=%u version=%u id=%u tag=%u opcode=%u level=%u\", "
	"REC->eventheader_flags, REC->version, REC->id, REC->tag, REC->opcode, REC->level\n";

bool evring_ftrace_is_identifier(const char *name)
{
	const char *allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

	return *name && !name[strspn(name, allowed)];
}

static bool is_text(const struct evring_field *field)
{
	return field->encoding == EVENTHEADER_ENCODING_ZSTRING8;
}

static bool is_native_field(const struct evring_field *field)
{
	uint8_t format = field->format;

	if (is_text(field))
		return !field->array && !format;
	if (field->encoding < EVENTHEADER_ENCODING_VALUE8 ||
	    field->encoding > EVENTHEADER_ENCODING_VALUE64)
		return false;
	return format <= EVENTHEADER_FORMAT_HEX ||
	       (!field->array && (format == EVENTHEADER_FORMAT_PID ||
				  format == EVENTHEADER_FORMAT_BOOL));
}

bool evring_ftrace_is_native(const struct evring_class *class)
{
	if (class->flags != EVRING_CLASS_KERNEL || class->nr_activity_ids ||
	    evring_is_big_endian(&class->header) || class->names.level != EVRING_INFO ||
	    class->names.keyword || !evring_ftrace_is_identifier(class->name.raw))
		return false;
	for (unsigned int i = 0; i < class->nr_fields; i++)
		if (!is_native_field(&class->fields[i]) ||
		    class->field_names[i].nr_attributes ||
		    !evring_ftrace_is_identifier(class->field_names[i].text))
			return false;
	return true;
}

/* Readers' handlers for the scheduler take task names to be arrays. */
static bool is_comm(const struct evring_class *class, const struct evring_field *field)
{
	return is_text(field) && class->flags & EVRING_CLASS_KERNEL &&
	       !strcmp(class->names.provider, "sched") &&
	       strstr(evring_field_name(class, field), "comm");
}

/* Its size in the fixed part of a record, or 0 if that holds only its location. */
static size_t fixed_size(const struct evring_class *class, const struct evring_field *field)
{
	if (is_text(field))
		return is_comm(class, field) ? EVRING_COMM_SIZE : 0;
	return (size_t)evring_unit_size(field->encoding) * (field->array ? field->count : 1);
}

static bool shows_string(const struct evring_class *class, const struct evring_field *field,
			 enum ftrace_form form)
{
	return form == FTRACE_WITH_SYMBOLS && field->encoding == EVENTHEADER_ENCODING_VALUE64 &&
	       evring_meaning_of(class, field)->kind == EVRING_MEANS_STRING;
}

static size_t declare_field(FILE *out, const struct evring_class *class,
			    const struct evring_field *field, enum ftrace_form form, size_t offset)
{
	bool is_signed = field->format == EVENTHEADER_FORMAT_SIGNED ||
			 field->format == EVENTHEADER_FORMAT_PID;
	unsigned int unit = evring_unit_size(field->encoding);
	size_t size = fixed_size(class, field);

	fputs(size ? "\tfield:" : "\tfield:__data_loc ", out);
	if (is_text(field))
		fputs("char", out);
	else if (shows_string(class, field, form))
		fputs("const char *", out);
	else if (field->format > EVENTHEADER_FORMAT_HEX)
		fputs(is_signed ? "pid_t" : "bool", out);
	else
		fprintf(out, "%c%u", is_signed ? 's' : 'u', 8 * unit);
	fprintf(out, "%s %s", size ? "" : "[]", evring_field_name(class, field));
	if (size && (field->array || is_text(field)))
		fprintf(out, "[%zu]", size / unit);
	size = size ?: sizeof(uint32_t);
	fprintf(out, ";\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", offset, size, is_signed);
	return offset + size;
}

static const char *conversion(const struct evring_field *field)
{
	static const char *const by_size[][3] = {
		{ "%hhu", "%hhd", "0x%hhx" }, { "%hu", "%hd", "0x%hx" }, { "%u", "%d", "0x%x" },
		{ "%llu", "%lld", "0x%llx" },
	};
	int column = field->format == EVENTHEADER_FORMAT_HEX ? 2 :
		     field->format == EVENTHEADER_FORMAT_SIGNED ||
		     field->format == EVENTHEADER_FORMAT_PID;

	if (is_text(field) || field->array)
		return "%s";
	return by_size[field->encoding - EVENTHEADER_ENCODING_VALUE8][column];
}

/* The conversions for a meaning that readers can show, or NULL. */
static const char *meaning_conversion(const struct evring_class *class,
				      const struct evring_field *field, enum ftrace_form form)
{
	if (!evring_is_fixed(field->encoding))
		return NULL;
	switch (evring_meaning_of(class, field)->kind) {
	case EVRING_MEANS_ENUM:
	case EVRING_MEANS_FLAGS:
		return "%s";
	case EVRING_MEANS_DEV:
		return "%u:%u";
	case EVRING_MEANS_MAC:
		return "%pM";
	case EVRING_MEANS_IP:
		return field->count == 4 ? "%pI4" : "%pI6c";
	case EVRING_MEANS_SYMBOL:
		return form == FTRACE_WITH_SYMBOLS ? "%pS" : NULL;
	default:
		return shows_string(class, field, form) ? "%s" : NULL;
	}
}

/* Among flags, a name for one value of several bits, or for none set, is a conversion by itself. */
static bool is_choice(const struct evring_meaning *meaning, const struct evring_label *label)
{
	return meaning->kind == EVRING_MEANS_FLAGS && (label->mask || !label->value) &&
	       label->size <= EVRING_MAX_SYMBOL;
}

static void print_choice_conversions(FILE *out, const struct evring_meaning *meaning)
{
	for (unsigned int i = 0; i < meaning->nr_labels; i++)
		if (is_choice(meaning, &meaning->labels[i]))
			fputs("%s", out);
}

static void print_name(FILE *out, const struct evring_label *label)
{
	char text[EVRING_MAX_SYMBOL];

	fwrite(text, 1, evring_spell_label_name(text, label) - text, out);
}

/* Return whether there are choices. */
static bool print_flags_start(FILE *out, const char *name, const struct evring_meaning *meaning)
{
	unsigned long long chosen = 0;
	bool has_choices = false;

	for (unsigned int i = 0; i < meaning->nr_labels; i++) {
		const struct evring_label *label = &meaning->labels[i];

		if (!is_choice(meaning, label))
			continue;
		if (label->mask)
			fprintf(out, ", (REC->%s & 0x%llx) == 0x%llx ? \"", name, label->mask,
				label->value);
		else
			fprintf(out, ", REC->%s == 0 ? \"", name);
		print_name(out, label);
		fputs(label->value ? "|\" : \"\"" : "\" : \"\"", out);
		chosen |= label->value;
		has_choices = true;
	}
	if (has_choices)
		fprintf(out, ", __print_flags(REC->%s & 0x%llx, \"|\"", name, ~chosen);
	else
		fprintf(out, ", REC->%1$s ? __print_flags(REC->%1$s, \"|\"", name);
	return has_choices;
}

static void print_table(FILE *out, const char *name, const struct evring_meaning *meaning)
{
	bool are_flags = meaning->kind == EVRING_MEANS_FLAGS, has_choices = false;

	if (are_flags)
		has_choices = print_flags_start(out, name, meaning);
	else
		fprintf(out, ", __print_symbolic(REC->%s", name);
	for (unsigned int i = 0; i < meaning->nr_labels; i++) {
		const struct evring_label *label = &meaning->labels[i];

		if (label->size > EVRING_MAX_SYMBOL || is_choice(meaning, label))
			continue;
		fprintf(out, ", { 0x%llx, \"", label->value);
		print_name(out, label);
		fputs("\" }", out);
	}
	fputs(are_flags ? ", { -1, \"\" })" : ")", out);
	/* Of no flags, libtraceevent would print nothing. */
	if (are_flags && !has_choices)
		fputs(" : \"0\"", out);
}

static void print_argument(FILE *out, const struct evring_class *class,
			   const struct evring_field *field, enum ftrace_form form)
{
	unsigned int unit = evring_unit_size(field->encoding);
	const struct evring_meaning *meaning = evring_meaning_of(class, field);
	const char *name = evring_field_name(class, field);
	bool shown = meaning_conversion(class, field, form);

	if (shown && (meaning->kind == EVRING_MEANS_ENUM || meaning->kind == EVRING_MEANS_FLAGS))
		print_table(out, name, meaning);
	else if (shown && meaning->kind == EVRING_MEANS_DEV)
		fprintf(out, ", REC->%s >> 20, REC->%s & 0xfffff", name, name);
	else if (shown)
		fprintf(out, ", REC->%s", name);
	else if (field->count)
		fprintf(out, ", __print_array(REC->%s, %u, %u)", name, field->count, unit);
	else if (field->array)
		fprintf(out, ", __print_hex(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
			name, name);
	else
		fprintf(out, fixed_size(class, field) ? ", REC->%s" : ", __get_str(%s)", name);
}

void evring_ftrace_declare(FILE *out, const struct evring_class *class, enum ftrace_form form)
{
	size_t offset = sizeof(struct ftrace_common);

	fputs(FTRACE_COMMON_FIELDS, out);
	if (form == FTRACE_EVENTHEADER) {
		fputs(eventheader_fields, out);
		return;
	}
	for (unsigned int i = 0; i < class->nr_fields; i++)
		offset = declare_field(out, class, &class->fields[i], form, offset);
	fputs("\nprint fmt: \"", out);
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		const char *shown = meaning_conversion(class, field, form);

		fprintf(out, "%s%s=", i ? " " : "", evring_field_name(class, field));
		if (shown)
			print_choice_conversions(out, evring_meaning_of(class, field));
		fputs(shown ?: conversion(field), out);
	}
	fputc('"', out);
	for (unsigned int i = 0; i < class->nr_fields; i++)
		print_argument(out, class, &class->fields[i], form);
	fputc('\n', out);
}

size_t evring_ftrace_native_record(const struct evring_event *event, uint8_t *record,
				   size_t capacity)
{
	const struct evring_class *class = event->class;
	size_t at = sizeof(struct ftrace_common), end = at;
	struct evring_walk walk = {};
	enum evring_step step;

	for (unsigned int i = 0; i < class->nr_fields; i++)
		end += fixed_size(class, &class->fields[i]) ?: sizeof(uint32_t);
	if (end > capacity)
		return 0;
	memset(record + at, 0, end - at);

	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_skim(&walk)) > EVRING_STEP_SHORT) {
		size_t fixed = fixed_size(class, walk.field), size;

		if (step == EVRING_STEP_ARRAY_END || !walk.value)
			continue;
		size = walk.size + is_text(walk.field);
		if (size > (fixed ?: capacity - end))
			return 0;
		memcpy(record + (fixed ? at : end), walk.value, size);
		if (!fixed) {
			memcpy(record + at, &(uint32_t){ size << 16 | end }, sizeof(uint32_t));
			end += size;
		}
		at += fixed ?: sizeof(uint32_t);
	}
	return end;
}
