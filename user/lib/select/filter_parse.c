// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * any:  all ('||' all)*
 * all:  term ('&&' term)*
 * term: '!' term | '(' any ')' | FIELD [OPERATOR VALUE]
 *
 * Each part leaves its tests at the end of the list, with exits to ACCEPT and
 * REJECT that the enclosing part may then redirect.
 */
#include <stdarg.h>
#include <stdlib.h>
#include "base/error.h"
#include "model/field_type.h"
#include "select/filter.h"

#define MAX_TEXT	16384
#define MAX_NESTING	32
#define SPACES		" \t\r\n"
#define SHOWN		40

struct parser {
	struct evring_filter *filter;
	const char *at;
	unsigned int nesting;
};

int evring_filter_fail(const struct evring_filter *filter, size_t place, const char *format, ...)
{
	const char *rest = filter->text + place;
	char problem[EVRING_ERROR_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	if (!*rest)
		return evring_fail(EINVAL, "filter, at its end: %s", problem);
	return evring_fail(EINVAL, "filter, column %zu ('%.*s%s'): %s", place + 1, SHOWN, rest,
			   strlen(rest) > SHOWN ? "..." : "", problem);
}

#define fail(parser, ...) \
	evring_filter_fail((parser)->filter, (parser)->at - (parser)->filter->text, __VA_ARGS__)

static bool is_word_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.';
}

/* Of a character, "->" or an index such as "[0]"; or 0 where a field's name ends. */
static size_t name_part_size(const char *at)
{
	size_t nr_digits = *at == '[' ? strspn(at + 1, "0123456789abcdefABCDEFx") : 0;

	if (nr_digits && at[1 + nr_digits] == ']')
		return nr_digits + strlen("[]");
	return strncmp(at, "->", 2) != 0 ? is_word_char(*at) : 2;
}

static void skip(struct parser *parser, size_t size)
{
	parser->at += size;
	parser->at += strspn(parser->at, SPACES);
}

static bool take(struct parser *parser, const char *token)
{
	size_t size = strlen(token);

	if (strncasecmp(parser->at, token, size) != 0 ||
	    (is_word_char(*token) && is_word_char(parser->at[size])))
		return false;
	skip(parser, size);
	return true;
}

static bool at_quote(const struct parser *parser)
{
	return *parser->at == '"' || *parser->at == '\'';
}

/* A glob keeps its backslashes, for the matcher. */
static int take_quoted(struct parser *parser, char *out, size_t room, bool is_glob)
{
	const char *at = parser->at + 1;
	size_t size = 0;

	for (; *at != *parser->at; at++) {
		bool escape = at[0] == '\\' && at[1];

		if (!*at)
			return fail(parser, "the quote is not closed");
		if (size + 1 + (escape && is_glob) >= room)
			return fail(parser, "this is longer than %zu bytes", room - 1);
		if (escape && is_glob)
			out[size++] = '\\';
		at += escape;
		out[size++] = *at;
	}
	skip(parser, at + 1 - parser->at);
	return 0;
}

static int take_field(struct parser *parser, struct evring_filter_test *test)
{
	const char *end;

	if (at_quote(parser))
		return take_quoted(parser, test->field, sizeof(test->field), false);
	test->flags = *parser->at == '$' ? EVRING_FILTER_CONTEXT : 0;
	parser->at += !!test->flags;
	end = parser->at + (*parser->at == '*');
	if (!isalpha((unsigned char)*end) && *end != '_')
		return fail(parser, "expected the name of a field, as in: bytes > 4096");
	/* A field may be named after a C expression. */
	while (name_part_size(end))
		end += name_part_size(end);
	if ((size_t)(end - parser->at) >= sizeof(test->field))
		return fail(parser, "this is longer than %zu bytes", sizeof(test->field) - 1);
	memcpy(test->field, parser->at, end - parser->at);
	if (test->flags && evring_filter_key(test) == EVRING_NR_KEYS)
		return fail(parser, "the context has $tid, $pid, $comm, $cpu, $irq and $preempt");
	skip(parser, end - parser->at);
	return 0;
}

/* "EIO", or 0. */
static int find_errno(const char *name)
{
	struct evring_parsed parsed;

	if (*name != 'E' || strpbrk(name, "abcdefghijklmnopqrstuvwxyz") ||
	    evring_parse_value("errno", strdupa(name), &parsed))
		return 0;
	return (int)parsed.u;
}

