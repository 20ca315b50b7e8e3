// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Heph's packets have their own framing and counters, so a relay only stores them. */
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/files.h"
#include "base/owner.h"
#include "base/spell.h"
#include "base/thread.h"
#include "ctf/folder.h"
#include "formats/heph/layout.h"
#include "model/value.h"
#include "net/relay/relay.h"

/* The most that a failed write takes back */
#define FLUSH_SIZE	(64 << 10)
#define SYNC_NS		(2 * NS_PER_SECOND)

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
	const struct ctf_folder *folder = evring_trace_dir_folder(peer->relay->trace_dir);
	bool known;
	int fd;

	if (evring_lease_start_trace(&peer->intake.lease, 0))
		return -EDQUOT;
	heph->path = evring_trace_dir_place(peer->relay->trace_dir, peer->name, NULL, &known);
	if (!heph->path)
		return -ENOMEM;
	fd = evring_ctf_folder_open_file(folder, basename(heph->path), O_WRONLY | O_CREAT | O_EXCL);
	if (fd < 0)
		return evring_fail(errno, "cannot create %s: %m", heph->path);
	evring_give_to_user(fd);
	if (evring_ctf_folder_sync_names(folder)) {
		close(fd);
		return -errno;
	}
	heph->file = fdopen(fd, "w");
	if (!heph->file) {
		close(fd);
		return evring_no_memory();
	}
	evring_peer_say(peer, "Heph packets go to %s", heph->path);
	return 0;
}

/*
 * Nothing in the format tells a whole file from its beginning. So a mark follows
 * the first @size bytes, until more packets or a clean end take its place.
 */
static bool mark_as_cut(struct net_heph *heph, off_t size)
{
	struct {
		struct heph_event head;
		uint16_t size;
		char description[sizeof(HEPH_CUT) - 1];
	} __attribute__((packed)) mark = {
		.head.magic = htobe32(HEPH_EVENT_MAGIC),
		.head.size = htobe32(sizeof(mark)),
		.head.stream = htobe32(HEPH_LOSS_STREAM),
		.size = htobe16(sizeof(mark.description)),
		.description = HEPH_CUT,
	};
	int fd = fileno(heph->file);

	/* A short write sets none. */
	errno = ENOSPC;
	return pwrite(fd, &mark, sizeof(mark), size) == sizeof(mark) &&
	       !ftruncate(fd, size + (off_t)sizeof(mark));
}

static int fail_to_write(struct net_heph *heph)
{
	if (!heph->error) {
		heph->error = errno;
		__fpurge(heph->file);
		mark_as_cut(heph, (off_t)heph->written.size);
	}
	return evring_fail(heph->error, "cannot write %s: %m", heph->path);
}

int evring_net_heph_flush(struct net_heph *heph)
{
	if (heph->error || (heph->taken.size != heph->written.size &&
			    (fflush(heph->file) || !mark_as_cut(heph, (off_t)heph->taken.size))))
		return fail_to_write(heph);
	heph->written = heph->taken;
	if (!heph->file || evring_monotonic_ns() < heph->next_sync)
		return 0;
	heph->next_sync = evring_monotonic_ns() + SYNC_NS;
	return evring_sync(fileno(heph->file)) ? fail_to_write(heph) : 0;
}

int evring_net_heph_sync(struct net_heph *heph)
{
	int err = evring_net_heph_flush(heph);

	if (err || !heph->file)
		return err;
	return evring_sync(fileno(heph->file)) ? fail_to_write(heph) : 0;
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
	err = evring_lease_take(&peer->intake.lease, size);
	if (err)
		return err;
	if (heph->error || !fwrite_unlocked(packet, size, 1, heph->file))
		return fail_to_write(heph);
	heph->taken.nr_packets++;
	heph->taken.size += size;
	return heph->taken.size - heph->written.size < FLUSH_SIZE ? 0 : evring_net_heph_flush(heph);
}

void evring_net_heph_close(struct net_peer *peer, struct net_heph *heph, const char *fault)
{
	char count[EVRING_COUNT_SIZE];

	if (fault)
		evring_peer_say(peer, "dropped: %s", fault);
	if (!(fault && heph->error) && evring_net_heph_flush(heph))
		evring_peer_say(peer, "%s", evring_error());
	if (heph->file && !fault && !heph->error &&
	    ftruncate(fileno(heph->file), (off_t)heph->written.size))
		evring_peer_say(peer, "cannot write %s: %m", heph->path);
	if (heph->file && evring_sync(fileno(heph->file)))
		evring_peer_say(peer, "cannot write %s: %m", heph->path);
	if (heph->file && fclose(heph->file))
		evring_peer_say(peer, "cannot write %s: %m", heph->path);
	else if (heph->written.size)
		evring_peer_say(peer, "%s has %s packets", heph->path,
				evring_spell_count(count, heph->written.nr_packets));
	/* An empty file is in no format, and would keep the folder from being read. */
	if (heph->file && !heph->written.size)
		evring_ctf_folder_unlink(evring_trace_dir_folder(peer->relay->trace_dir),
					 basename(heph->path));
	peer->receipt.events = heph->written.nr_packets;
	free(heph->path);
	*heph = (struct net_heph){};
}
