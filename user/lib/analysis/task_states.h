/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each task was doing, from the events of the scheduler and of interrupts. */
#ifndef EVRING_LIB_ANALYSIS_TASK_STATES_H
#define EVRING_LIB_ANALYSIS_TASK_STATES_H

#include "analysis/pairing.h"
#include "linux/scheduler.h"

enum task_state {
	STATE_WAITING,		/* for a CPU */
	STATE_SLEEPING,
	STATE_INTERRUPTED,
	STATE_UNKNOWN,
	STATE_RUNNING,
	NR_STATES
};

/* The states before this one have someone else to blame. */
#define NR_BLAMED_STATES STATE_UNKNOWN

/* Who had the CPU, woke the task, or interrupted it. */
struct culprit {
	const char *name;	/* NULL if unknown. Equal names have one address */
	int64_t tid;		/* 0 for an interrupt */
};

/* Where an activity's time went. Each culprit is that of the state's longest stretch. */
struct breakdown {
	uint64_t ns[NR_STATES];
	struct culprit culprits[NR_BLAMED_STATES];
};

/* A task, or a level of interrupts on a CPU, which is timed as if it were one. */
struct context_key {
	int64_t tid;		/* or -1 less the CPU */
	uint32_t host, level;
};

/* What an open activity keeps. Zeroed, it stands for a task that nothing was known of. */
struct state_mark {
	struct context_key key;
	uint64_t serial;
	uint64_t ns[STATE_RUNNING];
};

enum state_event {
	TELLS_NOTHING,
	TELLS_SWITCH,
	TELLS_WAKING,
	TELLS_WOKEN,
	TELLS_ENTRY,
	TELLS_EXIT
};

struct state_class {
	enum state_event tells;
	struct evring_task_fields tasks;
	struct evring_field_ref state, woken;
	struct evring_column name;		/* of an interrupt */
	uint32_t sort;				/* likewise */
};

/* Starts zeroed. */
struct task_states {
	struct evring_table contexts, cpus, names;
	uint64_t last_serial;
	bool has_switches, has_wake_ups, has_wakers;
	uint32_t entered, exited, ignored;	/* sorts of interrupts */
	struct gaps gaps;
	struct evring_buffer scratch;

	/* If it is set, this is told of each stretch that ends. */
	void (*observe)(void *observer, const struct context_key *key, enum task_state state,
			int64_t begin, int64_t end, struct culprit culprit);
	void *observer;
};

int evring_states_class(struct state_class *class, const struct evring_class *of);
/* For an event whose class tells something. Call this before pairing it. */
int evring_states_add(struct task_states *states, const struct state_class *class, uint32_t host,
		      const struct evring_event *event);
int evring_states_note_loss(struct task_states *states, const struct evring_event *loss);
/* Tell the observer of the stretches that are under way at @time. */
void evring_states_flush(struct task_states *states, int64_t time);
/* Whether the pass met loss, or interrupts with no recorded exits. A second allows for that. */
bool evring_states_were_misled(const struct task_states *states);
/* Forget the tasks, to go through the same events again. The culprits' names stay. */
void evring_states_rewind(struct task_states *states);
void evring_states_clear(struct task_states *states);

/* When @activity starts. It is about the task that starts it, or that it wakes. */
int evring_states_mark(struct task_states *states, struct state_mark *mark,
		       const struct evring_activity *activity);
/* When it stops. What is called running is so only if the trace @has_switches in the end. */
void evring_states_split(struct task_states *states, const struct state_mark *mark,
			 const struct evring_activity *activity, const struct evring_event *stop,
			 struct breakdown *breakdown);

#endif
