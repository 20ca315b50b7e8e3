// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A report runs all analyses on the same passes over the events, and renders their result. */
#include "analysis/analysis.h"
#include "text/fold.h"

/* In the order in which a report shows them. */
static const struct evring_analysis *const analyses[] = {
	&evring_activities_analysis,
};

#define NR_ANALYSES (sizeof(analyses) / sizeof(analyses[0]))

struct evring_report {
	unsigned int flags;
	/* A bit for each analysis that is in this pass, and for each that wants more events */
	uint32_t unfinished, reading;
	void *states[NR_ANALYSES];
};

struct evring_report *evring_report_new(unsigned int nr_slowest, unsigned int flags)
{
	const struct evring_report_options options = { flags, nr_slowest };
	struct evring_report *report;

	if (flags & ~(EVRING_PRINT_JSON | EVRING_PRINT_COLOR | EVRING_PRINT_BRIEF) ||
	    nr_slowest > EVRING_REPORT_MAX_SLOWEST) {
		evring_fail(EINVAL, "a report takes EVRING_PRINT_* flags, and lists at most %d of "
			    "each kind", EVRING_REPORT_MAX_SLOWEST);
		return NULL;
	}
	report = calloc(1, sizeof(*report));
	if (!report) {
		evring_no_memory();
		return NULL;
	}
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		report->states[i] = calloc(1, analyses[i]->size);
		if (!report->states[i]) {
			evring_report_free(report);
			evring_no_memory();
			return NULL;
		}
		if (analyses[i]->init)
			analyses[i]->init(report->states[i], &options);
		report->unfinished |= 1U << i;
	}
	report->reading = report->unfinished;
	report->flags = flags;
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

int evring_report_add(struct evring_report *report, const struct evring_event *event)
{
	if (!report->unfinished)
		return evring_fail(EBUSY, "the report is complete, and takes no more events");
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		int enough;

		if (!(report->reading & 1U << i))
			continue;
		enough = analyses[i]->add(report->states[i], event);
		if (enough < 0)
			return enough;
		if (enough)
			report->reading &= ~(1U << i);
	}
	return !report->reading;
}

int evring_report_end_pass(struct evring_report *report)
{
	for (size_t i = 0; i < NR_ANALYSES; i++) {
		int again = 0;

		if (report->unfinished & 1U << i && analyses[i]->end_pass)
			again = analyses[i]->end_pass(report->states[i]);
		if (again <= 0)
			report->unfinished &= ~(1U << i);
		if (again < 0)
			return again;
	}
	report->reading = report->unfinished;
	return !!report->unfinished;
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

int evring_report_write(const struct evring_report *report, FILE *file)
{
	struct evring_result result = {};
	int error;

	if (report->unfinished)
		return evring_fail(EBUSY, "the report needs another pass over its events");
	for (size_t i = 0; i < NR_ANALYSES; i++)
		analyses[i]->describe(report->states[i], &result);
	if (report->flags & EVRING_PRINT_JSON)
		error = evring_result_write_json(&result, file);
	else
		error = write_text(&result, report->flags, file);
	evring_result_clear(&result);
	if (error)
		return error;
	return fflush(file) || ferror(file) ? evring_fail(errno, "cannot write the report: %m") : 0;
}
