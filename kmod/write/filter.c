// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "write/context.h"
#include "write/filter.h"

struct subject {
	struct evring_filter_input input;
	const struct evring_payload *payload;
};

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

	/* A call site has no optional numbers. */
	if (step->is_optional)
		return -1;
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

struct evring_judgement evring_filters_run(const struct evring_filters *filters,
					   const struct evring_class *class,
					   const struct evring_payload *payload,
					   const struct evring_origin *origin)
{
	struct evring_judgement sum = filters->least;
	struct subject subject = {
		.input.payload = payload->fixed + evring_ids_size(class),
		.input.size = payload->fixed_size - evring_ids_size(class),
		.payload = payload,
	};
	unsigned int i;

	evring_filter_input_init(&subject.input, class);
	if (filters->sources & BIT(EVRING_FROM_CONTEXT))
		describe_context(&subject.input, origin);

	for (i = 0; i < filters->nr_programs; i++) {
		const struct evring_filter_program *program = &filters->programs[i];
		int outcome;

		if (program->judgement.verdict <= sum.verdict && !program->judgement.slower_than)
			continue;
		outcome = evring_filter_run(program->steps, &subject.input, judge);
		if (outcome > 0)
			evring_judgement_add(&sum, &program->judgement);
		else if (outcome < 0 && sum.verdict == EVRING_REJECT)
			sum.verdict = EVRING_UNJUDGED;
	}
	return sum;
}
