// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Filters on events that are read, with the code that the module runs on those it writes. */
#include <stdlib.h>
#include "base/error.h"
#include "model/field_ref.h"
#include "select/filter.h"

/* A step that tests a 16- or 32-bit string, as all of NetTrace's are. The module has none. */
#define FROM_WIDE_TEXT UINT8_MAX
/* The module's part of a step is free here. It tells which end of an activity the step tests. */
#define end_of(step) ((step)->site_at)

static struct evring_filter_input describe_class(const struct evring_class *class)
{
	return (struct evring_filter_input){
		.fields = class->fields,
		.nr_fields = class->nr_fields,
		.walk_flags = evring_is_big_endian(&class->header) ? EVRING_WALK_BIG_ENDIAN : 0,
	};
}

static void compile_test(struct evring_filter_step *step, const struct evring_filter_test *test,
			 const struct evring_class *const ends[2])
{
	bool is_of_stop = !(test->flags & EVRING_FILTER_CONTEXT) &&
			  !evring_field_ref(ends[0], test->field).field &&
			  evring_field_ref(ends[1], test->field).field;
	const struct evring_class *class = ends[is_of_stop];
	const struct evring_filter_input input = describe_class(class);
	const struct evring_field *field = evring_field_ref(class, test->field).field;

	evring_filter_compile(step, test, class->metadata, &input);
	end_of(step) = is_of_stop;
	if (step->glob && field && !(test->flags & EVRING_FILTER_CONTEXT) &&
	    evring_field_is_wide_text(field))
		step->source = FROM_WIDE_TEXT;
}

static bool matches(const struct evring_rules *rules, unsigned int index,
		    const struct evring_class *const ends[2])
{
	return evring_rules_match(rules, index, ends[0]) ||
	       (ends[1] != ends[0] && evring_rules_match(rules, index, ends[1]));
}

/* After the programs come their steps, then the tests that those point into. */
static void compile(struct evring_filter_eval *eval, size_t nr_tests,
		    const struct evring_rules *rules, const struct evring_class *const ends[2])
{
	struct evring_filter_step *step = (void *)&eval->programs[eval->nr_programs];
	struct evring_filter_test *test = (void *)(step + nr_tests);

	for (unsigned int i = 0, program = 0; program < eval->nr_programs; i++) {
		if (!matches(rules, i, ends))
			continue;
		eval->programs[program++] = step;
		for (unsigned int left = evring_filters_program(rules, i, test); left; left--)
			compile_test(step++, test++, ends);
	}
}

struct evring_filter_eval *evring_filter_eval_for_pair(const struct evring_rules *rules,
						       const struct evring_class *start,
						       const struct evring_class *stop)
{
	const struct evring_class *const ends[] = { start, stop };
	size_t nr_programs = 0, nr_tests = 0;
	struct evring_filter_eval *eval;
	bool passes_all = !rules;

	for (unsigned int i = 0; !passes_all && i < rules->count; i++) {
		if (matches(rules, i, ends)) {
			unsigned int count = evring_filters_program(rules, i, NULL);

			passes_all = !count;
			nr_programs = count ? nr_programs + 1 : 0;
			nr_tests = count ? nr_tests + count : 0;
		}
	}
	eval = malloc(
		sizeof(*eval) + nr_programs * sizeof(void *) +
		nr_tests * (sizeof(struct evring_filter_step) + sizeof(struct evring_filter_test)));
	if (!eval)
		return NULL;
	eval->passes_all = passes_all;
	eval->nr_programs = nr_programs;
	compile(eval, nr_tests, rules, ends);
	return eval;
}

/* As evring_filter_step(). */
static int match_wide_text(const struct evring_filter_step *step, const struct evring_event *event)
{
	const struct evring_field_ref ref = { .field = &event->class->fields[step->at] };
	struct evring_value value;
	char *text, *end;
	bool outcome;

	evring_field_refs_read(&ref, 1, event, &value);
	text = malloc(value.size * EVRING_TEXT_GROWTH + 1);
	if (!text)
		return -1;
	end = evring_text(text, value.data, value.size, value.charset, EVRING_ESCAPE_NONE);
	outcome = evring_filter_text(step, text, end - text);
	free(text);
	return outcome;
}

/* An event that cannot be judged passes, since a reader has no loss to count it as. */
static bool run(const struct evring_filter_step *steps, const struct evring_filter_input *inputs,
		const struct evring_event *const *events)
{
	unsigned int at = 0;

	while (at < EVRING_FILTER_REJECT) {
		const struct evring_filter_step *step = &steps[at];
		int outcome = -1;

		if (events[end_of(step)] && step->source == FROM_WIDE_TEXT)
			outcome = match_wide_text(step, events[end_of(step)]);
		else if (events[end_of(step)])
			outcome = evring_filter_step(step, &inputs[end_of(step)]);
		at = outcome < 0 ? EVRING_FILTER_ACCEPT : step->next[outcome];
	}
	return at == EVRING_FILTER_ACCEPT;
}

static void describe_event(struct evring_filter_input *input, const struct evring_event *event)
{
	static const uint32_t parts[EVRING_NR_KEYS] = {
		[EVRING_KEY_TID] = EVRING_CONTEXT_TID,
		[EVRING_KEY_PID] = EVRING_CONTEXT_PID,
		[EVRING_KEY_CPU] = EVRING_HAS_CPU,
		[EVRING_KEY_IRQ] = EVRING_CONTEXT_IRQ,
		[EVRING_KEY_PREEMPT] = EVRING_CONTEXT_PREEMPT,
		[EVRING_KEY_COMM] = EVRING_CONTEXT_COMM,
	};

	*input = describe_class(event->class);
	input->walk_flags = event->walk_flags;
	input->payload = event->payload;
	input->size = event->payload_size;
	input->numbers[EVRING_KEY_TID] = event->tid;
	input->numbers[EVRING_KEY_PID] = event->pid;
	input->numbers[EVRING_KEY_CPU] = event->cpu;
	input->numbers[EVRING_KEY_IRQ] = event->irq;
	input->numbers[EVRING_KEY_PREEMPT] = event->preempt;
	input->comm = event->comm;
	for (unsigned int key = 0; key < EVRING_NR_KEYS; key++)
		input->has_keys |= event->has & parts[key] ? 1U << key : 0;
}

bool evring_filter_eval_run(const struct evring_filter_eval *eval, const struct evring_event *start,
			    const struct evring_event *stop, uint32_t *keys)
{
	const struct evring_event *const events[] = { start, stop };
	struct evring_filter_input inputs[2];

	describe_event(&inputs[0], start);
	if (stop && stop != start)
		describe_event(&inputs[1], stop);
	/* The extra bit says that some event has been tried. */
	*keys |= inputs[0].has_keys | 1U << EVRING_NR_KEYS;

	for (unsigned int i = 0; i < eval->nr_programs; i++)
		if (run(eval->programs[i], inputs, events))
			return true;
	return false;
}
