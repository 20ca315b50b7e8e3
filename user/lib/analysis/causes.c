// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A trait is a cause if it is much more common among the slow than among the rest. One that was
 * measured to take their time needs no more. Any other might be chance, and must pass a test.
 */
#include <math.h>
#include <sys/param.h>
#include "analysis/causes.h"

#define MIN_ACTIVITIES		20
#define SLOW_SHARE		0.01
/* If 1% is too few to show anything, the next try has this many samples, but at most a fifth. */
#define ENOUGH_SLOW		20
#define MIN_SLOWDOWN		1.5	/* of the slow, against the median */
#define MIN_DIFFERENCE		0.25	/* between the two shares */
#define FALSE_ALARMS		0.001	/* for a kind, at most */
#define TYPE_BONUS		0.02	/* for each place in enum trait_type */
#define MAX_CANDIDATES		512

struct contrast {
	struct sample **samples;	/* the slow come first */
	size_t count, nr_slow;
	double slow_weight, rest_weight;
	double nr_episodes, nr_rest;	/* how many independent samples each side is worth */

	struct cause candidates[MAX_CANDIDATES];
	unsigned int nr_candidates;
};

static bool has_trait(const struct sample *sample, const struct cause *cause)
{
	const struct trait *wanted = &cause->trait;

	for (const struct trait *at = sample->traits; at < sample->traits + sample->nr_traits; at++)
		if (at->name == wanted->name && at->is_measured == wanted->is_measured &&
		    at->is_quantity == wanted->is_quantity &&
		    (cause->is_minimum ? at->value >= wanted->value : at->value == wanted->value))
			return true;
	return false;
}

static double weigh(struct sample *const *samples, size_t count, const struct cause *cause)
{
	double weight = 0;

	for (size_t i = 0; i < count; i++)
		weight += has_trait(samples[i], cause) ? samples[i]->weight : 0;
	return weight;
}

/* Kish's effective size of a weighted sample. */
static double effective_size(struct sample *const *samples, size_t count, double *weight)
{
	double squares = 0;

	*weight = 0;
	for (size_t i = 0; i < count; i++) {
		*weight += samples[i]->weight;
		squares += samples[i]->weight * samples[i]->weight;
	}
	return *weight * *weight / squares;
}

static int by_end(const void *left, const void *right)
{
	const struct sample *a = *(void *const *)left, *b = *(void *const *)right;
	int64_t a_end = (int64_t)(a->begin + a->duration);
	int64_t b_end = (int64_t)(b->begin + b->duration);

	return (a_end > b_end) - (a_end < b_end);
}

/* One stall delays all that is in flight, so only activities that do not overlap are evidence. */
static size_t count_episodes(struct sample *const *samples, size_t count)
{
	struct sample **sorted = reallocarray(NULL, count, sizeof(*sorted));
	int64_t end = INT64_MIN;
	size_t episodes = 0;

	if (!sorted)
		return 0;
	qsort(memcpy(sorted, samples, count * sizeof(*sorted)), count, sizeof(*sorted), by_end);
	for (size_t i = 0; i < count; i++) {
		if (sorted[i]->begin < end)
			continue;
		end = (int64_t)(sorted[i]->begin + sorted[i]->duration);
		episodes++;
	}
	free(sorted);
	return episodes;
}

static bool is_same_subject(const struct cause *a, const struct cause *b)
{
	return a->trait.type == b->trait.type &&
	       (a->trait.name == b->trait.name || a->trait.type == TRAIT_TASK);
}

static void consider(struct contrast *contrast, struct cause cause)
{
	for (unsigned int i = 0; i < contrast->nr_candidates; i++) {
		const struct cause *known = &contrast->candidates[i];

		if (known->trait.name == cause.trait.name &&
		    known->is_minimum == cause.is_minimum &&
		    known->trait.is_measured == cause.trait.is_measured &&
		    known->trait.value == cause.trait.value)
			return;
	}
	cause.slow_share = weigh(contrast->samples, contrast->nr_slow, &cause) /
			   contrast->slow_weight;
	/* A minimum is of use only if it takes in most of the slow. */
	if (cause.slow_share < (cause.is_minimum ? 0.8 : MIN_DIFFERENCE) ||
	    contrast->nr_candidates == MAX_CANDIDATES)
		return;
	cause.rest_share = weigh(contrast->samples + contrast->nr_slow,
				 contrast->count - contrast->nr_slow, &cause) /
			   contrast->rest_weight;
	if (cause.slow_share - cause.rest_share >= MIN_DIFFERENCE)
		contrast->candidates[contrast->nr_candidates++] = cause;
}

