// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring report */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "args/form.h"
#include "args/options.h"
#include "args/rules.h"
#include "args/selection.h"
#include "args/units.h"
#include "commands/commands.h"
#include "ui/message.h"

#define DEFAULT_SLOWEST	3

static const char help[] =
	"usage: evring report [OPTION...] [TRACE...]\n\n"
	"Pair the starts of activities with their stops. For each kind, show how long they\n"
	"took, and what happened during the slowest; * marks an activity's own events.\n"
	"TRACE is a trace of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n\n"
	CLI_LENGTH_HELP
	"      --json           write one JSON object\n"
	"  -n, --slowest N      how many of each kind to show; default 3\n"
	CLI_SELECTION_HELP;

static const struct option options[] = {
	CLI_LENGTH_OPTIONS,
	{ "slowest", required_argument, NULL, 'n' },
	CLI_SELECTION_OPTIONS,
	{}
};

struct job {
	struct cli_selection selection;
	struct evring_report *report;
	char **paths;
	int nr_paths;
};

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

/* A report reads its inputs several times, which a pipe does not allow. */
static void make_repeatable(char **path)
{
	bool is_stdin = !strcmp(*path, "-");
	struct stat status;
	int fd;

	if (is_stdin) {
		if (!isatty(STDIN_FILENO) && lseek(STDIN_FILENO, 0, SEEK_CUR))
			dup2(copy_to_temporary(STDIN_FILENO, "stdin"), STDIN_FILENO);
		return;
	}
	if (stat(*path, &status) || !S_ISFIFO(status.st_mode))
		return;
	fd = open(*path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || asprintf(path, "/dev/fd/%d", copy_to_temporary(fd, *path)) < 0)
		exit(cli_error("cannot open %s: %m", *path));
	close(fd);
}

static int read_once(struct job *job)
{
	struct evring_reader *reader = job->selection.reader;
	const struct evring_event *event;
	int got, enough = 0;

	while (!enough && (got = evring_reader_next(reader, &event))) {
		if (got == -ENOMSG)
			return got;
		if (got > 0)
			enough = evring_report_add(job->report, event);
		else
			cli_selection_fail(&job->selection);
	}
	if (enough < 0)
		return enough;
	cli_selection_warn(&job->selection);
	return evring_report_end_pass(job->report);
}

static int run(struct job *job)
{
	bool reads_stdin = false;
	int again = 1;

	for (int i = 0; i < job->nr_paths; i++) {
		reads_stdin |= !strcmp(job->paths[i], "-");
		make_repeatable(&job->paths[i]);
	}
	while (again > 0) {
		int status;

		if (reads_stdin)
			lseek(STDIN_FILENO, 0, SEEK_SET);
		status = cli_selection_open(&job->selection, job->paths, job->nr_paths);
		if (status)
			return status;
		again = read_once(job);
	}
	if (again || evring_report_write(job->report, stdout))
		return cli_fail();
	return job->selection.errors ? CLI_FAILED : CLI_DONE;
}

int cli_report(int argc, char **argv)
{
	unsigned int slowest = DEFAULT_SLOWEST;
	struct cli_form form = {};
	struct job job = {
		.selection = { .name_tasks = true, .goes_on = true },
		.paths = (char *[]){ CLI_DEFAULT_TRACE },
		.nr_paths = 1,
	};
	int option, status;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS "n:", options, help)) != -1) {
		if (option == 'n')
			slowest = cli_parse_number("--slowest", optarg, 0,
						   EVRING_REPORT_MAX_SLOWEST);
		else if (!cli_form_option(&form, option, optarg))
			cli_selection_option(&job.selection, option, optarg);
	}
	if (optind < argc) {
		job.paths = argv + optind;
		job.nr_paths = argc - optind;
	}
	job.report = evring_report_new(slowest, cli_form_flags(&form));
	status = job.report ? run(&job) : cli_fail();
	evring_report_free(job.report);
	cli_selection_close(&job.selection);
	return status;
}
