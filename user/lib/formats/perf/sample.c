// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The fields of samples, in the order that perf_event_open(2) gives. */
#include "formats/perf/file.h"

#define FORMAT_LOST (1U << 4)	/* not in the headers of kernels before 6.0 */

#define TRAILER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |		\
			PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of(uint64_t fields)
{
	return sizeof(uint64_t) * __builtin_popcountll(fields);
}

/* All attributes of a file keep the id at the same place. */
static struct perf_attr *find_attr(const struct perf_description *description,
				   const struct perf_record *record)
{
	struct perf_attr *attr = description->attrs;
	struct evring_bytes body = record->body;
	uint64_t fields = attr ? attr->sample_type : 0;
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t id;

	if (!attr || !attr->next || (record->type != PERF_RECORD_SAMPLE && !attr->sample_id_all))
		return attr;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		fields = 0;
	else if (!(fields & PERF_SAMPLE_ID))
		return NULL;
	evring_take(&body, record->type == PERF_RECORD_SAMPLE ? size_of(fields & before) :
			 body.left - sizeof(id) - size_of(fields & after));
	id = evring_take_number(&body, sizeof(id));
	return body.overrun ? NULL : evring_perf_find_attr(description, id);
}

static uint64_t take_if(struct evring_bytes *body, uint64_t present, size_t size)
{
	return present ? evring_take_number(body, size) : 0;
}

static struct evring_bytes take_array(struct evring_bytes *body, uint64_t count, size_t unit)
{
	/* No record is so large, and the product cannot overflow. */
	size_t size = (count > UINT16_MAX ? UINT16_MAX + 1 : count) * unit;
	const uint8_t *data = evring_take(body, size);

	return (struct evring_bytes){ data, data ? size : 0, body->big_endian, false };
}

static void skip_counters(struct evring_bytes *body, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? evring_take_number(body, 8) : 1;

	evring_take(body, size_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					  PERF_FORMAT_TOTAL_TIME_RUNNING)));
	take_array(body, count, 8 + size_of(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

bool evring_perf_parse_sample(const struct perf_description *description,
			      const struct perf_record *record, struct perf_sample *sample)
{
	struct perf_attr *attr = find_attr(description, record);
	struct evring_bytes body = record->body;
	uint64_t fields;

	if (!attr)
		return false;
	fields = attr->sample_type;
	if (record->type == PERF_RECORD_SAMPLE) {
		take_if(&body, fields & PERF_SAMPLE_IDENTIFIER, 8);
	} else {
		fields &= attr->sample_id_all ? TRAILER_FIELDS : 0;
		evring_take(&body, body.left - size_of(fields));
	}
	*sample = (struct perf_sample){ .attr = attr, .fields = fields };
	sample->ip = take_if(&body, fields & PERF_SAMPLE_IP, 8);
	sample->pid = take_if(&body, fields & PERF_SAMPLE_TID, 4);
	sample->tid = take_if(&body, fields & PERF_SAMPLE_TID, 4);
	sample->time = take_if(&body, fields & PERF_SAMPLE_TIME, 8);
	take_if(&body, fields & PERF_SAMPLE_ADDR, 8);
	take_if(&body, fields & PERF_SAMPLE_ID, 8);
	take_if(&body, fields & PERF_SAMPLE_STREAM_ID, 8);
	sample->cpu = take_if(&body, fields & PERF_SAMPLE_CPU, 4);
	take_if(&body, fields & PERF_SAMPLE_CPU, 4);
	sample->period = fields & PERF_SAMPLE_PERIOD ? evring_take_number(&body, 8) : attr->period;
	if (fields & PERF_SAMPLE_READ)
		skip_counters(&body, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_array(&body, evring_take_number(&body, 8), 8);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = take_array(&body, evring_take_number(&body, 4), 1);
	sample->unread = body.left;
	return !body.overrun;
}
