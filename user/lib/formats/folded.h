/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Folded stacks, which flame graph tools read. They are only written. */
#ifndef EVRING_LIB_FORMATS_FOLDED_H
#define EVRING_LIB_FORMATS_FOLDED_H

#include "model/format.h"

bool evring_folded_probe(const struct evring_input *input);
struct evring_sink *evring_folded_open_sink(const char *path,
					    const struct evring_sink_options *options);

#endif
