// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each task adds up its time in each state, so an activity needs only the sums at its two ends,
 * however many are open. Running is what the other states leave.
 */
#include <sys/param.h>
#include "analysis/task_states.h"

#define MAX_NESTED_INTERRUPTS	4
#define MAX_LONGEST		16

/* Bits of sched_switch's prev_state. Those above them mark a preemption. */
#define TASK_NOT_RUNNABLE	0xff
#define TASK_DEAD		0x30

/* Each stretch that is longer than all later ones: enough to find the longest since any time. */
struct longest {
	unsigned int count;
	struct stretch {
		int64_t begin, end;
		struct culprit culprit;
	} stretches[MAX_LONGEST];
};

struct context {
	struct context_key key;
	uint64_t serial;
	const char *name;
	enum task_state state;
	int64_t since;
	struct culprit culprit;		/* of this stretch, as far as is known */
	bool was_woken;			/* before it had left its CPU */
	uint64_t ns[STATE_RUNNING];
	struct longest longest[NR_BLAMED_STATES];
};

struct cpu {
	bool is_known;
	struct culprit current;
	int64_t since;
	struct longest turns;
	unsigned int depth;
	struct culprit interrupts[MAX_NESTED_INTERRUPTS];
	uint32_t sorts[MAX_NESTED_INTERRUPTS];
};

static uint64_t length(int64_t begin, int64_t end)
{
	return end > begin ? (uint64_t)end - begin : 0;
}

static void add_stretch(struct longest *longest, int64_t begin, int64_t end, struct culprit culprit)
{
	struct stretch *all = longest->stretches;

	while (longest->count && length(all[longest->count - 1].begin,
					all[longest->count - 1].end) <= length(begin, end))
		longest->count--;
	if (longest->count == MAX_LONGEST)
		memmove(all, all + 1, --longest->count * sizeof(*all));
	all[longest->count++] = (struct stretch){ begin, end, culprit };
}

/* @best is blamed unless a stretch has more than @best_ns after @begin. */
static struct culprit blame(const struct longest *longest, int64_t begin, struct culprit best,
			    uint64_t best_ns)
{
	for (unsigned int i = longest->count; i-- && longest->stretches[i].end > begin;) {
		const struct stretch *stretch = &longest->stretches[i];
		uint64_t ns = length(MAX(stretch->begin, begin), stretch->end);

		if (ns > best_ns) {
			best_ns = ns;
			best = stretch->culprit;
		}
	}
	return best;
}

static struct context *get_context(struct task_states *states, const struct context_key *key,
				   enum task_state state, int64_t time)
{
	struct context *context = evring_table_get(&states->contexts, key, sizeof(*key),
						   sizeof(*context), "threads");

	if (context && !context->serial) {
		context->key = *key;
		context->serial = ++states->last_serial;
		context->state = state;
		context->since = time;
	}
	return context;
}

static struct cpu *get_cpu(struct task_states *states, uint32_t host, uint32_t number)
{
	const uint32_t key[] = { host, number };

	return evring_table_get(&states->cpus, key, sizeof(key), sizeof(struct cpu), "CPUs");
}

/* End the present stretch, which turns out to have been in the state @was. */
static void change(struct task_states *states, struct context *context, enum task_state was,
		   enum task_state next, int64_t time)
{
	if (was < NR_BLAMED_STATES)
		add_stretch(&context->longest[was], context->since, time, context->culprit);
	if (was != STATE_RUNNING)
		context->ns[was] += length(context->since, time);
	if (states->observe)
		states->observe(states->observer, &context->key, was, context->since, time,
				was < NR_BLAMED_STATES ? context->culprit : (struct culprit){});
	context->state = next;
	context->since = time;
	context->culprit = (struct culprit){};
}

static bool is_on_cpu(const struct context *context)
{
	return context->state == STATE_RUNNING || context->state == STATE_INTERRUPTED;
}

/* If it was thought to be off its CPU, switches are missing. */
static void see_running(struct task_states *states, struct context *context, int64_t time)
{
	if (!is_on_cpu(context))
		change(states, context, STATE_UNKNOWN, STATE_RUNNING, time);
}

static int64_t tid_of(const struct cpu *cpu, const struct evring_event *event)
{
	return event->has & EVRING_CONTEXT_TID ? event->tid : cpu->current.tid;
}

/* What runs on @cpu under @level interrupts. */
static struct context_key key_at(const struct cpu *cpu, unsigned int level, uint32_t host,
				 const struct evring_event *event)
{
	if (!level)
		return (struct context_key){ tid_of(cpu, event), host, 0 };
	return (struct context_key){ -1 - (int64_t)event->cpu, host, level };
}

