// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Call sites whose values have names, and whose level is chosen at run time. All fire in init. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <evring/trace.h>

EVRING_PROVIDER(names, "Test_Names");

enum nic_state { NIC_DOWN, NIC_UP, NIC_RESET = 9 };
enum { BELOW = -2, ABOVE = 2 };

#define NIC_F_NONE	0
#define NIC_F_CSUM	BIT(0)
#define NIC_F_TSO	BIT(1)
#define NIC_F_WIDE	BIT(40)

#define NIC_STATES	NIC_DOWN, NIC_UP, NIC_RESET
#define NIC_FEATURES	EVRING_NAMES(NIC_F_NONE, NIC_F_CSUM, NIC_F_TSO, NIC_F_WIDE)

static int nr_looks;
module_param(nr_looks, int, 0444);
MODULE_PARM_DESC(nr_looks, "How often a level was evaluated");

static noinline int nic_poll(int level)
{
	nr_looks++;
	return level;
}

static void change(enum nic_state state, u32 features, void *handler)
{
	static const u8 address[] = { 0x52, 0x54, 0x00, 0x12, 0x34, 0x56 };

	evring_write(names, "Change", EVRING_INFO, 0,
		     EVRING_ENUM("state", state, NIC_DOWN, NIC_UP, NIC_RESET),
		     EVRING_FLAGS("features", features, NIC_F_CSUM, NIC_F_TSO),
		     EVRING_SYMBOL("handler", handler), EVRING_MAC("addr", address),
		     EVRING_DEV("dev", MKDEV(259, 0)), EVRING_ERRNO("error", state ? -EIO : 0));
}

static int __init names_init(void)
{
	struct { unsigned int state : 4; } packed = { NIC_RESET };
	s8 offset = BELOW;
	u8 none = 0;
	int level;

	change(NIC_UP, 0x43, nic_poll);
	change(NIC_DOWN, 0, NULL);
	change(5, NIC_F_TSO, schedule);
	evring_write(names, "Lists", EVRING_INFO, 0, EVRING_ENUM("state", packed.state, NIC_STATES),
		     EVRING_FLAGS("features" EVRING_ATTR("unit", "bits"), none, NIC_FEATURES),
		     EVRING_STRUCT("link", EVRING_ENUM("offset", offset, BELOW, ABOVE)),
		     EVRING_TAGGED(7, EVRING_ENUM("only", offset, BELOW)),
		     EVRING_ENUM("result", offset, -ENOENT, BIT(3)),
		     EVRING_SYMBOL("caller", _THIS_IP_));
	for (level = 0; level <= EVRING_VERBOSE + 1; level++)
		evring_write(names, "Level", nic_poll(level), 0, EVRING_S32("asked", level));
	for (level = EVRING_ERROR; level <= EVRING_INFO; level += 2)
		if (evring_enabled(names, "Message", level, 0))
			evring_printf(names, level, "at %d", level);
	return 0;
}
module_init(names_init);

static void __exit names_exit(void)
{
}
module_exit(names_exit);

MODULE_DESCRIPTION("evring tests: names for values");
MODULE_LICENSE("Dual MIT/GPL");
