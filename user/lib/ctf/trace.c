// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A trace's channels, classes and files, in memory. */
#include <stdlib.h>
#include <sys/param.h>
#include "base/array.h"
#include "base/error.h"
#include "ctf/trace.h"

const char *evring_loss_name(enum evring_loss cause)
{
	static const char *const names[EVRING_LOSS_SLOTS] = {
		[EVRING_LOSS_FULL] = "full",
		[EVRING_LOSS_TOO_BIG] = "too_big",
		[EVRING_LOSS_CONTEXT] = "context",
		[EVRING_LOSS_FROZEN] = "frozen",
		[EVRING_LOSS_OVERWRITTEN] = "overwritten",
		[EVRING_LOSS_IO] = "io",
		[EVRING_LOSS_NETWORK] = "network",
		[EVRING_LOSS_DELETED] = "deleted",
	};

	return (unsigned int)cause < EVRING_LOSS_SLOTS ? names[cause] : NULL;
}

int evring_ctf_set_text(char **string, const char *text)
{
	char *copy = text ? strdup(text) : NULL;

	if (text && !copy)
		return evring_no_memory();
	free(*string);
	*string = copy;
	return 0;
}

int evring_ctf_add_channel(struct ctf_trace *trace, const struct ctf_channel *channel)
{
	struct ctf_channel *copy;

	if (trace->nr_channels == CTF_MAX_CHANNELS)
		return evring_fail(E2BIG, "a trace holds at most %d channels", CTF_MAX_CHANNELS);
	if (evring_array_grow(&trace->channels, trace->nr_channels, sizeof(*copy)))
		return -ENOMEM;
	copy = &trace->channels[trace->nr_channels++];
	*copy = *channel;
	copy->name = NULL;
	copy->host = NULL;
	copy->by_id = NULL;
	copy->nr_ids = 0;
	copy->wall_clock = (struct evring_wall_clock){};
	if (evring_ctf_set_text(&copy->name, channel->name ?: "") ||
	    evring_ctf_set_text(&copy->host, channel->host))
		return -ENOMEM;
	return (int)trace->nr_channels - 1;
}

static int make_slot(struct ctf_trace *trace, struct ctf_channel *channel, uint32_t id)
{
	if (id == EVRING_ID_MARKER || (id == CTF_ID_LOSS && channel->converted))
		return evring_fail(EINVAL, "a class has the id of a marker");
	if (id < channel->nr_ids)
		return channel->by_id[id] ? evring_fail(EINVAL, "two classes have id %u", id) : 0;
	if (id - channel->nr_ids >= CTF_MAX_IDS - trace->nr_ids)
		return evring_fail(E2BIG, "a trace holds at most %d classes", CTF_MAX_IDS);
	for (; channel->nr_ids <= id; trace->nr_ids++) {
		if (evring_array_grow(&channel->by_id, channel->nr_ids, sizeof(struct ctf_class *)))
			return -ENOMEM;
		channel->by_id[channel->nr_ids++] = NULL;
	}
	return 0;
}

static struct ctf_shape shape_of(const struct ctf_class *class)
{
	const struct ctf_hop *hops = class->hops;
	size_t before = class->ids_size + hops->skip;

	if (class->big_endian || before > INT16_MAX || hops->unit == CTF_HOP_TERMINATED)
		return (struct ctf_shape){};
	if (!hops->unit)
		return (struct ctf_shape){ before < sizeof(uint16_t) ? 0 : before, 0, 0 };
	if (hops[1].unit || hops[1].skip > UINT16_MAX)
		return (struct ctf_shape){};
	return (struct ctf_shape){ before + sizeof(uint16_t) + hops[1].skip, before, hops->unit };
}

/* Plan how to find the end of a payload in a few hops, unless it has arrays of varying parts. */
static int plan_hops(struct ctf_class *described)
{
	const struct evring_class *class = described->class;
	struct ctf_hop *hop = calloc(class->nr_fields + 1, sizeof(*hop));

	if (!hop)
		return evring_no_memory();
	described->ids_size = (size_t)class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	described->big_endian = evring_is_big_endian(&class->header);
	described->hops = hop;
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		unsigned int unit = evring_unit_size(field->encoding);
		bool fixed = evring_is_fixed(field->encoding);

		if (field->array && !fixed) {
			free(described->hops);
			described->hops = NULL;
			return 0;
		}
		if (fixed && field->array != EVENTHEADER_VAR_ARRAY)
			hop->skip += (size_t)unit * (field->count ?: 1);
		else if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8)
			hop++->unit = CTF_HOP_TERMINATED;
		else if (unit)
			hop++->unit = unit;
	}
	described->shape = shape_of(described);
	described->is_plain = !(class->flags & (EVRING_CLASS_EXTENSIONS | EVRING_CLASS_TRAILER));
	return 0;
}

