/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libevring: record, read and convert traces.
 *
 * A function that fails returns a negative errno value or NULL, and leaves one
 * line for evring_error() that names the cause and the remedy. The comments name
 * the errors that a caller can act on; others, such as -ENOMEM, may come too.
 *
 * Each function's man page is made from its comment.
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

#define EVRING_VERSION "0.2.0"

/**
 * evring_error() - tell why this thread's last failed call failed
 *
 * Return: One line that names the cause and the remedy; empty if there has been none. It belongs to
 * the thread, and later calls into the library may overwrite it.
 */
const char *evring_error(void);

/**
 * evring_loss_name() - name a cause of loss
 * @cause: the cause
 *
 * Return: A static string: "full", "too_big" and so on. NULL past the last cause.
 */
const char *evring_loss_name(enum evring_loss cause);

/**
 * evring_put_text() - write text so that it is safe on a terminal
 * @text: UTF-8 text
 * @file: where to write
 *
 * Control characters are escaped. A failed write shows only in ferror().
 */
void evring_put_text(const char *text, FILE *file);

/**
 * evring_name_distance() - tell whether a name may be the one that a user meant
 * @word: what the user wrote
 * @candidate: a name that exists
 *
 * Return: The number of edits between the two, whatever their case; or -1 if they are not alike.
 */
int evring_name_distance(const char *word, const char *candidate);

/*
 * Classes
 */

/* What is constant about an event. Each function that gives one says how long it lives. */
struct evring_class;

/**
 * evring_class_provider() - get a class's provider
 * @cls: the class
 *
 * Return: The provider's name, which lives as long as @cls.
 */
const char *evring_class_provider(const struct evring_class *cls);

/**
 * evring_class_name() - get a class's event name
 * @cls: the class
 *
 * Return: The event's name, without attributes. It lives as long as @cls.
 */
const char *evring_class_name(const struct evring_class *cls);

/**
 * evring_class_module() - get the module of a function whose calls are events
 * @cls: the class
 *
 * Return: The module's name, or "vmlinux", which lives as long as @cls. NULL for other classes.
 */
const char *evring_class_module(const struct evring_class *cls);

/**
 * evring_class_tracepoint() - get a class's tracepoint name
 * @cls: the class
 *
 * Return: A name such as "Acme_Nic_L4K2", which lives as long as @cls.
 */
const char *evring_class_tracepoint(const struct evring_class *cls);

/**
 * evring_class_keyword() - get a class's keyword
 * @cls: the class
 *
 * Return: The keyword's bits.
 */
uint64_t evring_class_keyword(const struct evring_class *cls);

/**
 * evring_class_header() - get a class's level, opcode, id, version and tag
 * @cls: the class
 *
 * Return: A copy of the header, in this machine's byte order.
 */
struct eventheader evring_class_header(const struct evring_class *cls);

/**
 * evring_class_describe() - list a class's fields and their types
 * @cls: the class
 *
 * Return: One line that is safe on a terminal, such as "queue:u32 dev:str", for the caller to
 * free(). NULL if out of memory.
 */
char *evring_class_describe(const struct evring_class *cls);

/**
 * evring_level_name() - name a level
 * @level: the level
 *
 * Return: A static string, from "critical" for 1 to "verbose" for 5. NULL for a level that has no
 * name.
 */
const char *evring_level_name(unsigned int level);

/*
 * Rules
 */

/* A list of rules. It selects the classes that any one of them does. */
struct evring_rules;

/**
 * evring_rules_new() - make an empty list of rules
 *
 * A list selects the classes that any one of its rules does, so an empty one selects none.
 *
 * Return: The list, for evring_rules_free(). NULL if out of memory.
 */
struct evring_rules *evring_rules_new(void);

/**
 * evring_rules_free() - free a list of rules and its filters
 * @rules: the list, or NULL
 */
void evring_rules_free(struct evring_rules *rules);

/**
 * evring_rules_add() - append a rule
 * @rules: the list
 * @pattern: PROVIDER[:EVENT], func:MODULE:NAME, EVENT or a tracepoint name, with globs; it is
 *	copied
 *
 * Return: The rule's index, from 0, or a negative errno value: -EINVAL if @pattern is empty; -E2BIG
 * if it has EVRING_MAX_PATTERN bytes or more, or the list has EVRING_MAX_RULES rules.
 */
int evring_rules_add(struct evring_rules *rules, const char *pattern);

/**
 * evring_rules_set_level() - narrow a rule to a level and the more severe ones
 * @rules: the list
 * @index: the rule
 * @level: the least severe level to select; 0 stands for all
 *
 * Return: 0, or -ENOENT if there is no such rule.
 */
int evring_rules_set_level(struct evring_rules *rules, unsigned int index, uint8_t level);

/**
 * evring_rules_set_keyword() - narrow a rule by keyword
 * @rules: the list
 * @index: the rule
 * @keyword: select the keywords that are 0 or have any of these bits; 0 stands for all
 *
 * Return: 0, or -ENOENT if there is no such rule.
 */
int evring_rules_set_keyword(struct evring_rules *rules, unsigned int index, uint64_t keyword);

/**
 * evring_rules_set_trigger() - have what a rule selects take a snapshot, in a flight recording
 * @rules: the list
 * @index: the rule
 *
 * Return: 0, or -ENOENT if there is no such rule.
 */
int evring_rules_set_trigger(struct evring_rules *rules, unsigned int index);

/**
 * evring_rules_set_slower_than() - have a rule's slow activities take a snapshot
 * @rules: the list
 * @index: the rule, which must select both the starts and the stops
 * @ns: the limit, which is rounded up to microseconds
 *
 * In a flight recording, the trigger is then an activity that takes longer than @ns, and not each
 * event of the rule.
 *
 * Return: 0, or a negative errno value: -ENOENT if there is no such rule; -EINVAL if @ns is 0 or
 * exceeds EVRING_MAX_TRIGGER_TIME.
 */
int evring_rules_set_slower_than(struct evring_rules *rules, unsigned int index, uint64_t ns);

/**
 * evring_rules_add_fetch() - record what an argument of some rules' functions points to
 * @rules: the list
 * @first: the index of the first rule
 * @count: how many rules, from @first on
 * @expression: as for "evring record --fetch", such as "bd->rq->cmd_flags"; it is copied
 *
 * A wrong member is found when the recording starts, or when the function's module loads.
 *
 * Return: 0, or a negative errno value: -ENOENT if one of the rules does not exist; -EINVAL if
 * @expression is malformed or too long, or none of the rules is for functions.
 */
int evring_rules_add_fetch(struct evring_rules *rules, unsigned int first, unsigned int count,
			   const char *expression);

/**
 * evring_rules_add_types() - say where the types of a module's functions are
 * @rules: the list
 * @path: the module's file, with DWARF; the name is copied
 *
 * It is used only for a module that has no BTF, and that was loaded from the same build.
 *
 * Return: 0, or a negative errno value if @path cannot be read.
 */
int evring_rules_add_types(struct evring_rules *rules, const char *path);

