// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <poll.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include "base/thread.h"
#include "ctf/read/dir.h"
#include "net/relay/export.h"
#include "net/relay/exporter.h"
#include "net/relay/trace_dir.h"

#define DEFAULT_PERIOD_NS	(60 * NS_PER_SECOND)
/* A trace that has ended need not wait for the period. */
#define LOOK_NS			(5 * NS_PER_SECOND)

struct net_exporter {
	struct parquet_dataset dataset;
	struct net_backlog *reports;
	uint64_t period_ns;
	bool may_decrypt;
	pthread_t thread;
	int ending;			/* an eventfd */

	struct evring_table traces;	/* by name */
	unsigned int round;
	bool is_due;			/* for the traces that are still growing */
	bool needs_statements;
	unsigned int nr_failed;		/* in this round, for a reason that may pass */
	int last_error;			/* of the folder itself */
	char path[];
};

struct known_trace {
	struct export_memo memo;
	uint64_t stamp;			/* of its description */
	unsigned int round;		/* in which it was last seen */
	int last_error;			/* so that it is said once */
};

static uint64_t stamp_of(const char *path)
{
	char description[PATH_MAX];
	struct stat status;

	snprintf(description, sizeof(description), "%s/" CTF_DESCRIPTION, path);
	if (stat(description, &status))
		return 1;
	return evring_hash((const uint64_t[]){ status.st_ino, status.st_size, status.st_mtim.tv_sec,
					       status.st_mtim.tv_nsec }, 4 * sizeof(uint64_t));
}

static bool has_ended(const char *path)
{
	struct ctf_trace trace;
	bool closed = !evring_ctf_peek(NULL, path, &trace) && trace.closed;

	evring_ctf_trace_release(&trace);
	return closed;
}

static int visit_trace(const char *path, void *data)
{
	struct net_exporter *exporter = data;
	const char *name = basename(path);
	struct known_trace *trace = evring_table_get(&exporter->traces, name, strlen(name),
						     sizeof(*trace), "traces");
	uint64_t stamp = stamp_of(path);
	bool has_changed, is_final;
	int err;

	if (!trace)
		return -errno;
	trace->round = exporter->round;
	has_changed = trace->stamp != stamp;
	trace->stamp = stamp;
	trace->memo.is_done &= !has_changed;
	/* A trace is a folder for a moment before it has a description. */
	if (trace->memo.is_done || (stamp == 1 && !strstr(name, ".heph")) ||
	    (!exporter->is_due && !(has_changed && has_ended(path))))
		return 0;
	err = evring_export_trace(&exporter->dataset, path, exporter->may_decrypt, &trace->memo);
	if (err && err != trace->last_error)
		evring_backlog_say(exporter->reports, "%s is not all in %s: %s", path,
				   exporter->dataset.folder.path, evring_error());
	is_final = err == -EPERM || err == -ENOTSUP;
	trace->last_error = err;
	trace->memo.is_done |= is_final;
	exporter->nr_failed += err && !is_final;
	exporter->needs_statements |= trace->memo.has_written;
	trace->memo.has_written = false;
	return 0;
}

static void forget_removed(struct net_exporter *exporter)
{
	for (struct known_trace *trace = evring_table_next(&exporter->traces, NULL), *next; trace;
	     trace = next) {
		next = evring_table_next(&exporter->traces, trace);
		if (trace->round != exporter->round)
			evring_table_remove(&exporter->traces, trace);
	}
}

static void run_round(struct net_exporter *exporter, bool is_due)
{
	int err;

	exporter->round++;
	exporter->is_due = is_due;
	exporter->nr_failed = 0;
	err = evring_trace_dir_each(exporter->path, visit_trace, exporter);
	if (err == -ENODATA)
		err = 0;
	if (!err)
		forget_removed(exporter);
	if (!err && exporter->needs_statements) {
		err = evring_parquet_write_statements(&exporter->dataset);
		exporter->needs_statements = err;
	}
	if (err && err != exporter->last_error)
		evring_backlog_say(exporter->reports, "%s", evring_error());
	exporter->last_error = err;
}

static void *work(void *argument)
{
	struct net_exporter *exporter = argument;
	struct pollfd wait = { exporter->ending, POLLIN, 0 };
	uint64_t due = 0;

	do {
		uint64_t now = evring_monotonic_ns();

		run_round(exporter, now >= due);
		if (exporter->is_due)
			due = now + exporter->period_ns;
	} while (poll(&wait, 1, (int)(MIN(exporter->period_ns, LOOK_NS) / NS_PER_MS)) <= 0);
	run_round(exporter, true);
	return NULL;
}

static void free_exporter(struct net_exporter *exporter)
{
	int code = errno;

	if (exporter->ending >= 0)
		close(exporter->ending);
	evring_parquet_dataset_close(&exporter->dataset);
	evring_table_clear(&exporter->traces, NULL);
	free(exporter);
	errno = code;
}

struct net_exporter *evring_exporter_start(const struct evring_relay_options *options,
					   const char *path, struct net_backlog *reports)
{
	struct net_exporter *exporter = calloc(1, sizeof(*exporter) + strlen(path) + 1);
	int err;

	if (!exporter) {
		evring_no_memory();
		return NULL;
	}
	memcpy(exporter->path, path, strlen(path));
	exporter->reports = reports;
	exporter->period_ns = options->parquet_ns ?: DEFAULT_PERIOD_NS;
	exporter->may_decrypt = options->flags & EVRING_RELAY_DECRYPT;
	exporter->needs_statements = true;
	exporter->ending = eventfd(0, EFD_CLOEXEC);
	err = evring_parquet_dataset_open(&exporter->dataset, NULL, options->parquet, false);
	if (!err)
		err = evring_parquet_open_columns(&exporter->dataset);
	if (!err) {
		err = exporter->ending < 0 ? errno : evring_thread_start(&exporter->thread, work,
									 exporter);
		if (!err)
			return exporter;
		evring_fail(err, "cannot start a thread: %m");
	}
	free_exporter(exporter);
	return NULL;
}

int evring_exporter_stop(struct net_exporter *exporter)
{
	int err = 0;

	if (!exporter)
		return 0;
	eventfd_write(exporter->ending, 1);
	pthread_join(exporter->thread, NULL);
	if (exporter->nr_failed || exporter->last_error)
		err = evring_fail(EIO, "%s lacks some of what is stored; the relay goes on with %s",
				  exporter->dataset.folder.path, "that when it is started again");
	free_exporter(exporter);
	return err;
}
