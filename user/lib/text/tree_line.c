// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A line of print --tree: the context, a duration, and an indented event. */
#include <sys/param.h>
#include "text/line.h"
#include "text/printer.h"

#define CONTEXT_WIDTH	24	/* as of " [12] kworker/u16:3-1234" */
#define MAX_INDENT	64	/* levels; deeper ones are numbered */

static char *put_margin(struct printer *printer, char *out, const struct evring_event *event,
			const struct evring_layout *layout, const struct evring_tree_line *line)
{
	char duration[EVRING_SPELL_ROOM] = "", *context;

	out = evring_put_line_time(printer, room(printer, out, 0), event);
	if (evring_names_host(printer, event->source))
		out = put_piece(printer, out, &layout->host);
	context = room(printer, out, 0);
	out = evring_put_brief_context(context, event);
	if (line->stop)
		evring_spell_duration(duration, line->duration);
	out += sprintf(out, "%*s %7s |%*s", MAX(0, CONTEXT_WIDTH - (int)(out - context)), "",
		       duration, 2 * MIN(line->depth, MAX_INDENT), "");
	return line->depth > MAX_INDENT ? out + sprintf(out, " (%u)", line->depth) : out;
}

static char *put_values(struct printer *printer, char *out, const struct evring_event *event,
			const struct evring_layout *layout, bool with_name)
{
	if (with_name)
		out = put_piece(printer, out, &layout->name[!!(event->has & EVRING_HAS_LEVEL)]);
	out = evring_put_text_fields(printer, out, event, layout);
	if (event->has & EVRING_CONTEXT_STACK || evring_event_trailer_size(event))
		out = evring_put_rest(printer, stpcpy(out, " |"), event, false);
	return out;
}

static int put_stop(struct printer *printer, const struct evring_tree_line *line)
{
	const struct evring_class *start = line->start->class, *stop = line->stop->class;
	bool is_renamed = strcmp(start->names.event, stop->names.event) != 0;
	const struct evring_layout *layout = evring_prepare_line(printer, line->stop);

	if (!layout)
		return -ENOMEM;
	if (is_renamed || stop->nr_fields)
		printer->out = put_values(printer, stpcpy(room(printer, printer->out, 0), " ->"),
					  line->stop, layout, is_renamed);
	return 0;
}

int evring_print_tree_line(struct evring_sink *sink, const struct evring_tree_line *line)
{
	const struct evring_event *event = line->start ?: line->stop ?: line->other;
	struct printer *printer = (struct printer *)sink;
	const struct evring_layout *layout = evring_prepare_line(printer, event);
	char *out;

	if (!layout)
		return -ENOMEM;
	out = put_margin(printer, printer->out, event, layout, line);
	if (line->other)
		out = evring_put_brief_body(printer, out, event, layout, NULL);
	else
		out = put_values(printer, stpcpy(out, line->start ? "" : " }"), event, layout,
				 true);
	printer->out = out;
	if (line->start && line->stop && !(line->stop->has & EVRING_HAS_DURATION) &&
	    put_stop(printer, line))
		return -ENOMEM;
	printer->out = stpcpy(room(printer, printer->out, 0),
			      line->stop || line->other ? "\n" : " {\n");
	return printer->error;
}
