// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A report runs its analyses on the same passes over the events, and renders their result. */
#include <sys/param.h>
#include "analysis/analysis.h"
#include "text/fold.h"

#define ANALYSIS_ROW(name) &evring_##name##_analysis,

static const struct evring_analysis *const analyses[] = { EVRING_ANALYSES(ANALYSIS_ROW) };

#define NR_ANALYSES (sizeof(analyses) / sizeof(analyses[0]))

struct evring_report {
	struct evring_report_context context;
	bool is_asked, is_first_pass;
	/* A bit for each analysis that is in this pass, and for each that wants more events */
	uint32_t unfinished, reading;
	const struct evring_source *usual_source;
	void *states[NR_ANALYSES];
};

struct evring_report *evring_report_new(unsigned int nr_listed, unsigned int flags)
{
	struct evring_report *report;

	if (flags & ~(EVRING_PRINT_JSON | EVRING_PRINT_COLOR | EVRING_PRINT_BRIEF) ||
	    nr_listed > EVRING_REPORT_MAX_SLOWEST) {
		evring_fail(EINVAL, "a report takes EVRING_PRINT_* flags, and lists at most %d of "
			    "each kind", EVRING_REPORT_MAX_SLOWEST);
		return NULL;
	}
	report = calloc(1, sizeof(*report));
	if (!report) {
		evring_no_memory();
		return NULL;
	}
	report->context.flags = flags;
	report->context.nr_listed = nr_listed;
	report->is_first_pass = true;
	return report;
}

void evring_report_free(struct evring_report *report)
{
	for (size_t i = 0; report && i < NR_ANALYSES; i++) {
		if (report->states[i] && analyses[i]->clear)
			analyses[i]->clear(report->states[i]);
		free(report->states[i]);
	}
	free(report);
}

int evring_report_ask(struct evring_report *report, const struct evring_question *question)
{
	if (report->is_asked)
		return evring_fail(EBUSY, "a report is asked once, before its first event");
	if (question->purpose > EVRING_PURPOSE_DIFF)
		return evring_fail(EINVAL, "unknown purpose of a report: %d", question->purpose);
	if (question->for_page && !(report->context.flags & EVRING_PRINT_JSON))
		return evring_fail(EINVAL, "a report for a page is made with EVRING_PRINT_JSON");
	report->is_asked = true;
	report->context.question = *question;
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		unsigned int purposes = analyses[i]->purposes |
					(question->for_page ? analyses[i]->page_purposes : 0);
		int error;

		if (!(purposes >> question->purpose & 1))
			continue;
		report->states[i] = calloc(1, analyses[i]->size);
		if (!report->states[i])
			return evring_no_memory();
		error = analyses[i]->init(report->states[i], &report->context);
		if (error)
			return error;
		report->unfinished |= 1U << i;
	}
	report->reading = report->unfinished;
	return 0;
}

static int ask_by_default(struct evring_report *report)
{
	return report->is_asked ? 0 : evring_report_ask(report, &(struct evring_question){});
}

void evring_report_set_reader(struct evring_report *report, struct evring_reader *reader)
{
	report->context.reader = reader;
}

static void note_source(struct evring_report_context *context, const struct evring_source *source)
{
	context->is_incomplete |= source->incomplete && !evring_is_unsure(source->incomplete);
	context->is_encrypted |= source->encrypted;
}

static inline void count_event(struct evring_report_context *context,
			       const struct evring_event *event)
{
	context->recorded++;
	if (event->has & EVRING_HAS_TIME)
		context->last = evring_event_steady_time(event, event->time);
}

static void note_event(struct evring_report *report, const struct evring_event *event)
{
	struct evring_report_context *context = &report->context;

	note_source(context, event->source);
	if (!event->class) {
		context->lost += evring_event_total_lost(event);
		context->has_loss = true;
		return;
	}
	count_event(context, event);
	if (!context->has_times)
		context->first = context->last;
	context->has_times |= event->has & EVRING_HAS_TIME;
	if (context->has_times)
		report->usual_source = event->source;
}

static inline int give(struct evring_report *report, int index, const struct evring_event *event)
{
	int enough = analyses[index]->add(report->states[index], event);

	if (enough > 0)
		report->reading &= ~(1U << index);
	return MIN(enough, 0);
}

