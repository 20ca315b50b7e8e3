// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Lines of text: the kernel's log, trace_printk() and trace_marker. Each is taken where it is
 * made, so that it has its own time, task and stack, and is in the ring even if a panic follows.
 */
#include <linux/kprobes.h>
#include <linux/printk.h>
#include <linux/trace_events.h>
#include "control/bind.h"
#include "feeds/table.h"
#include "feeds/worker.h"
#include "write/scratch.h"
#include "write/write.h"

#define MAX_LINE	4096
#define TEXT_FIELD(name)	name "\0\7"	/* EVENTHEADER_ENCODING_ZSTRING8 */
#define MAX_PROBES	4

struct log {
	const char *provider;
	const char *metadata;
	size_t metadata_size;
	u8 first_level, last_level;
	struct {
		const char *symbol;
		kprobe_pre_handler_t handler;
	} hooks[MAX_PROBES];
	struct trace_export *export;

	/* Under evring_lock */
	struct evring_class *classes[EVRING_VERBOSE + 1];	/* by level */
	unsigned int nr_attached;
	struct kprobe probes[MAX_PROBES];
	unsigned int nr_probes;
	unsigned long missed;					/* as last collected */
};

enum { KMSG, TRACE_PRINTK, TRACE_MARKER, NR_LOGS };
static struct log logs[NR_LOGS];

/* @payload ends with @size bytes of text, and has room for a NUL. */
static void write_line(struct evring_class *class, u8 *payload, size_t size, unsigned long ip)
{
	if (size && payload[size - 1] == '\n')
		size--;
	payload[size++] = '\0';
	evring_write_class(class, &(struct evring_payload){ payload, size },
			   &(struct evring_origin){ .ip = ip });
}

/* Both architectures pass a va_list by its address. A %c may have put a NUL in the text. */
static __printf(2, 0) size_t format_line(char *line, const char *format, unsigned long list)
{
	va_list arguments;

	va_copy(arguments, *(va_list *)list);
	vscnprintf(line, MAX_LINE, format, arguments);
	va_end(arguments);
	return strlen(line);
}

static u8 level_of(int log_level)
{
	static const u8 levels[] = {
		[LOGLEVEL_EMERG ... LOGLEVEL_CRIT] = EVRING_CRITICAL,
		[LOGLEVEL_ERR] = EVRING_ERROR,
		[LOGLEVEL_WARNING] = EVRING_WARNING,
		[LOGLEVEL_NOTICE ... LOGLEVEL_INFO] = EVRING_INFO,
		[LOGLEVEL_DEBUG] = EVRING_VERBOSE,
	};

	return levels[(log_level == LOGLEVEL_DEFAULT ? default_message_loglevel : log_level) & 7];
}

/* The level of the message that a pr_cont() continues. */
static DEFINE_PER_CPU(u8, last_level) = EVRING_WARNING;

static void write_message(char *line, size_t size, bool has_prefix, int log_level, unsigned long ip)
{
	const char *text = line;
	bool continues = false;
	int code;

	for (; has_prefix && (code = printk_get_level(text)); text = printk_skip_level(text)) {
		if (code == 'c')
			continues = true;
		else if (log_level == LOGLEVEL_DEFAULT)
			log_level = code - '0';
	}
	if (continues && (!*text || !strcmp(text, "\n")))
		return;
	if (!continues || log_level != LOGLEVEL_DEFAULT)
		__this_cpu_write(last_level, level_of(log_level));
	write_line(logs[KMSG].classes[__this_cpu_read(last_level)], (u8 *)text,
		   size - (text - line), ip);
}

/* vprintk_store(facility, level, dev_info, format, arguments) */
static int on_message(struct kprobe *probe, struct pt_regs *regs)
{
	const unsigned long words[] = { EVRING_ARGUMENT_REGISTERS(regs) };
	char *line = evring_scratch_get();

	if (line)
		write_message(line, format_line(line, (char *)words[3], words[4]), !(int)words[0],
			      words[1], (unsigned long)probe->addr);
	else
		evring_lose_class(logs[KMSG].classes[EVRING_CRITICAL]);
	evring_scratch_put();
	return 0;
}

/* Without @list, @format is the text itself. */
static __printf(2, 0) void write_printk(unsigned long ip, const char *format, unsigned long list)
{
	struct evring_class *class = logs[TRACE_PRINTK].classes[EVRING_INFO];
	char *payload = evring_scratch_get(), *line;

	if (payload) {
		line = payload + scnprintf(payload, KSYM_SYMBOL_LEN, "%ps", (void *)ip) + 1;
		line += list ? format_line(line, format, list) :
			       scnprintf(line, MAX_LINE, "%s", format);
		write_line(class, payload, line - payload, ip);
	} else {
		evring_lose_class(class);
	}
	evring_scratch_put();
}

/* trace_vprintk(ip, format, arguments), and its binary twin */
static int on_trace_printk(struct kprobe *probe, struct pt_regs *regs)
{
	const unsigned long words[] = { EVRING_ARGUMENT_REGISTERS(regs) };

	write_printk(words[0], (char *)words[1], words[2]);
	return 0;
}

/* __trace_puts(ip, text), and its binary twin */
static int on_trace_puts(struct kprobe *probe, struct pt_regs *regs)
{
	const unsigned long words[] = { EVRING_ARGUMENT_REGISTERS(regs) };

	write_printk(words[0], (char *)words[1], 0);
	return 0;
}

