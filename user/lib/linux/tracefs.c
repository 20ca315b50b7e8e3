// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <event-parse.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <shared/tracepoint.h>
#include "base/error.h"
#include "linux/tracefs.h"
#include "linux/tracefs_field.h"
#include "model/value.h"

#define MAX_FORMAT_SIZE	(256 << 10)
#define MAX_FIELDS	1024
#define PRINT_FORMAT	"\nprint fmt:"

static int make_class(struct evring_tracefs_event *event, const struct tep_event *tep_event,
		      const struct evring_tracefs_definition *definition)
{
	char tracepoint[EVENTHEADER_NAME_MAX + 1];
	struct evring_raw raw = {
		.header.flags = EVENTHEADER_FLAG_EXTENSION |
				(definition->big_endian ? 0 : EVENTHEADER_FLAG_LITTLE_ENDIAN) |
				(definition->long_size == 8 ? EVENTHEADER_FLAG_POINTER64 : 0),
		.header.level = EVRING_INFO,
		.class_flags = EVRING_CLASS_KERNEL,
		.metadata = definition->metadata.data,
		.metadata_size = definition->metadata.size,
	};

	if (definition->metadata.failed || definition->copies.failed)
		return evring_no_memory();
	if (definition->metadata.size > UINT16_MAX)
		return evring_fail(E2BIG, "the tracepoint %s:%s has too long names",
				   tep_event->system, tep_event->name);
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", tep_event->system, EVRING_INFO);
	event->class = evring_class_new(tracepoint, &raw);
	return event->class ? 0 : -errno;
}

static int define_fields(struct evring_tracefs_event *event, struct evring_print_format *format,
			 struct evring_tracefs_definition *definition)
{
	struct evring_field_use *use;
	int err;

	format->uses = calloc(format->event->format.nr_fields + 1, sizeof(*format->uses));
	if (!format->uses)
		return evring_no_memory();
	evring_print_format_read(format, definition->print_format);
	evring_buffer_put_string(&definition->metadata, format->event->name);
	use = format->uses;
	for (struct tep_format_field *at = format->event->format.fields; at; at = at->next, use++) {
		evring_tracefs_define(definition, at, use);
		definition->metadata.failed |= use->table.failed;
		free(use->table.data);
	}
	free(format->uses);
	err = make_class(event, format->event, definition);
	free(definition->metadata.data);
	event->fields = (struct evring_tracepoint_field *)definition->copies.data;
	event->nr_fields = definition->copies.size / sizeof(*event->fields);
	return err;
}

static bool are_sound(const struct tep_format_field *field)
{
	for (size_t count = 0; field; field = field->next)
		if (!field->name || !field->type || ++count > MAX_FIELDS ||
		    (unsigned int)(field->offset | field->size) > UINT16_MAX)
			return false;
	return true;
}

static struct evring_tracefs_event *map_event(struct evring_print_format *format,
					      struct evring_tracefs_definition *definition)
{
	const struct tep_format_field *first = format->event->format.fields;
	struct evring_tracefs_event *event;

	if (!are_sound(first)) {
		evring_fail(E2BIG, "the tracepoint %s:%s has too many or too large fields",
			    format->event->system, format->event->name);
		return NULL;
	}
	event = calloc(1, sizeof(*event));
	if (event)
		event->name = strdup(format->event->name);
	if (!event || !event->name) {
		free(event);
		evring_no_memory();
		return NULL;
	}
	event->id = format->event->id;
	if (first && !strcmp(first->name, "eventheader_flags")) {
		event->eventheader_offset = first->offset;
		return event;
	}
	if (!define_fields(event, format, definition))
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

/* In place, make each "char[][N] name" into what EVRING_STRING_ARRAY describes. */
static void mark_string_arrays(char *at)
{
	static const char marked[] = "char " EVRING_STRING_ARRAY "[]";

	while ((at = strstr(at, "char[]["))) {
		char *end = at + strlen("char[][");

		end += strspn(end, "0123456789");
		if (*end != ']' || end + 1 < at + strlen(marked))
			return;
		at = mempcpy(at, marked, strlen(marked));
		memmove(at, end + 1, strlen(end + 1) + 1);
	}
}

/*
 * libtraceevent is not made for hostile text, and leaks on it. So it gets only declarations that
 * look like the kernel's, and of the print format's C only what the running kernel gave.
 */
static struct tep_event *parse_declarations(struct tep_handle *tep, const char *system,
					    const char *declarations, bool is_isolated)
{
	struct tep_event *event = NULL;
	char *text;
	int length = asprintf(&text, "%s\nprint fmt: \"\"\n", declarations);

	if (length < 0)
		return NULL;
	if ((!is_isolated && !is_well_formed(text)) ||
	    tep_parse_format(tep, &event, text, length, system))
		event = NULL;
	free(text);
	return event;
}

struct evring_tracefs_event *evring_tracefs_parse(const char *system, const char *text, size_t size,
						  unsigned int flags)
{
	/* libtraceevent's parser keeps its state in globals. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	char *whole = size <= MAX_FORMAT_SIZE ? strndup(text, size) : NULL;
	char *print_format = whole ? strstr(whole, PRINT_FORMAT) : NULL;
	struct evring_print_format format = { .tep = tep_alloc() };
	struct evring_tracefs_definition definition = {
		.print_format = print_format ? print_format + strlen(PRINT_FORMAT) : NULL,
		.big_endian = flags & EVRING_TRACEFS_BIG_ENDIAN,
		.long_size = flags & EVRING_TRACEFS_32_BIT ? 4 : 8,
	};
	struct evring_tracefs_event *event = NULL;

	pthread_mutex_lock(&lock);
	if (format.tep && print_format) {
		*print_format = '\0';
		mark_string_arrays(whole);
		tep_set_long_size(format.tep, (int)definition.long_size);
		format.event = parse_declarations(format.tep, system, whole,
						  flags & EVRING_TRACEFS_ISOLATED);
		format.declarations = flags & (EVRING_TRACEFS_TRUSTED | EVRING_TRACEFS_ISOLATED) ?
				      whole : NULL;
	}
	if (format.event)
		event = map_event(&format, &definition);
	else
		evring_fail(EBADMSG, "the format of a tracepoint of '%s' is malformed", system);
	tep_free(format.tep);
	pthread_mutex_unlock(&lock);
	free(whole);
	return event;
}

void evring_tracefs_free(struct evring_tracefs_event *event)
{
	if (!event)
		return;
	free(event->class);
	free(event->fields);
	free(event->name);
	free(event);
}

long evring_tracefs_payload(const struct evring_tracefs_event *event, const uint8_t *record,
			    size_t size, uint8_t *payload, size_t capacity)
{
	return evring_tracepoint_payload(event->fields, event->nr_fields,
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
