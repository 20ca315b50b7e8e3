/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libevring: record, read and convert traces.
 *
 * A function that fails returns a negative errno value or NULL, and leaves one
 * line for evring_error() that names the cause and the remedy.
 */
#ifndef _EVRING_EVRING_H
#define _EVRING_EVRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <evring/abi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define EVRING_VERSION "0.1.0"

/* Why this thread's last failed call failed. */
const char *evring_error(void);

/* "full", "too_big" and so on, or NULL past the last cause. */
const char *evring_loss_name(enum evring_loss cause);

/* Write @text with its control characters escaped, so that it is safe on a terminal. */
void evring_put_text(const char *text, FILE *file);

/*
 * Classes
 */

/* What is constant about an event. It lives as long as whatever gave it. */
struct evring_class;

const char *evring_class_provider(const struct evring_class *cls);
/* The event's name, without attributes. */
const char *evring_class_name(const struct evring_class *cls);
/* Such as "Acme_Nic_L4K2". */
const char *evring_class_tracepoint(const struct evring_class *cls);
uint64_t evring_class_keyword(const struct evring_class *cls);
/* Level, opcode, id, version and tag, in this machine's byte order. */
struct eventheader evring_class_header(const struct evring_class *cls);
/* The fields on one line, safe on a terminal: "queue:u32 dev:str". For free(). */
char *evring_class_describe(const struct evring_class *cls);

/* "critical" to "verbose", or NULL for a level that has no name. */
const char *evring_level_name(unsigned int level);

/*
 * Rules
 */

/* A list of rules. It selects the classes that any one of them does. */
struct evring_rules;

struct evring_rules *evring_rules_new(void);
void evring_rules_free(struct evring_rules *rules);
/* @pattern is PROVIDER[:EVENT], EVENT or a tracepoint name, with globs. Return its index. */
int evring_rules_add(struct evring_rules *rules, const char *pattern);
/* Narrow a rule to @level and the more severe ones; 0 stands for all. */
int evring_rules_set_level(struct evring_rules *rules, unsigned int index, uint8_t level);
/* Narrow a rule to keywords that are 0 or have any bit of @keyword; 0 stands for all. */
int evring_rules_set_keyword(struct evring_rules *rules, unsigned int index, uint64_t keyword);
/* Have what a rule selects take a snapshot, in a flight recording. */
int evring_rules_set_trigger(struct evring_rules *rules, unsigned int index);
/* Narrow the @count rules from @first on to the events for which @filter is true. */
int evring_rules_add_filter(struct evring_rules *rules, unsigned int first, unsigned int count,
			    const char *filter);
/*
 * Fail with -EINVAL if a filter has a test that cannot work for any selected class
 * of those that @class_at gives before it returns NULL.
 */
int evring_rules_check(const struct evring_rules *rules,
		       const struct evring_class *(*class_at)(void *from, unsigned int index),
		       void *from);
/* NULL past the last rule. */
const char *evring_rules_pattern(const struct evring_rules *rules, unsigned int index);
/* Whether the rule at @index selects @cls. */
bool evring_rules_match(const struct evring_rules *rules, unsigned int index,
			const struct evring_class *cls);

/*
 * Storage: how a recording or a CTF sink keeps its packets
 *
 * Either may have tcp://HOST:PORT or udp://HOST:PORT for a path, to send to a relay.
 */

struct evring_key;

/* It lasts as long as the process, and from now on opens the traces that it encrypted. */
const struct evring_key *evring_key_load(const char *path);

#define EVRING_STORAGE_ENCRYPT	0x1

/* Start from EVRING_STORAGE_DEFAULTS. */
struct evring_storage_options {
	uint32_t flags;
	const char *compression;	/* "zstd", "gzip", "bzip2", "xz" or NULL */
	const char *checksum;		/* "md5", "sha1", "none", or NULL for "crc32" */
	const struct evring_key *key;	/* to encrypt with, and to prove oneself to a relay */

