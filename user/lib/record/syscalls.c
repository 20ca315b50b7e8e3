// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <tracefs.h>
#include "base/error.h"
#include "linux/syscall.h"
#include "record/syscalls.h"

static int offer(const struct evring_offers *offers, struct evring_callee *callee,
		 const char *event)
{
	struct evring_ioc_call request = { .flags = EVRING_CALL_SYSCALL,
					   .target = (uintptr_t)event };
	int error = evring_callee_request(callee, &request);

	if (error)
		return error;
	error = evring_ioctl(offers->fd, ADD_CALL, &request);
	return error ? evring_fail(-error, "the module refuses '%s': %m", event) : 0;
}

static int take(struct evring_offers *offers, struct evring_class_list *list, const char *event)
{
	const char *name = *event ? event + strlen(EVRING_SYSCALL_ENTRY) : EVRING_OTHER_SYSCALL;
	bool wanted = evring_offers_ask_for(NULL, name, offers);
	struct evring_callee callee;
	int error = 0;

	evring_callee_init(&callee, name, NULL);
	if (wanted)
		error = evring_syscall_describe(&callee, name);
	if (!error && list)
		error = evring_class_list_add(list, evring_callee_class(&callee, EVRING_SYSCALLS));
	else if (!error && wanted)
		error = offer(offers, &callee, event);
	evring_callee_clear(&callee);
	return error;
}

int evring_syscalls_offer(struct evring_offers *offers, struct evring_class_list *list)
{
	char *all, *rest, *line;
	int error = 0, count = 0;

	if (!evring_offers_name(offers, EVRING_SYSCALLS))
		return 0;
	all = tracefs_instance_file_read(NULL, "available_events", NULL);
	for (rest = all; !error && (line = strsep(&rest, "\n"));) {
		if (!glob_match("syscalls:" EVRING_SYSCALL_ENTRY "*", line))
			continue;
		error = take(offers, list, strchr(line, ':') + 1);
		count++;
	}
	free(all);
	if (!count)
		return evring_fail(ENOTSUP, "tracefs lists no system calls; tracing them needs a "
				   "kernel with CONFIG_FTRACE_SYSCALLS");
	return error ?: take(offers, list, "");
}
