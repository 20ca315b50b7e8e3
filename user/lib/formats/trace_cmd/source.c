// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libtracecmd trusts its input, so a child with limits on time and memory reads the events. */
#include "formats/isolated/proxy.h"
#include "formats/trace_cmd/trace_cmd.h"
#include "formats/trace_cmd/worker.h"

/* For the formats and symbols. Each page takes a little too, and a file may unpack to many. */
#define BASE_MEMORY	(512 << 20)
#define BASE_SECONDS	60

static void trace_cmd_close(struct evring_source *source)
{
	evring_proxy_clear((struct evring_proxy *)source);
	free(source);
}

struct evring_source *evring_trace_cmd_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = {
		.next = evring_proxy_next,
		.wind_down = evring_proxy_wind_down,
		.close = trace_cmd_close,
	};
	struct evring_proxy *proxy;
	int err;

	if (evring_input_make_seekable(input))
		return NULL;
	proxy = calloc(1, sizeof(*proxy));
	if (!proxy) {
		evring_no_memory();
		return NULL;
	}
	proxy->source = (struct evring_source){ .ops = &ops, .path = input->path };
	proxy->library = "libtracecmd";
	err = evring_proxy_start(proxy, &(struct evring_child_job){
		.work = evring_trace_cmd_work,
		.argument = input,
		.cpu_seconds = BASE_SECONDS + (input->size >> 14),
		.memory = BASE_MEMORY + input->size / 4,
		.fds = &input->fd,
		.nr_fds = 1,
	});
	if (!err)
		err = evring_proxy_await(proxy);
	if (!err)
		return &proxy->source;
	trace_cmd_close(&proxy->source);
	errno = -err;
	return NULL;
}
