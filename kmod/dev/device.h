/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _EVRING_DEVICE_H
#define _EVRING_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice evring_device;

#endif
