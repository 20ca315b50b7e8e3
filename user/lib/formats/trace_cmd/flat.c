// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctf/names.h"
#include "formats/foreign.h"
#include "formats/trace_cmd/flat.h"

#define MAX_NAME	200
/* Fields past this are left out, so that the rest of the metadata still fits. */
#define MAX_METADATA	(60 << 10)

#define ENUM		EVRING_MEANING_PREFIX "enum="

/* What an event has beside its fields. */
static const struct extra {
	enum evring_column_source source;
	const char *name, *meaning;
	uint8_t encoding;
} extras[] = {
	{ EVRING_COLUMN_LEVEL, "level", ENUM "0x1:critical,0x2:error,0x3:warning,0x5:verbose",
	  EVENTHEADER_ENCODING_VALUE8 },
	{ EVRING_COLUMN_OPCODE, "opcode", ENUM "0x1:start,0x2:stop", EVENTHEADER_ENCODING_VALUE8 },
	{ EVRING_COLUMN_ACTIVITY, "activity", "", EVENTHEADER_ENCODING_ZSTRING8 },
	{ EVRING_COLUMN_RELATED, "related_activity", "", EVENTHEADER_ENCODING_ZSTRING8 },
	{ EVRING_COLUMN_DURATION, "duration_ns", "", EVENTHEADER_ENCODING_VALUE64 },
};

#define NR_EXTRAS (sizeof(extras) / sizeof(extras[0]))

struct definition {
	struct trace_cmd_flat *flat;
	struct ctf_scope scope;
	struct evring_buffer metadata;
};

static bool has_extra(const struct evring_event *event, enum evring_column_source source)
{
	const struct evring_class *class = event->class;

	switch (source) {
	case EVRING_COLUMN_LEVEL:
		return event->has & EVRING_HAS_LEVEL && class->names.level != EVRING_INFO;
	case EVRING_COLUMN_OPCODE:
		return class->header.opcode;
	case EVRING_COLUMN_DURATION:
		return event->has & EVRING_HAS_DURATION;
	default:
		return class->nr_activity_ids > (source == EVRING_COLUMN_RELATED);
	}
}

/* TSDL's identifiers are C's too. */
static void put_identifier(struct definition *definition, struct ctf_scope *scope, const char *text)
{
	char cut[MAX_NAME];
	const char *name;

	snprintf(cut, sizeof(cut), "%s", text);
	name = evring_ctf_unique_name(scope, cut, "");
	definition->metadata.failed |= !name;
	evring_buffer_put(&definition->metadata, name, name ? strlen(name) : 0);
}

static void define(struct definition *definition, const struct evring_column *column,
		   const char *name, const char *meaning, uint8_t encoding, uint8_t format)
{
	struct evring_buffer *metadata = &definition->metadata;

	put_identifier(definition, &definition->scope, name);
	evring_buffer_put_string(metadata, metadata->size + strlen(meaning) < MAX_METADATA ?
					   meaning : "");
	evring_buffer_put_le(metadata, (encoding | EVENTHEADER_HAS_FORMAT) | format << 8, 2);
	definition->flat->columns[definition->flat->count++] = *column;
}

static void define_field(struct definition *definition, const struct evring_class *class,
			 const struct evring_named_column *named)
{
	const struct evring_field *field = named->column.ref.field;
	const char *raw = (const char *)class->metadata + field->name;
	uint8_t format;

	if (!evring_is_fixed(field->encoding) || !evring_column_is_integer(&named->column) ||
	    field->format == EVENTHEADER_FORMAT_ERRNO || field->format == EVENTHEADER_FORMAT_TIME) {
		define(definition, &named->column, named->name, "", EVENTHEADER_ENCODING_ZSTRING8,
		       0);
		return;
	}
	format = evring_value_format(field, evring_unit_size(field->encoding));
	if (format != EVENTHEADER_FORMAT_HEX && format != EVENTHEADER_FORMAT_PID &&
	    format != EVENTHEADER_FORMAT_SIGNED)
		format = EVENTHEADER_FORMAT_UNSIGNED;
	define(definition, &named->column, named->name,
	       evring_meaning_of(class, field)->kind ? strrchr(raw, ';') : "", field->encoding,
	       format);
}

