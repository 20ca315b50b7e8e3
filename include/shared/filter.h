/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Filters: checked once, compiled for each class, and run for each event. A test
 * only ever leads to a later one, so a run takes no more steps than there are tests.
 */
#ifndef _EVRING_SHARED_FILTER_H
#define _EVRING_SHARED_FILTER_H

#include <evring/abi.h>
#include <shared/meaning.h>
#include <shared/walk.h>

/* The context's fields. All but the last are numbers. */
enum evring_filter_key {
	EVRING_KEY_TID,
	EVRING_KEY_PID,
	EVRING_KEY_CPU,
	EVRING_KEY_IRQ,
	EVRING_KEY_PREEMPT,
	EVRING_KEY_COMM,
	EVRING_NR_KEYS,
};

static inline const char *evring_filter_key_name(unsigned int key)
{
	static const char *const names[] = { "tid", "pid", "cpu", "irq", "preempt", "comm" };

	return names[key];
}

enum evring_filter_source {
	EVRING_FROM_NOWHERE,		/* the test is false */
	EVRING_FROM_OFFSET,		/* a number that only fixed-size fields precede */
	EVRING_FROM_FIELD,
	EVRING_FROM_CONTEXT,
};

/* Every comparison of numbers becomes (value & @mask) - @low <= @span. */
struct evring_filter_step {
	__u64 mask, low, span;
	const char *glob;		/* NULL for a number */
	__u32 at;			/* an offset in the payload, a field's index or a key */
	__u16 next[2];
	__u16 site_at;			/* the module's: where a call site keeps the field */
	__u8 source;
	__u8 size;
	__u8 sign_shift;		/* of a signed number: the bits that it lacks */
	bool big_endian;
	bool negated;			/* of text */
	bool is_optional;		/* a number that has its size before it */
	bool is_comm;			/* a task's name, which the kernel may have cut */
};

/* What a filter is compiled for and run on. */
struct evring_filter_input {
	const struct evring_field *fields;
	unsigned int nr_fields;
	unsigned int walk_flags;
	const __u8 *payload;		/* after the activity ids */
	size_t size;
	__u32 has_keys;			/* a bit for each */
	__s64 numbers[EVRING_KEY_COMM];
	const char *comm;
};

static inline bool evring_filter_is_text(const struct evring_filter_test *test)
{
	return test->op >= EVRING_FILTER_MATCH;
}

static inline bool evring_filter_is_valid(const struct evring_filter_test *tests, size_t nr_tests)
{
	size_t i, outcome;

	if (nr_tests > EVRING_MAX_FILTER_TESTS)
		return false;
	for (i = 0; i < nr_tests; i++) {
		const struct evring_filter_test *test = &tests[i];

		if (test->op > EVRING_FILTER_NO_MATCH || test->reserved ||
		    test->flags >= 2 * EVRING_FILTER_OR_VALUE ||
		    (test->flags & EVRING_FILTER_NEGATIVE && (__s64)test->value >= 0) ||
		    !memchr(test->field, 0, sizeof(test->field)) ||
		    !memchr(test->glob, 0, sizeof(test->glob)))
			return false;
		for (outcome = 0; outcome < 2; outcome++)
			if (test->next[outcome] < EVRING_FILTER_REJECT &&
			    (test->next[outcome] <= i || test->next[outcome] >= nr_tests))
				return false;
	}
	return true;
}

/* The top-level field called @name, or NULL. *@offset gets its offset, or -1 if that varies. */
static inline const struct evring_field *
evring_find_field(const char *name, const __u8 *metadata, const struct evring_field *fields,
		  unsigned int nr_fields, long *offset)
{
	unsigned int i;

	*offset = 0;
	for (i = 0; i < nr_fields; i = fields[i].end) {
		const struct evring_field *field = &fields[i];

		if (evring_name_is((const char *)metadata + field->name, name))
			return field;
		if (!evring_is_fixed(field->encoding) || field->array == EVENTHEADER_VAR_ARRAY)
			*offset = -1;
		if (*offset >= 0)
			*offset += (long)evring_unit_size(field->encoding) * (field->count ?: 1);
		/* Constant arrays can add up to more than a step's offset holds. */
		if (*offset > 0xffff)
			*offset = -1;
	}
	return NULL;
}

/* The same for the field that @test names, unless the test is only of the context. */
static inline const struct evring_field *
evring_filter_field(const struct evring_filter_test *test, const __u8 *metadata,
		    const struct evring_field *fields, unsigned int nr_fields, long *offset)
{
	return evring_find_field(test->field, metadata, fields,
				 test->flags & EVRING_FILTER_CONTEXT ? 0 : nr_fields, offset);
}

