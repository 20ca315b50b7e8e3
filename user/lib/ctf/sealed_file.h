/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The files that describe a trace. From version 2 on each ends with a seal, in a form
 * that its other readers pass over: an HMAC if the trace is encrypted, then a CRC-32.
 */
#ifndef EVRING_LIB_CTF_SEALED_FILE_H
#define EVRING_LIB_CTF_SEALED_FILE_H

#include "ctf/folder.h"

/* Replace a file with what @print gives and a seal. Return its size. */
long evring_ctf_write_sealed(struct ctf_folder *folder, const struct ctf_trace *trace,
			     const char *name, int (*print)(const void *data, FILE *out),
			     const void *data);

/*
 * Read a whole file, of at most @max bytes, into memory for free(). Return its size.
 * If its contents never reached the disk, this reads the previous ones.
 */
long evring_ctf_read_file(const struct ctf_folder *folder, const char *name, size_t max,
			  char **data);
/* Whether the file is there, but as a power cut leaves one before its first sync. */
bool evring_ctf_is_unwritten(const struct ctf_folder *folder, const char *name);
/* Before a trace is changed: put back the contents that evring_ctf_read_file() would read. */
int evring_ctf_restore_files(const struct ctf_folder *folder);
/*
 * Return the size of @data without its seal, or -EBADMSG. The HMAC is checked only
 * once @trace has its key.
 */
long evring_ctf_check_seal(const struct ctf_folder *folder, const struct ctf_trace *trace,
			   const char *name, const char *data, size_t size);

#endif
