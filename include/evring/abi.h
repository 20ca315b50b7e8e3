/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The interface between evring.ko and user space: packets, classes and ioctls.
 * docs/abi.md tells how the pieces are used together.
 */
#ifndef _EVRING_ABI_H
#define _EVRING_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <evring/eventheader.h>

#define EVRING_DEVICE			"/dev/evring"

/* Changes only if something here stops working. Additions leave it alone. */
#define EVRING_ABI_VERSION		1

#define EVRING_MAX_SESSIONS		16
#define EVRING_MAX_CHANNELS		8	/* in a session */
#define EVRING_MAX_RULES		4096	/* in a channel */
#define EVRING_MAX_PATTERN		512	/* bytes, with the NUL */
#define EVRING_MAX_CLASSES		16384
#define EVRING_MAX_CLASS_MEMORY		(64 << 20)
#define EVRING_MIN_PACKET_SIZE		4096
#define EVRING_MAX_PACKET_SIZE		(16 << 20)
#define EVRING_MIN_PACKETS		4
#define EVRING_MAX_PACKETS		32768
#define EVRING_MAX_RING_SIZE		(1 << 30)

/* Why an event is not in the trace. */
enum evring_loss {
	EVRING_LOSS_FULL,		/* the ring had no room */
	EVRING_LOSS_TOO_BIG,		/* no packet could hold it */
	EVRING_LOSS_CONTEXT,		/* RCU was not watching, too deep a nest, or a miss */
	EVRING_LOSS_FROZEN,		/* it arrived while a snapshot was being saved */
	EVRING_LOSS_OVERWRITTEN,	/* newer events took its place */
	EVRING_LOSS_IO,			/* the consumer could not store it */
	EVRING_LOSS_NETWORK,		/* it did not reach the relay */
	EVRING_LOSS_DELETED,		/* its piece made way for newer ones */
};

/* Counters have room for this many causes. */
#define EVRING_LOSS_SLOTS		8
/* The first causes strike before an event enters the ring, and are also counted by class. */
#define EVRING_LOSS_BY_CLASS		4

/*
 * A CTF packet starts with this. Records follow, unaligned and little-endian:
 *
 *   header, context fields, activity ids, payload, [extensions], [trailer]
 *
 * The header's low 5 bits are a record id below EVRING_ID_WIDE, or its form:
 *
 *   compact	u32 time << 5 | id
 *   wide	u32 time << 5 | EVRING_ID_WIDE, u16 id
 *   extended	u8 EVRING_ID_EXTENDED, u32 id, u64 time
 *
 * A 27-bit time is the low part of a time that is less than 2^27 ns after the
 * previous record's, or after timestamp_begin.
 */
struct evring_packet {
	/* CTF's packet header */
	__u32 magic;
	__u8 uuid[16];
	__u32 channel;			/* stream_id */
	__u64 instance;			/* stream_instance_id */

	/* Alignment padding to CTF, whose readers show or warn of fields they do not know */
	__u64 first_event;		/* events that entered the ring before this packet */
	__u32 nr_events;		/* in this packet, markers aside */
	__u8 compression_scheme;
	__u8 encryption_scheme;
	__u8 checksum_scheme;
	__u8 flags;
	__u64 lost[EVRING_LOSS_SLOTS];	/* events_discarded, by cause */
	__u8 reserved[16];

	/* CTF's packet context */
	__u64 timestamp_begin;
	__u64 timestamp_end;
	__u64 content_size;		/* in bits, with this structure */
	__u64 packet_size;		/* in bits */
	__u64 sequence;			/* a ring starts at 1; 0 is left for the consumer */
	__u64 events_discarded;		/* from the start to the end of this packet */
	__u32 cpu;
} __attribute__((packed, aligned(4)));

#define EVRING_PACKET_MAGIC		0xc1fc1fc1
#define EVRING_PACKET_LAST		0x01	/* the consumer's final packet of a stream */

