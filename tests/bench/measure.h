/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace to read, and the cost of a program that reads it. */
#ifndef EVRING_BENCH_MEASURE_H
#define EVRING_BENCH_MEASURE_H

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "model/source.h"

#define CPU_COUNT		4
#define NS_PER_EVENT	1000
#define RUNS		3

struct cost {
	double seconds;		/* of CPU time, in user space and the kernel */
	long peak_kib;
	unsigned long long bytes_read;
};

static void require(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, what);
		exit(1);
	}
}

#define make_class(text) evring_class_new("Acme_Nic_L4K2", &(struct evring_raw){	\
	.header = { .flags = 7, .level = EVRING_INFO },					\
	.metadata = (const uint8_t *)text, .metadata_size = sizeof(text) - 1 })

/* A driver's events: three with numbers and a string to one with two numbers. */
static void write_trace(const char *path, uint64_t count)
{
	struct evring_class *classes[] = {
		make_class("RxDone\0queue\0\4bytes\0\5dev\0\12"),
		make_class("Irq\0vector\0\4status\0\x85\3"),
	};
	struct evring_source source = {
		.path = path, .host = "bench", .has_epoch = true, .epoch_offset = 1700000000e9,
	};
	struct evring_sink *sink = evring_sink_open(path, "ctf", 0, NULL);
	struct {
		uint32_t queue;
		uint64_t bytes;
		char dev[6];
	} __attribute__((packed)) payload = { .dev = "\4\0eth0" };

	require(sink && classes[0] && classes[1], evring_error());
	for (uint64_t i = 0; i < count; i++) {
		unsigned long dice = random();
		bool irq = dice % 4 == 0;
		struct evring_event event = {
			.class = classes[irq], .class_index = irq, .source = &source,
			.has = EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL |
			       EVRING_CONTEXT_TID,
			.time = i * NS_PER_EVENT + dice % NS_PER_EVENT,
			.cpu = (dice >> 4) % CPU_COUNT, .tid = 1000 + (dice >> 8) % 50,
			.payload = (const uint8_t *)&payload,
			.payload_size = sizeof(payload) - (irq ? sizeof(payload.dev) : 0),
		};

		payload.queue = (dice >> 12) % 16;
		payload.bytes = 64 + (dice >> 16) % 9000;
		require(!evring_sink_write(sink, &event), evring_error());
	}
	require(!evring_sink_finish(sink), evring_error());
	evring_sink_free(sink);
	free(classes[0]);
	free(classes[1]);
}

/* In a child, since a process passes its peak memory on to what it runs. */
static void write_traces(uint64_t count)
{
	if (!fork()) {
		write_trace("full", count);
		write_trace("tenth", count / 10);
		_exit(0);
	}
	wait(NULL);
}

static struct cost run(const char *const *command)
{
	struct rusage usage = {};
	char path[64], line[64];
	pid_t child = fork();
	siginfo_t info;
	FILE *io;
	int status;

	if (!child) {
		if (freopen("/dev/null", "w", stdout))
			execvp(command[0], (char **)command);
		_exit(127);
	}
	require(child > 0 && !waitid(P_PID, child, &info, WEXITED | WNOWAIT), "cannot run");
	snprintf(path, sizeof(path), "/proc/%d/io", child);
	io = fopen(path, "r");
	require(io && fgets(line, sizeof(line), io), "cannot read /proc/PID/io");
	fclose(io);
	require(wait4(child, &status, 0, &usage) == child && !status, "a command failed");
	return (struct cost){
		usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
		(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
		usage.ru_maxrss, strtoull(line + strlen("rchar:"), NULL, 10),
	};
}

static struct cost measure(const char *label, int runs, const char *const *command)
{
	struct cost best = run(command);

	while (--runs) {
		struct cost cost = run(command);

		best = cost.seconds < best.seconds ? cost : best;
	}
	printf("%-44s %8.3f %9.1f %9.1f\n", label, best.seconds, best.peak_kib / 1024.0,
	       best.bytes_read / 1048576.0);
	return best;
}

#define MEASURE(label, runs, ...) measure(label, runs, (const char *const[]){ __VA_ARGS__, NULL })

#endif