/**
 * evring_rules_add_filter() - narrow rules to the events for which a filter is true
 * @rules: the list
 * @first: the index of the first rule to narrow
 * @count: how many rules, from @first on
 * @filter: an expression, as for "evring record --filter"; it is copied
 *
 * An event must pass all the filters of a rule.
 *
 * Return: 0, or a negative errno value: -ENOENT if one of the rules does not exist; -EINVAL if
 * @filter is malformed or too long, or a rule would have more than EVRING_MAX_FILTER_TESTS tests.
 */
int evring_rules_add_filter(struct evring_rules *rules, unsigned int first, unsigned int count,
			    const char *filter);

/**
 * evring_rules_check() - find filters that cannot work in a recording
 * @rules: the list
 * @class_at: gives the classes to check against, by index from 0, and NULL past the last
 * @from: passed to @class_at
 *
 * @class_at may be asked for an index more than once. A field that no class has is no error while
 * one of the filter's rules selects no class.
 *
 * Return: 0, or -EINVAL if a filter has a test that cannot work for any selected class.
 */
int evring_rules_check(const struct evring_rules *rules,
		       const struct evring_class *(*class_at)(void *from, unsigned int index),
		       void *from);

/**
 * evring_rules_pattern() - get a rule's pattern
 * @rules: the list
 * @index: the rule, from 0
 *
 * Return: The pattern, which lives as long as @rules. NULL past the last rule.
 */
const char *evring_rules_pattern(const struct evring_rules *rules, unsigned int index);

/**
 * evring_rules_match() - test whether a rule selects a class
 * @rules: the list
 * @index: the rule
 * @cls: the class
 *
 * The rule's pattern, level and keyword count; its filters do not.
 *
 * Return: Whether the rule selects @cls; false if there is no such rule.
 */
bool evring_rules_match(const struct evring_rules *rules, unsigned int index,
			const struct evring_class *cls);

/*
 * Storage: how a recording or a CTF sink keeps its packets
 *
 * Either may have tcp://HOST:PORT or udp://HOST:PORT for a path, to send to a relay.
 */

struct evring_key;

/**
 * evring_key_load() - load a key from a file
 * @path: a file of at most 4096 bytes, with a secret of at least 32 bytes or characters
 *
 * The key lasts as long as the process, and from now on opens the traces that it encrypted.
 *
 * Return: The key, or NULL with errno set: EINVAL if the secret is too short or the file too long,
 * or the error of reading @path.
 */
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

/**
 * evring_catalog_new() - list the classes that can be recorded now
 * @rules: the kernel's tracepoints to look into, or NULL for all; it is not kept
 *
 * The kernel's tracepoints are slow to look into, so those that @rules does not select are given by
 * name only. Functions are listed only for a rule whose provider is "func", and system calls only
 * for one whose provider is "syscall". Each has its arguments and its result in one class.
 *
 * This needs evring.ko and CAP_SYS_ADMIN.
 *
 * Return: The catalog, for evring_catalog_free(), or NULL with errno set. libevring(3) lists the
 * errors of reaching the module.
 */
struct evring_catalog *evring_catalog_new(const struct evring_rules *rules);

/**
 * evring_catalog_class() - get a class of a catalog
 * @catalog: the catalog
 * @index: from 0; the classes are sorted by provider, then by event name
 *
 * Return: The class, which lives as long as @catalog. NULL past the last.
 */
const struct evring_class *evring_catalog_class(const struct evring_catalog *catalog,
						unsigned int index);

/**
 * evring_catalog_free() - free a catalog and its classes
 * @catalog: the catalog, or NULL
 */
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

/**
 * evring_recorder_new() - make a recorder
 *
 * Add channels, then call evring_recorder_start() or evring_reader_add_live(). One thread at a time
 * may use a recorder.
 *
 * Return: The recorder, for evring_recorder_free(), or NULL with errno set.
 */
struct evring_recorder *evring_recorder_new(void);

/**
 * evring_recorder_free() - stop a recorder and free it
 * @recorder: the recorder, or NULL
 *
 * To learn whether the trace was finished, call evring_recorder_stop() first.
 */
void evring_recorder_free(struct evring_recorder *recorder);

/**
 * evring_recorder_add_channel() - add a ring on each CPU, and the rules that fill them
 * @recorder: a recorder that has not been started
 * @options: start from EVRING_CHANNEL_DEFAULTS; it is copied, with its name
 * @rules: what to record; it must outlive @recorder
 *
 * This sets the sizes in @options to those that will be used, which are powers of two. A channel
 * without a name is called "default".
 *
 * Return: 0, or a negative errno value: -EINVAL for options that cannot work, a name that is taken,
 * or more than EVRING_MAX_CHANNELS channels; -EBUSY if @recorder has been started.
 */
int evring_recorder_add_channel(struct evring_recorder *recorder,
				struct evring_channel_options *options,
				const struct evring_rules *rules);

/**
 * evring_recorder_follow() - record only some tasks
 * @recorder: a recorder that has not been started
 * @ranges: processes and threads, by their numbers in the caller's pid namespace; they are copied
 * @nr_ranges: how many, up to EVRING_MAX_PID_RANGES
 * @flags: EVRING_FOLLOW_SPAWNED adds the processes that the caller starts once tracing is on, and
 *	EVRING_FOLLOW_CHILDREN all that a followed task starts
 *
 * In every channel, the kernel then keeps the events that these tasks cause, and those of its own
 * tracepoints that are about one of them, such as its wake-ups. A second call replaces the first.
 *
 * Return: 0, or a negative errno value: -EINVAL for unknown flags or too many ranges; -EBUSY if
 * @recorder has been started.
 */
int evring_recorder_follow(struct evring_recorder *recorder, const struct evring_pid_range *ranges,
			   size_t nr_ranges, unsigned int flags);

/**
 * evring_recorder_set_after() - keep what follows a trigger
 * @recorder: a recorder that has not been started
 * @ns: how long a flight recording goes on after a rule's trigger, before it takes the snapshot
 *
 * The snapshot comes sooner if what follows has filled half of a buffer.
 *
 * Return: 0, or a negative errno value: -EINVAL if @ns exceeds EVRING_MAX_TRIGGER_TIME; -EBUSY if
 * @recorder has been started.
 */
int evring_recorder_set_after(struct evring_recorder *recorder, uint64_t ns);

#define EVRING_DEFAULT_HOLD_OFF	(10 * 1000000000ULL)

/**
 * evring_recorder_set_hold_off() - limit how often triggers take snapshots
 * @recorder: a recorder that has not been started
 * @ns: for how long after a trigger's snapshot further triggers are only counted; or 0
 *
 * The default is EVRING_DEFAULT_HOLD_OFF. A snapshot that is asked for is never held off.
 *
 * Return: As for evring_recorder_set_after().
 */
int evring_recorder_set_hold_off(struct evring_recorder *recorder, uint64_t ns);

/**
 * evring_recorder_skipped_triggers() - count the triggers that came in a hold-off
 * @recorder: the recorder
 *
 * Return: Their number, as of the last evring_recorder_update() or evring_recorder_stop().
 */
uint64_t evring_recorder_skipped_triggers(const struct evring_recorder *recorder);

