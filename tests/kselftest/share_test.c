// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The folder that a guest shares with the host is as good as a disk to record to. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include "kselftest_harness.h"
#include "support.h"

#define SIZE		8192
#define NR_WRITES	200

static bool written;

/* As compaction and khugepaged do for a moment, but all the time. */
static void *take_pages_away(void *buffer)
{
	while (!__atomic_load_n(&written, __ATOMIC_RELAXED))
		madvise(buffer, SIZE, MADV_DONTNEED);
	return NULL;
}

CASE(a_write_outlasts_the_absence_of_its_page)
{
	void *buffer = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *path = text("%s/written", getenv("EVRING_TEST_TRACES"));
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644), nr_failed = 0;
	pthread_t thread;

	ASSERT_NE(MAP_FAILED, buffer);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, take_pages_away, buffer));
	for (int i = 0; i < NR_WRITES; i++)
		nr_failed += write(fd, buffer, SIZE) < 0;
	__atomic_store_n(&written, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	close(fd);
	EXPECT_EQ(0, unlink(path));
	EXPECT_EQ(0, nr_failed);
}

TEST_HARNESS_MAIN