/* The context field that @test names, or EVRING_NR_KEYS. */
static inline unsigned int evring_filter_key(const struct evring_filter_test *test)
{
	unsigned int key = 0;

	while (key < EVRING_NR_KEYS && strcmp(test->field, evring_filter_key_name(key)) != 0)
		key++;
	return key;
}

static inline bool evring_field_is_integer(const struct evring_field *field)
{
	if (evring_is_optional_integer(field))
		return true;
	return !field->array && evring_is_fixed(field->encoding) &&
	       field->encoding != EVENTHEADER_ENCODING_VALUE128 &&
	       field->format != EVENTHEADER_FORMAT_FLOAT;
}

/* Of an integer field. An optional one may have any size up to this. */
static inline unsigned int evring_integer_size(const struct evring_field *field)
{
	return evring_is_optional_integer(field) ? sizeof(__u64) :
						   evring_unit_size(field->encoding);
}

static inline bool evring_field_is_signed(const struct evring_field *field)
{
	return field->format == EVENTHEADER_FORMAT_SIGNED ||
	       (field->format >= EVENTHEADER_FORMAT_ERRNO &&
		field->format <= EVENTHEADER_FORMAT_TIME);
}

static inline bool evring_field_has_network_order(const struct evring_field *field)
{
	if (field->encoding == EVENTHEADER_ENCODING_VALUE16)
		return field->format == EVENTHEADER_FORMAT_PORT;
	return field->encoding == EVENTHEADER_ENCODING_VALUE32 &&
	       (field->format == EVENTHEADER_FORMAT_IP ||
		field->format == EVENTHEADER_FORMAT_IP_OBSOLETE);
}

static inline bool evring_field_is_text(const struct evring_field *field)
{
	return !field->array && (field->encoding == EVENTHEADER_ENCODING_ZSTRING8 ||
				 field->encoding == EVENTHEADER_ENCODING_STRING8);
}

/* What a test compares a number with. */
struct evring_comparison {
	__u64 value;
	__u64 mask;			/* for equality: the only bits that count, or 0 */
	__u8 op;
	bool negative;
};

/* A pointer that a call returns is unsigned, but below 0 where it stands for an errno. */
static inline bool evring_is_pointer_result(const struct evring_field *field, const __u8 *metadata)
{
	const char *meaning = evring_meaning_text((const char *)metadata + field->name);

	return meaning && !strcmp(meaning, "result") && !evring_field_is_signed(field);
}

static inline void evring_compare_as_result(struct evring_comparison *to, unsigned int shift)
{
	bool tests_sign = !to->value && (to->op == EVRING_FILTER_LT || to->op == EVRING_FILTER_GE);

	if (tests_sign) {
		to->op = to->op == EVRING_FILTER_LT ? EVRING_FILTER_GE : EVRING_FILTER_LT;
		to->value = -4095ULL;
	}
	if (tests_sign || to->op == EVRING_FILTER_EQ || to->op == EVRING_FILTER_NE) {
		to->value = tests_sign || to->negative ? to->value << shift >> shift : to->value;
		to->negative = false;
	}
}

/*
 * @field may be NULL. Quoted text is taken for a label too, since some are not identifiers.
 * Return false if there is no such label.
 */
static inline bool evring_filter_comparison(struct evring_comparison *to,
					    const struct evring_filter_test *test,
					    const struct evring_field *field, const __u8 *metadata)
{
	const char *table = field ? evring_label_table((const char *)metadata + field->name) : NULL;
	unsigned int shift = field ? 64 - 8 * evring_integer_size(field) : 0;
	bool text = evring_filter_is_text(test);
	struct evring_label label;

	*to = (struct evring_comparison){
		.value = test->value,
		.op = text ? EVRING_FILTER_EQ + (test->op == EVRING_FILTER_NO_MATCH) : test->op,
		.negative = test->flags & EVRING_FILTER_NEGATIVE,
	};
	if (field && evring_is_pointer_result(field, metadata))
		evring_compare_as_result(to, shift);
	if (!text && !(test->flags & EVRING_FILTER_LABEL))
		return true;
	if (!table)
		return test->flags & EVRING_FILTER_OR_VALUE;
	if (!evring_label_find(table, test->glob, &label))
		return false;
	to->value = label.value;
	to->mask = label.mask;
	to->negative = !label.mask && evring_field_is_signed(field) &&
		       (__s64)(label.value << shift) < 0;
	if (to->negative)
		to->value = (__s64)(label.value << shift) >> shift;
	/* A name for one value of some bits is there or not, as a flag is. */
	if (label.mask && to->op == EVRING_FILTER_ANY_BIT)
		to->op = EVRING_FILTER_EQ;
	return true;
}

