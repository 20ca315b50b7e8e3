/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* trace-cmd's trace.dat, which is read through libtracecmd. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_TRACE_CMD_H
#define EVRING_LIB_FORMATS_TRACE_CMD_TRACE_CMD_H

#include "model/format.h"

bool evring_trace_cmd_probe(const struct evring_input *input);
struct evring_source *evring_trace_cmd_open_source(struct evring_input *input);

#endif
