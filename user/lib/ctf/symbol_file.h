/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace's file of symbols. */
#ifndef EVRING_LIB_CTF_SYMBOL_FILE_H
#define EVRING_LIB_CTF_SYMBOL_FILE_H

#include "model/symbols.h"

struct ctf_folder;
struct ctf_trace;

/* Compressed text. Starts zeroed; free() the data. */
struct ctf_packed {
	char *data;
	size_t size;
};

int evring_ctf_pack_symbols(struct ctf_packed *packed, const char *text, size_t size);
/* Append the line that marks a file as whole. */
int evring_ctf_end_symbols(struct ctf_packed *packed);
/* Of plain frames, with that line. Damage is -EBADMSG. */
int evring_ctf_unpack_symbols(struct ctf_packed packed, struct evring_symbols **symbols);
/* These two do nothing if @trace keeps its symbols in plain text. */
int evring_ctf_encrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed);
int evring_ctf_decrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed);
/* *@symbols is NULL if the trace has none. Damage is -EBADMSG. */
int evring_ctf_load_symbols(const struct ctf_folder *folder, const struct ctf_trace *trace,
			    struct evring_symbols **symbols);

#endif
