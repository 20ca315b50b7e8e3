// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/evring and its ioctls. */
#include <linux/file.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>
#include "control/bind.h"
#include "control/crash.h"
#include "control/rule.h"
#include "control/session.h"
#include "control/snapshot.h"
#include "control/wall_clock.h"
#include "dev/device.h"
#include "dev/request.h"
#include "dev/ring_file.h"
#include "feeds/arrivals.h"
#include "feeds/calls/feed.h"
#include "feeds/marks.h"
#include "feeds/tracepoints/feed.h"

struct call {
	struct file *file;
	struct evring_session *session;
	struct file *new_file;		/* for @ring.fd, once the caller has been told */
	union {
		struct evring_ioc_info info;
		struct evring_ioc_channel channel;
		struct evring_ioc_rule rule;
		struct evring_ioc_classes classes;
		struct evring_ioc_counters counters;
		struct evring_ioc_ring ring;
		struct evring_ioc_emit emit;
		struct evring_ioc_control control;
		struct evring_ioc_tracepoint tracepoint;
		struct evring_ioc_snapshot snapshot;
		struct evring_ioc_status status;
		struct evring_ioc_modules modules;
		struct evring_ioc_clock clock;
		struct evring_ioc_follow follow;
		struct evring_ioc_loss loss;
		struct evring_ioc_new_events new_events;
		struct evring_ioc_symbols symbols;
		struct evring_ioc_call call;
		struct evring_ioc_triggers triggers;
	} request;
};

static int get_info(struct call *call)
{
	struct evring_ioc_info *request = &call->request.info;

	request->abi_version = EVRING_ABI_VERSION;
	request->nr_cpus = nr_cpu_ids;
	request->memory_left = evring_memory_left();
	return 0;
}

static int add_channel(struct call *call)
{
	return evring_session_add_channel(call->session, &call->request.channel);
}

static int add_rule(struct call *call)
{
	struct evring_ioc_rule *request = &call->request.rule;
	struct evring_channel *channel = evring_session_channel(call->session, request->channel);

	if (!channel)
		return -EINVAL;
	if (call->session->state != EVRING_NEW || call->session->watches_modules)
		return -EBUSY;
	return evring_rule_add(channel, request);
}

static int add_tracepoint(struct call *call)
{
	if (call->session->state == EVRING_STOPPED)
		return -EBUSY;
	if (!call->session->nr_channels)
		return -EINVAL;
	return evring_tracepoint_add(call->session, &call->request.tracepoint);
}

static int add_call(struct call *call)
{
	const struct evring_ioc_call *request = &call->request.call;

	if (call->session->state == EVRING_STOPPED)
		return -EBUSY;
	if (!call->session->nr_channels)
		return -EINVAL;
	return request->flags & EVRING_CALL_SYSCALL ? evring_syscall_add(call->session, request) :
						      evring_function_add(call->session, request);
}

static int set_triggers(struct call *call)
{
	if (call->session->state != EVRING_NEW)
		return -EBUSY;
	if (call->request.triggers.after > EVRING_MAX_TRIGGER_TIME ||
	    call->request.triggers.hold_off > EVRING_MAX_TRIGGER_TIME)
		return -EINVAL;
	call->session->flight.after = call->request.triggers.after;
	call->session->flight.hold_off = call->request.triggers.hold_off;
	return 0;
}

static int get_new_events(struct call *call)
{
	return evring_arrivals_next(call->session, &call->request.new_events);
}

static int keep_symbols(struct call *call)
{
	struct evring_ioc_symbols *request = &call->request.symbols;
	void *data;
	int error;

	if (!call->session->nr_channels)
		return -EINVAL;
	if (request->data_size > EVRING_MAX_KEPT_SYMBOLS)
		return -ENOSPC;
	data = vmemdup_user(u64_to_user_ptr(request->data), request->data_size);
	if (IS_ERR(data))
		return PTR_ERR(data);
	mutex_lock(&evring_lock);
	error = evring_crash_add_symbols(call->session->channels[0], data, request->data_size);
	mutex_unlock(&evring_lock);
	kvfree(data);
	return error;
}

