/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Filters: from text to tests, and their use on events that are read. */
#ifndef EVRING_LIB_SELECT_FILTER_H
#define EVRING_LIB_SELECT_FILTER_H

#include <shared/filter.h>
#include "model/source.h"
#include "select/rules.h"

struct evring_filter {
	struct evring_filter *next;
	unsigned int first_rule, nr_rules;
	char *text;
	unsigned int nr_tests;
	struct evring_filter_test *tests;
	uint16_t places[EVRING_MAX_FILTER_TESTS];	/* of each test, in @text */
};

struct evring_filter *evring_filter_parse(const char *text);
void evring_filters_free(struct evring_filter *list);
/* Fail with -EINVAL, in a message that points at offset @place of the filter. */
int evring_filter_fail(const struct evring_filter *filter, size_t place, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Turn each exit to @from among @count tests into one to @to. */
void evring_filter_redirect(struct evring_filter_test *tests, unsigned int count, uint16_t from,
			    uint16_t to);

/* Join all filters of rule @index in @tests, unless that is NULL. Return how many tests. */
unsigned int evring_filters_program(const struct evring_rules *rules, unsigned int index,
				    struct evring_filter_test *tests);
/* evring_rules_check() for stored events, whose context has the fields with a bit in @keys. */
int evring_filters_check(const struct evring_rules *rules,
			 const struct evring_class *(*class_at)(void *from, unsigned int index),
			 void *from, uint32_t keys);
/* The same where the classes are the ends of activities, which a rule may select by either. */
int evring_filters_check_pairs(const struct evring_rules *rules,
			       const struct evring_class *(*class_at)(void *, unsigned int),
			       void *from, uint32_t keys);

/* A 16- or 32-bit string, which can be tested only once it is stored. */
static inline bool evring_field_is_wide_text(const struct evring_field *field)
{
	return !field->array && !evring_is_fixed(field->encoding) &&
	       evring_unit_size(field->encoding) > 1 && field->format != EVENTHEADER_FORMAT_BYTES;
}

/* What rules make of one class's events. */
struct evring_filter_eval {
	bool passes_all;
	unsigned int nr_programs;
	const struct evring_filter_step *programs[];
};

/*
 * For activities: a rule may name either end, and a test is of the stop if only that has its field.
 * One allocation, for free(). NULL @rules select everything.
 */
struct evring_filter_eval *evring_filter_eval_for_pair(const struct evring_rules *rules,
						       const struct evring_class *start,
						       const struct evring_class *stop);
/* Also note in *@keys which context fields @start has. A @stop that is NULL might pass. */
bool evring_filter_eval_run(const struct evring_filter_eval *eval, const struct evring_event *start,
			    const struct evring_event *stop, uint32_t *keys);

static inline bool evring_filter_eval_passes_pair(const struct evring_filter_eval *eval,
						  const struct evring_event *start,
						  const struct evring_event *stop, uint32_t *keys)
{
	return eval->passes_all ||
	       (eval->nr_programs && evring_filter_eval_run(eval, start, stop, keys));
}

static inline struct evring_filter_eval *evring_filter_eval_new(const struct evring_rules *rules,
								const struct evring_class *class)
{
	return evring_filter_eval_for_pair(rules, class, class);
}

static inline bool evring_filter_eval_passes(const struct evring_filter_eval *eval,
					     const struct evring_event *event, uint32_t *keys)
{
	return evring_filter_eval_passes_pair(eval, event, event, keys);
}

#endif
