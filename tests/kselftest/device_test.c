// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/evring against careless callers: bad requests, the mapping, limits and privilege. */
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include "kselftest_harness.h"
#include "requests.h"
#include "support.h"

/* Those of kmsg, trace_printk and trace_marker, which are always there. */
#define LOG_CLASSES	7
#define PACKET		EVRING_MIN_PACKET_SIZE
#define KERNEL_ADDRESS	0xffffffff81000000

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

/* Return the end of @size usable bytes, which nothing follows. */
static uint8_t *map_with_edge(size_t size)
{
	uint8_t *area = mmap(NULL, size + page_size(), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(area != MAP_FAILED && !mprotect(area + size, page_size(), PROT_NONE), "mmap: %m");
	return area + size;
}

CASE(every_request_checks_its_size_flags_and_address)
{
	const struct command *command = all_commands();
	int session = start_session(), ring = open_ring(session, 0, 0, NULL);
	uint8_t *edge = map_with_edge(2 * page_size());
	struct evring_ioc_control *request = (void *)(edge - 2 * page_size());
	static struct request_data data;

	for (; command->size; command++) {
		int fd = command->on_ring ? ring : session;
		unsigned int number = command->number;

		make_request(command, request, &data);
		ASSERT_EQ(ENOTTY, call(command->on_ring ? session : ring, number, request));
		ASSERT_EQ(ENOTTY, call(fd, number | 8 << _IOC_SIZESHIFT, request));
		ASSERT_EQ(EFAULT, call(fd, number, (void *)KERNEL_ADDRESS));
		ASSERT_EQ(EFAULT, call(fd, number, memcpy(edge - command->size + 1, request,
							  command->size - 1)));
		for (request->size = 0; request->size < 8; request->size++)
			ASSERT_EQ(EINVAL, call(fd, number, request));
		request->size = -1;
		ASSERT_EQ(E2BIG, call(fd, number, request));
		request->size = page_size() + 1;
		ASSERT_EQ(E2BIG, call(fd, number, request));
		request->size = command->size;
		request->flags = 1U << 31;
		ASSERT_EQ(EINVAL, call(fd, number, request));
	}
}

CASE(a_newer_callers_zeros_are_taken_and_left_alone)
{
	struct {
		struct evring_ioc_info info;
		uint64_t unknown, after;
	} request = { .info.size = sizeof(request) - sizeof(request.after), .after = 7 };

	ASSERT_EQ(0, call(open_device(), EVRING_IOC_INFO, &request));
	EXPECT_EQ(EVRING_ABI_VERSION, request.info.abi_version);
	EXPECT_EQ(0, request.unknown);
	EXPECT_EQ(7, request.after);
}

CASE(calls_out_of_order_and_unknown_ids)
{
	int fd = open_device();

	EXPECT_EQ(EINVAL, CALL(fd, START, control, .flags = 0));
	EXPECT_EQ(EINVAL, CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)"*"));
	EXPECT_EQ(EINVAL, CALL(fd, OPEN_RING, ring, .cpu = 0));
	ASSERT_EQ(0, add_channel(fd, PACKET, 4));
	EXPECT_EQ(EINVAL, CALL(fd, STOP, control, .flags = 0));
	EXPECT_EQ(EINVAL, CALL(fd, FLUSH, control, .flags = 0));
	EXPECT_EQ(EINVAL, CALL(fd, COUNTERS, counters, .channel = 1));
	EXPECT_EQ(EINVAL, CALL(fd, CLASSES, classes, .channel = -1));
	EXPECT_EQ(ENODEV, CALL(fd, COUNTERS, counters, .cpu = -1));
	EXPECT_EQ(ENODEV, CALL(fd, OPEN_RING, ring, .cpu = 1 << 20));
	EXPECT_EQ(EFAULT, CALL(fd, ADD_RULE, rule, .pattern = KERNEL_ADDRESS));
	EXPECT_EQ(EINVAL, CALL(open_ring(fd, 0, 0, NULL), TAKE, take, .max = EVRING_TAKE_MAX + 1));

	EXPECT_EQ(ENOENT, CALL(fd, SNAPSHOT, snapshot, .flags = EVRING_SNAPSHOT_OWN));
	EXPECT_EQ(EINVAL, CALL(fd, THAW, control, .flags = 0));
	EXPECT_EQ(ENOENT, CALL(fd, STATUS, status, .session = 0));

	ASSERT_EQ(0, CALL(fd, START, control, .flags = 0));
	EXPECT_EQ(EOPNOTSUPP, CALL(fd, SNAPSHOT, snapshot, .flags = EVRING_SNAPSHOT_OWN));
	EXPECT_EQ(EBUSY, CALL(fd, FOLLOW, follow, .flags = 0));
	EXPECT_EQ(EBUSY, CALL(fd, START, control, .flags = 0));
	EXPECT_EQ(EBUSY, add_channel(fd, PACKET, 4));
	ASSERT_EQ(0, CALL(fd, STOP, control, .flags = 0));
	EXPECT_EQ(0, CALL(fd, STOP, control, .flags = 0));
	EXPECT_EQ(EBUSY, CALL(fd, START, control, .flags = 0));
	EXPECT_EQ(EINVAL, CALL(fd, FLUSH, control, .flags = 0));
}

