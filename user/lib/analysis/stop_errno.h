/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether the stop of an activity says that it failed, and with which errno. */
#ifndef EVRING_LIB_ANALYSIS_STOP_ERRNO_H
#define EVRING_LIB_ANALYSIS_STOP_ERRNO_H

#include "model/field_ref.h"

/* The field of a stop that tells whether its activity failed, if @class has one. */
struct evring_field_ref evring_result_field(const struct evring_class *class);
/* The errno in that field, or 0. */
int evring_stop_errno(const struct evring_field_ref *result, const struct evring_event *stop);

#endif
