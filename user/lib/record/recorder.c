// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The public face of a recording. */
#include <stdlib.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include "base/error.h"
#include "base/url.h"
#include "record/recorder.h"

#define LACKS_EVENTS EVRING_LACKS_EVENTS "; dmesg says which, and why"

struct evring_recorder *evring_recorder_new(void)
{
	struct evring_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		evring_no_memory();
		return NULL;
	}
	evring_session_init(&recorder->session);
	recorder->session.hold_off = EVRING_DEFAULT_HOLD_OFF;
	recorder->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (recorder->alarm >= 0)
		return recorder;
	evring_fail(errno, "cannot make an eventfd: %m");
	free(recorder);
	return NULL;
}

static int check_new(const struct evring_recorder *recorder)
{
	return recorder->started ? evring_fail(EBUSY, "the recorder has been started already") : 0;
}

int evring_recorder_add_channel(struct evring_recorder *recorder,
				struct evring_channel_options *options,
				const struct evring_rules *rules)
{
	int error;

	if (options->flags & ~EVRING_CHANNEL_OVERWRITE)
		return evring_fail(EINVAL, "unknown channel flags; start from %s",
				   "EVRING_CHANNEL_DEFAULTS");
	error = check_new(recorder);
	if (error)
		return error;
	return evring_session_add_channel(&recorder->session, options, rules);
}

int evring_recorder_follow(struct evring_recorder *recorder, const struct evring_pid_range *ranges,
			   size_t nr_ranges, unsigned int flags)
{
	int error = check_new(recorder);

	if (error)
		return error;
	return evring_session_follow(&recorder->session, ranges, nr_ranges, flags);
}

int evring_recorder_set_after(struct evring_recorder *recorder, uint64_t ns)
{
	int error = check_new(recorder);

	if (error)
		return error;
	if (ns > EVRING_MAX_TRIGGER_TIME)
		return evring_fail(EINVAL, "a snapshot follows its trigger by at most 1h");
	recorder->session.after = ns;
	return 0;
}

int evring_recorder_set_hold_off(struct evring_recorder *recorder, uint64_t ns)
{
	int error = check_new(recorder);

	if (error)
		return error;
	if (ns > EVRING_MAX_TRIGGER_TIME)
		return evring_fail(EINVAL, "a hold-off lasts at most 1h");
	recorder->session.hold_off = ns;
	return 0;
}

uint64_t evring_recorder_skipped_triggers(const struct evring_recorder *recorder)
{
	return recorder->skipped_triggers;
}

int evring_recorder_collect_classes(struct evring_recorder *recorder)
{
	struct evring_entries entries = {};
	unsigned int index = 0;
	int error;

	evring_class_list_clear(&recorder->classes);
	free(recorder->class_lost);
	error = evring_session_entries(&recorder->session, &entries);
	if (!error)
		error = evring_class_list_add_entries(&recorder->classes, &entries);
	recorder->class_lost = calloc(recorder->classes.count + 1, sizeof(*recorder->class_lost));
	if (!error && !recorder->class_lost)
		error = evring_no_memory();
	if (error)
		evring_class_list_clear(&recorder->classes);
	else
		evring_for_each_entry(entry, &entries)
			memcpy(recorder->class_lost[index++], entry->lost, sizeof(entry->lost));
	free(entries.data);
	return error;
}

static int update_totals(struct evring_recorder *recorder)
{
	const struct evring_session *session = &recorder->session;
	struct evring_store_totals totals = recorder->closed;
	const struct evring_cap *cap = &recorder->flight.cap;

	totals.events -= cap->deleted_events;
	totals.bytes -= cap->deleted_bytes;
	totals.lost[EVRING_LOSS_DELETED] += cap->deleted_events;
	if (recorder->rotation)
		evring_rotation_totals(recorder->rotation, &totals);
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_ioc_counters counters;
		int error = evring_session_counters(session, &session->taps[i], &counters);

		if (error)
			return error;
		if (counters.flags & EVRING_COUNTERS_INCOMPLETE)
			recorder->lacks_events = true;
		recorder->skipped_triggers = counters.skipped_triggers;
		for (unsigned int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
			totals.lost[cause] += counters.lost[cause];
	}
	recorder->totals = totals;
	return 0;
}

static int start_draining(struct evring_recorder *recorder, const char *path,
			  enum evring_if_present if_present)
{
	struct evring_session *session = &recorder->session;
	int error;

