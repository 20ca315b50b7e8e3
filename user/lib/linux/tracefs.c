// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <event-parse.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <shared/tracepoint.h>
#include "base/error.h"
#include "linux/tracefs.h"
#include "model/value.h"

#define MAX_FORMAT_SIZE	(256 << 10)
#define MAX_FIELDS	1024

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool is_word_size(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct evring_tracepoint_field locate(const struct tep_format_field *source)
{
	struct evring_tracepoint_field field = { .offset = source->offset, .size = source->size };
	bool array = source->flags & TEP_FIELD_IS_ARRAY;
	unsigned int unit = array ? source->elementsize : field.size;

	if (field.size == 4 && starts_with(source->type, "__data_loc"))
		field.place = EVRING_PLACE_DATA_LOC;
	else if (field.size == 4 && starts_with(source->type, "__rel_loc"))
		field.place = EVRING_PLACE_REL_LOC;
	else if (!field.size)
		field.place = EVRING_PLACE_REST;

	if (field.place != EVRING_PLACE_FIXED ? !array : unit && field.size % unit)
		unit = 1;
	field.unit = is_word_size(unit) ? unit : 1;
	/* libtraceevent takes arrays of u8, such as addresses, for strings too. */
	field.text = (array || field.place != EVRING_PLACE_FIXED) &&
		     strstr(source->type, "char") && !strstr(source->type, "unsigned char") &&
		     !strchr(source->type, '*');
	return field;
}

/* Whether @format has "name=%lx", "name %p" or the like. */
static bool prints_in_hex(const char *format, const char *name)
{
	for (const char *at = format; at && *name && (at = strstr(at, name)); at++) {
		const char *next = at + strlen(name);

		if (at > format && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
			continue;
		next += strspn(next, "=: ");
		next += starts_with(next, "0x") ? 2 : 0;
		if (*next != '%')
			continue;
		next += 1 + strspn(next + 1, "#0123456789hlLz");
		return *next == 'x' || *next == 'X' || *next == 'p';
	}
	return false;
}

static uint8_t number_format(const struct tep_format_field *source, unsigned int unit,
			     const char *print_format)
{
	if (strchr(source->type, '*') || prints_in_hex(print_format, source->name))
		return EVENTHEADER_FORMAT_HEX;
	if (unit == 4 && !strcmp(source->type, "pid_t"))
		return EVENTHEADER_FORMAT_PID;
	if (unit == 1 && !strcmp(source->type, "bool"))
		return EVENTHEADER_FORMAT_BOOL;
	return source->flags & TEP_FIELD_IS_SIGNED ? EVENTHEADER_FORMAT_SIGNED :
						     EVENTHEADER_FORMAT_UNSIGNED;
}

static uint8_t *define(uint8_t *out, const struct tep_format_field *source,
		       const struct evring_tracepoint_field *field, const char *print_format,
		       bool big_endian)
{
	uint8_t array = field->place != EVRING_PLACE_FIXED ? EVENTHEADER_VAR_ARRAY :
			field->size != field->unit ? EVENTHEADER_CONST_ARRAY : 0;

	out = mempcpy(out, source->name, strlen(source->name) + 1);
	if (field->text) {
		*out = EVENTHEADER_ENCODING_ZSTRING8;
		return out + 1;
	}
	*out++ = (EVENTHEADER_ENCODING_VALUE8 + __builtin_ctz(field->unit)) | array |
		 EVENTHEADER_HAS_FORMAT;
	*out++ = number_format(source, field->unit, print_format);
	if (array != EVENTHEADER_CONST_ARRAY)
		return out;
	evring_put16(out, field->size / field->unit, big_endian);
	return out + 2;
}

static struct evring_class *make_class(struct evring_tracefs_event *event,
				       const struct tep_event *tep_event, const char *print_format,
				       struct evring_raw *raw)
{
	struct evring_tracepoint_field *field = event->fields;
	uint8_t *metadata = malloc(raw->metadata_size), *out = metadata;
	char tracepoint[EVENTHEADER_NAME_MAX + 1];
	struct evring_class *class;

	if (!metadata) {
		evring_no_memory();
		return NULL;
	}
	out = mempcpy(out, tep_event->name, strlen(tep_event->name) + 1);
	for (const struct tep_format_field *at = tep_event->format.fields; at; at = at->next) {
		*field = locate(at);
		out = define(out, at, field++, print_format, evring_is_big_endian(&raw->header));
	}
	raw->metadata = metadata;
	raw->metadata_size = out - metadata;
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", tep_event->system, EVRING_INFO);
	class = evring_class_new(tracepoint, raw);
	free(metadata);
	return class;
}

static struct evring_tracefs_event *map_event(const struct tep_event *tep_event,
					      const char *print_format, bool big_endian,
					      unsigned int long_size)
{
	const struct tep_format_field *first = tep_event->format.fields;
	size_t metadata_size = strlen(tep_event->name) + 1, count = 0;
	struct evring_raw raw = { .header.level = EVRING_INFO, .class_flags = EVRING_CLASS_KERNEL };
	struct evring_tracefs_event *event;
	bool sound = true;

	for (const struct tep_format_field *at = first; at && sound; at = at->next, count++) {
		sound = at->name && at->type && (unsigned int)(at->offset | at->size) <= UINT16_MAX;
		metadata_size += sound ? strlen(at->name) + 5 : 0;
	}
	if (!sound || count > MAX_FIELDS || metadata_size > UINT16_MAX) {
		evring_fail(E2BIG, "the tracepoint %s:%s has too many or too large fields",
			    tep_event->system, tep_event->name);
		return NULL;
	}
	event = calloc(1, sizeof(*event) + count * sizeof(event->fields[0]));
	if (event)
		event->name = strdup(tep_event->name);
	if (!event || !event->name) {
		free(event);
		evring_no_memory();
		return NULL;
	}
	event->id = tep_event->id;
	if (first && !strcmp(first->name, "eventheader_flags")) {
		event->eventheader_offset = first->offset;
		return event;
	}

	raw.metadata_size = metadata_size;
	raw.header.flags = EVENTHEADER_FLAG_EXTENSION |
			   (big_endian ? 0 : EVENTHEADER_FLAG_LITTLE_ENDIAN) |
			   (long_size == 8 ? EVENTHEADER_FLAG_POINTER64 : 0);
	event->class = make_class(event, tep_event, print_format, &raw);
	if (event->class)
		return event;
	evring_tracefs_free(event);
	return NULL;
}

#define WORD	"[A-Za-z_][A-Za-z0-9_]*"
#define MORE	"( " WORD "| ?\\*(const)?)"
#define TYPE	WORD "(" MORE "| __attribute__\\(\\(" WORD "\\)\\))*"
#define LENGTH	"(\\[[-A-Za-z0-9_ ()+*/<]*\\])?"
#define NUMBER	"[0-9]{1,5}"
#define FIELD	"\tfield:" TYPE "(" MORE "\\[\\] " WORD "| " WORD LENGTH ");\toffset:" NUMBER ";" \
		"\tsize:" NUMBER ";\tsigned:[01];\n"

static regex_t grammar;
static int grammar_error;

static void compile_grammar(void)
{
	grammar_error = regcomp(&grammar, "^name: [A-Za-z0-9_]+\nID: " NUMBER "\nformat:\n"
				"(" FIELD ")+\n(" FIELD ")*\nprint fmt: \"\"\n$",
				REG_EXTENDED | REG_NOSUB);
}

static bool is_well_formed(const char *declarations)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, compile_grammar);
	/* libtraceevent turns some words that end so into quoted strings. */
	return !grammar_error && !regexec(&grammar, declarations, 0, NULL, 0) &&
	       !strstr(declarations, "_PR_FMT");
}