static int add_filter(int fd, const struct evring_filter_test *tests, uint32_t nr_tests)
{
	return CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)"*", .filter = (uintptr_t)tests,
		    .nr_tests = nr_tests);
}

CASE(a_snapshot_of_all_gives_the_best_answer_in_any_order)
{
	int before, flight = open_device(), after;

	EXPECT_EQ(ENOENT, CALL(flight, SNAPSHOT, snapshot, .session = 0));
	before = start_session();
	EXPECT_EQ(EOPNOTSUPP, CALL(flight, SNAPSHOT, snapshot, .session = 0));
	ASSERT_EQ(0, add_channel(flight, EVRING_MIN_PACKET_SIZE, EVRING_MIN_PACKETS));
	ASSERT_EQ(0, CALL(flight, START, control, .flags = EVRING_START_FLIGHT));
	after = start_session();
	EXPECT_EQ(0, CALL(flight, SNAPSHOT, snapshot, .session = 0));
	EXPECT_EQ(EALREADY, CALL(flight, SNAPSHOT, snapshot, .session = 0));
	close(after);
	close(flight);
	close(before);
}

CASE(filters_that_loop_stray_or_never_end_are_refused)
{
	static struct evring_filter_test tests[EVRING_MAX_FILTER_TESTS + 1];
	int fd = open_device();

	ASSERT_EQ(0, add_channel(fd, PACKET, 4));
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		memcpy(tests[i].next, (__u16[]){ EVRING_FILTER_ACCEPT, EVRING_FILTER_ACCEPT },
		       sizeof(tests[i].next));
	EXPECT_EQ(EFAULT, add_filter(fd, NULL, 1));
	EXPECT_EQ(EINVAL, add_filter(fd, tests, ARRAY_SIZE(tests)));
	for (tests[1].next[1] = 0; tests[1].next[1] < 3; tests[1].next[1]++)
		EXPECT_EQ(EINVAL, add_filter(fd, tests, 2));
	tests[1].next[1] = 2;
	memset(tests[0].glob, '*', sizeof(tests[0].glob));
	EXPECT_EQ(EINVAL, add_filter(fd, tests, 3));
	tests[0].glob[1] = '\0';

	for (int i = 0; i < EVRING_MAX_CHANNEL_TESTS / EVRING_MAX_FILTER_TESTS; i++)
		ASSERT_EQ(0, add_filter(fd, tests, EVRING_MAX_FILTER_TESTS));
	EXPECT_EQ(ENOSPC, add_filter(fd, tests, 1));
}

