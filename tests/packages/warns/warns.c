// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>

static int __init warns_init(void)
{
	WARN_ON(true);
	return 0;
}
module_init(warns_init);

MODULE_DESCRIPTION("Warns once, for a recorder to notice");
MODULE_LICENSE("Dual MIT/GPL");
