/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stream that writes to a socket, for a format whose packets need no frames. */
#ifndef EVRING_LIB_NET_SOCKET_FILE_H
#define EVRING_LIB_NET_SOCKET_FILE_H

#include <stdio.h>
#include "net/address.h"

/* Closing *@file fails unless a relay confirms all of it: over TCP, by hanging up only then. */
int evring_socket_file_open(const char *url, FILE **file, bool *datagrams);
/* Fail with errno, as writing or closing that file has left it. */
int evring_socket_file_fail(const char *url);

#endif