CASE(a_ring_outlives_its_descriptors_and_no_packet_goes_unheard)
{
	struct evring_ioc_take *take = (void *)(map_with_edge(page_size()) - page_size());
	int fd = start_session(), ring;
	const uint8_t *map;
	size_t size;

	pin(0);
	ring = open_ring(fd, 0, 0, &size);
	map = mmap(NULL, size, PROT_READ, MAP_SHARED, ring, 0);
	ASSERT_NE(MAP_FAILED, map);
	ASSERT_EQ(0, emit_event(fd, 0, 1));
	ASSERT_EQ(0, CALL(fd, FLUSH, control, .flags = 0));
	close(fd);

	*take = *REQUEST(take, .max = 1);
	mprotect(take, page_size(), PROT_READ);
	ASSERT_EQ(EFAULT, call(ring, EVRING_IOC_TAKE, take));
	mprotect(take, page_size(), PROT_READ | PROT_WRITE);
	ASSERT_EQ(0, call(ring, EVRING_IOC_TAKE, take));
	ASSERT_EQ(1, take->count);
	close(ring);
	EXPECT_EQ(1, ((struct evring_packet *)(map + take->offsets[0]))->nr_events);
	EXPECT_EQ(-1, syscall(SYS_delete_module, "evring", O_NONBLOCK));
	munmap((void *)map, size);
	unload("evring");
}

/*
 * Random requests from several threads, on descriptors that they share and replace
 */

#define NR_THREADS	4
#define NR_SHARED	4
/* Far from all else, so that no mutation of a pointer lets the kernel write to this program. */
#define ARENA(thread)	((void *)((0x40ULL + (thread)) << 32))

static const struct command *commands;
static unsigned int nr_commands, seed, nr_calls;
static unsigned int successes[2 * (_IOC_NRMASK + 1)];
static int sessions[NR_SHARED], rings[NR_SHARED];

struct arena {
	uint32_t request[REQUEST_ROOM];
	struct request_data data;
};

static unsigned int setting(const char *name, unsigned int otherwise)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 0) : otherwise;
}

static uint32_t odd_word(unsigned int *state)
{
	uint32_t power = 1U << rand_r(state) % 32;

	switch (rand_r(state) % 4) {
	case 0:
		return rand_r(state) % 10;
	case 1:
		return power + rand_r(state) % 3 - 1;
	case 2:
		return -(rand_r(state) % 4);
	default:
		return (uint32_t)rand_r(state) << 8 ^ rand_r(state);
	}
}

static void mutate(struct arena *arena, uint32_t size, unsigned int *state)
{
	uint64_t pointers[] = { 0, KERNEL_ADDRESS, (uintptr_t)arena->data.pattern,
				(uintptr_t)arena->data.classes, (uintptr_t)(arena + 1) - 3 };
	uint32_t *word = arena->request + rand_r(state) % (size / 4);

	switch (rand_r(state) % 8) {
	case 0:
		memcpy(arena->request + (word - arena->request) / 2 * 2,
		       &pointers[rand_r(state) % ARRAY_SIZE(pointers)], sizeof(*pointers));
		break;
	case 1:
	case 2:
		((uint8_t *)&arena->data)[rand_r(state) % offsetof(struct request_data, classes)] =
			odd_word(state);
		break;
	case 3:
	case 4:
		*word = rand_r(state) % 4;
		break;
	default:
		*word = odd_word(state);
	}
}

static void replace(int shared, int fd)
{
	require(dup2(fd, shared) == shared, "dup2: %m");
	close(fd);
}

/* Large rings that could be granted only take time, and have a test of their own. */
static bool is_slow(const struct command *command, const struct evring_ioc_channel *request)
{
	uint64_t size = (uint64_t)request->packet_size * request->nr_packets;

	return command->number == EVRING_IOC_ADD_CHANNEL && size > 1 << 20 &&
	       size <= EVRING_MAX_RING_SIZE;
}

