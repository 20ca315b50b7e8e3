/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stream that writes to a socket, for a format whose packets need no frames. */
#ifndef EVRING_LIB_NET_PLUG_H
#define EVRING_LIB_NET_PLUG_H

#include <stdio.h>
#include "address.h"

/* Closing *@file waits for the receiver to hang up, and fails if it did so early. */
int evring_plug_open(const char *url, FILE **file, bool *datagrams);

#endif
