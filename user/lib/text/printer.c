// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sink that writes an event as a line of text or of JSON. */
#include <stdlib.h>
#include "base/error.h"
#include "base/spell.h"
#include "model/class_map.h"
#include "model/label.h"
#include "model/symbols.h"
#include "model/value.h"
#include "text/fold.h"
#include "text/line.h"
#include "text/printer.h"

#define BUFFER_SIZE	(128 << 10)
#define TEXT_FLAGS	(EVRING_PRINT_BRIEF | EVRING_PRINT_RELATIVE | EVRING_PRINT_DELTA)

/* So that text and JSON each get their own code, without tests of @json. */
#define SPECIALIZED static inline __attribute__((always_inline))

char *evring_pass_on(struct printer *printer, char *out)
{
	size_t size = out - printer->buffer;

	if (!printer->file)
		evring_buffer_put(&printer->excerpt, printer->buffer, size);
	else if (!printer->error && fwrite(printer->buffer, 1, size, printer->file) != size)
		printer->error = evring_fail(errno, "cannot write the events: %m");
	return printer->buffer;
}

/* Make the buffer so large that room() can give @size bytes. */
static inline int fit(struct printer *printer, size_t size)
{
	size_t needed = size + SPARE_ROOM;
	char *buffer;

	if (needed <= (size_t)(printer->end - printer->buffer))
		return 0;
	printer->out = evring_pass_on(printer, printer->out);
	buffer = realloc(printer->buffer, 2 * needed);
	if (!buffer)
		return evring_no_memory();
	printer->buffer = buffer;
	printer->out = buffer;
	printer->end = buffer + 2 * needed;
	return 0;
}

SPECIALIZED char *put_time(struct printer *printer, char *out, const struct evring_event *event,
			   uint64_t time, bool json)
{
	int64_t ns = evring_event_date(event, time), second;
	uint64_t fraction = (uint64_t)ns - printer->second_ns;

	if (!(event->has & EVRING_HAS_TIME))
		return stpcpy(out, json ? "null" : "-");
	if (!event->source->has_epoch)
		return evring_spell_seconds(out, ns);
	if (fraction >= NS_PER_SECOND || !printer->date_size) {
		fraction = evring_split_time(ns, &second);
		printer->second_ns = (uint64_t)ns - fraction;
		printer->date_size = evring_spell_date(printer->date, second) - printer->date;
	}
	out = evring_spell_quote(out, json);
	memcpy(out, printer->date, EVRING_PIECE_SLACK);
	out = evring_spell_fraction(out + printer->date_size, fraction);
	*out = 'Z';
	return evring_spell_quote(out + 1, json);
}

static char *put_time_ns(char *out, const struct evring_event *event)
{
	out = put_key(out, true, "time_ns");
	if (!(event->has & EVRING_HAS_TIME))
		return stpcpy(out, "null");
	return evring_spell_signed(out, evring_event_date(event, event->time));
}

/* Since the first line, or the one before. A step of the wall clock does not count. */
static char *put_interval(struct printer *printer, char *out, const struct evring_event *event)
{
	int64_t now = evring_event_steady_time(event, event->time);
	uint64_t since = printer->has_origin ? (uint64_t)now - printer->origin : 0;

	if (!printer->has_origin || printer->flags & EVRING_PRINT_DELTA)
		printer->origin = now;
	printer->has_origin = true;
	if (printer->flags & EVRING_PRINT_DELTA && (int64_t)since >= 0)
		*out++ = '+';
	return evring_spell_seconds(out, (int64_t)since);
}

/* The time at the start of a line of text. A brief one has no date and no nanoseconds. */
char *evring_put_line_time(struct printer *printer, char *out, const struct evring_event *event)
{
	bool is_interval = printer->flags & (EVRING_PRINT_RELATIVE | EVRING_PRINT_DELTA);
	char *end, *date_end;

	if (!(event->has & EVRING_HAS_TIME))
		return stpcpy(out, "-");
	end = is_interval ? put_interval(printer, out, event) :
			    put_time(printer, out, event, event->time, false);
	if (!(printer->flags & EVRING_PRINT_BRIEF))
		return end;
	date_end = memrchr(out, 'T', end - out);
	if (date_end)
		end = (char *)memmove(out, date_end + 1, end - date_end - 1) + (end - date_end - 2);
	return end - strlen("789");
}

