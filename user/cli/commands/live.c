// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring live: events printed as they happen. */
#include <errno.h>
#include <poll.h>
#include <stdio_ext.h>
#include <unistd.h>
#include "args/form.h"
#include "args/options.h"
#include "args/plan.h"
#include "commands/commands.h"
#include "run/loss_report.h"
#include "run/run.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"
#include "ui/progress.h"

/* Under a flood, signals get their turn after this many events. */
#define BATCH 4096

static const char help[] =
	"usage: evring live -e RULE... [OPTION...] [-- COMMAND [ARGUMENT...]]\n\n"
	"Print events as they happen, in order of time, until COMMAND ends, the duration\n"
	"passes, or Ctrl-C. Nothing is stored. Tracing is on before COMMAND starts, and\n"
	"its exit status is evring's.\n\n"
	CLI_PLAN_HELP
	CLI_FORM_HELP;

static const struct option options[] = {
	CLI_PLAN_OPTIONS,
	CLI_FORM_OPTIONS,
	{}
};

struct watch {
	struct cli_plan plan;
	struct evring_recorder *recorder;
	struct evring_reader *reader;
	struct evring_sink *sink;
	struct cli_run run;
};

/* Return 1 if more is ready, 0 at the end, -EAGAIN, or an error. */
static int print_batch(struct watch *watch)
{
	const struct evring_event *event;
	int got = 1, error;

	for (unsigned int i = 0; i < BATCH && got > 0; i++) {
		got = evring_reader_next(watch->reader, &event);
		error = got > 0 ? evring_sink_write(watch->sink, event) : 0;
		if (error)
			got = error;
	}
	error = evring_sink_flush(watch->sink);
	return error ? error : got;
}

/* With no event to write, a closed pipe would go unnoticed. */
static bool output_is_closed(void)
{
	struct pollfd output = { STDOUT_FILENO, 0, 0 };

	return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

static int follow(struct watch *watch)
{
	while (!watch->run.over) {
		int got = print_batch(watch);

		if (got < 0 && (got != -EAGAIN || ferror(stdout)))
			return got;
		if (output_is_closed())
			return -EPIPE;
		cli_run_wait(&watch->run, evring_recorder_fd(watch->recorder), got > 0);
	}
	return 0;
}

static int print_rest(struct watch *watch)
{
	int got;

	do {
		got = print_batch(watch);
	} while (got > 0);
	return got;
}

/* As with any filter, a reader that has had enough is no failure. */
static int status_after(int error)
{
	if (error != -EPIPE)
		return error ? cli_fail() : CLI_DONE;
	__fpurge(stdout);
	clearerr(stdout);
	return CLI_DONE;
}

static void summarize(const struct watch *watch, uint64_t elapsed)
{
	cli_plan_warn(&watch->plan, watch->recorder, true);
	cli_note("showed %s events and lost %s in %s",
		 cli_count(evring_recorder_events(watch->recorder)).text,
		 cli_count(cli_total_lost(watch->recorder)).text, cli_duration(elapsed).text);
	cli_explain_loss(watch->recorder, &watch->plan);
}

static int run(struct watch *watch)
{
	const struct cli_plan *plan = &watch->plan;
	int error, status = CLI_DONE, command_status;
	uint64_t elapsed;

	if (cli_run_prepare(&watch->run, plan))
		return CLI_FAILED;
	if (evring_reader_name_tasks(watch->reader) ||
	    evring_reader_add_live(watch->reader, watch->recorder))
		return cli_fail();
	cli_plan_warn(plan, watch->recorder, false);
	cli_note("tracing is on%s", plan->command || plan->duration ? "" : "; Ctrl-C stops");
	if (cli_run_begin(&watch->run, plan))
		return CLI_FAILED;

	error = follow(watch);
	elapsed = cli_now() - watch->run.start;
	if (!error)
		error = evring_recorder_stop(watch->recorder);
	/* What did come is still worth showing. */
	if (error == -ENODATA) {
		status = cli_fail();
		error = 0;
	}
	if (!error)
		error = print_rest(watch);
	if (status_after(error))
		status = CLI_FAILED;
	evring_recorder_stop(watch->recorder);
	command_status = cli_run_end(&watch->run);
	if (!error)
		summarize(watch, elapsed);
	/* The command writes to the same pipe. */
	if (error == -EPIPE && command_status == 128 + SIGPIPE)
		return CLI_DONE;
	return status ?: command_status;
}

int cli_live(int argc, char **argv)
{
	struct cli_form form = {};
	unsigned int flags;
	struct watch watch = {};
	int option, status = CLI_FAILED;

	cli_plan_init(&watch.plan);
	while ((option = cli_getopt(argc, argv, CLI_PLAN_SHORTS, options, help)) != -1)
		if (!cli_form_option(&form, option, optarg))
			cli_plan_option(&watch.plan, option, optarg);
	flags = cli_form_flags(&form);
	watch.recorder = cli_plan_recorder(&watch.plan, argc, argv);
	if (watch.recorder) {
		watch.reader = evring_reader_new();
		watch.sink = evring_sink_print(stdout, flags);
		status = watch.reader && watch.sink ? run(&watch) : cli_fail();
	}
	evring_sink_free(watch.sink);
	evring_reader_free(watch.reader);
	evring_recorder_free(watch.recorder);
	cli_plan_free(&watch.plan);
	return status;
}
