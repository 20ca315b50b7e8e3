/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _EVRING_MODLOG_H
#define _EVRING_MODLOG_H

#include <linux/module.h>
#include <evring/abi.h>

/* Starts zeroed. */
struct evring_modlog {
	/* Under the session's lock */
	bool started;
	struct evring_modlog_entry *reading;
	size_t offset;			/* in @reading */

	/* Under the logs' lock */
	struct list_head link;
	struct list_head entries;
	size_t size;
	u64 overflow_time;		/* or 0 */
};

void evring_modlog_note(struct module *module, enum module_state state);
int evring_modlog_read(struct evring_modlog *log, struct evring_ioc_modules *request);
void evring_modlog_exit(struct evring_modlog *log);

#endif
