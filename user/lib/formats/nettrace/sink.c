// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events of any format as NetTrace's. */
#include "base/error.h"
#include "base/sorter.h"
#include "formats/foreign.h"
#include "formats/nettrace/encode.h"
#include "formats/nettrace/nettrace.h"
#include "formats/nettrace/writer.h"
#include "model/class_map.h"

#define KEPT_PARTS	(EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL | \
			 EVRING_HAS_DURATION | EVRING_CONTEXT_TID | EVRING_CONTEXT_PID | \
			 EVRING_CONTEXT_STACK | EVRING_DROPPED_HOST)
/* For types whose own id is taken. The ids after these mean something to readers. */
#define FIRST_SPARE_ID	0x8000
#define LAST_SPARE_ID	0xfff0
/* The file starts with its first event's pid, so this many reports of loss can wait for that. */
#define MAX_EARLY_LOSS	4096

/* An event with a duration is a START and a STOP. If it has an opcode to keep, it is TIMED. */
enum role { WHOLE, TIMED, START, STOP, NR_ROLES };

/* The metadata ids of a class, by role, level and process. */
struct variants {
	uint32_t id[NR_ROLES][2][2];
};

struct loss {
	uint64_t time, count;
	uint32_t cpu;
};

struct nettrace_sink {
	struct evring_sink sink;
	struct nettrace_writer writer;
	struct nettrace_encoder encoder;
	struct evring_class_map variants;
	struct evring_table types, taken_ids, spare_ids;
	uint32_t nr_types, nr_notes;
	uint32_t pid;			/* the file's */
	uint64_t time, nr_activities;
	struct evring_sorter stops;
	struct loss early[MAX_EARLY_LOSS];
	unsigned int nr_early;
	bool has_epoch, has_host;
	char incomplete[EVRING_ERROR_SIZE];	/* what the file says so far */
};

struct stop {
	struct nettrace_header header;
	int32_t pid;			/* the payload, if it has one */
};

/* Readers tell types apart by provider, in either case, and by id and version. */
struct identity {
	char provider[EVENTHEADER_NAME_MAX];
	uint16_t id, version;
};

static int take_id(struct nettrace_sink *net, const struct evring_class *class)
{
	struct eventheader header = evring_class_header(class);
	struct identity identity = { .id = header.id, .version = header.version };
	uint16_t *nr_spares;

	for (size_t i = 0; class->names.provider[i]; i++)
		identity.provider[i] = (char)tolower((unsigned char)class->names.provider[i]);
	nr_spares = evring_table_get(&net->spare_ids, identity.provider, strlen(identity.provider),
				     sizeof(*nr_spares), "providers");
	if (!nr_spares)
		return -errno;
	while (evring_table_find(&net->taken_ids, &identity, sizeof(identity))) {
		identity.id = FIRST_SPARE_ID + (*nr_spares)++;
		if (identity.id > LAST_SPARE_ID)
			return evring_fail(E2BIG, "%s has too many kinds of event; select with -e",
					   class->names.provider);
		net->sink.dropped |= header.id ? EVRING_DROPPED_IDS : 0;
	}
	if (!evring_table_get(&net->taken_ids, &identity, sizeof(identity), 0, "kinds of event"))
		return -errno;
	return identity.id;
}

static enum role role_of(const struct evring_event *event)
{
	if (!(event->has & EVRING_HAS_DURATION) || !event->duration)
		return WHOLE;
	return event->class->header.opcode ? TIMED : START;
}

static uint32_t extras_of(enum role role, bool with_pid)
{
	return (role == TIMED ? EVRING_HAS_DURATION : 0) | (with_pid ? EVRING_CONTEXT_PID : 0);
}