char *evring_put_irq(char *out, uint8_t irq, bool json)
{
	static const char *const names[] = {
		"none", "soft", "hard", "soft,hard", "nmi", "soft,nmi", "hard,nmi", "soft,hard,nmi",
		"off", "soft,off", "hard,off", "soft,hard,off", "nmi,off", "soft,nmi,off",
		"hard,nmi,off", "soft,hard,nmi,off",
	};

	return evring_spell_quote(stpcpy(evring_spell_quote(out, json), names[irq & 0xf]), json);
}

SPECIALIZED char *put_context(char *out, const struct evring_event *event, bool json)
{
	uint32_t has = event->has;

	if (has & EVRING_HAS_CPU)
		out = evring_spell_unsigned(put_key(out, json, "cpu"), event->cpu);
	else if (json)
		out = evring_spell_literal(out, ",\"cpu\":null");
	if (has & EVRING_CONTEXT_PID)
		out = evring_spell_signed(put_key(out, json, "pid"), event->pid);
	if (has & EVRING_CONTEXT_TID)
		out = evring_spell_signed(put_key(out, json, "tid"), event->tid);
	if (!(has & (EVRING_CONTEXT_COMM | EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT |
		     EVRING_HAS_SUBSTREAM)))
		return out;
	if (has & EVRING_CONTEXT_COMM)
		out = evring_spell_string(put_key(out, json, "comm"), event->comm,
					  strnlen(event->comm, EVRING_COMM_SIZE));
	if (has & EVRING_CONTEXT_IRQ)
		out = evring_put_irq(put_key(out, json, "irq"), event->irq, json);
	if (has & EVRING_CONTEXT_PREEMPT)
		out = evring_spell_unsigned(put_key(out, json, "preempt"), event->preempt);
	if (has & EVRING_HAS_SUBSTREAM)
		out = evring_spell_unsigned(put_key(out, json, "substream"), event->substream);
	return out;
}

static char *put_value(struct printer *printer, char *out, const struct evring_walk *walk,
		       bool json)
{
	struct evring_value value;

	evring_value_decode(&value, walk);
	out = room(printer, out, value.size * EVRING_TEXT_GROWTH);
	return evring_spell_value(out, &value, json);
}

/* In text, a label stands in place of its value, or before it. @walk may take a whole array. */
static char *put_labelled(struct printer *printer, char *out, const struct evring_event *event,
			  struct evring_walk *walk, enum evring_step step)
{
	const struct evring_meaning *meaning = evring_meaning_of(event->class, walk->field);
	bool as_bits = meaning->kind == EVRING_MEANS_FLAGS;
	char *end;

	out = room(printer, out, evring_label_room(meaning));
	if (step == EVRING_STEP_VALUE && !walk->size && evring_class_is_call(event->class))
		return stpcpy(out, "unread");
	if (step == EVRING_STEP_VALUE && !evring_format_suits(EVENTHEADER_FORMAT_HEX, walk->size))
		return put_value(printer, out, walk, false);
	end = evring_spell_label(out, event, walk);
	if (end && (meaning->kind == EVRING_MEANS_STRING ||
		    (meaning->kind <= EVRING_MEANS_FLAGS && memchr(out, ' ', end - out)))) {
		memmove(out + 1, out, end - out);
		*out = '"';
		end = evring_spell_quote(end + 1, true);
	}
	if (step != EVRING_STEP_VALUE) {
		if (!end)
			return stpcpy(out, "[");
		evring_walk_whole_array(walk);
		evring_walk_next(walk);
		return end;
	}
	if (end && meaning->kind > EVRING_MEANS_FLAGS)
		return end;
	out = end ? stpcpy(end, "(") : out;
	if (as_bits || evring_means_address(meaning))
		out = evring_spell_hex(out, evring_load(walk->value, walk->size,
							walk->flags & EVRING_WALK_BIG_ENDIAN));
	else
		out = put_value(printer, out, walk, false);
	return end ? stpcpy(out, ")") : out;
}