static int enter(struct task_states *states, struct cpu *cpu, uint32_t host,
		 const struct evring_event *event, struct culprit interrupt, int64_t time)
{
	struct context_key below = key_at(cpu, cpu->depth, host, event);
	struct context_key above = key_at(cpu, cpu->depth + 1, host, event);
	struct context *context = get_context(states, &above, STATE_UNKNOWN, time);

	if (!context)
		return -errno;
	change(states, context, STATE_UNKNOWN, STATE_RUNNING, time);
	cpu->interrupts[cpu->depth++] = interrupt;
	if (!below.tid)
		return 0;
	context = get_context(states, &below, STATE_RUNNING, time);
	if (!context)
		return -errno;
	change(states, context, is_on_cpu(context) ? context->state : STATE_UNKNOWN,
	       STATE_INTERRUPTED, time);
	context->culprit = interrupt;
	return 0;
}

static void leave(struct task_states *states, struct cpu *cpu, uint32_t host,
		  const struct evring_event *event, int64_t time)
{
	struct context_key key = key_at(cpu, cpu->depth, host, event);
	struct context *context = evring_table_find(&states->contexts, &key, sizeof(key));

	if (context)
		change(states, context, context->state, STATE_UNKNOWN, time);
	key = key_at(cpu, --cpu->depth, host, event);
	context = evring_table_find(&states->contexts, &key, sizeof(key));
	if (context && context->state == STATE_INTERRUPTED)
		change(states, context, STATE_INTERRUPTED, STATE_RUNNING, time);
}

/* "irq eth0", "softirq NET_RX" or "local_timer". */
static const char *name_interrupt(struct task_states *states, const struct state_class *class,
				  const struct evring_event *event)
{
	const char *name = event->class->names.event, *end = strstr(name, "_handler");
	struct evring_buffer *text = &states->scratch;
	struct evring_row row;

	text->size = 0;
	evring_buffer_put(text, name, (end ?: strrchr(name, '_')) - name);
	if (class->name.source) {
		evring_row_init(&row, event);
		evring_buffer_put(text, " ", 1);
		evring_row_put_text(&row, &class->name, text);
	}
	evring_buffer_put(text, "", 1);
	if (!text->failed)
		return evring_table_keep_text(&states->names, (const char *)text->data);
	evring_no_memory();
	return NULL;
}

static int name_task(struct task_states *states, struct context *context, const char *comm)
{
	if (!context->name || strcmp(context->name, comm) != 0)
		context->name = evring_table_keep_text(&states->names, comm);
	return context->name ? 0 : -errno;
}

static int switch_out(struct task_states *states, uint32_t host, const struct evring_task *task,
		      const struct evring_value *bits, int64_t time, struct culprit *who)
{
	const struct context_key key = { task->tid, host, 0 };
	struct context *context = get_context(states, &key, STATE_RUNNING, time);
	enum task_state next = bits->u & TASK_NOT_RUNNABLE ? STATE_SLEEPING : STATE_WAITING;

	if (!context || name_task(states, context, task->comm))
		return -errno;
	*who = (struct culprit){ context->name, task->tid };
	see_running(states, context, time);
	change(states, context, context->state, bits->type ? next : STATE_UNKNOWN, time);
	if (bits->type && bits->u & TASK_DEAD)
		evring_table_remove(&states->contexts, context);
	return 0;
}

static int switch_in(struct task_states *states, struct cpu *cpu, uint32_t host,
		     const struct evring_task *task, int64_t time)
{
	const struct context_key key = { task->tid, host, 0 };
	struct context *context = get_context(states, &key, STATE_UNKNOWN, time);
	enum task_state was;

	if (!context || name_task(states, context, task->comm))
		return -errno;
	was = is_on_cpu(context) ? STATE_UNKNOWN : context->state;
	if (was == STATE_SLEEPING && context->was_woken)
		was = STATE_WAITING;
	if (was == STATE_WAITING)
		context->culprit = blame(&cpu->turns, context->since, (struct culprit){}, 0);
	change(states, context, was, STATE_RUNNING, time);
	context->was_woken = false;
	cpu->current.name = context->name;
	return 0;
}

