// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The names that an argument of a print format gives to a field's values: through
 * __print_symbolic(), __print_flags() or a ?: between strings. libtraceevent parses it.
 */
#include <stdio.h>
#include "linux/print_format.h"

/* An expression whose value is (field & @mask) >> @shift. */
struct bits {
	struct evring_field_use *use;
	const struct tep_format_field *field;
	uint64_t mask;
	unsigned int shift;
};

static uint64_t all_bits(const struct tep_format_field *field)
{
	return UINT64_MAX >> (64 - 8 * field->size);
}

static bool parse_number(const char *text, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 0);
	return end > text && !end[strspn(end, "uUlL")];
}

static bool is_operator(const struct tep_print_arg *arg, const char *operator)
{
	return arg->type == TEP_PRINT_OP && !strcmp(arg->op.op, operator);
}

static bool evaluate(const struct tep_print_arg *arg, uint64_t *value)
{
	uint64_t left = 0, right;

	if (arg->type == TEP_PRINT_ATOM)
		return parse_number(arg->atom.atom, value);
	if (arg->type == TEP_PRINT_TYPE)
		return evaluate(arg->typecast.item, value);
	if (arg->type != TEP_PRINT_OP || !evaluate(arg->op.right, &right) ||
	    (arg->op.left->type != TEP_PRINT_NULL && !evaluate(arg->op.left, &left)))
		return false;
	if (is_operator(arg, "|"))
		*value = left | right;
	else if (is_operator(arg, "&"))
		*value = left & right;
	else if (is_operator(arg, "+"))
		*value = left + right;
	else if (is_operator(arg, "-"))
		*value = left - right;
	else if (is_operator(arg, "~"))
		*value = ~right;
	else if (is_operator(arg, "<<") && right < 64)
		*value = left << right;
	else
		return false;
	return true;
}

static bool find_bits(const struct evring_print_format *format, const struct tep_print_arg *arg,
		      struct bits *bits)
{
	uint64_t number;

	if (arg->type == TEP_PRINT_TYPE)
		return find_bits(format, arg->typecast.item, bits);
	if (arg->type == TEP_PRINT_FIELD) {
		bits->use = evring_print_format_use(format, arg->field.name,
						    strlen(arg->field.name), &bits->field);
		if (!bits->use || bits->field->flags & TEP_FIELD_IS_ARRAY || !bits->field->size ||
		    bits->field->size > (int)sizeof(number))
			return false;
		bits->mask = all_bits(bits->field);
		bits->shift = 0;
		return true;
	}
	if (arg->type != TEP_PRINT_OP || !evaluate(arg->op.right, &number) ||
	    !find_bits(format, arg->op.left, bits))
		return false;
	if (is_operator(arg, "&")) {
		bits->mask &= number << bits->shift;
		return true;
	}
	if (!is_operator(arg, ">>") || number >= 64 - bits->shift)
		return false;
	bits->shift += number;
	bits->mask &= UINT64_MAX << bits->shift;
	return true;
}

/* A @value that the expression cannot have names nothing. With @is_flag, other bits may be set. */
static void add_label(const struct bits *bits, uint64_t value, bool is_flag, const char *name)
{
	struct evring_label label = { value << bits->shift, is_flag ? 0 : bits->mask, name, 0 };
	bool is_whole = bits->mask == all_bits(bits->field);
	struct evring_field_use *use = bits->use;

	/* A negative constant has all the bits above the field's. */
	if (is_whole && (value | bits->mask >> 1) == UINT64_MAX)
		label.value &= bits->mask;
	label.name += strspn(label.name, " |,");
	for (label.size = strlen(label.name); label.size; label.size--)
		if (!strchr(" |,", label.name[label.size - 1]))
			break;
	if (!label.size || label.value & ~bits->mask || (is_flag && !label.value) ||
	    use->kind > EVRING_MEANS_FLAGS)
		return;
	if (use->kind != EVRING_MEANS_FLAGS)
		use->kind = is_whole && !is_flag ? EVRING_MEANS_ENUM : EVRING_MEANS_FLAGS;
	evring_buffer_put(&use->table, &label, sizeof(label));
}

static void add_table(const struct evring_print_format *format, const struct tep_print_arg *of,
		      const struct tep_print_flag_sym *entry, bool are_flags)
{
	struct bits bits;
	uint64_t value;

	if (!of || !find_bits(format, of, &bits))
		return;
	for (; entry; entry = entry->next)
		if (entry->value && entry->str && parse_number(entry->value, &value))
			add_label(&bits, value, are_flags, entry->str);
}

