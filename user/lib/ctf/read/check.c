// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finding damage in a trace, and cutting it out. */
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include "ctf/ctf.h"
#include "ctf/read/cursor.h"
#include "ctf/read/series_source.h"
#include "ctf/symbol_file.h"
#include "model/format.h"

/* Unlike cuts, these are the user's own files, so --force will not remove them. */
#define ASIDE_PREFIX	CTF_PRIVATE "/aside-"
#define MAX_METADATA	INT_MAX

struct check {
	struct ctf_dir dir;
	bool repair;
	void (*report)(enum evring_finding finding, const char *text, void *context);
	void *context;
	int nr_damaged;
	bool lost_data;
};

static void tell(struct check *check, enum evring_finding finding, const char *text)
{
	char copy[EVRING_ERROR_SIZE];

	if (finding == EVRING_FOUND_INCOMPLETE && evring_is_unsure(text))
		return;
	/* @text may be evring_error(), which the callback may change. */
	snprintf(copy, sizeof(copy), "%s", text);
	check->nr_damaged += finding == EVRING_FOUND_DAMAGE;
	if (check->report)
		check->report(finding, copy, check->context);
}

#define tell_of(check, finding, ...) (evring_set_error(__VA_ARGS__), \
				      tell(check, finding, evring_error()))

static int write_description(struct check *check)
{
	struct ctf_dir *dir = &check->dir;
	long size = evring_ctf_write_sealed(&dir->folder, &dir->trace, CTF_DESCRIPTION,
					    evring_ctf_print_description, &dir->trace);

	return size < 0 ? (int)size : evring_ctf_folder_commit(&dir->folder);
}

/* The trace owns up, on the disk, before it is changed, in case the repair is interrupted. */
static int admit_loss(struct check *check)
{
	struct ctf_trace *trace = &check->dir.trace;
	const char *why = evring_ctf_dir_incomplete(&check->dir);
	int err;

	if (check->lost_data)
		return 0;
	check->lost_data = true;
	trace->closed = false;
	if (check->dir.untrusted)
		why = "its description was changed, so names, values or times may be wrong";
	err = evring_ctf_set_text(&trace->incomplete, why ?: "damaged parts were cut from it");
	if (err)
		return err;
	return write_description(check);
}

/* Copy the file @fd, from @offset on, to a new one whose name goes to @copy. */
static int set_aside(struct check *check, int fd, const char *name, off_t offset,
		     char copy[NAME_MAX])
{
	struct ctf_folder *folder = &check->dir.folder;
	int length = snprintf(copy, NAME_MAX, CTF_CUT_PREFIX "%s-%jd", basename(name),
			      (intmax_t)offset);
	int out, err = 0;
	ssize_t done;

	for (unsigned int tries = 2;; tries++) {
		out = evring_ctf_folder_new_file(folder, copy);
		if (out != -EEXIST)
			break;
		snprintf(copy + length, NAME_MAX - length, ".%u", tries);
	}
	if (out < 0)
		return out;
	do {
		done = sendfile(out, fd, &offset, 1 << 30);
	} while (done > 0);
	if (done) {
		err = evring_ctf_folder_fail(folder, copy, "write");
		evring_ctf_folder_unlink(folder, copy);
	}
	close(out);
	if (err)
		return err;
	return evring_ctf_folder_sync(folder);
}

/* Copy a whole file, if it is there. Otherwise @copy is empty. */
static int keep_old(struct check *check, const char *name, char copy[NAME_MAX])
{
	int fd = evring_ctf_folder_open_file(&check->dir.folder, name, O_RDONLY | O_NOFOLLOW), err;

	*copy = '\0';
	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0)
		return evring_ctf_folder_fail(&check->dir.folder, name, "read");
	err = set_aside(check, fd, name, 0, copy);
	close(fd);
	return err;
}

static void tell_of_rewrite(struct check *check, const char *name, const char *copy)
{
	tell_of(check, EVRING_FOUND_REPAIR, "wrote %s/%s again%s%s", check->dir.folder.path, name,
		*copy ? "; the old one is " : "", copy);
}

