// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring convert */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include "args/options.h"
#include "args/rules.h"
#include "args/selection.h"
#include "args/storage.h"
#include "commands/commands.h"
#include "run/passes.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/progress.h"

/* The formats are listed between these two. */
static const char help_start[] =
	"usage: evring convert [OPTION...] IN... OUT\n"
	"\n"
	"Write traces, merged, or a part of them, in another format. - is stdin or stdout.\n"
	"IN may also be a trace.dat, a perf.data, or CTF from LTTng, barectf or perf.\n"
	"evring's own format is ctf.\n"
	"For ctf and heph, OUT may be a relay: tcp://HOST:PORT or udp://HOST:PORT.\n"
	"\n"
	"  -t, --to FORMAT      one of these; the default goes by OUT's ending:\n";
static const char help_end[] =
	"  -f, --force          replace a trace at OUT\n"
	"      --host NAME      leave out the events of other hosts\n"
	CLI_STORAGE_HELP
	"      --decrypt        write an encrypted input as plain text; otherwise it stays\n"
	"                       encrypted, which only ctf can\n"
	CLI_SELECTION_HELP;

static volatile sig_atomic_t stop_signal;

/* What --host asks for, and what the inputs had. */
static struct {
	const char *name, *other;
	bool found;
} host;

static const char *make_help(void)
{
	static char help[sizeof(help_start) + 2048 + sizeof(help_end)];
	FILE *out = fmemopen(help, sizeof(help), "w");
	struct evring_format_info format;
	const char *name;

	if (!out)
		exit(cli_error("out of memory"));
	fputs(help_start, out);
	for (unsigned int i = 0; (name = evring_format_name(i)); i++)
		if (!evring_format_find(NULL, name, &format))
			fprintf(out, "%25s%s (%s)%s\n", "", name, format.suffixes,
				evring_format_name(i + 1) ? "," : "");
	fputs(help_end, out);
	fclose(out);
	return help;
}

static void note_signal(int number)
{
	stop_signal = number;
}

/* Stop in good order, so that the unfinished output is removed. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = note_signal }, before;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	signal(SIGXFSZ, SIG_IGN);
}

static bool is_of_other_host(const struct evring_event *event)
{
	const char *name = host.name ? evring_event_host(event) : NULL;

	if (!name)
		return false;
	if (strcmp(name, host.name) != 0) {
		/* Reports of loss pass any selection. */
		if (evring_event_class(event))
			host.other = name;
		return true;
	}
	host.found = true;
	return false;
}

static int fail_to_find_host(void)
{
	if (!host.other)
		return cli_error("no selected event names its host; leave out --host");
	return cli_error("no selected event is from the host %s; name another, such as %s",
			 host.name, host.other);
}

static int copy_events(struct evring_reader *reader, struct evring_sink *sink, uint64_t *events)
{
	const struct evring_event *event;
	int result = 0;

	while (!stop_signal && (result = evring_reader_next(reader, &event)) > 0) {
		if (is_of_other_host(event))
			continue;
		result = evring_sink_write(sink, event);
		if (result)
			break;
		if (evring_event_class(event) && ++*events % CLI_PROGRESS_EVENTS == 0)
			cli_progress_show("events so far", *events);
	}
	cli_progress_clear();
	return result;
}

static void warn_of_dropped(const struct evring_sink *sink)
{
	char list[512] = "";
	const char *part;

	for (unsigned int i = 0; (part = evring_sink_dropped(sink, i)); i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s", i ? ", " : "",
			 part);
	if (list[0])
		cli_warn("the output leaves out %s", list);
}

static int convert(struct cli_selection *selection, const char *path, const char *format,
		   unsigned int flags, struct evring_storage_options *storage)
{
	struct evring_sink *sink;
	uint64_t events = 0;
	int status;

	if (evring_reader_is_encrypted(selection->reader) && !(flags & EVRING_SINK_DECRYPT))
		storage->flags |= EVRING_STORAGE_ENCRYPT;
	/* Otherwise a key is only the input's. Nothing but CTF is signed. */
	if (storage->flags & EVRING_STORAGE_ENCRYPT ||
	    (strstr(path, "://") && !strcmp(format, "ctf")))
		storage->key = cli_key;
	catch_signals();
	sink = evring_sink_open(path, format, flags, storage);
	if (!sink && errno == EINVAL)
		cli_usage_error("%s", evring_error());
	if (!sink)
		return cli_fail();
	evring_sink_set_reader(sink, selection->reader);
	if (copy_events(selection->reader, sink, &events) || stop_signal) {
		status = stop_signal ? cli_error("interrupted") : cli_fail();
	} else if (host.name && !host.found && (events || host.other)) {
		status = fail_to_find_host();
	} else if (evring_sink_finish(sink)) {
		status = stop_signal ? cli_error("interrupted") : cli_fail();
	} else {
		cli_selection_warn(selection);
		warn_of_dropped(sink);
		if (strcmp(path, "-"))
			cli_note("converted %s event%s into %s", cli_count(events).text,
				 events == 1 ? "" : "s", path);
		status = CLI_DONE;
	}
	evring_sink_free(sink);
	return status;
}

int cli_convert(int argc, char **argv)
{
	static const struct option options[] = {
		{ "to", required_argument, NULL, 't' },
		{ "format", required_argument, NULL, 't' },
		{ "force", no_argument, NULL, 'f' },
		{ "decrypt", no_argument, NULL, CLI_OPTION_OWN },
		{ "host", required_argument, NULL, 'H' },
		CLI_STORAGE_OPTIONS,
		CLI_SELECTION_OPTIONS,
		{}
	};
	struct evring_storage_options storage = EVRING_STORAGE_DEFAULTS;
	struct cli_selection selection = {};
	const char *help = make_help(), *asked = NULL;
	struct evring_format_info format;
	unsigned int flags = 0;
	int option, status;

	while ((option = cli_getopt(argc, argv, "t:f" CLI_RULE_SHORTS, options, help)) != -1) {
		if (option == 't')
			asked = optarg;
		else if (option == 'f')
			flags |= EVRING_SINK_FORCE;
		else if (option == CLI_OPTION_OWN)
			flags |= EVRING_SINK_DECRYPT;
		else if (option == 'H' && host.name)
			cli_usage_error("give --host only once; convert each host by itself");
		else if (option == 'H')
			host.name = optarg;
		else if (!cli_storage_option(&storage, option, optarg))
			cli_selection_option(&selection, option, optarg);
	}
	if (argc - optind < 2)
		cli_usage_error("convert takes an input and an output");
	if (flags & EVRING_SINK_DECRYPT && storage.flags & EVRING_STORAGE_ENCRYPT)
		cli_usage_error("--decrypt writes plain text; %s",
				"to change the key, give only --encrypt");

	if (evring_format_find(argv[argc - 1], asked, &format))
		cli_usage_error("--to: %s", evring_error());
	selection.name_tasks = format.names_tasks;
	if (format.has_spans)
		status = cli_open_whole(&selection, argv + optind, argc - optind - 1, NULL);
	else
		status = cli_selection_open(&selection, argv + optind, argc - optind - 1);
	if (!status)
		status = convert(&selection, argv[argc - 1], format.name, flags, &storage);
	if (!status && !asked && !strcmp(format.name, "dat"))
		cli_note("that is EventHeader's .dat; for trace-cmd and KernelShark, %s",
			 "give --to trace-cmd");
	cli_selection_close(&selection);
	if (stop_signal && status) {
		signal(stop_signal, SIG_DFL);
		raise(stop_signal);
	}
	return status;
}