static int follow(struct call *call)
{
	if (call->session->state != EVRING_NEW)
		return -EBUSY;
	return evring_follow_init(&call->session->follow, &call->request.follow);
}

static int add_loss(struct call *call)
{
	struct evring_ioc_loss *request = &call->request.loss;
	struct evring_channel *channel = evring_session_channel(call->session, request->channel);
	struct evring_binding *binding;

	if (!channel)
		return -EINVAL;
	mutex_lock(&evring_lock);
	binding = xa_load(&channel->bindings, request->id);
	if (binding)
		evring_binding_lose(binding, raw_smp_processor_id(), request->count);
	mutex_unlock(&evring_lock);
	return binding ? 0 : -ENOENT;
}

static int start(struct call *call)
{
	return evring_session_start(call->session, call->request.control.flags);
}

static int snapshot(struct call *call)
{
	struct evring_ioc_snapshot *request = &call->request.snapshot;

	if (!(request->flags & EVRING_SNAPSHOT_OWN))
		return evring_snapshot_session(request->session);
	return call->session->id ? evring_snapshot_session(call->session->id) : -ENOENT;
}

static int thaw(struct call *call)
{
	if (call->session->state != EVRING_RUNNING)
		return -EINVAL;
	if (call->request.control.flags & EVRING_THAW_SAVED)
		evring_flight_saved(&call->session->flight);
	else
		evring_flight_thaw(&call->session->flight);
	return 0;
}

static int get_status(struct call *call)
{
	return evring_session_status(&call->request.status);
}

static int get_modules(struct call *call)
{
	return evring_modlog_read(&call->session->modlog, &call->request.modules);
}

static int get_clock(struct call *call)
{
	evring_wall_clock_read(&call->request.clock);
	call->request.clock.frozen_at = READ_ONCE(call->session->flight.frozen_at);
	return 0;
}

static int stop(struct call *call)
{
	return evring_session_stop(call->session);
}

static int flush(struct call *call)
{
	return evring_session_flush(call->session);
}

/* Fill @buffer from *@next on, and return the bytes used, or -EMSGSIZE if none fits. */
static int export_available(u32 *next, void *buffer, size_t size)
{
	struct evring_class_entry *entry;
	struct evring_class *class;
	unsigned long index;
	size_t used = 0;

	xa_for_each_start(&evring_classes, index, class, *next) {
		if (!class->feed || class->session || class->flags & EVRING_CLASS_TEST_ONLY)
			continue;
		entry = evring_class_export(class, buffer + used, size - used);
		if (!entry)
			return used ?: -EMSGSIZE;
		used += entry->size;
		*next = index + 1;
	}
	return used;
}

static int export_bound(struct evring_channel *channel, u32 *next, void *buffer, size_t size)
{
	struct evring_class_entry *entry;
	struct evring_binding *binding;
	unsigned long id;
	size_t used = 0;

	evring_collect_unwatched();
	xa_for_each_start(&channel->bindings, id, binding, *next) {
		entry = evring_class_export(binding->class, buffer + used, size - used);
		if (!entry)
			return used ?: -EMSGSIZE;
		entry->channel = channel->id;
		entry->id = id;
		evring_binding_losses(binding, entry->lost);
		used += entry->size;
		*next = id + 1;
	}
	return used;
}

