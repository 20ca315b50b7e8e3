/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* NetTrace, the format of .NET's EventPipe, in versions 4 and 5. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_NETTRACE_H
#define EVRING_LIB_FORMATS_NETTRACE_NETTRACE_H

#include "model/format.h"

bool evring_nettrace_probe(const struct evring_input *input);
struct evring_source *evring_nettrace_open_source(struct evring_input *input);

#endif