/* Most stops would leave little to do for the rest, and a thaw waits for a grace period. */
static bool is_rare(const struct command *command)
{
	return command->number == EVRING_IOC_STOP || command->number == EVRING_IOC_SNAPSHOT;
}

static void random_call(struct arena *arena, int which, unsigned int *state)
{
	const struct command *command = &commands[rand_r(state) % nr_commands];
	uint32_t *request = arena->request, after = rand_r(state) % 2 ? 0 : 0xa5a5a5a5;
	int error;

	make_request(command, request, &arena->data);
	request[command->size / 4] = after;
	while (rand_r(state) % 2)
		mutate(arena, command->size, state);
	if (is_slow(command, (void *)request) || (is_rare(command) && rand_r(state) % 8))
		return;

	error = call((command->on_ring ? rings : sessions)[which], command->number, request);
	require(request[command->size / 4] == after, "ioctl %#x wrote too far", command->number);
	require(error != ENOTTY && error != EBADF && error <= EHWPOISON,
		"ioctl %#x gave error %d", command->number, error);
	if (error)
		return;
	__atomic_fetch_add(&successes[command - commands], 1, __ATOMIC_RELAXED);
	if (command->number == EVRING_IOC_OPEN_RING)
		replace(rings[which], ((struct evring_ioc_ring *)request)->fd);
}

static void random_mapping(int ring, unsigned int *state)
{
	size_t size = (1 + rand_r(state) % 6) * page_size();
	volatile uint8_t *map = mmap(NULL, size, PROT_READ, MAP_SHARED, ring,
				     (off_t)(odd_word(state) % 2 ? 0 : odd_word(state)) * PACKET);

	poll(&(struct pollfd){ ring, POLLIN, 0 }, 1, 0);
	if (map == MAP_FAILED)
		return;
	/* All that was granted must be there. */
	(void)map[size - 1];
	munmap((void *)map, size);
}

static void *make_random_calls(void *argument)
{
	uintptr_t thread = (uintptr_t)argument;
	size_t size = 256 << 10;
	unsigned int state = seed * NR_THREADS + thread;
	uint8_t *area = mmap(ARENA(thread), size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	require(area != MAP_FAILED, "mmap: %m");
	for (unsigned int i = 0; i < nr_calls / NR_THREADS; i++) {
		int which = rand_r(&state) % NR_SHARED, choice = rand_r(&state) % 1000;

		if (choice < 8)
			replace(sessions[which], open_device());
		else if (choice < 40)
			random_mapping(rings[which], &state);
		else if (choice < 44 && !thread && try_load("evring_visitor", "") == EEXIST)
			unload("evring_visitor");
		else
			random_call((struct arena *)(area + size) - 1, which, &state);
	}
	return NULL;
}

CASE(random_requests_from_several_threads)
{
	static struct arena scratch;
	pthread_t threads[NR_THREADS];

	seed = setting("EVRING_SEED", 1);
	nr_calls = setting("EVRING_DEVICE_CALLS", 20000);
	TH_LOG("EVRING_SEED=%u", seed);
	for (commands = all_commands(); commands[nr_commands].size;)
		nr_commands++;
	for (int i = 0; i < NR_SHARED; i++) {
		sessions[i] = start_session();
		rings[i] = open_ring(sessions[i], 0, 0, NULL);
	}
	for (uintptr_t i = 0; i < NR_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, make_random_calls, (void *)i));
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);

	for (unsigned int i = 0; i < nr_commands; i++)
		require(successes[i] || !make_request(&commands[i], scratch.request, &scratch.data),
			"ioctl %#x never got past its checks", commands[i].number);
	for (int i = 0; i < NR_SHARED; i++) {
		close(sessions[i]);
		close(rings[i]);
	}
	if (!access("/sys/module/evring_visitor", F_OK))
		unload("evring_visitor");
	unload("evring");
}

