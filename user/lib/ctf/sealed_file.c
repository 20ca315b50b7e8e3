// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libdeflate.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <openssl/crypto.h>
#include "base/error.h"
#include "ctf/sealed_file.h"

/* In hexadecimal digits */
#define MAC_SIZE	(EVRING_FILE_MAC_SIZE - 1)
#define CRC_SIZE	8
/* A power cut leaves a file empty, or with more zeros at its end than any padding has. */
#define UNWRITTEN_TAIL	32

struct frame {
	const char *name;
	size_t replaced;	/* bytes at the end of the contents, which @after repeats */
	const char *before;
	size_t before_size;
	const char *after;
};

#define FRAME(name, replaced, before, after) { name, replaced, before, sizeof(before) - 1, after }

static const struct frame frames[] = {
	FRAME(CTF_DESCRIPTION, sizeof("\n}\n") - 1, ",\n  \"seal\": \"", "\"\n}\n"),
	FRAME(CTF_METADATA, 0, "/* seal ", " */\n"),
	/* A skippable frame of zstd, with MAC_SIZE + CRC_SIZE bytes */
	FRAME(CTF_SYMBOLS, 0, "\x50\x2a\x4d\x18\x28\0\0\0", ""),
	FRAME(CTF_CLASSES, 0, "seal ", "\n"),
};

/* JSON has no comments, but an alias that nothing uses does no harm. */
static const struct frame ctf2_frame =
	FRAME(CTF_METADATA, 0, CTF_FRAGMENT "{\"type\":\"field-class-alias\",\"name\":\"seal\","
	      "\"field-class\":{\"type\":\"structure\"},\"attributes\":{\"evring\":\"", "\"}}\n");

static const struct frame *frame_of(const struct ctf_trace *trace, const char *name)
{
	const struct frame *frame = frames;

	if (trace->is_ctf2 && !strcmp(name, CTF_METADATA))
		return &ctf2_frame;
	while (strcmp(frame->name, name) != 0)
		frame++;
	return frame;
}

static void spell_crc(const char *data, size_t size, char text[CRC_SIZE + 1])
{
	snprintf(text, CRC_SIZE + 1, "%08x", libdeflate_crc32(0, data, size));
}

struct sealing {
	const struct ctf_trace *trace;
	const struct frame *frame;
	int (*print)(const void *data, FILE *out);
	const void *data;
};

/* @out writes to *@text. */
static int add_seal(const struct sealing *sealing, FILE *out, char *const *text)
{
	const struct frame *frame = sealing->frame;
	char mac[EVRING_FILE_MAC_SIZE], crc[CRC_SIZE + 1];

	fseek(out, -(long)frame->replaced, SEEK_CUR);
	fwrite(frame->before, frame->before_size, 1, out);
	if (fflush(out) || evring_seal_file_mac(&sealing->trace->seal, *text, ftell(out), mac))
		return evring_no_memory();
	fputs(mac, out);
	if (fflush(out))
		return evring_no_memory();
	spell_crc(*text, ftell(out), crc);
	fprintf(out, "%s%s", crc, frame->after);
	return fflush(out) || ferror(out) ? evring_no_memory() : 0;
}

static int print_sealed(const void *data, FILE *file)
{
	const struct sealing *sealing = data;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int err;

	if (!out)
		return evring_no_memory();
	err = sealing->print(sealing->data, out);
	if (!err)
		err = add_seal(sealing, out, &text);
	if (!err)
		fwrite(text, size, 1, file);
	fclose(out);
	free(text);
	return err;
}

long evring_ctf_write_sealed(struct ctf_folder *folder, const struct ctf_trace *trace,
			     const char *name, int (*print)(const void *data, FILE *out),
			     const void *data)
{
	if (trace->version == 1)
		return evring_ctf_folder_replace(folder, name, print, data);
	return evring_ctf_folder_replace(folder, name, print_sealed, &(struct sealing){
		trace, frame_of(trace, name), print, data
	});
}