static bool at_label(const struct parser *parser)
{
	const char *at = parser->at + (*parser->at == '(' || *parser->at == '-');

	at += *parser->at == '(' ? strspn(at, SPACES) : 0;
	return isalpha((unsigned char)*at) || *at == '_';
}

/* "NIC_UP", "A | B", "(A | B)", or an errno's name with its sign. */
static int take_labels(struct parser *parser, struct evring_filter_test *test)
{
	bool negative = take(parser, "-"), enclosed = take(parser, "(");
	size_t used = 0;

	do {
		size_t size = 0;

		while (is_word_char(parser->at[size]))
			size++;
		size += size && parser->at[size] == '+';
		if (!size)
			return fail(parser, "expected a name");
		used += snprintf(test->glob + used, sizeof(test->glob) - used, "%s%.*s",
				 used ? "|" : "", (int)size, parser->at);
		if (used >= sizeof(test->glob))
			return fail(parser, "this is longer than %zu bytes",
				    sizeof(test->glob) - 1);
		skip(parser, size);
	} while (strncmp(parser->at, "||", 2) != 0 && take(parser, "|"));
	if (enclosed && !take(parser, ")"))
		return fail(parser, "expected | or )");
	test->value = find_errno(test->glob);
	if (negative && !test->value)
		return fail(parser, "a minus sign goes only before a number or an errno");
	if (negative) {
		test->value = -test->value;
		test->flags |= EVRING_FILTER_NEGATIVE;
	} else {
		test->flags |= EVRING_FILTER_LABEL | (test->value ? EVRING_FILTER_OR_VALUE : 0);
	}
	return 0;
}

/* After the major number of "259:0". Return the end, or NULL. */
static char *take_minor(const char *at, struct evring_filter_test *test)
{
	char *end;
	uint64_t minor = strtoull(at, &end, 10);

	if (!isdigit((unsigned char)*at) || minor >> EVRING_MINOR_BITS ||
	    test->value >> (32 - EVRING_MINOR_BITS))
		return NULL;
	test->value = test->value << EVRING_MINOR_BITS | minor;
	return end;
}

static int take_number(struct parser *parser, struct evring_filter_test *test)
{
	bool negative = *parser->at == '-';
	const char *digits = parser->at + (negative || *parser->at == '+');
	char *end;

	if (take(parser, "true")) {
		test->value = 1;
		return 0;
	}
	if (take(parser, "false"))
		return 0;
	if (at_label(parser))
		return take_labels(parser, test);
	if (!isdigit((unsigned char)*digits))
		return fail(parser, "expected a number, a name, or text in double quotes");
	if (digits[0] == '0' && isdigit((unsigned char)digits[1]))
		return fail(parser, "this could be octal or decimal; drop the 0, or use 0x");
	errno = 0;
	test->value = strtoull(digits, &end, 0);
	if (*end == ':' && !negative)
		end = take_minor(end + 1, test);
	if (!end)
		return fail(parser, "a device is MAJOR:MINOR, such as 259:0");
	if (is_word_char(*end))
		return fail(parser, "expected a whole number, in decimal or after 0x");
	if (errno || (negative && test->value > 1ULL << 63))
		return fail(parser, "the number does not fit in 64 bits");
	if (negative && test->value) {
		test->value = -test->value;
		test->flags |= EVRING_FILTER_NEGATIVE;
	}
	skip(parser, end - parser->at);
	return 0;
}

static int take_comparison(struct parser *parser, struct evring_filter_test *test)
{
	static const struct {
		const char *token;
		enum evring_filter_op op;
	} operators[] = {
		{ "==", EVRING_FILTER_EQ }, { "=", EVRING_FILTER_EQ }, { "~", EVRING_FILTER_EQ },
		{ "!=", EVRING_FILTER_NE }, { "<=", EVRING_FILTER_LE }, { "<", EVRING_FILTER_LT },
		{ ">=", EVRING_FILTER_GE }, { ">", EVRING_FILTER_GT },
		{ "&", EVRING_FILTER_ANY_BIT },
	};

	/* A field alone is true unless it is 0. */
	test->op = EVRING_FILTER_NE;
	if (!strncmp(parser->at, "&&", 2))
		return 0;
	for (size_t i = 0; i < sizeof(operators) / sizeof(operators[0]); i++) {
		if (!take(parser, operators[i].token))
			continue;
		test->op = operators[i].op;
		if (!at_quote(parser))
			return take_number(parser, test);
		if (test->op != EVRING_FILTER_EQ && test->op != EVRING_FILTER_NE)
			return fail(parser, "text is compared only with == or !=");
		test->op = test->op == EVRING_FILTER_EQ ? EVRING_FILTER_MATCH :
							  EVRING_FILTER_NO_MATCH;
		return take_quoted(parser, test->glob, sizeof(test->glob), true);
	}
	return 0;
}

