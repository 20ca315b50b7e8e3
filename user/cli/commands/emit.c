// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring emit: a script's own events, into the running recordings. */
#include <ctype.h>
#include <string.h>
#include "args/field.h"
#include "args/options.h"
#include "args/rules.h"
#include "args/selection.h"
#include "args/units.h"
#include "commands/commands.h"
#include "ui/figures.h"
#include "ui/message.h"

static const char help[] =
	"usage: evring emit [OPTION...] PROVIDER:EVENT [NAME[:TYPE]=VALUE...]\n"
	"       evring emit --from TRACE\n\n"
	"Write an event to each running recording whose rules select it.\n\n"
	"A value is a number or a bool if it is spelled plainly as one (3, -2, 0x1f, 1.5,\n"
	"true), and else text (007, 1.10). TYPE is one of u8 to u64, s8 to s64, x8 to x64,\n"
	"f32, f64, bool, errno, pid, time, port, ip, uuid, str, json, xml and bytes.\n\n"
	"      --level LEVEL    critical, error, warning, info (the default), verbose\n"
	"      --keyword MASK   default 0\n"
	"      --start ID       start an activity; ID is a name, a number or a UUID\n"
	"      --stop ID        stop it\n"
	"      --activity ID    the event belongs to this activity\n"
	"      --related ID     that activity's parent\n"
	"      --opcode OPCODE  a name such as send or receive, or a number\n"
	"      --from TRACE     write all events of a trace of any format, or of - (stdin)\n"
	"  -q, --quiet          no note if no recording selects an event\n";

enum {
	OPTION_START = CLI_OPTION_OWN,
	OPTION_STOP,
	OPTION_ACTIVITY,
	OPTION_RELATED,
	OPTION_OPCODE,
	OPTION_FROM,
};

static const struct option options[] = {
	{ "level", required_argument, NULL, CLI_OPTION_LEVEL },
	{ "keyword", required_argument, NULL, CLI_OPTION_KEYWORD },
	{ "start", required_argument, NULL, OPTION_START },
	{ "stop", required_argument, NULL, OPTION_STOP },
	{ "activity", required_argument, NULL, OPTION_ACTIVITY },
	{ "related", required_argument, NULL, OPTION_RELATED },
	{ "opcode", required_argument, NULL, OPTION_OPCODE },
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "quiet", no_argument, NULL, 'q' },
	{}
};

struct request {
	char *from;
	bool quiet;
	bool described;		/* an option has set one of the rest */
	bool has_opcode, has_id, has_related;
	uint8_t level, opcode;
	uint64_t keyword;
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE], related[EVENTHEADER_ACTIVITY_ID_SIZE];
};

static uint8_t parse_opcode(const char *text)
{
	static const char *const names[] = {
		"info", "start", "stop", "collection_start", "collection_stop", "extension",
		"reply", "resume", "suspend", "send",
	};

	if (isdigit((unsigned char)*text))
		return cli_parse_number("--opcode", text, 0, UINT8_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(text, names[i]))
			return i;
	if (strcasecmp(text, "receive") != 0)
		cli_usage_error("--opcode: '%s' is not an opcode; use info, start, stop, send, "
				"receive, reply, suspend, resume or a number", text);
	return EVENTHEADER_OPCODE_RECEIVE;
}

static void set_opcode(struct request *request, uint8_t opcode)
{
	if (request->has_opcode && opcode != request->opcode)
		cli_usage_error("an event has one opcode; give --start, --stop or --opcode");
	request->has_opcode = true;
	request->opcode = opcode;
}

static void set_id(struct request *request, const char *option, const char *text)
{
	if (request->has_id)
		cli_usage_error("an event has one activity; give one of --start, --stop and "
				"--activity, and name a parent with --related");
	request->has_id = true;
	cli_parse_activity(option, text, request->id);
}

static void describe(struct request *request, int option, const char *text)
{
	request->described = true;
	switch (option) {
	case CLI_OPTION_LEVEL:
		request->level = cli_parse_level("--level", text);
		break;
	case CLI_OPTION_KEYWORD:
		request->keyword = cli_parse_number("--keyword", text, 0, UINT64_MAX);
		break;
	case OPTION_START:
		set_opcode(request, EVENTHEADER_OPCODE_START);
		set_id(request, "--start", text);
		break;
	case OPTION_STOP:
		set_opcode(request, EVENTHEADER_OPCODE_STOP);
		set_id(request, "--stop", text);
		break;
	case OPTION_ACTIVITY:
		set_id(request, "--activity", text);
		break;
	case OPTION_RELATED:
		request->has_related = true;
		cli_parse_activity("--related", text, request->related);
		break;
	default:
		set_opcode(request, parse_opcode(text));
	}
}

