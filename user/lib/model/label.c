// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <arpa/inet.h>
#include <stdio.h>
#include <shared/filter.h>
#include "base/spell.h"
#include "model/label.h"
#include "model/symbols.h"
#include "model/value.h"

/* The value that @walk has just found, or the array that it has just entered. */
struct labelled {
	const struct evring_event *event;
	const struct evring_walk *walk;
	const struct evring_meaning *meaning;
};

static uint64_t number_at(const struct evring_walk *walk)
{
	return evring_load(walk->value, walk->size, walk->flags & EVRING_WALK_BIG_ENDIAN);
}

/* An optional number may be missing. */
static bool has_number(const struct evring_walk *walk)
{
	return evring_format_suits(EVENTHEADER_FORMAT_UNSIGNED, walk->size);
}

char *evring_spell_label_name(char *out, const struct evring_label *label)
{
	for (size_t i = 0; i < label->size; i++) {
		char c = label->name[i];

		*out++ = c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c;
	}
	return out;
}

static char *spell_enum(char *out, const struct labelled *value)
{
	const struct evring_meaning *meaning = value->meaning;
	uint64_t number = number_at(value->walk);

	for (unsigned int i = 0; i < meaning->nr_labels; i++)
		if (meaning->labels[i].value == number)
			return evring_spell_label_name(out, &meaning->labels[i]);
	return NULL;
}

/* As in the kernel, an earlier name takes its bits away from later ones. */
static char *spell_flags(char *out, const struct labelled *value)
{
	const struct evring_meaning *meaning = value->meaning;
	uint64_t number = number_at(value->walk), named = 0;
	const char *start = out;

	for (unsigned int i = 0; i < meaning->nr_labels; i++) {
		const struct evring_label *label = &meaning->labels[i];
		uint64_t mask = label->mask ?: label->value;

		if (!mask || mask & named || (number & mask) != label->value)
			continue;
		named |= mask;
		/* The scheduler's "R+" has no bar. */
		if (out > start && *label->name != '+')
			*out++ = '|';
		out = evring_spell_label_name(out, label);
	}
	if (out == start)
		return NULL;
	return number & ~named ? evring_spell_hex(stpcpy(out, "|"), number & ~named) : out;
}

const struct evring_symbol *evring_field_symbol(const struct evring_event *event,
						const struct evring_walk *walk, uint64_t *offset)
{
	const struct evring_meaning *meaning = evring_meaning_of(event->class, walk->field);
	bool wants_string = meaning->kind == EVRING_MEANS_STRING;
	const struct evring_symbol *symbol;

	if (!evring_means_address(meaning) || !has_number(walk))
		return NULL;
	symbol = evring_symbol_at(event, number_at(walk), offset);
	return symbol && evring_symbol_is_string(symbol) == wants_string ? symbol : NULL;
}

static char *spell_address(char *out, const struct labelled *value)
{
	uint64_t offset;
	const struct evring_symbol *symbol =
		evring_field_symbol(value->event, value->walk, &offset);

	if (!symbol)
		return NULL;
	return evring_symbol_is_string(symbol) ? stpcpy(out, symbol->name) :
						 evring_spell_frame(out, symbol, offset);
}

static char *spell_result(char *out, const struct labelled *value)
{
	int code = evring_result_errno(number_at(value->walk), value->walk->size);
	const char *name = evring_errno_name(code);

	return name ? stpcpy(stpcpy(out, "-"), name) : NULL;
}

static char *spell_dev(char *out, const struct labelled *value)
{
	uint64_t number = number_at(value->walk);

	out = evring_spell_unsigned(out, number >> EVRING_MINOR_BITS);
	return evring_spell_unsigned(stpcpy(out, ":"), number % (1 << EVRING_MINOR_BITS));
}

static char *spell_mac(char *out, const struct labelled *value)
{
	const uint8_t *bytes = value->walk->at;

	return out + sprintf(out, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1], bytes[2],
			     bytes[3], bytes[4], bytes[5]);
}

static char *put_ip(char *out, int family, const uint8_t *address)
{
	return out + strlen(inet_ntop(family, address, out, INET6_ADDRSTRLEN));
}

static char *spell_ip(char *out, const struct labelled *value)
{
	return put_ip(out, value->walk->count == 4 ? AF_INET : AF_INET6, value->walk->at);
}