static int switch_tasks(struct task_states *states, struct cpu *cpu,
			const struct state_class *class, uint32_t host,
			const struct evring_event *event, int64_t time)
{
	struct culprit leaving = {};
	struct evring_task tasks[2];
	struct evring_value bits;

	if (evring_scheduler_tasks(&class->tasks, event, tasks) < 2)
		return 0;
	states->has_switches = true;
	/* With PREEMPT_RT, a softirq can be preempted. */
	while (cpu->depth)
		leave(states, cpu, host, event, time);
	evring_field_refs_read(&class->state, 1, event, &bits);
	if (tasks[0].tid && switch_out(states, host, &tasks[0], &bits, time, &leaving))
		return -errno;
	/* Only the task that was switched to can be the next to leave, unless some are missing. */
	if (cpu->is_known && cpu->current.tid != tasks[0].tid)
		leaving = (struct culprit){};
	add_stretch(&cpu->turns, cpu->is_known ? cpu->since : INT64_MIN, time, leaving);
	cpu->is_known = true;
	cpu->since = time;
	cpu->current = (struct culprit){ .tid = tasks[1].tid };
	return tasks[1].tid ? switch_in(states, cpu, host, &tasks[1], time) : 0;
}

static struct culprit find_waker(struct task_states *states, const struct cpu *cpu,
				 const struct evring_event *event)
{
	static const char some_interrupt[] = "an interrupt";
	const unsigned int in_interrupt = EVRING_IRQ_SOFT | EVRING_IRQ_HARD | EVRING_IRQ_NMI;
	int64_t tid = tid_of(cpu, event);
	char comm[EVRING_COMM_SIZE + 1] = "";

	if (cpu->depth)
		return cpu->interrupts[cpu->depth - 1];
	if (!cpu->is_known && !(event->has & EVRING_CONTEXT_TID))
		return (struct culprit){};
	if (!tid || (event->has & EVRING_CONTEXT_IRQ && event->irq & in_interrupt))
		return (struct culprit){ some_interrupt, 0 };
	if (tid == cpu->current.tid)
		return cpu->current;
	evring_event_comm(event, comm);
	return (struct culprit){ evring_table_keep_text(&states->names, comm), tid };
}

/* sched_waking comes in the waker. sched_wakeup comes later, and may be on the task's own CPU. */
static int wake(struct task_states *states, const struct cpu *cpu, const struct state_class *class,
		uint32_t host, const struct evring_event *event, int64_t time)
{
	struct context_key key = { .host = host };
	struct context *context;
	struct evring_value tid;

	evring_field_refs_read(&class->woken, 1, event, &tid);
	key.tid = tid.s;
	context = get_context(states, &key, STATE_WAITING, time);
	if (!context)
		return -errno;
	states->has_wake_ups = true;
	states->has_wakers |= class->tells == TELLS_WAKING;
	context->was_woken = class->tells == TELLS_WAKING && is_on_cpu(context);
	if (context->state != STATE_SLEEPING)
		return 0;
	if (class->tells == TELLS_WAKING)
		context->culprit = find_waker(states, cpu, event);
	change(states, context, STATE_SLEEPING, STATE_WAITING, time);
	return 0;
}

int evring_states_add(struct task_states *states, const struct state_class *class, uint32_t host,
		      const struct evring_event *event)
{
	const uint32_t needed = EVRING_HAS_TIME | EVRING_HAS_CPU;
	int64_t time = evring_event_steady_time(event, event->time);
	struct culprit interrupt = {};
	struct cpu *cpu;

	if ((event->has & needed) != needed)
		return 0;
	cpu = get_cpu(states, host, event->cpu);
	if (!cpu)
		return -errno;
	if (class->tells == TELLS_SWITCH)
		return switch_tasks(states, cpu, class, host, event, time);
	if (class->tells == TELLS_WAKING || class->tells == TELLS_WOKEN)
		return wake(states, cpu, class, host, event, time);
	if (class->tells == TELLS_EXIT) {
		states->exited |= class->sort;
		if (cpu->depth && cpu->sorts[cpu->depth - 1] == class->sort)
			leave(states, cpu, host, event, time);
		return 0;
	}
	if (cpu->depth == MAX_NESTED_INTERRUPTS || states->ignored & class->sort)
		return 0;
	states->entered |= class->sort;
	cpu->sorts[cpu->depth] = class->sort;
	interrupt.name = name_interrupt(states, class, event);
	return interrupt.name ? enter(states, cpu, host, event, interrupt, time) : -errno;
}

static enum state_event what_tells(const struct evring_class *class)
{
	const char *event = class->names.event;
	enum span_end end;

	if (evring_interrupt_sort(class, &end))
		return end == SPAN_START ? TELLS_ENTRY : TELLS_EXIT;
	if (evring_scheduler_is_switch(class))
		return TELLS_SWITCH;
	if (strcmp(class->names.provider, "sched") != 0 || !evring_field_ref(class, "pid").field)
		return TELLS_NOTHING;
	if (!strcmp(event, "sched_waking") || !strcmp(event, "sched_wakeup_new"))
		return TELLS_WAKING;
	return strcmp(event, "sched_wakeup") ? TELLS_NOTHING : TELLS_WOKEN;
}

