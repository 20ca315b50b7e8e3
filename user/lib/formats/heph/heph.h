/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The trace format of the Heph actor runtime. */
#ifndef EVRING_LIB_FORMATS_HEPH_HEPH_H
#define EVRING_LIB_FORMATS_HEPH_HEPH_H

#include "model/format.h"

bool evring_heph_probe(const struct evring_input *input);
struct evring_source *evring_heph_open_source(struct evring_input *input);

#endif
