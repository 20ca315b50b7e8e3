// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include "control/filter_compile.h"
#include "control/rule.h"

/* Of compiled filters, in one channel. */
#define MAX_FILTER_MEMORY	(64 << 20)

static struct evring_judgement judgement_of(const struct evring_rule *rule)
{
	bool triggers = rule->trigger && !rule->slower_than;

	return (struct evring_judgement){ triggers ? EVRING_TRIGGER : EVRING_RECORD,
					  rule->slower_than };
}

/* Whether @rule has a filter that can lead to more than @least. */
static bool matters(const struct evring_rule *rule, const struct evring_class *class,
		    const struct evring_judgement *least)
{
	return rule->nr_tests && evring_rule_selects(rule, class) &&
	       (judgement_of(rule).verdict > least->verdict || rule->slower_than);
}

/*
 * A call site keeps every number in its packed struct, and every string in a span,
 * so a test need not walk or copy what comes before its field. Other sources of the
 * class have no spans, and may have fields that are further away than any site's.
 */
static void locate_at_site(struct evring_filter_step *step, const struct evring_class *class)
{
	struct evring_site_place place = evring_site_place(class->fields, step->at);
	size_t at = step->glob ? place.span : evring_ids_size(class) + place.offset;

	step->site_at = min_t(size_t, at, U16_MAX);
}

static void compile_programs(struct evring_filters *filters, const struct evring_channel *channel,
			     const struct evring_class *class)
{
	struct evring_filter_step *step = (void *)&filters->programs[filters->nr_programs];
	struct evring_filter_program *program = filters->programs;
	struct evring_filter_input input = {};
	const struct evring_rule *rule;
	unsigned int i;

	evring_filter_input_init(&input, class);
	list_for_each_entry(rule, &channel->rules, link) {
		if (!matters(rule, class, &filters->least))
			continue;
		*program++ = (struct evring_filter_program){ step, judgement_of(rule) };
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

	if (filters->least.verdict != EVRING_REJECT || filters->nr_programs != 1)
		return;
	first = filters->programs[0].steps;
	if (first->source == EVRING_FROM_OFFSET && first->next[false] == EVRING_FILTER_REJECT)
		evring_gate_init(&filters->gate, first, evring_ids_size(class));
}

struct evring_filters *evring_filters_compile(struct evring_channel *channel,
					      const struct evring_class *class)
{
	struct evring_judgement least = { EVRING_REJECT };
	size_t nr_programs = 0, nr_steps = 0, memory;
	struct evring_filters *filters;
	const struct evring_rule *rule;

	list_for_each_entry(rule, &channel->rules, link) {
		struct evring_judgement own = judgement_of(rule);

		if (!rule->nr_tests && evring_rule_selects(rule, class))
			evring_judgement_add(&least, &own);
	}
	list_for_each_entry(rule, &channel->rules, link) {
		if (matters(rule, class, &least)) {
			nr_programs++;
			nr_steps += rule->nr_tests;
		}
	}
	if (least.verdict == EVRING_RECORD && !least.slower_than && !nr_programs)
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