/* JSON's, if there are any. */
static char *put_labels(struct printer *printer, char *out, const struct evring_event *event,
			const struct evring_layout *layout)
{
	struct evring_walk walk;
	bool any = false;

	evring_event_walk_init(event, &walk);
	while (evring_walk_to_meaning(&walk, event->class)) {
		size_t index = walk.field - walk.fields;
		const struct evring_piece *key = &layout->fields[index].label_key;
		char *end;

		if (!key->size)
			continue;
		out = room(printer, out,
			   key->size + evring_label_room(&event->class->meanings[index]));
		end = mempcpy(stpcpy(out, any ? "," : ",\"labels\":{"), key->text, key->size);
		end = evring_spell_label(stpcpy(end, "\""), event, &walk);
		if (!end)
			continue;
		out = stpcpy(end, "\"");
		any = true;
	}
	return any ? stpcpy(out, "}") : out;
}

static inline char *put_hex(char *out, uint64_t bits, bool json)
{
	return evring_spell_quote(evring_spell_hex(evring_spell_quote(out, json), bits), json);
}

/* Most events have only numbers and strings. A payload is known to fit its class. */
SPECIALIZED char *put_flat_fields(struct printer *printer, char *out,
				  const struct evring_event *event,
				  const struct evring_layout *layout, bool json)
{
	const struct evring_flat_field *flat = event->class->flat;
	unsigned int count = event->class->nr_fields;
	const uint8_t *at = event->payload;
	struct evring_walk walk;

	for (unsigned int i = 0; i < count; i++) {
		const struct evring_field_layout *field = &layout->fields[i];
		uint8_t size = flat[i].size, format = flat[i].format;

		out = put_piece(printer, out, &field->key);
		if (size && (json || !field->has_meaning) && format <= EVENTHEADER_FORMAT_PID &&
		    format != EVENTHEADER_FORMAT_ERRNO) {
			uint64_t bits = evring_load(at, size, false);

			at += size;
			if (format == EVENTHEADER_FORMAT_UNSIGNED)
				out = evring_spell_unsigned(out, bits);
			else if (format != EVENTHEADER_FORMAT_HEX)
				out = evring_spell_signed(out, evring_sign_extend(bits, size));
			else
				out = put_hex(out, bits, json);
			continue;
		}
		evring_event_walk_init(event, &walk);
		at = evring_flat_find(&walk, i, at);
		if (!size && format == EVENTHEADER_FORMAT_UTF)
			out = evring_spell_string(room(printer, out,
						       walk.size * EVRING_TEXT_GROWTH),
						  walk.value, walk.size);
		else if (!json && field->has_meaning)
			out = put_labelled(printer, out, event, &walk, EVRING_STEP_VALUE);
		else
			out = put_value(printer, out, &walk, json);
	}
	return out;
}

static char *put_any_fields(struct printer *printer, char *out, const struct evring_event *event,
			    const struct evring_layout *layout, bool json)
{
	enum evring_step step, previous = EVRING_STEP_DONE;
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	for (; (step = evring_walk_next(&walk)) > EVRING_STEP_SHORT; previous = step) {
		const struct evring_field_layout *field = &layout->fields[walk.field - walk.fields];

		if (step == EVRING_STEP_ARRAY_END || step == EVRING_STEP_STRUCT_END) {
			*out++ = step == EVRING_STEP_ARRAY_END ? ']' : '}';
			continue;
		}
		if (!walk.element) {
			out = put_piece(printer, out, &field->key);
		} else if (previous != EVRING_STEP_ARRAY) {
			out = room(printer, out, 0);
			*out++ = ',';
		}
		if (!json && field->has_meaning && !walk.element)
			out = put_labelled(printer, out, event, &walk, step);
		else if (step == EVRING_STEP_VALUE)
			out = put_value(printer, out, &walk, json);
		else
			*out++ = step == EVRING_STEP_ARRAY ? '[' : '{';
	}
	return out;
}

