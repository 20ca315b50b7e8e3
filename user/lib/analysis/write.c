// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A finished report, as text or as JSON. */
#include <inttypes.h>
#include <sys/param.h>
#include "analysis/report.h"
#include "base/spell.h"
#include "model/value.h"
#include "text/layout.h"

#define BAR_WIDTH	40
#define MAX_COUNTS	8	/* names of common events, in text */
#define MAX_NAME	1024	/* bytes that are shown */

static const struct {
	const char *text, *key;
	unsigned int per_mille;
} percentiles[] = {
	{ "p50", "p50_ns", 500 }, { "p90", "p90_ns", 900 }, { "p99", "p99_ns", 990 },
	{ "p99.9", "p999_ns", 999 }, {}
};

static const struct {
	const char *text, *key;
} unpaired_names[NR_UNPAIRED] = {
	[UNPAIRED_LOSS] = { "broken by loss", "broken_by_loss" },
	[UNPAIRED_CUT] = { "cut by the trace's ends", "cut_by_ends" },
	[UNPAIRED_ABANDONED] = { "never stopped", "never_stopped" },
};

/* For use within one printf(). */
struct spelled {
	char text[EVRING_SPELL_ROOM];
};

static struct spelled spell_ns(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct spelled result;
	double number = (double)ns;
	unsigned int unit = 0;

	for (; unit < 3 && number >= 999.5; unit++)
		number /= 1000;
	snprintf(result.text, sizeof(result.text), number < 999.5 ? "%.3g %s" : "%.0f %s", number,
		 units[unit]);
	return result;
}

/* 1,234,567 */
static struct spelled spell_count(uint64_t count)
{
	struct spelled result;

	evring_spell_count(result.text, count);
	return result;
}

/* As print spells it, so that it can be given to --begin. */
static struct spelled spell_begin(const struct activity *activity, bool json)
{
	struct spelled result;
	char *out = result.text;
	int64_t second;
	uint32_t fraction = evring_split_time(activity->date, &second);

	if (!activity->wall_clock) {
		*evring_spell_seconds(out, activity->begin) = '\0';
		return result;
	}
	out = evring_spell_date(evring_spell_quote(out, json), second);
	out = evring_spell_fraction(out, fraction);
	stpcpy(out, json ? "Z\"" : "Z");
	return result;
}

static struct spelled spell_id(const struct activity *activity)
{
	struct spelled result;

	*evring_spell_uuid(result.text, activity->key.id) = '\0';
	return result;
}

static void put_string(const char *text, FILE *file)
{
	char spelled[MAX_NAME * EVRING_TEXT_GROWTH + EVRING_SPELL_ROOM];

	fwrite(spelled, 1, evring_spell_string(spelled, text, strnlen(text, MAX_NAME)) - spelled,
	       file);
}

static uint64_t mean(const struct histogram *histogram)
{
	return (histogram->sum + histogram->count / 2) / histogram->count;
}

