// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <stdio.h>
#include <tracefs.h>
#include <shared/name.h>
#include "base/array.h"
#include "base/error.h"
#include "linux/functions.h"
#include "linux/c_types.h"

int evring_functions_add(struct evring_functions *functions, const char *module, const char *symbol,
			 uint64_t address)
{
	struct evring_function function = {
		.module = evring_table_keep_text(&functions->texts, module),
		.symbol = evring_table_keep_text(&functions->texts, symbol),
		.address = address,
	};
	size_t size = evring_function_name_size(symbol);

	function.name = symbol[size] ? evring_table_keep_text(&functions->texts,
							      strndupa(symbol, size)) :
				       function.symbol;
	if (!function.module || !function.symbol || !function.name ||
	    evring_array_grow(&functions->items, functions->count, sizeof(function)))
		return -ENOMEM;
	functions->items[functions->count++] = function;
	return 0;
}

static int by_symbol(const void *left, const void *right)
{
	const struct evring_function *a = left, *b = right;

	return strcmp(a->module, b->module) ?: strcmp(a->symbol, b->symbol);
}

void evring_functions_sort(struct evring_functions *functions)
{
	struct evring_function *items = functions->items;

	if (functions->count)
		qsort(items, functions->count, sizeof(*items), by_symbol);
	for (size_t i = 1; i < functions->count; i++) {
		if (items[i - 1].symbol == items[i].symbol &&
		    items[i - 1].module == items[i].module) {
			items[i - 1].has_namesake = true;
			items[i].has_namesake = true;
		}
	}
}

/* Take "symbol [module]" apart, as the kernel's lists have it. */
static struct evring_function parse_name(char *text)
{
	struct evring_function function = { .symbol = strsep(&text, " \t\n") };

	function.module = text && *text == '[' ? text + 1 : EVRING_KERNEL_MODULE;
	if (text)
		text[strcspn(text, "]")] = '\0';
	return function;
}

int evring_functions_read(struct evring_functions *functions, evring_function_test *is_wanted,
			  const void *data)
{
	char *all = tracefs_instance_file_read(NULL, "available_filter_functions", NULL);
	char *rest = all, *line, name[EVENTHEADER_NAME_MAX];
	int error = 0;

	if (!all)
		return evring_fail(ENOTSUP, "tracefs lists no functions; tracing them needs a "
				   "kernel with CONFIG_DYNAMIC_FTRACE and CONFIG_KRETPROBES");
	while (!error && (line = strsep(&rest, "\n"))) {
		struct evring_function function = parse_name(line);
		size_t size = evring_function_name_size(function.symbol);

		if (!size || strlen(line) + strlen(function.module) + 1 >= sizeof(name) ||
		    glob_match("__ftrace_invalid_address_*", line))
			continue;
		*(char *)mempcpy(name, function.symbol, size) = '\0';
		if (!is_wanted || is_wanted(function.module, name, data))
			error = evring_functions_add(functions, function.module,
						     function.symbol, 0);
	}
	free(all);
	evring_functions_sort(functions);
	return error;
}

/* The first of the namesakes that @name stands for, or NULL. */
static struct evring_function *find(const struct evring_functions *functions, char *name)
{
	struct evring_function key = parse_name(name), *found;

	found = bsearch(&key, functions->items, functions->count, sizeof(key), by_symbol);
	while (found && found > functions->items && !by_symbol(found - 1, &key))
		found--;
	return found;
}

static void read_symbols(struct evring_functions *functions, const char *path,
			 void (*take)(struct evring_functions *functions, char *line))
{
	FILE *file = functions->count ? fopen(path, "re") : NULL;
	char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0)
		take(functions, line);
	free(line);
	if (file)
		fclose(file);
}

/* "ADDRESS t name" */
static void take_address(struct evring_functions *functions, char *line)
{
	uint64_t address = strtoull(line, &line, 16);
	bool is_text = glob_match(" [tT] *", line);
	struct evring_function *first = is_text ? find(functions, line + 3) : NULL;

	for (struct evring_function *at = first;
	     at && at < functions->items + functions->count && !by_symbol(at, first); at++) {
		if (at->has_namesake && !at->address) {
			at->address = address;
			return;
		}
	}
}

void evring_functions_locate(struct evring_functions *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		if (functions->items[i].has_namesake) {
			read_symbols(functions, "/proc/kallsyms", take_address);
			return;
		}
	}
}

/* "START-END\tname" */
static void take_unsafe(struct evring_functions *functions, char *line)
{
	char *tab = strchr(line, '\t');
	struct evring_function *function = tab ? find(functions, tab + 1) : NULL;

	if (function)
		function->name = NULL;
}

void evring_functions_drop_unsafe(struct evring_functions *functions)
{
	char path[PATH_MAX];
	size_t kept = 0;

	snprintf(path, sizeof(path), "%s/kprobes/blacklist", tracefs_debug_dir() ?: "");
	read_symbols(functions, path, take_unsafe);
	for (size_t i = 0; i < functions->count; i++)
		if (functions->items[i].name)
			functions->items[kept++] = functions->items[i];
	functions->count = kept;
}

void evring_functions_clear(struct evring_functions *functions)
{
	evring_table_clear(&functions->texts, NULL);
	free(functions->items);
	*functions = (struct evring_functions){};
}