/*
 * The mapping
 */

static void require_read_only(uint8_t *map, size_t size)
{
	struct iovec from = { "x", 1 }, to = { map, 1 };
	int memory = open("/proc/self/mem", O_RDWR), zero = open("/dev/zero", O_RDONLY);

	require(map != MAP_FAILED && memory >= 0 && zero >= 0, "cannot begin: %m");
	require_equal(-1, mprotect(map, size, PROT_READ | PROT_WRITE));
	require_equal(-1, mprotect(map, size, PROT_READ | PROT_EXEC));
	require_equal(-1, pwrite(memory, "x", 1, (off_t)map));
	require_equal(-1, process_vm_writev(getpid(), &from, 1, &to, 1, 0));
	require_equal(-1, read(zero, map, 1));
	require_equal(-1, madvise(map, size, MADV_REMOVE));
	require(mremap(map, size, 2 * size, MREMAP_MAYMOVE) == MAP_FAILED, "the mapping grew");
	require_equal(EVRING_PACKET_MAGIC, ((struct evring_packet *)map)->magic);
}

CASE(the_mapping_cannot_be_made_writable)
{
	static const int kinds[] = { MAP_SHARED, MAP_PRIVATE };
	int fd = start_session();
	size_t size;
	int ring = open_ring(fd, 0, 0, &size);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_WRITE, kinds[i], ring, 0));
		EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_EXEC, kinds[i], ring, 0));
		EXPECT_EQ(MAP_FAILED, mmap(NULL, size + 1, PROT_READ, kinds[i], ring, 0));
		EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, kinds[i], ring, page_size()));
		EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, kinds[i], fd, 0));
		require_read_only(mmap(NULL, size, PROT_READ, kinds[i], ring, 0), size);
	}
	EXPECT_EQ(-1, write(ring, "x", 1));
	EXPECT_EQ(-1, open(text("/proc/self/fd/%d", ring), O_RDWR));
	EXPECT_EQ(FD_CLOEXEC, fcntl(ring, F_GETFD));
}

CASE(a_child_does_not_inherit_the_mapping)
{
	size_t size;
	int ring = open_ring(start_session(), 0, 0, &size), status;
	void *map = mmap(NULL, size, PROT_READ, MAP_SHARED, ring, 0);

	ASSERT_NE(MAP_FAILED, map);
	if (!fork())
		_exit(madvise(map, size, MADV_NORMAL) ? errno : 0);
	wait(&status);
	EXPECT_EQ(ENOMEM, WEXITSTATUS(status));
}

CASE(new_rings_show_no_stale_memory)
{
	size_t dirty_size = 16 << 20, size;
	uint8_t *dirty = map_with_edge(dirty_size) - dirty_size;
	int fd = open_device();

	/* The pages freed last on this CPU are the first to be used again. */
	pin(0);
	munmap(memset(dirty, 0xa5, dirty_size), dirty_size);
	ASSERT_EQ(0, CALL(fd, ADD_CHANNEL, channel, .flags = EVRING_CHANNEL_OVERWRITE,
			  .packet_size = 4 * PACKET, .nr_packets = 16));
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		int ring = open_ring(fd, 0, cpu, &size);
		const uint8_t *map = mmap(NULL, size, PROT_READ, MAP_SHARED, ring, 0);
		static union {
			struct evring_packet header;
			uint8_t bytes[4 * PACKET];
		} expected;

		ASSERT_NE(MAP_FAILED, map);
		ASSERT_EQ(17 * sizeof(expected), size);
		expected.header = (struct evring_packet){
			.magic = EVRING_PACKET_MAGIC, .instance = cpu, .cpu = cpu, .sequence = 1,
			.timestamp_begin = ((struct evring_packet *)map)->timestamp_begin,
		};
		for (size_t at = 0; at < size; at += sizeof(expected))
			ASSERT_EQ(0, memcmp(map + at, expected.bytes, sizeof(expected)));
	}
}

