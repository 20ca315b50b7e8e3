// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring record: events to a trace. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>
#include "args/options.h"
#include "args/plan.h"
#include "args/rules.h"
#include "args/storage.h"
#include "args/units.h"
#include "commands/commands.h"
#include "run/loss_report.h"
#include "run/run.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"
#include "ui/progress.h"

#define METER_PERIOD	NS_PER_SECOND
#define MAX_FLUSH_MS	3600000
/* Below this, the default size of a packet is too large. */
#define SMALL_PIECE	(1 << 20)
/* Unless --rotate-size says otherwise */
#define PIECES_IN_CAP	8

static const char help[] =
	"usage: evring record [-o DIR] -e RULE... [OPTION...] [-- COMMAND [ARGUMENT...]]\n\n"
	"Record events until COMMAND ends, the duration passes, or Ctrl-C. Tracing is on\n"
	"before COMMAND starts, and its exit status is evring's.\n\n"
	CLI_PLAN_HELP
	"      --flush-period TIME  how long events may wait in the buffer; default 1s\n"
	"      --flight         overwrite old events, and write only snapshots, each to a\n"
	"                       numbered folder: on a trigger, 'evring snapshot', SIGUSR1\n"
	"                       or evring_snapshot() in the kernel, and at the end\n"
	"      --trigger RULE   like -e, but such an event also takes a snapshot\n"
	"      --slower-than TIME  for the --trigger before it: only an activity, function\n"
	"                       or system call that takes longer is the trigger\n"
	"      --after TIME     go on for this long after a trigger, then take the snapshot\n"
	"      --hold-off TIME  for this long after that, only count triggers; default 10s\n"
	"  -o, --output DIR     default " CLI_DEFAULT_TRACE "; or an 'evring relay', as\n"
	"                       tcp://HOST:PORT or udp://HOST:PORT\n"
	"  -f, --force          replace the trace that is there\n"
	"      --continue       write numbered traces after those that are there\n"
	CLI_STORAGE_HELP
	"      --key-file FILE  the key to encrypt with, or that the relay asks for\n"
	"      --rotate-size SIZE  start another numbered trace under DIR at this size\n"
	"      --rotate-time TIME  or after this long\n"
	"      --max-size SIZE  delete the oldest numbered traces to stay within SIZE\n";

enum {
	OPTION_FLUSH_PERIOD = CLI_OPTION_AFTER_PLAN,
	OPTION_FLIGHT,
	OPTION_TRIGGER,
	OPTION_SLOWER_THAN,
	OPTION_AFTER,
	OPTION_HOLD_OFF,
	OPTION_CONTINUE,
	OPTION_ROTATE_SIZE,
	OPTION_ROTATE_TIME,
	OPTION_MAX_SIZE,
};

static const struct option options[] = {
	CLI_PLAN_OPTIONS,
	{ "flush-period", required_argument, NULL, OPTION_FLUSH_PERIOD },
	{ "flight", no_argument, NULL, OPTION_FLIGHT },
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{ "slower-than", required_argument, NULL, OPTION_SLOWER_THAN },
	{ "after", required_argument, NULL, OPTION_AFTER },
	{ "hold-off", required_argument, NULL, OPTION_HOLD_OFF },
	{ "continue", no_argument, NULL, OPTION_CONTINUE },
	{ "output", required_argument, NULL, 'o' },
	{ "force", no_argument, NULL, 'f' },
	CLI_STORAGE_OPTIONS,
	CLI_KEY_OPTION,
	{ "rotate-size", required_argument, NULL, OPTION_ROTATE_SIZE },
	{ "rotate-time", required_argument, NULL, OPTION_ROTATE_TIME },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{}
};

struct recording {
	struct cli_plan plan;
	const char *path;
	unsigned int flags;
	struct evring_storage_options storage;
	struct evring_recorder *recorder;
	struct cli_run run;
	struct cli_meter meter;
	struct cli_rules *triggers;	/* whose last rules were the last --trigger */
	unsigned int first_trigger;
	uint64_t after, hold_off;
	unsigned int nr_announced;	/* snapshots */
};

static uint32_t parse_flush_period(const char *text)
{
	uint64_t ms = cli_parse_duration("--flush-period", text) / NS_PER_MS;

	if (!ms || ms > MAX_FLUSH_MS)
		cli_usage_error("--flush-period takes a time from 1ms to 1h, not '%s'", text);
	return ms;
}