static struct evring_mark *build_mark(const struct request *request, char **words)
{
	char *colon = *words ? strchr(*words, ':') : NULL;
	struct evring_mark *mark;

	if (!colon || memchr(*words, '=', colon - *words))
		cli_usage_error("name the event first, as PROVIDER:EVENT; such as Test:Step n=3");
	*colon = '\0';
	mark = evring_mark_new(*words, colon + 1, request->level, request->keyword);
	*colon = ':';
	if (!mark || evring_mark_set_activity(mark, request->opcode,
					      request->has_id ? request->id : NULL,
					      request->has_related ? request->related : NULL))
		cli_usage_error("%s", evring_error());
	while (*++words)
		cli_add_field(mark, *words);
	return mark;
}

static int emit_one(const struct request *request, char **words)
{
	struct evring_mark *mark = build_mark(request, words);
	struct evring_emitter *emitter = evring_emitter_new();
	int selected = emitter ? evring_emitter_write(emitter, mark) : -1;

	if (!selected && !request->quiet)
		cli_note("no recording selects '%s', so it is not recorded", *words);
	evring_emitter_free(emitter);
	evring_mark_free(mark);
	return selected < 0 ? cli_fail() : CLI_DONE;
}

struct counts {
	uint64_t selected, unselected, lost;
};

static int emit_event(struct evring_emitter *emitter, const struct evring_event *event,
		      struct counts *tally)
{
	static uint8_t buffer[EVRING_MAX_EMIT];
	const struct evring_class *class = evring_event_class(event);
	int result;

	for (enum evring_loss cause = 0; !class && evring_loss_name(cause); cause++)
		tally->lost += evring_event_lost(event, cause);
	if (!class)
		return 0;
	/* An event that does not fit is refused by its size alone. */
	result = evring_emitter_write_raw(emitter, evring_class_tracepoint(class), buffer,
					  evring_event_encode(event, buffer, sizeof(buffer)));
	tally->selected += result > 0;
	tally->unselected += !result;
	return result;
}

static int emit_all(const struct request *request, struct cli_selection *selection,
		    struct evring_emitter *emitter)
{
	const struct evring_event *event;
	struct counts tally = {};
	int got;

	while ((got = evring_reader_next(selection->reader, &event)))
		if (got < 0 || emit_event(emitter, event, &tally) < 0)
			cli_selection_fail(selection);
	cli_selection_warn(selection);
	if (tally.lost)
		cli_warn("%s had lost %s event%s, which the recordings do not count", request->from,
			 cli_count(tally.lost).text, tally.lost == 1 ? "" : "s");
	if (tally.unselected && !request->quiet)
		cli_note("no recording selects %s of the %s events, so they are not recorded",
			 cli_count(tally.unselected).text,
			 cli_count(tally.selected + tally.unselected).text);
	return selection->errors ? CLI_FAILED : CLI_DONE;
}

static int emit_from(const struct request *request)
{
	struct cli_selection selection = {};
	int status = cli_selection_open(&selection, &request->from, 1);

	if (!status) {
		struct evring_emitter *emitter = evring_emitter_new();

		status = emitter ? emit_all(request, &selection, emitter) : cli_fail();
		evring_emitter_free(emitter);
	}
	cli_selection_close(&selection);
	return status;
}

int cli_emit(int argc, char **argv)
{
	struct request request = { .level = EVRING_INFO };
	int option;

	while ((option = cli_getopt(argc, argv, "q", options, help)) != -1) {
		if (option == 'q')
			request.quiet = true;
		else if (option != OPTION_FROM)
			describe(&request, option, optarg);
		else if (request.from)
			cli_usage_error("--from takes one trace; run emit once for each");
		else
			request.from = optarg;
	}
	if (!request.from)
		return emit_one(&request, argv + optind);
	if (request.described || optind < argc)
		cli_usage_error("--from takes one trace and writes its events as they are; leave "
				"out the other arguments");
	return emit_from(&request);
}