#define EVRING_ID_BITS			5
#define EVRING_ID_MASK			((1U << EVRING_ID_BITS) - 1)
#define EVRING_ID_WIDE			30
#define EVRING_ID_EXTENDED		31
#define EVRING_ID_MARKER		0xffff	/* never bound: left for the consumer */
#define EVRING_TIME_BITS		27

#define EVRING_COMPACT_SIZE		4
#define EVRING_WIDE_SIZE		6
#define EVRING_EXTENDED_SIZE		13

/* A channel's context fields, stored in this order. */
#define EVRING_CONTEXT_TID		0x01	/* s32 */
#define EVRING_CONTEXT_PID		0x02	/* s32 */
#define EVRING_CONTEXT_COMM		0x04	/* char[16], padded with NULs */
#define EVRING_CONTEXT_IRQ		0x08	/* u8: EVRING_IRQ_* */
#define EVRING_CONTEXT_PREEMPT		0x10	/* u8: how deep preemption is disabled */
#define EVRING_CONTEXT_STACK		0x20	/* u16 n, u64 address[n]; innermost first */

#define EVRING_COMM_SIZE		16
#define EVRING_MAX_STACK		32

#define EVRING_IRQ_SOFT			0x01	/* serving a softirq */
#define EVRING_IRQ_HARD			0x02
#define EVRING_IRQ_NMI			0x04
#define EVRING_IRQ_OFF			0x08	/* interrupts disabled */

/*
 * What is constant about an event. The tracepoint name (with its NUL) and the
 * metadata block follow, then zeros up to a multiple of 8 bytes.
 *
 * Terminated 16- and 32-bit strings keep their encoding in the metadata, but
 * records hold them counted, since CTF cannot describe them otherwise.
 */
struct evring_class_entry {
	__u32 size;			/* with all that follows */
	__u32 flags;
	__u32 channel;
	__u32 id;			/* in the channel's records */
	struct eventheader header;	/* in the byte order of its own flags */
	__u16 name_size;
	__u16 metadata_size;		/* 0 if the events have none */
	__u32 nr_activity_ids;		/* 0, 1, or 2 with the related id */
	__u64 lost[EVRING_LOSS_BY_CLASS];
};

/*
 * After the payload come a little-endian u16 and that many bytes: the event's
 * extension blocks, less the data of its metadata and activity blocks.
 */
#define EVRING_CLASS_EXTENSIONS		0x01
/* Then, counted in the same way, the bytes that the metadata does not describe. */
#define EVRING_CLASS_TRAILER		0x02
/* One of the kernel's own tracepoints; the provider is its system. */
#define EVRING_CLASS_KERNEL		0x04

/*
 * Every request starts with its own size, so that it can grow: the module fails
 * with E2BIG if fields that it does not know are not zero. Unknown flags, or a
 * size below that of any release, are EINVAL. Pointers are passed as __u64.
 */

struct evring_ioc_info {
	__u32 size;
	__u32 flags;
	__u32 abi_version;		/* out */
	__u32 nr_cpus;			/* out: each CPU's number is below this */
	__u64 memory_left;		/* out: bytes that new rings may take */
};

#define EVRING_CHANNEL_OVERWRITE	0x01

struct evring_ioc_channel {
	__u32 size;
	__u32 flags;
	__u32 packet_size;		/* a power of two */
	__u32 nr_packets;		/* a power of two */
	__u32 context;
	__u32 flush_ms;			/* period of the timed flush, or 0 for none */
	__u8 uuid[16];			/* for the packets */
	__u32 channel;			/* out */
	__u32 reserved;
};

#define EVRING_MAX_FILTER_TESTS		256
#define EVRING_MAX_CHANNEL_TESTS	16384	/* in all of a channel's rules */

