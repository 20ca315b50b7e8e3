/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* perf.data, seekable or in pipe mode. */
#ifndef EVRING_LIB_FORMATS_PERF_PERF_H
#define EVRING_LIB_FORMATS_PERF_PERF_H

#include "model/format.h"

bool evring_perf_probe(const struct evring_input *input);
struct evring_source *evring_perf_open_source(struct evring_input *input);

#endif
