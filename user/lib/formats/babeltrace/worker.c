// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/babeltrace/merge.h"
#include "formats/babeltrace/worker.h"
#include "formats/foreign.h"
#include "formats/isolated/worker.h"

#define CUT	"fields past 8 levels, 127 members or 65535 elements are left out"

static int put_all(struct evring_worker *worker, struct babel_merge *merge,
		   const struct babel_work *work)
{
	bool was_cut = false, had_uncounted_loss = false;
	const struct evring_event *event;
	const char *host;
	int result = evring_babel_merge_open(merge, work->ctf, work->crashes);

	if (result)
		return result;
	evring_worker_opened(worker, merge->host, merge->has_epoch, merge->epoch_offset);
	do {
		result = evring_babel_merge_next(merge, &event, &host);
		if (merge->events.builder.cut && !was_cut)
			evring_worker_tell(worker, ISOLATED_WARNING, CUT);
		if (merge->has_uncounted_loss && !had_uncounted_loss)
			evring_worker_tell(worker, ISOLATED_INCOMPLETE, EVRING_UNCOUNTED);
		was_cut = merge->events.builder.cut;
		had_uncounted_loss = merge->has_uncounted_loss;
		if (result > 0)
			evring_worker_put(worker, event, host);
	} while (result > 0);
	return result;
}

void evring_babel_work(int socket, void *argument)
{
	const struct babel_work *work = argument;
	struct evring_worker worker = { .socket = socket, .nr_to_skip = work->nr_received };
	struct babel_merge merge = { .path = work->path, .folders = work->folders };

	evring_worker_end(&worker, put_all(&worker, &merge, work));
}
