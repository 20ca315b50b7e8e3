// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls of functions, each through a kretprobe. */
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "feeds/calls/callee.h"
#include "feeds/calls/feed.h"
#include "feeds/table.h"
#include "feeds/worker.h"

#if defined(CONFIG_KRETPROBES) && defined(CONFIG_DYNAMIC_FTRACE)
#define BATCH 512	/* probes that share the grace period of their removal */

struct function {
	struct kretprobe probe;
	struct evring_callee callee;
	u64 session;
	unsigned long missed;		/* as last collected */
	struct list_head link;
};

/* What a kretprobe keeps for a call until it returns. */
struct frame {
	struct evring_call call;
	u64 session;
	u64 innermost;			/* its serial if it is recorded, or its caller's */
	unsigned char level;		/* task, softirq, interrupt or NMI */
};

/* Keeps a module's exit from passing between arming a probe and listing it. Before evring_lock. */
static DEFINE_MUTEX(functions_lock);
static LIST_HEAD(functions);		/* changed under both locks */

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);
	struct evring_origin origin = { .ip = instruction_pointer(regs) };
	struct frame *frame = (struct frame *)instance->data;

	if (likely(probe))
		evring_call_stop(&container_of(probe, struct function, probe)->callee, &frame->call,
				 regs_return_value(regs), &origin);
	return 0;
}

/* The kernel lists the returns that a task has hooked, the innermost first. Some are fprobes'. */
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
#define HOOKED_RETURNS	(&current->rethooks)

static struct kretprobe_instance *as_instance(struct llist_node *link,
					      const struct kretprobe_instance *like)
{
	struct kretprobe_instance *instance = container_of(link, typeof(*instance), node.llist);

	return READ_ONCE(instance->node.rethook->handler) == like->node.rethook->handler ?
	       instance : NULL;
}
#else
#define HOOKED_RETURNS	(&current->kretprobe_instances)

static struct kretprobe_instance *as_instance(struct llist_node *link,
					      const struct kretprobe_instance *like)
{
	return container_of(link, struct kretprobe_instance, llist);
}
#endif

/* The serial of the recorded call that @own is within, or 0. An interrupt is within none. */
static u64 find_caller(const struct kretprobe_instance *own, const struct frame *inner)
{
	struct llist_node *link;

	for (link = READ_ONCE(HOOKED_RETURNS->first); link; link = link->next) {
		struct kretprobe_instance *instance = as_instance(link, own);
		const struct kretprobe *probe = instance ? get_kretprobe(instance) : NULL;
		const struct frame *frame;

		if (!probe || probe->handler != on_return)
			continue;
		frame = (struct frame *)instance->data;
		if (frame->level != inner->level)
			break;
		if (frame->session == inner->session)
			return frame->innermost;
	}
	return inner->level ? 0 : evring_syscall_under_way(inner->session);
}

/* Return 0 to have on_return() called. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);
	struct function *function = container_of(probe, struct function, probe);
	struct frame *frame = (struct frame *)instance->data;
	unsigned long words[EVRING_MAX_CALL_WORDS] __uninitialized;
	const unsigned long registers[] = { EVRING_ARGUMENT_REGISTERS(regs) };
	struct evring_origin origin = {};
	u64 caller;

	if (unlikely(!probe))
		return 1;
	memcpy(words, registers, sizeof(registers));
	if (unlikely(function->callee.nr_words > ARRAY_SIZE(registers)) &&
	    copy_from_kernel_nofault(words + ARRAY_SIZE(registers), evring_stack_arguments(regs),
				     function->callee.nr_words * sizeof(long) - sizeof(registers)))
		memset(words + ARRAY_SIZE(registers), 0, sizeof(words) - sizeof(registers));
	frame->session = function->session;
	frame->level = interrupt_context_level();
	caller = find_caller(instance, frame);
	origin.ip = (unsigned long)probe->kp.addr;
	if (!evring_call_start(&function->callee, &frame->call, caller, words, &origin))
		return 1;
	frame->innermost = frame->call.channels ? frame->call.serial : caller;
	return 0;
}

/* A call is missed when too many are under way, or when it is made within a kprobe. */
static void collect_function(struct function *function)
{
	unsigned long missed = READ_ONCE(function->probe.nmissed) +
			       READ_ONCE(function->probe.kp.nmissed);

	if (missed != function->missed)
		evring_callee_missed(&function->callee, (unsigned int)(missed - function->missed));
	function->missed = missed;
}

static void collect_functions(void)
{
	struct function *function;

	list_for_each_entry(function, &functions, link)
		collect_function(function);
}

static void free_function(struct function *function)
{
	mutex_lock(&evring_lock);
	evring_callee_exit(&function->callee);
	mutex_unlock(&evring_lock);
	kfree(function);
}

struct batch {
	struct kretprobe *probes[BATCH];
	int count;
};

static int disarm(void *data)
{
	struct batch *batch = data;

	unregister_kretprobes(batch->probes, batch->count);
	return 0;
}