/* Make a file that describes the trace again, from what is sound, keeping any old one. */
static int rebuild(struct check *check, const char *name, int (*print)(const void *data, FILE *out))
{
	struct ctf_dir *dir = &check->dir;
	char copy[NAME_MAX];
	long size = keep_old(check, name, copy);

	if (!size)
		size = evring_ctf_write_sealed(&dir->folder, &dir->trace, name, print, &dir->trace);
	if (size < 0)
		return (int)size;
	tell_of_rewrite(check, name, copy);
	return 0;
}

static int check_description(struct check *check)
{
	char copy[NAME_MAX];
	int err;

	if (!*check->dir.description_damage)
		return 0;
	tell(check, EVRING_FOUND_DAMAGE, check->dir.description_damage);
	if (!check->repair)
		return 0;
	err = keep_old(check, CTF_DESCRIPTION, copy);
	if (err)
		return err;
	err = admit_loss(check);
	if (err)
		return err;
	tell_of_rewrite(check, CTF_DESCRIPTION, copy);
	return 0;
}

static int check_classes(struct check *check)
{
	int err;

	if (!*check->dir.classes_damage)
		return 0;
	tell(check, EVRING_FOUND_DAMAGE, check->dir.classes_damage);
	if (!check->repair)
		return 0;
	err = admit_loss(check);
	if (err)
		return err;
	return rebuild(check, CTF_CLASSES, evring_ctf_print_classes);
}

static int check_symbols(struct check *check)
{
	const struct ctf_folder *folder = &check->dir.folder;
	struct evring_symbols *symbols;
	int err = evring_ctf_load_symbols(folder, &check->dir.trace, &symbols);
	char copy[NAME_MAX];

	evring_symbols_free(symbols);
	if (err != -EBADMSG)
		return err;
	tell(check, EVRING_FOUND_DAMAGE, evring_error());
	if (!check->repair)
		return 0;
	check->dir.trace.has_symbols = false;
	err = keep_old(check, CTF_SYMBOLS, copy);
	if (err)
		return err;
	err = write_description(check);
	if (err || !*copy)
		return err;
	if (evring_ctf_folder_unlink(folder, CTF_SYMBOLS))
		return evring_ctf_folder_fail(folder, CTF_SYMBOLS, "remove");
	tell_of(check, EVRING_FOUND_REPAIR, "moved %s/%s to %s", folder->path, CTF_SYMBOLS, copy);
	return 0;
}

/* The checksum is checked, not the text, which a later release may word differently. */
static const char *metadata_fault(const struct ctf_trace *trace, const char *text, long size,
				  long *offset)
{
	long body = size - CTF_METADATA_END_SIZE;
	unsigned int nr_classes, crc;

	*offset = size;
	if (body < 0 || sscanf(text + body, CTF_METADATA_END, &nr_classes, &crc) != 2 ||
	    memcmp(text + size - 3, "*/\n", 3) != 0)
		return "the file does not end with its checksum";
	*offset = 0;
	if (crc != libdeflate_crc32(0, text, body))
		return "the file does not match its checksum";
	*offset = body;
	return nr_classes < trace->nr_classes ? "not all classes are declared" : NULL;
}

/* Damage is -EBADMSG. */
static int verify_metadata(const struct ctf_dir *dir)
{
	const char *fault = "the file is missing";
	char *text;
	long size = evring_ctf_read_file(&dir->folder, CTF_METADATA, MAX_METADATA, &text);
	long offset = 0;

	if (size >= 0)
		size = evring_ctf_check_seal(&dir->folder, &dir->trace, CTF_METADATA, text, size);
	if (size >= 0)
		fault = dir->trace.is_ctf2 ? NULL :
					     metadata_fault(&dir->trace, text, size, &offset);
	free(text);
	if (size < 0 && size != -ENOENT)
		return (int)size;
	if (!fault)
		return 0;
	return evring_fail(EBADMSG, "%s/%s: offset %ld: %s", dir->folder.path, CTF_METADATA, offset,
			   fault);
}

static int check_metadata(struct check *check)
{
	int err = verify_metadata(&check->dir);

	if (err != -EBADMSG)
		return err;
	tell(check, EVRING_FOUND_DAMAGE, evring_error());
	return check->repair ? rebuild(check, CTF_METADATA, evring_ctf_print_metadata) : 0;
}

