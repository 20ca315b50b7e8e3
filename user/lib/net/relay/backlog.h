/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A bounded queue of lines, with a thread that hands them to a reader who may stall.
 * Whoever posts never waits for that reader. What does not fit is skipped and counted.
 */
#ifndef EVRING_LIB_NET_RELAY_BACKLOG_H
#define EVRING_LIB_NET_RELAY_BACKLOG_H

#include <evring/evring.h>

struct net_backlog;

/* For @options' report(). */
struct net_backlog *evring_backlog_for_reports(const struct evring_relay_options *options);
/* For @options' file to print to. It tells @reports, which may be NULL, what it skips. */
struct net_backlog *evring_backlog_for_events(const struct evring_relay_options *options,
					      struct net_backlog *reports);

/* These three take NULL, and then do nothing. */

/* Post a report, which has no newline at its end. */
void evring_backlog_say(struct net_backlog *backlog, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Give a reader that keeps up a moment to take what has been posted. */
void evring_backlog_settle(struct net_backlog *backlog);
/* Give the reader a while to take the rest, and free @backlog. Return any error in writing. */
int evring_backlog_close(struct net_backlog *backlog);

/* @text is @nr_lines whole lines. If it is NULL, they count as skipped. */
void evring_backlog_post(struct net_backlog *backlog, const char *text, size_t size,
			 size_t nr_lines);
/* Whether a post would be skipped, so that making its text is a waste. */
bool evring_backlog_is_skipping(struct net_backlog *backlog);

#endif
