/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The CTF of other tracers, which is read through libbabeltrace2. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_BABELTRACE_H
#define EVRING_LIB_FORMATS_BABELTRACE_BABELTRACE_H

#include "model/format.h"

struct evring_source *evring_babeltrace_open_source(struct evring_input *input);

#endif
