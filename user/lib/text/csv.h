/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Text as a cell of CSV, as in RFC 4180. */
#ifndef EVRING_LIB_TEXT_CSV_H
#define EVRING_LIB_TEXT_CSV_H

#include "base/buffer.h"

/*
 * Append @text, which is UTF-8, in quotes. What a spreadsheet would take for a formula gets an
 * apostrophe before it, and what would steer a terminal is escaped as in JSON.
 */
void evring_buffer_put_csv(struct evring_buffer *out, const void *text, size_t size);

#endif
