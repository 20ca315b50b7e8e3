// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/error.h"
#include "record/warnings.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void add(struct evring_warnings *warnings, const char *line)
{
	for (unsigned int i = 0; i < warnings->count; i++)
		if (!strcmp(warnings->lines[i], line))
			return;
	if (warnings->count == EVRING_MAX_WARNINGS)
		return;
	if (warnings->count == EVRING_MAX_WARNINGS - 1)
		line = "more events are left out, or lack their fields";
	warnings->lines[warnings->count] = strdup(line);
	warnings->count += !!warnings->lines[warnings->count];
}

void evring_warn(struct evring_warnings *warnings, const char *format, ...)
{
	char line[EVRING_ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&lock);
	add(warnings, line);
	pthread_mutex_unlock(&lock);
}

const char *evring_warning(const struct evring_warnings *warnings, unsigned int index)
{
	const char *line;

	pthread_mutex_lock(&lock);
	line = index < warnings->count ? warnings->lines[index] : NULL;
	pthread_mutex_unlock(&lock);
	return line;
}

void evring_warnings_clear(struct evring_warnings *warnings)
{
	while (warnings->count)
		free(warnings->lines[--warnings->count]);
}
