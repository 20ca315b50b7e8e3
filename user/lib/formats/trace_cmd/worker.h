/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The child process that runs libtracecmd. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_WORKER_H
#define EVRING_LIB_FORMATS_TRACE_CMD_WORKER_H

/* The child's job, for a struct evring_input that can seek. */
void evring_trace_cmd_work(int socket, void *argument);

#endif