	recorder->rotation = evring_rotation_open(session, path, if_present, &recorder->limits);
	if (!recorder->rotation)
		return -errno;
	error = evring_session_start(session);
	if (!error) {
		recorder->drain = evring_drain_start(session, recorder->rotation, recorder->alarm);
		error = recorder->drain ? 0 : -errno;
	}
	if (error) {
		evring_rotation_discard(recorder->rotation);
		recorder->rotation = NULL;
		return error;
	}
	recorder->running = true;
	return evring_rotation_describe(recorder->rotation);
}

static int start_flight(struct evring_recorder *recorder, const char *path,
			enum evring_if_present if_present)
{
	int error = evring_flight_open(&recorder->flight, &recorder->session, path, if_present,
				       recorder->limits.max_size);

	if (!error)
		error = evring_session_start(&recorder->session);
	recorder->running = !error;
	return error;
}

static void prepare_flight(struct evring_session *session)
{
	session->flight = true;
	for (unsigned int id = 0; id < session->desc.nr_channels; id++) {
		session->channels[id].overwrite = true;
		/* A flush would spend a whole packet of history on a few events. */
		session->flush_ms[id] = 0;
	}
}

/* Whoever lacks the module or the privilege should hear of that before all else. */
static int check_device(void)
{
	struct evring_ioc_info info;
	int fd = evring_device_open(&info);

	return fd < 0 ? fd : close(fd);
}

int evring_recorder_start(struct evring_recorder *recorder, const char *path, unsigned int flags,
			  const struct evring_storage_options *storage)
{
	bool force = flags & EVRING_RECORD_FORCE, flight = flags & EVRING_RECORD_FLIGHT;
	enum evring_if_present if_present = force ? EVRING_REPLACE : EVRING_REFUSE;
	int error = check_new(recorder);

	if (error)
		return error;
	if (flags & ~(EVRING_RECORD_FORCE | EVRING_RECORD_FLIGHT | EVRING_RECORD_CONTINUE))
		return evring_fail(EINVAL, "unknown recording flags 0x%x", flags);
	if (force && flags & EVRING_RECORD_CONTINUE)
		return evring_fail(EINVAL, "--force replaces what --continue keeps; give only one");
	/* A relay keeps what it has in any case. */
	if (flags & EVRING_RECORD_CONTINUE && !evring_is_url(path))
		if_present = EVRING_CONTINUE;
	recorder->started = true;
	if (flight)
		prepare_flight(&recorder->session);
	error = evring_schemes_choose(&recorder->session.desc.schemes, path, storage);
	if (error)
		return error;
	error = evring_rotation_choose(&recorder->limits, &recorder->session, path, storage);
	if (error)
		return error;
	/* An old trace goes only when all else has worked. */
	error = check_device();
	if (error)
		return error;
	error = if_present == EVRING_CONTINUE ? 0 : evring_store_check_path(path, force);
	if (error)
		return error;
	error = evring_session_open(&recorder->session);
	if (error)
		return error;
	recorder->began_with_warning = evring_kallsyms_warning(recorder->session.kallsyms);
	error = (flight ? start_flight : start_draining)(recorder, path, if_present);
	if (error)
		return error;
	while (evring_warning(&recorder->session.offers.warnings, recorder->nr_early_warnings))
		recorder->nr_early_warnings++;
	error = update_totals(recorder);
	if (error)
		return error;
	return evring_recorder_collect_classes(recorder);
}

int evring_recorder_fd(const struct evring_recorder *recorder)
{
	return recorder->session.flight ? recorder->session.fd : recorder->alarm;
}

static int save_snapshot(struct evring_recorder *recorder, bool last)
{
	return evring_flight_save(&recorder->flight, &recorder->session, last, &recorder->closed);
}

int evring_recorder_update(struct evring_recorder *recorder)
{
	eventfd_t signals;
	int error;

	if (!recorder->running)
		return 0;
	eventfd_read(recorder->alarm, &signals);
	error = evring_session_count_misses(&recorder->session);
	if (error)
		return error;
	error = evring_kallsyms_update(recorder->session.kallsyms);
	if (error)
		return error;
	if (recorder->drain)
		error = evring_drain_error(recorder->drain);
	else if (recorder->session.flight && evring_flight_is_due(&recorder->session))
		error = save_snapshot(recorder, false);
	if (error)
		return error;
	error = evring_clock_update(&recorder->session.clock);
	if (error)
		return error;
	return update_totals(recorder);
}

