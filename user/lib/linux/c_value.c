// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "base/error.h"
#include "base/nearest.h"
#include "linux/c_value.h"

#define MAX_LABELS_SIZE	8192	/* of one enumeration; the rest stay numbers */
#define MAX_STRING	256
#define MAX_QUALIFIERS	32
#define MAX_ANONYMOUS	16	/* structs within structs */
#define NAME_ENDS	"-.["

static bool is_alias(const struct btf_type *type)
{
	return btf_is_typedef(type) || btf_is_mod(type);
}

const struct btf_type *evring_type_plain(struct evring_type type)
{
	const struct btf_type *at = btf__type_by_id(type.btf, type.id);

	for (int i = 0; at && is_alias(at) && i < MAX_QUALIFIERS; i++)
		at = btf__type_by_id(type.btf, at->type);
	return at ?: btf__type_by_id(type.btf, 0);
}

size_t evring_type_size(struct evring_type type)
{
	return btf_is_ptr(evring_type_plain(type)) ? sizeof(void *) :
						     MAX(btf__resolve_size(type.btf, type.id), 0);
}

static bool is_called(struct evring_type type, const char *name)
{
	const struct btf_type *at = btf__type_by_id(type.btf, type.id);

	for (int i = 0; at && i < MAX_QUALIFIERS; i++) {
		if (!strcmp(btf__name_by_offset(type.btf, at->name_off), name))
			return true;
		at = is_alias(at) ? btf__type_by_id(type.btf, at->type) : NULL;
	}
	return false;
}

static struct evring_type pointee(struct evring_type pointer)
{
	return (struct evring_type){ pointer.btf, evring_type_plain(pointer)->type };
}

static void list_labels(char *labels, const struct btf *btf, const struct btf_type *type)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
	size_t used = 0;

	for (int i = 0; i < btf_vlen(type); i++) {
		uint32_t name = btf_is_enum(type) ? btf_enum(type)[i].name_off :
						    btf_enum64(type)[i].name_off;
		uint64_t value = btf_is_enum(type) ? (uint64_t)btf_enum(type)[i].val :
						     btf_enum64_value(&btf_enum64(type)[i]);
		size_t size = snprintf(labels + used, MAX_LABELS_SIZE - used, "%s0x%lx:%s",
				       used ? "," : "", value & mask,
				       btf__name_by_offset(btf, name));

		if (used + size >= MAX_LABELS_SIZE)
			break;
		used += size;
	}
	labels[used] = '\0';
}

static void describe_integer(struct evring_call_field *field, struct evring_type type)
{
	uint8_t encoding = btf_int_encoding(evring_type_plain(type));

	if (encoding & BTF_INT_BOOL)
		field->format = EVENTHEADER_FORMAT_BOOL;
	else if (evring_names_bits(field->name) || is_called(type, "gfp_t"))
		field->format = EVENTHEADER_FORMAT_HEX;
	else if (encoding & BTF_INT_SIGNED)
		field->format = EVENTHEADER_FORMAT_SIGNED;
	else
		field->format = EVENTHEADER_FORMAT_UNSIGNED;
	if (is_called(type, "dev_t"))
		field->meaning = EVRING_MEANS_DEV;
}

void evring_c_value_add(struct evring_callee *callee, bool to_stop, struct evring_call_field *field,
			struct evring_type type)
{
	const struct btf_type *plain = evring_type_plain(type);
	size_t size = evring_type_size(type);
	char labels[MAX_LABELS_SIZE];