static void add_trigger(struct recording *recording, const char *list)
{
	struct cli_rules *rules = &recording->plan.channels[recording->plan.nr_channels - 1].rules;

	cli_plan_option(&recording->plan, 'e', list);
	for (unsigned int i = rules->last; i < rules->count; i++)
		evring_rules_set_trigger(rules->list, i);
	recording->triggers = rules;
	recording->first_trigger = rules->last;
}

static void set_slower_than(struct recording *recording, const char *text)
{
	struct cli_rules *rules = recording->triggers;
	uint64_t ns = cli_parse_duration("--slower-than", text);

	if (!rules || rules->last != recording->first_trigger)
		cli_usage_error("--slower-than narrows the --trigger before it; write --trigger "
				"RULE first");
	for (unsigned int i = rules->last; i < rules->count; i++)
		if (evring_rules_set_slower_than(rules->list, i, ns))
			cli_usage_error("--slower-than '%s': %s", text, evring_error());
	/* This has the rules checked against the events that there are. */
	rules->filtered = true;
}

static bool take_storage_option(struct evring_storage_options *storage, int option)
{
	switch (option) {
	case OPTION_ROTATE_SIZE:
		storage->rotate_size = cli_parse_nonzero_size("--rotate-size", optarg);
		return true;
	case OPTION_MAX_SIZE:
		storage->max_size = cli_parse_nonzero_size("--max-size", optarg);
		return true;
	case OPTION_ROTATE_TIME:
		storage->rotate_ns = cli_parse_duration("--rotate-time", optarg);
		if (!storage->rotate_ns)
			cli_usage_error("--rotate-time cannot be 0; give a time such as 10s or 1h");
		return true;
	}
	return cli_storage_option(storage, option, optarg);
}

/* A piece should hold several packets, and one lost datagram costs a whole packet. */
static void shrink_packets(struct recording *recording)
{
	const struct evring_storage_options *storage = &recording->storage;
	uint64_t piece = storage->rotate_size ?: storage->max_size / PIECES_IN_CAP;
	uint64_t size = EVRING_MIN_PACKET_SIZE;

	if (recording->flags & EVRING_RECORD_FLIGHT)
		piece = 0;
	if ((!piece || piece >= SMALL_PIECE) && strncasecmp(recording->path, "udp:", 4) != 0)
		return;
	while (size * 8 <= piece)
		size *= 2;
	for (unsigned int i = 0; i < recording->plan.nr_channels; i++) {
		struct evring_channel_options *channel = &recording->plan.channels[i].options;
		uint64_t buffer = channel->buffer_size;

		if (!channel->packet_size && (!buffer || buffer >= 16 * size))
			channel->packet_size = MAX(size, buffer / (EVRING_MAX_PACKETS / 2));
	}
}

static void parse_options(struct recording *recording, int argc, char **argv)
{
	struct cli_plan *plan = &recording->plan;
	bool discards = false;
	uint32_t flush_ms = 0;
	int option;

	while ((option = cli_getopt(argc, argv, CLI_PLAN_SHORTS "o:f", options, help)) != -1) {
		if (option == 'o')
			recording->path = optarg;
		else if (option == 'f')
			recording->flags |= EVRING_RECORD_FORCE;
		else if (option == OPTION_FLIGHT)
			recording->flags |= EVRING_RECORD_FLIGHT;
		else if (option == OPTION_TRIGGER)
			add_trigger(recording, optarg);
		else if (option == OPTION_SLOWER_THAN)
			set_slower_than(recording, optarg);
		else if (option == OPTION_AFTER)
			recording->after = cli_parse_duration("--after", optarg);
		else if (option == OPTION_HOLD_OFF)
			recording->hold_off = cli_parse_duration("--hold-off", optarg);
		else if (option == OPTION_CONTINUE)
			recording->flags |= EVRING_RECORD_CONTINUE;
		else if (option == OPTION_FLUSH_PERIOD)
			flush_ms = parse_flush_period(optarg);
		else if (!take_storage_option(&recording->storage, option))
			cli_plan_option(plan, option, optarg);
		if (option == CLI_OPTION_MODE)
			discards |= !plan->channels[plan->nr_channels - 1].options.flags;
	}
	if (recording->flags & EVRING_RECORD_FLIGHT && (discards || flush_ms))
		cli_usage_error("--flight overwrites, and writes only snapshots; leave out %s",
				discards ? "--mode discard" : "--flush-period");
	if (recording->after && !recording->triggers)
		cli_usage_error("--after keeps what follows a trigger; give --trigger RULE too");
	if (recording->hold_off != EVRING_DEFAULT_HOLD_OFF && !recording->triggers)
		cli_usage_error("--hold-off spaces out triggers; give --trigger RULE too");
	if (recording->triggers && !(recording->flags & EVRING_RECORD_FLIGHT))
		cli_usage_error("--trigger takes snapshots, which need --flight");
	if (!*recording->path || !strcmp(recording->path, "-"))
		cli_usage_error("--output needs the name of a folder, since a trace is one");
	for (unsigned int i = 0; flush_ms && i < plan->nr_channels; i++)
		plan->channels[i].options.flush_ms = flush_ms;
	recording->storage.key = cli_key;
	shrink_packets(recording);
}

