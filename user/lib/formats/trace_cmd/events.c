// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "formats/trace_cmd/events.h"
#include "linux/kallsyms.h"
#include "linux/tracefs.h"
#include "model/value.h"

#define MAX_PAYLOAD	(256 << 10)
/* user_events rounds a record up to 8 bytes, and the ring to 4. */
#define MAX_PADDING	11
#define CONTEXTS	(EVRING_IRQ_HARD | EVRING_IRQ_SOFT | EVRING_IRQ_NMI)

/* Definitions of fields, with the NUL of the name before them */
#define TEXT		"\0\x07"
#define HEX64		"\0\x85\x03"
#define HEX64_ARRAY	"\0\xc5\x03"
#define BYTES		"\0\x8d\x09"

enum role { PLAIN, UNKNOWN, LOSS, MARKER, PRINTK, ENTRY, EXIT, STACK };

/* What to make of the records with one id. */
struct trace_cmd_id {
	enum role role;
	struct evring_tracefs_event *format;
	uint32_t class_index;
	struct tep_format_field *fields[3];	/* as roles[] names them; the last is optional */
};

static const struct {
	const char *event, *fields[3];
	enum role role;
} roles[] = {
	{ "print", { "ip", "buf" }, MARKER },
	{ "bprint", { "ip", "fmt" }, PRINTK },
	{ "bputs", { "ip", "str" }, PRINTK },
	{ "funcgraph_entry", { "func", "depth", "args" }, ENTRY },
	{ "fgraph_retaddr_entry", { "func", "depth", "args" }, ENTRY },
	{ "funcgraph_exit", { "func", "depth", "retval" }, EXIT },
	{ "kernel_stack", { "caller", "caller", "size" }, STACK },
};

struct made_class {
	struct evring_class *class;
	uint32_t index;
};

static unsigned int long_size(const struct trace_cmd_events *events)
{
	return tep_get_header_page_size(events->tep) == 4 ? 4 : 8;
}

static bool take_role(struct trace_cmd_id *kind, struct tep_event *event)
{
	for (size_t i = 0; event && i < sizeof(roles) / sizeof(roles[0]); i++) {
		if (strcmp(event->system, "ftrace") != 0 ||
		    strcmp(event->name, roles[i].event) != 0)
			continue;
		for (int field = 0; field < 3 && roles[i].fields[field]; field++)
			kind->fields[field] = tep_find_field(event, roles[i].fields[field]);
		kind->role = roles[i].role;
		return kind->fields[0] && kind->fields[1];
	}
	return false;
}

static void learn_kind(struct trace_cmd_events *events, struct trace_cmd_id *kind, uint32_t id)
{
	const struct trace_cmd_header *header = events->header;
	const struct trace_cmd_format *format = evring_table_find(&header->formats, &id,
								  sizeof(id));
	unsigned int flags = EVRING_TRACEFS_ISOLATED |
			     (header->file.big_endian ? EVRING_TRACEFS_BIG_ENDIAN : 0) |
			     (long_size(events) == 4 ? EVRING_TRACEFS_32_BIT : 0);

	if (take_role(kind, tep_find_event(events->tep, (int)id)))
		return;
	kind->format = !format ? NULL : evring_tracefs_parse(format->system,
							     (const char *)format->text.at,
							     format->text.left, flags);
	kind->role = kind->format ? PLAIN : UNKNOWN;
	kind->class_index = events->decoder.nr_classes++;
	if (kind->format && header->extras.at && !strcmp(format->system, TRACE_CMD_LOSS_SYSTEM) &&
	    !strcmp(kind->format->name, TRACE_CMD_LOSS_EVENT))
		kind->role = LOSS;
}

