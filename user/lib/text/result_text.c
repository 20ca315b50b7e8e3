// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Rendering a result as text. */
#include <sys/param.h>
#include "base/spell.h"
#include "text/layout.h"
#include "text/result.h"

#define BAR_WIDTH 40

static void spell_real(char out[EVRING_SPELL_ROOM], double number)
{
	if (number >= 99.5 && number < 1e18)
		evring_spell_count(out, (uint64_t)(number + 0.5));
	else
		sprintf(out, "%.3g", number);
}

/* Rounding never makes some look like none, or like all. */
static void spell_share(char out[EVRING_SPELL_ROOM], double share)
{
	if (share > 0 && share < 0.005)
		stpcpy(out, "<1%");
	else if (share >= 0.995 && share < 1)
		stpcpy(out, ">99%");
	else
		snprintf(out, EVRING_SPELL_ROOM, "%.0f%%", 100 * share);
}

static void put_value(const struct evring_result_item *value, bool plus, int width, FILE *file)
{
	char text[1 + EVRING_SPELL_ROOM] = "+-";

	if (value->type == RESULT_TEXT) {
		fprintf(file, "%*s", MAX(0, width - (int)strlen(value->text)), "");
		evring_put_text(value->text, file);
		return;
	}
	if (value->type == RESULT_COUNT)
		evring_spell_count(text + 1, value->number);
	else if (value->type == RESULT_DURATION)
		evring_spell_duration(text + 1, value->number);
	else if (value->type == RESULT_ID)
		*evring_spell_signed(text + 1, (int64_t)value->number) = '\0';
	else if (value->type == RESULT_REAL)
		spell_real(text + 1, value->real);
	else if (value->type == RESULT_SHARE)
		spell_share(text + 1, value->real);
	else if (value->type == RESULT_BOOL)
		snprintf(text + 1, sizeof(text) - 1, "%s", value->number ? "yes" : "no");
	fprintf(file, "%*s", width, value->text ?: text + (!plus || strchr("-<>", text[1])));
}

/* The latest value before @item whose key is the @size bytes of @key, or else a null. */
static const struct evring_result_item *cited(const struct evring_result *result,
					      const struct evring_result_item *item,
					      const char *key, size_t size)
{
	static const struct evring_result_item null = { .type = RESULT_NULL };

	while (item > result->items) {
		const char *own = (--item)->key ?: "";

		if (item->type > RESULT_NOTE && !strncmp(own, key, size) && !own[size])
			return item;
	}
	return &null;
}

static void put_note(const struct evring_result *result, const struct evring_result_item *note,
		     bool color, FILE *file)
{
	for (const char *at = note->text; *at; at++) {
		const char *end = *at == '{' ? strchr(at, '}') : NULL, *key, *form;
		bool plus = at[1] == '+';

		if (*at == '[' || *at == ']') {
			if (color)
				fputs(*at == '[' ? EVRING_COLOR_NAME : EVRING_COLOR_OFF, file);
			continue;
		}
		if (!end) {
			fputc(*at, file);
			continue;
		}
		key = at + 1 + plus;
		form = key + strcspn(key, ":}");
		put_value(cited(result, note, key, form - key), plus,
			  *form == ':' ? (int)strtol(form + 1, NULL, 10) : 0, file);
		at = end;
	}
}

static void put_histogram(const struct evring_result_item *first, FILE *file)
{
	char from[EVRING_SPELL_ROOM], below[EVRING_SPELL_ROOM], text[EVRING_COUNT_SIZE];
	const struct evring_result_item *item;
	uint64_t most = 1, total = 0;
	int width;

	for (item = first; item->type != RESULT_LIST_END; item++) {
		uint64_t count = item->type == RESULT_COUNT ? item->number : 0;

		most = MAX(most, count);
		total += count;
	}
	width = MAX(9, (int)strlen(evring_spell_count(text, total)));
	for (item = first; item->type != RESULT_LIST_END; item++) {
		if (item->type != RESULT_COUNT)
			continue;
		fprintf(file, "  %7s to %6s %*s%s", evring_spell_duration(from, item[-2].number),
			evring_spell_duration(below, item[-1].number), width,
			evring_spell_count(text, item->number), item->number ? "  " : "");
		for (uint64_t i = 0; i < (item->number * BAR_WIDTH + most - 1) / most; i++)
			fputc('#', file);
		fputc('\n', file);
	}
}

int evring_result_write_text(const struct evring_result *result, bool color, FILE *file)
{
	if (result->failed)
		return evring_no_memory();
	for (size_t i = 0; i < result->count; i++) {
		if (result->items[i].type == RESULT_NOTE)
			put_note(result, &result->items[i], color, file);
		else if (result->items[i].type == RESULT_HISTOGRAM)
			put_histogram(&result->items[i + 1], file);
	}
	return 0;
}
