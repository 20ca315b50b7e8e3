/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Perfetto's protobuf traces, which are only written. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_PERFETTO_H
#define EVRING_LIB_FORMATS_PERFETTO_PERFETTO_H

#include "model/format.h"

/* It knows only what evring wrote, so that --force may replace that. */
bool evring_perfetto_probe(const struct evring_input *input);
/* This always fails, and says where the trace does open. */
struct evring_source *evring_perfetto_open_source(struct evring_input *input);

#endif