int evring_recorder_snapshot(struct evring_recorder *recorder)
{
	struct evring_ioc_snapshot request = { .flags = EVRING_SNAPSHOT_OWN };
	int error = evring_ioctl(recorder->session.fd, SNAPSHOT, &request);

	if (error && error != -EALREADY)
		return evring_fail(-error, "only a running flight recording takes snapshots");
	return 0;
}

const char *evring_recorder_snapshot_path(struct evring_recorder *recorder, unsigned int index)
{
	struct evring_flight *flight = &recorder->flight;

	if (index >= flight->nr_saved)
		return NULL;
	return flight->url ?: evring_series_path(flight->series, index);
}

const char *evring_recorder_warning(const struct evring_recorder *recorder, unsigned int index)
{
	const char *symbols = evring_kallsyms_warning(recorder->session.kallsyms);
	const struct evring_warnings *others = &recorder->session.offers.warnings;
	bool stopped = recorder->started && !recorder->running;

	if (!stopped && recorder->lacks_events && !index--)
		return LACKS_EVENTS;
	/* Symbols are read late if the first class that needs them comes late. */
	if (symbols && !(stopped && recorder->began_with_warning) && !index--)
		return symbols;
	return evring_warning(others, index + (stopped ? recorder->nr_early_warnings : 0));
}

static int finish_draining(struct evring_recorder *recorder)
{
	char reason[EVRING_ERROR_SIZE] = "";
	int error = evring_drain_finish(recorder->drain), later;

	if (error)
		snprintf(reason, sizeof(reason), "%s", evring_error());
	later = evring_rotation_close(recorder->rotation, error ? reason : NULL, &recorder->closed);
	recorder->rotation = NULL;
	recorder->drain = NULL;
	return error ? evring_fail(-error, "%s", reason) : later;
}

int evring_recorder_stop(struct evring_recorder *recorder)
{
	int error, later, uncounted;

	if (!recorder->running)
		return 0;
	/* Counted now, misses get a place in the last packets. */
	evring_session_count_misses(&recorder->session);
	error = evring_session_stop(&recorder->session);
	if (error)
		return error;
	recorder->running = false;
	uncounted = evring_session_count_misses(&recorder->session);
	/* Otherwise, a live reader takes the last packets itself. */
	if (recorder->drain)
		error = finish_draining(recorder);
	else if (recorder->session.flight)
		error = save_snapshot(recorder, true);
	later = update_totals(recorder);
	if (later)
		return later;
	later = evring_recorder_collect_classes(recorder);
	if (later)
		return later;
	if (error)
		return error;
	if (recorder->lacks_events)
		return evring_fail(ENODATA, LACKS_EVENTS);
	return uncounted ? evring_fail(-uncounted, "cannot count the last misses of kprobes: %m") :
			   0;
}

uint64_t evring_recorder_events(const struct evring_recorder *recorder)
{
	return recorder->totals.events;
}

uint64_t evring_recorder_bytes(const struct evring_recorder *recorder)
{
	return recorder->totals.bytes;
}

uint64_t evring_recorder_lost(const struct evring_recorder *recorder, enum evring_loss cause)
{
	return (unsigned int)cause < EVRING_LOSS_SLOTS ? recorder->totals.lost[cause] : 0;
}

const struct evring_class *evring_recorder_class(const struct evring_recorder *recorder,
						 unsigned int index)
{
	return index < recorder->classes.count ? recorder->classes.classes[index] : NULL;
}

uint64_t evring_recorder_class_lost(const struct evring_recorder *recorder, unsigned int index,
				    enum evring_loss cause)
{
	if (index >= recorder->classes.count || (unsigned int)cause >= EVRING_LOSS_BY_CLASS)
		return 0;
	return recorder->class_lost[index][cause];
}

void evring_recorder_free(struct evring_recorder *recorder)
{
	if (!recorder)
		return;
	evring_recorder_stop(recorder);
	evring_flight_close(&recorder->flight);
	evring_session_close(&recorder->session);
	evring_class_list_clear(&recorder->classes);
	free(recorder->class_lost);
	close(recorder->alarm);
	free(recorder);
}
