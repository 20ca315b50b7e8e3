/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A random sample of one kind's activities, with what might tell the slow from the rest. Each band
 * of durations is sampled by itself, so the rare slow ones are all there.
 */
#ifndef EVRING_LIB_ANALYSIS_SAMPLES_H
#define EVRING_LIB_ANALYSIS_SAMPLES_H

#include "analysis/task_states.h"
#include "analysis/timeline.h"

#define SAMPLES_PER_BAND	128
#define MAX_CHILD_KINDS		4

/* In the order in which they are named when they tell equally much. */
enum trait_type {
	TRAIT_WAITING, TRAIT_INTERRUPTED, TRAIT_FIELD, TRAIT_SLEEPING, TRAIT_CHILD, TRAIT_TASK,
	TRAIT_CPU, TRAIT_RUNNING, NR_TRAIT_TYPES
};

/* Something that holds for an activity. Names that are equal have one address. */
struct trait {
	const char *name;
	uint64_t value;		/* a number that sorts as the field's does, or a hash of its text */
	uint16_t text;		/* the offset of the value's spelling in its sample, or 0 */
	uint8_t type;
	bool is_quantity;	/* so that "at least" makes sense */
	bool is_measured;	/* it took much of the activity's time */
};

struct sample {
	int64_t begin;
	uint64_t duration;
	double weight;		/* how many activities it stands for; set when they are listed */
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];
	size_t size;
	unsigned int nr_traits;
	struct trait traits[];
};

/* Starts zeroed. */
struct samples {
	struct sample_band {
		uint64_t seen;
		unsigned int count;
		struct sample *kept[SAMPLES_PER_BAND];
	} *bands[NR_BANDS];
};

/* What the samples of all kinds share. Starts zeroed. */
struct sampler {
	uint64_t random;
	size_t memory;
	struct evring_table names;
	struct evring_buffer traits, texts;
};

struct child_time {
	const struct evring_kind *kind;
	uint64_t ns;
};

/* An activity that has just stopped. */
struct sample_source {
	const struct evring_activity *activity;
	const struct evring_event *stop;
	const struct evring_named_column *start_fields, *stop_fields;
	const struct breakdown *breakdown;
	const struct child_time *children;	/* MAX_CHILD_KINDS */
};

/* Count an activity. Set *@place to where it is to be kept, or to NULL. */
int evring_samples_draw(struct sampler *sampler, struct samples *samples, uint64_t duration,
			struct sample ***place);
int evring_sample_take(struct sampler *sampler, struct sample **place,
		       const struct sample_source *source);
/* The slowest first, and then NULL; for free(). */
struct sample **evring_samples_list(const struct samples *samples, size_t *count);
/* Add the list "samples": at most about @limit, evenly from each band, with times from @origin. */
void evring_samples_describe(const struct samples *samples, int64_t origin, size_t limit,
			     struct evring_result *result);
void evring_samples_clear(struct sampler *sampler, struct samples *samples);
void evring_sampler_clear(struct sampler *sampler);

static inline const char *evring_trait_text(const struct sample *sample, const struct trait *trait)
{
	return trait->text ? (const char *)sample + trait->text : NULL;
}

/* As in JSON: "waiting", "sleeping", "interrupts", "unknown" and "running". */
extern const char *const evring_state_names[NR_STATES];

#endif