/* Return false if no number can pass. */
static inline bool evring_filter_range(struct evring_filter_step *step,
				       const struct evring_comparison *test, bool is_signed)
{
	__u64 least = is_signed ? 1ULL << 63 : 0, value = test->value;
	bool negative = test->negative;
	bool below = test->op == EVRING_FILTER_LT || test->op == EVRING_FILTER_LE;

	step->mask = ~0ULL;
	step->low = least;
	step->span = ~0ULL;
	if (test->op == EVRING_FILTER_ANY_BIT) {
		step->mask = value;
		step->low = 1;
		step->span = ~0ULL - 1;
		return true;
	}
	/* Outside the field's type, the answer is the same for every value. */
	if (value >> 63 && negative != is_signed)
		return test->op == EVRING_FILTER_NE ||
		       (test->op != EVRING_FILTER_EQ && below != negative);

	switch (test->op) {
	case EVRING_FILTER_EQ:
	case EVRING_FILTER_NE:
		step->mask = test->mask ?: ~0ULL;
		step->low = value + (test->op == EVRING_FILTER_NE);
		step->span = test->op == EVRING_FILTER_NE ? ~0ULL - 1 : 0;
		return true;
	case EVRING_FILTER_LT:
	case EVRING_FILTER_LE:
		step->span = value - least - (test->op == EVRING_FILTER_LT);
		return test->op == EVRING_FILTER_LE || value != least;
	default:
		step->low = value + (test->op == EVRING_FILTER_GT);
		step->span = least - 1 - step->low;
		return test->op == EVRING_FILTER_GE || value != least - 1;
	}
}

/* The context's comm, and fields such as prev_comm and newcomm. */
static inline bool evring_names_comm(const char *field)
{
	size_t length = strlen(field);

	return length >= strlen("comm") && !strcmp(field + length - strlen("comm"), "comm");
}

/* @test is valid, and outlives @step. Only the class's part of @input is used. */
static inline void evring_filter_compile(struct evring_filter_step *step,
					 const struct evring_filter_test *test,
					 const __u8 *metadata,
					 const struct evring_filter_input *input)
{
	bool text = evring_filter_is_text(test), is_signed = true, fits;
	const struct evring_field *field;
	struct evring_comparison number;
	long offset;

	field = evring_filter_field(test, metadata, input->fields, input->nr_fields, &offset);
	if (field && evring_field_is_integer(field))
		text = false;
	*step = (struct evring_filter_step){
		.next = { test->next[0], test->next[1] },
		.glob = text ? test->glob : NULL,
		.negated = test->op == EVRING_FILTER_NO_MATCH,
		.is_comm = evring_names_comm(test->field),
	};
	if (field) {
		fits = text ? evring_field_is_text(field) : evring_field_is_integer(field);
		is_signed = evring_field_is_signed(field);
		step->is_optional = evring_is_optional_integer(field);
		step->source = text || offset < 0 || step->is_optional ? EVRING_FROM_FIELD :
									 EVRING_FROM_OFFSET;
		step->at = step->source == EVRING_FROM_FIELD ? field - input->fields : offset;
		step->size = evring_integer_size(field);
		step->sign_shift = fits && is_signed ? 64 - 8 * step->size : 0;
		step->big_endian = input->walk_flags & EVRING_WALK_BIG_ENDIAN ||
				   evring_field_has_network_order(field);
	} else {
		step->source = EVRING_FROM_CONTEXT;
		step->at = evring_filter_key(test);
		fits = text ? step->at == EVRING_KEY_COMM : step->at < EVRING_KEY_COMM;
	}
	if (fits && !text)
		fits = evring_filter_comparison(&number, test, field, metadata) &&
		       evring_filter_range(step, &number, is_signed);
	if (!fits)
		step->source = EVRING_FROM_NOWHERE;
}

static inline bool evring_filter_passes(const struct evring_filter_step *step, __u64 value)
{
	return (value & step->mask) - step->low <= step->span;
}

static inline bool evring_filter_number(const struct evring_filter_step *step, const __u8 *at)
{
	__u64 value = evring_load(at, step->size, step->big_endian) << step->sign_shift;

	return evring_filter_passes(step, (__s64)value >> step->sign_shift);
}

