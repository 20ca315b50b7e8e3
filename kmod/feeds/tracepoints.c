// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A perf counter on each CPU hands over the record that a tracepoint's own code
 * has built, and user space has said where the fields are in it. So nothing here
 * knows any tracepoint, or any kernel's version of it.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/trace_events.h>
#include "control/bind.h"
#include "feeds/table.h"
#include "feeds/tracepoints.h"
#include "feeds/user_events.h"
#include "write/scratch.h"
#include "write/write.h"

#define evring_copy_bytes	evring_copy
#define evring_text_size	__evring_narrow_length
#include <shared/tracepoint.h>

/* Releasing a tracepoint holds tracefs's lock for a grace period, so it waits for set-ups. */
#define SET_UP_GAP	(2 * HZ)
/* Unless this many are waiting, since each holds a class. */
#define MAX_DEAD	(EVRING_MAX_CLASSES / 4)

struct probe {
	struct list_head link;		/* in live_probes, then in dead_probes */
	struct rcu_head rcu;
	struct evring_class *class;
	struct evring_user_events *user_events;	/* if it carries EventHeader events */
	bool skip_own;
	u32 id, event_offset;
	unsigned int nr_fields;
	struct evring_tracepoint_field *fields;
	struct perf_event *counters[];	/* by CPU */
};

/* For both lists and the counters of live probes. Never taken in a hotplug callback. */
static DEFINE_MUTEX(probes_lock);
static LIST_HEAD(live_probes);
static LIST_HEAD(dead_probes);
static unsigned int nr_dead;
static unsigned long last_set_up;
static struct cpumask new_cpus;
static int hotplug_state;

static void handle_hit(struct perf_event *counter, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	const struct probe *probe = counter->overflow_handler_context;
	const u8 *record = data->raw->frag.data;
	struct evring_origin origin = {
		.ip = instruction_pointer(regs),
		.skip_own = probe->skip_own,
		.irqs_on = !(((const struct trace_entry *)record)->flags & TRACE_FLAG_IRQS_OFF),
	};
	size_t size = data->raw->frag.size;
	long length = -1;
	u8 *payload;

	/* Until it is released, a probe outlives its session, and with that @user_events. */
	if (hlist_empty(&probe->class->bindings))
		return;
	if (probe->user_events) {
		size -= min_t(size_t, size, probe->event_offset);
		evring_user_events_write(probe->user_events, probe->class,
					 record + probe->event_offset, size, &origin);
		return;
	}
	payload = evring_scratch_get();
	if (payload)
		length = evring_tracepoint_payload(probe->fields, probe->nr_fields, false, record,
						   size, payload, EVRING_SCRATCH_SIZE);
	if (length >= 0)
		evring_write_class(probe->class, &(struct evring_payload){ payload, length },
				   &origin);
	else
		evring_lose_class(probe->class);
	evring_scratch_put();
}

/* The function tracer has no records of this kind, and queueing is safe only in system calls. */
static bool suits(const struct probe *probe, const struct perf_event *counter)
{
	const char *system = counter->tp_event->class->system;

	return probe->user_events ? !strcmp(system, "user_events") : strcmp(system, "ftrace");
}

static int open_counter(struct probe *probe, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = probe->id,
		.disabled = 1,
		.sample_period = 1,
		/* Without the period, a tracepoint that counts nanoseconds hits once for each. */
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD,
	};
	struct perf_event *counter;

	if (probe->counters[cpu] &&
	    READ_ONCE(probe->counters[cpu]->state) == PERF_EVENT_STATE_ACTIVE)
		return 0;
	counter = perf_event_create_kernel_counter(&attr, cpu, NULL, handle_hit, probe);
	/* That CPU has just gone, and will get a counter if it comes back. */
	if (IS_ERR(counter))
		return PTR_ERR(counter) == -ENODEV ? 0 : PTR_ERR(counter);
	if (!suits(probe, counter)) {
		perf_event_release_kernel(counter);
		return -EINVAL;
	}
	/* The new one keeps the tracepoint registered, so this costs no grace period. */
	if (probe->counters[cpu])
		perf_event_release_kernel(probe->counters[cpu]);
	probe->counters[cpu] = counter;
	perf_event_enable(counter);
	return 0;
}

static void follow_cpus(struct work_struct *work);
static DECLARE_DELAYED_WORK(follow_work, follow_cpus);

