// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Field classes as TSDL's types. Nothing but numbers and encoded names reaches the output. */
#include <inttypes.h>
#include <sys/param.h>
#include "formats/ctf2/tree.h"

#define MAX_VARINT_SIZE	10
#define LOW_BITS	"integer { size = 7; align = 8; byte_order = le; }"
#define MORE_BIT	"enum : integer { size = 1; align = 1; byte_order = le; } { n = 0, y = 1 } m;"
#define BYTE		"integer { size = 8; align = 8;"

static const char *const scope_names[CTF2_NR_SCOPES][2] = {
	{ "trace.", "packet.header" }, { "stream.", "packet.context" },
	{ "stream.", "event.header" }, { "stream.", "event.context" },
	{ "event.", "context" }, { "event.", "fields" },
};

struct range {
	__int128 low, high;
};

/* An enumeration that is being printed. */
struct labels {
	FILE *out;
	struct range all;
	bool has_any;
};

static void print_identifier(FILE *out, const struct ctf2_node *node)
{
	const struct ctf2_node *inner = node;

	while (inner->shape == CTF2_ARRAY)
		inner = inner->first;
	if (node->role)
		fputs(node->role, out);
	else
		evring_ctf2_print_name(out, inner->kind, node->number, node->name);
}

/* Of the option of an optional field that stands for its absence, or of an array's padding. */
static void print_spare_identifier(FILE *out, const struct ctf2_node *node)
{
	evring_ctf2_print_name(out, CTF2_PLAIN, node->number, "-");
	fputc('_', out);
}

static void print_path(FILE *out, const struct ctf2_node *node)
{
	if (!node->parent) {
		fprintf(out, "%s%s", scope_names[node->scope][0], scope_names[node->scope][1]);
		return;
	}
	print_path(out, node->parent);
	if (node->name) {
		fputc('.', out);
		print_identifier(out, node);
	}
}

static __int128 number_at(json_object *pair, size_t index)
{
	json_object *number = index < ctf2_count(pair) ? json_object_array_get_idx(pair, index) :
							 NULL;
	int64_t value = json_object_get_int64(number);

	return value < 0 ? (__int128)value : json_object_get_uint64(number);
}

static struct range range_at(json_object *ranges, size_t index)
{
	json_object *pair = json_object_array_get_idx(ranges, index);

	return (struct range){ number_at(pair, 0), number_at(pair, 1) };
}

static void print_number(FILE *out, __int128 number)
{
	fprintf(out, "%s%" PRIu64, number < 0 ? "-" : "",
		(uint64_t)(number < 0 ? -number : number));
}

/* Start a label, unless none of @range is a value of the field. */
static bool begin_label(struct labels *labels, struct range *range)
{
	*range = (struct range){ MAX(range->low, labels->all.low),
				 MIN(range->high, labels->all.high) };
	if (range->low > range->high)
		return false;
	fputs(labels->has_any ? ", " : " ", labels->out);
	labels->has_any = true;
	return true;
}

static void end_label(struct labels *labels, struct range range)
{
	fputs(" = ", labels->out);
	print_number(labels->out, range.low);
	fputs(" ... ", labels->out);
	print_number(labels->out, range.high);
}

static void print_label(struct labels *labels, const char *name, uint64_t mask, struct range range)
{
	if (!begin_label(labels, &range))
		return;
	evring_ctf2_print_name(labels->out, CTF2_LABEL, mask, name);
	end_label(labels, range);
}

static void print_own_labels(struct labels *labels, const struct ctf2_node *node)
{
	bool is_map = node->kind == CTF2_BIT_MAP;
	json_object *names = ctf2_get(node->class, is_map ? "flags" : "mappings", json_type_object);
	struct json_object_iter entry;

	if (!names)
		return;
	json_object_object_foreachC(names, entry) {
		uint64_t mask = 0;

		for (size_t i = 0; i < ctf2_count(entry.val); i++) {
			struct range range = range_at(entry.val, i);

			if (!is_map)
				print_label(labels, entry.key, 0, range);
			else if (range.low >= 0 && range.low <= range.high && range.high < 64)
				mask |= (2ULL << range.high) - (1ULL << range.low);
		}
		if (mask)
			print_label(labels, entry.key, mask, labels->all);
	}
}

/* TSDL chooses the option that has the name of the selector's label. */
static void print_choice(struct labels *labels, const struct ctf2_node *option, bool is_absence,
			 struct range range)
{
	if (!begin_label(labels, &range))
		return;
	(is_absence ? print_spare_identifier : print_identifier)(labels->out, option);
	end_label(labels, range);
}

static int compare_pairs(const void *left, const void *right)
{
	__int128 a = number_at(*(json_object **)left, 0), b = number_at(*(json_object **)right, 0);

	return (a > b) - (a < b);
}

static void print_choices(struct labels *labels, const struct ctf2_node *option, bool is_optional)
{
	__int128 next = labels->all.low;

	if (is_optional && !ctf2_count(option->ranges)) {
		print_choice(labels, option, true, (struct range){ 0, 0 });
		print_choice(labels, option, false, (struct range){ 1, labels->all.high });
		return;
	}
	if (ctf2_count(option->ranges))
		json_object_array_sort(option->ranges, compare_pairs);
	for (size_t i = 0; i < ctf2_count(option->ranges); i++) {
		struct range range = range_at(option->ranges, i);

		if (is_optional)
			print_choice(labels, option, true, (struct range){ next, range.low - 1 });
		print_choice(labels, option, false, range);
		next = MAX(next, range.high + 1);
	}
	if (is_optional)
		print_choice(labels, option, true, (struct range){ next, labels->all.high });
}

