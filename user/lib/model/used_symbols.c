// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "model/label.h"
#include "model/symbols.h"
#include "model/used_symbols.h"

/* A copy, since a source may free its symbols as it goes. */
struct use {
	uint64_t address, size;
	uint64_t first, last;
	const char *module;
	char name[];
};

static struct use *find_use(struct evring_used_symbols *used, const struct evring_symbol *symbol,
			    uint64_t shift)
{
	/* The time tells a module's visits apart. */
	uint64_t numbers[] = { symbol->address, symbol->size, symbol->span->since + shift };
	const char *module = symbol->span->module;
	struct use *use;
	char *end;

	evring_buffer_put(&used->key, numbers, sizeof(numbers));
	evring_buffer_put_string(&used->key, symbol->name);
	evring_buffer_put_string(&used->key, module);
	use = evring_table_get_built(&used->uses, &used->key,
				     sizeof(*use) + strlen(symbol->name) + strlen(module) + 2,
				     "symbols");
	if (!use || use->module)
		return use;
	use->address = symbol->address;
	use->size = symbol->size;
	use->first = UINT64_MAX;
	end = stpcpy(use->name, symbol->name) + 1;
	use->module = memcpy(end, module, strlen(module) + 1);
	return use;
}

static int add_use(struct evring_used_symbols *used, const struct evring_symbol *symbol,
		   const struct evring_event *event, uint64_t time)
{
	struct use *use;

	if (!symbol)
		return 0;
	use = find_use(used, symbol, time - event->time + event->source->shift);
	if (!use)
		return -errno;
	use->first = MIN(use->first, time);
	use->last = MAX(use->last, time);
	return 0;
}

int evring_used_symbols_add(struct evring_used_symbols *used, const struct evring_event *event,
			    uint64_t time)
{
	unsigned int depth = event->has & EVRING_CONTEXT_STACK ? event->stack_depth : 0;
	struct evring_walk walk;
	uint64_t offset;
	int err = 0;

	for (unsigned int i = 0; i < depth && !err; i++)
		err = add_use(used, evring_frame_symbol(event, i, &offset), event, time);
	if (!event->class->has_addresses)
		return err;
	evring_event_walk_init(event, &walk);
	while (!err && evring_walk_to_meaning(&walk, event->class))
		err = add_use(used, evring_field_symbol(event, &walk, &offset), event, time);
	return err;
}

void evring_used_symbols_print(const struct evring_used_symbols *used, FILE *out)
{
	const struct use *use;

	evring_table_for_each(use, &used->uses)
		fprintf(out, EVRING_SYMBOL_HEADING EVRING_SYMBOL_LINE, use->first, use->last + 1,
			EVRING_MAX_SYMBOL, use->module, use->address, use->size, EVRING_MAX_SYMBOL,
			use->name);
}

void evring_used_symbols_clear(struct evring_used_symbols *used)
{
	evring_table_clear(&used->uses, NULL);
	free(used->key.data);
	used->key = (struct evring_buffer){};
}