int evring_ctf_add_class(struct ctf_trace *trace, const struct evring_class_entry *entry,
			 size_t size)
{
	struct evring_class *class = evring_class_from_entry(entry, size);
	struct ctf_class *added;
	int err;

	if (!class)
		return errno == ENOMEM ? -ENOMEM : -EINVAL;
	if (entry->channel >= trace->nr_channels)
		err = evring_fail(EINVAL, "a class belongs to unknown channel %u", entry->channel);
	else if (trace->class_bytes + entry->size > CTF_MAX_CLASS_BYTES)
		err = evring_fail(E2BIG, "a trace holds at most %d MiB of classes",
				  CTF_MAX_CLASS_BYTES >> 20);
	else
		err = make_slot(trace, &trace->channels[entry->channel], entry->id);
	if (!err)
		err = evring_array_grow(&trace->classes, trace->nr_classes,
					sizeof(struct ctf_class *));
	added = err ? NULL : calloc(1, sizeof(*added) + entry->size);
	if (!added) {
		free(class);
		if (err)
			return err;
		return evring_no_memory();
	}
	added->class = class;
	added->entry = memcpy(added + 1, entry, entry->size);
	added->index = trace->nr_classes;
	trace->classes[trace->nr_classes++] = added;
	trace->channels[entry->channel].by_id[entry->id] = added;
	trace->class_bytes += entry->size;
	return plan_hops(added);
}

int evring_ctf_print_classes(const void *data, FILE *out)
{
	const struct ctf_trace *trace = data;

	for (uint32_t i = 0; i < trace->nr_classes; i++)
		fwrite(trace->classes[i]->entry, trace->classes[i]->entry->size, 1, out);
	return 0;
}

int evring_ctf_add_step(struct ctf_trace *trace, uint32_t channel, struct evring_clock_step step)
{
	int err;

	if (trace->nr_steps == EVRING_MAX_TRACE_STEPS)
		return evring_fail(E2BIG, "a trace holds at most %d steps of the wall clock; %s",
				   EVRING_MAX_TRACE_STEPS, "split it, or have the clock slewed");
	err = evring_wall_clock_add(&trace->channels[channel].wall_clock, step);
	trace->nr_steps += !err;
	return err;
}

int64_t evring_ctf_first_offset(const struct ctf_trace *trace)
{
	const struct ctf_channel *first = trace->channels;

	if (!trace->nr_channels || first->converted || !first->wall_clock.count)
		return trace->epoch_offset;
	return evring_wall_clock_offset(&first->wall_clock, trace->earliest);
}

void evring_ctf_bound_steps(const struct ctf_trace *trace, uint64_t shift,
			    struct evring_source *source)
{
	for (uint32_t i = 0; i < trace->nr_channels; i++) {
		const struct evring_wall_clock *clock = &trace->channels[i].wall_clock;

		for (uint32_t n = 0; n < clock->count; n++) {
			int64_t offset = (int64_t)(clock->steps[n].epoch_offset - shift);

			if (!source->stepped) {
				source->least_offset = source->epoch_offset;
				source->most_offset = source->epoch_offset;
			}
			source->stepped = true;
			source->least_offset = MIN(source->least_offset, offset);
			source->most_offset = MAX(source->most_offset, offset);
		}
	}
}

int evring_ctf_add_file(struct ctf_trace *trace, const struct ctf_file *file)
{
	if (evring_array_grow(&trace->files, trace->nr_files, sizeof(*file)))
		return -ENOMEM;
	trace->files[trace->nr_files++] = *file;
	return 0;
}

void evring_ctf_trace_release(struct ctf_trace *trace)
{
	for (uint32_t i = 0; i < trace->nr_classes; i++) {
		free(trace->classes[i]->class);
		free(trace->classes[i]->hops);
		free(trace->classes[i]);
	}
	for (uint32_t i = 0; i < trace->nr_channels; i++) {
		free(trace->channels[i].name);
		free(trace->channels[i].host);
		free(trace->channels[i].by_id);
		free(trace->channels[i].wall_clock.steps);
	}
	free(trace->classes);
	free(trace->channels);
	free(trace->files);
	free(trace->incomplete);
	free(trace->host);
	free(trace->kernel);
	explicit_bzero(&trace->seal, sizeof(trace->seal));
}

size_t evring_ctf_context_size(uint32_t has)
{
	size_t id_size = has & CTF_WIDE_IDS ? 8 : 4;

	return (has & EVRING_CONTEXT_TID ? id_size : 0) + (has & EVRING_CONTEXT_PID ? id_size : 0) +
	       (has & EVRING_CONTEXT_COMM ? EVRING_COMM_SIZE : 0) +
	       (has & EVRING_CONTEXT_IRQ ? 1 : 0) + (has & EVRING_CONTEXT_PREEMPT ? 1 : 0) +
	       (has & EVRING_CONTEXT_STACK ? 2 : 0) + (has & EVRING_HAS_DURATION ? 8 : 0) +
	       (has & EVRING_HAS_SUBSTREAM ? 8 : 0);
}

const char *evring_ctf_file_name(const struct ctf_file *file, char name[CTF_NAME_SIZE])
{
	snprintf(name, CTF_NAME_SIZE, "channel%u_cpu%u", file->channel, file->cpu);
	return name;
}

bool evring_ctf_parse_file_name(const char *name, struct ctf_file *file)
{
	char canonical[CTF_NAME_SIZE];

	*file = (struct ctf_file){};
	return sscanf(name, "channel%5u_cpu%5u", &file->channel, &file->cpu) == 2 &&
	       !strcmp(name, evring_ctf_file_name(file, canonical));
}
