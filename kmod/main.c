// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loading and unloading evring.ko. */
#include <linux/module.h>
#include "control/channel.h"
#include "control/crash.h"
#include "control/wall_clock.h"
#include "dev/device.h"
#include "feeds/table.h"
#include "write/clock.h"
#include "write/scratch.h"

#define FEED_ADDRESS(name)	(&evring_##name##_feed),
static const struct evring_feed *const feeds[] = { EVRING_FEEDS(FEED_ADDRESS) NULL };

static int __init evring_init(void)
{
	int error;

	evring_clock_init();
	error = evring_wall_clock_init();
	if (error)
		return error;
	error = evring_scratch_init();
	if (error)
		goto exit_wall_clock;
	error = evring_channels_init();
	if (error)
		goto exit_scratch;
	error = evring_feeds_init(feeds);
	if (error)
		goto exit_channels;
	error = misc_register(&evring_device);
	if (error)
		goto exit_feeds;
	evring_crash_init();
	return 0;

exit_feeds:
	evring_feeds_exit();
exit_channels:
	evring_channels_exit();
exit_scratch:
	evring_scratch_exit();
exit_wall_clock:
	evring_wall_clock_exit();
	return error;
}
module_init(evring_init);

static void __exit evring_exit(void)
{
	evring_crash_exit();
	misc_deregister(&evring_device);
	evring_feeds_exit();
	evring_channels_exit();
	evring_scratch_exit();
	evring_wall_clock_exit();
}
module_exit(evring_exit);

MODULE_DESCRIPTION("Per-CPU, lock-free ring buffers of EventHeader events");
MODULE_LICENSE("Dual MIT/GPL");