/* NULL if the record is too short to tell, or memory ran out. */
static const struct trace_cmd_id *kind_of(struct trace_cmd_events *events,
					  const struct tep_record *record)
{
	uint16_t id;

	if (record->size < (int)sizeof(struct ftrace_common) || record->size > MAX_PAYLOAD)
		return NULL;
	id = evring_get16(record->data, events->header->file.big_endian);
	if (events->kinds[id])
		return events->kinds[id];
	events->kinds[id] = calloc(1, sizeof(struct trace_cmd_id));
	if (events->kinds[id])
		learn_kind(events, events->kinds[id], id);
	return events->kinds[id];
}

/* From @field to the end of the record. */
static struct evring_bytes from_field(const struct trace_cmd_events *events,
				      const struct tep_record *record,
				      const struct tep_format_field *field)
{
	struct evring_bytes bytes = {
		record->data, record->size, events->header->file.big_endian, false
	};

	evring_take(&bytes, (unsigned int)field->offset);
	return bytes;
}

static bool read_number(const struct trace_cmd_events *events, const struct tep_record *record,
			const struct tep_format_field *field, uint64_t *number)
{
	struct evring_bytes bytes = from_field(events, record, field);

	*number = evring_take_number(&bytes, field->size == 8 ? 8 : 4);
	return !bytes.overrun;
}

static char *copy_text(struct evring_bytes text)
{
	return strndup(text.at ? (const char *)text.at : "", text.left);
}

/* Where the kernel hid its addresses, there are only strings. */
static int list_symbols(struct trace_cmd_events *events)
{
	const struct trace_cmd_header *header = events->header;
	char *kallsyms = copy_text(header->kallsyms), *strings = copy_text(header->printk_formats);
	FILE *out = open_memstream(&events->symbols_text, &events->symbols_size);
	struct evring_kallsyms_list list = {};
	bool ok = out && kallsyms && strings;

	if (ok && !evring_kallsyms_list(&list, kallsyms))
		evring_kallsyms_print(out, &list, header->start.page_size, NULL, NULL);
	if (ok)
		evring_kallsyms_print_strings(out, strings);
	ok &= out && !fclose(out);
	free(list.rows);
	free(kallsyms);
	free(strings);
	return ok ? 0 : evring_no_memory();
}

int evring_trace_cmd_list_symbols(struct trace_cmd_events *events)
{
	return events->symbols_text ? 0 : list_symbols(events);
}

static int need_symbols(struct trace_cmd_events *events)
{
	char *text;

	if (events->has_read_symbols)
		return 0;
	events->has_read_symbols = true;
	text = evring_trace_cmd_list_symbols(events) ? NULL :
	       strndup(events->symbols_text, events->symbols_size);
	if (!text)
		return evring_no_memory();
	events->source.symbols = evring_symbols_parse(text, events->symbols_size);
	return events->source.symbols ? 0 : -errno;
}

/* Append the name of the function, or else its address. Return the module, which may be empty. */
static const char *put_function(struct trace_cmd_events *events, struct evring_buffer *out,
				uint64_t address)
{
	const struct evring_event any = { .source = &events->source };
	const struct evring_symbol *symbol;
	char hex[EVRING_SPELL_ROOM];
	uint64_t offset;

	symbol = need_symbols(events) ? NULL : evring_symbol_at(&any, address, &offset);
	if (symbol && !evring_symbol_is_string(symbol)) {
		evring_buffer_put_string(out, symbol->name);
		return symbol->span->module;
	}
	*evring_spell_hex(hex, address) = '\0';
	evring_buffer_put_string(out, hex);
	return "";
}

/* The place for the class that @key stands for; or NULL. */
static struct made_class *find_class(struct trace_cmd_events *events, uint64_t first,
				     uint64_t second)
{
	uint64_t key[] = { first, second };

	return evring_table_get(&events->classes, key, sizeof(key), sizeof(struct made_class),
				"functions");
}