static __attribute__((noinline))
int add_any(struct evring_report *report, const struct evring_event *event)
{
	int error = 0;

	if (!report->unfinished && report->is_asked)
		return evring_fail(EBUSY, "the report is complete, and takes no more events");
	if (ask_by_default(report))
		return -errno;
	if (report->is_first_pass)
		note_event(report, event);
	for (uint32_t left = report->reading; left && !error; left &= left - 1)
		error = give(report, __builtin_ctz(left), event);
	return error ?: !report->reading;
}

/* Most often this is the first pass, with one analysis, and an event like the one before. */
int evring_report_add(struct evring_report *report, const struct evring_event *event)
{
	uint32_t reading = report->reading;

	if (event->source != report->usual_source || !event->class || !reading ||
	    reading & (reading - 1))
		return add_any(report, event);
	count_event(&report->context, event);
	return give(report, __builtin_ctz(reading), event) ?: !report->reading;
}

int evring_report_end_pass(struct evring_report *report)
{
	struct evring_report_context *context = &report->context;
	const struct evring_source *source;

	if (ask_by_default(report))
		return -errno;
	for (unsigned int i = 0; report->is_first_pass && context->reader &&
	     (source = evring_reader_source(context->reader, i)); i++)
		note_source(context, source);
	report->is_first_pass = false;
	report->usual_source = NULL;
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		int again = 0;

		if (report->unfinished & 1U << i && analyses[i]->end_pass)
			again = analyses[i]->end_pass(report->states[i]);
		if (again < 0)
			return again;
		if (!again)
			report->unfinished &= ~(1U << i);
	}
	context->reader = NULL;
	report->reading = report->unfinished;
	return !!report->unfinished;
}

const void *evring_report_state(const struct evring_report *report,
				const struct evring_analysis *analysis)
{
	for (size_t i = 0; !report->unfinished && !report->is_first_pass && i < NR_ANALYSES; i++)
		if (analyses[i] == analysis)
			return report->states[i];
	return NULL;
}

const struct evring_report_context *evring_report_context(const struct evring_report *report)
{
	return &report->context;
}

void evring_report_describe_input(const struct evring_report_context *context,
				  struct evring_result *result)
{
	uint64_t recorded = context->recorded - context->unselected;
	bool is_complete = !context->is_incomplete && !context->has_loss;

	evring_result_number(result, RESULT_COUNT, "recorded", recorded);
	evring_result_number(result, RESULT_COUNT, "lost", context->lost);
	evring_result_number(result, RESULT_BOOL, "may_lack_events", !is_complete);
	evring_result_number(result, context->has_times ? RESULT_DURATION : RESULT_NULL,
			     "length_ns", evring_report_offset(context, context->last));
	evring_result_note(result, recorded == 1 ? "{recorded} event" : "{recorded} events");
	evring_result_note(result, context->has_loss && !context->lost ?
			   ", an unknown number lost" : ", {lost} lost");
	evring_result_note(result,
			   context->is_incomplete ? ", and the trace is incomplete\n" : "\n");
}

static int write_text(const struct evring_result *result, unsigned int flags, FILE *file)
{
	FILE *out = flags & EVRING_PRINT_BRIEF ? evring_fold_open(file) : file;
	int error;

	if (!out)
		return evring_no_memory();
	error = evring_result_write_text(result, flags & EVRING_PRINT_COLOR, out);
	if (out != file && fclose(out) && !error)
		return evring_fail(errno, "cannot write the report: %m");
	return error;
}

int evring_report_render(const struct evring_report_context *context, struct evring_result *result,
			 int described, FILE *file)
{
	int error = MIN(described, 0);

	if (!error)
		error = context->flags & EVRING_PRINT_JSON ?
			evring_result_write_json(result, file) :
			write_text(result, context->flags, file);
	evring_result_clear(result);
	if (!error && (fflush(file) || ferror(file)))
		return evring_fail(errno, "cannot write the report: %m");
	return error ?: described;
}

int evring_report_describe(const struct evring_report *report, struct evring_result *result)
{
	int failed = 0;

	if (report->unfinished || report->is_first_pass)
		return evring_fail(EBUSY, "the report needs another pass over its events");
	evring_report_describe_input(&report->context, result);
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		int got = report->states[i] && analyses[i]->describe ?
			  analyses[i]->describe(report->states[i], result) : 0;

		if (got < 0)
			return got;
		failed += got;
	}
	return failed;
}

int evring_report_write(const struct evring_report *report, FILE *file)
{
	struct evring_result result = {};

	return evring_report_render(&report->context, &result,
				    evring_report_describe(report, &result), file);
}