	/* Unless these are 0, a recording goes to numbered traces under its path. */
	uint64_t rotate_size;
	uint64_t rotate_ns;
	uint64_t max_size;		/* of all together; the oldest are deleted */
};

#define EVRING_STORAGE_DEFAULTS { 0, NULL, NULL, NULL, 0, 0, 0 }

/*
 * Recording
 *
 * These need evring.ko and CAP_SYS_ADMIN. One thread at a time may use a recorder.
 */

/* The classes that can be recorded now, sorted by name. */
struct evring_catalog;

/*
 * The kernel's tracepoints are slow to look into, so unless @rules is NULL, those
 * that it does not select are given by name only.
 */
struct evring_catalog *evring_catalog_new(const struct evring_rules *rules);
/* NULL past the last. */
const struct evring_class *evring_catalog_class(const struct evring_catalog *catalog,
						unsigned int index);
void evring_catalog_free(struct evring_catalog *catalog);

/* Start from EVRING_CHANNEL_DEFAULTS. */
struct evring_channel_options {
	uint32_t flags;		/* EVRING_CHANNEL_OVERWRITE */
	uint32_t context;	/* EVRING_CONTEXT_* */
	uint32_t flush_ms;	/* how long events may wait in a ring; 0 for no limit */
	uint64_t buffer_size;	/* for each CPU; 0 for the default */
	uint64_t packet_size;	/* likewise */
	const char *name;	/* or NULL */
};

#define EVRING_CHANNEL_DEFAULTS { 0, EVRING_CONTEXT_TID, 1000, 0, 0, NULL }

struct evring_recorder;

struct evring_recorder *evring_recorder_new(void);
/* This stops it first. */
void evring_recorder_free(struct evring_recorder *recorder);

/*
 * Set the sizes in @options to those that will be used, which are powers of two.
 * @rules must outlive the recorder. Options that cannot work are -EINVAL.
 */
int evring_recorder_add_channel(struct evring_recorder *recorder,
				struct evring_channel_options *options,
				const struct evring_rules *rules);

#define EVRING_RECORD_FORCE	0x1	/* replace the trace at the path */
/* Overwrite in every channel, and write only snapshots: to numbered folders under the path. */
#define EVRING_RECORD_FLIGHT	0x2

/*
 * On return tracing is on, and threads drain the rings to a trace at @path. @storage
 * may be NULL. Options that cannot work are -EINVAL.
 */
int evring_recorder_start(struct evring_recorder *recorder, const char *path, unsigned int flags,
			  const struct evring_storage_options *storage);
/* Readable when evring_recorder_update() has something to do or to report. */
int evring_recorder_fd(const struct evring_recorder *recorder);
/*
 * Save a snapshot if one is due, and refresh the counts. After an error, such as a
 * full disk, stop the recorder.
 */
int evring_recorder_update(struct evring_recorder *recorder);
/* Freeze a flight recording's rings, for the next update to save. */
int evring_recorder_snapshot(struct evring_recorder *recorder);
/* The folder of a snapshot that has been saved; NULL past the last. Valid until the next call. */
const char *evring_recorder_snapshot_path(struct evring_recorder *recorder, unsigned int index);
/* Lines on what cannot be recorded; NULL past the last, and after the stop. */
const char *evring_recorder_warning(const struct evring_recorder *recorder, unsigned int index);
/* Turn tracing off and finish the trace. Even after an error, the counts are final. */
int evring_recorder_stop(struct evring_recorder *recorder);

uint64_t evring_recorder_events(const struct evring_recorder *recorder);
uint64_t evring_recorder_bytes(const struct evring_recorder *recorder);
uint64_t evring_recorder_lost(const struct evring_recorder *recorder, enum evring_loss cause);
/* The classes that the rules had selected at the start, or at the stop; NULL past the last. */
const struct evring_class *evring_recorder_class(const struct evring_recorder *recorder,
						 unsigned int index);