static void define_all(struct definition *definition, const struct evring_event *event,
		       const struct evring_named_column *columns)
{
	static const char *const taken[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"eventheader_flags",
	};

	for (size_t i = 0; i < sizeof(taken) / sizeof(taken[0]); i++)
		definition->metadata.failed |= !evring_ctf_claim_name(&definition->scope, taken[i]);
	for (; columns->name && definition->metadata.size < MAX_METADATA; columns++)
		define_field(definition, event->class, columns);
	definition->flat->is_cut = columns->name;
	for (const struct extra *at = extras; at < extras + NR_EXTRAS; at++)
		if (has_extra(event, at->source))
			define(definition, &(struct evring_column){ .source = at->source },
			       at->name, at->meaning, at->encoding, 0);
}

static struct evring_class *make_class(struct definition *definition,
				       const struct evring_event *event,
				       const struct evring_named_column *columns)
{
	const struct evring_class *from = event->class;
	struct evring_buffer *metadata = &definition->metadata;
	struct ctf_scope systems = {}, names = {};
	size_t provider_size;

	put_identifier(definition, &systems, from->names.provider);
	provider_size = metadata->size;
	put_identifier(definition, &names, from->names.event);
	evring_buffer_put(metadata, "", 1);
	evring_ctf_scope_release(&systems);
	evring_ctf_scope_release(&names);
	define_all(definition, event, columns);
	if (metadata->failed) {
		evring_no_memory();
		return NULL;
	}
	return evring_foreign_class(metadata->data, provider_size, 0, &(struct evring_raw){
		.header.flags = EVENTHEADER_FLAG_LITTLE_ENDIAN | EVENTHEADER_FLAG_EXTENSION,
		.header.level = EVRING_INFO,
		.class_flags = evring_is_big_endian(&from->header) ?
			       from->flags & EVRING_CLASS_KERNEL : 0,
		.metadata = metadata->data + provider_size,
		.metadata_size = metadata->size - provider_size,
	});
}

struct trace_cmd_flat *evring_trace_cmd_flat_new(const struct evring_event *event)
{
	struct evring_named_column *columns = evring_class_columns(event->class);
	struct trace_cmd_flat *flat = calloc(1, sizeof(*flat) + sizeof(flat->columns[0]) *
					     (event->class->nr_fields + NR_EXTRAS));
	struct definition definition = { .flat = flat };

	if (columns && flat)
		flat->class = make_class(&definition, event, columns);
	else
		evring_no_memory();
	evring_ctf_scope_release(&definition.scope);
	free(definition.metadata.data);
	evring_columns_free(columns);
	if (flat && flat->class)
		return flat;
	free(flat);
	return NULL;
}

void evring_trace_cmd_flat_free(struct trace_cmd_flat *flat)
{
	if (flat)
		free(flat->class);
	free(flat);
}

/* Readers print a string as it is, so nothing in it may end it or steer a terminal. */
static bool put_text(struct evring_row *row, const struct evring_column *column,
		     struct evring_buffer *out)
{
	size_t start = out->size;
	bool is_exact = true;

	if (!evring_row_put_text(row, column, out))
		evring_buffer_put(out, "null", strlen("null"));
	for (size_t i = start; i < out->size; i++) {
		if (out->data[i] >= ' ' || out->data[i] == '\t')
			continue;
		out->data[i] = ' ';
		is_exact = false;
	}
	evring_buffer_put(out, "", 1);
	return is_exact;
}

bool evring_trace_cmd_flatten(const struct trace_cmd_flat *flat, const struct evring_event *event,
			      struct evring_buffer *out)
{
	struct evring_row row;
	bool is_exact = true;

	evring_row_init(&row, event);
	for (unsigned int i = 0; i < flat->count; i++) {
		uint8_t encoding = flat->class->fields[i].encoding;
		struct evring_value value;

		if (!evring_is_fixed(encoding))
			is_exact &= put_text(&row, &flat->columns[i], out);
		else
			evring_buffer_put_le(out, !evring_row_number(&row, &flat->columns[i],
								     &value) ? 0 : value.u,
					     evring_unit_size(encoding));
	}
	return is_exact;
}