	field->format = EVENTHEADER_FORMAT_HEX;
	field->value.size = MAX(field->value.size, size > 4 ? 8 : size > 2 ? 4 : size);
	if (btf_is_int(plain)) {
		describe_integer(field, type);
	} else if (btf_is_any_enum(plain) && btf_vlen(plain) && size) {
		list_labels(labels, type.btf, plain);
		field->format = btf_kflag(plain) ? EVENTHEADER_FORMAT_SIGNED :
						   EVENTHEADER_FORMAT_UNSIGNED;
		field->meaning = EVRING_MEANS_ENUM;
		field->labels = labels;
	} else if (btf_is_ptr(plain) && btf_is_func_proto(evring_type_plain(pointee(type)))) {
		field->meaning = EVRING_MEANS_SYMBOL;
	}
	if (to_stop && !field->value.nr_offsets && !field->meaning && size >= sizeof(int) &&
	    (btf_is_ptr(plain) || field->format == EVENTHEADER_FORMAT_SIGNED))
		field->meaning = EVRING_MEANS_RESULT;
	evring_callee_add(callee, to_stop, field);
	field->labels = NULL;
}

/*
 * Expressions
 */

/* What an expression has led to so far: with offsets it is in memory, and else in its word. */
struct place {
	struct evring_type type;
	struct evring_call_value value;
	unsigned int first_bit;		/* of a bit field, from the last offset on */
	const char *text, *at;
	const struct btf *kernel;
};