long evring_ctf_check_seal(const struct ctf_folder *folder, const struct ctf_trace *trace,
			   const char *name, const char *data, size_t size)
{
	const struct frame *frame = frame_of(trace, name);
	size_t seal_size = frame->before_size + MAC_SIZE + CRC_SIZE + strlen(frame->after);
	size_t mac_at = size - seal_size + frame->before_size, crc_at = mac_at + MAC_SIZE;
	char mac[EVRING_FILE_MAC_SIZE], crc[CRC_SIZE + 1];
	const char *fault = "the file does not match its checksum";

	if (trace->version == 1)
		return (long)size;
	if (size < seal_size)
		goto damaged;
	spell_crc(data, crc_at, crc);
	if (memcmp(data + crc_at, crc, CRC_SIZE) != 0 ||
	    memcmp(data + crc_at + CRC_SIZE, frame->after, strlen(frame->after)) != 0)
		goto damaged;
	if (evring_seal_file_mac(&trace->seal, data, mac_at, mac))
		return -ENOMEM;
	if (!trace->seal.has_key || !CRYPTO_memcmp(data + mac_at, mac, MAC_SIZE))
		return (long)(size - seal_size);
	fault = "the file was changed by someone without the key";
damaged:
	return evring_fail(EBADMSG, "%s/%s: offset 0: %s", folder->path, name, fault);
}

static long read_whole(const struct ctf_folder *folder, const char *name, size_t max, char **data)
{
	int fd = evring_ctf_folder_open_file(folder, name, O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct stat status;
	long size = -1;

	*data = NULL;
	if (file && !fstat(fd, &status)) {
		errno = S_ISREG(status.st_mode) ? EOVERFLOW : EINVAL;
		if (S_ISREG(status.st_mode) && (size_t)status.st_size <= max)
			*data = calloc(1, status.st_size + 1);
		if (*data)
			size = (long)fread(*data, 1, status.st_size, file);
	}
	if (size < 0 || ferror(file))
		size = evring_ctf_folder_fail(folder, name, "read");
	if (file)
		fclose(file);
	else if (fd >= 0)
		close(fd);
	return size;
}

bool evring_ctf_is_unwritten(const struct ctf_folder *folder, const char *name)
{
	int fd = evring_ctf_folder_open_file(folder, name, O_RDONLY);
	static const char zeros[UNWRITTEN_TAIL];
	char tail[UNWRITTEN_TAIL] = {};
	struct stat status;
	bool unwritten;

	if (fd < 0)
		return false;
	unwritten = !fstat(fd, &status) &&
		    pread(fd, tail, sizeof(tail), MAX(status.st_size - UNWRITTEN_TAIL, 0)) >= 0 &&
		    !memcmp(tail, zeros, sizeof(tail));
	close(fd);
	return unwritten;
}

/* Whether readers take the file's previous contents, whose name goes to @previous. */
static bool falls_back(const struct ctf_folder *folder, const char *name, char previous[NAME_MAX])
{
	snprintf(previous, NAME_MAX, "%s" CTF_PREVIOUS, name);
	return evring_ctf_folder_has(folder, previous) && evring_ctf_is_unwritten(folder, name);
}

long evring_ctf_read_file(const struct ctf_folder *folder, const char *name, size_t max,
			  char **data)
{
	char previous[NAME_MAX];

	return read_whole(folder, falls_back(folder, name, previous) ? previous : name, max, data);
}

int evring_ctf_restore_files(const struct ctf_folder *folder)
{
	char previous[NAME_MAX];

	for (size_t i = 0; i < sizeof(frames) / sizeof(frames[0]); i++)
		if (falls_back(folder, frames[i].name, previous) &&
		    evring_ctf_folder_rename(folder, previous, frames[i].name))
			return evring_ctf_folder_fail(folder, frames[i].name, "restore");
	return 0;
}