static void print_layout(FILE *out, const struct ctf2_node *node)
{
	fprintf(out, " align = %" PRIu64 "; byte_order = %s;",
		ctf2_number(node->class, "alignment", 1),
		strcmp(ctf2_text(node->class, "byte-order"), "big-endian") ? "le" : "be");
}

static void print_integer(FILE *out, const struct ctf2_node *node, long clock)
{
	bool is_bits = strstr(ctf2_text(node->class, "type"), "-bit-");
	bool is_enum = node->variants || node->kind == CTF2_BIT_MAP ||
		       json_object_object_get(node->class, "mappings");
	__int128 count = (__int128)1 << node->length, low = node->is_signed ? -count / 2 : 0;
	struct labels labels = { out, { low, low + count - 1 }, false };

	fprintf(out, "%sinteger { size = %" PRIu64 "; signed = %d; base = %" PRIu64 ";",
		is_enum ? "enum : " : "", node->length, node->is_signed,
		is_bits ? 16 : ctf2_number(node->class, "preferred-display-base", 10));
	print_layout(out, node);
	if (node->is_clock && clock >= 0)
		fprintf(out, " map = clock.c%ld.value;", clock);
	fputs(" }", out);
	if (!is_enum)
		return;
	fputs(" {", out);
	print_own_labels(&labels, node);
	for (const struct ctf2_node *at = node->variants; at; at = at->next_variant)
		for (const struct ctf2_node *option = at->first; option; option = option->next)
			print_choices(&labels, option, at->kind == CTF2_OPTIONAL);
	/* It needs one, which names nothing. */
	if (!labels.has_any)
		fprintf(out, " " CTF2_PREFIX "%c0_ = 0", CTF2_PLAIN);
	fputs(" }", out);
}

/* In the last byte, bits that do not fit in 64 select nothing, and so are damage. */
static void print_varint(FILE *out, bool is_signed)
{
	for (int i = 1; i < MAX_VARINT_SIZE; i++)
		fputs("struct { " LOW_BITS " b; " MORE_BIT " variant <m> { struct { } n; ", out);
	fprintf(out, "struct { enum : " LOW_BITS " { n = 0, n = %d } b; " MORE_BIT
		" variant <m> { struct { } n; } v; variant <b> { struct { } n; } w; }",
		is_signed ? 0x7f : 1);
	for (int i = 1; i < MAX_VARINT_SIZE; i++)
		fputs(" y; } v; }", out);
}

static void print_member(FILE *out, const struct ctf2_node *node, long clock);

static void print_type(FILE *out, const struct ctf2_node *node, long clock)
{
	switch (node->shape) {
	case CTF2_INTEGER:
		print_integer(out, node, clock);
		return;
	case CTF2_LEB128:
		print_varint(out, node->is_signed);
		return;
	case CTF2_FLOAT:
		fprintf(out, "floating_point { exp_dig = %d; mant_dig = %d;",
			node->length == 32 ? 8 : 11, node->length == 32 ? 24 : 53);
		print_layout(out, node);
		fputs(" }", out);
		return;
	case CTF2_STRING:
		fputs("string", out);
		return;
	case CTF2_BYTES:
		fputs(node->kind == CTF2_PLAIN ? BYTE " encoding = UTF8; }" : BYTE " }", out);
		return;
	case CTF2_ARRAY:
		print_type(out, node->first, clock);
		return;
	case CTF2_VARIANT:
		fputs("variant <", out);
		print_identifier(out, node->target);
		fputs("> {\n", out);
		break;
	case CTF2_STRUCT:
		fputs("struct {\n", out);
	}
	for (const struct ctf2_node *part = node->first; part; part = part->next)
		print_member(out, part, clock);
	if (node->kind == CTF2_OPTIONAL && node->first) {
		fputs("struct { } ", out);
		print_spare_identifier(out, node->first);
		fputs(";\n", out);
	}
	fputc('}', out);
	if (node->shape == CTF2_STRUCT)
		fprintf(out, " align(%" PRIu64 ")",
			ctf2_number(node->class, "minimum-alignment", 1));
}

static void print_member(FILE *out, const struct ctf2_node *node, long clock)
{
	uint64_t alignment = ctf2_number(node->class, "minimum-alignment", 1);

	/* The caller refuses the result. */
	if (ftell(out) > CTF2_MAX_SIZE)
		return;
	if (node->shape == CTF2_ARRAY && alignment > 1) {
		fprintf(out, "struct { } align(%" PRIu64 ") ", alignment);
		print_spare_identifier(out, node);
		fputs(";\n", out);
	}
	print_type(out, node, clock);
	fputc(' ', out);
	print_identifier(out, node);
	for (; node && (node->shape == CTF2_ARRAY || node->shape == CTF2_BYTES);
	     node = node->first) {
		fputc('[', out);
		if (node->target && ctf2_has_near_target(node))
			print_identifier(out, node->target);
		else if (node->target)
			print_path(out, node->target);
		else
			fprintf(out, "%" PRIu64, node->length);
		fputc(']', out);
	}
	fputs(";\n", out);
}

void evring_ctf2_print_scope(FILE *out, const struct ctf2_node *root, long clock)
{
	if (!root)
		return;
	fprintf(out, "%s := ", scope_names[root->scope][1]);
	print_type(out, root, clock);
	fputs(";\n", out);
}
