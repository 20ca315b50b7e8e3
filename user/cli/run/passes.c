// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "run/passes.h"
#include "ui/progress.h"

/* Copy what is left of @in to a file with no name, and return its descriptor. */
static int copy_to_temporary(int in, const char *path)
{
	const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : P_tmpdir;
	int out = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	static char buffer[1 << 16];
	ssize_t got = 1;

	while (out >= 0 && (got = read(in, buffer, sizeof(buffer))) > 0) {
		for (ssize_t done = 0, step; out >= 0 && done < got; done += step) {
			step = write(out, buffer + done, got - done);
			out = step < 0 ? -1 : out;
		}
	}
	if (got < 0)
		exit(cli_error("cannot read %s: %m", path));
	if (out < 0)
		exit(cli_error("%s must be read more than once, but cannot be copied to %s: %m; "
			       "set TMPDIR, or save it to a file", path, folder));
	return out;
}

static void make_repeatable(char **path)
{
	bool is_stdin = !strcmp(*path, "-");
	struct stat status;
	int fd;

	if (is_stdin) {
		if (!isatty(STDIN_FILENO) && lseek(STDIN_FILENO, 0, SEEK_CUR))
			dup2(copy_to_temporary(STDIN_FILENO, "stdin"), STDIN_FILENO);
		/* Readers that are open at once must not share a place in the file. */
		if (!isatty(STDIN_FILENO) && !access("/dev/stdin", R_OK))
			*path = "/dev/stdin";
		return;
	}
	if (stat(*path, &status) || !S_ISFIFO(status.st_mode))
		return;
	fd = open(*path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || asprintf(path, "/dev/fd/%d", copy_to_temporary(fd, *path)) < 0)
		exit(cli_error("cannot open %s: %m", *path));
	close(fd);
}

struct cli_traces cli_repeatable_traces(char **first, int count)
{
	static char *usual = CLI_DEFAULT_TRACE;

	cli_refuse_two_stdins(first, count);
	for (int i = 0; i < count; i++)
		make_repeatable(&first[i]);
	return (struct cli_traces){ count ? first : &usual, count ?: 1 };
}

int cli_open_pass(struct cli_selection *selection, const struct cli_traces *traces)
{
	for (int i = 0; i < traces->count; i++)
		if (!strcmp(traces->paths[i], "-"))
			lseek(STDIN_FILENO, 0, SEEK_SET);
	return cli_selection_open(selection, traces->paths, traces->count);
}

int cli_open_whole(struct cli_selection *selection, char **paths, int count,
		   const struct evring_span_spec *spans)
{
	struct cli_selection scout = { .begin = selection->begin, .end = selection->end,
				       .name_tasks = selection->name_tasks, .repeated = true,
				       .goes_on = selection->goes_on };
	struct cli_traces traces;
	int status;

	if (!cli_selection_rules(selection))
		return cli_selection_open(selection, paths, count);
	traces = cli_repeatable_traces(paths, count);
	status = cli_open_pass(&scout, &traces);
	if (!status)
		status = cli_open_pass(selection, &traces);
	if (!status && evring_reader_keep_whole(selection->reader, scout.reader, spans))
		status = cli_fail();
	cli_selection_close(&scout);
	return status;
}

static int read_once(struct evring_report *report, struct cli_selection *selection)
{
	struct evring_reader *reader = selection->reader;
	const struct evring_event *event;
	uint64_t events = 0;
	int got, enough = 0;

	evring_report_set_reader(report, reader);
	while (!enough && (got = evring_reader_next(reader, &event))) {
		if (got > 0) {
			enough = evring_report_add(report, event);
		} else if (got == -ENOMSG) {
			enough = got;
		} else {
			cli_progress_clear();
			cli_selection_fail(selection);
		}
		if (++events % CLI_PROGRESS_EVENTS == 0)
			cli_progress_show(selection->repeated ? "events read again" : "events read",
					  events);
	}
	cli_progress_clear();
	if (enough < 0)
		return enough;
	cli_selection_warn(selection);
	return evring_report_end_pass(report);
}

int cli_run_report(struct evring_report *report, struct cli_selection *selection,
		   const struct cli_traces *traces)
{
	int again = 1;

	while (again > 0) {
		int status = cli_open_pass(selection, traces);

		if (status)
			return status;
		again = read_once(report, selection);
	}
	return again ? cli_fail() : CLI_DONE;
}