/* perf detaches a CPU's counters when it goes off line. */
static void follow_cpus(struct work_struct *work)
{
	struct probe *probe;
	unsigned int cpu;

	mutex_lock(&probes_lock);
	for_each_possible_cpu(cpu) {
		if (!cpumask_test_and_clear_cpu(cpu, &new_cpus))
			continue;
		list_for_each_entry(probe, &live_probes, link) {
			if (!open_counter(probe, cpu))
				continue;
			pr_warn_ratelimited("evring: %s:%s is not yet recorded on CPU %u\n",
					    probe->class->names.provider,
					    probe->class->names.event, cpu);
			cpumask_set_cpu(cpu, &new_cpus);
			schedule_delayed_work(&follow_work, HZ / 10);
		}
	}
	mutex_unlock(&probes_lock);
}

/* Making a counter takes locks that come before the hotplug lock. */
static int cpu_came(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &new_cpus);
	schedule_delayed_work(&follow_work, 0);
	return 0;
}

static void free_probe(struct probe *probe)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (probe->counters[cpu])
			perf_event_release_kernel(probe->counters[cpu]);
	if (probe->class) {
		mutex_lock(&evring_lock);
		evring_class_put(probe->class);
		mutex_unlock(&evring_lock);
	}
	kvfree(probe->fields);
	/* Releasing a counter does not always wait for its handler. */
	kfree_rcu(probe, rcu);
}

static void free_dead_probes(struct work_struct *work);
static DECLARE_DELAYED_WORK(release_work, free_dead_probes);

static struct probe *next_dead_probe(void)
{
	struct probe *probe;

	mutex_lock(&probes_lock);
	probe = list_first_entry_or_null(&dead_probes, struct probe, link);
	if (probe) {
		list_del(&probe->link);
		WRITE_ONCE(nr_dead, nr_dead - 1);
	}
	mutex_unlock(&probes_lock);
	return probe;
}

static void free_dead_probes(struct work_struct *work)
{
	struct probe *probe;

	while (jiffies - READ_ONCE(last_set_up) >= SET_UP_GAP || READ_ONCE(nr_dead) > MAX_DEAD) {
		probe = next_dead_probe();
		if (!probe)
			return;
		free_probe(probe);
	}
	queue_delayed_work(system_long_wq, &release_work, SET_UP_GAP / 4);
}

/* The slow part goes on in the background. */
static void release_probes(struct evring_session *session)
{
	struct probe *probe, *next;

	mutex_lock(&probes_lock);
	list_for_each_entry_safe(probe, next, &live_probes, link) {
		if (probe->class->session != session->id)
			continue;
		list_move_tail(&probe->link, &dead_probes);
		WRITE_ONCE(nr_dead, nr_dead + 1);
		queue_delayed_work(system_long_wq, &release_work, 0);
	}
	mutex_unlock(&probes_lock);
}

/* Whether copying as @from says gives what @field declares, so that records can be walked. */
static bool agrees(const struct evring_tracepoint_field *from, const struct evring_field *field)
{
	bool located = from->place == EVRING_PLACE_DATA_LOC || from->place == EVRING_PLACE_REL_LOC;

	if (from->place > EVRING_PLACE_REST || from->text > 1 || from->reserved ||
	    (from->offset | from->size) > U16_MAX || (located && from->size != sizeof(u32)))
		return false;
	if (from->text)
		return field->encoding == EVENTHEADER_ENCODING_ZSTRING8 && !field->array;
	if (!evring_is_fixed(field->encoding) || from->unit != evring_unit_size(field->encoding))
		return false;
	if (field->array == EVENTHEADER_VAR_ARRAY)
		return from->place != EVRING_PLACE_FIXED;
	return from->place == EVRING_PLACE_FIXED && from->size == from->unit * (field->count ?: 1);
}

static bool is_copied_whole(const struct evring_tracepoint_field *field)
{
	return field->place == EVRING_PLACE_FIXED && !field->text;
}

/* Neighbours in the record become one copy. */
static int take_fields(struct probe *probe, const struct evring_ioc_tracepoint *request)
{
	struct evring_tracepoint_field *fields, *last = NULL;
	unsigned int i;

	if (request->nr_fields != probe->class->nr_fields)
		return -EINVAL;
	fields = vmemdup_user(u64_to_user_ptr(request->fields),
			      array_size(request->nr_fields, sizeof(*fields)));
	if (IS_ERR(fields))
		return PTR_ERR(fields);
	probe->fields = fields;
	for (i = 0; i < request->nr_fields; i++) {
		if (!agrees(&fields[i], &probe->class->fields[i]))
			return -EINVAL;
		if (last && is_copied_whole(last) && is_copied_whole(&fields[i]) &&
		    last->offset + last->size == fields[i].offset) {
			last->size += fields[i].size;
		} else {
			last = &fields[probe->nr_fields++];
			*last = fields[i];
		}
	}
	return 0;
}

