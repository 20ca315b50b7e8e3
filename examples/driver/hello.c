// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The smallest driver with call sites. Copy this folder to start your own. */
#include <linux/module.h>
#include <evring/trace.h>

EVRING_PROVIDER(hello, "Hello");

static unsigned int ticks = 3;
module_param(ticks, uint, 0444);
MODULE_PARM_DESC(ticks, "How many events to write while loading");

static int __init hello_init(void)
{
	for (unsigned int i = 1; i <= ticks; i++)
		evring_write(hello, "Tick", EVRING_INFO, 0, EVRING_U32("count", i));
	return 0;
}
module_init(hello_init);

static void __exit hello_exit(void)
{
	evring_write(hello, "Bye", EVRING_INFO, 0, EVRING_STR("from", KBUILD_MODNAME));
}
module_exit(hello_exit);

MODULE_DESCRIPTION("An example of evring's call sites");
MODULE_LICENSE("Dual MIT/GPL");