#define EVRING_RECORD_FORCE	0x1	/* replace the trace at the path */
/* Overwrite in every channel, and write only snapshots: to numbered folders under the path. */
#define EVRING_RECORD_FLIGHT	0x2
#define EVRING_RECORD_CONTINUE	0x4	/* add numbered traces to any that are at the path */

/**
 * evring_recorder_start() - start recording to a trace
 * @recorder: a recorder with at least one channel
 * @path: the trace's folder, or a relay's tcp://HOST:PORT or udp://HOST:PORT
 * @flags: EVRING_RECORD_*, or 0
 * @storage: how to keep the packets, or NULL for the defaults
 *
 * On success tracing is on, and threads drain the rings to the trace. A flight recording instead
 * writes only snapshots, to numbered folders under @path or to a relay. This needs evring.ko and
 * CAP_SYS_ADMIN.
 *
 * A recorder starts only once. After a failure, free it and make another.
 *
 * Return: 0, or a negative errno value: -EINVAL for options that cannot work; -EEXIST if @path
 * holds a trace, without EVRING_RECORD_FORCE; -ENOTEMPTY if it holds other files; -EBUSY if it is
 * being written, or @recorder has been started; -EUSERS if EVRING_MAX_SESSIONS recordings are
 * running; -ENOMEM if the buffers are too large. libevring(3) lists the errors of reaching the
 * module.
 */
int evring_recorder_start(struct evring_recorder *recorder, const char *path, unsigned int flags,
			  const struct evring_storage_options *storage);

/**
 * evring_recorder_fd() - get the descriptor to poll for a recorder
 * @recorder: a recorder that has been started
 *
 * It is readable when evring_recorder_update() has something to do or to report. After
 * evring_reader_add_live(), it is readable when evring_reader_next() is worth another try.
 *
 * Return: The descriptor, which belongs to @recorder. Do not read or close it.
 */
int evring_recorder_fd(const struct evring_recorder *recorder);

/**
 * evring_recorder_update() - save a snapshot if one is due, and refresh the counts
 * @recorder: the recorder
 *
 * This does nothing unless @recorder is running. After an error, such as a full disk, stop it.
 *
 * Return: 0, or a negative errno value.
 */
int evring_recorder_update(struct evring_recorder *recorder);

/**
 * evring_recorder_snapshot() - freeze a flight recording's rings
 * @recorder: the recorder
 *
 * The next evring_recorder_update() saves them.
 *
 * Return: 0, also if they are frozen already. A negative errno value if @recorder is not a running
 * flight recording.
 */
int evring_recorder_snapshot(struct evring_recorder *recorder);

/**
 * evring_recorder_snapshot_path() - get the folder of a snapshot that has been saved
 * @recorder: the recorder
 * @index: from 0, in the order of saving
 *
 * Return: The path or the relay's URL, valid until the next call on @recorder. NULL past the last.
 */
const char *evring_recorder_snapshot_path(struct evring_recorder *recorder, unsigned int index);

/**
 * evring_recorder_warning() - get a line on what cannot be recorded
 * @recorder: the recorder
 * @index: from 0
 *
 * Return: The line, which belongs to @recorder. NULL past the last. After the stop, there are only
 * lines that arose since the start.
 */
const char *evring_recorder_warning(const struct evring_recorder *recorder, unsigned int index);

/**
 * evring_recorder_stop() - turn tracing off and finish the trace
 * @recorder: the recorder
 *
 * A flight recording saves a last snapshot. Even after an error in writing, the counts are final.
 * This does nothing unless @recorder is running.
 *
 * Return: 0, or a negative errno value, such as that of a write that failed during the recording.
 * With -ENODATA, all that was recorded is there, but the module could neither record nor count some
 * of the events selected.
 */
int evring_recorder_stop(struct evring_recorder *recorder);

/**
 * evring_recorder_events() - count the events that have been recorded
 * @recorder: the recorder
 *
 * Return: The count as of the last evring_recorder_update() or evring_recorder_stop(). With a live
 * reader, the events that it has taken so far.
 */
uint64_t evring_recorder_events(const struct evring_recorder *recorder);

/**
 * evring_recorder_bytes() - count the bytes that have been written
 * @recorder: the recorder
 *
 * Return: The count as of the last evring_recorder_update() or evring_recorder_stop().
 */
uint64_t evring_recorder_bytes(const struct evring_recorder *recorder);

/**
 * evring_recorder_lost() - count the events that have been lost for one cause
 * @recorder: the recorder
 * @cause: the cause
 *
 * Return: The count as of the last evring_recorder_update() or evring_recorder_stop(); 0 for an
 * unknown cause.
 */
uint64_t evring_recorder_lost(const struct evring_recorder *recorder, enum evring_loss cause);

/**
 * evring_recorder_class() - get a class that the rules selected
 * @recorder: the recorder
 * @index: from 0
 *
 * The list is made at the start, and again at the stop.
 *
 * Return: The class, valid until @recorder is stopped or freed, whichever comes next. NULL past the
 * last.
 */
const struct evring_class *evring_recorder_class(const struct evring_recorder *recorder,
						 unsigned int index);

/**
 * evring_recorder_class_lost() - count the lost events of one class
 * @recorder: the recorder
 * @index: the class, as for evring_recorder_class()
 * @cause: the cause; only the first EVRING_LOSS_BY_CLASS are counted by class
 *
 * These counts are taken at the start and at the stop, not at an update.
 *
 * Return: The count; 0 past the last class, and for a cause that is not counted by class.
 */
uint64_t evring_recorder_class_lost(const struct evring_recorder *recorder, unsigned int index,
				    enum evring_loss cause);

/**
 * evring_get_status() - get the status of a running session of any process
 * @id: find the session with the lowest id from this one on
 * @status: receives the status, with the session's id
 * @size: the size of *@status
 *
 * This needs evring.ko and CAP_SYS_ADMIN.
 *
 * Return: 1, 0 if there is no such session, or a negative errno value: -EINVAL if @size is too
 * small. libevring(3) lists the errors of reaching the module.
 */
int evring_get_status(uint64_t id, struct evring_ioc_status *status, size_t size);

/**
 * evring_status_state() - name the state of a session
 * @status: from evring_get_status()
 *
 * Return: A static string: "recording", "flight" or "frozen".
 */
const char *evring_status_state(const struct evring_ioc_status *status);

struct evring_counts {
	uint64_t recorded;
	uint64_t lost;
	uint64_t lost_by_cause[EVRING_LOSS_SLOTS];
};

/**
 * evring_status_counts() - count what a session has kept and lost
 * @status: from evring_get_status()
 * @counts: receives the counts; an event is recorded if it is saved, or still in the buffers
 */
void evring_status_counts(const struct evring_ioc_status *status, struct evring_counts *counts);

/**
 * evring_status_write_json() - write a session's line of "evring status --json"
 * @status: from evring_get_status()
 * @file: where to write; a failed write shows only in ferror()
 *
 * Return: 0, or -ENOMEM.
 */
int evring_status_write_json(const struct evring_ioc_status *status, FILE *file);

/**
 * evring_take_snapshot() - have a flight recording of any process take a snapshot
 * @id: the session, as evring_get_status() gives it
 *
 * This waits, with no time limit, until the session's recorder has saved the snapshot. It needs
 * evring.ko and CAP_SYS_ADMIN.
 *
 * Return: The snapshot's number, from 1, or a negative errno value: -ENOENT if the session is not
 * running, or ends first; -EOPNOTSUPP if it is not a flight recording. libevring(3) lists the
 * errors of reaching the module.
 */
