/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events whose fields hold no value, and so may take no space in their stream. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_BLANK_H
#define EVRING_LIB_FORMATS_BABELTRACE_BLANK_H

#include <stdbool.h>
#include <babeltrace2/babeltrace.h>

/* Return whether the event @first is blank, and @other is one that is the same in all. */
bool evring_babel_same_blank(const struct bt_message *first, const struct bt_message *other);

#endif