static void make_class(struct trace_cmd_events *events, struct made_class *made,
		       const char *provider, struct evring_raw raw)
{
	char tracepoint[EVENTHEADER_NAME_MAX];

	raw.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_EXTENSION |
			   EVENTHEADER_FLAG_LITTLE_ENDIAN;
	raw.header.level = EVRING_INFO;
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", provider, EVRING_INFO);
	*made = (struct made_class){
		evring_class_new(tracepoint, &raw), events->decoder.nr_classes++
	};
}

static int set_class(struct trace_cmd_events *events, const struct made_class *made,
		     struct evring_event *event)
{
	if (!made || !made->class || !evring_buffer_room(&events->payload, 0) ||
	    events->payload.failed)
		return evring_no_memory();
	event->class = made->class;
	event->class_index = made->index;
	event->payload = events->payload.data;
	event->payload_size = events->payload.size;
	return 0;
}

static int set_constant_class(struct trace_cmd_events *events, const char *provider,
			      const char *metadata, size_t size, struct evring_event *event)
{
	struct made_class *made = find_class(events, (uintptr_t)metadata, 0);

	if (made && !made->class)
		make_class(events, made, provider, (struct evring_raw){
			.metadata = (const uint8_t *)metadata, .metadata_size = size,
		});
	return set_class(events, made, event);
}

#define set_constant(events, provider, metadata, event) \
	set_constant_class(events, provider, metadata, sizeof(metadata) - 1, event)

static void put_line(struct evring_buffer *out, const char *text, size_t size)
{
	size = strnlen(text, size);
	evring_buffer_put(out, text, size - (size && text[size - 1] == '\n'));
	evring_buffer_put(out, "", 1);
}

/* As evring records them itself. */
static int convert_line(struct trace_cmd_events *events, const struct trace_cmd_id *kind,
			struct tep_record *record, struct evring_event *event)
{
	struct evring_bytes text = from_field(events, record, kind->fields[1]);
	struct evring_buffer *payload = &events->payload;
	struct trace_seq *line = &events->line;
	const char *function;
	uint64_t address;

