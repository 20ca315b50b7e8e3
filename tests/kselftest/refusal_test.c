// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What cannot be recorded gets one line with the remedy, and harms no trace. */
#include <linux/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include "kselftest_harness.h"
#include "support.h"

#define CASES		"evring_cases"
#define NOBODY		65534
#define REPLACE		"record", "-o", "trace", "--force", "-e", "Pair"

static void make_trace(void)
{
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Pair", "-b", "16K");
	poke(CASES, "pairs", 10);
	stop_record(record);
}

static void require_refusal(struct process *process, int status, const char *remedy)
{
	const struct evring_summary *summary;
	const char *err = finish(process, status)->err;

	require(!*process->out && !strncmp(err, "evring: ", strlen("evring: ")) &&
		strchr(err, '\n') == strchr(err, '\0') - 1, "not one line on stderr: %s%s",
		process->out, err);
	require_words(err, remedy);

	summary = evring_summary_read("trace");
	require(summary && !summary->incomplete && !summary->error &&
		summary->counts.recorded == 10, "the trace was harmed, after: %s", err);
	evring_summary_free(summary);
}

#define refused(status, remedy, ...) \
	require_refusal(spawn(ARGV("evring", __VA_ARGS__), NULL), status, remedy)

CASE(missing_module)
{
	make_trace();
	unload(CASES);
	unload("evring");
	/* Keep modprobe from one that this machine has installed. */
	setenv("MODPROBE_OPTIONS", "-d /proc/self/cwd", 1);
	refused(1, "insmod", REPLACE);
	refused(1, "insmod", "list");
}

/* Install what @command writes as evring.ko, under a root of this case's own. */
static void install_module(const char *command)
{
	const char *script = text("to=lib/modules/$(uname -r) && mkdir -p $to && "
				  "%s >$to/evring.ko && depmod -b $PWD", command);

	finish(spawn(ARGV("sh", "-c", script), NULL), 0);
	setenv("MODPROBE_OPTIONS", "-d /proc/self/cwd", 1);
}

CASE(installed_module_is_loaded_or_explained)
{
	make_trace();
	unload(CASES);
	unload("evring");
	install_module("sed s/misc_register/misc_registex/ $EVRING_BUILD/kmod/evring.ko");
	refused(1, "cannot load evring.ko: ", REPLACE);

	install_module("cat $EVRING_BUILD/kmod/evring.ko");
	finish(spawn(ARGV("evring", "status"), NULL), 0);
	EXPECT_EQ(0, access("/sys/module/evring", F_OK));
}

CASE(module_with_another_abi)
{
	make_trace();
	unload(CASES);
	unload("evring");
	load("evring_mock", "");
	refused(1, "rmmod evring", REPLACE);
	refused(1, text("ABI version %d", EVRING_ABI_VERSION + 1), "list");
}

static void become_nobody(void)
{
	require(!setgid(NOBODY) && !setuid(NOBODY), "setuid: %m");
}

static void drop_sys_admin(void)
{
	require(!prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN), "prctl: %m");
}

CASE(missing_privilege)
{
	make_trace();
	require_refusal(spawn(ARGV("evring", REPLACE), drop_sys_admin), 1, "CAP_SYS_ADMIN");
	/* The tree may be in a private home folder. */
	finish(spawn(ARGV("sh", "-c", "cp \"$(command -v evring)\" . && chmod 777 . evring"), NULL),
	       0);
	require_refusal(spawn(ARGV("./evring", "record", "-e", "Pair"), become_nobody), 1, "sudo");
	EXPECT_NE(0, access("evring.trace", F_OK));
}

CASE(impossible_buffer_size)
{
	make_trace();
	refused(2, "16K to 1G", REPLACE, "-b", "1K");
	refused(2, "16K to 1G", REPLACE, "-b", "100G");
	refused(2, "4K to 16M", REPLACE, "--packet-size", "100");
	refused(2, "choose a buffer size", REPLACE, "--packet-size", "1M", "-b", "1M");
	refused(2, "64K", REPLACE, "-b", "lots");
}

CASE(buffer_larger_than_memory)
{
	struct sysinfo machine;

	ASSERT_EQ(0, sysinfo(&machine));
	if (machine.totalram * machine.mem_unit / 2 >= (uint64_t)EVRING_MAX_RING_SIZE * nr_cpus())
		SKIP(return, "this machine has memory for the largest buffer");
	make_trace();
	refused(1, "choose a smaller buffer size", REPLACE, "-b", "1G");
}

CASE(existing_output)
{
	struct process *record;

	make_trace();
	refused(1, "--force", "record", "-o", "trace", "-e", "Pair");

	/* Not even --force replaces what is not a trace, or one that is being written. */
	ASSERT_EQ(0, mkdir("notes", 0700));
	ASSERT_EQ(0, try_write_file("notes/metadata.txt", "precious"));
	refused(1, "choose", "record", "-o", "notes", "--force", "-e", "Pair");
	refused(1, "choose", "record", "-o", "notes/metadata.txt", "--force", "-e", "Pair");
	EXPECT_STREQ("precious", read_file("notes/metadata.txt", NULL));

	record = start_record("busy", "-e", "Pair");
	refused(1, "stop it first", "record", "-o", "busy", "--force", "-e", "Pair");
	poke(CASES, "pairs", 3);
	stop_record(record);
	require_totals("busy", 3, 0);
}

static void drop_dac_override(void)
{
	require(!prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE), "prctl: %m");
}

CASE(unwritable_folder)
{
	make_trace();
	mount_tmpfs("disk", "");
	ASSERT_EQ(0, mount(NULL, "disk", NULL, MS_REMOUNT | MS_RDONLY, NULL));
	refused(1, "Read-only file system; choose", "record", "-o", "disk/new", "-e", "Pair");
	ASSERT_EQ(0, umount("disk"));

	ASSERT_EQ(0, chmod("trace", 0500));
	require_refusal(spawn(ARGV("evring", REPLACE), drop_dac_override), 1,
			"Permission denied; ");
}

CASE(bad_option)
{
	make_trace();
	refused(2, "--duration", REPLACE, "--duratoin", "1s");
	refused(2, "--duration", REPLACE, "--duration", "soon");
	refused(2, "warning", REPLACE, "--level", "warnign");
	refused(2, "--keyword", REPLACE, "--keyword", "0xg");
	refused(2, "tid", REPLACE, "--context", "tdi");
	refused(2, "-e", "record", "-o", "trace", "--force");
	refused(2, "-e", "record", "--level", "info", "-o", "trace", "--force", "-e", "Pair");
	refused(1, "no such program", REPLACE, "--", "./absent");
}

TEST_HARNESS_MAIN
