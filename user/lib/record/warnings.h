/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines on what a recording lacks, from any thread. */
#ifndef EVRING_LIB_RECORD_WARNINGS_H
#define EVRING_LIB_RECORD_WARNINGS_H

#define EVRING_MAX_WARNINGS 16

/* Starts zeroed. */
struct evring_warnings {
	char *lines[EVRING_MAX_WARNINGS];
	unsigned int count;
};

/* A line that is there already is not repeated. Past the limit, the last says that. */
void evring_warn(struct evring_warnings *warnings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* NULL past the last. */
const char *evring_warning(const struct evring_warnings *warnings, unsigned int index);
void evring_warnings_clear(struct evring_warnings *warnings);

#endif