/* End the file at the damage. A packet that this splits keeps its whole events. */
static int cut(int fd, const struct ctf_cursor *cursor, uint64_t *size)
{
	struct {
		struct evring_packet header;
		uint8_t marker[EVRING_EXTENDED_SIZE + CTF_MAX_CONTEXT];
	} start = { .header = cursor->packet };
	size_t changed = sizeof(start.header);

	*size = cursor->damage_offset;
	if (!cursor->in_packet)
		return ftruncate(fd, *size);
	/* Trace Compass misses loss that only an empty packet reports. */
	if (cursor->offset && *size == cursor->offset + changed) {
		ctf_put_extended(start.marker, EVRING_ID_MARKER, start.header.timestamp_begin);
		changed += EVRING_EXTENDED_SIZE + cursor->context_size;
		*size = cursor->offset + changed;
	}
	start.header.content_size = 8 * (*size - cursor->offset);
	start.header.packet_size = start.header.content_size;
	start.header.nr_events = cursor->nr_events;
	start.header.flags &= ~EVRING_PACKET_LAST;
	errno = ENOSPC;
	return pwrite(fd, &start, changed, cursor->offset) != (ssize_t)changed ||
	       ftruncate(fd, *size);
}

static int repair_stream(struct check *check, struct ctf_stream_file *stream,
			 const struct ctf_cursor *cursor)
{
	uint64_t from = cursor->in_packet ? cursor->offset : cursor->damage_offset;
	const struct ctf_folder *folder = &check->dir.folder;
	char name[CTF_NAME_SIZE], copy[NAME_MAX];
	int fd, err = admit_loss(check);

	if (err || from == stream->file.size)
		return err;
	evring_ctf_file_name(&stream->file, name);
	fd = evring_ctf_folder_open_file(folder, name, O_RDWR | O_NOFOLLOW);
	if (fd < 0)
		return evring_ctf_folder_fail(folder, name, "repair");
	err = set_aside(check, fd, name, from, copy);
	if (!err && cut(fd, cursor, &stream->file.size))
		err = evring_ctf_folder_fail(folder, name, "repair");
	close(fd);
	if (err)
		return err;
	tell_of(check, EVRING_FOUND_REPAIR, "cut %s/%s at offset %" PRIu64 "; the rest is in %s",
		folder->path, name, cursor->damage_offset, copy);
	return 0;
}

/* Return 1 with all records of the next packet read, 0 at the end, or an error. */
static int read_packet(struct ctf_cursor *cursor)
{
	int got = evring_ctf_cursor_packet(cursor);
	struct ctf_record record;

	while (got > 0 && cursor->at != cursor->end) {
		int err = ctf_cursor_record(cursor, &record);

		if (err)
			return err;
	}
	return got;
}

static int put_sealed(const struct evring_seal *seal, const struct evring_packet *header,
		      const void *body, FILE *out)
{
	struct evring_packet *packet = evring_seal(seal, header, body, NULL);

	if (!packet)
		return -ENOMEM;
	fwrite(packet, packet->packet_size / 8, 1, out);
	free(packet);
	return 0;
}

/* The sound packets of a sealed stream, numbered anew, with the others' events as loss. */
static int print_sound_packets(const void *data, FILE *out)
{
	struct ctf_cursor cursor = *(const struct ctf_cursor *)data;
	const struct ctf_trace *trace = &cursor.dir->trace;
	struct evring_packet header;
	uint64_t sequence = 0;
	int got, err = 0;

	while (!err && ((got = read_packet(&cursor)) > 0 || cursor.goes_on)) {
		if (got < 0)
			continue;
		if (!sequence && cursor.packet.sequence) {
			header = evring_ctf_leading_packet(trace, &cursor.stream->file,
							   cursor.packet.timestamp_begin);
			header.instance = cursor.packet.instance;
			err = put_sealed(&trace->seal, &header, "", out);
			sequence++;
		}
		header = cursor.packet;
		header.content_size = 8 * (sizeof(header) + cursor.size);
		header.sequence = sequence++;
		header.nr_events = cursor.nr_events;
		if (!err)
			err = put_sealed(&trace->seal, &header, cursor.start, out);
	}
	evring_ctf_cursor_release(&cursor);
	if (err)
		return err;
	return got == -EBADMSG ? 0 : got;
}