static void announce_snapshots(struct recording *recording)
{
	const char *path;

	while ((path = evring_recorder_snapshot_path(recording->recorder,
						     recording->nr_announced))) {
		cli_meter_clear(&recording->meter);
		cli_note("saved a snapshot in %s", path);
		recording->nr_announced++;
	}
}

static int follow(struct recording *recording)
{
	/* Not from the background, where it would write over what the user types. */
	bool metered = isatty(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp();
	struct cli_run *run = &recording->run;
	int error = 0;

	while (!error && !run->over) {
		/* Neither a step of the wall clock nor a trigger on a dying CPU wakes us. */
		cli_run_wait(run, evring_recorder_fd(recording->recorder), METER_PERIOD);
		if (run->poked && evring_recorder_snapshot(recording->recorder))
			cli_warn("ignoring SIGUSR1: %s", evring_error());
		run->poked = false;
		error = evring_recorder_update(recording->recorder);
		announce_snapshots(recording);
		if (metered && !error && !run->over)
			cli_meter_show(&recording->meter, recording->recorder, run->start);
	}
	cli_meter_clear(&recording->meter);
	return error ? cli_fail() : CLI_DONE;
}

static void summarize(const struct recording *recording, uint64_t elapsed)
{
	const struct evring_recorder *recorder = recording->recorder;

	cli_plan_warn(&recording->plan, recorder, true);
	cli_note("recorded %s events and lost %s in %s; %s in %s",
		 cli_count(evring_recorder_events(recorder)).text,
		 cli_count(cli_total_lost(recorder)).text, cli_duration(elapsed).text,
		 cli_size(evring_recorder_bytes(recorder)).text, recording->path);
	cli_explain_loss(recorder, &recording->plan);
	if (evring_recorder_skipped_triggers(recorder))
		cli_note("triggers that took no snapshot: %s; lower --hold-off to have more",
			 cli_count(evring_recorder_skipped_triggers(recorder)).text);
}

static int record(struct recording *recording)
{
	const struct cli_plan *plan = &recording->plan;
	int status, command_status;
	uint64_t elapsed;

	if (evring_recorder_set_after(recording->recorder, recording->after))
		cli_usage_error("--after: %s", evring_error());
	if (evring_recorder_set_hold_off(recording->recorder, recording->hold_off))
		cli_usage_error("--hold-off: %s", evring_error());
	if (cli_run_prepare(&recording->run, plan))
		return CLI_FAILED;
	status = evring_recorder_start(recording->recorder, recording->path, recording->flags,
				       &recording->storage);
	if (status == -EINVAL)
		cli_usage_error("%s", evring_error());
	if (status)
		return cli_fail();
	cli_plan_warn(plan, recording->recorder, false);
	cli_note("recording to %s%s", recording->path,
		 plan->command || plan->duration ? "" : "; Ctrl-C stops");
	sd_notify(true, "READY=1");

	status = cli_run_begin(&recording->run, plan);
	if (!status)
		status = follow(recording);
	elapsed = cli_now() - recording->run.start;
	if (evring_recorder_stop(recording->recorder) && !status)
		status = cli_fail();
	announce_snapshots(recording);
	command_status = cli_run_end(&recording->run);
	summarize(recording, elapsed);
	return status ?: command_status;
}

int cli_record(int argc, char **argv)
{
	struct recording recording = {
		.path = CLI_DEFAULT_TRACE,
		.hold_off = EVRING_DEFAULT_HOLD_OFF,
		.storage = EVRING_STORAGE_DEFAULTS,
	};
	int status;

	cli_plan_init(&recording.plan);
	parse_options(&recording, argc, argv);
	recording.recorder = cli_plan_recorder(&recording.plan, argc, argv);
	status = recording.recorder ? record(&recording) : CLI_FAILED;
	evring_recorder_free(recording.recorder);
	cli_plan_free(&recording.plan);
	return status;
}