static struct evring_class *get_class(const struct evring_ioc_tracepoint *request,
				      struct evring_class_key *key)
{
	struct evring_class *class;
	struct evring_names names;

	if (evring_tracepoint_parse(key->tracepoint, &names) < 0)
		return ERR_PTR(-EINVAL);
	key->raw.header.level = names.level;
	key->raw.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN;
	key->raw.metadata_size = request->metadata_size;
	key->raw.class_flags = EVRING_CLASS_ANY_EVENT;
	if (request->metadata_size) {
		key->raw.header.flags |= EVENTHEADER_FLAG_EXTENSION;
		key->raw.class_flags = EVRING_CLASS_KERNEL;
	}
	mutex_lock(&evring_lock);
	/* A second probe for a class would record each event twice. */
	class = evring_class_find(key) ? ERR_PTR(-EEXIST) : evring_class_get(key);
	mutex_unlock(&evring_lock);
	return class;
}

static int take_class(struct probe *probe, const struct evring_ioc_tracepoint *request, u64 session)
{
	struct evring_class_key key = { .session = session };
	struct evring_class *class;

	key.tracepoint = strndup_user(u64_to_user_ptr(request->name), EVENTHEADER_NAME_MAX);
	if (IS_ERR(key.tracepoint))
		return PTR_ERR(key.tracepoint);
	key.raw.metadata = vmemdup_user(u64_to_user_ptr(request->metadata), request->metadata_size);
	class = ERR_CAST(key.raw.metadata);
	if (!IS_ERR(key.raw.metadata)) {
		class = get_class(request, &key);
		kvfree(key.raw.metadata);
	}
	kfree(key.tracepoint);
	if (IS_ERR(class))
		return PTR_ERR(class);
	probe->class = class;
	return 0;
}

static int open_counters(struct probe *probe)
{
	unsigned int cpu;
	int error = 0;

	mutex_lock(&probes_lock);
	for_each_online_cpu(cpu) {
		error = open_counter(probe, cpu);
		if (error)
			break;
	}
	if (!error)
		list_add_tail(&probe->link, &live_probes);
	mutex_unlock(&probes_lock);
	return error;
}

int evring_tracepoint_add(struct evring_session *session,
			  const struct evring_ioc_tracepoint *request)
{
	bool eventheader = request->flags & EVRING_TRACEPOINT_EVENTHEADER;
	struct evring_user_events *user_events = NULL;
	struct probe *probe;
	int error;

	if (request->metadata_size > U16_MAX || eventheader == !!request->metadata_size ||
	    request->event_offset > (eventheader ? U8_MAX : 0))
		return -EINVAL;
	WRITE_ONCE(last_set_up, jiffies);
	if (eventheader) {
		user_events = evring_user_events_get(session);
		if (!user_events)
			return -ENOMEM;
	}
	probe = kzalloc(struct_size(probe, counters, nr_cpu_ids), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	probe->id = request->id;
	probe->event_offset = request->event_offset;
	probe->skip_own = !(request->flags & EVRING_TRACEPOINT_OWN);
	probe->user_events = user_events;

	error = take_class(probe, request, session->id);
	if (error)
		goto free;
	error = take_fields(probe, request);
	if (error)
		goto free;
	error = open_counters(probe);
	if (error)
		goto free;
	return 0;

free:
	free_probe(probe);
	return error;
}

static int tracepoints_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "evring:online", cpu_came,
						  NULL);
	return min(hotplug_state, 0);
}

static void tracepoints_exit(void)
{
	struct probe *probe;

	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_delayed_work_sync(&follow_work);
	cancel_delayed_work_sync(&release_work);
	while ((probe = next_dead_probe()))
		free_probe(probe);
	/* For handlers that are still in this module's code. */
	synchronize_rcu();
}

/* User space matches the rules against tracefs, and asks for each tracepoint by ioctl. */
const struct evring_feed evring_tracepoints_feed = {
	.init = tracepoints_init,
	.exit = tracepoints_exit,
	.release = release_probes,
};