/* Build a metadata record, with zeros for its id. Return the place of the event id. */
static size_t describe(struct nettrace_sink *net, const struct evring_class *class, enum role role,
		       bool with_level, bool with_pid)
{
	struct eventheader header = evring_class_header(class);
	struct nettrace_encoder *encoder = &net->encoder;
	char nameless[sizeof(NETTRACE_NAMELESS "65535")];
	struct evring_buffer *out = &encoder->out;
	uint32_t extras = extras_of(role, with_pid);
	bool with_fields = role != STOP && !nettrace_is_opaque(class, extras);
	uint8_t opcode = role == START ? EVENTHEADER_OPCODE_START :
			 role == STOP ? EVENTHEADER_OPCODE_STOP : header.opcode;
	const char *name;
	size_t id_place;

	encoder->annotated = evring_nettrace_has_attributes(class, with_fields);
	name = encoder->annotated ? class->name.raw : class->name.text;
	snprintf(nameless, sizeof(nameless), NETTRACE_NAMELESS, header.id);
	if (!strcmp(name, nameless) && !(with_fields && class->nr_fields))
		name = "";
	out->size = 0;
	evring_buffer_put_le(out, 0, 4);
	evring_nettrace_put_string(encoder, class->names.provider, strlen(class->names.provider));
	id_place = out->size;
	evring_buffer_put_le(out, header.id, 4);
	evring_nettrace_put_string(encoder, name, strlen(name));
	evring_buffer_put_le(out, class->names.keyword, 8);
	evring_buffer_put_le(out, header.version, 4);
	evring_buffer_put_le(out, with_level ? header.level : 0, 4);
	evring_nettrace_put_fields(encoder, with_fields ? class : NULL, opcode, extras);
	return id_place;
}

/* Classes that differ only in what NetTrace does not declare share a type. Return its id. */
static int declare(struct nettrace_sink *net, const struct evring_event *event, enum role role,
		   bool with_pid)
{
	bool with_level = event->has & EVRING_HAS_LEVEL;
	size_t id_place = describe(net, event->class, role, with_level, with_pid);
	struct evring_buffer *record = &net->encoder.out;
	uint32_t *type;
	int id;

	net->sink.dropped |= evring_foreign_class_parts(event->class) & EVRING_DROPPED_TAGS;
	if (record->failed)
		return evring_no_memory();
	type = evring_table_get(&net->types, record->data, record->size, sizeof(*type),
				"kinds of event");
	if (!type)
		return -errno;
	if (*type)
		return (int)*type;
	id = take_id(net, event->class);
	if (id < 0)
		return id;
	*type = ++net->nr_types;
	memcpy(record->data, type, sizeof(*type));
	memcpy(record->data + id_place, &id, sizeof(id));
	evring_nettrace_add_metadata(&net->writer, record->data, record->size);
	return (int)*type;
}

static int find_type(struct nettrace_sink *net, const struct evring_event *event, enum role role,
		     bool with_pid)
{
	void **slot = evring_class_map_slot(&net->variants, event);
	uint32_t *known;
	int id;

	if (slot && !*slot)
		*slot = calloc(1, sizeof(struct variants));
	if (!slot || !*slot)
		return evring_no_memory();
	known = &((struct variants *)*slot)->id[role][!!(event->has & EVRING_HAS_LEVEL)][with_pid];
	id = *known ? (int)*known : declare(net, event, role, with_pid);
	if (id > 0)
		*known = id;
	return id;
}

static int write_stops(struct nettrace_sink *net, uint64_t due)
{
	struct stop *stop;
	int err = 0;

	while (!err && (stop = evring_sorter_pop(&net->stops, due))) {
		err = evring_nettrace_add_event(&net->writer, &stop->header,
						(const uint8_t *)&stop->pid, NULL, 0);
		free(stop);
	}
	return err;
}