enum evring_filter_op {
	EVRING_FILTER_EQ,
	EVRING_FILTER_NE,
	EVRING_FILTER_LT,
	EVRING_FILTER_LE,
	EVRING_FILTER_GT,
	EVRING_FILTER_GE,
	EVRING_FILTER_ANY_BIT,
	EVRING_FILTER_MATCH,		/* these two take @glob, the others @value */
	EVRING_FILTER_NO_MATCH,
};

#define EVRING_FILTER_NEGATIVE		0x01	/* @value is an s64 below 0 */
#define EVRING_FILTER_CONTEXT		0x02	/* the context's field, even if the event has one */
/* @glob is a label of the field, or several with '|' between them, and stands for @value. */
#define EVRING_FILTER_LABEL		0x04
/* With that: @value counts if the field has no labels. */
#define EVRING_FILTER_OR_VALUE		0x08

#define EVRING_FILTER_REJECT		0xfffe
#define EVRING_FILTER_ACCEPT		0xffff

/*
 * A filter is a list of these, entered at the first. A test of a field that an
 * event lacks, or has with another type, is false.
 */
struct evring_filter_test {
	__u64 value;
	__u16 next[2];			/* if false, if true: a later test, or a verdict */
	__u8 op;
	__u8 flags;
	__u16 reserved;
	char field[64];			/* top-level, or tid, pid, comm, cpu, irq or preempt */
	char glob[128];			/* knows *, ? and backslash */
};

/* What the rule selects also freezes a session that was started for flight recording. */
#define EVRING_RULE_TRIGGER		0x01

struct evring_ioc_rule {
	__u32 size;
	__u32 flags;
	__u32 channel;
	__u32 level;			/* the least severe to record, or 0 for all */
	__u64 keyword;			/* any of these bits, or 0 for all */
	__u64 pattern;			/* const char *: PROVIDER[:EVENT] and the like */
	__u64 filter;			/* const struct evring_filter_test * */
	__u32 nr_tests;			/* 0 for no filter */
	/* Unless 0, the trigger is an activity that it selects and that takes longer than this. */
	__u32 slower_than_us;
};

/* Where a field's bytes are, in the record that the kernel builds for a tracepoint. */
enum evring_place {
	EVRING_PLACE_FIXED,		/* @size bytes at @offset */
	EVRING_PLACE_DATA_LOC,		/* a u32 there: length << 16 | offset in the record */
	EVRING_PLACE_REL_LOC,		/* likewise, but the offset counts from the u32's end */
	EVRING_PLACE_REST,		/* from @offset to the end of the record */
};

/*
 * In a payload, text is cut at its first NUL and terminated. Other fixed fields
 * are copied as they are. The rest get a u16 count of whole units, then those.
 * A constant array of strings takes one of these for each.
 */
struct evring_tracepoint_field {
	__u32 offset;
	__u32 size;
	__u8 place;
	__u8 unit;			/* 1, 2, 4 or 8 */
	__u8 text;			/* 0 or 1 */
	__u8 swap;			/* 1 to reverse the bytes of each unit */
};

/* Record it even while the process that made the session is running. */
#define EVRING_TRACEPOINT_OWN		0x01
/* Its records hold whole events, from @event_offset on; it has no metadata or fields. */
#define EVRING_TRACEPOINT_EVENTHEADER	0x02

/*
 * Offer one of the kernel's tracepoints to this session's rules. The provider in @name is its
 * system, and the event's name in @metadata is its own. With EVRING_TRACEPOINT_EVENTHEADER, it is
 * user_events:@name.
 */
struct evring_ioc_tracepoint {
	__u32 size;
	__u32 flags;
	__u32 id;			/* from tracefs */
	__u32 event_offset;
	__u64 name;			/* const char *: an EventHeader tracepoint name */
	__u64 metadata;			/* const void * */
	__u64 fields;			/* one struct evring_tracepoint_field for each there */
	__u32 metadata_size;
	__u32 nr_fields;
};

