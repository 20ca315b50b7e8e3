// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* System calls as activities. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include "kselftest_harness.h"
#include "support.h"

#define WATCHED "$comm == \"watched\""

static void run_watched(void (*job)(void))
{
	pid_t worker = fork();
	int status;

	if (!worker) {
		prctl(PR_SET_NAME, "watched");
		job();
		_exit(0);
	}
	require(waitpid(worker, &status, 0) == worker && !status, "the worker failed");
}

static void make_calls(void)
{
	static char longest[PATH_MAX];
	/* No page of this has been touched when the kernel is given it. */
	const char *untouched = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("name", O_RDONLY), 0);

	syscall(SYS_openat, AT_FDCWD, untouched, O_WRONLY, 0);
	syscall(SYS_openat, -7, 1L, O_RDONLY, 0);
	syscall(SYS_renameat2, AT_FDCWD, "name", AT_FDCWD, "new \"name\"", 0);
	syscall(SYS_unlinkat, AT_FDCWD, memset(longest, '/', sizeof(longest) - 1), 0);
	syscall(4000, 1, 2, 3, 4, 5, 6);
}

CASE(a_call_has_named_arguments_its_paths_and_its_errno)
{
	struct process *record;
	const char *out;

	ASSERT_EQ(0, try_write_file("name", "/no/such/file"));
	record = start_record("t", "-e", "syscall", "--filter", WATCHED);
	run_watched(make_calls);
	stop_record(record);
	out = printed("t", "*");
	require_words(out, "syscall:openat dfd=-100 filename=\"/no/such/file\" flags=0x1 mode=0\n"
			   "syscall:openat ret=-ENOENT(-2)\n"
			   "syscall:openat dfd=-7 filename=\"(unread)\" flags=0x0 mode=0\n"
			   "syscall:openat ret=-EFAULT(-14)\n"
			   "syscall:renameat2 olddfd=-100 oldname=\"name\" newdfd=-100 "
			   "newname=\"new \\\"name\\\"\" flags=0x0\nsyscall:renameat2 ret=0\n");
	require_equal(PATH_MAX - 1,
		      strspn(strstr(out, "pathname=\"/") + strlen("pathname=\""), "/"));
	require_words(out, "syscall:other number=4000 arg1=0x1 arg2=0x2 arg3=0x3 arg4=0x4 arg5=0x5 "
			   "arg6=0x6\nsyscall:other ret=-ENOSYS(-38)\n"
			   "syscall:exit_group error_code=0\n");
	keep_trace("t");
}

static void open_and_wait(void)
{
	close(open("/dev/null", O_RDONLY));
	close(open("/dev/zero", O_RDONLY));
	poke("evring_calls", "wait", 0);
}

CASE(a_filter_selects_whole_calls_and_functions_nest_in_them)
{
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;
	uint8_t id[16];

	record = start_record("t", "-e", "syscall:open*", "--filter", "filename == \"/dev/z*\"",
			      "-e", "syscall:write", "--filter", WATCHED,
			      "-e", "func:evring_calls:calls_wait");
	load("evring_calls", "");
	run_watched(open_and_wait);
	stop_record(record);
	require_totals("t", 6, 0);
	require_words(printed("t", "openat"), "filename=\"/dev/zero\"");
	reader = open_trace("t");
	while (strcmp(event_name(event = next_event(reader)), "write") != 0)
		;
	memcpy(id, evring_event_activity(event), sizeof(id));
	event = next_event(reader);
	EXPECT_STREQ("calls_wait", event_name(event));
	EXPECT_EQ(0, memcmp(id, evring_event_related_activity(event), sizeof(id)));
	evring_reader_free(reader);
}

TEST_HARNESS_MAIN
