/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the printer's files share. Lines are built in one large buffer. Each function takes the
 * place to write and returns the next, and room() comes before anything of unbounded size.
 */
#ifndef EVRING_LIB_TEXT_LINE_H
#define EVRING_LIB_TEXT_LINE_H

#include "base/spell.h"
#include "model/class_map.h"
#include "text/layout.h"

/* room() leaves this much more than it is asked for: enough for all parts of bounded size. */
#define SPARE_ROOM	2048

struct printer {
	struct evring_sink sink;
	FILE *file;			/* or NULL, to collect the output in @excerpt */
	FILE *target;			/* the same, unless @file folds lines on their way there */
	struct evring_buffer excerpt;
	unsigned int flags;
	int error;
	char *buffer, *out, *end;
	struct evring_class_map layouts;

	/* The last second on the wall clock that was spelled */
	uint64_t second_ns;
	char date[EVRING_SPELL_ROOM];
	size_t date_size;

	bool has_origin;		/* of relative times and deltas */
	int64_t origin;
	char *first_host;
	bool has_several_hosts;
};

#define put_key(out, json, key)					\
	((json) ? evring_spell_literal(out, ",\"" key "\":") :	\
		  evring_spell_literal(out, " " key "="))

/* Pass on what the buffer holds up to @out, and return its start. */
char *evring_pass_on(struct printer *printer, char *out);

static inline char *room(struct printer *printer, char *out, size_t size)
{
	if (size + SPARE_ROOM <= (size_t)(printer->end - out))
		return out;
	return evring_pass_on(printer, out);
}

static inline char *put_piece(struct printer *printer, char *out, const struct evring_piece *piece)
{
	out = room(printer, out, piece->size);
	if (piece->size <= EVRING_PIECE_SLACK)
		memcpy(out, piece->text, EVRING_PIECE_SLACK);
	else
		memcpy(out, piece->text, piece->size);
	return out + piece->size;
}

/* In printer.c */
/* Find the layout of @event's class, and make the buffer large enough for it. NULL on an error. */
const struct evring_layout *evring_prepare_line(struct printer *printer,
						const struct evring_event *event);
char *evring_put_line_time(struct printer *printer, char *out, const struct evring_event *event);
char *evring_put_irq(char *out, uint8_t irq, bool json);
char *evring_put_text_fields(struct printer *printer, char *out, const struct evring_event *event,
			     const struct evring_layout *layout);
/* The duration, the stack and the trailer. */
char *evring_put_rest(struct printer *printer, char *out, const struct evring_event *event,
		      bool json);

/* In brief.c */
bool evring_names_host(struct printer *printer, const struct evring_source *source);
char *evring_put_brief_context(char *out, const struct evring_event *event);
char *evring_put_brief_body(struct printer *printer, char *out, const struct evring_event *event,
			    const struct evring_layout *layout, const uint8_t *known_id);
char *evring_put_brief_event(struct printer *printer, char *out, const struct evring_event *event,
			     const struct evring_layout *layout);

#endif
