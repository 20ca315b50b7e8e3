/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names for a class's fields that can serve as keys. */
#ifndef EVRING_LIB_MODEL_KEYS_H
#define EVRING_LIB_MODEL_KEYS_H

#include "model/class.h"

/*
 * For each field, its name in valid UTF-8 and without attributes. One that a
 * sibling already has is numbered: "n", "n#2". One allocation, for free().
 */
char **evring_class_keys(const struct evring_class *class);

/*
 * From those @keys, the ones under which labels go: "state", or for a member "peer.state". NULL for
 * a field with no meaning, and for one whose key would be taken or too long. Also for free().
 */
char **evring_label_keys(const struct evring_class *class, char *const *keys);

#endif