static int repair_sealed(struct check *check, struct ctf_stream_file *stream)
{
	struct ctf_cursor start;
	char name[CTF_NAME_SIZE], copy[NAME_MAX];
	long size;
	int err;

	evring_ctf_cursor_init(&start, &check->dir, stream);
	evring_ctf_file_name(&stream->file, name);
	err = admit_loss(check);
	if (err)
		return err;
	err = keep_old(check, name, copy);
	if (err)
		return err;
	size = evring_ctf_folder_replace(&check->dir.folder, name, print_sound_packets, &start);
	if (size < 0)
		return (int)size;
	tell_of_rewrite(check, name, copy);
	stream->file.size = size;
	return 0;
}

static int check_stream(struct check *check, struct ctf_stream_file *stream)
{
	int got, nr_damaged = check->nr_damaged;
	struct ctf_cursor cursor;

	evring_ctf_cursor_init(&cursor, &check->dir, stream);
	do {
		got = read_packet(&cursor);
		/* A busy recorder is in the middle of a write. */
		if (got == -EBADMSG && !(cursor.torn && check->dir.busy))
			tell(check, EVRING_FOUND_DAMAGE, evring_error());
	} while (got > 0 || cursor.goes_on);
	evring_ctf_cursor_release(&cursor);
	if (got && got != -EBADMSG)
		return got;
	if (!check->repair || check->nr_damaged == nr_damaged)
		return 0;
	if (cursor.sealed && !stream->missing &&
	    (!cursor.torn || cursor.in_packet || check->nr_damaged > nr_damaged + 1))
		return repair_sealed(check, stream);
	return repair_stream(check, stream, &cursor);
}

/* Accepting a description that does not fit the packets would have them all cut as damaged. */
static int check_fit(struct check *check)
{
	struct ctf_dir *dir = &check->dir;
	bool closed = dir->trace.closed;
	int got = 0;

	if (!dir->untrusted || !check->repair)
		return 0;
	/* The sizes that it lists are no part of the question. */
	dir->trace.closed = false;
	for (uint32_t i = 0; i < dir->nr_streams && !got; i++) {
		struct ctf_cursor cursor;

		evring_ctf_cursor_init(&cursor, dir, &dir->streams[i]);
		do {
			got = read_packet(&cursor);
		} while (got > 0);
		if (dir->streams[i].missing || (cursor.torn && !cursor.in_packet))
			got = 0;
		evring_ctf_cursor_release(&cursor);
	}
	dir->trace.closed = closed;
	if (got != -EBADMSG)
		return got;
	return evring_fail(EBADMSG, "%s, and does not fit the packets (%s); restore or correct it",
			   *dir->description_damage ? dir->description_damage : dir->classes_damage,
			   evring_error());
}

/* babeltrace2 takes every visible file for a stream. */
static int check_stranger(const char *name, void *data)
{
	struct check *check = data;
	const struct ctf_folder *folder = &check->dir.folder;
	char aside[sizeof(ASIDE_PREFIX) + NAME_MAX];
	struct ctf_file file;
	struct stat status;

	if (*name == '.' || !strcmp(name, CTF_METADATA) ||
	    evring_ctf_parse_file_name(name, &file) || fstatat(folder->fd, name, &status, 0) ||
	    !S_ISREG(status.st_mode) || !status.st_size)
		return 0;
	tell_of(check, EVRING_FOUND_DAMAGE, "%s/%s: offset 0: %s", folder->path, name,
		"the file is not part of the trace, and stops other CTF readers");
	if (!check->repair)
		return 0;
	snprintf(aside, sizeof(aside), ASIDE_PREFIX "%s", name);
	errno = EEXIST;
	if (evring_ctf_folder_has(folder, aside) || evring_ctf_folder_rename(folder, name, aside))
		return evring_ctf_folder_fail(folder, aside, "create");
	tell_of(check, EVRING_FOUND_REPAIR, "moved %s/%s to %s", folder->path, name, aside);
	return 0;
}

/* List the files as they now are, and clear away what a dead recorder left. */
static int close_trace(struct check *check)
{
	struct ctf_trace *trace = &check->dir.trace;
	int err;

	evring_ctf_folder_unlink(&check->dir.folder, CTF_RESERVE);
	err = admit_loss(check);
	trace->nr_files = 0;
	for (uint32_t i = 0; i < check->dir.nr_streams && !err; i++)
		if (check->dir.streams[i].file.size)
			err = evring_ctf_add_file(trace, &check->dir.streams[i].file);
	trace->nr_listed_classes = trace->nr_classes;
	trace->closed = true;
	if (err)
		return err;
	return write_description(check);
}

