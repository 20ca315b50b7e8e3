// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "formats/perfetto/perfetto.h"
#include "formats/perfetto/writer.h"

#define SEQUENCE	1
#define STATE_CLEARED	1
#define NEEDS_STATE	2
#define CLOCK_ID_REALTIME	1
#define CLOCK_ID_BOOTTIME	6	/* the clock of packets that name none */

bool evring_perfetto_probe(const struct evring_input *input)
{
	static const uint8_t first_packet[] = { 0x0a, 4, 0x50, SEQUENCE, 0x68, STATE_CLEARED };

	return input->available >= sizeof(first_packet) &&
	       !memcmp(input->data, first_packet, sizeof(first_packet));
}

struct evring_source *evring_perfetto_open_source(struct evring_input *input)
{
	evring_fail(EINVAL, "%s is a Perfetto trace, which evring only writes; open it in Perfetto",
		    input->path);
	return NULL;
}

static void pack(struct perfetto_writer *writer, ProtobufCMessage *packet, size_t bound)
{
	Evring__Pb__Trace trace = EVRING__PB__TRACE__INIT;
	uint8_t *room;

	if (writer->err)
		return;
	trace.n_packet = 1;
	trace.packet = (void *)&packet;
	room = evring_buffer_room(&writer->packed,
				  bound ?: evring__pb__trace__get_packed_size(&trace));
	writer->err = !room ? evring_no_memory() :
		      evring_output_write(&writer->output, room,
					  evring__pb__trace__pack(&trace, room));
}

static void begin(struct perfetto_writer *writer)
{
	Evring__Pb__Packet packet;

	if (writer->begun)
		return;
	writer->begun = true;
	packet = PERFETTO_PACKET;
	packet.trusted_packet_sequence_id = SEQUENCE;
	packet.sequence_flags = STATE_CLEARED;
	pack(writer, &packet.base, 0);
}

void evring_perfetto_put(struct perfetto_writer *writer, Evring__Pb__Packet *packet, size_t bound)
{
	begin(writer);
	packet->trusted_packet_sequence_id = SEQUENCE;
	packet->sequence_flags = NEEDS_STATE;
	pack(writer, &packet->base, bound);
}

void evring_perfetto_put_event(struct perfetto_writer *writer, Evring__Pb__Event *event,
			       uint64_t time, size_t bound)
{
	Evring__Pb__EventPacket packet = EVRING__PB__EVENT_PACKET__INIT;

	begin(writer);
	packet.timestamp = time;
	packet.trusted_packet_sequence_id = SEQUENCE;
	packet.track_event = event;
	packet.sequence_flags = NEEDS_STATE;
	pack(writer, &packet.base, bound);
}

void evring_perfetto_put_clock(struct perfetto_writer *writer, uint64_t time)
{
	Evring__Pb__Clock own = EVRING__PB__CLOCK__INIT, wall = EVRING__PB__CLOCK__INIT;
	Evring__Pb__Snapshot snapshot = EVRING__PB__SNAPSHOT__INIT;
	Evring__Pb__Packet packet = PERFETTO_PACKET;

	own.clock_id = CLOCK_ID_BOOTTIME;
	own.timestamp = time;
	wall.clock_id = CLOCK_ID_REALTIME;
	wall.timestamp = time;
	snapshot.n_clocks = 2;
	snapshot.clocks = (Evring__Pb__Clock *[]){ &own, &wall };
	packet.clock_snapshot = &snapshot;
	evring_perfetto_put(writer, &packet, 0);
}

uint64_t evring_perfetto_intern(struct perfetto_writer *writer, enum perfetto_name kind,
				const char *name)
{
	Evring__Pb__Names names = EVRING__PB__NAMES__INIT;
	Evring__Pb__Name entry = EVRING__PB__NAME__INIT;
	Evring__Pb__Packet packet = PERFETTO_PACKET;
	struct evring_buffer *key = &writer->key;
	uint64_t *iid;

	key->size = 0;
	evring_buffer_put_le(key, kind, 1);
	evring_buffer_put_text(key, name, strlen(name), EVRING_UTF8);
	iid = key->failed ? NULL :
	      evring_table_get(&writer->names, key->data, key->size, sizeof(*iid), "names");
	if (!iid) {
		writer->err = key->failed ? evring_no_memory() : -ENOMEM;
		return 0;
	}
	if (*iid)
		return *iid;

	*iid = ++writer->last_iid;
	entry.iid = *iid;
	entry.name.len = key->size - 1;
	entry.name.data = key->data + 1;
	names.event_categories = kind == PERFETTO_CATEGORY ? &entry : NULL;
	names.event_names = kind == PERFETTO_EVENT ? &entry : NULL;
	names.debug_annotation_names = kind == PERFETTO_FIELD ? &entry : NULL;
	packet.interned_data = &names;
	evring_perfetto_put(writer, &packet, 0);
	return *iid;
}

int evring_perfetto_commit(struct perfetto_writer *writer)
{
	begin(writer);
	if (writer->err)
		return writer->err;
	return evring_output_commit(&writer->output);
}

void evring_perfetto_close(struct perfetto_writer *writer)
{
	evring_output_close(&writer->output);
	evring_table_clear(&writer->names, NULL);
	free(writer->packed.data);
	free(writer->key.data);
}

char *evring_perfetto_comm(char out[PERFETTO_COMM_ROOM], const void *comm, size_t size)
{
	*evring_text(out, comm, strnlen(comm, MIN(size, EVRING_COMM_SIZE)), EVRING_UTF8,
		     EVRING_ESCAPE_NONE) = '\0';
	return out;
}
