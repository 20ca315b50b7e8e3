// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/array.h"
#include "base/table.h"
#include "linux/kallsyms.h"

struct evring_kallsyms_row {
	uint64_t address;
	const char *name, *module;
	bool is_code;
};

/* "ADDRESS TYPE NAME", then "\t[MODULE]" for some. Return whether the line is of use. */
static bool parse_row(char *line, struct evring_kallsyms_row *row)
{
	char *at, *module;

	row->address = strtoull(line, &at, 16);
	if (strnlen(at, 4) < 4)
		return false;
	row->is_code = strchr("tTwW", at[1]);
	row->name = at + 3;
	row->module = "";
	module = strstr(at, "\t[");
	if (module) {
		*module = '\0';
		module[strcspn(module + 1, "]") + 1] = '\0';
		row->module = module + 2;
	}
	/* Labels and padding are no functions, and generated code comes and goes unannounced. */
	return !strchr("$.", *row->name) && strncmp(row->name, "__pfx_", strlen("__pfx_")) != 0 &&
	       strcmp(row->module, "bpf") != 0 &&
	       strncmp(row->module, "__builtin__", strlen("__builtin__")) != 0;
}

int evring_kallsyms_list(struct evring_kallsyms_list *list, char *text)
{
	char *line;

	list->count = 0;
	while ((line = strsep(&text, "\n"))) {
		struct evring_kallsyms_row row;

		if (!parse_row(line, &row))
			continue;
		if (row.is_code && !row.address)
			return -EPERM;
		if (evring_array_grow(&list->rows, list->count, sizeof(row)))
			return -ENOMEM;
		list->rows[list->count++] = row;
	}
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct evring_kallsyms_row *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

/* The list has no sizes. After a module's last function, only the same page is surely its own. */
static void print_module(FILE *out, const struct evring_kallsyms_row *rows, size_t count,
			 uint64_t page_mask)
{
	fprintf(out, EVRING_SYMBOL_HEADING, (uint64_t)0, (uint64_t)0, EVRING_MAX_SYMBOL,
		rows->module);
	for (size_t i = 0, next; i < count; i = next) {
		const struct evring_kallsyms_row *row = &rows[i];
		uint64_t end = (row->address | page_mask) + 1;

		for (next = i; next < count && rows[next].address == row->address; next++)
			row = row->is_code ? row : &rows[next];
		if (next < count && !strcmp(rows[next].name, EVRING_KALLSYMS_GAP))
			end = rows[next].address + 1;
		else if (next < count)
			end = rows[next].is_code ? rows[next].address :
						   MIN(rows[next].address, end);
		if (row->is_code && end > row->address)
			fprintf(out, EVRING_SYMBOL_LINE, row->address, end - row->address,
				EVRING_MAX_SYMBOL, row->name);
	}
}

static int compare_modules(const void *left, const void *right)
{
	const struct evring_kallsyms_row *a = left, *b = right;

	return strcmp(a->module, b->module) ?: compare_rows(a, b);
}

static size_t end_of_module(const struct evring_kallsyms_list *list, size_t at)
{
	const char *module = list->rows[at].module;

	while (at < list->count && !strcmp(list->rows[at].module, module))
		at++;
	return at;
}

/* ftrace lists the init functions that it has traced again at the end, after they are freed. */
static void drop_second_listings(struct evring_kallsyms_list *list)
{
	struct evring_table seen = {};
	size_t kept = 0;

	for (size_t i = 0, next; i < list->count; i = next) {
		const char *module = list->rows[i].module;
		bool *is_seen = evring_table_get(&seen, module, strlen(module), sizeof(*is_seen),
						 "modules");

		next = end_of_module(list, i);
		if (is_seen && *is_seen)
			continue;
		memmove(list->rows + kept, list->rows + i, (next - i) * sizeof(*list->rows));
		kept += next - i;
		if (is_seen)
			*is_seen = true;
	}
	evring_table_clear(&seen, NULL);
	list->count = kept;
}

/*
 * A stored list keeps its second listings, since its events may be from an init. Their pages may
 * have become another module's, so of the rows in a page, only the first module's stay.
 */
static void gather_modules(struct evring_kallsyms_list *list, uint64_t page_mask)
{
	size_t first = list->count && !*list->rows->module ? end_of_module(list, 0) : 0;
	struct evring_table owners = {};
	size_t kept = first;

	for (size_t i = first; i < list->count; i++) {
		const struct evring_kallsyms_row *row = &list->rows[i];
		uint64_t page = row->address & ~page_mask;
		const char **owner = !row->is_code ? NULL :
			evring_table_get(&owners, &page, sizeof(page), sizeof(*owner), "pages");

		if (owner && !*owner)
			*owner = row->module;
		if (!owner || !strcmp(*owner, row->module))
			list->rows[kept++] = *row;
	}
	evring_table_clear(&owners, NULL);
	list->count = kept;
	if (kept > first)
		qsort(list->rows + first, kept - first, sizeof(*list->rows), compare_modules);
}

void evring_kallsyms_print(FILE *out, struct evring_kallsyms_list *list, uint64_t page_size,
			   bool (*wants)(const char *module, const void *context),
			   const void *context)
{
	struct evring_kallsyms_row *rows = list->rows;

	if (list->is_live)
		drop_second_listings(list);
	gather_modules(list, page_size - 1);
	for (size_t i = 0, next; i < list->count; i = next) {
		next = end_of_module(list, i);
		if (!*rows[i].module || !wants || wants(rows[i].module, context))
			print_module(out, rows + i, next - i, page_size - 1);
	}
}

/* The lines of printk_formats are 0xADDRESS : "TEXT". Those with escapes are formats, not names. */
void evring_kallsyms_print_strings(FILE *out, char *printk_formats)
{
	char *line;

	fprintf(out, EVRING_SYMBOL_HEADING, (uint64_t)0, UINT64_MAX, 1, EVRING_STRINGS_MODULE);
	while ((line = strsep(&printk_formats, "\n"))) {
		uint64_t address = strtoull(line, &line, 16);
		int size = (int)strlen(line) - (int)strlen(" : \"\"");

		if (size > 0 && size <= EVRING_MAX_SYMBOL && !strchr(line, '\\'))
			fprintf(out, EVRING_SYMBOL_LINE, address, (uint64_t)1, size,
				line + strlen(" : \""));
	}
}
