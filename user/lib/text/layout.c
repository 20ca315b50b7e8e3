// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/error.h"
#include "base/spell.h"
#include "model/keys.h"
#include "model/label.h"
#include "model/value.h"
#include "text/layout.h"

/* Bounds the punctuation and numbers of one field, or of a class without them. */
#define FIELD_ROOM	128
#define CLASS_ROOM	512

static char *put_string(char *out, const char *text)
{
	return evring_spell_string(out, text, strlen(text));
}

static char *put_word(char *out, const char *text)
{
	return evring_spell_word(out, text, strlen(text));
}

static char *put_json_name(char *out, const struct evring_names *names, bool with_level)
{
	out = put_string(stpcpy(out, ",\"provider\":"), names->provider);
	out = put_string(stpcpy(out, ",\"event\":"), names->event);
	out = stpcpy(out, ",\"level\":");
	out = with_level ? evring_spell_unsigned(out, names->level) : stpcpy(out, "null");
	return stpcpy(out, ",\"fields\":{");
}

static char *put_text_name(char *out, const struct evring_names *names, bool with_level,
			   unsigned int flags)
{
	const char *level = evring_level_name(names->level), *shade = EVRING_COLOR_NAME;
	bool color = flags & EVRING_PRINT_COLOR, brief = flags & EVRING_PRINT_BRIEF;

	if (with_level && !(brief && names->level >= EVRING_INFO)) {
		out = stpcpy(out, brief ? " " : " level=");
		out = level ? stpcpy(out, level) : evring_spell_unsigned(out, names->level);
		if (names->level <= EVRING_WARNING)
			shade = names->level < EVRING_WARNING ? EVRING_COLOR_ERROR :
								EVRING_COLOR_WARNING;
	}
	out = put_word(stpcpy(stpcpy(out, " "), color ? shade : ""), names->provider);
	out = put_word(stpcpy(out, ":"), names->event);
	return stpcpy(out, color ? EVRING_COLOR_OFF : "");
}

static char *put_json_number(char *out, const char *key, uint64_t value)
{
	return value ? evring_spell_unsigned(stpcpy(out, key), value) : out;
}

static char *put_json_hex(char *out, const char *key, uint64_t value)
{
	return value ? stpcpy(evring_spell_hex(stpcpy(stpcpy(out, key), "\""), value), "\"") : out;
}

static char *put_json_attributes(char *out, const struct evring_name *name)
{
	if (!name->nr_attributes)
		return out;
	return put_string(stpcpy(out, ",\"attributes\":"), name->given + name->raw_size + 1);
}

static char *put_json_annotations(char *out, const struct evring_class *class, char **keys)
{
	bool any = false;

	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_name *name = &class->field_names[i];

		if (!class->fields[i].tag && !name->nr_attributes)
			continue;
		out = stpcpy(out, any ? "," : ",\"annotations\":[");
		out = put_string(stpcpy(out, "{\"field\":"), keys[i]);
		out = put_json_hex(out, ",\"tag\":", class->fields[i].tag);
		out = stpcpy(put_json_attributes(out, name), "}");
		any = true;
	}
	return stpcpy(out, any ? "]" : "");
}

static char *put_json_header(char *out, const struct evring_class *class, char **keys)
{
	struct eventheader header = evring_class_header(class);
	const char *options = evring_class_options(class);

	out = put_json_hex(out, ",\"keyword\":", class->names.keyword);
	out = put_json_number(out, ",\"opcode\":", header.opcode);
	out = put_json_number(out, ",\"id\":", header.id);
	out = put_json_number(out, ",\"version\":", header.version);
	out = put_json_hex(out, ",\"tag\":", header.tag);
	if (*options)
		out = put_string(stpcpy(out, ",\"options\":"), options);
	out = put_json_attributes(out, &class->name);
	return put_json_annotations(out, class, keys);
}

