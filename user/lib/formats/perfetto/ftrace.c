// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/perfetto/ftrace.h"
#include "linux/scheduler.h"

/* Perfetto rejects a whole trace for a higher number. */
#define MAX_CPUS	1024
#define PACKET_BOUND	(192 + 2 * PERFETTO_COMM_ROOM)

enum { COMM, PID, PRIO, STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO, TARGET_CPU = STATE };

static const char *const field_names[][PERFETTO_SCHED_FIELDS + 1] = {
	[PERFETTO_SWITCH] = { "prev_comm", "prev_pid", "prev_prio", "prev_state",
			      "next_comm", "next_pid", "next_prio" },
	[PERFETTO_WAKING] = { "comm", "pid", "prio", "target_cpu" },
};

/* Without a release, Perfetto reads prev_state as Linux 4.4 meant it. */
static void put_release(struct perfetto_writer *writer)
{
	Evring__Pb__Utsname utsname = EVRING__PB__UTSNAME__INIT;
	Evring__Pb__System system = EVRING__PB__SYSTEM__INIT;
	Evring__Pb__Packet packet = PERFETTO_PACKET;

	utsname.sysname = "Linux";
	utsname.release = "4.14.0 or later";
	system.utsname = &utsname;
	packet.system_info = &system;
	evring_perfetto_put(writer, &packet, 0);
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

static void put_bundle(struct perfetto_writer *writer, uint32_t cpu, Evring__Pb__Ftrace *ftrace)
{
	Evring__Pb__Bundle bundle = EVRING__PB__BUNDLE__INIT;
	Evring__Pb__Packet packet = PERFETTO_PACKET;

	bundle.cpu = cpu;
	bundle.event = ftrace;
	bundle.has_lost_events = !ftrace;
	bundle.lost_events = true;
	packet.ftrace_events = &bundle;
	evring_perfetto_put(writer, &packet, PACKET_BOUND);
}

bool evring_perfetto_put_sched(struct perfetto_writer *writer, const struct perfetto_sched *sched,
			       const struct evring_event *event, uint64_t time)
{
	struct evring_value values[PERFETTO_SCHED_FIELDS];
	Evring__Pb__Ftrace ftrace = EVRING__PB__FTRACE__INIT;
	Evring__Pb__Switch change = EVRING__PB__SWITCH__INIT;
	Evring__Pb__Waking waking = EVRING__PB__WAKING__INIT;
	char comms[2][PERFETTO_COMM_ROOM];

	if (!has_cpu(event))
		return false;
	evring_field_refs_read(sched->fields, PERFETTO_SCHED_FIELDS, event, values);

	ftrace.timestamp = time;
	evring_perfetto_comm(comms[0], values[COMM].data, values[COMM].size);
	if (sched->kind == PERFETTO_SWITCH) {
		change.prev_comm = comms[0];
		change.prev_pid = values[PID].s;
		change.prev_prio = values[PRIO].s;
		change.prev_state = values[STATE].s;
		change.next_comm = evring_perfetto_comm(comms[1], values[NEXT_COMM].data,
							values[NEXT_COMM].size);
		change.next_pid = values[NEXT_PID].s;
		change.next_prio = values[NEXT_PRIO].s;
		ftrace.pid = change.prev_pid;
		ftrace.sched_switch = &change;
	} else {
		waking.comm = comms[0];
		waking.pid = values[PID].s;
		waking.prio = values[PRIO].s;
		waking.target_cpu = values[TARGET_CPU].s;
		ftrace.pid = event->has & EVRING_CONTEXT_TID && event->tid > 0 ? event->tid : 0;
		ftrace.sched_waking = &waking;
	}
	put_bundle(writer, event->cpu, &ftrace);
	return true;
}

void evring_perfetto_put_cpu_loss(struct perfetto_writer *writer, const struct evring_event *event)
{
	if (has_cpu(event))
		put_bundle(writer, event->cpu, NULL);
}