long evring_take_snapshot(uint64_t id);

/*
 * Marks: a program's own events, on the kernel's timeline
 */

/* An event being built. Once a call on it has failed, so does writing it. */
struct evring_mark;

/**
 * evring_mark_new() - begin building an event
 * @provider: the provider's name, with no space or colon; it is copied
 * @event: the event's name; it is copied
 * @level: 1 (critical) to 255
 * @keyword: the keyword's bits
 *
 * Once a call on a mark has failed, so does writing it, so it is enough to check
 * evring_emitter_write().
 *
 * Return: The mark, for evring_mark_free(), or NULL with errno set: EINVAL for an empty name, a bad
 * or overlong @provider, or level 0; E2BIG for an overlong @event.
 */
struct evring_mark *evring_mark_new(const char *provider, const char *event, uint8_t level,
				    uint64_t keyword);

/**
 * evring_mark_free() - free a mark
 * @mark: the mark, or NULL
 */
void evring_mark_free(struct evring_mark *mark);

/**
 * evring_mark_set_activity() - set a mark's opcode and activity ids
 * @mark: the mark
 * @opcode: such as that of an activity's start or stop
 * @id: the activity's 16 bytes, which are copied; or NULL
 * @related: the related activity's 16 bytes, which are copied; or NULL
 *
 * Return: 0, or -EINVAL for @related without @id.
 */
int evring_mark_set_activity(struct evring_mark *mark, uint8_t opcode, const uint8_t *id,
			     const uint8_t *related);

/**
 * evring_mark_add() - append a field to a mark
 * @mark: the mark
 * @name: the field's name; it is copied
 * @format: what the value is
 * @value: the value; it is copied
 * @size: its size in bytes, without a NUL for text
 *
 * A number has this machine's byte order; a port, address or UUID has the network's.
 *
 * Return: 0, or a negative errno value: -EINVAL if no value of @format has @size bytes; -E2BIG if
 * the event, with its names, would exceed EVRING_MAX_EMIT bytes.
 */
int evring_mark_add(struct evring_mark *mark, const char *name, enum eventheader_format format,
		    const void *value, size_t size);

/**
 * evring_mark_add_integer() - append a signed 64-bit field to a mark
 * @mark: the mark
 * @name: the field's name; it is copied
 * @value: the value
 *
 * Return: 0, or a negative errno value: -E2BIG if the event would exceed EVRING_MAX_EMIT bytes.
 */
int evring_mark_add_integer(struct evring_mark *mark, const char *name, int64_t value);

/**
 * evring_mark_add_text() - append a text field to a mark
 * @mark: the mark
 * @name: the field's name; it is copied
 * @text: UTF-8 text, which is copied; NULL stands for ""
 *
 * Return: 0, or a negative errno value: -E2BIG if the event would exceed EVRING_MAX_EMIT bytes.
 */
int evring_mark_add_text(struct evring_mark *mark, const char *name, const char *text);

/**
 * evring_mark_parse() - append a field to a mark, from its value as users write it
 * @mark: the mark
 * @name: the field's name; it is copied
 * @type: a name that evring_field_type_name() gives, in either case
 * @text: the value, such as "0x2a", "-EIO" or "10.0.0.1"
 *
 * Return: 0, or a negative errno value: -ENOENT if there is no such type, -EINVAL if @text is no
 * value of it, or -E2BIG if the event would exceed EVRING_MAX_EMIT bytes.
 */
int evring_mark_parse(struct evring_mark *mark, const char *name, const char *type,
		      const char *text);

/**
 * evring_field_type_name() - list the types that evring_mark_parse() takes
 * @index: which one, from 0
 *
 * Return: A static string, such as "u32" or "errno". NULL past the last.
 */
const char *evring_field_type_name(unsigned int index);

/* This needs evring.ko and CAP_SYS_ADMIN. Threads may share one. */
struct evring_emitter;

/**
 * evring_emitter_new() - open the module for writing a program's own events
 *
 * This needs evring.ko and CAP_SYS_ADMIN. Threads may share an emitter.
 *
 * Return: The emitter, for evring_emitter_free(), or NULL with errno set. libevring(3) lists the
 * errors of reaching the module.
 */
struct evring_emitter *evring_emitter_new(void);

/**
 * evring_emitter_free() - close and free an emitter
 * @emitter: the emitter, or NULL
 */
void evring_emitter_free(struct evring_emitter *emitter);

/**
 * evring_emitter_write() - write a mark to the recordings that select it
 * @emitter: the emitter
 * @mark: the event; it stays the caller's, and may be written again
 *
 * Return: 1 if a recording selects the event, 0 if none does, or a negative errno value: that of
 * the first failed call on @mark, or one of evring_emitter_write_raw().
 */
int evring_emitter_write(struct evring_emitter *emitter, const struct evring_mark *mark);

/**
 * evring_emitter_write_raw() - write a ready-made event to the recordings that select it
 * @emitter: the emitter
 * @tracepoint: its tracepoint name, such as "Acme_Nic_L4K2"
 * @event: an EventHeader event, such as evring_event_encode() gives; it is not kept
 * @size: its size in bytes
 *
 * Return: 1 if a recording selects the event, 0 if none does, or a negative errno value: -E2BIG if
 * @size exceeds EVRING_MAX_EMIT; -EINVAL for a malformed name or event; -ELOOP if its structs nest
 * too deep; -ENOSPC if the module has no room for another class.
 */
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

/**
 * evring_reader_new() - make a reader
 *
 * A reader gives the events of any number of inputs, merged by time. Add the inputs and say what to
 * select before the first evring_reader_next(). One thread at a time may use a reader.
 *
 * Return: The reader, for evring_reader_free(). NULL if out of memory.
 */
struct evring_reader *evring_reader_new(void);

/**
 * evring_reader_free() - close a reader's inputs and free it
 * @reader: the reader, or NULL
 *
 * Its events and classes go with it.
 */
void evring_reader_free(struct evring_reader *reader);

/**
 * evring_reader_add() - add a trace to a reader's inputs
 * @reader: the reader
 * @path: a trace in any format; "-" is stdin, and a relay's folder stands for all its traces
 *
 * If one of a relay's traces fails, those before it stay added.
 *
 * Return: 0, or a negative errno value: -EINVAL if @path is not a trace; -EBADMSG if it is too
 * damaged to open; -ENOKEY or -EKEYREJECTED if it is encrypted and evring_key_load() has loaded no
 * key, or only others; -ENODATA if a relay's folder has no trace; -EBUSY after the first
 * evring_reader_next(); or the error of opening @path.
 */
int evring_reader_add(struct evring_reader *reader, const char *path);

/**
 * evring_reader_add_live() - start a recorder with no trace, and read its events
 * @reader: the reader
 * @recorder: a recorder with at least one channel; it must outlive @reader
 *
 * Where it would have to wait, evring_reader_next() gives -EAGAIN; poll evring_recorder_fd() then.
 * The last events follow evring_recorder_stop(). This needs evring.ko and CAP_SYS_ADMIN.
 *
 * Return: 0, or a negative errno value: -EBUSY if @recorder has been started, or after the first
 * evring_reader_next(); otherwise as for evring_recorder_start().
 */
