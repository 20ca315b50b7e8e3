/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event's fields as Perfetto's debug annotations. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_ANNOTATIONS_H
#define EVRING_LIB_FORMATS_PERFETTO_ANNOTATIONS_H

#include "formats/perfetto/writer.h"
#include "model/source.h"

/* An event with more values is written without its fields. Perfetto takes 256 MiB a packet. */
#define PERFETTO_MAX_VALUES	(1 << 20)

/* The annotations that stand for what is not a field. */
enum perfetto_label {
	PERFETTO_CPU, PERFETTO_LEVEL, PERFETTO_OPCODE, PERFETTO_ACTIVITY, PERFETTO_RELATED,
	PERFETTO_SUBSTREAM, PERFETTO_STACK, PERFETTO_TRAILER, PERFETTO_STOP, PERFETTO_STOP_EVENT,
	PERFETTO_STOP_TID, PERFETTO_REASON, PERFETTO_NAMES, PERFETTO_LABELS
};

/* Starts zeroed, but for @writer. */
struct perfetto_annotations {
	struct perfetto_writer *writer;
	uint64_t labels[PERFETTO_LABELS];
	struct evring_buffer bytes;	/* of the next event, encoded; free() its data */
	uint32_t dropped;
};

/* Each adds to @bytes. @iids has the name of each field. */
void evring_perfetto_annotate_event(struct perfetto_annotations *annotations,
				    const struct evring_event *event, const uint64_t *iids,
				    bool with_opcode);
/* The same within one, so that they do not hide those of the slice's start. */
void evring_perfetto_annotate_stop(struct perfetto_annotations *annotations,
				   const struct evring_event *event, const uint64_t *iids,
				   bool with_tid);
void evring_perfetto_annotate_loss(struct perfetto_annotations *annotations,
				   const struct evring_event *event);
void evring_perfetto_annotate_reason(struct perfetto_annotations *annotations, const char *reason);

#endif