/* What a quarter of the slow have is sure enough to turn up among a few of them. */
static void find_candidates(struct contrast *contrast, bool has_switches)
{
	size_t step = contrast->nr_slow / 32 + 1;

	contrast->nr_candidates = 0;
	for (size_t i = 0; i < contrast->nr_slow; i += step) {
		const struct sample *sample = contrast->samples[i];

		for (unsigned int j = 0; j < sample->nr_traits; j++) {
			const struct trait *trait = &sample->traits[j];
			struct cause cause = { *trait, .text = evring_trait_text(sample, trait) };

			if (trait->type == TRAIT_RUNNING && !has_switches)
				continue;
			consider(contrast, cause);
			cause.is_minimum = true;
			if (trait->is_quantity)
				consider(contrast, cause);
		}
	}
}

/* By Chernoff's bound, for each of the values that each of a sample's traits could have had. */
static bool is_beyond_chance(const struct contrast *contrast, const struct cause *cause)
{
	double n = contrast->nr_rest, p = cause->rest_share, s = cause->slow_share, divergence;

	p += 2 * sqrt(p * (1 - p) / n) + 1 / n;
	if (p >= s)
		return false;
	divergence = s * log(s / p) + (s < 1 ? (1 - s) * log((1 - s) / (1 - p)) : 0);
	return contrast->nr_episodes * divergence >
	       log(contrast->samples[0]->nr_traits / (p * FALSE_ALARMS));
}

/* Whether @cause names who is behind most of a state that is a cause itself. */
static bool names_culprit(const struct contrast *contrast, const struct cause *cause)
{
	for (unsigned int i = 0; cause->trait.type != TRAIT_CHILD && i < contrast->nr_candidates;
	     i++) {
		const struct cause *state = &contrast->candidates[i];

		if (state->trait.is_measured && state != cause && is_same_subject(state, cause))
			return cause->slow_share >= 0.6 * state->slow_share;
	}
	return false;
}

static double score(const struct contrast *contrast, const struct cause *cause)
{
	if (!cause->trait.is_measured && !names_culprit(contrast, cause) &&
	    !is_beyond_chance(contrast, cause))
		return 0;
	return cause->slow_share - cause->rest_share +
	       TYPE_BONUS * (NR_TRAIT_TYPES - cause->trait.type - cause->is_minimum +
			     cause->trait.is_measured / 2.0);
}

static bool is_told(const struct causes *causes, const struct cause *cause)
{
	for (unsigned int i = 0; i < causes->count; i++)
		if (is_same_subject(&causes->causes[i], cause))
			return true;
	return false;
}

static const struct cause *with_culprit(const struct contrast *contrast, const struct cause *cause)
{
	for (unsigned int i = 0; i < contrast->nr_candidates; i++)
		if (is_same_subject(&contrast->candidates[i], cause) &&
		    names_culprit(contrast, &contrast->candidates[i]))
			return &contrast->candidates[i];
	return cause;
}

static void choose(const struct contrast *contrast, struct causes *causes)
{
	while (causes->count < MAX_CAUSES) {
		const struct cause *best = NULL;
		double best_score = 0;

		for (unsigned int i = 0; i < contrast->nr_candidates; i++) {
			const struct cause *cause = &contrast->candidates[i];

			if (!is_told(causes, cause) && score(contrast, cause) > best_score) {
				best_score = score(contrast, cause);
				best = cause;
			}
		}
		if (!best)
			return;
		causes->causes[causes->count++] = *with_culprit(contrast, best);
	}
}

static int compare(struct contrast *contrast, size_t nr_slow, uint64_t median, bool has_switches,
		   struct causes *causes)
{
	struct sample *const *samples = contrast->samples;
	size_t episodes = count_episodes(samples, nr_slow);
	double sum = 0;

	if (!episodes)
		return evring_no_memory();
	contrast->nr_slow = nr_slow;
	contrast->nr_episodes = MIN(episodes,
				    effective_size(samples, nr_slow, &contrast->slow_weight));
	contrast->nr_rest = effective_size(samples + nr_slow, contrast->count - nr_slow,
					   &contrast->rest_weight);
	for (size_t i = 0; i < nr_slow; i++)
		sum += samples[i]->weight * (double)samples[i]->duration;
	*causes = (struct causes){
		.outcome = CAUSES_ALIKE,
		.share = contrast->slow_weight / (contrast->slow_weight + contrast->rest_weight),
		.from_ns = samples[nr_slow - 1]->duration,
	};
	if (sum / contrast->slow_weight <= MIN_SLOWDOWN * (double)median)
		return 0;
	causes->outcome = CAUSES_SOUGHT;
	find_candidates(contrast, has_switches);
	choose(contrast, causes);
	return 0;
}