	if (!read_number(events, record, kind->fields[0], &address) || text.overrun)
		return -EBADMSG;
	put_function(events, payload, address);
	function = payload->failed ? "" : (char *)payload->data;
	/* Without symbols, a program's line is far the likelier. */
	if (kind->role == MARKER &&
	    (strstr(function, "tracing_mark_write") || !strncmp(function, "0x", 2))) {
		payload->size = 0;
		put_line(payload, (const char *)text.at, text.left);
		return set_constant(events, "trace_marker", "Message\0text" TEXT, event);
	}
	if (kind->role == PRINTK) {
		if (!line->buffer)
			trace_seq_init(line);
		trace_seq_reset(line);
		tep_print_event(events->tep, line, record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(line);
		/* It starts with the function. */
		function = strstr(line->buffer, ": ");
		text.at = (const uint8_t *)(function ? function + 2 : line->buffer);
		text.left = line->len;
	}
	put_line(payload, (const char *)text.at, text.left);
	return set_constant(events, "trace_printk", "Message\0function" TEXT "text" TEXT, event);
}

static void make_call(struct trace_cmd_events *events, struct made_class *made,
		      const struct trace_cmd_id *kind, uint64_t function, int nr_ids)
{
	static const char arguments[] = "args" HEX64_ARRAY, result[] = "ret" HEX64;
	struct evring_buffer metadata = {};
	const char *module = put_function(events, &metadata, function);

	evring_name_escape(&metadata, 0);
	if (*module && !metadata.failed) {
		metadata.size--;
		evring_buffer_put(&metadata, EVRING_MODULE_ATTRIBUTE,
				  strlen(EVRING_MODULE_ATTRIBUTE));
		evring_buffer_put_string(&metadata, module);
	}
	if (kind->fields[2] && kind->role == ENTRY)
		evring_buffer_put(&metadata, arguments, sizeof(arguments) - 1);
	else if (kind->fields[2])
		evring_buffer_put(&metadata, result, sizeof(result) - 1);
	if (!metadata.failed)
		make_class(events, made, EVRING_FUNCTIONS, (struct evring_raw){
			.header.opcode = kind->role == ENTRY ? EVENTHEADER_OPCODE_START :
							       EVENTHEADER_OPCODE_STOP,
			.nr_activity_ids = nr_ids,
			.metadata = metadata.data,
			.metadata_size = metadata.size,
		});
	free(metadata.data);
}

/* The kernel's longs, from @field to the end of the record; return how many. */
static size_t take_longs(struct trace_cmd_events *events, const struct tep_record *record,
			 const struct tep_format_field *field)
{
	struct evring_bytes bytes = from_field(events, record, field);
	size_t count = bytes.overrun ? 0 :
				       MIN(bytes.left / long_size(events), TRACE_CMD_MAX_FRAMES);

	for (size_t i = 0; i < count; i++)
		events->stack[i] = evring_take_number(&bytes, long_size(events));
	return count;
}

static int convert_call(struct trace_cmd_events *events, const struct trace_cmd_id *kind,
			const struct tep_record *record, struct evring_event *event)
{
	uint64_t function, depth, more = 0;
	struct made_class *made;
	int nr_ids;

	if (!read_number(events, record, kind->fields[0], &function) ||
	    !read_number(events, record, kind->fields[1], &depth))
		return -EBADMSG;
	if (kind->fields[2] && kind->role == EXIT) {
		if (!read_number(events, record, kind->fields[2], &more))
			return -EBADMSG;
		evring_buffer_put_le(&events->payload, more, sizeof(more));
	} else if (kind->fields[2]) {
		more = take_longs(events, record, kind->fields[2]);
		evring_buffer_put_le(&events->payload, more, 2);
		evring_buffer_put(&events->payload, events->stack, more * sizeof(uint64_t));
	}
	nr_ids = evring_trace_cmd_identify(&events->calls, event, function, depth,
					   kind->role == EXIT);
	made = nr_ids < 0 ? NULL : find_class(events, (uintptr_t)kind + nr_ids, function);
	if (!made)
		return -ENOMEM;
	if (!made->class)
		make_call(events, made, kind, function, nr_ids);
	return set_class(events, made, event);
}

/* Older kernels fill the rest of a short stack with zeros, or end it with ones. */
static void set_stack(struct trace_cmd_events *events, const struct trace_cmd_id *kind,
		      const struct tep_record *record, struct evring_event *event)
{
	uint64_t count = take_longs(events, record, kind->fields[0]), size;
	uint64_t ones = UINT64_MAX >> (64 - 8 * long_size(events));
	unsigned int depth = 0;

	if (kind->fields[2] && read_number(events, record, kind->fields[2], &size) && size)
		count = MIN(count, size);
	while (depth < count && events->stack[depth] && events->stack[depth] != ones)
		depth++;
	event->has |= EVRING_CONTEXT_STACK;
	event->stack = (const uint8_t *)events->stack;
	event->stack_depth = depth;
}

static struct ftrace_common common_of(const struct trace_cmd_events *events,
				      const struct tep_record *record)
{
	struct ftrace_common common;

	memcpy(&common, record->data, sizeof(common));
	if (events->header->file.big_endian)
		common.pid = (int32_t)__builtin_bswap32(common.pid);
	return common;
}

bool evring_trace_cmd_add_stack(struct trace_cmd_events *events, struct tep_record *record,
				struct tep_record *next, struct evring_event *event)
{
	const struct trace_cmd_id *kind = kind_of(events, next);
	struct ftrace_common own, other;

