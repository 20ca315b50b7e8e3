// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/stat.h>
#include "base/input.h"
#include "formats/lookahead.h"

struct input_gaps {
	struct input_gaps *next;
	const struct evring_source *source;
	struct gaps gaps;		/* without the shift that the reader gives @source later */
};

static bool is_start_or_stop(const struct evring_class *class, const void *unused)
{
	(void)unused;
	return evring_class_is_marked(class);
}

static bool can_reopen(const struct evring_input *input)
{
	struct stat opened, named;

	if (!input || input->directory)
		return input;
	return !fstat(input->fd, &opened) && S_ISREG(opened.st_mode) &&
	       !stat(input->path, &named) && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino;
}

/* Damage is ignored here, since the real reading will come to it and report it. */
static int read_gaps(struct gaps *gaps, const char *path)
{
	struct evring_source *copy = evring_source_open(path);
	const struct evring_event *event;
	int got, err = 0;

	while (copy && !err && (got = copy->ops->next(copy, &event))) {
		if (got < 0 && !copy->resumes)
			break;
		if (got > 0 && !event->class)
			err = evring_gaps_add(gaps, event, is_start_or_stop, NULL);
	}
	evring_source_close(copy);
	return err;
}

static int read_input(struct evring_lookahead *ahead, const struct evring_source *source)
{
	struct input_gaps *input;

	if (!can_reopen(source->input) ||
	    (source->ops->is_lossless && source->ops->is_lossless(source)))
		return 0;
	input = malloc(sizeof(*input));
	if (!input)
		return evring_no_memory();
	*input = (struct input_gaps){ .next = ahead->inputs, .source = source };
	ahead->inputs = input;
	return read_gaps(&input->gaps, source->input->path);
}

int evring_lookahead_note(struct evring_lookahead *ahead, const struct evring_sink *sink,
			  const struct evring_event *event)
{
	const struct evring_source *source;
	int err = 0;

	if (!event->class)
		return evring_gaps_add(&ahead->reported, event, is_start_or_stop, NULL);
	if (ahead->has_read || event->class->header.opcode != EVENTHEADER_OPCODE_START)
		return 0;
	ahead->has_read = true;
	if (!sink->reader)
		return read_input(ahead, event->source);
	for (unsigned int i = 0; !err && (source = evring_reader_source(sink->reader, i)); i++)
		err = read_input(ahead, source);
	return err;
}

bool evring_lookahead_is_sure(const struct evring_lookahead *ahead, uint64_t begin, uint64_t end)
{
	for (const struct input_gaps *input = ahead->inputs; input; input = input->next) {
		uint64_t shift = input->source->has_epoch ? input->source->steady_shift : 0;

		if (evring_gaps_touch(&input->gaps, begin - shift, end - shift))
			return false;
	}
	return begin <= end && !evring_gaps_touch(&ahead->reported, begin, end);
}

void evring_lookahead_clear(struct evring_lookahead *ahead)
{
	for (struct input_gaps *input = ahead->inputs, *next; input; input = next) {
		next = input->next;
		free(input->gaps.spans);
		free(input);
	}
	free(ahead->reported.spans);
}