static int search(struct contrast *contrast, const struct histogram *histogram, bool has_switches,
		  struct causes *causes)
{
	uint64_t median = evring_histogram_rank(histogram, 500);
	size_t nr_slow = 0, more = MIN(ENOUGH_SLOW, contrast->count / 5);
	double weight = 0;
	struct causes wider;
	int error;

	while (weight < SLOW_SHARE * (double)histogram->count)
		weight += contrast->samples[nr_slow++]->weight;
	error = compare(contrast, nr_slow, median, has_switches, causes);
	if (error || causes->count || causes->outcome == CAUSES_ALIKE || nr_slow >= more)
		return error;
	error = compare(contrast, more, median, has_switches, &wider);
	if (!error && wider.count)
		*causes = wider;
	return error;
}

int evring_causes_find(struct causes *causes, const struct samples *samples,
		       const struct histogram *histogram, bool has_switches)
{
	struct contrast *contrast;
	int error;

	*causes = (struct causes){};
	if (histogram->count < MIN_ACTIVITIES)
		return 0;
	contrast = calloc(1, sizeof(*contrast));
	if (!contrast)
		return evring_no_memory();
	contrast->samples = evring_samples_list(samples, &contrast->count);
	error = contrast->samples ? search(contrast, histogram, has_switches, causes) : -ENOMEM;
	free(contrast->samples);
	free(contrast);
	return error;
}

static void describe_cause(const struct cause *cause, struct evring_result *result)
{
	static const struct {
		const char *type, *plain, *with_value;
	} words[NR_TRAIT_TYPES] = {
		[TRAIT_WAITING] = { "state", "waiting for a CPU",
				    "waiting for a CPU, behind {value}" },
		[TRAIT_INTERRUPTED] = { "state", "interrupted", "interrupted by {value}" },
		[TRAIT_SLEEPING] = { "state", "sleeping", "sleeping, until woken by {value}" },
		[TRAIT_RUNNING] = { "state", "running", NULL },
		[TRAIT_CHILD] = { "child", "time in the child {name}", "a child {name}" },
		[TRAIT_FIELD] = { "field", NULL, "{name}={value}" },
		[TRAIT_TASK] = { "task", NULL, "{name}={value}" },
		[TRAIT_CPU] = { "cpu", NULL, "{name}={value}" },
	};
	enum trait_type type = cause->trait.type;

	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "type", words[type].type);
	evring_result_text(result, "name", cause->trait.name);
	evring_result_text(result, "value", cause->text);
	evring_result_number(result, RESULT_BOOL, "or_more", cause->is_minimum);
	evring_result_real(result, RESULT_SHARE, "slow_share", cause->slow_share);
	evring_result_real(result, RESULT_SHARE, "rest_share", cause->rest_share);
	evring_result_note(result, "    [");
	evring_result_note(result, cause->text ? words[type].with_value : words[type].plain);
	evring_result_note(result, cause->is_minimum ? " or more" : "");
	evring_result_note(result, "]: {slow_share} of them, and {rest_share} of the rest\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

void evring_causes_describe(const struct causes *causes, struct evring_result *result)
{
	bool is_known = causes->outcome != CAUSES_TOO_FEW;

	evring_result_real(result, RESULT_SHARE, "slow_share", is_known ? causes->share : NAN);
	evring_result_real(result, RESULT_SHARE, "_share", MAX(causes->share, SLOW_SHARE));
	evring_result_number(result, is_known ? RESULT_DURATION : RESULT_NULL, "slow_from_ns",
			     causes->from_ns);
	if (causes->count)
		evring_result_note(result, "  What sets the slowest {_share} apart, from "
				   "{slow_from_ns} on:\n");
	else if (causes->outcome == CAUSES_SOUGHT)
		evring_result_note(result, "  Nothing in the trace sets the slowest {_share} "
					   "apart.\n");
	else if (is_known)
		evring_result_note(result, "  Nothing sets the slowest {_share} apart: they take "
				   "little longer than the rest.\n");
	evring_result_mark(result, RESULT_LIST, "causes");
	for (unsigned int i = 0; i < causes->count; i++)
		describe_cause(&causes->causes[i], result);
	evring_result_mark(result, RESULT_LIST_END, NULL);
}