int evring_reader_add_live(struct evring_reader *reader, struct evring_recorder *recorder);

/**
 * evring_reader_is_encrypted() - test whether any input is encrypted
 * @reader: the reader
 *
 * Return: Whether any input that has been added is encrypted.
 */
bool evring_reader_is_encrypted(const struct evring_reader *reader);

/**
 * evring_reader_set_rules() - give only the events that rules select
 * @reader: the reader
 * @rules: the rules, which must outlive @reader; or NULL for all events
 *
 * Reports of loss are given whatever the rules.
 *
 * Return: 0, or -EBUSY after the first evring_reader_next().
 */
int evring_reader_set_rules(struct evring_reader *reader, const struct evring_rules *rules);

/**
 * evring_reader_name_tasks() - name tasks from the scheduler's events
 * @reader: the reader
 *
 * An event with a thread id but no comm gets the name that earlier scheduler events of its input
 * have told of, whether or not those are selected.
 *
 * Return: 0, or -EBUSY after the first evring_reader_next().
 */
int evring_reader_name_tasks(struct evring_reader *reader);

/**
 * evring_reader_set_range() - give only what has a time within a range
 * @reader: the reader
 * @begin: the first time to give, on the scale of evring_reader_start()
 * @end: the last time to give
 *
 * A report of loss after @end is given too, if the loss may have begun by then.
 *
 * Return: 0, or -EBUSY after the first evring_reader_next().
 */
int evring_reader_set_range(struct evring_reader *reader, int64_t begin, int64_t end);

/**
 * evring_reader_start() - get the first time in any input, whatever is selected
 * @reader: the reader
 * @time: receives the time, in nanoseconds
 * @wall_clock: receives true if @time counts from 1970, false if it is on its input's own clock
 *
 * Return: 0, or a negative errno value: -ENODATA if no input begins with a time; -EBUSY after the
 * first evring_reader_next(); or an error of reading, as from that function.
 */
int evring_reader_start(struct evring_reader *reader, int64_t *time, bool *wall_clock);

/**
 * evring_reader_next() - read the next event or report of loss
 * @reader: the reader
 * @event: receives the event, valid until the next call or evring_reader_free()
 *
 * The inputs are merged by time, and events without a time come first. After an error, further
 * calls go on with whatever can still be read.
 *
 * Return: 1 with an event, 0 at the end, or a negative errno value: -EBADMSG for damage; -EAGAIN if
 * a live input has nothing yet; -ENOMSG, which comes last, if a filter has a test that fits no
 * event.
 */
int evring_reader_next(struct evring_reader *reader, const struct evring_event **event);

/**
 * evring_reader_class() - get one of the classes met so far, selected or not
 * @reader: the reader
 * @index: from 0, in the order of meeting
 *
 * Return: The class, which lives as long as @reader. NULL past the last.
 */
const struct evring_class *evring_reader_class(const struct evring_reader *reader,
					       unsigned int index);

/**
 * evring_reader_warning() - get a line on what to know of the inputs
 * @reader: the reader
 * @index: from 0
 *
 * A line says, for example, that an input is incomplete. Some are known only at the end.
 *
 * Return: The line, valid until the next call on @reader. NULL past the last.
 */
const char *evring_reader_warning(struct evring_reader *reader, unsigned int index);

/**
 * evring_event_class() - get an event's class
 * @event: the event
 *
 * Return: The class, which lives as long as the event's reader. NULL for a report of loss.
 */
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

/**
 * evring_event_get() - get an event's time, CPU or other numeric property
 * @event: an event or a report of loss
 * @property: which property
 * @value: receives it
 *
 * Times are nanoseconds since 1970, or, for an input that does not know the wall clock, on its own
 * clock.
 *
 * Return: Whether @event has @property. If not, @value is left alone.
 */
bool evring_event_get(const struct evring_event *event, enum evring_property property,
		      int64_t *value);

/**
 * evring_event_lost() - count the events that a report of loss stands for
 * @event: the report
 * @cause: the cause
 *
 * Return: The count for @cause. It is 0 for all causes if the number is unknown, or if @event is
 * not a report of loss.
 */
uint64_t evring_event_lost(const struct evring_event *event, enum evring_loss cause);

/**
 * evring_event_host() - get the name of the host that an event came from
 * @event: an event or a report of loss
 *
 * Return: The name, which lasts as @event does. NULL if it has none.
 */
const char *evring_event_host(const struct evring_event *event);

/**
 * evring_event_comm() - get the name of an event's task
 * @event: the event
 * @comm: receives the name, with a NUL
 *
 * Return: Whether @event has one. If not, @comm is left alone.
 */
bool evring_event_comm(const struct evring_event *event, char comm[EVRING_COMM_SIZE + 1]);

/**
 * evring_event_activity() - get an event's activity id
 * @event: the event
 *
 * Return: 16 bytes, which last as @event does. NULL if it has none.
 */
const uint8_t *evring_event_activity(const struct evring_event *event);

/**
 * evring_event_related_activity() - get the id of an event's related activity
 * @event: the event
 *
 * Return: 16 bytes, which last as @event does. NULL if it has none.
 */
const uint8_t *evring_event_related_activity(const struct evring_event *event);

/**
 * evring_event_frame() - get a frame of an event's stack
 * @event: the event
 * @index: the frame; 0 is the innermost
 * @address: receives its address
 *
 * Return: Whether @event has that frame. If not, @address is left alone.
 */
bool evring_event_frame(const struct evring_event *event, unsigned int index, uint64_t *address);

/**
 * evring_event_symbol() - name the function of a stack frame
 * @event: the event
 * @index: the frame; 0 is the innermost
 * @offset: receives the frame's offset in the function
 * @module: receives the name of the function's module, or NULL if it is in none
 *
 * Return: The function's name. It and *@module last as @event does. NULL if there is no such frame
 * or no symbol for it; @offset and @module are then left alone.
 */
const char *evring_event_symbol(const struct evring_event *event, unsigned int index,
				uint64_t *offset, const char **module);

/**
 * evring_event_label() - name the value of a field
 * @event: the event
 * @name: one of its top-level fields
 *
 * Return: What JSON has under "labels", such as "NIC_UP" or "GFP_KERNEL|__GFP_ZERO", for free(); or
 * NULL with errno set: ENOENT if there is no such field, or its value has no name.
 */
char *evring_event_label(const struct evring_event *event, const char *name);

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

/**
 * evring_event_walk() - visit an event's fields in order
 * @event: the event; a report of loss has no fields
 * @visit: called for each item, until it returns other than 0
 * @context: passed to @visit
 *
 * An item and its data are valid only during that call of @visit.
 *
 * Return: 0 after the last item, the result of @visit that ended the walk, or -ENOMEM.
 */
int evring_event_walk(const struct evring_event *event,
		      int (*visit)(const struct evring_item *item, void *context), void *context);

