// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fail each allocation and each copy to or from user space in turn, then cycle a CPU and unload. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include "kselftest_harness.h"
#include "requests.h"
#include "support.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define STAGES		"/sys/module/evring_faults/parameters/"
#define NO_FAULTS	"needs CONFIG_FAULT_INJECTION; use KERNEL=debug"

static void configure(const char *setting, const char *value)
{
	errno = try_write_file(text("/sys/kernel/debug/%s", setting), value);
	require(!errno, "%s: %m", setting);
}

static bool enable_faults(void)
{
	if (access(FAIL_NTH, F_OK))
		return false;
	configure("failslab/verbose", "0");
	configure("failslab/ignore-gfp-wait", "N");
	configure("fail_page_alloc/verbose", "0");
	configure("fail_page_alloc/ignore-gfp-wait", "N");
	configure("fail_page_alloc/min-order", "0");
	configure("fail_usercopy/verbose", "0");
	return true;
}

static bool has_struck(const char *counter)
{
	char *left = read_file(counter, NULL);
	bool struck = !strtoul(left, NULL, 10);

	free(left);
	return struck;
}

/* A callback or a reference that a failure left behind would show here. */
static void cycle_and_unload(void)
{
	unload("evring");
	if (nr_cpus() > 1) {
		set_cpu_online(1, false);
		set_cpu_online(1, true);
	}
	load("evring", "");
	load("evring_visitor", "");
	unload("evring_visitor");
}

/* A session has the one event of evring_visitor's init, or else says that it is incomplete. */
static bool lacks_events(int fd)
{
	struct evring_ioc_counters counters = { .size = sizeof(counters) };
	uint64_t events = 0;

	for (; counters.cpu < nr_cpus(); counters.cpu++) {
		require(!ioctl(fd, EVRING_IOC_COUNTERS, &counters), "COUNTERS: %m");
		events += counters.events;
	}
	require(events == 1 || counters.flags, "%" PRIu64 " events, and complete", events);
	return counters.flags & EVRING_COUNTERS_INCOMPLETE;
}

/*
 * Return how many loads failed, or with sessions, how many of those were left incomplete.
 * Sessions keep classes and bindings, so each load gets new ones.
 */
static unsigned int load_with_faults(const char *module, const char *counter, int nr_sessions)
{
	unsigned int failures = 0;
	bool struck = true;

	load("evring_faults", "");
	for (unsigned int nth = 1; struck; nth++) {
		int fds[EVRING_MAX_SESSIONS], error;

		for (int i = 0; i < nr_sessions; i++)
			fds[i] = start_session();
		require_equal(0, try_write_file(counter, text("%u", nth)));
		error = try_load(module, "");
		struck = has_struck(counter);
		require(!error || (struck && error == ENOMEM && !nr_sessions), "fault %u: error %d",
			nth, error);
		for (int i = 0; i < nr_sessions; i++) {
			require_equal(0, CALL(fds[i], STOP, control, .flags = 0));
			failures += lacks_events(fds[i]);
		}
		if (error)
			failures++;
		else
			unload(module);
		for (int i = 0; i < nr_sessions; i++)
			close(fds[i]);
	}
	unload("evring_faults");
	printf("# %u failures\n", failures);
	return failures;
}

CASE(while_evring_loads)
{
	if (!enable_faults())
		SKIP(return, NO_FAULTS);
	unload("evring");
	EXPECT_GE(load_with_faults("evring", STAGES "in_init", 0), 3);
	load("evring", "");
	cycle_and_unload();
}

/* Two classes, each with two bindings. */
CASE(while_a_provider_loads)
{
	if (!enable_faults())
		SKIP(return, NO_FAULTS);
	EXPECT_GE(load_with_faults("evring_visitor", STAGES "in_notifier", 2), 6);
	cycle_and_unload();
}

static const struct command *commands;

/* The order of a session's life. Any ioctl that is not here comes just before the start. */
static const unsigned int order[] = {
	EVRING_IOC_INFO, EVRING_IOC_ADD_CHANNEL, EVRING_IOC_ADD_RULE, EVRING_IOC_ADD_TRACEPOINT,
	EVRING_IOC_ADD_CALL, EVRING_IOC_TRIGGERS,
	EVRING_IOC_FOLLOW, EVRING_IOC_NEW_EVENTS, EVRING_IOC_KEEP_SYMBOLS, 0,
	EVRING_IOC_START, EVRING_IOC_EMIT, EVRING_IOC_ADD_LOSS,
	EVRING_IOC_SNAPSHOT, EVRING_IOC_STATUS, EVRING_IOC_THAW, EVRING_IOC_FLUSH,
	EVRING_IOC_CLASSES, EVRING_IOC_COUNTERS, EVRING_IOC_OPEN_RING, EVRING_IOC_STOP,
	EVRING_IOC_TAKE,
};

static bool is_clean(int error)
{
	return !error || error == ENOMEM || error == EFAULT;
}

/* Return false after a failure. */
static bool run_step(unsigned int number, int fd, int *ring)
{
	static union {
		struct evring_ioc_ring ring;
		uint8_t room[REQUEST_ROOM];
	} request;
	static struct request_data data;

	for (const struct command *command = commands; command->size; command++) {
		bool known = make_request(command, &request, &data);
		int error;

		if (number != (known ? command->number : 0))
			continue;
		error = call(command->on_ring ? *ring : fd, command->number, &request);
		if (!known)
			continue;
		require(is_clean(error), "ioctl %#x gave error %d", number, error);
		if (error)
			return false;
		if (number == EVRING_IOC_OPEN_RING)
			*ring = request.ring.fd;
	}
	return true;
}

static bool run_session(void)
{
	int fd = open(EVRING_DEVICE, O_RDONLY), ring = -1;
	bool whole = fd >= 0;

	require(whole || is_clean(errno), EVRING_DEVICE ": %m");
	for (size_t i = 0; i < ARRAY_SIZE(order) && whole; i++)
		whole = run_step(order[i], fd, &ring);
	close(ring);
	close(fd);
	return whole;
}

CASE(in_every_ioctl)
{
	unsigned int failures = 0;
	char left[16] = "0";
	int fail_nth;

	if (!enable_faults())
		SKIP(return, NO_FAULTS);
	load("evring_visitor", "");
	commands = all_commands();
	fail_nth = open(FAIL_NTH, O_RDWR);
	/* Touch every page that the test itself needs. */
	ASSERT_TRUE(run_session());
	for (unsigned int nth = 1; left[0] == '0'; nth++) {
		const char *number = text("%u", nth);
		bool whole;

		ASSERT_LT(0, write(fail_nth, number, strlen(number)));
		whole = run_session();
		/* The fault may also strike in these two calls. */
		if (pread(fail_nth, left, sizeof(left), 0) < 0)
			left[0] = '0';
		while (write(fail_nth, "0", 1) < 0)
			;
		ASSERT_TRUE(whole || left[0] == '0');
		failures += !whole;
	}
	TH_LOG("%u faults made a call fail", failures);
	EXPECT_GE(failures, 4 * nr_cpus() + 2 * ARRAY_SIZE(order));

	/* No failure has kept a session's place. */
	for (int i = 0; i < EVRING_MAX_SESSIONS; i++)
		start_session();
	close_range(fail_nth, -1, 0);
	unload("evring_visitor");
	cycle_and_unload();
}

TEST_HARNESS_MAIN
