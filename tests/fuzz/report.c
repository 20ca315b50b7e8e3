// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Any sequence of starts, stops, switches and loss gives a report that accounts for them all. */
#include <json.h>
#include <stdlib.h>
#include "model/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct step {
	uint8_t class, pause, cpu, id;
};

#define NR_CLASSES	32
#define SWITCH		0
#define LOSS		1

static struct evring_class *make_class(unsigned int number)
{
	static const char fields[] = "sched_switch\0prev_comm\0\7prev_pid\0\2"
				     "next_comm\0\7next_pid\0\2";
	const uint8_t name[] = { 'a' + number % 5, '\033', 0 };
	const uint8_t level = number % 7 ? EVRING_INFO : EVRING_ERROR;
	char tracepoint[16];

	sprintf(tracepoint, "sched_L%uK0", level);
	return evring_class_new(tracepoint, &(struct evring_raw){
		.header = { .flags = 7, .opcode = number % 3, .level = level },
		.metadata = number == SWITCH ? (const uint8_t *)fields : name,
		.metadata_size = number == SWITCH ? sizeof(fields) - 1 : sizeof(name),
		.nr_activity_ids = number / 3 % 3,
	});
}

/* Return how many starts and stops there were. An event with a duration is both. */
static int64_t feed(struct evring_report *report, const struct step *steps, size_t count)
{
	static struct evring_class *classes[NR_CLASSES];
	struct evring_source source = { .ops = &(struct evring_source_ops){} };
	int64_t ends = 0;
	uint64_t time = 0;

	for (const struct step *step = steps; step < steps + count; step++) {
		unsigned int number = step->class % NR_CLASSES;
		uint8_t ids[32] = { step->id % 4, [16] = step->id / 4 % 4 };
		uint8_t payload[] = { 'a', 0, step->id % 16, 'b', 0, step->id / 16 };
		bool lasts = step->class >= 256 - NR_CLASSES;
		struct evring_event event = {
			.source = &source,
			.class_index = number,
			.has = EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL |
			       EVRING_CONTEXT_TID | (lasts ? EVRING_HAS_DURATION : 0),
			.cpu = step->cpu % 4,
			.tid = step->cpu / 4 % 4,
			.activity_ids = ids,
			.payload = payload,
			.payload_size = number == SWITCH ? sizeof(payload) : 0,
			.duration = 1ULL << step->id % 62,
			.lost = { 1 },
		};

		time += (uint64_t)(step->pause % 8) << step->pause / 8;
		event.time = time;
		event.lost_since = time > step->id ? time - step->id : 0;
		classes[number] = classes[number] ?: make_class(number);
		if (number != LOSS) {
			event.class = classes[number];
			ends += lasts ? 2 : !!event.class->header.opcode;
		}
		if (evring_report_add(report, &event) < 0)
			abort();
	}
	return ends;
}

static void check_balance(const char *text, int64_t ends)
{
	json_object *report = json_tokener_parse(text), *kinds;
	int64_t broken = 0;

	if (!json_object_object_get_ex(report, "kinds", &kinds))
		abort();
	for (size_t i = 0; i < json_object_array_length(kinds); i++) {
		json_object *kind = json_object_array_get_idx(kinds, i);

		ends -= 2 * json_object_get_int64(json_object_object_get(kind, "count")) +
			json_object_get_int64(json_object_object_get(kind, "cut_by_ends")) +
			json_object_get_int64(json_object_object_get(kind, "never_stopped"));
		broken += json_object_get_int64(json_object_object_get(kind, "broken_by_loss"));
	}
	/* Of a broken pair, one end is there or both. */
	if (ends < broken || ends > 2 * broken)
		abort();
	json_object_put(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int flags = size % 2 ? 0 : EVRING_PRINT_JSON;
	struct evring_report *report = evring_report_new(size % 5, flags);
	size_t text_size;
	int64_t ends;
	FILE *file;
	char *text;

	do {
		ends = feed(report, (const struct step *)data, size / sizeof(struct step));
	} while (evring_report_end_pass(report) > 0);
	file = open_memstream(&text, &text_size);
	if (evring_report_write(report, file) || fclose(file) || strchr(text, '\033'))
		abort();
	if (flags)
		check_balance(text, ends);
	free(text);
	evring_report_free(report);
	return 0;
}