/*
 * Limits
 */

CASE(sessions_channels_and_rules_are_limited)
{
	char pattern[EVRING_MAX_PATTERN + 1] = {};
	int fds[EVRING_MAX_SESSIONS], fd = open_device();

	for (int i = 0; i < EVRING_MAX_SESSIONS; i++) {
		fds[i] = open_device();
		ASSERT_EQ(EINVAL, add_channel(fds[i], 0, 0));
		ASSERT_EQ(0, add_channel(fds[i], PACKET, 4));
	}
	EXPECT_EQ(EUSERS, add_channel(fd, PACKET, 4));
	EXPECT_EQ(0, emit_event(fd, 0, 1));
	close(fds[0]);

	for (int i = 0; i < EVRING_MAX_CHANNELS; i++)
		ASSERT_EQ(0, add_channel(fd, PACKET, 4));
	EXPECT_EQ(ENOSPC, add_channel(fd, PACKET, 4));

	memset(pattern, 'p', EVRING_MAX_PATTERN);
	EXPECT_EQ(EINVAL, CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)pattern));
	for (int i = 0; i < EVRING_MAX_RULES; i++)
		ASSERT_EQ(0, CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)pattern + 1));
	EXPECT_EQ(ENOSPC, CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)"*"));
	EXPECT_EQ(0, CALL(fd, START, control, .flags = 0));
}

CASE(classes_are_limited_in_number)
{
	int fd = start_session();

	for (int id = 0; id < EVRING_MAX_CLASSES - LOG_CLASSES; id++)
		ASSERT_EQ(0, emit_event(fd, id, 1));
	EXPECT_EQ(ENOSPC, emit_event(fd, EVRING_MAX_CLASSES, 1));
	EXPECT_EQ(0, emit_event(fd, 0, 1));
	close(fd);
	EXPECT_EQ(0, emit_event(start_session(), EVRING_MAX_CLASSES, 1));
}

static void require_lacking(struct process *recorder, const char *trace)
{
	kill(recorder->pid, SIGINT);
	require_words(finish(recorder, 1)->err, "could not record or count");
	require_equal(false, json_number(trace_info(trace), "/complete"));
}

CASE(a_module_loads_although_no_class_is_left)
{
	struct process *before = start_record("before", "-e", "Test_Visitor:Init"), *after;
	struct process *other = start_record("other", "-e", "Test_Visitor:Other");
	int fd = start_session();

	for (int id = 0; id < EVRING_MAX_CLASSES - LOG_CLASSES; id++)
		ASSERT_EQ(0, emit_event(fd, id, 1));
	load("evring_visitor", "");
	require_lacking(before, "before");
	require_lacking(start_record("meanwhile", "-e", "Test_Visitor"), "meanwhile");
	stop_record(other);
	require_totals("other", 0, 0);

	close(fd);
	after = start_record("after", "-e", "Test_Visitor");
	unload("evring_visitor");
	stop_record(after);
	require_totals("after", 1, 0);
}

CASE(classes_are_limited_in_memory)
{
	int fd = start_session(), id = 0, error;
	size_t name_size = 65000;

	while (!(error = emit_event(fd, id, name_size)))
		id++;
	EXPECT_EQ(ENOSPC, error);
	EXPECT_LE(id * name_size, EVRING_MAX_CLASS_MEMORY);
	EXPECT_GE(id * name_size, EVRING_MAX_CLASS_MEMORY / 3);
	EXPECT_EQ(E2BIG, CALL(fd, EMIT, emit, .event_size = EVRING_MAX_EMIT + 1));
	close(fd);
	EXPECT_EQ(0, emit_event(start_session(), id, name_size));
}

