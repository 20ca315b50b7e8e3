// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/perfetto/perfetto.h"
#include "formats/perfetto/writer.h"

#define BATCH_SIZE	(256 << 10)
#define SEQUENCE	1
#define STATE_CLEARED	1
#define NEEDS_STATE	2
#define CLOCK_ID_REALTIME	1
#define CLOCK_ID_BOOTTIME	6	/* the clock of packets that name none */

#define PACKET_END(flags)	PACKET_SEQUENCE << 3, SEQUENCE, PACKET_FLAGS << 3, flags

static const uint8_t first_packet[] = {
	TRACE_PACKET << 3 | WIRE_COUNTED, 4, PACKET_END(STATE_CLEARED)
};

bool evring_perfetto_probe(const struct evring_input *input)
{
	return input->available >= sizeof(first_packet) &&
	       !memcmp(input->data, first_packet, sizeof(first_packet));
}

struct evring_source *evring_perfetto_open_source(struct evring_input *input)
{
	evring_fail(EINVAL, "%s is a Perfetto trace, which evring only writes; open it in Perfetto",
		    input->path);
	return NULL;
}

void evring_wire_close_long(struct evring_buffer *out, size_t start)
{
	size_t size = out->size - start, width;
	uint8_t length[WIRE_ROOM];

	if (!evring_buffer_room(out, sizeof(length)) || out->failed)
		return;
	width = evring_put_varint(length, size) - length;
	memmove(out->data + start + width - 1, out->data + start, size);
	memcpy(out->data + start - 1, length, width);
	out->size += width - 1;
}

void evring_perfetto_writer_init(struct perfetto_writer *writer)
{
	evring_buffer_put(&writer->packets, first_packet, sizeof(first_packet));
}

static void write_batch(struct perfetto_writer *writer)
{
	if (!writer->err)
		writer->err = writer->packets.failed ? evring_no_memory() :
			      evring_output_write(&writer->output, writer->packets.data,
						  writer->packets.size);
	writer->packets.size = 0;
}

void evring_perfetto_end(struct perfetto_writer *writer)
{
	static const uint8_t end[] = { PACKET_END(NEEDS_STATE) };

	evring_buffer_put(&writer->packets, end, sizeof(end));
	wire_close(&writer->packets, writer->packet);
	if (writer->packets.size >= BATCH_SIZE || writer->packets.failed)
		write_batch(writer);
}

void evring_perfetto_put_clock(struct perfetto_writer *writer, uint64_t time)
{
	struct evring_buffer *out = perfetto_begin(writer);
	size_t clocks = wire_open(out, PACKET_CLOCKS);

	for (int is_wall = 0; is_wall < 2; is_wall++) {
		size_t clock = wire_open(out, CLOCKS_CLOCK);

		wire_number(out, CLOCK_NUMBER, is_wall ? CLOCK_ID_REALTIME : CLOCK_ID_BOOTTIME);
		wire_number(out, CLOCK_TIME, time);
		wire_close(out, clock);
	}
	wire_close(out, clocks);
	evring_perfetto_end(writer);
}

uint64_t evring_perfetto_intern(struct perfetto_writer *writer, enum perfetto_name kind,
				const char *name)
{
	struct evring_buffer *key = &writer->key, *out;
	size_t names, entry;
	uint64_t *iid;

	evring_buffer_put_le(key, kind, 1);
	evring_buffer_put_text(key, name, strlen(name), EVRING_UTF8);
	iid = evring_table_get_built(&writer->names, key, sizeof(*iid), "names");
	if (!iid) {
		writer->err = -ENOMEM;
		return 0;
	}
	if (*iid)
		return *iid;

	*iid = ++writer->last_iid;
	out = perfetto_begin(writer);
	names = wire_open(out, PACKET_NAMES);
	entry = wire_open(out, kind);
	wire_number(out, NAME_IID, *iid);
	wire_text(out, NAME_TEXT, name, strlen(name));
	wire_close(out, entry);
	wire_close(out, names);
	evring_perfetto_end(writer);
	return *iid;
}

int evring_perfetto_commit(struct perfetto_writer *writer)
{
	write_batch(writer);
	return writer->err ?: evring_output_commit(&writer->output);
}

void evring_perfetto_close(struct perfetto_writer *writer)
{
	evring_output_close(&writer->output);
	evring_table_clear(&writer->names, NULL);
	free(writer->packets.data);
	free(writer->key.data);
}
