// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "formats/perfetto/ftrace.h"
#include "linux/scheduler.h"

/* Perfetto rejects a whole trace for a higher number. */
#define MAX_CPUS	1024

/* Perfetto numbers them from 1 in this order, but for a waking's CPU. */
enum { COMM, PID, PRIO, STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO, TARGET_CPU = STATE };

#define WAKING_TARGET_CPU 5

static const char *const field_names[][PERFETTO_SCHED_FIELDS + 1] = {
	[PERFETTO_SWITCH] = { "prev_comm", "prev_pid", "prev_prio", "prev_state",
			      "next_comm", "next_pid", "next_prio" },
	[PERFETTO_WAKING] = { "comm", "pid", "prio", "target_cpu" },
};

/* Without a release, Perfetto reads prev_state as Linux 4.4 meant it. */
static void put_release(struct perfetto_writer *writer)
{
	struct evring_buffer *out = perfetto_begin(writer);
	size_t system = wire_open(out, PACKET_SYSTEM), utsname = wire_open(out, SYSTEM_UTSNAME);

	wire_text(out, UTSNAME_SYSTEM, "Linux", sizeof("Linux"));
	wire_text(out, UTSNAME_RELEASE, "4.14.0 or later", sizeof("4.14.0 or later"));
	wire_close(out, utsname);
	wire_close(out, system);
	evring_perfetto_end(writer);
}

void evring_perfetto_sched_init(struct perfetto_writer *writer, struct perfetto_sched *sched,
				const struct evring_class *class)
{
	*sched = (struct perfetto_sched){};
	if (evring_scheduler_is_switch(class))
		sched->kind = PERFETTO_SWITCH;
	else if (!strcmp(class->names.provider, "sched") &&
		 !strcmp(class->names.event, "sched_waking"))
		sched->kind = PERFETTO_WAKING;

	for (int i = 0; field_names[sched->kind][i]; i++) {
		sched->fields[i] = evring_field_ref(class, field_names[sched->kind][i]);
		if (!sched->fields[i].field)
			sched->kind = PERFETTO_NOT_SCHED;
	}
	if (sched->kind == PERFETTO_SWITCH)
		put_release(writer);
}

static bool has_cpu(const struct evring_event *event)
{
	return event->has & EVRING_HAS_CPU && event->cpu < MAX_CPUS;
}

static void put_fields(struct evring_buffer *out, const struct perfetto_sched *sched,
		       const struct evring_value *values)
{
	bool is_switch = sched->kind == PERFETTO_SWITCH;
	size_t fields = wire_open(out, is_switch ? FTRACE_SWITCH : FTRACE_WAKING);

	for (int i = 0; field_names[sched->kind][i]; i++)
		if (i == COMM || i == NEXT_COMM)
			wire_text(out, i + 1, values[i].data,
				  MIN(values[i].size, EVRING_COMM_SIZE));
		else if (i == STATE && is_switch)
			wire_number(out, i + 1, values[i].s);
		else
			wire_number(out, i == TARGET_CPU ? WAKING_TARGET_CPU : i + 1,
				    (int32_t)values[i].s);
	wire_close(out, fields);
}

bool evring_perfetto_put_sched(struct perfetto_writer *writer, const struct perfetto_sched *sched,
			       const struct evring_event *event, uint64_t time)
{
	int64_t tid = event->has & EVRING_CONTEXT_TID && event->tid > 0 ? event->tid : 0;
	struct evring_value values[PERFETTO_SCHED_FIELDS];
	struct evring_buffer *out;
	size_t bundle, ftrace;

	if (!has_cpu(event))
		return false;
	evring_field_refs_read(sched->fields, PERFETTO_SCHED_FIELDS, event, values);
	out = perfetto_begin(writer);
	bundle = wire_open(out, PACKET_FTRACE);
	wire_number(out, BUNDLE_CPU, event->cpu);
	ftrace = wire_open(out, BUNDLE_EVENT);
	wire_number(out, FTRACE_TIME, time);
	wire_number(out, FTRACE_PID,
		    (uint32_t)(sched->kind == PERFETTO_SWITCH ? values[PID].s : tid));
	put_fields(out, sched, values);
	wire_close(out, ftrace);
	wire_close(out, bundle);
	evring_perfetto_end(writer);
	return true;
}

void evring_perfetto_put_cpu_loss(struct perfetto_writer *writer, const struct evring_event *event)
{
	struct evring_buffer *out;
	size_t bundle;

	if (!has_cpu(event))
		return;
	out = perfetto_begin(writer);
	bundle = wire_open(out, PACKET_FTRACE);
	wire_number(out, BUNDLE_CPU, event->cpu);
	wire_number(out, BUNDLE_HAS_LOSS, true);
	wire_close(out, bundle);
	evring_perfetto_end(writer);
}
