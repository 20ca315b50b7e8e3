/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Only its owner can read a trace, so under sudo that must be the user. */
#ifndef EVRING_LIB_BASE_OWNER_H
#define EVRING_LIB_BASE_OWNER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* The id in SUDO_UID or SUDO_GID, or -1. */
static inline unsigned int evring_sudo_id(const char *variable)
{
	const char *text = secure_getenv(variable);
	unsigned long id;
	char *end;

	if (!text || geteuid())
		return -1;
	id = strtoul(text, &end, 10);
	return end == text || *end || id > UINT32_MAX ? UINT32_MAX : id;
}

/* Some file systems have no owners, and a trace there is better than none. */
static inline bool evring_give_to_user(int fd)
{
	uid_t uid = evring_sudo_id("SUDO_UID");

	return uid == (uid_t)-1 || !fchown(fd, uid, evring_sudo_id("SUDO_GID"));
}

#endif
