// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "formats/ftrace/declare.h"
#include "formats/trace_cmd/container.h"
#include "formats/trace_cmd/layout.h"
#include "formats/trace_cmd/trace_cmd.h"
#include "linux/kallsyms.h"

/* trace-cmd reads as many frames as the record has. */
static const char stack_format[] = FTRACE_COMMON_FIELDS
	"\tfield:int size;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:unsigned long caller[];\toffset:16;\tsize:0;\tsigned:0;\n\n"
	"print fmt: \"%d frames\", REC->size\n";

static const char loss_fields[] = FTRACE_COMMON_FIELDS
	"\tfield:u64 count;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:u64 within_ns;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u64 cause;\toffset:24;\tsize:8;\tsigned:0;\n\n"
	"print fmt: \"count=%llu within_ns=%llu cause=%s\", REC->count, REC->within_ns, "
	"__print_symbolic(REC->cause";

bool evring_trace_cmd_probe(const struct evring_input *input)
{
	return !input->directory && input->available >= FTRACE_MAGIC_SIZE &&
	       !memcmp(input->data, FTRACE_MAGIC, FTRACE_MAGIC_SIZE);
}

/* A system may be listed any number of times, so each event gets an entry. */
static void put_system(FILE *out, const char *system, const char *name, unsigned int id,
		       const char *format)
{
	ftrace_put_string(out, system);
	ftrace_put_number(out, 1, 4);
	evring_ftrace_put_format(out, name, id, format);
}

static void put_formats(FILE *out, const struct trace_cmd_container *container)
{
	char format[sizeof(loss_fields) + EVRING_LOSS_SLOTS * 32], *end;
	const struct trace_cmd_kind *kind;

	ftrace_put_number(out, 1, 4);
	evring_ftrace_put_format(out, "kernel_stack", TRACE_CMD_STACK_ID, stack_format);

	end = stpcpy(format, loss_fields);
	for (int cause = 0; evring_loss_name(cause); cause++)
		end += sprintf(end, ", { %d, \"%s\" }", cause, evring_loss_name(cause));
	stpcpy(end, ")\n");
	ftrace_put_number(out, container->kinds.count + 1, 4);
	put_system(out, TRACE_CMD_LOSS_SYSTEM, TRACE_CMD_LOSS_EVENT, TRACE_CMD_LOSS_ID, format);
	evring_table_for_each(kind, &container->kinds) {
		const char *name = strchr(kind->text, '\0') + 1;

		put_system(out, kind->text, name, kind->id, strchr(name, '\0') + 1);
	}
}

static void put_symbol(FILE *out, uint64_t address, char type, const char *name, const char *module)
{
	fprintf(out, "%016" PRIx64 " %c %s", address, type, name);
	fprintf(out, *module ? "\t[%s]\n" : "%s\n", module);
}

/* The list has no sizes, so a symbol of data ends each function that no other follows at once. */
static void put_functions(FILE *out, const struct evring_symbols *symbols)
{
	const struct evring_symbol *symbol, *last = NULL;

	for (size_t i = 0;; i++) {
		symbol = evring_symbols_get(symbols, i);
		if (symbol && (evring_symbol_is_string(symbol) ||
			       (last && symbol->address < last->address + last->size)))
			continue;
		if (last && (!symbol || symbol->address > last->address + last->size ||
			     strcmp(symbol->span->module, last->span->module) != 0))
			put_symbol(out, last->address + last->size - 1, 'd', EVRING_KALLSYMS_GAP,
				   last->span->module);
		if (!symbol)
			return;
		put_symbol(out, symbol->address, 't', symbol->name, symbol->span->module);
		last = symbol;
	}
}

static int put_symbols(FILE *out, const struct trace_cmd_container *container)
{
	const struct evring_symbol *symbol;
	struct evring_symbols *symbols;
	char *text = NULL;
	size_t size;
	FILE *list = open_memstream(&text, &size);
	long begin;

	if (list)
		evring_used_symbols_print(&container->symbols, list);
	if (!list || fclose(list)) {
		free(text);
		return evring_no_memory();
	}
	symbols = evring_symbols_parse(text, size);
	if (!symbols)
		return -errno;
	begin = evring_ftrace_begin_counted(out, 4);
	put_functions(out, symbols);
	evring_ftrace_end_counted(out, begin, 4);

	begin = evring_ftrace_begin_counted(out, 4);
	for (size_t i = 0; (symbol = evring_symbols_get(symbols, i)); i++)
		if (evring_symbol_is_string(symbol))
			fprintf(out, "0x%" PRIx64 " : \"%s\"\n", symbol->address, symbol->name);
	evring_ftrace_end_counted(out, begin, 4);
	evring_symbols_free(symbols);
	return 0;
}