static int queue_stop(struct nettrace_sink *net, const struct evring_event *event,
		      const struct nettrace_header *start, bool with_pid)
{
	int type = find_type(net, event, STOP, with_pid);
	struct stop *stop = type < 0 ? NULL : malloc(sizeof(*stop));

	if (!stop)
		return type < 0 ? type : evring_no_memory();
	*stop = (struct stop){ *start, (int32_t)event->pid };
	stop->header.type = type;
	stop->header.ticks += event->duration;
	stop->header.payload_size = with_pid ? sizeof(stop->pid) : 0;
	memset(stop->header.related, 0, sizeof(stop->header.related));
	return evring_sorter_push(&net->stops, stop->header.ticks, stop, sizeof(*stop));
}

static void set_activity(struct nettrace_sink *net, const struct evring_event *event,
			 struct nettrace_header *header, bool needed)
{
	if (event->class->nr_activity_ids > 1)
		nettrace_swap_guid(header->related, evring_event_related_activity(event));
	if (event->class->nr_activity_ids) {
		nettrace_swap_guid(header->activity, event->activity_ids);
	} else if (needed) {
		uint64_t serial = __builtin_bswap64(++net->nr_activities);

		memcpy(mempcpy(header->activity, "evring\0", 8), &serial, sizeof(serial));
	}
}

static int write_event(struct nettrace_sink *net, const struct evring_event *event, uint32_t cpu)
{
	uint32_t has = event->has;
	bool with_pid = has & EVRING_CONTEXT_PID && (!net->pid || event->pid != (int32_t)net->pid);
	enum role role = role_of(event);
	uint32_t extras = extras_of(role, with_pid);
	int type = find_type(net, event, role, with_pid), err;
	struct evring_buffer *payload = &net->encoder.out;
	struct nettrace_header header = {
		.type = type,
		.tid = has & EVRING_CONTEXT_TID ? event->tid : 0,
		.cpu = cpu,
		.ticks = net->time,
	};

	if (type < 0)
		return type;
	payload->size = 0;
	evring_nettrace_put_payload(&net->encoder, event, extras);
	if (payload->failed)
		return evring_no_memory();
	net->sink.dropped |= (evring_event_parts(event) & ~KEPT_PARTS) | net->encoder.dropped;
	/* Readers find fields only in 64 KiB, but the runtime's own layouts may be longer. */
	if (payload->size > (nettrace_is_opaque(event->class, extras) ? NETTRACE_MAX_BLOCK / 2 :
									UINT16_MAX)) {
		net->sink.dropped |= EVRING_DROPPED_OVERSIZE;
		return evring_nettrace_add_loss(&net->writer, net->time, cpu, 1);
	}
	header.payload_size = payload->size;
	set_activity(net, event, &header, role == START);
	err = evring_nettrace_add_event(&net->writer, &header, payload->data, event->stack,
					has & EVRING_CONTEXT_STACK ? event->stack_depth : 0);
	return err || role != START ? err : queue_stop(net, event, &header, with_pid);
}

static int write_note(struct nettrace_sink *net, const char *provider, const char *text)
{
	struct nettrace_encoder *encoder = &net->encoder;
	struct evring_buffer *out = &encoder->out;

	out->size = 0;
	evring_buffer_put_le(out, ++net->nr_types, 4);
	evring_nettrace_put_string(encoder, provider, strlen(provider));
	evring_buffer_put_le(out, net->nr_notes++, 4);	/* the event id */
	evring_nettrace_put_string(encoder, text, strlen(text));
	evring_buffer_put_le(out, 0, 8);		/* keywords */
	evring_buffer_put_le(out, 0, 8);		/* version and level */
	/* The text is to be read back as it is, whatever ';' it has. */
	encoder->annotated = true;
	evring_nettrace_put_fields(encoder, NULL, 0, 0);
	if (out->failed)
		return evring_no_memory();
	evring_nettrace_add_metadata(&net->writer, out->data, out->size);
	return 0;
}

/* This comes first where it can, for those who read only the beginning. */
static int write_incomplete(struct nettrace_sink *net)
{
	const char *reason = net->sink.incomplete;

	if (!reason || !strcmp(reason, net->incomplete))
		return 0;
	snprintf(net->incomplete, sizeof(net->incomplete), "%s", reason);
	return write_note(net, NETTRACE_INCOMPLETE, reason);
}

