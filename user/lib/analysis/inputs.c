// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* For a page: what was recorded, on which machines and when, and where events were lost. */
#include <sys/param.h>
#include "analysis/analysis.h"
#include "analysis/gaps.h"
#include "analysis/timeline.h"
#include "base/spell.h"
#include "ctf/read/dir.h"
#include "ctf/read/series_source.h"

#define MAX_INPUTS	64
#define MAX_LOSSES	256	/* past this, neighbours are joined */

struct input {
	const char *path, *host, *kernel, *incomplete;
};

struct inputs {
	const struct evring_report_context *context;
	struct evring_table texts;
	struct evring_table inputs;
	const struct evring_source *last_source;
	bool has_date;
	int64_t date;
	unsigned int nr_losses;
	struct loss {
		int64_t begin, end;
		uint64_t count;
	} losses[MAX_LOSSES];
};

static int init(void *state, struct evring_report_context *context)
{
	((struct inputs *)state)->context = context;
	return 0;
}

static const char *keep(struct inputs *inputs, const char *text)
{
	return text && *text ? evring_table_keep_text(&inputs->texts, text) : NULL;
}

static int add_source(struct inputs *inputs, const struct evring_source *source)
{
	const struct ctf_dir *dir = evring_ctf_dir_of(source);
	const struct ctf_trace *trace = dir ? &dir->trace : evring_series_source_trace(source);
	const char *key[2] = { keep(inputs, source->path), keep(inputs, source->host) };
	struct input *input = evring_table_get(&inputs->inputs, key, sizeof(key), sizeof(*input),
					       "inputs");

	if (!input)
		return -errno;
	input->path = key[0];
	input->host = key[1];
	/* The kernel is that of the trace's own host. */
	if (trace && trace->host && source->host && !strcmp(trace->host, source->host))
		input->kernel = keep(inputs, trace->kernel);
	if (!evring_is_unsure(source->incomplete))
		input->incomplete = keep(inputs, source->incomplete);
	return 0;
}

static void join(struct loss *into, struct loss first, struct loss second)
{
	*into = (struct loss){ MIN(first.begin, second.begin), MAX(first.end, second.end),
			       evring_add_capped(first.count, second.count) };
}

static void add_loss(struct inputs *inputs, const struct evring_event *event)
{
	struct loss *all = inputs->losses, loss = {
		evring_event_steady_time(event, event->lost_since),
		evring_event_steady_time(event, event->time), evring_event_total_lost(event),
	};

	while (inputs->nr_losses && all[inputs->nr_losses - 1].end >= loss.begin)
		join(&loss, all[--inputs->nr_losses], loss);
	if (inputs->nr_losses == MAX_LOSSES) {
		inputs->nr_losses /= 2;
		for (size_t i = 0; i < inputs->nr_losses; i++)
			join(&all[i], all[2 * i], all[2 * i + 1]);
	}
	all[inputs->nr_losses++] = loss;
}

static int add(void *state, const struct evring_event *event)
{
	struct inputs *inputs = state;

	if (event->source != inputs->last_source && add_source(inputs, event->source))
		return -errno;
	inputs->last_source = event->source;
	if (!(event->has & EVRING_HAS_TIME))
		return 0;
	if (!event->class) {
		add_loss(inputs, event);
	} else if (!inputs->has_date && event->source->has_epoch) {
		inputs->has_date = true;
		inputs->date = evring_event_date(event, event->time);
	}
	return 0;
}

static int end_pass(void *state)
{
	struct inputs *inputs = state;
	const struct evring_reader *reader = inputs->context->reader;
	const struct evring_source *source;

	for (unsigned int i = 0; reader && (source = evring_reader_source(reader, i)); i++)
		if (add_source(inputs, source))
			return -errno;
	return 0;
}

static void describe_losses(const struct inputs *inputs, struct evring_result *result)
{
	evring_result_mark(result, RESULT_LIST, "losses");
	for (const struct loss *at = inputs->losses; at < inputs->losses + inputs->nr_losses;
	     at++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_DURATION, "from_ns",
				     evring_report_offset(inputs->context, at->begin));
		evring_result_number(result, RESULT_DURATION, "to_ns",
				     evring_report_offset(inputs->context, at->end));
		evring_result_number(result, at->count ? RESULT_COUNT : RESULT_NULL, "count",
				     at->count);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static int describe(const void *state, struct evring_result *result)
{
	const struct inputs *inputs = state;
	char date[EVRING_SPELL_ROOM];
	struct timeline columns = {};
	const struct input *input;
	size_t listed = 0;
	int64_t second;

	if (!result->detail)
		return 0;
	evring_split_time(inputs->date, &second);
	stpcpy(evring_spell_date(date, second), "Z");
	evring_result_text(result, "began", inputs->has_date ? date : NULL);
	evring_result_text(result, "selection", inputs->context->question.selection);
	evring_timeline_fit(&columns, evring_report_offset(inputs->context, inputs->context->last));
	evring_result_number(result, RESULT_DURATION, "column_ns", 1ULL << columns.shift);
	evring_result_mark(result, RESULT_LIST, "inputs");
	evring_table_for_each(input, &inputs->inputs) {
		if (listed == MAX_INPUTS)
			break;
		listed++;
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_text(result, "path", input->path);
		evring_result_text(result, "host", input->host);
		evring_result_text(result, "kernel", input->kernel);
		evring_result_text(result, "incomplete", input->incomplete);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_number(result, RESULT_COUNT, "more_inputs", inputs->inputs.count - listed);
	describe_losses(inputs, result);
	return 0;
}

static void clear(void *state)
{
	struct inputs *inputs = state;

	evring_table_clear(&inputs->inputs, NULL);
	evring_table_clear(&inputs->texts, NULL);
}

const struct evring_analysis evring_inputs_analysis = {
	.page_purposes = 1 << EVRING_PURPOSE_REPORT | 1 << EVRING_PURPOSE_DIFF,
	.size = sizeof(struct inputs),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = describe,
	.clear = clear,
};
