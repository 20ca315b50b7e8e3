// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The parts of a line that EVRING_PRINT_BRIEF spells differently. */
#include <stdio.h>
#include "text/line.h"
#include "text/printer.h"

/* A small number stands for itself. Any other id gets digits that tell it apart by eye. */
char *evring_spell_short_id(char *out, const uint8_t *id)
{
	uint64_t high = evring_load(id, 8, true), low = evring_load(id + 8, 8, true);

	if (!high)
		return evring_spell_unsigned(stpcpy(out, "#"), low);
	return out + sprintf(out, "#x%06llx",
			     (high * 0x9e3779b97f4a7c15ULL + low) * 0xbf58476d1ce4e5b9ULL >> 40);
}

/* "[CPU] COMM-TID", as in ftrace. */
char *evring_put_brief_context(char *out, const struct evring_event *event)
{
	uint32_t has = event->has;

	if (has & EVRING_HAS_CPU)
		out = stpcpy(evring_spell_unsigned(stpcpy(out, " ["), event->cpu), "]");
	if (has & (EVRING_CONTEXT_COMM | EVRING_CONTEXT_TID | EVRING_CONTEXT_PID))
		*out++ = ' ';
	if (has & EVRING_CONTEXT_COMM)
		out = evring_text(out, event->comm, strnlen(event->comm, EVRING_COMM_SIZE),
				  EVRING_UTF8, EVRING_ESCAPE_QUOTED);
	if (has & EVRING_CONTEXT_COMM && has & (EVRING_CONTEXT_TID | EVRING_CONTEXT_PID))
		*out++ = '-';
	if (has & (EVRING_CONTEXT_TID | EVRING_CONTEXT_PID))
		out = evring_spell_signed(out, has & EVRING_CONTEXT_TID ? event->tid : event->pid);
	if (has & EVRING_CONTEXT_IRQ && event->irq)
		out = evring_put_irq(put_key(out, false, "irq"), event->irq, false);
	if (has & EVRING_CONTEXT_PREEMPT && event->preempt)
		out = evring_spell_unsigned(put_key(out, false, "preempt"), event->preempt);
	return out;
}

/* From the name on. An activity id is left out if it is @known_id, which may be NULL. */
char *evring_put_brief_body(struct printer *printer, char *out, const struct evring_event *event,
			    const struct evring_layout *layout, const uint8_t *known_id)
{
	const struct evring_class *class = event->class;

	out = put_piece(printer, out, &layout->name[!!(event->has & EVRING_HAS_LEVEL)]);
	out = put_piece(printer, out, &layout->header);
	if (class->nr_activity_ids &&
	    (!known_id || memcmp(event->activity_ids, known_id, EVENTHEADER_ACTIVITY_ID_SIZE) != 0))
		out = evring_spell_short_id(stpcpy(out, " "), event->activity_ids);
	if (class->nr_activity_ids > 1)
		out = evring_spell_short_id(stpcpy(out, " in "),
					    evring_event_related_activity(event));
	out = evring_put_text_fields(printer, out, event, layout);
	if (event->has & (EVRING_HAS_DURATION | EVRING_CONTEXT_STACK) ||
	    evring_event_trailer_size(event))
		out = evring_put_rest(printer, stpcpy(out, " |"), event, false);
	return out;
}

/* A brief line names its host only once there has been another. */
bool evring_names_host(struct printer *printer, const struct evring_source *source)
{
	const char *host = source->host ?: "";

	if (!(printer->flags & EVRING_PRINT_BRIEF) || printer->has_several_hosts)
		return true;
	if (!printer->first_host)
		printer->first_host = strdup(host);
	printer->has_several_hosts = !printer->first_host || strcmp(printer->first_host, host) != 0;
	return printer->has_several_hosts;
}

char *evring_put_brief_event(struct printer *printer, char *out, const struct evring_event *event,
			     const struct evring_layout *layout)
{
	out = evring_put_line_time(printer, room(printer, out, 0), event);
	if (evring_names_host(printer, event->source))
		out = put_piece(printer, out, &layout->host);
	out = evring_put_brief_context(out, event);
	out = evring_put_brief_body(printer, out, event, layout, NULL);
	return stpcpy(out, "\n");
}
