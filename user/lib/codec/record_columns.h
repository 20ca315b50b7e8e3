/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A packet's records, rearranged for zstd. Most differ from an earlier one only in their time, and
 * a time in the middle breaks every match. docs/trace-format.md describes the columns.
 */
#ifndef EVRING_LIB_CODEC_RECORD_COLUMNS_H
#define EVRING_LIB_CODEC_RECORD_COLUMNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where each record of a packet's body ends. Each has 4 bytes or more. */
struct evring_records {
	uint32_t *ends;
	uint32_t count;
};

/* As a codec's. Packing gives -1 also where plain zstd would do better. */
long evring_pack_columns(uint8_t *out, size_t room, const uint8_t *in,
			 const struct evring_records *records);
bool evring_is_columns(const uint8_t *in, size_t size);
long evring_unpack_columns(uint8_t *out, size_t room, const uint8_t *in, size_t size);

#endif
