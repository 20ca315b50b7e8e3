// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "base/json.h"
#include "base/spell.h"

static void put(struct evring_json *json, const char *text)
{
	evring_buffer_put(&json->text, text, strlen(text));
}

static char *spell_stored(char *out, const char *text)
{
	*out++ = '"';
	for (; *text; text++) {
		if ((uint8_t)*text >= 0x7f)
			*out++ = *text;
		else
			out = evring_text(out, text, 1, EVRING_UTF8, EVRING_ESCAPE_QUOTED);
	}
	return evring_spell_literal(out, "\"");
}

static void put_string(struct evring_json *json, const char *text)
{
	size_t size = strlen(text);
	char *at = (char *)evring_buffer_room(&json->text, size * EVRING_TEXT_GROWTH + 2);

	if (at)
		json->text.size += (json->is_stored ? spell_stored(at, text) :
						      evring_spell_string(at, text, size)) - at;
}

static void break_line(struct evring_json *json)
{
	for (unsigned int i = 0; json->is_stored && i <= json->depth; i++)
		put(json, i ? "  " : "\n");
}

void evring_json_raw(struct evring_json *json, const char *key, const char *text)
{
	if (json->needs_comma)
		put(json, ",");
	if (json->depth)
		break_line(json);
	if (key) {
		put_string(json, key);
		put(json, json->is_stored ? ": " : ":");
	}
	put(json, text);
	json->needs_comma = true;
}

void evring_json_open(struct evring_json *json, const char *key, const char *bracket)
{
	evring_json_raw(json, key, bracket);
	json->depth++;
	json->needs_comma = false;
}

void evring_json_close(struct evring_json *json, const char *bracket)
{
	json->depth--;
	break_line(json);
	put(json, bracket);
	json->needs_comma = true;
}

void evring_json_string(struct evring_json *json, const char *key, const char *text)
{
	evring_json_raw(json, key, text ? "" : "null");
	if (text)
		put_string(json, text);
}

void evring_json_unsigned(struct evring_json *json, const char *key, uint64_t value)
{
	char text[EVRING_SPELL_ROOM];

	*evring_spell_unsigned(text, value) = '\0';
	evring_json_raw(json, key, text);
}

void evring_json_signed(struct evring_json *json, const char *key, int64_t value)
{
	char text[EVRING_SPELL_ROOM];

	*evring_spell_signed(text, value) = '\0';
	evring_json_raw(json, key, text);
}

void evring_json_bool(struct evring_json *json, const char *key, bool value)
{
	evring_json_raw(json, key, value ? "true" : "false");
}

void evring_json_counts(struct evring_json *json, const struct evring_counts *counts)
{
	evring_json_unsigned(json, "recorded", counts->recorded);
	evring_json_unsigned(json, "lost", counts->lost);
	evring_json_open(json, "lost_by_cause", "{");
	for (int cause = 0; evring_loss_name(cause); cause++)
		evring_json_unsigned(json, evring_loss_name(cause), counts->lost_by_cause[cause]);
	evring_json_close(json, "}");
}

int evring_json_finish(struct evring_json *json, FILE *file)
{
	put(json, "\n");
	if (!json->text.failed)
		fwrite(json->text.data, 1, json->text.size, file);
	free(json->text.data);
	return json->text.failed ? evring_no_memory() : 0;
}