static char *put_text_header(char *out, uint8_t opcode, bool brief)
{
	static const char *const names[] = {
		NULL, "start", "stop", "collection_start", "collection_stop", "extension",
		"reply", "resume", "suspend", "send",
	};

	if (!opcode)
		return out;
	out = stpcpy(out, brief && opcode <= EVENTHEADER_OPCODE_SEND ? " " : " opcode=");
	if (opcode <= EVENTHEADER_OPCODE_SEND)
		return stpcpy(out, names[opcode]);
	if (opcode == EVENTHEADER_OPCODE_RECEIVE)
		return stpcpy(out, "receive");
	return evring_spell_unsigned(out, opcode);
}

static char *put_key(char *out, const char *key, bool first, bool nested, unsigned int flags)
{
	bool color = flags & EVRING_PRINT_COLOR;

	if (flags & EVRING_PRINT_JSON)
		return stpcpy(put_string(stpcpy(out, first ? "" : ","), key), ":");
	out = stpcpy(out, !nested ? " " : first ? "" : ",");
	out = put_word(stpcpy(out, color ? EVRING_COLOR_KEY : ""), key);
	return stpcpy(out, color ? EVRING_COLOR_OFF "=" : "=");
}

/* Make a piece of what was written from *@space to @end. */
static struct evring_piece cut(char **space, char *end)
{
	struct evring_piece piece = { *space, end - *space };

	*space = end;
	return piece;
}

static char *lay_out_fields(struct evring_layout *layout, const struct evring_class *class,
			    char **keys, char **label_keys, char *space, unsigned int flags)
{
	unsigned int top_end = 0;

	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		bool first = !i || field[-1].encoding == EVENTHEADER_ENCODING_STRUCT;
		bool nested = i < top_end;

		if (!nested)
			top_end = field->end;
		layout->fields[i].key = cut(&space, put_key(space, keys[i], first, nested, flags));
		layout->fields[i].has_meaning = class->meanings[i].kind ||
						evring_is_optional_integer(field);
		if (label_keys && label_keys[i])
			layout->fields[i].label_key =
				cut(&space, put_key(space, label_keys[i], true, false, flags));
	}
	return space;
}

static size_t longest_label(const struct evring_class *class)
{
	size_t longest = 0;

	for (unsigned int i = 0; class->has_meanings && i < class->nr_fields; i++)
		longest = MAX(longest, evring_label_room(&class->meanings[i]));
	return longest;
}

struct evring_layout *evring_layout_new(const struct evring_class *class, const char *host,
					unsigned int flags)
{
	size_t text_size = 2 * (class->metadata_size + strlen(class->names.tracepoint)) +
			   (host ? strlen(host) : 0);
	bool json = flags & EVRING_PRINT_JSON, has_labels = json && class->has_meanings;
	char **keys = evring_class_keys(class);
	char **label_keys = keys && has_labels ? evring_label_keys(class, keys) : NULL;
	struct evring_layout *layout;
	char *space, *end;

	for (unsigned int i = 0; label_keys && i < class->nr_fields; i++)
		text_size += label_keys[i] ? strlen(label_keys[i]) + 1 : 0;
	layout = calloc(1, sizeof(*layout) + text_size * EVRING_TEXT_GROWTH + CLASS_ROOM +
			class->nr_fields * (sizeof(layout->fields[0]) + FIELD_ROOM));
	if (!keys || !layout || (has_labels && !label_keys)) {
		free(label_keys);
		free(keys);
		free(layout);
		evring_no_memory();
		return NULL;
	}
	space = (char *)&layout->fields[class->nr_fields];

	end = space;
	if (host)
		end = json ? put_string(stpcpy(space, ",\"host\":"), host) :
			     put_word(stpcpy(space, " host="), host);
	layout->host = cut(&space, end);
	for (int level = 0; level < 2; level++) {
		end = json ? put_json_name(space, &class->names, level) :
			     put_text_name(space, &class->names, level, flags);
		layout->name[level] = cut(&space, end);
	}
	layout->header = cut(&space, json ? put_json_header(space, class, keys) :
					    put_text_header(space, class->header.opcode,
							    flags & EVRING_PRINT_BRIEF));
	end = lay_out_fields(layout, class, keys, label_keys, space, flags);
	layout->size = end - layout->host.text + longest_label(class);
	free(label_keys);
	free(keys);
	return layout;
}
