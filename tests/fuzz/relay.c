// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A relay's two ways in. An input is what a connection would carry, and is then cut
 * into datagrams at its frames. Whatever gets stored must open, with sound headers.
 */
#include <assert.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include "ctf/read/cursor.h"
#include "net/relay/relay.h"
#include "scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void serve_stream(struct evring_relay *relay, const uint8_t *data, size_t size)
{
	int fd = memfd_create("connection", 0);
	struct net_peer *peer = evring_peer_new(relay, fd, false, &(struct net_origin){});

	assert(peer && pwrite(fd, data, size, 0) == (ssize_t)size);
	evring_peer_serve_stream(peer);
	evring_peer_free(peer);
}

static void serve_datagrams(struct evring_relay *relay, const uint8_t *data, size_t size)
{
	struct net_peer *peer = evring_peer_new(relay, -1, true, &(struct net_origin){});
	struct net_frame frame;
	size_t length;

	assert(peer);
	peer->is_heph = size >= sizeof(frame) && evring_net_heph_size(data);
	if (peer->is_heph)
		evring_peer_push(peer, data, size);
	for (; !peer->is_heph && size >= sizeof(frame); data += length, size -= length) {
		memcpy(&frame, data, sizeof(frame));
		length = MIN(size, sizeof(frame) + MIN(NET_PART_SIZE, frame.size - frame.offset));
		memcpy(peer->intake.uuid, frame.uuid, sizeof(frame.uuid));
		if (!evring_net_datagram_fault(data, length))
			evring_peer_push(peer, data, length);
	}
	/* It ends once its queue is empty. */
	eventfd_write(relay->ending, 1);
	evring_peer_serve_datagrams(peer);
	evring_peer_free(peer);
}

static int check_headers(const char *path, void *unused)
{
	struct ctf_dir dir = {};
	struct ctf_cursor cursor;

	(void)unused;
	if (strstr(path, ".heph"))
		return 0;
	assert(!evring_ctf_dir_open(&dir, NULL, path, false) && dir.trace.closed);
	for (uint32_t i = 0; i < dir.nr_streams; i++) {
		evring_ctf_cursor_init(&cursor, &dir, &dir.streams[i]);
		assert(!evring_ctf_cursor_seek(&cursor, UINT64_MAX));
		assert(cursor.next_offset == dir.streams[i].file.size);
		evring_ctf_cursor_release(&cursor);
	}
	evring_ctf_dir_close(&dir);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct evring_relay_options options = EVRING_RELAY_DEFAULTS;
	const char *folder = empty_scratch();
	struct evring_relay *relay;

	/* A relay that prints holds no packets back. */
	options.print = size & 2 ? fopen("/dev/null", "w") : NULL;
	relay = evring_relay_new(&options);
	assert(relay && !evring_relay_open(relay, folder));
	/* A first half and then the whole make the relay resume. */
	serve_stream(relay, data, size / 2);
	if (size % 2)
		serve_stream(relay, data, size);
	else
		serve_datagrams(relay, data, size);
	evring_relay_free(relay);
	if (options.print)
		fclose(options.print);
	evring_trace_dir_each(folder, check_headers, NULL);
	return 0;
}
