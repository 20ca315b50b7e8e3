/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A recording's way to a relay. */
#ifndef EVRING_LIB_NET_LINK_H
#define EVRING_LIB_NET_LINK_H

#include "ctf/write/remote.h"

/*
 * How a store reaches @path, or NULL if that is no URL. A relay must accept when
 * the link opens, unless it is silent over UDP. Later outages only cost packets.
 */
const struct evring_remote_ops *evring_link_for(const char *path);

#endif
