// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <tracefs.h>
#include "requests.h"
#include "support.h"

static uint32_t switch_id;

int call(int fd, unsigned int number, void *request)
{
	return ioctl(fd, number, request) ? errno : 0;
}

int open_device(void)
{
	int fd = open(EVRING_DEVICE, O_RDWR | O_CLOEXEC);

	require(fd >= 0, EVRING_DEVICE ": %m");
	return fd;
}

int add_channel(int fd, uint32_t packet_size, uint32_t nr_packets)
{
	return CALL(fd, ADD_CHANNEL, channel, .packet_size = packet_size, .nr_packets = nr_packets);
}

int start_session(void)
{
	int fd = open_device();

	require_equal(0, add_channel(fd, EVRING_MIN_PACKET_SIZE, EVRING_MIN_PACKETS));
	require_equal(0, CALL(fd, ADD_RULE, rule, .pattern = (uintptr_t)"Test_*"));
	require_equal(0, CALL(fd, START, control, .flags = 0));
	return fd;
}

int open_ring(int fd, uint32_t channel, uint32_t cpu, size_t *map_size)
{
	struct evring_ioc_ring *request = REQUEST(ring, .channel = channel, .cpu = cpu);

	require_equal(0, call(fd, EVRING_IOC_OPEN_RING, request));
	if (map_size)
		*map_size = request->map_size;
	return request->fd;
}

static uint32_t make_event(uint8_t *event, uint16_t id, size_t name_size)
{
	struct {
		struct eventheader header;
		struct eventheader_extension metadata;
	} start = {
		{ .flags = EVENTHEADER_FLAG_LITTLE_ENDIAN | EVENTHEADER_FLAG_EXTENSION, .id = id,
		  .level = EVRING_INFO },
		{ name_size + 1, EVENTHEADER_EXTENSION_METADATA },
	};

	memset(mempcpy(event, &start, sizeof(start)), 'e', name_size);
	event[sizeof(start) + name_size] = '\0';
	return sizeof(start) + name_size + 1;
}

int emit_event(int fd, uint16_t id, size_t name_size)
{
	uint8_t event[EVRING_MAX_EMIT];

	return CALL(fd, EMIT, emit, .tracepoint = (uintptr_t)TEST_TRACEPOINT,
		    .event = (uintptr_t)event, .event_size = make_event(event, id, name_size));
}

/* The first byte that must be zero is past the end. The bad flags keep anything from running. */
static uint32_t find_size(int fd, unsigned int number)
{
	for (uint32_t size = sizeof(struct evring_ioc_control); size < REQUEST_ROOM; size += 4) {
		uint32_t words[REQUEST_ROOM / 4] = { size + 4, -1 };

		words[size / 4] = 1;
		if (call(fd, number, words) == E2BIG)
			return size;
	}
	fail_at(__FILE__, __LINE__, "ioctl %#x takes fields that it does not know", number);
}

const struct command *all_commands(void)
{
	static struct command commands[2 * (_IOC_NRMASK + 1) + 1];
	struct command *next = commands;
	char *id = tracefs_event_file_read(NULL, "sched", "sched_switch", "id", NULL);
	int fds[2] = { start_session() };

	require(id, "tracefs has no sched_switch");
	switch_id = strtoul(id, NULL, 10);
	free(id);
	fds[1] = open_ring(fds[0], 0, 0, NULL);
	for (int on_ring = 0; on_ring < 2; on_ring++) {
		for (unsigned int nr = 0; nr <= _IOC_NRMASK; nr++) {
			int fd = fds[on_ring], error = call(fd, EVRING_IOC(nr), NULL);

			if (error == ENOTTY)
				continue;
			require_equal(EFAULT, error);
			*next++ = (struct command){ EVRING_IOC(nr), find_size(fd, EVRING_IOC(nr)),
						    on_ring };
		}
		close(fds[on_ring]);
	}
	require(next - commands >= 15, "only %td ioctls answer", next - commands);
	return commands;
}

/* number > 5 || comm == "*", which every event passes. */
static uint32_t make_filter(struct evring_filter_test *tests)
{
	tests[0] = (struct evring_filter_test){
		.field = "number", .op = EVRING_FILTER_GT, .value = 5,
		.next = { 1, EVRING_FILTER_ACCEPT },
	};
	tests[1] = (struct evring_filter_test){
		.field = "comm", .op = EVRING_FILTER_MATCH, .glob = "*",
		.next = { EVRING_FILTER_REJECT, EVRING_FILTER_ACCEPT },
	};
	return 2;
}

