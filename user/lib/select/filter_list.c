// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The filters of a list of rules: adding them, joining them, and finding mistakes in them. */
#include "base/error.h"
#include "select/filter.h"

static bool covers(const struct evring_filter *filter, unsigned int rule)
{
	return rule - filter->first_rule < filter->nr_rules;
}

unsigned int evring_filters_program(const struct evring_rules *rules, unsigned int index,
				    struct evring_filter_test *tests)
{
	unsigned int count = 0;

	for (const struct evring_filter *filter = rules->filters; filter; filter = filter->next) {
		if (!covers(filter, index))
			continue;
		if (tests)
			evring_filter_redirect(tests, count, EVRING_FILTER_ACCEPT, count);
		for (unsigned int i = 0; tests && i < filter->nr_tests; i++) {
			struct evring_filter_test *test = &tests[count + i];

			*test = filter->tests[i];
			for (int outcome = 0; outcome < 2; outcome++)
				if (test->next[outcome] < EVRING_FILTER_REJECT)
					test->next[outcome] += count;
		}
		count += filter->nr_tests;
	}
	return count;
}

int evring_rules_add_filter(struct evring_rules *rules, unsigned int first, unsigned int count,
			    const char *text)
{
	struct evring_filter *filter, **last = &rules->filters;

	if (first > rules->count || count > rules->count - first)
		return evring_fail(ENOENT, "there are only %u rules", rules->count);
	filter = evring_filter_parse(text);
	if (!filter)
		return -errno;
	filter->first_rule = first;
	filter->nr_rules = count;
	for (unsigned int i = first; i < first + count; i++) {
		if (evring_filters_program(rules, i, NULL) + filter->nr_tests >
		    EVRING_MAX_FILTER_TESTS) {
			evring_filters_free(filter);
			return evring_fail(EINVAL, "the filters of '%s' have more than %d tests",
					   rules->rule[i].pattern, EVRING_MAX_FILTER_TESTS);
		}
	}
	while (*last)
		last = &(*last)->next;
	*last = filter;
	return 0;
}

static const char NO_SUCH_LABEL[] = "has no such value";

static const char *judge_type(const struct evring_filter_test *test, bool is_text)
{
	if (!is_text && (test->flags & (EVRING_FILTER_LABEL | EVRING_FILTER_OR_VALUE)) ==
	    EVRING_FILTER_LABEL)
		return "has no names for its values; compare it with a number";
	if (evring_filter_is_text(test) == is_text)
		return NULL;
	return is_text ? "is text; compare it with text in double quotes" :
			 "is a number; compare it with a number, without quotes";
}

/* Why @test makes no sense for @field, or NULL. */
static const char *judge_field(const struct evring_filter_test *test,
			       const struct evring_class *class, const struct evring_field *field,
			       bool stored)
{
	struct evring_comparison number;
	bool is_text = evring_field_is_text(field) || (stored && evring_field_is_wide_text(field));
	bool wants_negative = test->flags & EVRING_FILTER_NEGATIVE ?
			      test->op != EVRING_FILTER_ANY_BIT :
			      test->op == EVRING_FILTER_LT && !test->value;

	if (!is_text && !evring_field_is_integer(field))
		return stored ? "cannot be filtered on; only integers and strings can" :
				"cannot be filtered on; only integers and 8-bit strings can";
	if (is_text)
		return judge_type(test, true);
	if (!evring_filter_comparison(&number, test, field, class->metadata))
		return evring_meaning_of(class, field)->nr_labels ? NO_SUCH_LABEL :
								    judge_type(test, false);
	if (evring_meaning_of(class, field)->kind == EVRING_MEANS_RESULT &&
	    test->flags & EVRING_FILTER_OR_VALUE)
		return "holds an errno with a minus sign; write it like -EIO";
	if (wants_negative && field->format == EVENTHEADER_FORMAT_ERRNO)
		return "holds an errno without its sign; compare with a positive one, or != 0";
	if (wants_negative && evring_is_pointer_result(field, class->metadata))
		return number.negative ? "is a pointer; use ==, != or < 0" : NULL;
	if (wants_negative && !evring_field_is_signed(field))
		return "is unsigned, and never below 0";
	return NULL;
}

struct inquiry {
	const struct evring_rules *rules;
	const struct evring_filter *filter;
	const struct evring_class *(*class_at)(void *from, unsigned int index);
	void *from;
	uint32_t keys;
	bool stored;
	bool paired;
};

/* The next class from *@index on that the filter applies to, or NULL. */
static const struct evring_class *next_class(const struct inquiry *inquiry, unsigned int *index)
{
	const struct evring_filter *filter = inquiry->filter;
	const struct evring_class *class;

	while ((class = inquiry->class_at(inquiry->from, (*index)++)))
		for (unsigned int i = 0; i < filter->nr_rules; i++)
			if (inquiry->paired ||
			    evring_rules_match(inquiry->rules, filter->first_rule + i, class))
				return class;
	return NULL;
}

/* Make @list " a, b, c,", as far as its @size allows. Return false once it is full. */
static bool add_to_list(char *list, size_t size, const char *name, size_t length)
{
	size_t used = strlen(list);
	char item[80];

	snprintf(item, sizeof(item), " %.*s,", (int)length, name);
	if (strstr(list, item))
		return true;
	if (used + strlen(item) + sizeof(" ...,") > size) {
		snprintf(list + used, size - used, " ...,");
		return false;
	}
	snprintf(list + used, size - used, "%s", item);
	return true;
}

