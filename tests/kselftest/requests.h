/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The device's ioctls, without libevring in between. Calls return 0 or an errno value. */
#ifndef _EVRING_TEST_REQUESTS_H
#define _EVRING_TEST_REQUESTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <evring/abi.h>

#define TEST_TRACEPOINT	"Test_Device_L4K1"
#define REQUEST_ROOM	512

int call(int fd, unsigned int number, void *request);
/* CALL(fd, ADD_RULE, rule, .level = 4), for a request whose reply does not matter. */
#define CALL(fd, name, type, ...) \
	call(fd, EVRING_IOC_##name, REQUEST(type, __VA_ARGS__))
#define REQUEST(type, ...) \
	(&(struct evring_ioc_##type){ .size = sizeof(struct evring_ioc_##type), __VA_ARGS__ })

int open_device(void);
int add_channel(int fd, uint32_t packet_size, uint32_t nr_packets);
/* With the smallest rings, and a rule for all of Test_*. */
int start_session(void);
int open_ring(int fd, uint32_t channel, uint32_t cpu, size_t *map_size);
/* An event of class @id, with no fields and a name of @name_size bytes. */
int emit_event(int fd, uint16_t id, size_t name_size);

struct command {
	unsigned int number;
	uint32_t size;
	bool on_ring;
};

/* Every ioctl that the module has, by asking it. The list ends with a size of 0. */
const struct command *all_commands(void);

/* Where a request's pointers lead. */
struct request_data {
	char pattern[16];
	char tracepoint[32];
	uint8_t event[32];
	char metadata[40];
	struct evring_tracepoint_field fields[2];
	struct evring_filter_test tests[2];
	struct evring_pid_range range;
	struct evring_call_value values[2];
	uint8_t classes[EVRING_CLASS_ENTRY_MAX];
};

/* Fill in a sound request, for channel 0 and CPU 0. Return false if only its size is known. */
bool make_request(const struct command *command, void *request, struct request_data *data);

#endif