/* Whether any switch tells of the CPU. */
static bool has_switches(const struct cpu_use *use)
{
	return use->nr_tasks || use->unknown_ns;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/*
 * Text
 */

static void put_name(const struct report_name *name, FILE *file)
{
	evring_put_text(name->names->provider, file);
	fputc(':', file);
	evring_put_text(name->names->event, file);
}

static void put_histogram(const struct histogram *histogram, FILE *file)
{
	unsigned int first = evring_histogram_bar(histogram->min),
		     last = evring_histogram_bar(histogram->max);
	int width = MAX(9, (int)strlen(spell_count(histogram->count).text));
	uint64_t most = 1;

	for (unsigned int bar = first; bar <= last; bar++)
		most = MAX(most, histogram->bars[bar]);
	fputc('\n', file);
	for (unsigned int bar = first; bar <= last; bar++) {
		uint64_t count = histogram->bars[bar];

		fprintf(file, "  %7s to %6s %*s%s", spell_ns(evring_histogram_edge(bar)).text,
			spell_ns(evring_histogram_edge(bar + 1)).text, width,
			spell_count(count).text, count ? "  " : "");
		for (uint64_t i = 0; i < (count * BAR_WIDTH + most - 1) / most; i++)
			fputc('#', file);
		fputc('\n', file);
	}
}

/* The offset stands for the line's time. The heading has the id, and one host goes unsaid. */
static void put_line(const struct evring_report *report, const struct activity *activity,
		     const struct listed_event *event, FILE *file)
{
	char id[2 * EVRING_SPELL_ROOM], offset[2 * EVRING_SPELL_ROOM];
	const char *line = strchrnul(event->line, ' ');
	size_t size, id_size;

	if (!report->several_hosts && !strncmp(line, " host=", 6) && line[6] != '"')
		line = strchrnul(line + 1, ' ');
	size = strlen(line);
	id_size = sprintf(id, " activity=%s", spell_id(activity).text);
	if (size > id_size + 2 && !strcmp(line + size - id_size, id))
		size -= id_size + (line[size - id_size - 1] == '|' ? 2 : 0);
	sprintf(offset, "+%s", spell_ns((uint64_t)event->time - activity->begin).text);
	fprintf(file, "  %c %8s %.*s\n", event->own ? '*' : ' ', offset, (int)size, line);
}

static void put_counts(const struct explanation *explanation, FILE *file)
{
	uint64_t rest = 0;

	for (unsigned int i = 0; i < explanation->nr_counts; i++) {
		const struct event_count *count = &explanation->counts[i];

		if (i >= MAX_COUNTS) {
			rest += count->unlisted;
			continue;
		}
		fprintf(file, "%s%s ", i ? ", " : "    also: ", spell_count(count->unlisted).text);
		put_name(count->name, file);
	}
	if (rest)
		fprintf(file, ", and %s more", spell_count(rest).text);
	if (explanation->nr_counts)
		fputc('\n', file);
}

static void put_cpu(const struct cpu_use *use, FILE *file)
{
	if (!has_switches(use))
		return;
	fprintf(file, "    CPU %" PRId64 " ran:", use->cpu);
	for (const struct task_time *at = use->tasks; at < use->tasks + use->nr_tasks; at++) {
		fputs(at > use->tasks ? ", " : " ", file);
		evring_put_text(at->task.tid ? at->task.comm : "idle", file);
		if (at->task.tid)
			fprintf(file, " (%" PRId64 ")", at->task.tid);
		fprintf(file, " %s", spell_ns(at->ns).text);
	}
	if (use->other_ns)
		fprintf(file, ", others %s", spell_ns(use->other_ns).text);
	if (use->unknown_ns)
		fprintf(file, "%s unknown %s (task switches are missing)", use->nr_tasks ? "," : "",
			spell_ns(use->unknown_ns).text);
	else if (use->in_doubt)
		fputs(" (unless task switches are missing here too)", file);
	fputc('\n', file);
}

static void put_activity(const struct evring_report *report, const struct activity *activity,
			 unsigned int place, FILE *file)
{
	const struct explanation *explanation = activity->explanation;

	fprintf(file, "\n  Slowest %u: %s from %s", place,
		spell_ns(activity_duration(activity)).text, spell_begin(activity, false).text);
	if (!activity->key.by_thread)
		fprintf(file, ", activity %s", spell_id(activity).text);
	fputc('\n', file);
	if (!explanation)
		return;
	for (unsigned int i = 0; i < explanation->nr_lines; i++)
		put_line(report, activity, &explanation->lines[i], file);
	put_counts(explanation, file);
	for (unsigned int i = 0; i < explanation->nr_cpus; i++)
		put_cpu(&explanation->cpus[i], file);
	if (explanation->lost)
		fprintf(file, "    lost: up to %s event%s of this time\n",
			spell_count(explanation->lost).text, plural(explanation->lost));
}

static void put_kind(const struct evring_report *report, const struct report_name *name, FILE *file)
{
	bool color = report->flags & EVRING_PRINT_COLOR;
	const struct kind *kind = name->kind;
	const struct histogram *histogram = &kind->histogram;

	fputs(color ? "\n" EVRING_COLOR_NAME : "\n", file);
	put_name(name, file);
	fprintf(file, "%s  %s complete", color ? EVRING_COLOR_OFF : "",
		spell_count(histogram->count).text);
	for (int why = 0; why < NR_UNPAIRED; why++)
		if (kind->unpaired[why])
			fprintf(file, ", %s %s", spell_count(kind->unpaired[why]).text,
				unpaired_names[why].text);
	fputc('\n', file);
	if (!histogram->count)
		return;
	fprintf(file, "  min %s", spell_ns(histogram->min).text);
	for (int i = 0; percentiles[i].text; i++)
		fprintf(file, "  %s %s", percentiles[i].text,
			spell_ns(evring_histogram_rank(histogram, percentiles[i].per_mille)).text);
	fprintf(file, "  max %s  mean %s\n", spell_ns(histogram->max).text,
		spell_ns(mean(histogram)).text);
	put_histogram(histogram, file);
	for (unsigned int i = 0; i < kind->nr_slowest; i++)
		put_activity(report, &kind->slowest[i], i + 1, file);
}

static void put_text(const struct evring_report *report, FILE *file)
{
	fprintf(file, "%s event%s, %s lost\n", spell_count(report->events).text,
		plural(report->events), spell_count(report->lost).text);
	if (report->untimed)
		fprintf(file, "Starts and stops that have no time, and are left out: %s\n",
			spell_count(report->untimed).text);
	else if (!report->nr_kinds)
		fputs("No activities. Mark them with EVRING_START and EVRING_STOP, or with "
		      "'evring emit --start' and '--stop'.\n", file);
	for (unsigned int i = 0; i < report->nr_kinds; i++)
		put_kind(report, report->names[i], file);
}

/*
 * JSON
 */

static void open_named(const struct report_name *name, unsigned int index, FILE *file)
{
	fputs(index ? ",{\"provider\":" : "{\"provider\":", file);
	put_string(name->names->provider, file);
	fputs(",\"event\":", file);
	put_string(name->names->event, file);
}

static void put_number(const char *key, uint64_t value, bool known, FILE *file)
{
	fprintf(file, known ? ",\"%s\":%" PRIu64 : ",\"%s\":null", key, value);
}

static void put_json_cpu(const struct cpu_use *use, bool first, FILE *file)
{
	fprintf(file, "%s{\"cpu\":%" PRId64 ",\"tasks\":[", first ? "" : ",", use->cpu);
	for (unsigned int i = 0; i < use->nr_tasks; i++) {
		fprintf(file, "%s{\"tid\":%" PRId64 ",\"comm\":", i ? "," : "",
			use->tasks[i].task.tid);
		put_string(use->tasks[i].task.comm, file);
		fprintf(file, ",\"ns\":%" PRIu64 "}", use->tasks[i].ns);
	}
	fprintf(file, "],\"other_ns\":%" PRIu64 ",\"unknown_ns\":%" PRIu64 ",\"in_doubt\":%s}",
		use->other_ns, use->unknown_ns, use->in_doubt ? "true" : "false");
}

static void put_json_explanation(const struct activity *activity, FILE *file)
{
	const struct explanation *explanation = activity->explanation;
	unsigned int nr_cpus = 0;

	fputs("{\"events\":[", file);
	for (unsigned int i = 0; i < explanation->nr_lines; i++) {
		const struct listed_event *event = &explanation->lines[i];

		fprintf(file, "%s{\"offset_ns\":%" PRIu64 ",\"own\":%s,%s", i ? "," : "",
			(uint64_t)event->time - activity->begin, event->own ? "true" : "false",
			event->line + 1);
	}
	fputs("],\"also\":[", file);
	for (unsigned int i = 0; i < explanation->nr_counts; i++) {
		open_named(explanation->counts[i].name, i, file);
		fprintf(file, ",\"count\":%" PRIu64 "}", explanation->counts[i].unlisted);
	}
	fputs("],\"cpus\":[", file);
	for (unsigned int i = 0; i < explanation->nr_cpus; i++)
		if (has_switches(&explanation->cpus[i]))
			put_json_cpu(&explanation->cpus[i], !nr_cpus++, file);
	fprintf(file, "],\"lost\":%" PRIu64 "}", explanation->lost);
}

static void put_json_activity(const struct activity *activity, bool first, FILE *file)
{
	fprintf(file, "%s{\"duration_ns\":%" PRIu64 ",\"time\":%s", first ? "" : ",",
		activity_duration(activity), spell_begin(activity, true).text);
	if (activity->key.by_thread)
		fputs(",\"activity\":null", file);
	else
		fprintf(file, ",\"activity\":\"%s\"", spell_id(activity).text);
	fputs(",\"meanwhile\":", file);
	if (activity->explanation)
		put_json_explanation(activity, file);
	fputs(activity->explanation ? "}" : "null}", file);
}

static void put_json_kind(const struct kind *kind, FILE *file)
{
	const struct histogram *histogram = &kind->histogram;
	unsigned int first = evring_histogram_bar(histogram->min),
		     last = evring_histogram_bar(histogram->max);
	bool any = histogram->count;

	put_number("count", histogram->count, true, file);
	for (int why = 0; why < NR_UNPAIRED; why++)
		put_number(unpaired_names[why].key, kind->unpaired[why], true, file);
	put_number("min_ns", histogram->min, any, file);
	for (int i = 0; percentiles[i].key; i++)
		put_number(percentiles[i].key,
			   evring_histogram_rank(histogram, percentiles[i].per_mille), any, file);
	put_number("max_ns", histogram->max, any, file);
	put_number("mean_ns", any ? mean(histogram) : 0, any, file);
	fputs(",\"histogram\":[", file);
	for (unsigned int bar = first; any && bar <= last; bar++)
		fprintf(file, "%s{\"from_ns\":%" PRIu64 ",\"below_ns\":%" PRIu64 ",\"count\":%"
			PRIu64 "}", bar > first ? "," : "", evring_histogram_edge(bar),
			evring_histogram_edge(bar + 1), histogram->bars[bar]);
	fputs("],\"slowest\":[", file);
	for (unsigned int i = 0; i < kind->nr_slowest; i++)
		put_json_activity(&kind->slowest[i], !i, file);
	fputs("]}", file);
}

static void put_json(const struct evring_report *report, FILE *file)
{
	fprintf(file, "{\"recorded\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"untimed\":%" PRIu64
		",\"kinds\":[", report->events, report->lost, report->untimed);
	for (unsigned int i = 0; i < report->nr_kinds; i++) {
		open_named(report->names[i], i, file);
		put_json_kind(report->names[i]->kind, file);
	}
	fputs("]}\n", file);
}

void evring_report_put(const struct evring_report *report, FILE *file)
{
	if (report->flags & EVRING_PRINT_JSON)
		put_json(report, file);
	else
		put_text(report, file);
}
