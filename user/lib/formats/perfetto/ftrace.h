/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The scheduler's events in the form from which Perfetto draws CPUs and thread states. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_FTRACE_H
#define EVRING_LIB_FORMATS_PERFETTO_FTRACE_H

#include "formats/perfetto/writer.h"
#include "model/field_ref.h"

#define PERFETTO_SCHED_FIELDS 7

/* Where the events of a class have what Perfetto needs. */
struct perfetto_sched {
	enum { PERFETTO_NOT_SCHED, PERFETTO_SWITCH, PERFETTO_WAKING } kind;
	struct evring_field_ref fields[PERFETTO_SCHED_FIELDS];
};

/* This also writes what must precede such events. */
void evring_perfetto_sched_init(struct perfetto_writer *writer, struct perfetto_sched *sched,
				const struct evring_class *class);
/* Return false if @event cannot take this form. */
bool evring_perfetto_put_sched(struct perfetto_writer *writer, const struct perfetto_sched *sched,
			       const struct evring_event *event, uint64_t time);
/* Raise Perfetto's own warning that a CPU has lost events. */
void evring_perfetto_put_cpu_loss(struct perfetto_writer *writer, const struct evring_event *event);

#endif
