/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Snapshots that a program or a driver asks for. */
#ifndef _EVRING_SNAPSHOT_H
#define _EVRING_SNAPSHOT_H

#include <linux/types.h>

int evring_snapshot_session(u64 id);

#endif
