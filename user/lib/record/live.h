/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_RECORD_LIVE_H
#define EVRING_LIB_RECORD_LIVE_H

#include "model/source.h"
#include "record/recorder.h"

/* Start @recorder with no trace writer. The source's next() gives -EAGAIN instead of waiting. */
struct evring_source *evring_live_open(struct evring_recorder *recorder);

#endif
