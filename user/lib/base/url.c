// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <string.h>
#include "base/url.h"

/* "desk:7346" is more likely a slip than a folder's name. "night-02:30" is not. */
static bool lacks_scheme(const char *path)
{
	const char *colon = strrchr(path, ':');
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

	return (digits == 4 || digits == 5) && !colon[1 + digits] && !strchr(path, '/');
}

bool evring_is_url(const char *path)
{
	size_t size = 0;

	path += strspn(path, EVRING_URL_SPACE);
	while (isalnum((unsigned char)path[size]))
		size++;
	return (size && !strncmp(path + size, "://", 3)) || !strncasecmp(path, "tcp:", 4) ||
	       !strncasecmp(path, "udp:", 4) || lacks_scheme(path);
}
