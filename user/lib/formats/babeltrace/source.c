// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libbabeltrace2 trusts its input, so a child with limits on time and memory reads the
 * events and sends them here. If one dies in a stream, the next reads all again, ends
 * that stream just before the same place, and sends only what has not arrived yet.
 */
#include <sys/mman.h>
#include "formats/babeltrace/babeltrace.h"
#include "formats/babeltrace/views.h"
#include "formats/babeltrace/worker.h"
#include "formats/isolated/proxy.h"

#define OTHERS	"only other tracers' CTF is read in it; name its other traces and links too"

struct babel_source {
	struct evring_proxy proxy;
	const bt_plugin *plugin;
	struct babel_folders folders;
	struct babel_work work;
};

static int start_child(struct babel_source *babel)
{
	struct evring_child_job job = evring_babel_job(&babel->folders, evring_babel_work,
						       &babel->work);

	babel->work.nr_received = babel->proxy.nr_received;
	return evring_proxy_start(&babel->proxy, &job);
}

static int restart(struct evring_proxy *proxy)
{
	struct babel_source *babel = (struct babel_source *)proxy;
	struct babel_crashes *crashes = babel->work.crashes;

	if (!crashes->current.batch || crashes->count >= BABEL_MAX_CRASHES)
		return 0;
	crashes->list[crashes->count++] = crashes->current;
	crashes->current.batch = 0;
	return start_child(babel) ?: 1;
}

static void warn_of_files(struct babel_source *babel)
{
	const struct babel_folders *folders = &babel->folders;
	char text[EVRING_ERROR_SIZE / 2];

	if (folders->has_others)
		evring_proxy_warn(&babel->proxy, OTHERS);
	if (!folders->nr_strays)
		return;
	if (folders->nr_strays == 1)
		snprintf(text, sizeof(text), "%.400s is not a stream, and is passed over",
			 folders->stray);
	else
		snprintf(text, sizeof(text), "%.400s and %zu more are not streams, %s",
			 folders->stray, folders->nr_strays - 1, "and are passed over");
	evring_proxy_warn(&babel->proxy, text);
}

static void babel_close(struct evring_source *source)
{
	struct babel_source *babel = (struct babel_source *)source;

	evring_proxy_clear(&babel->proxy);
	evring_babel_close_folders(&babel->folders);
	if (babel->work.crashes)
		munmap(babel->work.crashes, sizeof(*babel->work.crashes));
	bt_plugin_put_ref(babel->plugin);
	free(babel);
}

static int open_traces(struct babel_source *babel)
{
	struct babel_work *work = &babel->work;
	void *shared;
	int err;

	work->ctf = evring_babel_load(&babel->plugin);
	if (!work->ctf)
		return -ENOENT;
	err = evring_babel_find_folders(&babel->folders, work->path);
	if (err)
		return err;
	err = evring_babel_locate(&babel->folders, work->ctf);
	if (err)
		return err;
	warn_of_files(babel);

	shared = mmap(NULL, sizeof(*work->crashes), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return evring_no_memory();
	work->crashes = shared;
	err = start_child(babel);
	if (err)
		return err;
	return evring_proxy_await(&babel->proxy);
}

/* From 2.1 on, it does not pass on a count of discarded events that starts high or falls. */
static bool library_hides_loss(void)
{
	return bt_version_get_major() > 2 || bt_version_get_minor() >= 1;
}

struct evring_source *evring_babeltrace_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = {
		.next = evring_proxy_next,
		.wind_down = evring_proxy_wind_down,
		.close = babel_close,
	};
	struct babel_source *babel = calloc(1, sizeof(*babel));
	int err;

	if (!babel) {
		evring_no_memory();
		return NULL;
	}
	babel->proxy.source.ops = &ops;
	babel->proxy.source.path = input->path;
	babel->proxy.source.incomplete = library_hides_loss() ? EVRING_UNSURE : NULL;
	babel->proxy.library = "libbabeltrace2";
	babel->proxy.restart = restart;
	babel->work = (struct babel_work){ .path = input->path, .folders = &babel->folders };
	err = open_traces(babel);
	input->size = babel->folders.bytes;
	if (!err)
		return &babel->proxy.source;
	babel_close(&babel->proxy.source);
	errno = -err;
	return NULL;
}