/* 0 for a cause that is not counted by class. */
uint64_t evring_recorder_class_lost(const struct evring_recorder *recorder, unsigned int index,
				    enum evring_loss cause);

/* The running session of any process with the lowest id from @id on. Return 1, or 0 if none. */
int evring_get_status(uint64_t id, struct evring_ioc_status *status, size_t size);
/* Have that session take a snapshot, and wait until it is saved. Return its number, from 1. */
long evring_take_snapshot(uint64_t id);

/*
 * Marks: a program's own events, on the kernel's timeline
 */

/* An event being built. Once a call on it has failed, so does writing it. */
struct evring_mark;

struct evring_mark *evring_mark_new(const char *provider, const char *event, uint8_t level,
				    uint64_t keyword);
void evring_mark_free(struct evring_mark *mark);
/* The ids have 16 bytes, or are NULL. */
int evring_mark_set_activity(struct evring_mark *mark, uint8_t opcode, const uint8_t *id,
			     const uint8_t *related);
/* A number has this machine's byte order; a port, address or UUID has the network's. */
int evring_mark_add(struct evring_mark *mark, const char *name, enum eventheader_format format,
		    const void *value, size_t size);
int evring_mark_add_integer(struct evring_mark *mark, const char *name, int64_t value);
int evring_mark_add_text(struct evring_mark *mark, const char *name, const char *text);

/* This needs evring.ko and CAP_SYS_ADMIN. Threads may share one. */
struct evring_emitter;

struct evring_emitter *evring_emitter_new(void);
void evring_emitter_free(struct evring_emitter *emitter);
/* Return 1 if a recording selects the event, 0 if none does, or an error. */
int evring_emitter_write(struct evring_emitter *emitter, const struct evring_mark *mark);
/* The same for a ready-made EventHeader event, such as evring_event_encode() gives. */
int evring_emitter_write_raw(struct evring_emitter *emitter, const char *tracepoint,
			     const void *event, size_t size);

/*
 * Reading
 *
 * Times are nanoseconds since 1970, or, for an input that does not know the
 * wall clock, on its own clock. Where the wall clock was stepped back, times fall
 * while the events keep their order. One thread at a time may use a reader.
 */

/* The events of any number of inputs, merged by time. Those without a time come first. */
struct evring_reader;
/* An event or a report of loss, valid until the next one is read. */
struct evring_event;

struct evring_reader *evring_reader_new(void);
void evring_reader_free(struct evring_reader *reader);

/*
 * These come before the first evring_reader_next(). A @path of "-" is stdin, and
 * a relay's folder stands for all its traces.
 */
int evring_reader_add(struct evring_reader *reader, const char *path);
/*
 * Start @recorder, which must outlive the reader, with no trace: its events come
 * here. Where it would have to wait, evring_reader_next() gives -EAGAIN; poll
 * evring_recorder_fd() then. The last events follow evring_recorder_stop().
 */
int evring_reader_add_live(struct evring_reader *reader, struct evring_recorder *recorder);
/* Whether any input is encrypted. */
bool evring_reader_is_encrypted(const struct evring_reader *reader);
/* @rules must outlive the reader. Reports of loss are always given. */
int evring_reader_set_rules(struct evring_reader *reader, const struct evring_rules *rules);
/* Give an event with a thread id but no comm the name that scheduler events have told of. */
int evring_reader_name_tasks(struct evring_reader *reader);
/* Give only what has a time from @begin to @end, both included. */
int evring_reader_set_range(struct evring_reader *reader, int64_t begin, int64_t end);
/* The first time in any input, whatever is selected. -ENODATA if there is none. */
int evring_reader_start(struct evring_reader *reader, int64_t *time, bool *wall_clock);

/*
 * Return 1 and the next event, 0 at the end, or an error. After an error,
 * further calls go on with whatever can still be read. -ENOMSG, which comes
 * last, means that a filter has a test that fits no event.
 */
