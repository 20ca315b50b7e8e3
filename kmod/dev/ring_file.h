/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _EVRING_RING_FILE_H
#define _EVRING_RING_FILE_H

#include <linux/fs.h>
#include "control/channel.h"

struct file *evring_ring_file_open(struct file *session_file, struct evring_channel *channel,
				   struct evring_buffer *buffer);

#endif