static int get_classes(struct call *call)
{
	struct evring_ioc_classes *request = &call->request.classes;
	struct evring_channel *channel = evring_session_channel(call->session, request->channel);
	size_t size = min_t(size_t, request->buffer_size, EVRING_CLASS_ENTRY_MAX);
	bool available = request->flags & EVRING_CLASSES_AVAILABLE;
	void *buffer;
	int used;

	if (!available && !channel)
		return -EINVAL;
	/* A fault on the caller's buffer could take forever, so not under the lock. */
	buffer = kvmalloc(size, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	mutex_lock(&evring_lock);
	used = available ? export_available(&request->next, buffer, size) :
			   export_bound(channel, &request->next, buffer, size);
	mutex_unlock(&evring_lock);

	if (used > 0 && copy_to_user(u64_to_user_ptr(request->buffer), buffer, used))
		used = -EFAULT;
	kvfree(buffer);
	request->used = used;
	return min(used, 0);
}

static struct evring_buffer *find_buffer(struct evring_channel *channel, u32 cpu)
{
	if (!channel)
		return ERR_PTR(-EINVAL);
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return ERR_PTR(-ENODEV);
	return evring_buffer_of(channel->rings[array_index_nospec(cpu, nr_cpu_ids)]);
}

static int get_counters(struct call *call)
{
	struct evring_ioc_counters *request = &call->request.counters;
	struct evring_channel *channel = evring_session_channel(call->session, request->channel);
	struct evring_buffer *buffer = find_buffer(channel, request->cpu);

	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	mutex_lock(&evring_lock);
	evring_collect_unwatched();
	request->flags = channel->incomplete ? EVRING_COUNTERS_INCOMPLETE : 0;
	mutex_unlock(&evring_lock);

	evring_buffer_counters(buffer, &request->events, request->lost);
	request->skipped_triggers = atomic64_read(&call->session->flight.skipped);
	return 0;
}

static int open_ring(struct call *call)
{
	struct evring_ioc_ring *request = &call->request.ring;
	struct evring_channel *channel = evring_session_channel(call->session, request->channel);
	struct evring_buffer *buffer = find_buffer(channel, request->cpu);
	struct file *file;

	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	if (request->reserved)
		return -EINVAL;
	request->map_size = buffer->nr_pages << PAGE_SHIFT;
	request->fd = get_unused_fd_flags(O_CLOEXEC);
	if (request->fd < 0)
		return request->fd;
	file = evring_ring_file_open(call->file, channel, buffer);
	if (IS_ERR(file)) {
		put_unused_fd(request->fd);
		return PTR_ERR(file);
	}
	call->new_file = file;
	return 0;
}

static int emit(struct call *call)
{
	struct evring_ioc_emit *request = &call->request.emit;
	char *tracepoint;
	void *event;
	int error;

	if (request->reserved)
		return -EINVAL;
	if (request->event_size > EVRING_MAX_EMIT)
		return -E2BIG;
	tracepoint = strndup_user(u64_to_user_ptr(request->tracepoint), EVENTHEADER_NAME_MAX);
	if (IS_ERR(tracepoint))
		return PTR_ERR(tracepoint);
	event = vmemdup_user(u64_to_user_ptr(request->event), request->event_size);
	error = PTR_ERR_OR_ZERO(event);
	if (!error) {
		error = evring_emit_private(tracepoint, event, request->event_size, 0, NULL);
		kvfree(event);
	}
	kfree(tracepoint);
	if (!error && request->flags & EVRING_EMIT_MUST_MATCH)
		return -ESRCH;
	return min(error, 0);
}

#define REPLIES		0x1	/* the request is copied back */
#define NO_SESSION	0x2	/* it does not need the session's lock */

static const struct command {
	int (*run)(struct call *call);
	u32 size;
	u32 traits;
	u32 known_flags;
} commands[] = {
#define COMMAND(name, run, type, ...) \
	[_IOC_NR(EVRING_IOC_##name)] = { run, sizeof(struct evring_ioc_##type), __VA_ARGS__ }
	COMMAND(INFO, get_info, info, REPLIES | NO_SESSION, 0),
	COMMAND(ADD_CHANNEL, add_channel, channel, REPLIES, EVRING_CHANNEL_OVERWRITE),
	COMMAND(ADD_RULE, add_rule, rule, 0, EVRING_RULE_TRIGGER),
	COMMAND(START, start, control, 0, EVRING_START_FLIGHT),
	COMMAND(STOP, stop, control, 0, 0),
	COMMAND(FLUSH, flush, control, 0, 0),
	COMMAND(CLASSES, get_classes, classes, REPLIES, EVRING_CLASSES_AVAILABLE),
	COMMAND(COUNTERS, get_counters, counters, REPLIES, EVRING_COUNTERS_INCOMPLETE),
	COMMAND(OPEN_RING, open_ring, ring, REPLIES, 0),
	COMMAND(EMIT, emit, emit, NO_SESSION, EVRING_EMIT_MUST_MATCH),
	COMMAND(ADD_TRACEPOINT, add_tracepoint, tracepoint, 0,
		EVRING_TRACEPOINT_OWN | EVRING_TRACEPOINT_EVENTHEADER),
	COMMAND(SNAPSHOT, snapshot, snapshot, 0, EVRING_SNAPSHOT_OWN),
	COMMAND(THAW, thaw, control, 0, EVRING_THAW_SAVED),
	COMMAND(STATUS, get_status, status, REPLIES | NO_SESSION, 0),
	COMMAND(MODULES, get_modules, modules, REPLIES, 0),
	COMMAND(CLOCK, get_clock, clock, REPLIES | NO_SESSION, 0),
	COMMAND(FOLLOW, follow, follow, 0, EVRING_FOLLOW_CHILDREN | EVRING_FOLLOW_SPAWNED),
	COMMAND(ADD_LOSS, add_loss, loss, 0, 0),
	COMMAND(NEW_EVENTS, get_new_events, new_events, REPLIES,
		EVRING_NEW_EVENTS_DONE | EVRING_NEW_EVENTS_FAILED),
	COMMAND(KEEP_SYMBOLS, keep_symbols, symbols, 0, 0),
	COMMAND(ADD_CALL, add_call, call, 0, EVRING_CALL_SYSCALL),
	COMMAND(TRIGGERS, set_triggers, triggers, 0, 0),
};

static int run(const struct command *command, struct call *call)
{
	int error;

	if (command->traits & NO_SESSION)
		return command->run(call);
	if (mutex_lock_killable(&call->session->lock))
		return -EINTR;
	error = command->run(call);
	mutex_unlock(&call->session->lock);
	return error;
}

static long device_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	struct call call = { .file = file, .session = file->private_data };
	void __user *user = (void __user *)argument;
	unsigned int index = _IOC_NR(number);
	const struct command *command;
	size_t size;
	int error;

	if (number != EVRING_IOC(index) || index >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(index, ARRAY_SIZE(commands))];
	if (!command->run)
		return -ENOTTY;
	size = min_t(size_t, command->size, sizeof(call.request));
	error = evring_request_in(&call.request, size, command->known_flags, user);
	if (error)
		return error;
	error = run(command, &call);
	if (!error && command->traits & REPLIES && copy_to_user(user, &call.request, size))
		error = -EFAULT;
	if (call.new_file && error) {
		put_unused_fd(call.request.ring.fd);
		fput(call.new_file);
	} else if (call.new_file) {
		fd_install(call.request.ring.fd, call.new_file);
	}
	return error;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct evring_session *session = file->private_data;

	poll_wait(file, &session->flight.waiters, table);
	return (evring_flight_is_frozen(&session->flight) ? EPOLLIN | EPOLLRDNORM : 0) |
	       (READ_ONCE(session->is_asked) ? EPOLLPRI : 0);
}

static int device_open(struct inode *inode, struct file *file)
{
	int error;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	/* Events show kernel addresses and memory, as tracefs does. */
	error = security_locked_down(LOCKDOWN_TRACEFS);
	if (error)
		return error;
	file->private_data = evring_session_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	evring_session_free(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.poll = device_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice evring_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "evring",
	.fops = &device_operations,
	.mode = 0600,
};