/**
 * evring_event_encode() - rebuild the EventHeader form of an event, from its flags byte on
 * @event: the event
 * @buffer: receives the form; may be NULL if @size is 0
 * @size: the room in @buffer
 *
 * Return: The form's size; if that exceeds @size, nothing is written. 0 for a report of loss.
 */
size_t evring_event_encode(const struct evring_event *event, void *buffer, size_t size);

/*
 * Summaries and checks
 *
 * The library allocates these structures. All that they point to lives as long as the summary.
 */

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
	unsigned int nr_traces;		/* in a relay's folder, or from one host there; else 0 */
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

/**
 * evring_summary_read() - count what a trace holds and what it lost
 * @path: one trace of any format, or a relay's folder; "-" is stdin
 *
 * A damaged trace is counted as far as it can be read, and the summary's error says where the first
 * damage is.
 *
 * Return: The summary, for evring_summary_free(), or NULL with errno set: as for
 * evring_reader_add().
 */
const struct evring_summary *evring_summary_read(const char *path);

/**
 * evring_summary_free() - free a summary and all that it points to
 * @summary: the summary, or NULL
 */
void evring_summary_free(const struct evring_summary *summary);

/**
 * evring_summary_event() - get the counts of the events of one name
 * @summary: the summary
 * @index: from 0; the events that were recorded or lost are sorted by provider, then by name
 *
 * Return: The counts, which live as long as @summary. NULL past the last.
 */
const struct evring_event_summary *evring_summary_event(const struct evring_summary *summary,
							unsigned int index);

/**
 * evring_summary_stream() - get the counts of one channel on one CPU
 * @summary: the summary
 * @index: from 0; the streams are sorted by channel, then by CPU
 *
 * Return: The counts, which live as long as @summary. NULL past the last.
 */
const struct evring_stream_summary *evring_summary_stream(const struct evring_summary *summary,
							  unsigned int index);

/**
 * evring_summary_host() - get the totals of one host in a relay's folder
 * @summary: the summary
 * @index: from 0; the hosts are sorted by name
 *
 * Return: The totals, which live as long as @summary and list no events, streams or hosts. NULL
 * past the last, and for a summary of one trace.
 */
const struct evring_summary *evring_summary_host(const struct evring_summary *summary,
						 unsigned int index);

/**
 * evring_is_relay_folder() - tell a relay's folder from a trace
 * @path: any path
 *
 * Return: Whether a relay stores its traces under @path.
 */
bool evring_is_relay_folder(const char *path);

#define EVRING_TIME_SIZE 48

/**
 * evring_summary_time() - spell one of a summary's times
 * @summary: the summary
 * @time: its first or last time
 * @text: receives the time as RFC 3339 in UTC, or as seconds on the input's own clock
 *
 * Return: @text.
 */
char *evring_summary_time(const struct evring_summary *summary, int64_t time,
			  char text[EVRING_TIME_SIZE]);

/**
 * evring_summary_write_json() - write a summary as "evring info --json" does
 * @summary: the summary
 * @file: where to write; a failed write shows only in ferror()
 *
 * Return: 0, or -ENOMEM.
 */
int evring_summary_write_json(const struct evring_summary *summary, FILE *file);

enum evring_finding {
	EVRING_FOUND_DAMAGE,		/* "FILE: offset N: what" */
	EVRING_FOUND_REPAIR,		/* what was done about it */
	EVRING_FOUND_INCOMPLETE,	/* why; this alone is not damage */
	EVRING_FOUND_WARNING,		/* nor is this */
};

#define EVRING_CHECK_REPAIR	0x1

/**
 * evring_check() - verify a trace, and repair it if asked
 * @path: one trace of any format, or a relay's folder
 * @flags: EVRING_CHECK_REPAIR, or 0
 * @report: gets each finding, whose text is valid during the call; or NULL
 * @context: passed to @report
 *
 * A repair mends all damaged places, or fails.
 *
 * Return: How many places were damaged, or a negative errno value: -EINVAL for unknown flags;
 * -ENOTSUP for a repair of anything but evring's own CTF; -EBUSY for a repair of a trace that is
 * being written; otherwise as for evring_reader_add().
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

/**
 * evring_recover() - make traces from the rings in a memory dump
 * @dump: the dump's file
 * @path: the trace's folder; several recordings go to @path/1 and so on
 * @flags: EVRING_RECOVER_FORCE, or 0
 * @report: gets each trace, in a structure that is valid during the call; or NULL
 * @context: passed to @report
 *
 * A compressed dump is read by a child process. After an error, the traces already reported remain.
 *
 * Return: How many traces there are, or a negative errno value: -ENODATA if the dump has no rings;
 * -EBADMSG if it is not a memory dump; -ENOTSUP if its rings have another release's layout; -EEXIST
 * if @path holds a trace that may not be replaced; -EINVAL for unknown flags or an empty @path.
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
/* These are for text: short lines; times since the first line; times since the line before. */
#define EVRING_PRINT_BRIEF	0x4
#define EVRING_PRINT_RELATIVE	0x8
#define EVRING_PRINT_DELTA	0x10
#define EVRING_PRINT_CSV	0x20	/* only for evring_query() */

/**
 * evring_sink_print() - make a sink that prints one line an event
 * @file: where to print; it stays open, and is the caller's to close
 * @flags: EVRING_PRINT_*, or 0
 *
 * The sink holds lines back. Those that evring_sink_flush() or evring_sink_finish() has not passed
 * on are lost when it is freed. It also prints the events of encrypted traces.
 *
 * Return: The sink, for evring_sink_free(), or NULL with errno set: EINVAL for unknown flags.
 */
struct evring_sink *evring_sink_print(FILE *file, unsigned int flags);

#define EVRING_MAX_SPAN_SPECS 16

/*
 * Two events that make an activity, as in --span and --key. A list of them ends with a NULL
 * @events, and stands in place of all other activities.
 */
struct evring_span_spec {
	const char *events;		/* "START..STOP", each of them a rule */
	const char *key;		/* the fields that both have alike; NULL for the thread */
};

/**
 * evring_sink_tree() - make a sink that prints activities as a tree
 * @file: as for evring_sink_print()
 * @flags: likewise, but not EVRING_PRINT_JSON; the lines are always brief
 * @spans: what makes an activity, or NULL for the usual
 *
 * Return: The sink, for evring_sink_free(), or NULL with errno set: EINVAL for unknown flags or a
 * malformed span.
 */
struct evring_sink *evring_sink_tree(FILE *file, unsigned int flags,
				     const struct evring_span_spec *spans);

/**
 * evring_sink_activity() - make a sink that passes on only what happens inside one activity
 * @next: the sink that gets those events; the new one frees it, as does a failure
 * @id: the activity's UUID, or its short form as in brief lines
 * @spans: what makes an activity, or NULL for the usual
 *
 * If no activity has that id, evring_sink_finish() gives -ENOMSG.
 *
 * Return: The sink, for evring_sink_free(), or NULL with errno set: EINVAL for a malformed id or
 * span.
 */
struct evring_sink *evring_sink_activity(struct evring_sink *next, const char *id,
					 const struct evring_span_spec *spans);

