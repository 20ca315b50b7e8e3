/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables "spans" and "loss": a row for each complete activity, and for each report of loss. */
#ifndef EVRING_LIB_ANALYSIS_SPAN_ROWS_H
#define EVRING_LIB_ANALYSIS_SPAN_ROWS_H

#include "analysis/schema.h"
#include "analysis/task_states.h"

enum span_column {
	SPAN_KIND, SPAN_START_NS, SPAN_DURATION_NS, SPAN_HOST, SPAN_CPU, SPAN_TID, SPAN_COMM,
	SPAN_ACTIVITY, SPAN_PARENT, SPAN_SELF_NS, SPAN_ERROR, SPAN_FIELDS,
	SPAN_RUNNING_NS, SPAN_WAITING_NS, SPAN_SLEEPING_NS, SPAN_INTERRUPTS_NS,
	NR_SPAN_COLUMNS
};

/* Valid while it is being given. */
struct span_row {
	const struct evring_activity *activity;
	const struct evring_pairing_class *stop_class;
	const struct evring_event *stop;
	struct breakdown breakdown;
	bool has_breakdown;
};

struct span_rows {
	struct evring_pairing pairing;
	struct task_states states;
	int (*take)(void *user, const struct span_row *row);	/* or NULL, in a first pass */
	void *user;
};

/* As for evring_pairing_init(). */
int evring_span_rows_init(struct span_rows *rows, const struct evring_rules *selection,
			  const struct evring_span_spec *specs);
int evring_span_rows_add(struct span_rows *rows, const struct evring_event *event);
/* While the classes live. A second pass over the same events then allows for the first's loss. */
int evring_span_rows_end_pass(struct span_rows *rows);
void evring_span_rows_clear(struct span_rows *rows);

int evring_schema_of_spans(struct schema *schema);
int evring_schema_of_loss(struct schema *schema);
/* As evring_cell_read() */
bool evring_span_cell(struct cell *cell, const struct span_row *row, enum span_column column,
		      struct evring_buffer *text);
bool evring_loss_cell(struct cell *cell, const struct evring_event *loss,
		      const struct schema_column *column, struct evring_buffer *text);

#endif