#define fail(place, format, ...) \
	evring_fail(EINVAL, "'%.*s' " format, (int)((place)->at - (place)->text), (place)->text, \
		    ##__VA_ARGS__)

const char *evring_expression_root(const char *expression, size_t *size)
{
	expression += *expression == '*';
	*size = strcspn(expression, NAME_ENDS);
	return expression;
}

static int follow_pointer(struct place *place)
{
	if (!btf_is_ptr(evring_type_plain(place->type)))
		return fail(place, "is not a pointer%s",
			    btf_is_composite(evring_type_plain(place->type)) ? "; use a dot" : "");
	if (place->value.nr_offsets == EVRING_MAX_OFFSETS)
		return fail(place, "is behind %d pointers, which is the most", EVRING_MAX_OFFSETS);
	place->value.nr_offsets++;
	place->type = pointee(place->type);
	return 0;
}

static void move_by(struct place *place, uint32_t bytes)
{
	place->value.offsets[place->value.nr_offsets - 1] += bytes;
}

static bool find_member(struct place *place, struct evring_type type, unsigned int depth,
			struct evring_nearest *name)
{
	const struct btf_type *plain = evring_type_plain(type);

	for (int i = 0; btf_is_composite(plain) && i < btf_vlen(plain); i++) {
		const struct btf_member *member = &btf_members(plain)[i];
		const char *own = btf__name_by_offset(type.btf, member->name_off);
		struct evring_type inner = { type.btf, member->type };

		if (!strcmp(own, name->word)) {
			place->type = inner;
			place->value.bits = btf_member_bitfield_size(plain, i);
		} else if (*own) {
			evring_nearest_offer(name, own);
			continue;
		} else if (depth == MAX_ANONYMOUS || !find_member(place, inner, depth + 1, name)) {
			continue;
		}
		place->first_bit += btf_member_bit_offset(plain, i);
		return true;
	}
	return false;
}

/* A file may know a struct by name only. */
static void complete_type(struct place *place)
{
	const struct btf_type *plain = evring_type_plain(place->type);
	const char *name = btf__name_by_offset(place->type.btf, plain->name_off);
	const struct btf *others[] = { place->type.btf, place->kernel };

	for (int i = 0; i < 2 && btf_is_fwd(evring_type_plain(place->type)); i++) {
		int id = others[i] ? btf__find_by_name_kind(others[i], name, BTF_KIND_STRUCT) : 0;

		if (id > 0)
			place->type = (struct evring_type){ others[i], id };
	}
}

static int take_member(struct place *place, const char *name)
{
	size_t size = strcspn(name, NAME_ENDS);
	struct evring_nearest nearest = { .word = strndupa(name, size) };

	complete_type(place);
	if (btf_is_ptr(evring_type_plain(place->type)))
		return fail(place, "is a pointer; use ->");
	if (!btf_is_composite(evring_type_plain(place->type)))
		return fail(place, "leads to no struct whose members are known");
	if (!place->value.nr_offsets)
		return fail(place, "is passed by value, and is recorded whole");
	if (!find_member(place, place->type, 0, &nearest))
		return fail(place, "has no member '%s'%s", nearest.word,
			    evring_nearest_hint(&nearest));
	move_by(place, place->first_bit / 8);
	place->first_bit %= 8;
	place->at = name + size;
	return 0;
}

static int take_element(struct place *place, unsigned long index)
{
	const struct btf_type *plain = evring_type_plain(place->type);
	int error = 0;

	if (!btf_is_array(plain))
		error = follow_pointer(place);
	else if (btf_array(plain)->nelems && index >= btf_array(plain)->nelems)
		error = fail(place, "has only %u elements", btf_array(plain)->nelems);
	else
		place->type.id = btf_array(plain)->type;
	if (error)
		return error;
	if (!evring_type_size(place->type) || evring_type_size(place->type) * index > INT32_MAX)
		return fail(place, "points to something of unknown size, or too far");
	move_by(place, evring_type_size(place->type) * index);
	return 0;
}

static int take_step(struct place *place)
{
	char *end;
	int error;

	if (*place->at == '.')
		return take_member(place, place->at + 1);
	if (*place->at == '-') {
		error = follow_pointer(place);
		return error ?: take_member(place, place->at + 2);
	}
	error = take_element(place, strtoul(place->at + 1, &end, 10));
	place->at = end + 1;
	return error;
}

/* File names are unsigned, but a u8 is a byte. */
static bool is_character(struct evring_type type)
{
	return is_called(type, "char") ||
	       (is_called(type, "unsigned char") && !is_called(type, "__u8"));
}

/* Return the room for the string that @place holds or points to, or 0. */
static size_t take_string(struct place *place)
{
	const struct btf_type *plain = evring_type_plain(place->type);
	struct evring_type element = pointee(place->type);

	if (btf_is_ptr(plain))
		return is_character(element) && !follow_pointer(place) ? MAX_STRING : 0;
	if (!btf_is_array(plain))
		return 0;
	element.id = btf_array(plain)->type;
	if (!is_character(element))
		return 0;
	return MIN(btf_array(plain)->nelems ?: MAX_STRING, MAX_STRING - 1) + 1;
}

static int add_place(struct evring_callee *callee, bool to_stop, struct place *place,
		     const char *name)
{
	struct evring_call_field field = { .name = name, .format = EVENTHEADER_FORMAT_UTF };
	const struct btf_type *plain = evring_type_plain(place->type);
	size_t size = evring_type_size(place->type);
	size_t last_bit = place->first_bit + place->value.bits;

	place->value.size = take_string(place);
	field.value = place->value;
	if (field.value.size) {
		evring_callee_add(callee, to_stop, &field);
		return 0;
	}
	if (!field.value.nr_offsets)
		return fail(place, "is recorded already; name a member of it, or put * before it");
	if (btf_is_array(plain))
		return fail(place, "is an array; name an element, such as [0]");
	if (!size || size > sizeof(uint64_t) || size & (size - 1) || last_bit > 64)
		return fail(place, "is not a number, a pointer or a string; name a member of it");
	field.value.shift = place->first_bit;
	while (field.value.size * 8U < last_bit)
		field.value.size = 2 * field.value.size ?: 1;
	evring_c_value_add(callee, to_stop, &field, place->type);
	return 0;
}

int evring_expression_add(struct evring_callee *callee, bool to_stop, const char *expression,
			  struct evring_type type, uint8_t word, const struct btf *kernel)
{
	struct place place = { .type = type, .value.word = word, .kernel = kernel };
	int error = 0;
	size_t size;

	place.text = evring_expression_root(expression, &size);
	place.at = place.text + size;
	while (*place.at && !error)
		error = take_step(&place);
	if (!error && *expression == '*')
		error = take_element(&place, 0);
	return error ?: add_place(callee, to_stop, &place, expression);
}