#define EVRING_MAX_FUNCTIONS		4096	/* in a session */
#define EVRING_MAX_CALL_VALUES		64
#define EVRING_MAX_CALL_TEXT		8192	/* bytes in all of one event's strings */
#define EVRING_MAX_CALL_WORDS		16	/* registers, then the stack */
#define EVRING_MAX_OFFSETS		8
#define EVRING_SYSCALL_NUMBER_WORD	6

/*
 * Where a field of a call comes from. With no offsets, the word is the value. Otherwise the value
 * lies at the word plus the first offset, and each further offset first follows the pointer there.
 *
 * The field is a fixed-size value in the first case. In the second it is counted bytes, which are
 * empty if memory could not be read, or a terminated string, which is "(unread)" then.
 */
struct evring_call_value {
	__u32 offsets[EVRING_MAX_OFFSETS];
	__u16 size;			/* of a string: the most bytes to take, with the NUL */
	__u8 word;			/* of the arguments; for the stop, 0 is the result */
	__u8 nr_offsets;
	__u8 shift, bits;		/* of a bit field, or 0 */
	__u16 reserved;
};

/* @target is an event such as sys_enter_openat, or empty for 32-bit and unknown calls. */
#define EVRING_CALL_SYSCALL		0x01

/*
 * Offer a function's calls to this session's rules. ENOENT if it is gone, EEXIST if it has been
 * offered, EOPNOTSUPP if it cannot be traced safely, and ENOSPC past the limit.
 */
struct evring_ioc_call {
	__u32 size;
	__u32 flags;
	__u64 target;			/* const char *: SYMBOL or MODULE:SYMBOL */
	__u64 address;			/* to choose among symbols of one name; or 0 */
	__u64 metadata[2];		/* const void *: of the start, and of the stop */
	__u64 values;			/* a struct evring_call_value for each field of both */
	__u16 metadata_size[2];
	__u16 nr_values;
	__u16 max_active;		/* calls of a function that can be under way at once */
};

/*
 * For START. Triggers and EVRING_IOC_SNAPSHOT freeze the session's rings, and
 * its descriptor is readable until EVRING_IOC_THAW.
 */
#define EVRING_START_FLIGHT		0x01
/* For THAW: only tell those who wait that the last snapshot has been saved. */
#define EVRING_THAW_SAVED		0x01

/* For START, STOP, FLUSH and THAW, which apply to the whole session. */
struct evring_ioc_control {
	__u32 size;
	__u32 flags;
};

#define EVRING_MAX_TRIGGER_TIME		(3600 * 1000000000ULL)

/* Before START: a rule's trigger freezes the rings only @after this many ns. */
struct evring_ioc_triggers {
	__u32 size;
	__u32 flags;
	__u64 after;
	__u64 hold_off;			/* ns from then, in which triggers are only counted */
};

#define EVRING_SNAPSHOT_OWN		0x01	/* this descriptor's session */

/* Freeze any running session, or all for 0. EALREADY if it is frozen; ENOTSUP if it cannot be. */
struct evring_ioc_snapshot {
	__u32 size;
	__u32 flags;
	__u64 session;
};

#define EVRING_SESSION_FLIGHT		0x01
#define EVRING_SESSION_FROZEN		0x02

/* Of any running session. ENOENT past the last. */
struct evring_ioc_status {
	__u32 size;
	__u32 flags;
	__u64 session;			/* in: the lowest id to look for; out: the one found */
	__u32 state;			/* out, like the rest: EVRING_SESSION_* */
	__s32 pid;			/* 0 if it is outside the caller's namespace */
	__u32 nr_channels;
	__u32 nr_classes;
	__u64 started;			/* the caller's CLOCK_MONOTONIC */
	__u64 memory;			/* bytes in rings */
	__u64 thaws;
	__u64 snapshots;		/* saved */
	__u64 events;			/* that entered a ring, the overwritten included */
	__u64 lost[EVRING_LOSS_SLOTS];
	__u64 skipped_triggers;		/* in a hold-off */
};