int evring_reader_next(struct evring_reader *reader, const struct evring_event **event);

/* The classes met so far, selected or not; NULL past the last. */
const struct evring_class *evring_reader_class(const struct evring_reader *reader,
					       unsigned int index);
/* Lines on what to know of the inputs, such as that one is incomplete; NULL past the last. */
const char *evring_reader_warning(struct evring_reader *reader, unsigned int index);

/* NULL for a report of loss. */
const struct evring_class *evring_event_class(const struct evring_event *event);

enum evring_property {
	EVRING_PROPERTY_TIME,
	EVRING_PROPERTY_CPU,
	EVRING_PROPERTY_LEVEL,
	EVRING_PROPERTY_TID,
	EVRING_PROPERTY_PID,
	EVRING_PROPERTY_IRQ,		/* EVRING_IRQ_* */
	EVRING_PROPERTY_PREEMPT,
	EVRING_PROPERTY_DURATION,	/* ns, from the event's time on */
	EVRING_PROPERTY_SUBSTREAM,
	EVRING_PROPERTY_CHANNEL,
	EVRING_PROPERTY_LOST_SINCE,	/* the loss lies between this and the time */
};

/* Return false, and leave @value alone, if @event does not have @property. */
bool evring_event_get(const struct evring_event *event, enum evring_property property,
		      int64_t *value);
/* How many events a report of loss counts for @cause. All are 0 if their number is unknown. */
uint64_t evring_event_lost(const struct evring_event *event, enum evring_loss cause);
/* Each of these gives NULL or false where the event has none. Ids have 16 bytes. */
const char *evring_event_host(const struct evring_event *event);
bool evring_event_comm(const struct evring_event *event, char comm[EVRING_COMM_SIZE + 1]);
const uint8_t *evring_event_activity(const struct evring_event *event);
const uint8_t *evring_event_related_activity(const struct evring_event *event);
/* Frame 0 is the innermost. */
bool evring_event_frame(const struct evring_event *event, unsigned int index, uint64_t *address);
/* A frame's function, its @offset there, and its @module or NULL. They last as @event does. */
const char *evring_event_symbol(const struct evring_event *event, unsigned int index,
				uint64_t *offset, const char **module);

enum evring_item_type {
	EVRING_ITEM_NULL,
	EVRING_ITEM_UNSIGNED,	/* @u: also hexadecimal integers, booleans and ports */
	EVRING_ITEM_SIGNED,	/* @s: also errno values, pids and times */
	EVRING_ITEM_FLOAT,	/* @f */
	EVRING_ITEM_TEXT,	/* @data: valid UTF-8, with a NUL after its @size bytes */
	EVRING_ITEM_BYTES,	/* @data: also UUIDs and IP addresses */
	EVRING_ITEM_ARRAY,	/* @size elements follow, then the end */
	EVRING_ITEM_ARRAY_END,
	EVRING_ITEM_STRUCT,
	EVRING_ITEM_STRUCT_END,
};

/* One step through an event's fields. */
struct evring_item {
	enum evring_item_type type;
	enum eventheader_format format;	/* the one that applies to a value */
	/* With any attributes, and with its own ';' doubled. An element has its array's. */
	const char *name;
	uint16_t tag;
	union {
		uint64_t u;
		int64_t s;
		double f;
	};
	const void *data;
	size_t size;
};

/* Call @visit for each item, until it returns other than 0. Return that, or an error. */
int evring_event_walk(const struct evring_event *event,
		      int (*visit)(const struct evring_item *item, void *context), void *context);

/*
 * Rebuild the EventHeader form of @event, from its flags byte on. Return its
 * size; if that exceeds @size, nothing is written.
 */
size_t evring_event_encode(const struct evring_event *event, void *buffer, size_t size);

/*
 * Summaries and checks
 *
 * The library allocates these structures. All that they point to lives as long as the summary.
 */