SPECIALIZED char *put_fields(struct printer *printer, char *out, const struct evring_event *event,
			     const struct evring_layout *layout, bool json)
{
	if (event->class->flat)
		return put_flat_fields(printer, out, event, layout, json);
	return put_any_fields(printer, out, event, layout, json);
}

char *evring_put_text_fields(struct printer *printer, char *out, const struct evring_event *event,
			     const struct evring_layout *layout)
{
	return put_fields(printer, out, event, layout, false);
}

static char *put_id(char *out, const uint8_t *id, bool json)
{
	return evring_spell_quote(evring_spell_uuid(evring_spell_quote(out, json), id), json);
}

/* With @named, a frame whose function is unknown is null in JSON, and an address in text. */
static char *put_stack(struct printer *printer, char *out, const struct evring_event *event,
		       bool named, bool json)
{
	uint64_t address, offset;

	*out++ = '[';
	for (unsigned int i = 0; evring_event_frame(event, i, &address); i++) {
		const struct evring_symbol *symbol;

		symbol = named ? evring_frame_symbol(event, i, &offset) : NULL;
		out = stpcpy(room(printer, out, 2UL * EVRING_MAX_SYMBOL), i ? "," : "");
		if (json && named && !symbol) {
			out = stpcpy(out, "null");
			continue;
		}
		out = evring_spell_quote(out, json);
		out = symbol ? evring_spell_frame(out, symbol, offset) :
			       evring_spell_hex(out, address);
		out = evring_spell_quote(out, json);
	}
	return stpcpy(out, "]");
}

char *evring_put_rest(struct printer *printer, char *out, const struct evring_event *event,
		      bool json)
{
	if (event->has & EVRING_HAS_DURATION)
		out = evring_spell_unsigned(put_key(out, json, "duration_ns"), event->duration);
	if (event->has & EVRING_CONTEXT_STACK)
		out = put_stack(printer, put_key(out, json, "stack"), event, !json, json);
	if (event->has & EVRING_CONTEXT_STACK && json && event->source->symbols)
		out = put_stack(printer, put_key(out, json, "stack_symbols"), event, true, json);
	if (evring_event_trailer_size(event)) {
		struct evring_value bytes = {
			.type = EVRING_ITEM_BYTES, .format = EVENTHEADER_FORMAT_BYTES,
			.data = event->trailer, .size = event->trailer_size,
		};

		out = room(printer, out, bytes.size * EVRING_TEXT_GROWTH);
		out = evring_spell_value(put_key(out, json, "trailer"), &bytes, json);
	}
	return out;
}

/* What follows the fields. In text, a bar keeps it apart from fields of the same names. */
static char *put_tail(struct printer *printer, char *out, const struct evring_event *event,
		      const struct evring_layout *layout, bool json)
{
	out = json ? evring_spell_literal(out, "}") : evring_spell_literal(out, " |");
	if (json && event->class->has_meanings)
		out = put_labels(printer, out, event, layout);
	out = put_piece(printer, out, &layout->header);
	if (event->class->nr_activity_ids)
		out = put_id(put_key(out, json, "activity"), event->activity_ids, json);
	if (event->class->nr_activity_ids > 1)
		out = put_id(put_key(out, json, "related_activity"),
			     evring_event_related_activity(event), json);
	return evring_put_rest(printer, out, event, json);
}

/* Whether text has more after the fields than the opcode and one activity id. */
static inline bool has_long_tail(const struct evring_event *event)
{
	return event->class->nr_activity_ids > 1 || evring_event_trailer_size(event) ||
	       event->has & (EVRING_HAS_DURATION | EVRING_CONTEXT_STACK);
}

/* From the context to the last field. */
SPECIALIZED char *put_body(struct printer *printer, char *out, const struct evring_event *event,
			   const struct evring_layout *layout, bool json)
{
	out = put_context(out, event, json);
	out = put_piece(printer, out, &layout->name[!!(event->has & EVRING_HAS_LEVEL)]);
	return put_fields(printer, out, event, layout, json);
}