/* The record is that of ftrace:print. */
static void on_marker(struct trace_export *export, const void *record, unsigned int size)
{
	struct evring_class *class = logs[TRACE_MARKER].classes[EVRING_INFO];
	const size_t header = sizeof(struct trace_entry) + sizeof(unsigned long);
	u8 *payload = evring_scratch_get();

	if (payload && size > header) {
		size = strnlen(record + header, min_t(size_t, size - header, MAX_LINE));
		write_line(class, memcpy(payload, record + header, size), size, 0);
	} else {
		evring_lose_class(class);
	}
	evring_scratch_put();
}

static struct trace_export marker_export = { .write = on_marker, .flags = TRACE_EXPORT_MARKER };

#define METADATA(fields)	"Message\0" fields, sizeof("Message\0" fields) - 1

static struct log logs[NR_LOGS] = {
	[KMSG] = {
		"kmsg", METADATA(TEXT_FIELD("text")), EVRING_CRITICAL, EVRING_VERBOSE,
		.hooks = { { "vprintk_store", on_message } },
	},
	[TRACE_PRINTK] = {
		"trace_printk", METADATA(TEXT_FIELD("function") TEXT_FIELD("text")),
		EVRING_INFO, EVRING_INFO,
		.hooks = {
			{ "trace_vprintk", on_trace_printk }, { "trace_vbprintk", on_trace_printk },
			{ "__trace_puts", on_trace_puts }, { "__trace_bputs", on_trace_puts },
		},
	},
	[TRACE_MARKER] = {
		"trace_marker", METADATA(TEXT_FIELD("text")), EVRING_INFO, EVRING_INFO,
		.export = &marker_export,
	},
};

/* A line that is made within a kprobe is missed. Any rule that selects some level has the first. */
static void collect_logs(void)
{
	struct log *log;

	for (log = logs; log < logs + NR_LOGS; log++) {
		unsigned long missed = 0;
		unsigned int i;

		for (i = 0; i < log->nr_probes; i++)
			missed += READ_ONCE(log->probes[i].nmissed);
		if (missed > log->missed)
			evring_class_missed(log->classes[log->first_level], missed - log->missed);
		log->missed = missed;
	}
}

static int unhook(void *data)
{
	struct log *log = data;
	struct kprobe *probes[MAX_PROBES];
	unsigned int i;

	for (i = 0; i < log->nr_probes; i++)
		probes[i] = &log->probes[i];
	unregister_kprobes(probes, log->nr_probes);
	log->nr_probes = 0;
	log->missed = 0;
	if (log->export)
		unregister_ftrace_export(log->export);
	return 0;
}

static int hook(void *data)
{
	struct log *log = data;

	if (log->export)
		return register_ftrace_export(log->export);
	for (; log->nr_probes < MAX_PROBES && log->hooks[log->nr_probes].symbol; log->nr_probes++) {
		struct kprobe *probe = &log->probes[log->nr_probes];
		int error;

		*probe = (struct kprobe){
			.symbol_name = log->hooks[log->nr_probes].symbol,
			.pre_handler = log->hooks[log->nr_probes].handler,
		};
		error = register_kprobe(probe);
		if (error) {
			pr_err("evring: cannot record %s: error %d from a kprobe on %s\n",
			       log->provider, error, probe->symbol_name);
			unhook(log);
			return error;
		}
	}
	return 0;
}

static int attach_log(struct evring_class *class)
{
	struct log *log = class->feed_data;
	int error = log->nr_attached ? 0 : evring_in_worker(hook, log);

	log->nr_attached += !error;
	return error;
}

static void detach_log(struct evring_class *class)
{
	struct log *log = class->feed_data;

	if (!--log->nr_attached)
		evring_in_worker(unhook, log);
}

static int add_class(struct log *log, u8 level)
{
	char tracepoint[32];
	struct evring_class_key key = {
		.tracepoint = tracepoint,
		.raw.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN |
				    EVENTHEADER_FLAG_EXTENSION,
		.raw.header.level = level,
		.raw.metadata = log->metadata,
		.raw.metadata_size = log->metadata_size,
	};
	struct evring_class *class;

	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", log->provider, level);
	class = evring_class_get(&key);
	if (IS_ERR(class))
		return PTR_ERR(class);
	class->feed_data = log;
	log->classes[level] = class;
	return evring_feed_add_class(&evring_logs_feed, class);
}

static void logs_exit(void)
{
	struct log *log;
	u8 level;

	/* Removing an export does not wait for those who are in it. */
	synchronize_rcu();
	mutex_lock(&evring_lock);
	for (log = logs; log < logs + NR_LOGS; log++) {
		for (level = log->first_level; level <= log->last_level; level++) {
			if (!log->classes[level])
				continue;
			evring_feed_remove_class(log->classes[level]);
			evring_class_put(log->classes[level]);
		}
	}
	mutex_unlock(&evring_lock);
}

static int logs_init(void)
{
	struct log *log;
	int error = 0;
	u8 level;

	mutex_lock(&evring_lock);
	for (log = logs; log < logs + NR_LOGS; log++)
		for (level = log->first_level; level <= log->last_level && !error; level++)
			if (log->export || IS_ENABLED(CONFIG_KPROBES))
				error = add_class(log, level);
	mutex_unlock(&evring_lock);
	if (error)
		logs_exit();
	return error;
}

const struct evring_feed evring_logs_feed = {
	.init = logs_init,
	.exit = logs_exit,
	.attach = attach_log,
	.detach = detach_log,
	.collect = collect_logs,
};