/* Readers split at white space, and print the text as it is. */
static void put_word(FILE *out, const char *text, char lowest)
{
	for (; *text; text++)
		fputc((uint8_t)*text < lowest || *text == 0x7f ? '_' : *text, out);
}

static void put_tasks(FILE *out, const struct trace_cmd_container *container)
{
	long begin = evring_ftrace_begin_counted(out, 8);
	const struct trace_cmd_task *task;

	evring_table_for_each(task, &container->tasks) {
		fprintf(out, "%d ", task->tid);
		put_word(out, *task->comm > ' ' || *task->comm < 0 ? task->comm : "_", ' ');
		fputc('\n', out);
	}
	evring_ftrace_end_counted(out, begin, 8);
}

static void put_options(FILE *out, const struct trace_cmd_container *container)
{
	long begin;

	ftrace_put_string(out, TRACE_CMD_OPTIONS);
	if (container->has_date) {
		ftrace_put_number(out, TRACE_CMD_DATE, 2);
		begin = evring_ftrace_begin_counted(out, 4);
		fprintf(out, "%" PRId64 "%c", container->date_us, '\0');
		evring_ftrace_end_counted(out, begin, 4);
	}
	if (container->host && *container->host) {
		ftrace_put_number(out, TRACE_CMD_UNAME, 2);
		begin = evring_ftrace_begin_counted(out, 4);
		fputs("Linux ", out);
		put_word(out, container->host, '!');
		fputc(' ', out);
		put_word(out, container->kernel ?: "unknown", '!');
		ftrace_put_string(out, " unknown");
		evring_ftrace_end_counted(out, begin, 4);
	}
	ftrace_put_number(out, TRACE_CMD_DONE, 2);
}

static int put_cpu_table(FILE *out, struct trace_cmd_pages *pages, uint32_t nr_cpus)
{
	uint32_t page_size = evring_trace_cmd_page_size(pages);
	uint64_t first = roundup(ftell(out) + 2 * sizeof(uint64_t) * nr_cpus, page_size);
	uint64_t offset = first;

	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		int64_t size = cpu < pages->nr_cpus ? evring_trace_cmd_put_pages(pages, cpu, NULL) :
						      0;

		if (size < 0)
			return (int)size;
		ftrace_put_number(out, offset, 8);
		ftrace_put_number(out, size, 8);
		offset += size;
	}
	for (uint64_t at = ftell(out); at < first; at++)
		fputc(0, out);
	return 0;
}

static int put_header(FILE *out, struct trace_cmd_container *container)
{
	long extras = evring_ftrace_put_start(out, "6",
					      evring_trace_cmd_page_size(&container->pages));
	uint32_t nr_cpus = container->pages.nr_cpus ?: 1;
	int err;

	fprintf(out, "%x %s", container->has, container->incomplete ?: "");
	evring_ftrace_end_counted(out, extras, 8);
	put_formats(out, container);
	err = put_symbols(out, container);
	if (err)
		return err;
	put_tasks(out, container);
	ftrace_put_number(out, nr_cpus, 4);
	put_options(out, container);
	ftrace_put_string(out, TRACE_CMD_FLYRECORD);
	return put_cpu_table(out, &container->pages, nr_cpus);
}

int evring_trace_cmd_container_finish(struct trace_cmd_container *container)
{
	char *header = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&header, &size);
	int64_t result = out ? put_header(out, container) : evring_no_memory();

	if (out && (ferror(out) | fclose(out)) && !result)
		result = evring_no_memory();
	if (!result)
		result = evring_output_write(&container->output, header, size);
	free(header);
	for (uint32_t cpu = 0; cpu < container->pages.nr_cpus && result >= 0; cpu++)
		result = evring_trace_cmd_put_pages(&container->pages, cpu, &container->output);
	return result < 0 ? (int)result : evring_output_commit(&container->output);
}

void evring_trace_cmd_container_close(struct trace_cmd_container *container)
{
	evring_trace_cmd_pages_clear(&container->pages);
	evring_table_clear(&container->kinds, NULL);
	evring_table_clear(&container->tasks, NULL);
	evring_used_symbols_clear(&container->symbols);
	evring_output_close(&container->output);
}