static uint64_t memory_left(int fd)
{
	struct evring_ioc_info *info = REQUEST(info, .flags = 0);

	require_equal(0, call(fd, EVRING_IOC_INFO, info));
	return info->memory_left;
}

/* The OOM killer would show on the console, which fails the run. */
CASE(ring_memory_is_limited)
{
	static const uint32_t bad_shapes[][2] = {
		{ PACKET / 2, 4 }, { PACKET * 3, 4 }, { EVRING_MAX_PACKET_SIZE * 2, 4 },
		{ PACKET, 2 }, { PACKET, 6 }, { PACKET, EVRING_MAX_PACKETS * 2 },
		{ 1 << 20, EVRING_MAX_RING_SIZE >> 19 }, { 1 << 24, 1 << 8 },
		{ 1U << 31, 1U << 31 },
	};
	int fds[EVRING_MAX_SESSIONS], count = 0, error = 0;
	uint32_t nr_packets = EVRING_MAX_RING_SIZE >> 16;
	struct sysinfo machine;
	uint64_t granted = 0, before;

	for (int i = 0; i < EVRING_MAX_SESSIONS; i++)
		fds[i] = open_device();
	for (size_t i = 0; i < ARRAY_SIZE(bad_shapes); i++)
		EXPECT_EQ(EINVAL, add_channel(fds[0], bad_shapes[i][0], bad_shapes[i][1]));

	before = memory_left(fds[0]);
	while (nr_packets >= EVRING_MIN_PACKETS &&
	       count < EVRING_MAX_SESSIONS * EVRING_MAX_CHANNELS) {
		error = add_channel(fds[count / EVRING_MAX_CHANNELS], 1 << 16, nr_packets);
		if (error) {
			ASSERT_EQ(ENOMEM, error);
			nr_packets /= 2;
		} else {
			granted += (uint64_t)nr_packets * nr_cpus() << 16;
			count++;
		}
	}
	EXPECT_EQ(ENOMEM, error);
	sysinfo(&machine);
	EXPECT_LE(granted, machine.totalram * machine.mem_unit / 2);
	EXPECT_GE(granted, before / 2);

	for (int i = 0; i < EVRING_MAX_SESSIONS; i++)
		close(fds[i]);
	EXPECT_GE(memory_left(open_device()), before / 2);
}

/*
 * Callers
 */

CASE(opening_needs_cap_sys_admin)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	ASSERT_EQ(0, syscall(SYS_capget, &header, sets));
	sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	ASSERT_EQ(0, syscall(SYS_capset, &header, sets));
	EXPECT_EQ(-1, open(EVRING_DEVICE, O_RDONLY));
	EXPECT_EQ(EPERM, errno);
}

#ifdef __x86_64__
#define I386_IOCTL	54

static int call_32(int fd, unsigned int number, void *request)
{
	int result = I386_IOCTL;

	asm volatile("int $0x80" : "+a" (result) : "b" (fd), "c" (number), "d" (request)
		     : "memory", "r8", "r9", "r10", "r11");
	return -result;
}

CASE(a_32_bit_caller_gets_the_same_answers)
{
	struct arena *arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	const struct command *command = all_commands();
	int fds[2] = { open_device(), open_device() };
	int ring = open_ring(start_session(), 0, 0, NULL), status;

	if (!fork())
		_exit(call_32(-1, 0, NULL));
	wait(&status);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != EBADF)
		SKIP(return, "this kernel runs no 32-bit programs");
	ASSERT_NE(MAP_FAILED, arena);
	for (; command->size; command++) {
		int expected;

		make_request(command, arena->request, &arena->data);
		expected = call(command->on_ring ? ring : fds[0], command->number, arena->request);
		make_request(command, arena->request, &arena->data);
		EXPECT_EQ(expected, call_32(command->on_ring ? ring : fds[1], command->number,
					    arena->request));
	}
}
#endif

TEST_HARNESS_MAIN
