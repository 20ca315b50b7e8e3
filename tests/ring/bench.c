// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ring core's native cost, for an event of one u32 and one u64. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "ring/ring.h"

#define EVENTS		10000000
#define REPEATS		5
#define MAX_WRITERS	2
#define PACKET_SIZE	(64 << 10)
#define NR_PACKETS	64

struct writer {
	struct evring_ring ring;
	u64 slots[NR_PACKETS];
	pthread_t thread;
};

static struct writer writers[MAX_WRITERS];
static struct evring_record_type type;

/* Taking packets unread leaves only the writer's side to be timed. */
void evring_ring_wake(struct evring_ring *ring)
{
	u32 offset;

	evring_ring_take(ring, &offset, 1);
}

static u64 read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static __attribute__((noinline)) void write_event(struct evring_ring *ring, u32 number, u64 now)
{
	struct {
		u32 number;
		u64 value;
	} __attribute__((packed)) body = { number, now };
	struct evring_claim claim;

	if (evring_ring_try_reserve(ring, &type, sizeof(body), now, &claim)) {
		memcpy(claim.body, &body, sizeof(body));
		evring_ring_commit_quickly(ring, &claim);
	} else if (evring_ring_reserve(ring, &type, sizeof(body), now, &claim)) {
		memcpy(claim.body, &body, sizeof(body));
		evring_ring_commit(ring);
	} else {
		errx(1, "an event was lost, so the figures would flatter the ring");
	}
}

static void *clock_alone(void *ring)
{
	for (u32 i = 0; i < EVENTS; i++)
		read_clock(CLOCK_MONOTONIC);
	return ring;
}

static void *ring_alone(void *ring)
{
	u64 start = ((struct evring_ring *)ring)->floor;

	for (u32 i = 0; i < EVENTS; i++)
		write_event(ring, i, start + i);
	return ring;
}

static void *ring_and_clock(void *ring)
{
	for (u32 i = 0; i < EVENTS; i++)
		write_event(ring, i, read_clock(CLOCK_MONOTONIC));
	return ring;
}

static void measure(const char *name, void *(*loop)(void *), int nr_writers)
{
	double events = (double)EVENTS * nr_writers;
	u64 best_cpu = -1ULL, best_wall = -1ULL;

	for (int repeat = 0; repeat < REPEATS; repeat++) {
		u64 cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID), wall = read_clock(CLOCK_MONOTONIC);

		for (int i = 0; i < nr_writers; i++)
			if (pthread_create(&writers[i].thread, NULL, loop, &writers[i].ring))
				errx(1, "cannot start a thread");
		for (int i = 0; i < nr_writers; i++)
			pthread_join(writers[i].thread, NULL);
		best_cpu = min_t(u64, best_cpu, read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu);
		best_wall = min_t(u64, best_wall, read_clock(CLOCK_MONOTONIC) - wall);
	}
	printf("%-16s %7d %15.1f %18.1f\n", name, nr_writers, (double)best_cpu / events,
	       events * 1e3 / (double)best_wall);
}

int main(void)
{
	struct evring_packet header = { .sequence = 1 };
	struct evring_ring_config config = { &header, PACKET_SIZE, NR_PACKETS, false };
	static u8 data[MAX_WRITERS][PACKET_SIZE * NR_PACKETS] ____cacheline_aligned;

	evring_record_type_init(&type, 0, EVRING_INFO);
	for (int i = 0; i < MAX_WRITERS; i++)
		evring_ring_init(&writers[i].ring, &config, data[i], writers[i].slots);
	printf("Best of %d runs of %d events, each writer with a ring of %d MiB\n", REPEATS, EVENTS,
	       PACKET_SIZE * NR_PACKETS >> 20);
	printf("%-16s %7s %15s %18s\n", "", "writers", "CPU ns an event", "million a second");
	measure("clock alone", clock_alone, 1);
	for (int count = 1; count <= MAX_WRITERS; count++)
		measure("ring alone", ring_alone, count);
	for (int count = 1; count <= MAX_WRITERS; count++)
		measure("ring and clock", ring_and_clock, count);
	return 0;
}
