// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <event-parse.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <shared/tracepoint.h>
#include <shared/tracepoint_fields.h>
#include "base/error.h"
#include "linux/tracefs.h"
#include "model/value.h"

#define MAX_FORMAT_SIZE	(256 << 10)
#define MAX_FIELDS	1024

static struct evring_kernel_field describe(const struct tep_format_field *field)
{
	return (struct evring_kernel_field){
		.type = field->type,
		.name = field->name,
		.offset = field->offset,
		.size = field->size,
		.element_size = field->elementsize,
		.is_array = field->flags & TEP_FIELD_IS_ARRAY,
		.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
	};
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
		struct evring_kernel_field source = describe(at);

		out = evring_tracepoint_define(out, field++, &source, print_format,
					       evring_is_big_endian(&raw->header));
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
		metadata_size += sound ? strlen(at->name) + EVRING_DEFINITION_EXTRA : 0;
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