int evring_states_class(struct state_class *class, const struct evring_class *of)
{
	enum span_end end;

	*class = (struct state_class){ .tells = what_tells(of) };
	class->sort = evring_interrupt_sort(of, &end);
	if (!class->tells)
		return 0;
	evring_scheduler_fields(&class->tasks, of);
	class->state = evring_field_ref(of, "prev_state");
	class->woken = evring_field_ref(of, "pid");
	return evring_column_find(&class->name, of,
				  evring_field_ref(of, "vec").field ? "vec" : "name");
}

static bool tells_anything(const struct evring_class *class, const void *unused)
{
	(void)unused;
	return what_tells(class);
}

int evring_states_note_loss(struct task_states *states, const struct evring_event *loss)
{
	return evring_gaps_add(&states->gaps, loss, tells_anything, NULL);
}

int evring_states_mark(struct task_states *states, struct state_mark *mark,
		       const struct evring_activity *activity)
{
	const struct evring_event *start = &activity->start;
	const struct span_rule *rule = activity->kind->rule;
	bool is_wake_up = rule && rule->flags & SPAN_IS_WAKE_UP;
	uint32_t host = activity->class->host;
	struct context *context;
	const struct cpu *cpu;

	mark->key = (struct context_key){ start->has & EVRING_CONTEXT_TID ? start->tid : 0, host,
					  0 };
	if (!states->cpus.count)
		return 0;
	cpu = get_cpu(states, host, start->cpu);
	if (!cpu)
		return -errno;
	mark->key = key_at(cpu, cpu->depth, host, start);
	if (is_wake_up) {
		mark->key.level = 0;
		memcpy(&mark->key.tid, activity->key.id, sizeof(mark->key.tid));
	}
	if (!mark->key.tid)
		return 0;
	context = get_context(states, &mark->key, STATE_RUNNING, activity->begin);
	if (!context)
		return -errno;
	if (!is_wake_up)
		see_running(states, context, activity->begin);
	mark->serial = context->serial;
	memcpy(mark->ns, context->ns, sizeof(mark->ns));
	if (context->state != STATE_RUNNING)
		mark->ns[context->state] += length(context->since, activity->begin);
	return 0;
}

void evring_states_split(struct task_states *states, const struct state_mark *mark,
			 const struct evring_activity *activity, const struct evring_event *stop,
			 struct breakdown *breakdown)
{
	uint64_t left = evring_activity_duration(activity);
	struct context *context = NULL;

	*breakdown = (struct breakdown){};
	if (states->contexts.count)
		context = evring_table_find(&states->contexts, &mark->key, sizeof(mark->key));
	/* An event with a duration comes before what happened during it. */
	if (!mark->key.tid || stop->has & EVRING_HAS_DURATION ||
	    (mark->serial && (!context || context->serial != mark->serial)) ||
	    evring_gaps_touch(&states->gaps, activity->begin, activity->end)) {
		breakdown->ns[STATE_UNKNOWN] = left;
		return;
	}
	if (context && stop->has & EVRING_CONTEXT_TID && stop->tid == mark->key.tid &&
	    !(activity->kind->rule && evring_scheduler_is_switch(stop->class)))
		see_running(states, context, activity->end);
	for (enum task_state state = 0; context && state < STATE_RUNNING; state++) {
		bool goes_on = context->state == state;
		uint64_t ns = context->ns[state] - mark->ns[state];

		ns += goes_on ? length(context->since, activity->end) : 0;
		breakdown->ns[state] = MIN(ns, left);
		left -= breakdown->ns[state];
		if (!ns || state >= NR_BLAMED_STATES)
			continue;
		ns = goes_on ? length(MAX(context->since, activity->begin), activity->end) : 0;
		breakdown->culprits[state] = blame(&context->longest[state], activity->begin,
						   goes_on ? context->culprit : (struct culprit){},
						   ns);
	}
	breakdown->ns[STATE_RUNNING] = left;
}

void evring_states_flush(struct task_states *states, int64_t time)
{
	struct context *context;

	evring_table_for_each(context, &states->contexts)
		change(states, context, context->state, context->state, time);
}

bool evring_states_were_misled(const struct task_states *states)
{
	return (states->gaps.count && states->cpus.count) || states->entered & ~states->exited;
}

void evring_states_rewind(struct task_states *states)
{
	states->ignored |= states->entered & ~states->exited;
	evring_table_clear(&states->contexts, NULL);
	evring_table_clear(&states->cpus, NULL);
}

void evring_states_clear(struct task_states *states)
{
	evring_states_rewind(states);
	evring_table_clear(&states->names, NULL);
	free(states->gaps.spans);
	free(states->scratch.data);
}
