// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/error.h"
#include "model/value.h"

/* A meaning is not among the attributes that users gave a field. */
static void parse_field(struct evring_class *class, size_t index, struct evring_name_space *space,
			struct evring_label **labels)
{
	const char *raw = (const char *)class->metadata + class->fields[index].name;
	struct evring_name *name = &class->field_names[index];
	struct evring_meaning *meaning = &class->meanings[index];

	*name = evring_name_parse(raw, space);
	*meaning = evring_meaning_parse(raw, &class->fields[index], labels);
	if (!meaning->kind)
		return;
	name->nr_attributes--;
	name->given = evring_place(&space->text, raw, strrchr(raw, ';') - raw);
	class->has_meanings = true;
	class->has_addresses |= evring_means_address(meaning);
}

static struct evring_flat_field *plan_flat(const struct evring_class *class,
					   struct evring_flat_field *flat)
{
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		unsigned int unit = evring_unit_size(field->encoding);
		bool is_fixed = evring_is_fixed(field->encoding);

		if (field->array || field->encoding == EVENTHEADER_ENCODING_STRUCT)
			return NULL;
		if (is_fixed && unit <= sizeof(uint64_t) && !evring_is_big_endian(&class->header))
			flat[i] = (struct evring_flat_field){ unit,
							      evring_value_format(field, unit) };
		else if (!is_fixed && unit == 1 && field->encoding != EVENTHEADER_ENCODING_BINARY &&
			 (!field->format || field->format == EVENTHEADER_FORMAT_UTF))
			flat[i].format = EVENTHEADER_FORMAT_UTF;
	}
	return flat;
}

/*
 * After the fields come their names and meanings, the labels, the attributes, the flat fields, the
 * strings, and the parsed names' text.
 */
static struct evring_class *make_class(const char *tracepoint, const struct evring_raw *raw,
				       size_t nr_fields)
{
	size_t names_at = roundup(sizeof(struct evring_class) +
				  nr_fields * sizeof(struct evring_field), sizeof(void *));
	size_t strings_size = evring_names_size(tracepoint, raw), semicolons = 0, colons = 0;
	struct evring_flat_field *flat;
	struct evring_label *labels;
	size_t memory;
	struct evring_name_space space;
	struct evring_class *class;
	char *strings;

	for (size_t i = 0; i < raw->metadata_size; i++) {
		semicolons += raw->metadata[i] == ';';
		colons += semicolons && raw->metadata[i] == ':';
	}
	memory = names_at + colons * sizeof(*labels) +
		 nr_fields * (sizeof(struct evring_name) + sizeof(struct evring_meaning) +
			      sizeof(*flat)) +
		 semicolons * sizeof(struct evring_attribute) + strings_size +
		 (semicolons ? 2 * raw->metadata_size : 0);
	class = calloc(1, memory);
	if (!class) {
		evring_no_memory();
		return NULL;
	}
	class->memory = memory;
	class->field_names = (struct evring_name *)((char *)class + names_at);
	class->meanings = (struct evring_meaning *)(class->field_names + nr_fields);
	labels = (struct evring_label *)(class->meanings + nr_fields);
	space.attributes = (struct evring_attribute *)(labels + colons);
	flat = (struct evring_flat_field *)(space.attributes + semicolons);
	strings = (char *)(flat + nr_fields);
	space.text = strings + strings_size;

	class->header = raw->header;
	class->flags = raw->class_flags;
	class->nr_activity_ids = raw->nr_activity_ids;
	class->metadata = evring_names_copy(&class->names, strings, tracepoint, raw);
	class->metadata_size = raw->metadata_size;
	class->nr_fields = evring_raw_fields(raw, class->fields);
	class->name = evring_name_parse((const char *)class->metadata, &space);
	for (size_t i = 0; i < nr_fields; i++)
		parse_field(class, i, &space, &labels);
	class->flat = plan_flat(class, flat);
	return class;
}

struct evring_class *evring_class_new(const char *tracepoint, const struct evring_raw *raw)
{
	struct evring_names names = {};
	int nr_fields;

	if (evring_tracepoint_parse(tracepoint, &names) < 0 || names.level != raw->header.level) {
		evring_fail(EINVAL, "'%s' is not the tracepoint name of a level %u event",
			    tracepoint, raw->header.level);
		return NULL;
	}
	nr_fields = evring_raw_fields(raw, NULL);
	if (nr_fields == -ELOOP) {
		evring_fail(ELOOP, "an event of %s nests structs more than %d deep", tracepoint,
			    EVRING_MAX_DEPTH);
		return NULL;
	}
	if (nr_fields < 0) {
		evring_fail(EINVAL, "an event of %s has malformed metadata", tracepoint);
		return NULL;
	}
	return make_class(tracepoint, raw, nr_fields);
}

struct evring_class *evring_class_from_entry(const struct evring_class_entry *entry, size_t size)
{
	const char *name = (const char *)(entry + 1);

	if (size < sizeof(*entry) || entry->size > size || entry->size % 8 ||
	    entry->size < sizeof(*entry) + entry->name_size + entry->metadata_size ||
	    entry->nr_activity_ids > 2 ||
	    strnlen(name, entry->name_size) + 1 != entry->name_size) {
		evring_fail(EINVAL, "malformed class entry");
		return NULL;
	}
	return evring_class_new(name, &(struct evring_raw){
		.header = entry->header,
		.metadata = (const uint8_t *)name + entry->name_size,
		.metadata_size = entry->metadata_size,
		.nr_activity_ids = entry->nr_activity_ids,
		.class_flags = entry->flags,
	});
}

const char *evring_class_provider(const struct evring_class *class)
{
	return class->names.provider;
}

const char *evring_class_name(const struct evring_class *class)
{
	return class->names.event;
}

const char *evring_class_module(const struct evring_class *class)
{
	return class->names.module;
}

const char *evring_class_tracepoint(const struct evring_class *class)
{
	return class->names.tracepoint;
}

uint64_t evring_class_keyword(const struct evring_class *class)
{
	return class->names.keyword;
}

struct eventheader evring_class_header(const struct evring_class *class)
{
	struct eventheader header = class->header;

	if (evring_is_big_endian(&header)) {
		header.id = __builtin_bswap16(header.id);
		header.tag = __builtin_bswap16(header.tag);
	}
	return header;
}

const char *evring_level_name(unsigned int level)
{
	static const char *const names[] = {
		NULL, "critical", "error", "warning", "info", "verbose",
	};

	return level <= EVRING_VERBOSE ? names[level] : NULL;
}