struct evring_counts {
	uint64_t recorded;
	uint64_t lost;
	uint64_t lost_by_cause[EVRING_LOSS_SLOTS];
};

struct evring_summary {
	struct evring_counts counts;
	const char *format;
	const char *host, *kernel;	/* or NULL */
	const char *incomplete;		/* why, or NULL */
	const char *error;		/* the first damage, with file and offset; or NULL */
	uint64_t bytes;
	int64_t first_time, last_time;	/* of the events, if @has_time */
	bool has_time, wall_clock;
	const char *warning;		/* what else to know of the counts, or NULL */
	bool unsure;			/* @incomplete says only that nothing shows it whole */
	uint64_t span;			/* ns from first to last, without steps of the wall clock */
};

/* All classes of one name. Only the first EVRING_LOSS_BY_CLASS causes are known here. */
struct evring_event_summary {
	struct evring_counts counts;
	const char *provider, *event;
};

struct evring_stream_summary {
	struct evring_counts counts;
	const char *channel_name;	/* or NULL */
	int64_t cpu;			/* -1 for events without one */
	uint32_t channel;
};

/* Count a trace of any format. A damaged one is counted as far as it can be read. */
const struct evring_summary *evring_summary_read(const char *path);
void evring_summary_free(const struct evring_summary *summary);
/* The events that were recorded or lost, by name; NULL past the last. */
const struct evring_event_summary *evring_summary_event(const struct evring_summary *summary,
							unsigned int index);
/* By channel, then CPU; NULL past the last. */
const struct evring_stream_summary *evring_summary_stream(const struct evring_summary *summary,
							  unsigned int index);

enum evring_finding {
	EVRING_FOUND_DAMAGE,		/* "FILE: offset N: what" */
	EVRING_FOUND_REPAIR,		/* what was done about it */
	EVRING_FOUND_INCOMPLETE,	/* why; this alone is not damage */
	EVRING_FOUND_WARNING,		/* nor is this */
};

#define EVRING_CHECK_REPAIR	0x1

/*
 * Verify a trace, and give each finding to @report, unless that is NULL. Return
 * how many places were damaged, or an error. A repair mends them all, or fails.
 */
int evring_check(const char *path, unsigned int flags,
		 void (*report)(enum evring_finding finding, const char *text, void *context),
		 void *context);

/*
 * Crash dumps
 */

/* Valid during the report. */
struct evring_recovered {
	const char *path, *host, *kernel;
	const char *panic;		/* the kernel's message, or NULL */
	int64_t begin;			/* of the recording, in ns since 1970 */
	uint64_t events;
	uint64_t lost_by_cause[EVRING_LOSS_SLOTS];
	uint64_t unfinished;		/* of EVRING_LOSS_IO: a CPU was still writing them */
	bool damaged;			/* parts of the recording could not be read */
	bool dump_cut;			/* parts of the dump could not, whatever they held */
};

#define EVRING_RECOVER_FORCE	0x1	/* replace the trace at the path */

/*
 * Make a trace at @path from the rings in a memory dump, or, of several recordings,
 * traces at @path/1 and so on. Give each to @report, unless that is NULL, and return
 * how many there are. -ENODATA if none. A compressed dump is read by a child process.
 */
int evring_recover(const char *dump, const char *path, unsigned int flags,
		   void (*report)(const struct evring_recovered *trace, void *context),
		   void *context);

/*
 * Writing
 */

/* Where events go: lines of text, or a trace in some format. */
struct evring_sink;

#define EVRING_PRINT_JSON	0x1
#define EVRING_PRINT_COLOR	0x2

/* One line an event, to @file, which stays open. */
struct evring_sink *evring_sink_print(FILE *file, unsigned int flags);

#define EVRING_SINK_FORCE	0x1	/* replace what is at the path */
/* Without this, only a sink that encrypts takes the events of an encrypted trace. */
#define EVRING_SINK_DECRYPT	0x2

