/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the kselftests share. A function here that cannot do its job fails the
 * test, so callers check nothing. Include this after the harness.
 */
#ifndef _EVRING_TEST_SUPPORT_H
#define _EVRING_TEST_SUPPORT_H

#include <inttypes.h>
#include <json.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>
#include <evring/evring.h>

/* The longest wait for anything, in seconds. Only a failing test comes near it. */
#define PATIENCE	400

/*
 * A harness test that starts in an empty folder under /tmp, with only evring.ko
 * loaded and every CPU on line. Its processes end with it.
 */
#define CASE(name)							\
	static void name##_body(struct __test_metadata *_metadata);	\
	TEST(name)							\
	{								\
		begin_case(#name);					\
		name##_body(_metadata);					\
		end_case();						\
	}								\
	static void name##_body(struct __test_metadata *_metadata __attribute__((unused)))

/* Emulated debug kernels are slow, and every wait has its own limit. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	500

void begin_case(const char *name);
void end_case(void);

/* Unlike the harness's assertions, these work in any function and thread. */
void fail_at(const char *file, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 3, 4)));
#define require(condition, ...) \
	((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define require_equal(expected, seen) do {						\
	int64_t expected_ = (expected), seen_ = (seen);					\
											\
	require(expected_ == seen_, "%s is %" PRId64 ", not %" PRId64, #seen, seen_, expected_); \
} while (0)
#define require_words(haystack, words) do {						\
	const char *haystack_ = (haystack), *words_ = (words);				\
											\
	require(strstr(haystack_, words_), "no '%s' in: %s", words_, haystack_);	\
} while (0)
#define wait_until(condition) do {							\
	for (double limit_ = seconds() + PATIENCE; !(condition); usleep(20000))		\
		require(seconds() < limit_, "gave up waiting for %s", #condition);	\
} while (0)

/* CLOCK_MONOTONIC */
double seconds(void);
/* The result lasts until this thread has made 16 more. */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For free(), with a NUL after it. @size may be NULL. */
char *read_file(const char *path, size_t *size);
/* Return 0 or an errno value. */
int try_write_file(const char *path, const char *content);
void remove_tree(const char *path);
/* On a new folder, for this process and its children only. The test unmounts it. */
void mount_tmpfs(const char *path, const char *options);

/*
 * The machine
 */

/* "evring", "evring_sample" or one of tests/modules. Return 0 or an errno value. */
int try_load(const char *module, const char *parameters);
void load(const char *module, const char *parameters);
void unload(const char *module);
/* Write @value to one of a test module's files in debugfs. */
int try_poke(const char *module, const char *file, uint64_t value);
void poke(const char *module, const char *file, uint64_t value);

unsigned int nr_cpus(void);
/* Keep this thread, and what it starts, on @cpu; or with -1 on any. */
void pin(int cpu);
void set_cpu_online(unsigned int cpu, bool online);

/*
 * Processes
 */

struct process {
	pid_t pid;
	int status;		/* once it has ended: as a shell gives it */
	char *out, *err;	/* what it wrote, as of the last call below */
	int out_fd, err_fd;
};

#define ARGV(...)	((const char *const[]){ __VA_ARGS__, NULL })

/* @prepare, unless NULL, runs in the child before the exec. */
struct process *spawn(const char *const *argv, void (*prepare)(void));
/* Wait until stderr holds @words. */
void await_message(struct process *process, const char *words);
bool has_ended(struct process *process);
/* Wait for the end, and require that status. Return @process. */
struct process *finish(struct process *process, int status);
/* SIGSTOP, and wait until all its threads have stopped. */
void suspend(struct process *process);
void process_free(struct process *process);

/* Run evring to its end, and require that status. */
#define run_evring(status, ...)	finish(spawn(ARGV("evring", __VA_ARGS__), NULL), status)
/* Start "evring record -o TRACE ...", and return once tracing is on. */
#define start_record(trace, ...) \
	await_recording(spawn(ARGV("evring", "record", "-o", trace, __VA_ARGS__), NULL))
struct process *await_recording(struct process *process);
/* SIGINT, and require a clean end. Return @process. */
struct process *stop_record(struct process *process);

/*
 * Traces
 */

/* "evring info --json" */
json_object *trace_info(const char *trace);
/* The number or boolean at a JSON pointer such as "/lost_by_cause/full". */
int64_t json_number(json_object *object, const char *pointer);
/* "/recorded", "/lost" and so on, for one name among info's events; 0 if it is absent. */
int64_t event_count(json_object *info, const char *event, const char *pointer);
/* Require a complete trace with these totals. Return its info. */
json_object *require_totals(const char *trace, int64_t recorded, int64_t lost);

struct evring_reader *open_trace(const char *trace);
/* The next event that is not a report of loss, or NULL at the end. */
const struct evring_event *next_event(struct evring_reader *reader);
const char *event_name(const struct evring_event *event);
int64_t event_property(const struct evring_event *event, enum evring_property property);
/* Its @data lasts until this thread's next call. */
struct evring_item event_field(const struct evring_event *event, const char *name);

/* What "evring print" shows of each event that @rule selects, from its name to its last field. */
const char *printed(const char *trace, const char *rule);

/* Copy @trace to where the host's tests give it to babeltrace2. */
void keep_trace(const char *trace);

#endif