/* The first two fields of sched_switch. Return the size of the metadata. */
static uint32_t describe_switch(struct request_data *data)
{
	char *end = stpcpy(data->metadata, "sched_switch") + 1;

	end = stpcpy(end, "comm") + 1;
	*end++ = EVENTHEADER_ENCODING_ZSTRING8;
	end = stpcpy(end, "number") + 1;
	*end++ = EVENTHEADER_ENCODING_VALUE32;
	data->fields[0] = (struct evring_tracepoint_field){ 8, 16, .unit = 1, .text = 1 };
	data->fields[1] = (struct evring_tracepoint_field){ 24, 4, .unit = 4 };
	return end - data->metadata;
}

/* A number and a string that the first argument leads to, and no result. */
static bool describe_call(struct evring_ioc_call *request, struct request_data *data)
{
	static const char start[] = "call\0number\0\x8d\x01" "text\0\x07";

	data->values[0] = (struct evring_call_value){ .size = 4, .nr_offsets = 2 };
	data->values[1] = (struct evring_call_value){ .size = 16, .nr_offsets = 1 };
	memcpy(data->metadata, start, sizeof(start));
	*request = *REQUEST(call, .target = (uintptr_t)strcpy(data->tracepoint, "ksys_setsid"),
			    .metadata = { (uintptr_t)data->metadata, (uintptr_t)data->metadata },
			    .metadata_size = { sizeof(start) - 1, sizeof("call") },
			    .values = (uintptr_t)data->values, .nr_values = 2, .max_active = 8);
	return true;
}

bool make_request(const struct command *command, void *request, struct request_data *data)
{
	memset(request, 0, command->size);
	memcpy(request, &command->size, sizeof(command->size));
#define FILL(type, ...) \
	(*(struct evring_ioc_##type *)request = *REQUEST(type, __VA_ARGS__), true)
	switch (command->number) {
	case EVRING_IOC_ADD_CHANNEL:
		return FILL(channel, .packet_size = EVRING_MIN_PACKET_SIZE,
			    .nr_packets = EVRING_MIN_PACKETS, .flush_ms = 20);
	case EVRING_IOC_ADD_RULE:
		/* Test_* and sched */
		return FILL(rule, .pattern = (uintptr_t)strcpy(data->pattern, "[Ts][ec][sh]*"),
			    .filter = (uintptr_t)data->tests, .nr_tests = make_filter(data->tests));
	case EVRING_IOC_ADD_TRACEPOINT:
		return FILL(tracepoint, .id = switch_id,
			    .name = (uintptr_t)strcpy(data->tracepoint, "sched_L4K0"),
			    .metadata = (uintptr_t)data->metadata,
			    .metadata_size = describe_switch(data),
			    .fields = (uintptr_t)data->fields, .nr_fields = 2);
	case EVRING_IOC_ADD_CALL:
		return describe_call(request, data);
	case EVRING_IOC_TRIGGERS:
		return FILL(triggers, .after = 1000000);
	case EVRING_IOC_FOLLOW:
		data->range = (struct evring_pid_range){ 0, INT32_MAX };
		return FILL(follow, .flags = EVRING_FOLLOW_CHILDREN,
			    .ranges = (uintptr_t)&data->range, .nr_ranges = 1);
	case EVRING_IOC_KEEP_SYMBOLS:
		return FILL(symbols, .data = (uintptr_t)data->classes, .data_size = 5000);
	case EVRING_IOC_ADD_LOSS:
		return FILL(loss, .count = 1);
	case EVRING_IOC_START:
		return FILL(control, .flags = EVRING_START_FLIGHT);
	case EVRING_IOC_SNAPSHOT:
		return FILL(snapshot, .flags = EVRING_SNAPSHOT_OWN);
	case EVRING_IOC_CLASSES:
		return FILL(classes, .buffer = (uintptr_t)data->classes,
			    .buffer_size = sizeof(data->classes));
	case EVRING_IOC_EMIT:
		strcpy(data->tracepoint, TEST_TRACEPOINT);
		return FILL(emit, .tracepoint = (uintptr_t)data->tracepoint,
			    .event = (uintptr_t)data->event,
			    .event_size = make_event(data->event, 0, 5));
	case EVRING_IOC_MODULES:
		return FILL(modules, .buffer = (uintptr_t)data->classes,
			    .buffer_size = sizeof(data->classes));
	case EVRING_IOC_TAKE:
		return FILL(take, .max = 2);
	case EVRING_IOC_INFO:
	case EVRING_IOC_CLOCK:
	case EVRING_IOC_NEW_EVENTS:
	case EVRING_IOC_THAW:
	case EVRING_IOC_STATUS:
	case EVRING_IOC_STOP:
	case EVRING_IOC_FLUSH:
	case EVRING_IOC_COUNTERS:
	case EVRING_IOC_OPEN_RING:
		return true;
	default:
		return false;
	}
}