	if (!kind || kind->role != STACK || next->missed_events || !event->class ||
	    event->has & EVRING_CONTEXT_STACK)
		return false;
	own = common_of(events, record);
	other = common_of(events, next);
	/* An interrupt's event may have come between another and its stack. */
	if (own.pid != other.pid || evring_tracefs_irq(own.flags ^ other.flags) & CONTEXTS)
		return false;
	set_stack(events, kind, next, event);
	return true;
}

static int convert_plain(struct trace_cmd_events *events, const struct trace_cmd_id *kind,
			 const struct tep_record *record, struct evring_event *event)
{
	const struct evring_tracefs_event *format = kind->format;
	uint8_t *payload = evring_buffer_room(&events->payload, MAX_PAYLOAD);
	uint32_t offset = format->eventheader_offset;
	long size;

	if (!payload)
		return evring_no_memory();
	if (!format->class)
		return offset > (uint32_t)record->size ? -EBADMSG :
		       evring_decode(&events->decoder, format->name, record->data + offset,
				     record->size - offset, MAX_PADDING, event);
	size = evring_tracefs_payload(format, record->data, record->size, payload, MAX_PAYLOAD);
	if (size < 0)
		return -EBADMSG;
	events->payload.size = size;
	event->walk_flags = EVRING_WALK_STORED;
	return set_class(events, &(struct made_class){ format->class, kind->class_index }, event);
}

static int convert_loss(const struct tep_record *record, struct evring_event *event)
{
	struct trace_cmd_loss loss;

	if (record->size < (int)sizeof(loss))
		return -EBADMSG;
	memcpy(&loss, record->data, sizeof(loss));
	event->lost[loss.cause % EVRING_LOSS_SLOTS] = loss.count;
	event->lost_since = event->time - MIN(loss.within_ns, event->time);
	return 0;
}

static int convert_unknown(struct trace_cmd_events *events, const struct tep_record *record,
			   struct evring_event *event)
{
	size_t size = MIN(record->size - sizeof(struct ftrace_common), UINT16_MAX);

	events->has_unknown = true;
	evring_buffer_put_le(&events->payload, tep_data_type(events->tep, (void *)record), 2);
	evring_buffer_put_le(&events->payload, size, 2);
	evring_buffer_put(&events->payload, record->data + sizeof(struct ftrace_common), size);
	return set_constant(events, "ftrace", "unknown\0id\0\003data" BYTES, event);
}

static void set_context(struct trace_cmd_events *events, const struct tep_record *record,
			struct evring_event *event)
{
	struct ftrace_common common = common_of(events, record);

	event->has |= EVRING_HAS_LEVEL | EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT;
	event->irq = evring_tracefs_irq(common.flags);
	event->preempt = common.preempt_count & FTRACE_PREEMPT_MASK;
	event->tid = common.pid;
	if (common.pid < 0)
		return;
	event->has |= EVRING_CONTEXT_TID;
	if (common.pid != events->named_tid || !events->comm) {
		events->named_tid = common.pid;
		events->comm = tep_data_comm_from_pid(events->tep, common.pid);
		/* The scheduler's events may yet give it a name. */
		events->is_named = strcmp(events->comm, "<...>") != 0;
	}
	event->comm = events->comm;
	event->has |= events->is_named ? EVRING_CONTEXT_COMM : 0;
}

int evring_trace_cmd_convert(struct trace_cmd_events *events, struct tep_record *record,
			     struct evring_event *event)
{
	const struct trace_cmd_id *kind = kind_of(events, record);

	if (!kind)
		return -EBADMSG;
	if (kind->role == LOSS)
		return convert_loss(record, event);
	events->payload.size = 0;
	set_context(events, record, event);
	switch (kind->role) {
	case MARKER:
	case PRINTK:
		return convert_line(events, kind, record, event);
	case ENTRY:
	case EXIT:
		return convert_call(events, kind, record, event);
	case STACK:
		set_stack(events, kind, record, event);
		return set_constant(events, "ftrace", "kernel_stack\0", event);
	default:
		return kind->format ? convert_plain(events, kind, record, event) :
				      convert_unknown(events, record, event);
	}
}