/* The formats that can be written; NULL past the last. */
const char *evring_format_name(unsigned int index);
/*
 * A trace at @path ("-" is stdout). A NULL @format is taken from the name of @path.
 * @storage is for CTF, or NULL. Options that cannot work are EINVAL.
 */
struct evring_sink *evring_sink_open(const char *path, const char *format, unsigned int flags,
				     const struct evring_storage_options *storage);

/*
 * Before the first event: say where the events come from. The trace is then incomplete if
 * any input of @reader is, even one that gives no event, or shows it only at its end.
 */
void evring_sink_set_reader(struct evring_sink *sink, const struct evring_reader *reader);
/*
 * The readers of the events must live until evring_sink_finish() has returned. A format
 * that cannot keep hosts apart fails with -EXDEV from the first event of a second host on.
 */
int evring_sink_write(struct evring_sink *sink, const struct evring_event *event);
/* Pass on the lines that a printing sink holds back. */
int evring_sink_flush(struct evring_sink *sink);
/* On success the trace is at its path, and on the disk. */
int evring_sink_finish(struct evring_sink *sink);
/* What the format could not hold, such as "times" or "loss counts"; NULL past the last. */
const char *evring_sink_dropped(const struct evring_sink *sink, unsigned int index);
/* Without a successful evring_sink_finish(), this removes the trace. */
void evring_sink_free(struct evring_sink *sink);

/*
 * Relays: storing what other machines send
 */

#define EVRING_RELAY_INSECURE	0x1	/* take any sender, on any address */

/* Start from EVRING_RELAY_DEFAULTS. */
struct evring_relay_options {
	uint32_t flags;
	const struct evring_key *key;	/* that senders must have, or NULL */
	uint64_t max_size;		/* of one trace; 0 for no limit */
	FILE *print;			/* where to print events as they come, or NULL */
	uint32_t print_flags;		/* EVRING_PRINT_* */
	/* Unless NULL, it gets a line on each sender's start, end or fault. */
	void (*report)(const char *text, void *context);
	void *context;
	uint64_t keep_free;		/* bytes of its disk that it leaves alone */
};

/* As @keep_free: a twentieth of the file system, and at most 1 GiB. */
#define EVRING_RELAY_KEEP_AUTO	UINT64_MAX

#define EVRING_RELAY_DEFAULTS { 0, NULL, 0, NULL, 0, NULL, NULL, EVRING_RELAY_KEEP_AUTO }

struct evring_relay;

struct evring_relay *evring_relay_new(const struct evring_relay_options *options);
void evring_relay_free(struct evring_relay *relay);
/* Return the URL with the port that it got, which lives as long as @relay. */
const char *evring_relay_listen(struct evring_relay *relay, const char *url);
/* Each recording gets a trace under @path, or goes on in the one that it has there. */
int evring_relay_open(struct evring_relay *relay, const char *path);
/*
 * Serve senders until @stop_fd is readable. It runs only once. Printing and report()
 * each have a thread, so storing never waits for them: lines that they fall too far
 * behind on are skipped and counted. A write or a call that is stuck at the end is
 * left to return by itself, and none follows it.
 */
int evring_relay_run(struct evring_relay *relay, int stop_fd);

/*
 * Reports on activities
 *
 * A report keeps no events, so it needs several passes over the same ones, each
 * from a new reader.
 */

struct evring_report;

#define EVRING_REPORT_MAX_SLOWEST 100

/* It lists @nr_slowest of each kind. @flags are EVRING_PRINT_*. */
struct evring_report *evring_report_new(unsigned int nr_slowest, unsigned int flags);
void evring_report_free(struct evring_report *report);
/* Return 0, 1 if the pass needs no more events, or an error. */
int evring_report_add(struct evring_report *report, const struct evring_event *event);
/* Return 1 if it needs another pass, 0 if it can be written, or an error. */
int evring_report_end_pass(struct evring_report *report);
int evring_report_write(const struct evring_report *report, FILE *file);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