/* All classes that have a source now, instead of those bound to the channel. */
#define EVRING_CLASSES_AVAILABLE	0x01

struct evring_ioc_classes {
	__u32 size;
	__u32 flags;
	__u32 channel;
	__u32 next;			/* in and out: where to go on; start with 0 */
	__u64 buffer;			/* struct evring_class_entry, one after another */
	__u32 buffer_size;		/* EVRING_CLASS_ENTRY_MAX always holds one */
	__u32 used;			/* out: 0 at the end */
};

#define EVRING_CLASS_ENTRY_MAX		(68 << 10)

/* The channel selects events that could be neither recorded nor counted. The log says why. */
#define EVRING_COUNTERS_INCOMPLETE	0x01

struct evring_ioc_counters {
	__u32 size;
	__u32 flags;			/* out */
	__u32 channel;
	__u32 cpu;
	__u64 events;			/* out: that entered the ring, the overwritten included */
	__u64 lost[EVRING_LOSS_SLOTS];	/* out */
	__u64 skipped_triggers;		/* out: of the whole session, in a hold-off */
};

struct evring_ioc_ring {
	__u32 size;
	__u32 flags;
	__u32 channel;
	__u32 cpu;
	__u64 map_size;			/* out: 0 for a CPU that was absent */
	__s32 fd;			/* out: for mmap, poll and EVRING_IOC_TAKE */
	__u32 reserved;
};

#define EVRING_MAX_EMIT			65535
#define EVRING_EMIT_MUST_MATCH		0x01	/* fail with ESRCH if no session selects it */

/* Write a ready-made EventHeader event to every session that selects it. */
struct evring_ioc_emit {
	__u32 size;
	__u32 flags;
	__u64 tracepoint;		/* const char * */
	__u64 event;			/* const void * */
	__u32 event_size;
	__u32 reserved;
};

#define EVRING_MAX_SYMBOL		511	/* bytes in a name */

/*
 * Read on in a text that lists a module's functions each time they change, from
 * the first such call on. docs/trace-format.md describes it, under "Symbols".
 */
struct evring_ioc_modules {
	__u32 size;
	__u32 flags;
	__u64 buffer;			/* char * */
	__u32 buffer_size;
	__u32 used;			/* out: 0 at the end, which is also that of a list */
};

#define EVRING_MAX_CLOCK_STEPS		255	/* that the module remembers */

/* From @time on, the wall clock is CLOCK_MONOTONIC plus @epoch_offset. */
struct evring_clock_step {
	__u64 time;
	__s64 epoch_offset;
};

/*
 * The clock of the events, which is the machine's even in a time namespace. Step 0
 * is the wall clock as the module found it.
 */
struct evring_ioc_clock {
	__u32 size;
	__u32 flags;
	__u64 number;			/* in: of the step wanted; out: the nearest that is known */
	struct evring_clock_step step;	/* out, like the rest */
	__u64 nr_steps;
	__u64 now;
	__u64 frozen_at;		/* when this session's rings last froze, or 0 */
};

#define EVRING_MAX_PID_RANGES		4096
/* Add whatever a followed task starts. A process's new threads are always added. */
#define EVRING_FOLLOW_CHILDREN		0x01
/* Add the processes that the caller's own starts. */
#define EVRING_FOLLOW_SPAWNED		0x02

/* Of processes or threads, by their numbers in the caller's pid namespace. */
struct evring_pid_range {
	__u32 first, last;
};

/* Record only events that these tasks cause, and tracepoints whose pid or next_pid is one's. */
struct evring_ioc_follow {
	__u32 size;
	__u32 flags;
	__u64 ranges;			/* const struct evring_pid_range * */
	__u32 nr_ranges;
	__u32 reserved;
};