/* @piece is the trace's name in a series, or NULL. */
static int check_dir(struct check *check, const char *path, const char *piece)
{
	static int (*const steps[])(struct check *check) = {
		check_fit, check_description, check_classes, check_metadata, check_symbols,
	};
	struct ctf_dir *dir = &check->dir;
	int err = evring_ctf_dir_open(dir, NULL, path, check->repair);

	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]) && !err; i++)
		err = steps[i](check);
	if (!err)
		err = evring_ctf_folder_list(&dir->folder, check_stranger, check);
	for (uint32_t i = 0; i < dir->nr_streams && !err; i++)
		err = check_stream(check, &dir->streams[i]);
	if (!err && check->repair && !dir->trace.closed)
		err = close_trace(check);
	if (!err && check->repair && check->nr_damaged)
		err = evring_ctf_folder_commit(&dir->folder);
	if (!err && evring_ctf_dir_incomplete(dir))
		tell_of(check, EVRING_FOUND_INCOMPLETE, "%s%s%s%s", piece ? "piece " : "",
			piece ?: "", piece ? ": " : "", evring_ctf_dir_incomplete(dir));
	evring_ctf_dir_close(dir);
	return err;
}

/* A piece that cannot be checked or mended does not keep the others from it. */
static int check_pieces(struct check *check, struct evring_source *source)
{
	char reason[EVRING_ERROR_SIZE];
	int first = 0;

	for (size_t i = 0; evring_series_source_path(source, i); i++) {
		bool unwritten = evring_series_source_is_unwritten(source, i);
		const char *path = evring_series_source_path(source, i);
		int err;

		check->dir = (struct ctf_dir){};
		check->lost_data = false;
		err = check_dir(check, path, strrchr(path, '/') + 1);
		if (err && unwritten) {
			tell_of(check, EVRING_FOUND_INCOMPLETE, "piece %s: it was never synced",
				strrchr(path, '/') + 1);
		} else if (err && !first) {
			first = err;
			snprintf(reason, sizeof(reason), "%s", evring_error());
		}
	}
	if (source->incomplete)
		tell(check, EVRING_FOUND_INCOMPLETE, source->incomplete);
	return first ? evring_fail(-first, "%s", reason) : 0;
}

/* Of other formats, all that can be asked is that they read to the end. */
static int check_source(struct check *check, struct evring_source *source)
{
	const struct evring_event *event;
	int got;

	if (check->repair)
		return evring_fail(ENOTSUP, "%s: only evring's own traces can be repaired",
				   source->path);
	do {
		got = source->ops->next(source, &event);
		if (got < 0)
			tell(check, EVRING_FOUND_DAMAGE, evring_error());
	} while (got > 0 || (got < 0 && source->resumes));
	if (source->incomplete)
		tell(check, EVRING_FOUND_INCOMPLETE, source->incomplete);
	if (source->warning)
		tell(check, EVRING_FOUND_WARNING, source->warning);
	return 0;
}

static bool is_single_trace(const char *path)
{
	struct evring_input input = { .fd = open(path, CTF_OPEN_FOLDER), .directory = true };
	bool is_trace = input.fd >= 0 && !evring_series_source_probe(&input) &&
			evring_ctf_probe(&input);

	if (input.fd >= 0)
		close(input.fd);
	return is_trace;
}

int evring_check_trace(const char *path, unsigned int flags,
		       void (*report)(enum evring_finding finding, const char *text, void *context),
		       void *context)
{
	struct check check = {
		.repair = flags & EVRING_CHECK_REPAIR,
		.report = report,
		.context = context,
	};
	struct evring_source *source;
	int err;

	if (flags & ~EVRING_CHECK_REPAIR)
		return evring_fail(EINVAL, "unknown flags for a check: %#x", flags);
	/* A trace that readers refuse may still be one to report on, and to repair. */
	if (is_single_trace(path)) {
		err = check_dir(&check, path, NULL);
		return err ?: check.nr_damaged;
	}
	source = evring_source_open(path);
	if (!source)
		return errno > 0 ? -errno : -EIO;
	if (evring_series_source_trace(source))
		err = check_pieces(&check, source);
	else
		err = check_source(&check, source);
	evring_source_close(source);
	return err ?: check.nr_damaged;
}