/* A step of EVRING_FROM_OFFSET that reads 8 bytes, and so takes any size without a branch. */
struct evring_filter_gate {
	struct evring_filter_step step;
	__u8 above, below;		/* bits to shift out, and to shift back by */
};

/* @skip bytes come before the fields. */
static inline void evring_gate_init(struct evring_filter_gate *gate,
				    const struct evring_filter_step *step, size_t skip)
{
	size_t end = skip + step->at + step->size, after = end < 8 ? 8 - end : 0;

	gate->step = *step;
	gate->step.at = end + after - 8;
	gate->below = 64 - 8 * step->size;
	gate->above = step->big_endian ? gate->below - 8 * after : 8 * after;
	if (!step->sign_shift)
		gate->step.mask &= ~0ULL >> gate->below;
}

/* @bytes hold the field, and are 8 at least. */
static inline bool evring_gate_passes(const struct evring_filter_gate *gate, const __u8 *bytes)
{
	__u64 word = evring_load(bytes + gate->step.at, 8, gate->step.big_endian);

	return evring_filter_passes(&gate->step, (__s64)(word << gate->above) >> gate->below);
}

/* Going back only to the last star keeps this within the product of the two lengths. */
static inline bool evring_filter_text(const struct evring_filter_step *step, const char *text,
				      size_t size)
{
	const char *glob = step->glob, *after_star = NULL;
	size_t at = 0, star_at = 0;

	while (at < size) {
		bool escaped = glob[0] == '\\' && glob[1];

		if (*glob == '*') {
			after_star = ++glob;
			star_at = at;
			if (!*glob)
				return !step->negated;
		} else if (*glob && (*glob == '?' || glob[escaped] == text[at])) {
			glob += 1 + escaped;
			at++;
		} else if (after_star) {
			glob = after_star;
			at = ++star_at;
		} else {
			return step->negated;
		}
	}
	/* What is left of the glob may be what the kernel cut off. */
	if (step->is_comm && size == EVRING_COMM_SIZE - 1 && !after_star)
		return !step->negated;
	return !glob[strspn(glob, "*")] != step->negated;
}

/* A test of a value that is not there is false, as is one of a field that is not. */
static inline bool evring_filter_optional(const struct evring_filter_step *step,
					  const struct evring_walk *walk)
{
	struct evring_filter_step sized = *step;

	if (!walk->size || walk->size > sizeof(__u64) || walk->size & (walk->size - 1))
		return false;
	sized.size = walk->size;
	sized.sign_shift = evring_field_is_signed(walk->field) ? 64 - 8 * walk->size : 0;
	return evring_filter_number(&sized, walk->value);
}

/* Return 0 or 1, or -1 if the payload ends too soon to tell. */
static inline int evring_filter_walk_to(const struct evring_filter_step *step,
					const struct evring_filter_input *input)
{
	struct evring_walk walk;

	/* The fields up to a top-level one make a payload by themselves. */
	evring_walk_init(&walk, input->fields, step->at + 1, input->payload, input->size,
			 input->walk_flags);
	if (!evring_walk_finish(&walk))
		return -1;
	if (step->is_optional)
		return evring_filter_optional(step, &walk);
	return step->glob ? evring_filter_text(step, (const char *)walk.value, walk.size) :
			    evring_filter_number(step, walk.value);
}

static inline int evring_filter_step(const struct evring_filter_step *step,
				     const struct evring_filter_input *input)
{
	switch (step->source) {
	case EVRING_FROM_OFFSET:
		if (step->at + step->size > input->size)
			return -1;
		return evring_filter_number(step, input->payload + step->at);
	case EVRING_FROM_FIELD:
		return evring_filter_walk_to(step, input);
	case EVRING_FROM_CONTEXT:
		if (!(input->has_keys & 1U << step->at))
			return 0;
		if (!step->glob)
			return evring_filter_passes(step, input->numbers[step->at]);
		return evring_filter_text(step, input->comm,
					  strnlen(input->comm, EVRING_COMM_SIZE));
	default:
		return 0;
	}
}

/* Return 0 or 1, or -1 if @judge could not tell for a step. Inlining makes that call direct. */
static __always_inline int evring_filter_run(const struct evring_filter_step *steps,
					     const struct evring_filter_input *input,
					     typeof(evring_filter_step) judge)
{
	unsigned int at = 0;

	while (at < EVRING_FILTER_REJECT) {
		int outcome = judge(&steps[at], input);

		if (outcome < 0)
			return outcome;
		at = steps[at].next[outcome];
	}
	return at == EVRING_FILTER_ACCEPT;
}

#endif