/* Count as EVRING_LOSS_CONTEXT some hits that only user space hears of. */
struct evring_ioc_loss {
	__u32 size;
	__u32 flags;
	__u32 channel;
	__u32 id;			/* as in struct evring_class_entry */
	__u64 count;
};

/* The module numbered @serial may go on. With the second, some of its events were not offered. */
#define EVRING_NEW_EVENTS_DONE		0x01
#define EVRING_NEW_EVENTS_FAILED	0x02

/*
 * After a session's first call, a module with tracepoints or functions that its rules select waits
 * before its init, and the session's descriptor has POLLPRI, until the caller has offered them.
 */
struct evring_ioc_new_events {
	__u32 size;
	__u32 flags;
	__u64 serial;			/* out: of the module that waits, or 0 */
	__u32 index;			/* in and out: among the module's events */
	__s32 loader;			/* out: the task that loads it, or 0 */
	__u64 address;			/* out: of a function, or 0 */
	char name[256];			/* out: "system:event", "module:symbol", or empty */
};

#define EVRING_MAX_KEPT_SYMBOLS		(64 << 20)

/* Append whole zstd frames to the symbols that a dump of memory holds for this session. */
struct evring_ioc_symbols {
	__u32 size;
	__u32 flags;
	__u64 data;			/* const void * */
	__u64 data_size;
};

#define EVRING_TAKE_MAX			16
#define EVRING_RING_ENDED		0x01	/* stopped, and no packet is left */

/* Return the packets that the last call took, and take the next ones. */
struct evring_ioc_take {
	__u32 size;
	__u32 flags;
	__u32 max;			/* 0 only returns */
	__u32 count;			/* out */
	__u32 state;			/* out: EVRING_RING_* */
	__u32 nr_classes;		/* out: the packets use only ids below this */
	__u64 watermark;		/* out: events still to come are no earlier than this */
	__u32 offsets[EVRING_TAKE_MAX];	/* out: of the packets, in the mapping */
};

#define EVRING_IOC(nr)			_IO(0xeb, nr)

/* On EVRING_DEVICE */
#define EVRING_IOC_INFO			EVRING_IOC(0x01)
#define EVRING_IOC_ADD_CHANNEL		EVRING_IOC(0x02)
#define EVRING_IOC_ADD_RULE		EVRING_IOC(0x03)
#define EVRING_IOC_START		EVRING_IOC(0x04)
#define EVRING_IOC_STOP			EVRING_IOC(0x05)
#define EVRING_IOC_FLUSH		EVRING_IOC(0x06)
#define EVRING_IOC_CLASSES		EVRING_IOC(0x07)
#define EVRING_IOC_COUNTERS		EVRING_IOC(0x08)
#define EVRING_IOC_OPEN_RING		EVRING_IOC(0x09)
#define EVRING_IOC_EMIT			EVRING_IOC(0x0a)
#define EVRING_IOC_ADD_TRACEPOINT	EVRING_IOC(0x0b)
#define EVRING_IOC_SNAPSHOT		EVRING_IOC(0x0c)
#define EVRING_IOC_THAW			EVRING_IOC(0x0d)
#define EVRING_IOC_STATUS		EVRING_IOC(0x0e)
#define EVRING_IOC_MODULES		EVRING_IOC(0x0f)
#define EVRING_IOC_CLOCK		EVRING_IOC(0x10)
#define EVRING_IOC_FOLLOW		EVRING_IOC(0x11)
#define EVRING_IOC_ADD_LOSS		EVRING_IOC(0x12)
#define EVRING_IOC_NEW_EVENTS		EVRING_IOC(0x13)
#define EVRING_IOC_KEEP_SYMBOLS		EVRING_IOC(0x14)
#define EVRING_IOC_ADD_CALL		EVRING_IOC(0x15)
#define EVRING_IOC_TRIGGERS		EVRING_IOC(0x16)

/* On a ring */
#define EVRING_IOC_TAKE			EVRING_IOC(0x40)

#endif
