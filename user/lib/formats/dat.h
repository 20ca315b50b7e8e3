/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* EventHeader's .dat files. */
#ifndef EVRING_LIB_FORMATS_DAT_H
#define EVRING_LIB_FORMATS_DAT_H

#include "model/format.h"

bool evring_dat_probe(const struct evring_input *input);
struct evring_source *evring_dat_open_source(struct evring_input *input);
struct evring_sink *evring_dat_open_sink(const char *path,
					 const struct evring_sink_options *options);

#endif
