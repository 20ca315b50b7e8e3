// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The functions of modules that come and go, for naming the frames of stacks.
 * By the time a consumer could read /proc/kallsyms, a module's init code is
 * gone, and another module may have its addresses.
 */
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include "control/modlog.h"

#define MAX_UNREAD	(16 << 20)

struct evring_modlog_entry {
	struct list_head link;
	size_t size;
	char text[];
};

static LIST_HEAD(logs);
static DEFINE_MUTEX(logs_lock);

/* Like snprintf() at @used. A name cannot break its line. */
static size_t put_line(char *text, size_t size, size_t used, const char *start, const char *name)
{
	int length = min_t(size_t, strcspn(name, "\n"), EVRING_MAX_SYMBOL);

	return used + snprintf(text ? text + used : NULL, text ? size - used : 0, "%s %.*s\n",
			       start, length, name);
}

/* Return the size that the text needs. Without @module, it ends the symbols of all. */
static size_t describe(char *text, size_t size, struct module *module, enum module_state state,
		       u64 time)
{
	const struct mod_kallsyms *table = NULL;
	char start[48];
	unsigned int i;
	size_t used;

	snprintf(start, sizeof(start), "@%llx 0", time);
	used = put_line(text, size, 0, start, module ? module->name : "*");
#ifdef CONFIG_KALLSYMS
	/* Only the task that runs the notifiers ever changes it. */
	if (state != MODULE_STATE_GOING)
		table = rcu_dereference_protected(module->kallsyms, true);
#endif
	for (i = 0; table && i < table->num_symtab; i++) {
		const Elf_Sym *symbol = &table->symtab[i];
		const char *name = table->strtab + symbol->st_name;

		if (ELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
		    str_has_prefix(name, "__pfx_") ||
		    (state == MODULE_STATE_LIVE && within_module_init(symbol->st_value, module)))
			continue;
		snprintf(start, sizeof(start), "%llx %llx", symbol->st_value, symbol->st_size);
		used = put_line(text, size, used, start, name);
	}
	return used;
}

static bool append(struct evring_modlog *log, struct module *module, enum module_state state,
		   u64 time)
{
	size_t size = describe(NULL, 0, module, state, time);
	struct evring_modlog_entry *entry;

	if (log->size + size > MAX_UNREAD)
		return false;
	entry = kvmalloc(struct_size(entry, text, size + 1), GFP_KERNEL | __GFP_NOWARN);
	if (!entry)
		return false;
	entry->size = describe(entry->text, size + 1, module, state, time);
	list_add_tail(&entry->link, &log->entries);
	log->size += size;
	return true;
}

void evring_modlog_note(struct module *module, enum module_state state)
{
	struct evring_modlog *log;
	u64 now;

	mutex_lock(&logs_lock);
	now = ktime_get_ns();
	list_for_each_entry(log, &logs, link)
		if (!log->overflow_time && !append(log, module, state, now))
			log->overflow_time = now;
	mutex_unlock(&logs_lock);
}

static int take_entry(struct evring_modlog *log)
{
	int error = 0;

	mutex_lock(&logs_lock);
	if (!log->started) {
		INIT_LIST_HEAD(&log->entries);
		list_add(&log->link, &logs);
		log->started = true;
	}
	if (list_empty(&log->entries) && log->overflow_time) {
		if (append(log, NULL, MODULE_STATE_GOING, log->overflow_time))
			log->overflow_time = 0;
		else
			error = -ENOMEM;
	}
	log->reading = list_first_entry_or_null(&log->entries, struct evring_modlog_entry, link);
	log->offset = 0;
	if (log->reading) {
		list_del(&log->reading->link);
		log->size -= log->reading->size;
	}
	mutex_unlock(&logs_lock);
	return error;
}

int evring_modlog_read(struct evring_modlog *log, struct evring_ioc_modules *request)
{
	int error = log->reading ? 0 : take_entry(log);
	struct evring_modlog_entry *entry = log->reading;

	request->used = 0;
	if (!entry)
		return error;
	request->used = min_t(size_t, request->buffer_size, entry->size - log->offset);
	if (copy_to_user(u64_to_user_ptr(request->buffer), entry->text + log->offset,
			 request->used))
		return -EFAULT;
	log->offset += request->used;
	if (log->offset == entry->size) {
		kvfree(entry);
		log->reading = NULL;
	}
	return 0;
}

void evring_modlog_exit(struct evring_modlog *log)
{
	struct evring_modlog_entry *entry, *next;

	if (!log->started)
		return;
	mutex_lock(&logs_lock);
	list_del(&log->link);
	mutex_unlock(&logs_lock);
	list_for_each_entry_safe(entry, next, &log->entries, link)
		kvfree(entry);
	kvfree(log->reading);
}
