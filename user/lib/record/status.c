// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Other processes' sessions. */
#include <inttypes.h>
#include <unistd.h>
#include "base/error.h"
#include "base/json.h"
#include "record/device.h"

#define POLL_US		20000

static int ask(int fd, uint64_t id, struct evring_ioc_status *status, size_t size)
{
	int error;

	memset(status, 0, size);
	status->session = id;
	error = evring_ioctl_sized(fd, EVRING_IOC_STATUS, status, size);
	if (error && error != -ENOENT)
		return evring_fail(-error, "cannot get the status of sessions: %m");
	return !error;
}

int evring_get_status(uint64_t id, struct evring_ioc_status *status, size_t size)
{
	struct evring_ioc_info info;
	int fd, result;

	if (size < sizeof(*status))
		return evring_fail(EINVAL, "a status takes %zu bytes", sizeof(*status));
	fd = evring_device_open(&info);
	if (fd < 0)
		return fd;
	result = ask(fd, id, status, size);
	close(fd);
	return result;
}

const char *evring_status_state(const struct evring_ioc_status *status)
{
	if (status->state & EVRING_SESSION_FROZEN)
		return "frozen";
	return status->state & EVRING_SESSION_FLIGHT ? "flight" : "recording";
}

void evring_status_counts(const struct evring_ioc_status *status, struct evring_counts *counts)
{
	uint64_t overwritten = status->lost[EVRING_LOSS_OVERWRITTEN];

	counts->recorded = status->events > overwritten ? status->events - overwritten : 0;
	counts->lost = 0;
	for (unsigned int cause = 0; cause < EVRING_LOSS_SLOTS; cause++) {
		counts->lost_by_cause[cause] = status->lost[cause];
		counts->lost += status->lost[cause];
	}
}

int evring_status_write_json(const struct evring_ioc_status *status, FILE *file)
{
	struct evring_json json = {};
	struct evring_counts counts;

	evring_status_counts(status, &counts);
	evring_json_open(&json, NULL, "{");
	evring_json_unsigned(&json, "session", status->session);
	evring_json_signed(&json, "pid", status->pid);
	evring_json_string(&json, "state", evring_status_state(status));
	evring_json_unsigned(&json, "channels", status->nr_channels);
	evring_json_unsigned(&json, "classes", status->nr_classes);
	evring_json_unsigned(&json, "memory", status->memory);
	evring_json_unsigned(&json, "snapshots", status->snapshots);
	evring_json_unsigned(&json, "skipped_triggers", status->skipped_triggers);
	evring_json_counts(&json, &counts);
	evring_json_close(&json, "}");
	return evring_json_finish(&json, file);
}

static int ask_exactly(int fd, uint64_t id, struct evring_ioc_status *status)
{
	int found = ask(fd, id, status, sizeof(*status));

	if (found < 0 || (found && status->session == id))
		return found < 0 ? found : 0;
	return evring_fail(ENOENT, "session %" PRIu64 " is not running; see 'evring status'", id);
}

static int freeze(int fd, uint64_t id)
{
	struct evring_ioc_snapshot request = { .session = id };

	if (evring_ioctl(fd, SNAPSHOT, &request) != -EOPNOTSUPP)
		return 0;
	return evring_fail(EOPNOTSUPP, "session %" PRIu64 " takes no snapshots; "
			   "start it with 'evring record --flight'", id);
}

static long await_snapshot(int fd, uint64_t id)
{
	struct evring_ioc_status status;
	int error = ask_exactly(fd, id, &status);
	uint64_t number;

	if (error)
		return error;
	/* A snapshot that is under way began before this request, so wait for the one after it. */
	number = status.thaws + (status.state & EVRING_SESSION_FROZEN ? 2 : 1);
	while (!error && status.snapshots < number) {
		if (status.thaws < number && !(status.state & EVRING_SESSION_FROZEN))
			error = freeze(fd, id);
		usleep(POLL_US);
		if (!error)
			error = ask_exactly(fd, id, &status);
	}
	if (error == -ENOENT)
		return evring_fail(ENOENT, "session %" PRIu64 " has ended; see its output", id);
	return error ? error : (long)number;
}

long evring_take_snapshot(uint64_t id)
{
	struct evring_ioc_info info;
	int fd = evring_device_open(&info);
	long number;

	if (fd < 0)
		return fd;
	number = await_snapshot(fd, id);
	close(fd);
	return number;
}