/* The first events may come from an input that names no host. */
static int write_host(struct nettrace_sink *net)
{
	char host[EVRING_HOST_MAX + 1];

	if (net->has_host || !net->sink.host || !*net->sink.host)
		return 0;
	net->has_host = true;
	snprintf(host, sizeof(host), "%s", net->sink.host);
	return write_note(net, NETTRACE_HOST, host);
}

static int begin(struct nettrace_sink *net)
{
	int err = evring_nettrace_begin(&net->writer, net->nr_early ? net->early->time : net->time,
					net->pid);

	net->has_epoch = net->sink.has_epoch;
	if (!err && !net->has_epoch)
		err = write_note(net, NETTRACE_NO_WALL_CLOCK, "");
	if (!err)
		err = write_incomplete(net);
	if (!err)
		err = write_host(net);
	for (unsigned int i = 0; !err && i < net->nr_early; i++)
		err = evring_nettrace_add_loss(&net->writer, net->early[i].time, net->early[i].cpu,
					       net->early[i].count);
	return err;
}

static int nettrace_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct nettrace_sink *net = (struct nettrace_sink *)sink;
	uint32_t cpu = event->has & EVRING_HAS_CPU ? event->cpu : NETTRACE_NO_CPU;
	uint64_t lost = event->class ? 0 : evring_foreign_loss(sink, event);
	int err = evring_foreign_time(event, &net->time);

	if (!err && !net->writer.offset) {
		if (!event->class && net->nr_early < MAX_EARLY_LOSS) {
			net->early[net->nr_early++] = (struct loss){ net->time, lost, cpu };
			return 0;
		}
		net->pid = event->has & EVRING_CONTEXT_PID ? event->pid : 0;
		err = begin(net);
	}
	if (err)
		return err;
	err = write_host(net);
	if (err)
		return err;
	err = write_stops(net, net->time);
	if (err)
		return err;
	return event->class ? write_event(net, event, cpu) :
			      evring_nettrace_add_loss(&net->writer, net->time, cpu, lost);
}

static int nettrace_finish(struct evring_sink *sink)
{
	struct nettrace_sink *net = (struct nettrace_sink *)sink;
	int err = net->writer.offset ? 0 : begin(net);

	if (!err)
		err = write_stops(net, UINT64_MAX);
	if (!err)
		err = write_incomplete(net);
	if (sink->has_epoch != net->has_epoch)
		sink->dropped |= EVRING_DROPPED_WALL_CLOCK;
	if (err)
		return err;
	return evring_nettrace_end(&net->writer);
}

static void nettrace_close(struct evring_sink *sink)
{
	struct nettrace_sink *net = (struct nettrace_sink *)sink;

	evring_nettrace_writer_close(&net->writer);
	evring_class_map_clear(&net->variants, free);
	evring_table_clear(&net->types, NULL);
	evring_table_clear(&net->taken_ids, NULL);
	evring_table_clear(&net->spare_ids, NULL);
	evring_sorter_clear(&net->stops);
	free(net->encoder.out.data);
	free(net->encoder.scratch.data);
	free(net);
}

static struct evring_sink *nettrace_open_sink(const char *path,
					      const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = nettrace_write,
		.finish = nettrace_finish,
		.close = nettrace_close,
		.one_host = true,
	};
	struct nettrace_sink *net =
		evring_file_sink_new(struct nettrace_sink, writer.output, &ops, path,
				     options->force);

	return net ? &net->sink : NULL;
}

const struct evring_format evring_nettrace_format = {
	.name = "nettrace",
	.suffixes = ".nettrace",
	.probe = evring_nettrace_probe,
	.open_source = evring_nettrace_open_source,
	.open_sink = nettrace_open_sink,
};
