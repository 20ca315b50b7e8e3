// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Heph's packets have their own framing and counters, so a relay only stores them. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>
#include "formats/heph/layout.h"
#include "owner.h"
#include "relay.h"

/* The most that a failed write takes back */
#define FLUSH_SIZE (64 << 10)

size_t evring_net_heph_size(const void *start)
{
	uint32_t magic = evring_load(start, 4, true);
	size_t size = evring_load((const uint8_t *)start + 4, 4, true);

	if (magic != HEPH_OPTION_MAGIC && magic != HEPH_EVENT_MAGIC)
		return 0;
	return size < HEPH_FRAME_SIZE || size > HEPH_MAX_PACKET ? 0 : size;
}

static int create(struct net_peer *peer, struct net_heph *heph)
{
	bool known;
	int fd;

	heph->path = evring_shelf_place(peer->relay->shelf, peer->name, NULL, &known);
	if (!heph->path)
		return -ENOMEM;
	fd = open(heph->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return evring_fail(errno, "cannot create %s: %m", heph->path);
	evring_give_to_user(fd);
	heph->file = fdopen(fd, "w");
	if (!heph->file) {
		close(fd);
		return evring_no_memory();
	}
	evring_peer_say(peer, "Heph packets go to %s", heph->path);
	return 0;
}

static int fail_to_write(struct net_heph *heph)
{
	if (!heph->error) {
		heph->error = errno;
		__fpurge(heph->file);
		if (ftruncate(fileno(heph->file), (off_t)heph->written.size))
			heph->error = errno;
	}
	return evring_fail(heph->error, "cannot write %s: %m", heph->path);
}

int evring_net_heph_flush(struct net_heph *heph)
{
	if (heph->error || (heph->file && fflush(heph->file)))
		return fail_to_write(heph);
	heph->written = heph->taken;
	return 0;
}

int evring_net_heph_store(struct net_peer *peer, struct net_heph *heph, const void *packet,
			  size_t size)
{
	uint64_t limit = peer->relay->options.max_size;
	int err = heph->file ? 0 : create(peer, heph);

	if (err)
		return err;
	if (limit && heph->taken.size + size > limit)
		return evring_fail(EFBIG, "the file reached the relay's --max-size");
	if (heph->error || !fwrite_unlocked(packet, size, 1, heph->file))
		return fail_to_write(heph);
	heph->taken.nr_packets++;
	heph->taken.size += size;
	return heph->taken.size - heph->written.size < FLUSH_SIZE ? 0 : evring_net_heph_flush(heph);
}

void evring_net_heph_close(struct net_peer *peer, struct net_heph *heph, const char *fault)
{
	if (fault)
		evring_peer_say(peer, "dropped: %s", fault);
	if (!(fault && heph->error) && evring_net_heph_flush(heph))
		evring_peer_say(peer, "%s", evring_error());
	if (heph->file && fclose(heph->file))
		evring_peer_say(peer, "cannot write %s: %m", heph->path);
	else if (heph->written.size)
		evring_peer_say(peer, "%s has %" PRIu64 " packets", heph->path,
				heph->written.nr_packets);
	/* An empty file is in no format, and would keep the folder from being read. */
	if (heph->file && !heph->written.size)
		unlink(heph->path);
	free(heph->path);
	*heph = (struct net_heph){};
}