static char *spell_sockaddr(char *out, const struct labelled *value)
{
	const struct evring_walk *walk = value->walk;
	const uint8_t *bytes = walk->at;
	int family = evring_get16(bytes, walk->flags & EVRING_WALK_BIG_ENDIAN);

	if (family == AF_INET) {
		out = put_ip(out, family, bytes + offsetof(struct sockaddr_in, sin_addr));
	} else if (family == AF_INET6 && walk->count >= sizeof(struct sockaddr_in6)) {
		out = put_ip(stpcpy(out, "["), family,
			     bytes + offsetof(struct sockaddr_in6, sin6_addr));
		*out++ = ']';
	} else {
		return NULL;
	}
	return evring_spell_unsigned(stpcpy(out, ":"), evring_get16(bytes + 2, true));
}

static char *spell_uuid(char *out, const struct labelled *value)
{
	return evring_spell_uuid(out, value->walk->at);
}

static const struct meaning_type {
	const char *name;
	/* As evring_spell_label(), within evring_label_room() */
	char *(*spell)(char *out, const struct labelled *value);
	unsigned int sizes[2];	/* that an array of bytes may have; none if it is of an integer */
	bool may_be_longer;
} meanings[EVRING_NR_MEANINGS] = {
	[EVRING_MEANS_NOTHING]	= { .name = "" },
	[EVRING_MEANS_ENUM]	= { .name = "enum", .spell = spell_enum },
	[EVRING_MEANS_RESULT]	= { .name = "result", .spell = spell_result },
	[EVRING_MEANS_FLAGS]	= { .name = "flags", .spell = spell_flags },
	[EVRING_MEANS_DEV]	= { .name = "dev", .spell = spell_dev },
	[EVRING_MEANS_SYMBOL]	= { .name = "symbol", .spell = spell_address },
	[EVRING_MEANS_STRING]	= { .name = "string", .spell = spell_address },
	[EVRING_MEANS_MAC]	= { .name = "mac", .spell = spell_mac, .sizes = { 6 } },
	[EVRING_MEANS_IP]	= { .name = "ip", .spell = spell_ip, .sizes = { 4, 16 } },
	[EVRING_MEANS_SOCKADDR]	= { .name = "sockaddr", .spell = spell_sockaddr,
				    .sizes = { sizeof(struct sockaddr_in) },
				    .may_be_longer = true },
	[EVRING_MEANS_UUID]	= { .name = "uuid", .spell = spell_uuid, .sizes = { 16 } },
};

const char *evring_meaning_name(enum evring_meaning_kind kind)
{
	return meanings[kind].name;
}

bool evring_meaning_suits(enum evring_meaning_kind kind, const struct evring_field *field)
{
	const struct meaning_type *type = &meanings[kind];

	if (!type->sizes[0])
		return evring_field_is_integer(field) && field->format <= EVENTHEADER_FORMAT_HEX;
	if (field->encoding != EVENTHEADER_ENCODING_VALUE8 || field->count < type->sizes[0])
		return false;
	return type->may_be_longer || field->count == type->sizes[0] ||
	       field->count == type->sizes[1];
}

char *evring_spell_label(char *out, const struct evring_event *event,
			 const struct evring_walk *walk)
{
	struct labelled value = { event, walk, evring_meaning_of(event->class, walk->field) };

	if (!value.meaning->kind || (!walk->field->array && !has_number(walk)))
		return NULL;
	return meanings[value.meaning->kind].spell(out, &value);
}

static bool is_within_array(const struct evring_walk *walk, unsigned int depth)
{
	while (depth--)
		if (walk->open[depth].is_array)
			return true;
	return false;
}

bool evring_walk_to_meaning(struct evring_walk *walk, const struct evring_class *class)
{
	enum evring_step step;

	while ((step = evring_walk_next(walk)) > EVRING_STEP_SHORT)
		if ((step == EVRING_STEP_VALUE || step == EVRING_STEP_ARRAY) &&
		    evring_meaning_of(class, walk->field)->kind &&
		    !is_within_array(walk,
				     step == EVRING_STEP_ARRAY ? walk->depth - 1 : walk->depth))
			return true;
	return false;
}

char *evring_event_label(const struct evring_event *event, const char *name)
{
	const struct evring_class *class = event->class;
	const struct evring_field *field = NULL;
	struct evring_walk walk = { .value = event->payload };
	char *label, *end;
	long offset;

	if (class)
		field = evring_find_field(name, class->metadata, class->fields, class->nr_fields,
					  &offset);
	errno = ENOENT;
	if (!field)
		return NULL;
	evring_event_walk_init(event, &walk);
	do {
		if (!evring_walk_to_meaning(&walk, class))
			return NULL;
	} while (walk.field != field);
	label = calloc(1, evring_label_room(evring_meaning_of(class, field)));
	end = label ? evring_spell_label(label, event, &walk) : NULL;
	if (!end) {
		free(label);
		return NULL;
	}
	*end = '\0';
	return label;
}
