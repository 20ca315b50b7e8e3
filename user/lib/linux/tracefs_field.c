// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include "linux/tracefs_field.h"
#include "model/label.h"

#define LOCATOR_SIZE	4
#define MAX_STRINGS	64	/* as in the kernel */
/* A table that would take the metadata beyond this is left out, so that the fields still fit. */
#define MAX_WITH_TABLES	(48 << 10)

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Whether one of the words of @type is in @list, where each has a space on both sides. */
static bool has_word(const char *type, const char *list)
{
	while (*type) {
		size_t size = strspn(type, EVRING_C_WORD);
		char word[32];

		snprintf(word, sizeof(word), " %.*s ", (int)size, type);
		if (size && size < sizeof(word) - 2 && strstr(list, word))
			return true;
		type += size ?: 1;
	}
	return false;
}

/* A dynamic array's format does not give it. What is not known is taken as bytes. */
static unsigned int element_size(const struct tep_format_field *field, unsigned int long_size)
{
	const char *type = field->type;

	if (field->arraylen && !(field->flags & TEP_FIELD_IS_DYNAMIC))
		return field->size / field->arraylen;
	if (has_word(type, " u64 s64 __u64 __s64 __le64 __be64 uint64_t int64_t sector_t ") ||
	    strstr(type, "long long"))
		return 8;
	if (strchr(type, '*') || has_word(type, " long size_t ssize_t "))
		return long_size;
	if (has_word(type, " short u16 s16 __u16 __s16 __le16 __be16 uint16_t int16_t "))
		return 2;
	if (has_word(type, " int u32 s32 __u32 __s32 __le32 __be32 uint32_t int32_t pid_t "))
		return 4;
	return 1;
}

/* A system call's arguments all take a word, of which a narrower type defines only a part. */
static bool is_widened_int(const struct tep_format_field *field)
{
	return field->size == sizeof(uint64_t) && !strpbrk(field->type, "*[") &&
	       !has_word(field->type, " unsigned long ") &&
	       has_word(field->type,
			" int pid_t clockid_t timer_t key_t key_serial_t mqd_t __s32 ");
}

/* Characters that are printed as anything else are data, which may go on after a zero. */
static bool is_text(const struct tep_format_field *field, const struct evring_field_use *use,
		    enum evring_place place)
{
	if (!has_word(field->type, " char ") || has_word(field->type, " unsigned ") ||
	    strchr(field->type, '*') || use->kind >= EVRING_MEANS_MAC)
		return false;
	if (use->as_text || use->as_data)
		return use->as_text;
	return place != EVRING_PLACE_FIXED || strstr(field->name, "comm") ||
	       strstr(field->name, "name");
}

static struct evring_tracepoint_field locate(const struct evring_tracefs_definition *to,
					     const struct tep_format_field *field,
					     const struct evring_field_use *use)
{
	struct evring_tracepoint_field copy = { .offset = field->offset, .size = field->size };
	bool has_locators = field->size && field->size % LOCATOR_SIZE == 0;
	bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
	unsigned int unit = is_array ? element_size(field, to->long_size) : copy.size;

	if (has_locators && starts_with(field->type, "__data_loc"))
		copy.place = EVRING_PLACE_DATA_LOC;
	else if (has_locators && starts_with(field->type, "__rel_loc"))
		copy.place = EVRING_PLACE_REL_LOC;
	else if (!copy.size)
		copy.place = EVRING_PLACE_REST;
	/* A synthetic event pads its locators. */
	if (copy.place != EVRING_PLACE_FIXED && copy.size)
		copy.size = LOCATOR_SIZE;

	if (copy.place != EVRING_PLACE_FIXED ? !is_array : unit && copy.size % unit)
		unit = 1;
	copy.unit = unit == 2 || unit == 4 || unit == 8 ? unit : 1;
	copy.text = (is_array || copy.place != EVRING_PLACE_FIXED) &&
		    is_text(field, use, copy.place);
	copy.swap = copy.unit > 1 && !strchr(field->type, '*') &&
		    has_word(field->type, to->big_endian ? " __le16 __le32 __le64 " :
							   " __be16 __be32 __be64 ");
	if (is_widened_int(field)) {
		copy.offset += to->big_endian ? sizeof(int32_t) : 0;
		copy.size = sizeof(int32_t);
		copy.unit = sizeof(int32_t);
	}
	/* An address is its bytes in order, whatever type holds them. */
	if (use->kind >= EVRING_MEANS_MAC) {
		copy.unit = 1;
		copy.swap = false;
	}
	return copy;
}

/* Whether @format has "name=%lx", "name %p" or the like. */
static bool prints_in_hex(const char *format, const char *name)
{
	for (const char *at = format; *name && (at = strstr(at, name)); at++) {
		const char *next = at + strlen(name);

		if (at > format && strchr(EVRING_C_WORD, at[-1]))
			continue;
		next += strspn(next, "=: ");
		next += starts_with(next, "0x") ? 2 : 0;
		if (*next != '%')
			continue;
		next += 1 + strspn(next + 1, "#0123456789hlLz");
		return *next == 'x' || *next == 'X' || *next == 'p';
	}
	return false;
}

