// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Handing a program's events to evring.ko. */
#include <stdlib.h>
#include <unistd.h>
#include "base/error.h"
#include "model/decoder.h"
#include "record/device.h"
#include "record/mark.h"

struct evring_emitter {
	int fd;
};

struct evring_emitter *evring_emitter_new(void)
{
	struct evring_emitter *emitter = malloc(sizeof(*emitter));
	struct evring_ioc_info info;

	if (!emitter) {
		evring_no_memory();
		return NULL;
	}
	emitter->fd = evring_device_open(&info);
	if (emitter->fd >= 0)
		return emitter;
	free(emitter);
	return NULL;
}

void evring_emitter_free(struct evring_emitter *emitter)
{
	if (emitter)
		close(emitter->fd);
	free(emitter);
}

/* The kernel gives only a number, but the library's decoder has the same rules. */
static int explain_refusal(int code, const char *tracepoint, const void *event, size_t size)
{
	struct evring_decoder decoder = {};
	struct evring_event decoded = {};
	int faulty;

	if (code == E2BIG)
		return evring_fail(code, "an event of %s has %zu bytes, and the limit is %d; "
				   "shorten or split it", tracepoint, size, EVRING_MAX_EMIT);
	if (code == ENOSPC)
		return evring_fail(code, "no room for another kind of event (%d in all); keep what "
				   "varies in values, not in names", EVRING_MAX_CLASSES);
	faulty = (code == EINVAL || code == ELOOP) &&
		 evring_decode(&decoder, tracepoint, event, size, 0, &decoded);
	evring_decoder_clear(&decoder);
	if (faulty)
		return evring_fail(code, "%s", evring_error());
	return evring_fail(code, "the module refuses an event of %s: %m", tracepoint);
}

int evring_emitter_write_raw(struct evring_emitter *emitter, const char *tracepoint,
			     const void *event, size_t size)
{
	struct evring_ioc_emit request = {
		.flags = EVRING_EMIT_MUST_MATCH,
		.tracepoint = (uintptr_t)tracepoint,
		.event = (uintptr_t)event,
		.event_size = size,
	};
	int error = size > EVRING_MAX_EMIT ? -E2BIG : evring_ioctl(emitter->fd, EMIT, &request);

	if (error && error != -ESRCH)
		return explain_refusal(-error, tracepoint, event, size);
	return !error;
}

int evring_emitter_write(struct evring_emitter *emitter, const struct evring_mark *mark)
{
	uint8_t *event = NULL;
	long result = evring_mark_encode(mark, &event);

	if (result >= 0)
		result = evring_emitter_write_raw(emitter, mark->tracepoint, event, result);
	free(event);
	return (int)result;
}