/*
 * libtraceevent is not made for hostile text, and leaks on it. So it gets only
 * declarations that look like the kernel's, and none of the print format's C.
 */
struct evring_tracefs_event *evring_tracefs_parse(const char *system, const char *text, size_t size,
						  bool big_endian, unsigned int long_size)
{
	struct evring_tracefs_event *event = NULL;
	struct tep_handle *tep = tep_alloc();
	char *whole = size <= MAX_FORMAT_SIZE ? strndup(text, size) : NULL, *declarations = NULL;
	const char *print_format = whole ? strstr(whole, "\nprint fmt:") : NULL;
	struct tep_event *tep_event = NULL;
	int length = -1;

	if (tep && print_format)
		length = asprintf(&declarations, "%.*s\nprint fmt: \"\"\n",
				  (int)(print_format - whole), whole);
	if (length >= 0) {
		tep_set_long_size(tep, long_size);
		if (!is_well_formed(declarations) ||
		    tep_parse_format(tep, &tep_event, declarations, length, system))
			tep_event = NULL;
		free(declarations);
	}
	if (tep_event)
		event = map_event(tep_event, print_format, big_endian, long_size);
	else
		evring_fail(EBADMSG, "the format of a tracepoint of '%s' is malformed", system);
	tep_free(tep);
	free(whole);
	return event;
}

void evring_tracefs_free(struct evring_tracefs_event *event)
{
	if (!event)
		return;
	free(event->class);
	free(event->name);
	free(event);
}

long evring_tracefs_payload(const struct evring_tracefs_event *event, const uint8_t *record,
			    size_t size, uint8_t *payload, size_t capacity)
{
	return evring_tracepoint_payload(event->fields, event->class->nr_fields,
					 evring_is_big_endian(&event->class->header), record, size,
					 payload, capacity);
}

static const struct {
	uint8_t irq, common_flag;
} irq_flags[] = {
	{ EVRING_IRQ_OFF, 0x01 }, { EVRING_IRQ_HARD, 0x08 }, { EVRING_IRQ_SOFT, 0x10 },
	{ EVRING_IRQ_NMI, 0x40 },
};

uint8_t evring_tracefs_irq(uint8_t common_flags)
{
	uint8_t irq = 0;

	for (size_t i = 0; i < sizeof(irq_flags) / sizeof(irq_flags[0]); i++)
		irq |= common_flags & irq_flags[i].common_flag ? irq_flags[i].irq : 0;
	return irq;
}

uint8_t evring_tracefs_common_flags(uint8_t irq)
{
	uint8_t common_flags = 0;

	for (size_t i = 0; i < sizeof(irq_flags) / sizeof(irq_flags[0]); i++)
		common_flags |= irq & irq_flags[i].irq ? irq_flags[i].common_flag : 0;
	return common_flags;
}