SPECIALIZED char *put_event(struct printer *printer, char *out, const struct evring_event *event,
			    const struct evring_layout *layout, bool json)
{
	out = room(printer, out, 0);
	if (json)
		out = put_time_ns(put_time(printer, evring_spell_literal(out, "{\"time\":"), event,
					   event->time, json), event);
	else if (printer->flags & (EVRING_PRINT_RELATIVE | EVRING_PRINT_DELTA))
		out = evring_put_line_time(printer, out, event);
	else
		out = put_time(printer, out, event, event->time, json);
	out = put_body(printer, put_piece(printer, out, &layout->host), event, layout, json);
	if (json || layout->header.size || event->class->nr_activity_ids || has_long_tail(event))
		out = put_tail(printer, out, event, layout, json);
	return json ? evring_spell_literal(out, "}\n") : evring_spell_literal(out, "\n");
}

static char *put_excerpt(struct printer *printer, char *out, const struct evring_event *event,
			 const struct evring_layout *layout, bool with_host,
			 const uint8_t *known_id)
{
	bool json = printer->flags & EVRING_PRINT_JSON;

	if (json)
		out = put_time_ns(put_time(printer, stpcpy(out, "\"time\":"), event, event->time,
					   json), event);
	/* A name that needs quotes is odd enough to be shown in any case. */
	if (json || with_host || memchr(layout->host.text, '"', layout->host.size))
		out = put_piece(printer, out, &layout->host);
	if (printer->flags & EVRING_PRINT_BRIEF)
		return evring_put_brief_body(printer, evring_put_brief_context(out, event), event,
					     layout, known_id);
	out = put_body(printer, out, event, layout, json);
	if (json || has_long_tail(event) ||
	    (event->class->nr_activity_ids &&
	     memcmp(event->activity_ids, known_id, EVENTHEADER_ACTIVITY_ID_SIZE) != 0))
		return put_tail(printer, out, event, layout, json);
	return layout->header.size ? put_piece(printer, stpcpy(out, " |"), &layout->header) : out;
}

static char *put_loss(struct printer *printer, char *out, const struct evring_event *event)
{
	bool json = printer->flags & EVRING_PRINT_JSON, color = printer->flags & EVRING_PRINT_COLOR;
	const char *host = event->source->host;
	size_t host_size = host ? strnlen(host, BUFFER_SIZE / 2 / EVRING_TEXT_GROWTH) : 0;

	out = stpcpy(room(printer, out, host_size * EVRING_TEXT_GROWTH), json ? "{\"time\":" : "");
	out = json ? put_time_ns(put_time(printer, out, event, event->time, json), event) :
		     evring_put_line_time(printer, out, event);
	if (host && evring_names_host(printer, event->source))
		out = json ? evring_spell_string(put_key(out, json, "host"), host, host_size) :
			     evring_spell_word(put_key(out, json, "host"), host, host_size);
	out = printer->flags & EVRING_PRINT_BRIEF ? evring_put_brief_context(out, event) :
						    put_context(out, event, json);
	if (json)
		out = stpcpy(out, ",\"provider\":\"evring\",\"event\":\"lost\",\"level\":null,"
				  "\"fields\":{\"count\":");
	else
		out = stpcpy(out, color ? " " EVRING_COLOR_ERROR "evring:lost" EVRING_COLOR_OFF
					  " count=" : " evring:lost count=");
	if (evring_event_total_lost(event))
		out = evring_spell_unsigned(out, evring_event_total_lost(event));
	else
		out = stpcpy(out, json ? "null" : "unknown");
	for (int cause = 0; evring_loss_name(cause); cause++) {
		if (!event->lost[cause])
			continue;
		out += sprintf(out, json ? ",\"%s\":" : " %s=", evring_loss_name(cause));
		out = evring_spell_unsigned(out, event->lost[cause]);
	}
	out = put_time(printer, put_key(out, json, "since"), event, event->lost_since, json);
	return stpcpy(out, json ? "}}\n" : "\n");
}