static void list_fields(const struct inquiry *inquiry, char *list, size_t size)
{
	const struct evring_class *class;

	for (unsigned int index = 0; (class = next_class(inquiry, &index));) {
		for (unsigned int i = 0; i < class->nr_fields; i = class->fields[i].end) {
			const char *name = evring_field_name(class, &class->fields[i]);

			if (!add_to_list(list, size, name, strlen(name)))
				return;
		}
	}
}

static void list_labels(const struct evring_meaning *meaning, char *list, size_t size)
{
	for (unsigned int i = 0; i < meaning->nr_labels; i++)
		if (!add_to_list(list, size, meaning->labels[i].name, meaning->labels[i].size))
			return;
}

/* --pid tries each number as $tid and as $pid, so a trace needs only one of the two. */
static bool has_twin(const struct inquiry *inquiry, const struct evring_filter_test *test)
{
	unsigned int key = evring_filter_key(test);
	unsigned int twin = key == EVRING_KEY_TID ? EVRING_KEY_PID : EVRING_KEY_TID;
	const struct evring_filter *filter = inquiry->filter;

	if (key > EVRING_KEY_PID || !(inquiry->keys & 1U << twin))
		return false;
	for (unsigned int i = 0; i < filter->nr_tests; i++)
		if (evring_filter_key(&filter->tests[i]) == twin &&
		    filter->tests[i].value == test->value)
			return true;
	return false;
}

/* Whether one of the filter's rules selects nothing so far, and may yet bring any field. */
static bool awaits_classes(const struct inquiry *inquiry)
{
	for (unsigned int i = 0; i < inquiry->filter->nr_rules; i++) {
		const struct evring_class *class;
		unsigned int index = 0;

		do {
			class = inquiry->class_at(inquiry->from, index++);
		} while (class &&
			 !evring_rules_match(inquiry->rules, inquiry->filter->first_rule + i,
					     class));
		if (!class)
			return true;
	}
	return false;
}

static int check_test(const struct inquiry *inquiry, unsigned int number)
{
	const struct evring_filter *filter = inquiry->filter;
	const struct evring_filter_test *test = &filter->tests[number];
	unsigned int key = evring_filter_key(test), index = 0;
	const char *problem = NULL, *found;
	const struct evring_class *class;
	char list[200] = "";

	while ((class = next_class(inquiry, &index))) {
		long offset;
		const struct evring_field *field =
			evring_filter_field(test, class->metadata, class->fields, class->nr_fields,
					    &offset);

		if (!field && key == EVRING_NR_KEYS)
			continue;
		if (field)
			found = judge_field(test, class, field, inquiry->stored);
		else if (inquiry->keys & 1U << key || has_twin(inquiry, test))
			found = judge_type(test, key == EVRING_KEY_COMM);
		else if (key == EVRING_KEY_CPU)
			found = "is not in the trace, whose events have no CPU numbers";
		else
			found = "is not in the trace; record it with --context";
		if (!found)
			return 0;
		if (found == NO_SUCH_LABEL && !*list)
			list_labels(evring_meaning_of(class, field), list, sizeof(list));
		problem = problem ?: found;
	}
	if (*list)
		return evring_filter_fail(filter, filter->places[number],
					  "'%s' has no value '%s'; there are%s or use a number",
					  test->field, test->glob, list);
	if (problem)
		return evring_filter_fail(filter, filter->places[number], "'%s' %s", test->field,
					  problem);
	if (awaits_classes(inquiry))
		return 0;
	list_fields(inquiry, list, sizeof(list));
	return evring_filter_fail(filter, filter->places[number],
				  "no selected event has a field '%s'; there are%s and the "
				  "context's", test->field, *list ? list : " none,");
}

static int check(struct inquiry inquiry)
{
	int error = 0;

	for (; inquiry.filter && !error; inquiry.filter = inquiry.filter->next)
		for (unsigned int i = 0; i < inquiry.filter->nr_tests && !error; i++)
			error = check_test(&inquiry, i);
	return error;
}

int evring_filters_check(const struct evring_rules *rules,
			 const struct evring_class *(*class_at)(void *from, unsigned int index),
			 void *from, uint32_t keys)
{
	return check((struct inquiry){ rules, rules->filters, class_at, from, keys, true, false });
}

int evring_filters_check_pairs(const struct evring_rules *rules,
			       const struct evring_class *(*class_at)(void *, unsigned int),
			       void *from, uint32_t keys)
{
	return check((struct inquiry){ rules, rules->filters, class_at, from, keys, true, true });
}

/* The module times only what is marked with a start and a stop. */
static int check_timed(const struct evring_rules *rules, unsigned int rule,
		       const struct evring_class *(*class_at)(void *from, unsigned int index),
		       void *from)
{
	const struct evring_class *class;
	bool has_any = false;

	for (unsigned int i = 0; (class = class_at(from, i)); i++) {
		if (!evring_rules_match(rules, rule, class))
			continue;
		if (evring_class_is_marked(class) || !(class->flags & EVRING_CLASS_KERNEL))
			return 0;
		has_any = true;
	}
	if (!has_any)
		return 0;
	return evring_fail(EINVAL, "--slower-than cannot time '%s', since the kernel's events are "
			   "paired only when they are read; name a function, a system call or a "
			   "call site's activity", rules->rule[rule].pattern);
}

int evring_rules_check(const struct evring_rules *rules,
		       const struct evring_class *(*class_at)(void *from, unsigned int index),
		       void *from)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (rules->rule[i].slower_than_us && check_timed(rules, i, class_at, from))
			return -EINVAL;
	return check((struct inquiry){ rules, rules->filters, class_at, from, ~0U, false, false });
}