/**
 * evring_reader_keep_whole() - have a reader's rules select whole activities
 * @reader: a reader that has its rules, and has not been read from
 * @scout: a reader of the same inputs and range, with no rules; this reads it to its end
 * @spans: what makes an activity, or NULL for the usual
 *
 * @reader then gives both ends of each activity that a report would select, and neither of the
 * others. That takes a bit of memory for each event.
 *
 * Return: 0, or a negative errno value: -ENOMSG for a filter or a span that does not fit the trace.
 */
int evring_reader_keep_whole(struct evring_reader *reader, struct evring_reader *scout,
			     const struct evring_span_spec *spans);

#define EVRING_SINK_FORCE	0x1	/* replace what is at the path */
#define EVRING_SINK_DECRYPT	0x2	/* write an encrypted trace's events as plain text */

/**
 * evring_format_name() - name a format that can be written
 * @index: from 0
 *
 * Return: A static string for evring_sink_open(), such as "ctf". NULL past the last.
 */
const char *evring_format_name(unsigned int index);

struct evring_format_info {
	const char *name;	/* as evring_format_name() gives it */
	const char *suffixes;	/* the endings of a path that choose it, separated by spaces */
	bool names_tasks;	/* it shows what evring_reader_name_tasks() finds */
	bool has_spans;		/* it pairs starts with stops, so it needs both */
};

/**
 * evring_format_find() - describe the format that evring_sink_open() would write
 * @path: as for evring_sink_open(); it is ignored if there is a @format
 * @format: as for evring_sink_open()
 * @info: filled in; its strings are static
 *
 * Return: 0, or -ENOTSUP if the format is unknown, or @path does not tell it.
 */
int evring_format_find(const char *path, const char *format, struct evring_format_info *info);

/**
 * evring_sink_open() - make a sink that writes a trace
 * @path: the trace; "-" is stdout, and tcp://HOST:PORT or udp://HOST:PORT is a relay
 * @format: one that evring_format_name() gives, or NULL to take it from the name of @path
 * @flags: EVRING_SINK_FORCE and EVRING_SINK_DECRYPT, or 0
 * @storage: for CTF, how to keep the packets, without rotation; or NULL
 *
 * A relay takes "ctf", which is its default, or "heph". EVRING_SINK_FORCE replaces a trace at
 * @path. Without EVRING_SINK_DECRYPT, only a sink that encrypts takes the events of an encrypted
 * trace.
 *
 * Return: The sink, for evring_sink_free(), or NULL with errno set: EINVAL for options that cannot
 * work; ENOTSUP if the format is unknown, or @path does not tell it; EEXIST if something at @path
 * may not be replaced.
 */
struct evring_sink *evring_sink_open(const char *path, const char *format, unsigned int flags,
				     const struct evring_storage_options *storage);

/**
 * evring_sink_set_reader() - say where a sink's events come from
 * @sink: a sink that has had no event yet
 * @reader: the reader, which must live until evring_sink_finish() has returned
 *
 * The trace is then incomplete if any input of @reader is, even one that gives no event, or shows
 * it only at its end.
 */
void evring_sink_set_reader(struct evring_sink *sink, const struct evring_reader *reader);

/**
 * evring_sink_write() - write an event or a report of loss
 * @sink: the sink
 * @event: the event, whose reader must live until evring_sink_finish() has returned
 *
 * Return: 0, or a negative errno value: -EXDEV from the first event of a second host on, if the
 * format cannot keep hosts apart; -EPERM for an event of an encrypted trace, if a sink from
 * evring_sink_open() neither encrypts nor has EVRING_SINK_DECRYPT; or the error of writing.
 */
int evring_sink_write(struct evring_sink *sink, const struct evring_event *event);

/**
 * evring_sink_flush() - pass on the lines that a printing sink holds back
 * @sink: the sink; for any but a printing one, this does nothing
 *
 * Return: 0, or the negative errno value of a failed write.
 */
int evring_sink_flush(struct evring_sink *sink);

/**
 * evring_sink_finish() - complete a sink's output
 * @sink: the sink
 *
 * On success the trace is at its path, and on the disk; a printing sink is only flushed. Write no
 * more events afterwards. The sink must still be freed.
 *
 * Return: 0, or a negative errno value: -EXDEV if evring_sink_write() gave it, or the error of
 * writing.
 */
int evring_sink_finish(struct evring_sink *sink);

/**
 * evring_sink_dropped() - name something that the format could not hold
 * @sink: the sink; ask after evring_sink_finish() for the whole list
 * @index: from 0
 *
 * Return: A static string, such as "times" or "loss counts". NULL past the last.
 */
const char *evring_sink_dropped(const struct evring_sink *sink, unsigned int index);

/**
 * evring_sink_free() - free a sink
 * @sink: the sink, or NULL
 *
 * Without a successful evring_sink_finish(), this removes the trace. What has gone to a pipe or a
 * relay stays there.
 */
void evring_sink_free(struct evring_sink *sink);

/*
 * Relays: storing what other machines send
 */

#define EVRING_RELAY_INSECURE	0x1	/* take any sender, on any address */
#define EVRING_RELAY_DECRYPT	0x2	/* let Parquet have the events of encrypted traces */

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
	const char *parquet;		/* a folder of tables to keep current, or NULL */
	uint64_t parquet_ns;		/* how often a growing trace is added; 0 for each minute */
};

/* As @keep_free: a twentieth of the file system, and at most 1 GiB. */
#define EVRING_RELAY_KEEP_AUTO	UINT64_MAX

#define EVRING_RELAY_DEFAULTS { 0, NULL, 0, NULL, 0, NULL, NULL, EVRING_RELAY_KEEP_AUTO, NULL, 0 }

struct evring_relay;

/**
 * evring_relay_new() - make a relay, which stores what other machines send
 * @options: start from EVRING_RELAY_DEFAULTS; it is copied, but its file and context are not
 *
 * Call evring_relay_listen() and evring_relay_open(), then evring_relay_run().
 *
 * Return: The relay, for evring_relay_free(), or NULL with errno set: EINVAL for unknown flags.
 */
struct evring_relay *evring_relay_new(const struct evring_relay_options *options);

/**
 * evring_relay_free() - close a relay's sockets and folder, and free it
 * @relay: a relay that is not running, or NULL
 */
void evring_relay_free(struct evring_relay *relay);

/**
 * evring_relay_listen() - add an address for a relay to listen on
 * @relay: the relay
 * @url: tcp://HOST:PORT or udp://HOST:PORT; port 0 stands for any free one
 *
 * A relay takes up to 8 addresses. Any but a loopback one needs a key or EVRING_RELAY_INSECURE.
 *
 * Return: The URL with the port that it got, which lives as long as @relay; or NULL with errno set:
 * EINVAL if @url is malformed, not allowed or one too many; EHOSTUNREACH if its host is unknown; or
 * the socket's error, such as EADDRINUSE.
 */
const char *evring_relay_listen(struct evring_relay *relay, const char *url);

/**
 * evring_relay_open() - give a relay its folder
 * @relay: the relay
 * @path: the folder, which is made if need be
 *
 * Each recording gets a trace under @path, or goes on in the one that it has there.
 *
 * Return: 0, or a negative errno value: -EEXIST if @path is itself a trace; -EBUSY if another relay
 * is writing it, or @relay has a folder already.
 */