/* Find the layout of @event's class, and make the buffer large enough for it. */
SPECIALIZED const struct evring_layout *prepare(struct printer *printer,
						const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&printer->layouts, event);
	const struct evring_layout *layout;

	if (slot && !*slot)
		*slot = evring_layout_new(event->class, event->source->host, printer->flags);
	layout = slot ? *slot : NULL;
	if (!layout || fit(printer, layout->size + EVRING_TEXT_GROWTH *
			   (event->payload_size + evring_event_trailer_size(event))))
		return NULL;
	return layout;
}

const struct evring_layout *evring_prepare_line(struct printer *printer,
						const struct evring_event *event)
{
	return prepare(printer, event);
}

char *evring_print_excerpt(struct evring_sink *sink, const struct evring_event *event,
			   bool with_host, const uint8_t *known_id)
{
	struct printer *printer = (struct printer *)sink;
	const struct evring_layout *layout = prepare(printer, event);

	if (!layout)
		return NULL;
	printer->excerpt.size = 0;
	evring_pass_on(printer,
		       put_excerpt(printer, printer->out, event, layout, with_host, known_id));
	evring_buffer_put(&printer->excerpt, "", 1);
	return printer->excerpt.failed ? NULL : strdup((char *)printer->excerpt.data);
}

static int printer_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct printer *printer = (struct printer *)sink;
	const struct evring_layout *layout;

	if (!event->class) {
		printer->out = put_loss(printer, printer->out, event);
		return printer->error;
	}
	layout = prepare(printer, event);
	if (!layout)
		return -ENOMEM;
	if (printer->flags & EVRING_PRINT_JSON)
		printer->out = put_event(printer, printer->out, event, layout, true);
	else if (printer->flags & EVRING_PRINT_BRIEF)
		printer->out = evring_put_brief_event(printer, printer->out, event, layout);
	else
		printer->out = put_event(printer, printer->out, event, layout, false);
	return printer->error;
}

static int printer_flush(struct evring_sink *sink)
{
	struct printer *printer = (struct printer *)sink;

	printer->out = evring_pass_on(printer, printer->out);
	if (!printer->error && (fflush(printer->file) || fflush(printer->target)))
		printer->error = evring_fail(errno, "cannot write the events: %m");
	return printer->error;
}

static void printer_close(struct evring_sink *sink)
{
	struct printer *printer = (struct printer *)sink;

	evring_class_map_clear(&printer->layouts, free);
	free(printer->excerpt.data);
	if (printer->file != printer->target)
		fclose(printer->file);
	free(printer->first_host);
	free(printer->buffer);
	free(printer);
}

struct evring_sink *evring_printer_new(FILE *file, unsigned int flags, bool folds)
{
	static const struct evring_sink_ops ops = {
		.write = printer_write,
		.flush = printer_flush,
		.finish = printer_flush,
		.close = printer_close,
	};
	struct printer *printer;
	FILE *folded = file;
	char *buffer;

	if (flags & ~(EVRING_PRINT_JSON | EVRING_PRINT_COLOR | TEXT_FLAGS) ||
	    (flags & EVRING_PRINT_JSON && flags & TEXT_FLAGS)) {
		evring_fail(EINVAL, "unknown flags for printing, or JSON with those of text: %#x",
			    flags);
		return NULL;
	}
	printer = malloc(sizeof(*printer));
	buffer = malloc(BUFFER_SIZE);
	if (printer && buffer && file && folds)
		folded = evring_fold_open(file);
	if (!printer || !buffer || (file && !folded)) {
		free(printer);
		free(buffer);
		evring_no_memory();
		return NULL;
	}
	*printer = (struct printer){
		.sink.ops = &ops,
		.file = folded,
		.target = file,
		.flags = flags,
		.buffer = buffer,
		.out = buffer,
		.end = buffer + BUFFER_SIZE,
	};
	return &printer->sink;
}

struct evring_sink *evring_sink_print(FILE *file, unsigned int flags)
{
	return evring_printer_new(file, flags, flags & EVRING_PRINT_BRIEF);
}
