// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checking one trace, or each of a relay's. */
#include "ctf/ctf.h"
#include "net/relay/trace_dir.h"

struct relay_check {
	unsigned int flags;
	void (*report)(enum evring_finding finding, const char *text, void *context);
	void *context;
	const char *name;	/* of the trace at hand */
	int nr_damaged;
	int error;		/* the first, held back until all are checked */
	char error_text[EVRING_ERROR_SIZE];
};

/* Other findings have their file's path already. */
static void tell(enum evring_finding finding, const char *text, void *context)
{
	const struct relay_check *check = context;
	char named[2 * EVRING_ERROR_SIZE];

	if (finding == EVRING_FOUND_INCOMPLETE || finding == EVRING_FOUND_WARNING) {
		snprintf(named, sizeof(named), "%s: %s", check->name, text);
		text = named;
	}
	if (check->report)
		check->report(finding, text, check->context);
}

static int check_relayed(const char *path, void *context)
{
	struct relay_check *check = context;
	int found;

	check->name = basename(path);
	found = evring_check_trace(path, check->flags, tell, check);
	if (found >= 0) {
		check->nr_damaged += found;
	} else if (!check->error) {
		check->error = -found;
		snprintf(check->error_text, sizeof(check->error_text), "%s", evring_error());
	}
	return 0;
}

int evring_check(const char *path, unsigned int flags,
		 void (*report)(enum evring_finding finding, const char *text, void *context),
		 void *context)
{
	struct relay_check check = { .flags = flags, .report = report, .context = context };
	int err;

	if (!evring_is_relay_folder(path))
		return evring_check_trace(path, flags, report, context);
	err = evring_trace_dir_each(path, check_relayed, &check);
	if (err)
		return err;
	return check.error ? evring_fail(check.error, "%s", check.error_text) : check.nr_damaged;
}