static uint8_t number_format(const struct evring_tracefs_definition *to,
			     const struct tep_format_field *field, unsigned int unit)
{
	if (is_widened_int(field))
		return EVENTHEADER_FORMAT_SIGNED;
	if (strchr(field->type, '*') || prints_in_hex(to->print_format, field->name))
		return EVENTHEADER_FORMAT_HEX;
	if (unit == 4 && !strcmp(field->type, "pid_t"))
		return EVENTHEADER_FORMAT_PID;
	if (unit == 1 && !strcmp(field->type, "bool"))
		return EVENTHEADER_FORMAT_BOOL;
	/* For a dynamic array, the format's sign is not always that of the elements. */
	if (field->flags & TEP_FIELD_IS_DYNAMIC && unit > 1)
		return !has_word(field->type, " unsigned ") &&
		       has_word(field->type, " short int long s16 s32 s64 __s16 __s32 __s64 ") ?
		       EVENTHEADER_FORMAT_SIGNED : EVENTHEADER_FORMAT_UNSIGNED;
	if (field->flags & TEP_FIELD_IS_SIGNED && !(unit == 1 && strchr(field->type, '[') &&
						    has_word(field->type, " char ")))
		return EVENTHEADER_FORMAT_SIGNED;
	return EVENTHEADER_FORMAT_UNSIGNED;
}

static enum evring_meaning_kind meaning_of(const struct tep_format_field *field,
					   const struct evring_field_use *use)
{
	if (use->kind)
		return use->kind;
	if (!strcmp(field->type, "dev_t") && field->size == sizeof(uint32_t))
		return EVRING_MEANS_DEV;
	return has_word(field->name, " __probe_ip __probe_func __probe_ret_ip ") ?
	       EVRING_MEANS_SYMBOL : EVRING_MEANS_NOTHING;
}

static void put_text(struct evring_buffer *out, const char *text)
{
	evring_buffer_put(out, text, strlen(text));
}

static void put_table(struct evring_buffer *out, const struct evring_field_use *use)
{
	const struct evring_label *labels = (const void *)use->table.data;

	for (size_t i = 0; i < use->table.size / sizeof(*labels); i++) {
		char numbers[48];
		int size = sprintf(numbers, "%c%#llx", i ? ',' : '=', labels[i].value);

		/* printf gives 0 no prefix. */
		if (!labels[i].value)
			size += sprintf(numbers + size, "x0");
		if (labels[i].mask && use->kind == EVRING_MEANS_FLAGS)
			sprintf(numbers + size, "/%#llx", labels[i].mask);
		put_text(out, numbers);
		put_text(out, ":");
		for (const char *at = labels[i].name; at < labels[i].name + labels[i].size; at++)
			evring_buffer_put(out, strchr(",;", *at) ? " " : at, 1);
	}
}

/* Only a meaning that suits @defined is kept. */
static void put_name(struct evring_buffer *out, const struct tep_format_field *field,
		     const struct evring_field_use *use, const struct evring_field *defined)
{
	enum evring_meaning_kind kind = meaning_of(field, use);
	size_t plain;

	put_text(out, field->name);
	plain = out->size;
	if (kind && evring_meaning_suits(kind, defined)) {
		put_text(out, EVRING_MEANING_PREFIX);
		put_text(out, evring_meaning_name(kind));
		if (kind <= EVRING_MEANS_FLAGS)
			put_table(out, use);
	}
	if (out->size > MAX_WITH_TABLES)
		out->size = plain;
	evring_buffer_put(out, "", 1);
}

/* How many strings a probe fetches into the field: it is declared as char[][N]. */
static unsigned int count_strings(const struct tep_format_field *field)
{
	if (!has_word(field->type, " " EVRING_STRING_ARRAY " ") ||
	    field->size > MAX_STRINGS * LOCATOR_SIZE)
		return 0;
	return field->size / LOCATOR_SIZE;
}

void evring_tracefs_define(struct evring_tracefs_definition *to,
			   const struct tep_format_field *field, const struct evring_field_use *use)
{
	struct evring_tracepoint_field copy = locate(to, field, use);
	struct evring_field defined = { .encoding = EVENTHEADER_ENCODING_ZSTRING8 };
	uint8_t count[2];

	if (copy.text) {
		defined.count = copy.place == EVRING_PLACE_DATA_LOC ? count_strings(field) : 0;
	} else {
		defined.encoding = EVENTHEADER_ENCODING_VALUE8 + __builtin_ctz(copy.unit);
		defined.format = number_format(to, field, copy.unit);
		if (copy.place != EVRING_PLACE_FIXED)
			defined.array = EVENTHEADER_VAR_ARRAY;
		else if (copy.size != copy.unit)
			defined.count = copy.size / copy.unit;
	}
	if (defined.count)
		defined.array = EVENTHEADER_CONST_ARRAY;

	put_name(&to->metadata, field, use, &defined);
	evring_buffer_put_le(&to->metadata, defined.encoding | defined.array |
			     (defined.format ? EVENTHEADER_HAS_FORMAT : 0), 1);
	if (defined.format)
		evring_buffer_put_le(&to->metadata, defined.format, 1);
	evring_put16(count, defined.count, to->big_endian);
	evring_buffer_put(&to->metadata, count, defined.count ? sizeof(count) : 0);
	for (unsigned int i = 0; i < (copy.text && defined.count ? defined.count : 1U); i++) {
		evring_buffer_put(&to->copies, &copy, sizeof(copy));
		copy.offset += LOCATOR_SIZE;
	}
}
