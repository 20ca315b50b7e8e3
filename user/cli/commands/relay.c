// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring relay: store what other machines record. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <systemd/sd-daemon.h>
#include "args/options.h"
#include "args/rules.h"
#include "args/units.h"
#include "commands/commands.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

#define DEFAULT_FOLDER	"evring.relay"
#define MAX_URLS	8
#define MIN_PERIOD	(100 * NS_PER_MS)

static const char help[] =
	"usage: evring relay [--listen URL]... [-o DIR] [OPTION...]\n\n"
	"Store what 'evring record -o URL' or 'evring convert IN URL' sends, as one trace\n"
	"under DIR for each recording, until Ctrl-C. 'evring print DIR' merges them.\n\n"
	"  -l, --listen URL     tcp://ADDRESS:PORT or udp://ADDRESS:PORT; by default both,\n"
	"                       on 127.0.0.1:7346. Port 0 picks a free one\n"
	"  -o, --output DIR     default " DEFAULT_FOLDER "\n"
	"      --key-file FILE  take only senders that have this key\n"
	"      --insecure       listen beyond loopback with no key\n"
	"      --max-size SIZE  of one trace; what comes after is counted as lost\n"
	"      --keep-free SIZE\n"
	"                       store nothing once the disk has only this much left,\n"
	"                       such as 500M; default 1G, or a twentieth of a disk\n"
	"                       smaller than 20G\n"
	"      --parquet DIR    also keep tables for DuckDB and Trino there; relays can\n"
	"                       share one\n"
	"      --parquet-period TIME\n"
	"                       how often to add what a growing trace has; default 1m\n"
	"      --decrypt        put encrypted traces in them too, as plain text\n"
	"      --print          also print events as their packets come\n"
	"      --json           likewise, as one JSON object a line\n";

enum {
	OPTION_INSECURE = CLI_OPTION_OWN,
	OPTION_MAX_SIZE,
	OPTION_KEEP_FREE,
	OPTION_PARQUET,
	OPTION_PARQUET_PERIOD,
	OPTION_DECRYPT,
	OPTION_PRINT,
	OPTION_JSON,
};

static const struct option options[] = {
	{ "listen", required_argument, NULL, 'l' },
	{ "output", required_argument, NULL, 'o' },
	CLI_KEY_OPTION,
	{ "insecure", no_argument, NULL, OPTION_INSECURE },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "keep-free", required_argument, NULL, OPTION_KEEP_FREE },
	{ "parquet", required_argument, NULL, OPTION_PARQUET },
	{ "parquet-period", required_argument, NULL, OPTION_PARQUET_PERIOD },
	{ "decrypt", no_argument, NULL, OPTION_DECRYPT },
	{ "print", no_argument, NULL, OPTION_PRINT },
	{ "json", no_argument, NULL, OPTION_JSON },
	{}
};

struct request {
	struct evring_relay_options options;
	const char *path, *urls[MAX_URLS];
	unsigned int nr_urls;
};

/* Unlike cli_note(), this holds none of stdio's locks, so a stalled stderr cannot stop exit(). */
static void report(const char *text, void *context)
{
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	(void)context;
	if (!out)
		return;
	fputs("evring: ", out);
	evring_put_text(text, out);
	fputc('\n', out);
	if (fclose(out))
		size = 0;
	for (size_t at = 0; at < size;) {
		ssize_t done = write(STDERR_FILENO, line + at, size - at);

		if (done < 0)
			break;
		at += done;
	}
	free(line);
}

static void take_option(struct request *request, int option)
{
	struct evring_relay_options *relay = &request->options;

	switch (option) {
	case 'l':
		if (request->nr_urls == MAX_URLS)
			cli_usage_error("a relay listens on at most %d addresses", MAX_URLS);
		request->urls[request->nr_urls++] = optarg;
		break;
	case 'o':
		request->path = optarg;
		break;
	case OPTION_INSECURE:
		relay->flags |= EVRING_RELAY_INSECURE;
		break;
	case OPTION_MAX_SIZE:
		relay->max_size = cli_parse_nonzero_size("--max-size", optarg);
		break;
	case OPTION_KEEP_FREE:
		relay->keep_free = cli_parse_size("--keep-free", optarg);
		break;
	case OPTION_PARQUET:
		relay->parquet = optarg;
		break;
	case OPTION_PARQUET_PERIOD:
		relay->parquet_ns = cli_parse_duration("--parquet-period", optarg);
		if (relay->parquet_ns < MIN_PERIOD)
			cli_usage_error("--parquet-period is at least 100ms, not '%s'", optarg);
		break;
	case OPTION_DECRYPT:
		relay->flags |= EVRING_RELAY_DECRYPT;
		break;
	case OPTION_JSON:
		relay->print_flags = EVRING_PRINT_JSON;
		relay->print = stdout;
		break;
	case OPTION_PRINT:
		relay->print = stdout;
		break;
	}
}

static int serve(struct evring_relay *relay, struct request *request)
{
	sigset_t set;
	int signals;

	sigemptyset(&set);
	signals = cli_catch_signals(&set, NULL);
	if (signals < 0)
		return CLI_FAILED;
	cli_raise_file_limit();
	for (unsigned int i = 0; i < request->nr_urls; i++) {
		request->urls[i] = evring_relay_listen(relay, request->urls[i]);
		if (!request->urls[i] && errno == EINVAL)
			cli_usage_error("%s", evring_error());
		if (!request->urls[i])
			return cli_fail();
	}
	if (evring_relay_open(relay, request->path))
		return cli_fail();
	for (unsigned int i = 0; i < request->nr_urls; i++)
		cli_note("listening on %s", request->urls[i]);
	cli_note("storing under %s; Ctrl-C stops", request->path);
	sd_notify(true, "READY=1");
	return evring_relay_run(relay, signals) ? cli_fail() : CLI_DONE;
}

int cli_relay(int argc, char **argv)
{
	struct request request = { .options = EVRING_RELAY_DEFAULTS, .path = DEFAULT_FOLDER };
	struct evring_relay *relay;
	int option, status;

	request.options.report = report;
	request.options.print_flags = cli_color(stdout) ? EVRING_PRINT_COLOR : 0;
	while ((option = cli_getopt(argc, argv, "l:o:", options, help)) != -1)
		take_option(&request, option);
	if (optind < argc)
		cli_usage_error("relay takes no '%s'; put --listen or -o before it", argv[optind]);
	if (!request.options.parquet &&
	    (request.options.parquet_ns || request.options.flags & EVRING_RELAY_DECRYPT))
		cli_usage_error("--decrypt and --parquet-period need --parquet DIR");
	if (!request.nr_urls) {
		request.urls[request.nr_urls++] = "tcp://127.0.0.1";
		request.urls[request.nr_urls++] = "udp://127.0.0.1";
	}
	request.options.key = cli_key;
	relay = evring_relay_new(&request.options);
	status = relay ? serve(relay, &request) : cli_fail();
	evring_relay_free(relay);
	return status;
}