static void add_argument(const struct evring_print_format *format, const struct tep_print_arg *arg);

/* Of "@condition ? @then : @otherwise". */
static void add_choice(const struct evring_print_format *format,
		       const struct tep_print_arg *condition, const struct tep_print_arg *then,
		       const struct tep_print_arg *otherwise)
{
	struct bits bits, inner;
	uint64_t value;

	if (is_operator(condition, "==") && then->type == TEP_PRINT_ATOM &&
	    evaluate(condition->op.right, &value) && find_bits(format, condition->op.left, &bits)) {
		add_label(&bits, value, false, then->atom.atom);
		add_argument(format, otherwise);
		return;
	}
	if (!find_bits(format, condition, &bits))
		return;
	if (otherwise->type == TEP_PRINT_ATOM)
		add_label(&bits, 0, false, otherwise->atom.atom);
	/* A table that one field switches on for another would not always apply. */
	if (then->type == TEP_PRINT_FLAGS && find_bits(format, then->flags.field, &inner) &&
	    inner.use == bits.use)
		add_argument(format, then);
	else if (then->type == TEP_PRINT_ATOM && !(bits.mask & (bits.mask - 1)))
		add_label(&bits, bits.mask >> bits.shift, true, then->atom.atom);
	else if (then->type == TEP_PRINT_ATOM && bits.mask == all_bits(bits.field))
		add_label(&bits, 1, false, then->atom.atom);
}

static void add_argument(const struct evring_print_format *format, const struct tep_print_arg *arg)
{
	if (arg->type == TEP_PRINT_SYMBOL)
		add_table(format, arg->symbol.field, arg->symbol.symbols, false);
	else if (arg->type == TEP_PRINT_FLAGS)
		add_table(format, arg->flags.field, arg->flags.flags, true);
	else if (is_operator(arg, "?") && is_operator(arg->op.right, ":"))
		add_choice(format, arg->op.left, arg->op.right->op.left, arg->op.right->op.right);
}

static bool is_type_name(const char *word, size_t size)
{
	static const char names[] = " unsigned signed char short int long u8 u16 u32 u64 s32 s64 ";
	char padded[16];

	if (size > 2 && !memcmp(word + size - 2, "_t", 2))
		return true;
	return size < sizeof(padded) - 2 && sprintf(padded, " %.*s ", (int)size, word) &&
	       strstr(names, padded);
}

/* Whether the entry of a table from @at to @end has a name, and a value made only of numbers. */
static bool is_resolved(const char *at, const char *end)
{
	bool has_name = false;

	while (at < end) {
		size_t size = strspn(at, EVRING_C_WORD);

		if (size && !isdigit((unsigned char)*at) && !is_type_name(at, size))
			return false;
		has_name |= *at == '"';
		at = size ? at + size : evring_skip_c_token(at);
	}
	return has_name;
}

/*
 * The kernel leaves some enumerators unresolved, and libtraceevent would take them for 0. It also
 * overlooks the parentheses of a right operand, unless they follow a cast.
 */
static void put_resolved(FILE *out, const char *at)
{
	char last = ' ';

	while (*at) {
		const char *end = evring_skip_c_token(at);

		if (*at == '(' && strchr("&|~<>+-", last))
			fputs("(u64)", out);
		if (*at != ' ')
			last = *at;
		while (*at == '{' && *end && end[-1] != '}')
			end = evring_skip_c_token(end);
		if (*at == '{' && !is_resolved(at, end))
			fputs("{ 0, \"\" }", out);
		else
			fwrite(at, end - at, 1, out);
		at = end;
	}
}

void evring_print_format_find_labels(const struct evring_print_format *format,
				     const char *argument)
{
	struct tep_event *event = NULL;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out) {
		format->uses->table.failed = true;
		return;
	}
	fprintf(out, "%s\nprint fmt: \"%%s\", ", format->declarations);
	put_resolved(out, argument);
	fputc('\n', out);
	if (fclose(out))
		format->uses->table.failed = true;
	else if (!tep_parse_format(format->tep, &event, text, size, format->event->system) &&
		 event && event->print_fmt.args && !event->print_fmt.args->next)
		add_argument(format, event->print_fmt.args);
	free(text);
}
