// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Building a result, and rendering it as JSON. */
#include <math.h>
#include "base/array.h"
#include "base/error.h"
#include "base/json.h"
#include "base/spell.h"
#include "text/result.h"

#define MAX_JSON_TEXT 1024	/* bytes that are shown of a name, which many rows may repeat */

static void add(struct evring_result *result, struct evring_result_item item)
{
	if (result->is_quiet && item.type == RESULT_NOTE)
		return;
	if (result->is_quiet && item.type == RESULT_HISTOGRAM)
		item.type = RESULT_LIST;
	if (item.text) {
		item.text = evring_table_keep_text(&result->texts, item.text);
		result->failed |= !item.text;
	}
	if (evring_array_grow(&result->items, result->count, sizeof(item)))
		result->failed = true;
	else
		result->items[result->count++] = item;
}

void evring_result_mark(struct evring_result *result, enum evring_result_type type, const char *key)
{
	evring_result_number(result, type, key, 0);
}

void evring_result_number(struct evring_result *result, enum evring_result_type type,
			  const char *key, uint64_t number)
{
	add(result, (struct evring_result_item){ type, key, .number = number });
}

void evring_result_counts(struct evring_result *result, const char *key, const uint64_t *counts,
			  size_t count)
{
	evring_result_mark(result, RESULT_LIST, key);
	for (size_t i = 0; i < count; i++)
		evring_result_number(result, RESULT_COUNT, NULL, counts[i]);
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

void evring_result_real(struct evring_result *result, enum evring_result_type type, const char *key,
			double number)
{
	struct evring_result_item item = { isfinite(number) ? type : RESULT_NULL, key,
					   .real = number };

	add(result, item);
}

void evring_result_if_any(struct evring_result *result, enum evring_result_type type,
			  const char *key, uint64_t number, const char *note)
{
	evring_result_number(result, type, key, number);
	if (number)
		evring_result_note(result, note);
}

void evring_result_text(struct evring_result *result, const char *key, const char *text)
{
	enum evring_result_type type = text ? RESULT_TEXT : RESULT_NULL;

	add(result, (struct evring_result_item){ type, key, .text = text });
}

void evring_result_spelled(struct evring_result *result, const char *key, const char *text)
{
	add(result, (struct evring_result_item){ RESULT_SPELLED, key, .text = text });
}

void evring_result_note(struct evring_result *result, const char *note)
{
	add(result, (struct evring_result_item){ RESULT_NOTE, .text = note });
}

void evring_result_clear(struct evring_result *result)
{
	evring_table_clear(&result->texts, NULL);
	free(result->items);
}

static void put_json(struct evring_json *json, const struct evring_result_item *item)
{
	char text[EVRING_SPELL_ROOM];

	switch (item->type) {
	case RESULT_ROW:
	case RESULT_LIST:
	case RESULT_HISTOGRAM:
		evring_json_open(json, item->key, item->type == RESULT_ROW ? "{" : "[");
		break;
	case RESULT_ROW_END:
	case RESULT_LIST_END:
		evring_json_close(json, item->type == RESULT_ROW_END ? "}" : "]");
		break;
	case RESULT_BOOL:
		evring_json_bool(json, item->key, item->number);
		break;
	case RESULT_COUNT:
	case RESULT_DURATION:
		evring_json_unsigned(json, item->key, item->number);
		break;
	case RESULT_ID:
		evring_json_signed(json, item->key, (int64_t)item->number);
		break;
	case RESULT_REAL:
	case RESULT_SHARE:
		*evring_spell_float(text, (float)item->real, true) = '\0';
		evring_json_raw(json, item->key, text);
		break;
	case RESULT_NULL:
		evring_json_raw(json, item->key, "null");
		break;
	case RESULT_TEXT:
		evring_json_string(json, item->key, strndupa(item->text, MAX_JSON_TEXT));
		break;
	case RESULT_SPELLED:
		evring_json_raw(json, item->key, item->text);
		break;
	case RESULT_NOTE:
		break;
	}
}

/* How @item changes the depth of rows and lists. */
static int nesting(const struct evring_result_item *item)
{
	if (item->type == RESULT_ROW_END || item->type == RESULT_LIST_END)
		return -1;
	return item->type < RESULT_NOTE;
}

int evring_result_write_json(const struct evring_result *result, FILE *file)
{
	struct evring_json json = {};
	int hidden = 0;

	if (result->failed)
		return evring_no_memory();
	evring_json_open(&json, NULL, "{");
	for (size_t i = 0; i < result->count; i++) {
		const struct evring_result_item *item = &result->items[i];

		if (hidden || (item->key && *item->key == '_'))
			hidden += nesting(item);
		else
			put_json(&json, item);
	}
	evring_json_close(&json, "}");
	return evring_json_finish(&json, file);
}
