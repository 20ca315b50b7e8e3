// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a stored trace to append to it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include "ctf/read/cursor.h"
#include "ctf/write/writer.h"

/*
 * Read to the end, or to the tear that a crash left. A power cut can leave zeros under
 * a header that looks sound, so the last packets are read whole.
 */
static int find_last_sound(struct ctf_cursor *cursor)
{
	struct ctf_cursor before;
	uint64_t time;
	int got = evring_ctf_cursor_seek(cursor, UINT64_MAX);

	if (got)
		return got;
	time = cursor->packet.timestamp_end;
	evring_ctf_cursor_release(cursor);
	evring_ctf_cursor_init(cursor, cursor->dir, cursor->stream);
	got = evring_ctf_cursor_seek(cursor, time);
	if (got)
		return got;
	do {
		before = *cursor;
		cursor->in_packet = false;
		got = evring_ctf_cursor_packet(cursor);
	} while (got > 0 && !cursor->cut_off);
	cursor->packet = before.packet;
	cursor->next_offset = before.next_offset;
	return cursor->torn ? 0 : MIN(got, 0);
}

int evring_ctf_find_end(const struct ctf_dir *dir, const struct ctf_stream_file *file,
			struct ctf_position *end)
{
	struct evring_packet *last = &end->last;
	struct ctf_cursor cursor;
	int got;

	evring_ctf_cursor_init(&cursor, dir, file);
	got = find_last_sound(&cursor);
	*last = cursor.packet;
	end->size = cursor.next_offset;
	end->events = last->first_event + last->nr_events - ctf_skipped_events(last);
	memset(&last->compression_scheme, 0, EVRING_NR_STAGES);
	memset(last->reserved, 0, sizeof(last->reserved));
	evring_ctf_cursor_release(&cursor);
	return got;
}

static int resume_stream(struct evring_store *store, const struct ctf_dir *dir,
			 const struct ctf_stream_file *file)
{
	struct ctf_position end;
	struct evring_stream *stream;
	char name[CTF_NAME_SIZE];
	int fd, err = evring_ctf_find_end(dir, file, &end);

	evring_ctf_file_name(&file->file, name);
	if (err)
		return err;
	if (!end.size) {
		evring_ctf_folder_unlink(&dir->folder, name);
		return 0;
	}
	fd = evring_ctf_folder_open_file(&dir->folder, name, O_WRONLY | O_NOFOLLOW);
	if (fd < 0 || ftruncate(fd, (off_t)end.size))
		err = evring_ctf_folder_fail(&dir->folder, name, "write");
	stream = err ? NULL : malloc(sizeof(*stream));
	if (!stream) {
		if (fd >= 0)
			close(fd);
		if (err)
			return err;
		return evring_no_memory();
	}
	*stream = (struct evring_stream){
		.store = store,
		.file = file->file,
		.context_size = evring_ctf_context_size(dir->trace.channels[end.last.channel].has),
		.now = end,
		.totals = { end.events, end.size, 0 },
		.earliest = 1,
		.next.events = end.last.first_event + end.last.nr_events,
		.next.sequence = end.last.sequence,
		.next.time = end.last.timestamp_end,
		.ended = end.last.flags & EVRING_PACKET_LAST,
	};
	memcpy(stream->next.lost, end.last.lost, sizeof(stream->next.lost));
	evring_ctf_stream_attach(stream, fd);
	return evring_ctf_store_adopt(store, stream);
}

struct evring_store *evring_ctf_store_resume(const struct ctf_folder *parent, const char *name)
{
	struct evring_store *store = evring_ctf_store_empty();
	struct ctf_dir dir = {};
	int err;

	if (!store)
		return NULL;
	err = evring_ctf_dir_open(&dir, parent, name, true);
	if (!err)
		err = evring_ctf_dir_trust(&dir);
	if (!err && *dir.classes_damage)
		err = evring_fail(EBADMSG, "%s", dir.classes_damage);
	dir.trace.closed = false;
	dir.trace.has_symbols = !err && evring_ctf_folder_has(&dir.folder, CTF_SYMBOLS);
	dir.unsynced = true;
	store->trace.relayed = true;
	for (uint32_t i = 0; i < dir.nr_streams && !err; i++)
		err = resume_stream(store, &dir, &dir.streams[i]);
	free(dir.streams);
	store->folder = dir.folder;
	store->trace = dir.trace;
	store->trace.nr_files = 0;
	if (!err)
		err = evring_ctf_set_text(&store->trace.incomplete, NULL);
	if (!err)
		err = evring_ctf_store_describe(store);
	if (!err)
		return store;
	evring_store_free(store);
	errno = -err;
	return NULL;
}
