/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What evring.ko leaves in memory for the reader of a crash dump. All is found by
 * physical address, from descriptors that a scan turns up, so that it takes no
 * symbols, no page tables and no knowledge of the module's own structures.
 *
 *   evring_dump_channel
 *     rings:    evring_dump_ring for each CPU
 *                 blocks: the address of each block of the ring's buffers
 *     classes:  evring_class_entry, then the addresses of its loss counts
 *     clock:    evring_dump_clock
 */
#ifndef _EVRING_SHARED_DUMP_H
#define _EVRING_SHARED_DUMP_H

#include <evring/abi.h>

#define EVRING_DUMP_MAGIC	0x504d55444e525645ULL	/* "EVRNDUMP" */
/* Changes with this layout, and with what the ring's words mean. */
#define EVRING_DUMP_VERSION	1

/* Of descriptors: a scan skips seven pages in eight, and the allocation is not yet costly. */
#define EVRING_DUMP_ALIGN	32768
/* Contiguous and aligned in physical memory, whatever the page size. */
#define EVRING_DUMP_BLOCK	4096

#define EVRING_DUMP_MAX_CPUS	16384

/* Bytes in a chain of blocks. They are in place before @size covers them. */
struct evring_dump_list {
	__u64 first;
	__u64 size;
};

struct evring_dump_block {
	__u64 address;			/* its own */
	__u64 next;
	__u8 data[EVRING_DUMP_BLOCK - 16];
};

/* Step number N is at N % EVRING_MAX_CLOCK_STEPS, before @count covers it. */
struct evring_dump_clock {
	__u64 count;
	struct evring_clock_step steps[EVRING_MAX_CLOCK_STEPS];
};

/* The first three members are the same in every version. */
struct evring_dump_channel {
	__u64 magic;			/* set last, and wiped before anything is freed */
	__u64 address;			/* its own, which a copy does not have */
	__u32 version;

	__u32 id;
	__u32 flags;			/* EVRING_CHANNEL_* */
	__u32 context;
	__u32 packet_size;
	__u32 nr_packets;
	__u32 nr_cpus;			/* each CPU's number is below this */
	__u32 reserved;
	__u8 uuid[16];
	__s64 epoch_offset;
	__u64 begin;			/* no packet begins earlier */
	struct evring_dump_list rings;	/* in the order of their CPUs */
	/*
	 * After each entry come 1 + @nr_cpus addresses: of a __u64 to add to the class's
	 * EVRING_LOSS_CONTEXT, then of each CPU's __u64[EVRING_LOSS_BY_CLASS], or 0.
	 */
	struct evring_dump_list classes;
	char host[72];
	char kernel[72];
	char panic[128];		/* the message, if the panic notifier has run */
	__u64 clock;			/* the address of an evring_dump_clock, or 0 */
	struct evring_dump_list symbols;	/* in the first channel: zstd frames */
};

/* Words of struct evring_ring. All have 64 bits but EVRING_DUMP_NEST, which has 32. */
enum evring_dump_word {
	EVRING_DUMP_DATA,
	EVRING_DUMP_HEAD,
	EVRING_DUMP_SETTLED,
	EVRING_DUMP_NEST,
	EVRING_DUMP_FLOOR,
	EVRING_DUMP_STAMP,
	EVRING_DUMP_PUBLISHED,
	EVRING_DUMP_EVENTS,
	EVRING_DUMP_LOST_ELSEWHERE,
	EVRING_DUMP_LOST,		/* by cause */
	EVRING_DUMP_WORDS = EVRING_DUMP_LOST + EVRING_LOSS_BY_CLASS
};

/* A head has the offset in the ring's buffers, and above that the events in its packet. */
#define EVRING_DUMP_HEAD_OFFSET(head)	((__u32)(head))
#define EVRING_DUMP_HEAD_EVENTS(head)	((__u32)((head) >> 32) & 0x7fffffff)

/* Each packet carries its number, so the order of the buffers needs no description. */
struct evring_dump_ring {
	__u32 cpu;
	__u32 nr_buffers;		/* 0 for a CPU that was absent */
	__u64 data;			/* what EVRING_DUMP_DATA holds while the ring is there */
	__u64 words[EVRING_DUMP_WORDS];	/* their addresses */
	struct evring_dump_list blocks;
};

#endif
