// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/error.h"
#include "base/table.h"
#include "model/symbols.h"

#define CACHE_SIZE 4093

struct evring_symbols {
	char *text;
	struct evring_symbol_span *spans;
	struct evring_symbol *list;		/* by address */
	size_t nr_spans, count;
	const struct evring_symbol *cache[CACHE_SIZE];
};

void evring_symbols_free(struct evring_symbols *symbols)
{
	if (!symbols)
		return;
	free(symbols->text);
	free(symbols->spans);
	free(symbols->list);
	free(symbols);
}

static bool take_number(char **at, uint64_t *number)
{
	const char *start = *at;

	for (*number = 0; (**at >= '0' && **at <= '9') || (**at >= 'a' && **at <= 'f'); ++*at)
		*number = *number << 4 | (**at <= '9' ? **at - '0' : **at - 'a' + 10);
	return *at > start && *at - start <= 16 && *(*at)++ == ' ';
}

static bool parse_line(struct evring_symbols *symbols, char *at, const char *end)
{
	bool is_heading = *at == '@';
	bool is_string = !is_heading && symbols->nr_spans &&
			 *symbols->spans[symbols->nr_spans - 1].module == *EVRING_STRINGS_MODULE;
	uint64_t first, second;

	at += is_heading;
	if (!take_number(&at, &first) || !take_number(&at, &second) || end - at > EVRING_MAX_SYMBOL)
		return false;
	for (char *c = at; c < end; c++)
		if ((uint8_t)*c < ' ' || (uint8_t)*c > '~' || *c == '"' || *c == '\\' ||
		    (!is_string && (*c == ' ' || *c == ',' || *c == '[' || *c == ']')))
			*c = '?';
	if (is_heading) {
		symbols->spans[symbols->nr_spans++] =
			(struct evring_symbol_span){ first, second, at };
		return true;
	}
	if (!symbols->nr_spans || first + second < first)
		return false;
	symbols->list[symbols->count++] = (struct evring_symbol){
		first, second, at, &symbols->spans[symbols->nr_spans - 1], 0
	};
	return true;
}

static int parse_lines(struct evring_symbols *symbols, size_t size)
{
	char *end = symbols->text + size, *stop;
	size_t nr_lines = 0, nr_headings = 0, number = 1;

	for (char *at = symbols->text; at < end; at = stop + 1) {
		stop = memchr(at, '\n', end - at);
		if (!stop || stop - at < (long)strlen("0 0 "))
			return evring_fail(EBADMSG, "line %zu is cut short", nr_lines + 1);
		nr_lines++;
		nr_headings += *at == '@';
	}
	symbols->spans = calloc(nr_headings + 1, sizeof(*symbols->spans));
	symbols->list = calloc(nr_lines - nr_headings + 1, sizeof(*symbols->list));
	if (!symbols->spans || !symbols->list)
		return evring_no_memory();
	for (char *at = symbols->text; at < end; at = stop + 1, number++) {
		stop = memchr(at, '\n', end - at);
		*stop = '\0';
		if (!parse_line(symbols, at, stop))
			return evring_fail(EBADMSG, "line %zu is malformed", number);
	}
	return 0;
}

/* A span with no end of its own lasts until the next heading for its module, or for all. */
static int end_spans(struct evring_symbols *symbols)
{
	uint64_t all_end = UINT64_MAX;
	struct evring_table later = {};
	int err = 0;

	for (size_t i = symbols->nr_spans; i--;) {
		struct evring_symbol_span *span = &symbols->spans[i];
		struct evring_symbol_span **next;

		next = evring_table_get(&later, span->module, strlen(span->module), sizeof(void *),
					"modules");
		if (!next) {
			err = -errno;
			break;
		}
		if (!strcmp(span->module, "*"))
			all_end = span->since;
		if (!span->until)
			span->until = MIN(*next ? (*next)->since : UINT64_MAX,
					  *span->module ? all_end : UINT64_MAX);
		*next = span;
	}
	evring_table_clear(&later, NULL);
	return err;
}

/* A search goes downwards, and of a function's aliases should meet the first in the text. */
static int compare_symbols(const void *left, const void *right)
{
	const struct evring_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name < b->name) - (a->name > b->name);
}

struct evring_symbols *evring_symbols_parse(char *text, size_t size)
{
	struct evring_symbols *symbols = calloc(1, sizeof(*symbols));
	uint64_t reach = 0;
	int err;

	if (!symbols) {
		free(text);
		evring_no_memory();
		return NULL;
	}
	symbols->text = text;
	err = parse_lines(symbols, size);
	if (!err)
		err = end_spans(symbols);
	if (err) {
		evring_symbols_free(symbols);
		errno = -err;
		return NULL;
	}
	qsort(symbols->list, symbols->count, sizeof(*symbols->list), compare_symbols);
	for (size_t i = 0; i < symbols->count; i++) {
		reach = MAX(reach, symbols->list[i].address + symbols->list[i].size);
		symbols->list[i].reach = reach;
	}
	return symbols;
}

const struct evring_symbol *evring_symbols_get(const struct evring_symbols *symbols, size_t index)
{
	return index < symbols->count ? &symbols->list[index] : NULL;
}

static bool holds(const struct evring_symbol *symbol, uint64_t address, uint64_t time)
{
	return address - symbol->address < symbol->size && time >= symbol->span->since &&
	       time < symbol->span->until;
}

static const struct evring_symbol *find(struct evring_symbols *symbols, uint64_t address,
					uint64_t time)
{
	const struct evring_symbol **cached = &symbols->cache[address % CACHE_SIZE];
	size_t low = 0, high = symbols->count;

	if (*cached && holds(*cached, address, time))
		return *cached;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols->list[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && symbols->list[low].reach > address)
		if (holds(&symbols->list[low], address, time))
			return *cached = &symbols->list[low];
	return NULL;
}

const struct evring_symbol *evring_symbol_at(const struct evring_event *event, uint64_t address,
					     uint64_t *offset)
{
	const struct evring_source *source = event->source;
	const struct evring_symbol *symbol;

	if (!source->symbols)
		return NULL;
	symbol = find(source->symbols, address, event->time - source->shift);
	if (symbol)
		*offset = address - symbol->address;
	return symbol;
}

const struct evring_symbol *evring_frame_symbol(const struct evring_event *event,
						unsigned int index, uint64_t *offset)
{
	uint64_t address;

	return evring_event_frame(event, index, &address) ?
	       evring_symbol_at(event, address, offset) : NULL;
}

char *evring_spell_frame(char *out, const struct evring_symbol *symbol, uint64_t offset)
{
	const char *module = symbol->span->module;

	/* In lower case, as the kernel prints it. */
	out += sprintf(out, "%s+0x%" PRIx64, symbol->name, offset);
	return *module ? stpcpy(stpcpy(stpcpy(out, " ["), module), "]") : out;
}

const char *evring_event_symbol(const struct evring_event *event, unsigned int index,
				uint64_t *offset, const char **module)
{
	const struct evring_symbol *symbol = evring_frame_symbol(event, index, offset);

	if (!symbol)
		return NULL;
	*module = *symbol->span->module ? symbol->span->module : NULL;
	return symbol->name;
}