int evring_relay_open(struct evring_relay *relay, const char *path);

/**
 * evring_relay_run() - serve senders until told to stop
 * @relay: a relay that has a folder; it runs only once
 * @stop_fd: a descriptor that becomes readable when it is to stop; it is neither read nor closed
 *
 * Printing and the options' report() each have a thread, so storing never waits for them: lines
 * that they fall too far behind on are skipped and counted. A write or a call that is stuck at the
 * end is left to return by itself, and none follows it.
 *
 * Return: 0, or a negative errno value: -EINVAL without evring_relay_open(), or the error of
 * printing. A sender's fault goes to report(), and is no error here.
 */
int evring_relay_run(struct evring_relay *relay, int stop_fd);

/*
 * Reports
 *
 * A report keeps no events, so it needs several passes over the same ones, each
 * from a new reader.
 */

struct evring_report;

#define EVRING_REPORT_MAX_SLOWEST 100
#define EVRING_MAX_BOUNDS 64

/**
 * evring_report_new() - make a report on activities
 * @nr_slowest: how many of the slowest of each kind to list, at most EVRING_REPORT_MAX_SLOWEST
 * @flags: EVRING_PRINT_JSON; or EVRING_PRINT_COLOR and EVRING_PRINT_BRIEF, or 0
 *
 * A report keeps no events, so it needs several passes over the same ones, each from a new reader.
 * A pass gives them to evring_report_add(), then calls evring_report_end_pass().
 *
 * Return: The report, for evring_report_free(), or NULL with errno set: EINVAL for unknown flags or
 * too large a @nr_slowest.
 */
struct evring_report *evring_report_new(unsigned int nr_slowest, unsigned int flags);

enum evring_purpose {
	EVRING_PURPOSE_REPORT,	/* time the activities, and explain the slowest */
	EVRING_PURPOSE_TOP,	/* count the events */
	EVRING_PURPOSE_DIFF,	/* be one side of evring_report_write_diff() */
};

/* As in --expect 'Acme:Request p99 < 5ms'. A list of them ends with a NULL @kind. */
struct evring_bound {
	const char *kind;		/* a rule, which each kind's start is matched with */
	const char *statistic;		/* "min", "mean", "max", "count", or one like "p99.9" */
	const char *comparison;		/* "<", "<=", ">" or ">="; for a count also "==" */
	uint64_t value;			/* nanoseconds, or the count */
};

/* Any member may be 0 or NULL. */
struct evring_question {
	enum evring_purpose purpose;
	const struct evring_rules *rules;	/* in place of the reader's */
	const struct evring_span_spec *spans;
	const struct evring_bound *bounds;
	const char *by;			/* fields to split the result by, with commas between */
	const char *sum;		/* a field to sum up, beside counting */
	unsigned int nr_rows;		/* of counts to list, or 0 for all */
	bool for_page;			/* with EVRING_PRINT_JSON: for an HTML page too */
	const char *selection;		/* for a page to say what narrowed the events, or NULL */
};

/**
 * evring_report_ask() - say what a report is to find out
 * @report: a report that has had no event yet
 * @question: the question; what it points to must live as long as the report
 *
 * Return: 0, or a negative errno value: -EINVAL for a malformed span, bound or list of fields,
 * after which the report can only be freed; -EBUSY if it is too late.
 */
int evring_report_ask(struct evring_report *report, const struct evring_question *question);

/**
 * evring_report_set_reader() - say where the events of this pass come from
 * @report: the report
 * @reader: a reader that serves only this report, and lives until the pass has ended
 *
 * The report then learns whether an input is incomplete, and has the reader skip what it does not
 * need.
 */
void evring_report_set_reader(struct evring_report *report, struct evring_reader *reader);

/**
 * evring_report_free() - free a report
 * @report: the report, or NULL
 */
void evring_report_free(struct evring_report *report);

/**
 * evring_report_add() - give a report the next event of this pass
 * @report: the report
 * @event: an event or a report of loss; it is not kept
 *
 * Return: 0, 1 if the pass needs no more events, or a negative errno value: -EBUSY if the report is
 * complete.
 */
int evring_report_add(struct evring_report *report, const struct evring_event *event);

/**
 * evring_report_end_pass() - end a pass over the events
 * @report: the report
 *
 * Return: 1 if it needs another pass, 0 if it can be written, or a negative errno value: -ENOMSG
 * if the question names an event or a field that the trace lacks.
 */
int evring_report_end_pass(struct evring_report *report);

/**
 * evring_report_write() - write a complete report
 * @report: the report
 * @file: where to write; it is flushed, and stays open
 *
 * Return: How many bounds are not known to hold, which is 0 if none was asked; or a negative errno
 * value: -EBUSY if the report needs another pass, or the error of writing.
 */
int evring_report_write(const struct evring_report *report, FILE *file);

/**
 * evring_report_write_diff() - write what changed between two traces
 * @before: a complete report on the old trace, with EVRING_PURPOSE_DIFF
 * @after: the same on the new one; its flags give the form
 * @file: where to write; it is flushed, and stays open
 *
 * Return: How many kinds or groups of activities got slower by more than noise; or a negative errno
 * value: -EINVAL for other reports, or the error of writing.
 */
int evring_report_write_diff(const struct evring_report *before, const struct evring_report *after,
			     FILE *file);

/**
 * evring_report_write_page() - write a report or a diff as one HTML file
 * @before: for a diff, as for evring_report_write_diff(); or NULL
 * @report: a complete report that was asked for a page
 * @path: the file; "-" is stdout. One that is there is replaced only if it is such a page
 * @flags: EVRING_SINK_DECRYPT, or 0
 *
 * Return: As evring_report_write() or evring_report_write_diff(). Also -EPERM for an encrypted
 * trace without EVRING_SINK_DECRYPT, and -EEXIST if something else is at @path.
 */
int evring_report_write_page(const struct evring_report *before, const struct evring_report *report,
			     const char *path, unsigned int flags);

/*
 * SQL
 */

struct evring_query_options {
	const char *sql;		/* one statement, in SQLite's dialect */
	unsigned int flags;		/* EVRING_PRINT_JSON or _CSV; or 0 for a table */
	const struct evring_rules *rules;	/* select events, and whole activities; or NULL */
	const struct evring_span_spec *spans;	/* or NULL */
	/*
	 * Each scan of a table gets a new reader of the same inputs from this, and frees it. The
	 * reader has no rules, and has not been read from. NULL fails the query.
	 */
	struct evring_reader *(*open)(void *context);
	/* Optional: told now and then of how many events have been read, and of 0 before output. */
	void (*progress)(uint64_t events, void *context);
	/* Optional: told of what may have changed the answer, such as loss. */
	void (*warn)(const char *text, void *context);
	void *context;
};

/**
 * evring_query() - answer a question in SQL
 * @options: the question, and where the events come from
 * @file: where to write the rows; it is flushed, and stays open
 *
 * Return: 0, or a negative errno value: -EINVAL for a mistake in the SQL; -ENOPKG if the library
 * was built without SQLite; or the error of reading or writing.
 */
int evring_query(const struct evring_query_options *options, FILE *file);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