static int parse_test(struct parser *parser)
{
	struct evring_filter *filter = parser->filter;
	struct evring_filter_test *test;
	int error;

	if (filter->nr_tests == EVRING_MAX_FILTER_TESTS)
		return fail(parser, "a filter has at most %d tests", EVRING_MAX_FILTER_TESTS);
	test = reallocarray(filter->tests, filter->nr_tests + 1, sizeof(*test));
	if (!test)
		return evring_no_memory();
	filter->tests = test;
	test += filter->nr_tests;
	*test = (struct evring_filter_test){
		.next = { EVRING_FILTER_REJECT, EVRING_FILTER_ACCEPT },
	};
	filter->places[filter->nr_tests++] = parser->at - filter->text;
	error = take_field(parser, test);
	if (error)
		return error;
	return take_comparison(parser, test);
}

void evring_filter_redirect(struct evring_filter_test *tests, unsigned int count, uint16_t from,
			    uint16_t to)
{
	for (unsigned int i = 0; i < count; i++)
		for (int outcome = 0; outcome < 2; outcome++)
			if (tests[i].next[outcome] == from)
				tests[i].next[outcome] = to;
}

static void redirect(struct parser *parser, unsigned int first, uint16_t from, uint16_t to)
{
	evring_filter_redirect(parser->filter->tests + first, parser->filter->nr_tests - first,
			       from, to);
}

static int parse_any(struct parser *parser);

static int parse_term(struct parser *parser)
{
	unsigned int first = parser->filter->nr_tests;
	bool negated = false;
	int error;

	while (take(parser, "!") || take(parser, "not"))
		negated = !negated;
	if (*parser->at != '(') {
		error = parse_test(parser);
	} else if (parser->nesting == MAX_NESTING) {
		error = fail(parser, "parentheses nest at most %d deep", MAX_NESTING);
	} else {
		skip(parser, 1);
		parser->nesting++;
		error = parse_any(parser);
		parser->nesting--;
		if (!error && !take(parser, ")"))
			error = fail(parser, "expected &&, || or )");
	}
	/* No test leads to the first, so 0 can hold one verdict while the other moves. */
	if (!error && negated) {
		redirect(parser, first, EVRING_FILTER_ACCEPT, 0);
		redirect(parser, first, EVRING_FILTER_REJECT, EVRING_FILTER_ACCEPT);
		redirect(parser, first, 0, EVRING_FILTER_REJECT);
	}
	return error;
}

static int parse_all(struct parser *parser)
{
	unsigned int first = parser->filter->nr_tests;
	int error = parse_term(parser);

	while (!error && (take(parser, "&&") || take(parser, "and"))) {
		redirect(parser, first, EVRING_FILTER_ACCEPT, parser->filter->nr_tests);
		error = parse_term(parser);
	}
	return error;
}

static int parse_any(struct parser *parser)
{
	unsigned int first = parser->filter->nr_tests;
	int error = parse_all(parser);

	while (!error && (take(parser, "||") || take(parser, "or"))) {
		redirect(parser, first, EVRING_FILTER_REJECT, parser->filter->nr_tests);
		error = parse_all(parser);
	}
	return error;
}

struct evring_filter *evring_filter_parse(const char *text)
{
	struct evring_filter *filter;
	struct parser parser;
	int error;

	if (strlen(text) > MAX_TEXT) {
		evring_fail(EINVAL, "a filter has at most %d bytes", MAX_TEXT);
		return NULL;
	}
	filter = calloc(1, sizeof(*filter));
	if (filter)
		filter->text = strdup(text);
	if (!filter || !filter->text) {
		free(filter);
		evring_no_memory();
		return NULL;
	}
	parser = (struct parser){ filter, filter->text, 0 };
	skip(&parser, 0);
	error = parse_any(&parser);
	if (!error && *parser.at)
		error = fail(&parser, "expected a comparison, && or ||");
	if (!error)
		return filter;
	evring_filters_free(filter);
	errno = -error;
	return NULL;
}

void evring_filters_free(struct evring_filter *list)
{
	while (list) {
		struct evring_filter *next = list->next;

		free(list->tests);
		free(list->text);
		free(list);
		list = next;
	}
}
