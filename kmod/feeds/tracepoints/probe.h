/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A probe is one session's hold on one of the kernel's events. The kernel has a record for each
 * hit, whose fields are copied into the payload. There are several ways to come by that record,
 * and a probe takes the cheapest that can serve its event.
 */
#ifndef _EVRING_TRACEPOINTS_PROBE_H
#define _EVRING_TRACEPOINTS_PROBE_H

#include <linux/trace_events.h>
#include "control/session.h"
#include "feeds/user_events.h"
#include "write/scratch.h"
#include "write/write.h"

#define evring_copy_bytes	evring_copy
#define evring_text_size	__evring_narrow_length
#include <shared/tracepoint.h>

#define EVRING_MAX_VARYING 6

struct evring_probe {
	struct evring_class *class;
	struct evring_origin origin;		/* what its hits have in common */
	struct evring_tracepoint_field *fields;
	unsigned int nr_fields;
	unsigned int subject_offset;		/* in the record, or 0 */
	struct evring_user_events *user_events;	/* if its records hold EventHeader events */
	unsigned int event_offset;		/* of those */

	const char *system, *name;
	u32 id;					/* in tracefs */
	/* NULL for an event that was made at run time, or whose module has gone. */
	struct trace_event_call *call;
	struct trace_event_file *held;		/* keeps a dynamic event from being removed */
	struct list_head link;

	/* While it is attached */
	const struct evring_way *way;
	struct evring_callers callers;
	struct hlist_node way_link;
	void *way_data;

	/* See builder.c */
	struct trace_event_call stand_in;
	unsigned int fixed_size, nr_varying;	/* bytes in every payload; fields that add more */
	const struct evring_tracepoint_field *varying[EVRING_MAX_VARYING];
};

/**
 * struct evring_way - a way to the kernel's events
 * @attach: start to write the probe's hits. After an error, the next way is tried.
 * @is_undisturbed: whether every hit has reached the probe, if that can be in doubt; or NULL.
 * @detach: stop. Hits may be under way until tracepoint_synchronize_unregister().
 * @tidy: after that, free what no attached probe needs. It may be NULL.
 *
 * All are called with evring_lock held.
 */
struct evring_way {
	int (*attach)(struct evring_probe *probe);
	bool (*is_undisturbed)(const struct evring_probe *probe);
	void (*detach)(struct evring_probe *probe);
	void (*tidy)(void);
};

extern const struct evring_way evring_direct_way, evring_syscall_way, evring_builder_way,
	evring_instance_way;

/* The event's tracepoint, if TRACE_EVENT() defined it; or NULL. */
static inline struct tracepoint *evring_probe_tracepoint(const struct evring_probe *probe)
{
	return probe->call && probe->call->flags & TRACE_EVENT_FL_TRACEPOINT ? probe->call->tp :
									       NULL;
}

/* Return the size of the @payload, of at most EVRING_SCRATCH_SIZE, for @record; or -1. */
static __always_inline long evring_probe_payload(const struct evring_probe *probe,
						 const void *record, size_t size, u8 *payload)
{
	return evring_tracepoint_payload(probe->fields, probe->nr_fields, false, record, size,
					 payload, EVRING_SCRATCH_SIZE);
}

static __always_inline pid_t evring_probe_subject(const struct evring_probe *probe,
						  const void *record)
{
	return probe->subject_offset ? evring_load(record + probe->subject_offset, 4, false) : 0;
}

/* With preemption disabled. @record is the caller's own. */
void evring_probe_write(const struct evring_probe *probe, const void *record, size_t size,
			const struct evring_origin *origin);

/* Leave the function at @start, and @nr_beyond of its callers, out of the probe's stacks. */
void evring_probe_hide_callers(struct evring_probe *probe, const void *start,
			       unsigned int nr_beyond);

/* What describes an event to evring_probe_create(), which takes @fields in any case. */
struct evring_probe_request {
	const char *tracepoint;
	const u8 *metadata;			/* NULL if it carries EventHeader events */
	u16 metadata_size;
	struct evring_tracepoint_field *fields;
	unsigned int nr_fields;
	unsigned int event_offset;
	bool skip_own;
};

/* Both with evring_lock held. The first leaves @id, @call and @held to the caller. */
struct evring_probe *evring_probe_create(struct evring_session *session,
					 const struct evring_probe_request *request);
void evring_probe_free(struct evring_probe *probe);

/*
 * For checking other ways: have @hit call the event's own builder, and return the size of the
 * payload that this gives, or an error. With evring_lock held.
 */
long evring_builder_sample(struct evring_probe *probe,
			   void (*hit)(void *function, void *data, unsigned int number),
			   unsigned int number, u8 *payload);
void evring_builder_exit(void);

#endif
