/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_BASE_THREAD_H
#define EVRING_LIB_BASE_THREAD_H

#include <pthread.h>
#include <stdint.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_SECOND	1000000000ULL

/* With a small stack and no signals, which are the caller's business. Return 0 or an errno. */
int evring_thread_start(pthread_t *thread, void *(*work)(void *argument), void *argument);
uint64_t evring_monotonic_ns(void);
/* Until that time of evring_monotonic_ns(). */
void evring_sleep_until(uint64_t time);

#endif
