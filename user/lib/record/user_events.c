// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <tracefs.h>
#include <shared/name.h>
#include "base/error.h"
#include "record/user_events.h"

#define DECLARATION "u8 eventheader_flags; u8 version; u16 id; u16 tag; u8 opcode; u8 level"

/* The kernel's ABI since 6.4. Older machines must build this too, and lack its header. */
struct user_reg {
	uint32_t size;
	uint8_t enable_bit, enable_size;
	uint16_t flags;
	uint64_t enable_addr, name_args;
	uint32_t write_index;
} __attribute__((packed));

struct user_unreg {
	uint32_t size;
	uint8_t disable_bit, reserved[3];
	uint64_t disable_addr;
} __attribute__((packed));

#define DIAG_IOCSREG	_IOWR('*', 0, struct user_reg *)
#define DIAG_IOCSUNREG	_IOW('*', 2, struct user_unreg *)

struct evring_reservation {
	struct evring_reservation *next;
	int fd;
	uint32_t enabled;		/* the kernel writes here until it is told not to */
};

int evring_user_events_reserve(struct evring_reservation **list, const char *name)
{
	char command[EVENTHEADER_NAME_MAX + sizeof(DECLARATION)];
	struct user_reg request = { .size = sizeof(request), .enable_size = sizeof(uint32_t) };
	struct evring_reservation *reservation;
	struct evring_names names;
	int fd, error;

	if (strpbrk(name, "*?[\\") || evring_tracepoint_parse(name, &names) < 0)
		return 0;
	fd = tracefs_instance_file_open(NULL, "user_events_data", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return 0;
	reservation = calloc(1, sizeof(*reservation));
	if (!reservation) {
		close(fd);
		return evring_no_memory();
	}
	snprintf(command, sizeof(command), "%s " DECLARATION, name);
	request.enable_addr = (uintptr_t)&reservation->enabled;
	request.name_args = (uintptr_t)command;
	if (ioctl(fd, DIAG_IOCSREG, &request)) {
		error = evring_fail(errno, "cannot register %s with user_events: %m; name its "
				    "provider instead", name);
		free(reservation);
		close(fd);
		return error;
	}
	reservation->fd = fd;
	reservation->next = *list;
	*list = reservation;
	return 0;
}

void evring_user_events_release(struct evring_reservation *list)
{
	while (list) {
		struct evring_reservation *next = list->next;
		struct user_unreg request = {
			.size = sizeof(request),
			.disable_addr = (uintptr_t)&list->enabled,
		};

		ioctl(list->fd, DIAG_IOCSUNREG, &request);
		close(list->fd);
		free(list);
		list = next;
	}
}
