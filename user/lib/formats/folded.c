// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Folded stacks, which flame graph tools read. A line is the frames from the outermost on, with ';'
 * between them, then a space and a weight.
 */
#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>
#include "analysis/flame.h"
#include "formats/output.h"

struct folded_sink {
	struct evring_sink sink;
	struct evring_output output;
	struct flame flame;
	struct evring_buffer line;
};

static bool is_folded(const char *line, const char *end)
{
	const char *at = end;

	while (at > line && isdigit((unsigned char)at[-1]))
		at--;
	return at < end && at > line + 1 && memchr(line, ' ', end - line) == at - 1;
}

/* Only so that --force can tell what it replaces. Of a long first line, the start must do. */
static bool folded_probe(const struct evring_input *input)
{
	const char *text = (const char *)input->data, *line = text, *end;
	size_t size = input->directory ? 0 : MIN(input->available, EVRING_PROBE_SIZE);

	for (; size && (end = memchr(line, '\n', text + size - line)); line = end + 1)
		if (!is_folded(line, end))
			return false;
	return line > text || (size == EVRING_PROBE_SIZE && memchr(text, ';', size) &&
			       !memchr(text, ' ', size) && !memchr(text, '\0', size));
}

static int folded_write(struct evring_sink *sink, const struct evring_event *event)
{
	if (!event->class)
		sink->dropped |= EVRING_DROPPED_LOSS;
	return evring_flame_add(&((struct folded_sink *)sink)->flame, event);
}

/* A name must not end its frame or its line, or steer a terminal. */
static void put_frames(struct evring_buffer *line, const struct flame_frame *frame)
{
	size_t size = strlen(frame->name);
	char *at, *end;

	if (frame->caller) {
		put_frames(line, frame->caller);
		evring_buffer_put(line, ";", 1);
	}
	at = (char *)evring_buffer_room(line, size * EVRING_TEXT_GROWTH);
	if (!at)
		return;
	end = evring_text(at, frame->name, size, EVRING_UTF8, EVRING_ESCAPE_QUOTED);
	line->size += end - at;
	for (; at < end; at++)
		if (*at == ';' || *at == ' ')
			*at = '_';
}

static int folded_finish(struct evring_sink *sink)
{
	struct folded_sink *folded = (struct folded_sink *)sink;
	struct evring_buffer *line = &folded->line;
	struct flame *flame = &folded->flame;
	const struct flame_frame *frame;
	int error = evring_flame_finish(flame);
	bool has_any = false;

	if (error)
		return error;
	evring_table_for_each(frame, flame->stacks.count ? &flame->stacks : &flame->calls) {
		char weight[EVRING_SPELL_ROOM];

		if (!frame->self)
			continue;
		line->size = 0;
		put_frames(line, frame);
		evring_buffer_put(line, weight, sprintf(weight, " %" PRIu64 "\n", frame->self));
		error = line->failed ? evring_no_memory() :
				       evring_output_write(&folded->output, line->data, line->size);
		if (error)
			return error;
		has_any = true;
	}
	if (!has_any)
		return evring_fail(ENODATA, "there are no stacks or activities to fold; record "
				   "with --context tid,stack, or with -e 'func:MODULE:*'");
	return evring_output_commit(&folded->output);
}

static void folded_close(struct evring_sink *sink)
{
	struct folded_sink *folded = (struct folded_sink *)sink;

	evring_output_close(&folded->output);
	evring_flame_clear(&folded->flame);
	free(folded->line.data);
	free(folded);
}

static struct evring_sink *folded_open_sink(const char *path,
					    const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = folded_write, .finish = folded_finish, .close = folded_close,
	};
	struct folded_sink *folded =
		evring_file_sink_new(struct folded_sink, output, &ops, path, options->force);

	if (!folded)
		return NULL;
	if (!evring_flame_init(&folded->flame, NULL, NULL))
		return &folded->sink;
	folded_close(&folded->sink);
	return NULL;
}

const struct evring_format evring_folded_format = {
	.name = "folded",
	.suffixes = ".folded",
	.probe = folded_probe,
	.open_sink = folded_open_sink,
	.traits = EVRING_FORMAT_NAMES_TASKS | EVRING_FORMAT_HAS_SPANS,
};