static void remove_functions(bool (*is_going)(const struct function *function, void *data),
			     void *data)
{
	static struct batch batch;		/* under functions_lock */
	struct function *function, *next;
	int i;

	mutex_lock(&functions_lock);
	do {
		batch.count = 0;
		mutex_lock(&evring_lock);
		list_for_each_entry_safe(function, next, &functions, link) {
			if (batch.count == BATCH || !is_going(function, data))
				continue;
			collect_function(function);
			evring_callee_remove(&function->callee);
			list_del(&function->link);
			batch.probes[batch.count++] = &function->probe;
		}
		mutex_unlock(&evring_lock);
		if (batch.count)
			evring_in_worker(disarm, &batch);
		for (i = 0; i < batch.count; i++)
			free_function(container_of(batch.probes[i], struct function, probe));
	} while (batch.count == BATCH);
	mutex_unlock(&functions_lock);
}

static bool is_of_session(const struct function *function, void *session)
{
	return function->session == ((struct evring_session *)session)->id;
}

static void release_functions(struct evring_session *session)
{
	remove_functions(is_of_session, session);
}

static bool is_of_module(const struct function *function, void *module)
{
	return within_module((unsigned long)function->probe.kp.addr, module);
}

static bool is_of_init(const struct function *function, void *module)
{
	return within_module_init((unsigned long)function->probe.kp.addr, module);
}

/* A probe does not pin its module, so it goes when the module's code is about to. */
static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	if (state != MODULE_STATE_COMING)
		remove_functions(state == MODULE_STATE_LIVE ? is_of_init : is_of_module, module);
	return NOTIFY_OK;
}

/* Before that of kprobes. */
static struct notifier_block module_notifier = { .notifier_call = module_changed, .priority = 2 };

/* The kernel's own name for @address must be @target. That rules out aliases too. */
static int check_name(unsigned long address, const char *target)
{
	const char *symbol = strchr(target, ':');
	char *name = kmalloc(2 * KSYM_SYMBOL_LEN, GFP_KERNEL), *wanted = name + KSYM_SYMBOL_LEN;
	bool is_same;

	if (!name)
		return -ENOMEM;
	sprint_symbol_no_offset(name, address);
	if (symbol)
		snprintf(wanted, KSYM_SYMBOL_LEN, "%s [%.*s]", symbol + 1, (int)(symbol - target),
			 target);
	is_same = !strcmp(name, symbol ? wanted : target);
	kfree(name);
	return is_same ? 0 : -ENOENT;
}

/* What ftrace cannot trace may not keep to C's conventions. That includes all of evring. */
static int check_traceable(unsigned long address)
{
	struct ftrace_ops *ops = kzalloc(sizeof(*ops), GFP_KERNEL);
	int error;

	if (!ops)
		return -ENOMEM;
	error = ftrace_set_filter_ip(ops, address, 0, 0);
	ftrace_free_filter(ops);
	kfree(ops);
	return error == -EINVAL ? -EOPNOTSUPP : error;
}

static int check_room(const struct function *candidate)
{
	const struct function *function;
	unsigned int count = 0;

	list_for_each_entry(function, &functions, link) {
		if (function->session != candidate->session)
			continue;
		if (function->probe.kp.addr == candidate->probe.kp.addr)
			return -EEXIST;
		count++;
	}
	return count < EVRING_MAX_FUNCTIONS ? 0 : -ENOSPC;
}

/* Only registering a probe finds a symbol's address, so it is checked before it is enabled. */
static int arm(void *data)
{
	struct function *function = data;
	struct kretprobe *probe = &function->probe;
	unsigned long address = (unsigned long)probe->kp.addr;
	int error = address ? check_name(address, function->callee.target) : 0;

	/* Taking a probe back costs a grace period. */
	if (address && !error)
		error = check_traceable(address);
	if (error)
		return error;
	probe->kp.symbol_name = address ? NULL : function->callee.target;
	probe->kp.flags = KPROBE_FLAG_DISABLED;
	error = register_kretprobe(probe);
	if (error)
		return error == -EINVAL || error == -EILSEQ ? -EOPNOTSUPP : error;
	error = check_room(function);
	if (!error && !address)
		error = check_traceable((unsigned long)probe->kp.addr);
	if (!error)
		error = enable_kretprobe(probe);
	if (error)
		unregister_kretprobe(probe);
	return error;
}

int evring_function_add(struct evring_session *session, const struct evring_ioc_call *request)
{
	struct function *function = kzalloc(sizeof(*function), GFP_KERNEL);
	int error;

	if (!function)
		return -ENOMEM;
	function->session = session->id;
	function->probe.kp.addr = (void *)(unsigned long)request->address;
	function->probe.entry_handler = on_entry;
	function->probe.handler = on_return;
	function->probe.data_size = sizeof(struct frame);
	function->probe.maxactive = request->max_active;
	error = evring_callee_init(&function->callee, session, request);

	mutex_lock(&functions_lock);
	if (!error)
		error = evring_in_worker(arm, function);
	if (!error) {
		mutex_lock(&evring_lock);
		collect_function(function);
		list_add_tail(&function->link, &functions);
		evring_callee_add(&function->callee, &evring_functions_feed);
		mutex_unlock(&evring_lock);
	}
	mutex_unlock(&functions_lock);
	if (error)
		free_function(function);
	return error;
}

static int functions_init(void)
{
	return register_module_notifier(&module_notifier);
}

static void functions_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

const struct evring_feed evring_functions_feed = {
	.init = functions_init,
	.exit = functions_exit,
	.collect = collect_functions,
	.release = release_functions,
};
#else
int evring_function_add(struct evring_session *session, const struct evring_ioc_call *request)
{
	return -ENODEV;
}

const struct evring_feed evring_functions_feed;
#endif
