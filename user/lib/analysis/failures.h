/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where the errno of each failing call began, and which callers passed it on. */
#ifndef EVRING_LIB_ANALYSIS_FAILURES_H
#define EVRING_LIB_ANALYSIS_FAILURES_H

#include "analysis/pairing.h"
#include "text/result.h"

#define MAX_FAILED_CALLEES 4

/* What an open call keeps: the latest failure of each errno among its callees. Starts zeroed. */
struct failed_callees {
	struct failed_callee {
		struct failure *failure;
		struct failure *counted;	/* the last on its way that was selected, or NULL */
	} latest[MAX_FAILED_CALLEES];
};

/* A call of @kind returned @code, which is not 0. @caller is NULL if it has none. */
int evring_failures_add(struct evring_table *failures, const struct evring_kind *kind,
			bool is_selected, int code, const struct failed_callees *own,
			struct failed_callees *caller);
int evring_failures_describe(const struct evring_table *failures, struct evring_result *result);

#endif
