/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One table of all events, for a spreadsheet. It is only written. */
#ifndef EVRING_LIB_FORMATS_CSV_H
#define EVRING_LIB_FORMATS_CSV_H

#include "model/format.h"

bool evring_csv_probe(const struct evring_input *input);
struct evring_sink *evring_csv_open_sink(const char *path,
					 const struct evring_sink_options *options);

#endif
