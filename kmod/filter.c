// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include "context.h"
#include "filter.h"
#include "rule.h"

/* Of compiled filters, in one channel. */
#define MAX_FILTER_MEMORY	(64 << 20)

struct program {
	const struct evring_filter_step *steps;
	enum evring_verdict verdict;	/* if the event passes */
};

/* The steps follow the programs. */
struct evring_filters {
	enum evring_verdict least;	/* from the rules that have no filter */
	u32 sources;			/* a bit for each that a step uses */
	size_t memory;
	struct evring_filter_gate gate;
	unsigned int nr_programs;
	struct program programs[];
};

struct subject {
	struct evring_filter_input input;
	const struct evring_payload *payload;
};

static enum evring_verdict verdict_of(const struct evring_rule *rule)
{
	return rule->trigger ? EVRING_TRIGGER : EVRING_RECORD;
}

static size_t ids_size(const struct evring_class *class)
{
	return class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
}

static void describe_class(struct evring_filter_input *input, const struct evring_class *class)
{
	input->fields = class->fields;
	input->nr_fields = class->nr_fields;
	input->walk_flags = EVRING_WALK_STORED |
			    (evring_is_big_endian(&class->header) ? EVRING_WALK_BIG_ENDIAN : 0);
}

/* Whether @rule's filter can lead to more than @least. */
static bool matters(const struct evring_rule *rule, const struct evring_class *class,
		    enum evring_verdict least)
{
	return verdict_of(rule) > least && evring_rule_selects(rule, class);
}

/*
 * A call site keeps every number in its packed struct, and every string in a span,
 * so a test need not walk or copy what comes before its field. Other sources of the
 * class have no spans, and may have fields that are further away than any site's.
 */
static void locate_at_site(struct evring_filter_step *step, const struct evring_class *class)
{
	struct evring_site_place place = evring_site_place(class->fields, step->at);

	step->site_at = min_t(size_t, step->glob ? place.span : ids_size(class) + place.offset,
			      U16_MAX);
}

static void compile_programs(struct evring_filters *filters, const struct evring_channel *channel,
			     const struct evring_class *class)
{
	struct evring_filter_step *step = (void *)&filters->programs[filters->nr_programs];
	struct program *program = filters->programs;
	struct evring_filter_input input = {};
	const struct evring_rule *rule;
	unsigned int i;

	describe_class(&input, class);
	list_for_each_entry(rule, &channel->rules, link) {
		if (!matters(rule, class, filters->least))
			continue;
		*program++ = (struct program){ step, verdict_of(rule) };
		for (i = 0; i < rule->nr_tests; i++, step++) {
			evring_filter_compile(step, &rule->tests[i], class->metadata, &input);
			filters->sources |= BIT(step->source);
			if (step->source == EVRING_FROM_FIELD)
				locate_at_site(step, class);
		}
		cond_resched();
	}
}

static void find_gate(struct evring_filters *filters, const struct evring_class *class)
{
	const struct evring_filter_step *first;

	if (filters->least != EVRING_REJECT || filters->nr_programs != 1)
		return;
	first = filters->programs[0].steps;
	if (first->source == EVRING_FROM_OFFSET && first->next[false] == EVRING_FILTER_REJECT)
		evring_gate_init(&filters->gate, first, ids_size(class));
}

struct evring_filters *evring_filters_compile(struct evring_channel *channel,
					      const struct evring_class *class)
{
	enum evring_verdict least = EVRING_REJECT;
	size_t nr_programs = 0, nr_steps = 0, memory;
	struct evring_filters *filters;
	const struct evring_rule *rule;

	list_for_each_entry(rule, &channel->rules, link)
		if (!rule->nr_tests && matters(rule, class, least))
			least = verdict_of(rule);
	list_for_each_entry(rule, &channel->rules, link) {
		if (matters(rule, class, least)) {
			nr_programs++;
			nr_steps += rule->nr_tests;
		}
	}
	if (least == EVRING_RECORD && !nr_programs)
		return NULL;

	memory = struct_size(filters, programs, nr_programs) +
		 nr_steps * sizeof(struct evring_filter_step);
	if (channel->filter_memory + memory > MAX_FILTER_MEMORY)
		return ERR_PTR(-ENOSPC);
	filters = kvzalloc(memory, GFP_KERNEL);
	if (!filters)
		return ERR_PTR(-ENOMEM);
	channel->filter_memory += memory;
	filters->memory = memory;
	filters->least = least;
	filters->nr_programs = nr_programs;
	compile_programs(filters, channel, class);
	find_gate(filters, class);
	return filters;
}

void evring_filters_free(struct evring_filters *filters, struct evring_channel *channel)
{
	if (filters)
		channel->filter_memory -= filters->memory;
	kvfree(filters);
}

const struct evring_filter_gate *evring_filters_gate(const struct evring_filters *filters)
{
	return filters->gate.step.source == EVRING_FROM_OFFSET ? &filters->gate : NULL;
}

static void describe_context(struct evring_filter_input *input, const struct evring_origin *origin)
{
	struct task_struct *task = evring_origin_task(origin);

	input->has_keys = BIT(EVRING_NR_KEYS) - 1;
	input->numbers[EVRING_KEY_TID] = task->pid;
	input->numbers[EVRING_KEY_PID] = task->tgid;
	input->numbers[EVRING_KEY_CPU] = raw_smp_processor_id();
	input->numbers[EVRING_KEY_IRQ] = evring_origin_irq(origin);
	input->numbers[EVRING_KEY_PREEMPT] = evring_origin_preempt(origin);
	input->comm = task->comm;
}

static int judge_at_site(const struct evring_filter_step *step,
			 const struct evring_payload *payload)
{
	const struct evring_span *span;

	if (!step->glob) {
		if (step->site_at + step->size > payload->fixed_size)
			return -1;
		return evring_filter_number(step, payload->fixed + step->site_at);
	}
	if (step->site_at >= payload->nr_spans)
		return -1;
	span = &payload->spans[step->site_at];
	/* Such a size only marks the event as too big. The string's own is not known. */
	if (span->size > U16_MAX)
		return -1;
	return evring_filter_text(step, span->data, span->size);
}

static __always_inline int judge(const struct evring_filter_step *step,
				 const struct evring_filter_input *input)
{
	const struct subject *subject = container_of(input, const struct subject, input);

	if (step->source == EVRING_FROM_FIELD && subject->payload->nr_spans)
		return judge_at_site(step, subject->payload);
	return evring_filter_step(step, input);
}

enum evring_verdict evring_filters_run(const struct evring_filters *filters,
				       const struct evring_class *class,
				       const struct evring_payload *payload,
				       const struct evring_origin *origin)
{
	enum evring_verdict verdict = filters->least;
	struct subject subject = {
		.input.payload = payload->fixed + ids_size(class),
		.input.size = payload->fixed_size - ids_size(class),
		.payload = payload,
	};
	unsigned int i;

	describe_class(&subject.input, class);
	if (filters->sources & BIT(EVRING_FROM_CONTEXT))
		describe_context(&subject.input, origin);

	for (i = 0; i < filters->nr_programs; i++) {
		const struct program *program = &filters->programs[i];
		int outcome;

		if (program->verdict <= verdict)
			continue;
		outcome = evring_filter_run(program->steps, &subject.input, judge);
		if (outcome > 0)
			verdict = program->verdict;
		else if (outcome < 0 && verdict == EVRING_REJECT)
			verdict = EVRING_UNJUDGED;
	}
	return verdict;
}
