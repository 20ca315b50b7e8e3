// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From options to a recorder. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include "args/plan.h"
#include "args/rules.h"
#include "args/units.h"
#include "ui/message.h"
#include "ui/process.h"
#include "ui/progress.h"

static const struct {
	const char *name;
	uint32_t bits;
} contexts[] = {
	{ "none", 0 },
	{ "tid", EVRING_CONTEXT_TID },
	{ "pid", EVRING_CONTEXT_PID },
	{ "comm", EVRING_CONTEXT_COMM },
	{ "irq", EVRING_CONTEXT_IRQ },
	{ "preempt", EVRING_CONTEXT_PREEMPT },
	{ "stack", EVRING_CONTEXT_STACK },
};

static uint32_t parse_context_name(const char *name)
{
	struct cli_nearest nearest = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		if (!strcasecmp(name, contexts[i].name))
			return contexts[i].bits;
		cli_nearest_offer(&nearest, contexts[i].name);
	}
	cli_usage_error("--context has no field '%s'%s", name, cli_nearest_hint(&nearest, ""));
}

static uint32_t parse_context(const char *text)
{
	char *list = strdupa(text), *rest;
	bool none = false, any = false;
	uint32_t context = 0;

	for (char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		uint32_t bits = parse_context_name(name);

		context |= bits;
		none |= !bits;
		any = true;
	}
	if (!any || (none && context))
		cli_usage_error("--context takes a list of fields, or 'none' alone");
	return context;
}

void cli_plan_init(struct cli_plan *plan)
{
	*plan = (struct cli_plan){ .nr_channels = 1 };
	plan->channels[0].options = (struct evring_channel_options)EVRING_CHANNEL_DEFAULTS;
}

static uint32_t parse_mode(const char *text)
{
	if (!strcasecmp(text, "overwrite"))
		return EVRING_CHANNEL_OVERWRITE;
	if (strcasecmp(text, "discard") != 0)
		cli_usage_error("--mode is discard or overwrite, not '%s'", text);
	return 0;
}

/* If nothing came before it, this names the first channel. */
static void add_channel(struct cli_plan *plan, const char *name)
{
	struct evring_channel_options options = EVRING_CHANNEL_DEFAULTS;

	if (plan->touched && plan->nr_channels++ == EVRING_MAX_CHANNELS)
		cli_usage_error("a recording has at most %d channels; join some",
				EVRING_MAX_CHANNELS);
	options.name = name;
	plan->channels[plan->nr_channels - 1].options = options;
}

static void add_pids(void *data, uint32_t low, uint32_t high)
{
	struct cli_plan *plan = data;

	plan->pids = reallocarray(plan->pids, plan->nr_pids + 1, sizeof(*plan->pids));
	if (!plan->pids)
		exit(cli_error("out of memory"));
	plan->pids[plan->nr_pids++] = (struct evring_pid_range){ low, high };
}

static void add_fetch(struct cli_rules *rules, const char *list)
{
	char *copy = strdupa(list), *text;

	if (!rules->count)
		cli_usage_error("--fetch adds to the -e before it; write -e func:NAME first");
	while ((text = strsep(&copy, ",")))
		if (evring_rules_add_fetch(rules->list, rules->last, rules->count - rules->last,
					   text))
			cli_usage_error("%s", evring_error());
}

/* Those that apply to all channels. */
static bool take_common_option(struct cli_plan *plan, int option, const char *argument)
{
	switch (option) {
	case CLI_OPTION_PID:
		cli_each_range("--pid", argument, add_pids, plan);
		return true;
	case CLI_OPTION_FOLLOW:
		plan->follows = true;
		return true;
	case CLI_OPTION_TYPES:
		if (plan->nr_type_files == CLI_MAX_TYPE_FILES)
			cli_usage_error("--types can be given at most %d times",
					CLI_MAX_TYPE_FILES);
		plan->type_files[plan->nr_type_files++] = argument;
		return true;
	case CLI_OPTION_CPU:
		return cli_rules_option(&plan->channels[0].rules, option, argument);
	case CLI_OPTION_DURATION:
		plan->duration = cli_parse_duration("--duration", argument);
		if (!plan->duration)
			cli_usage_error("--duration cannot be 0; without it, Ctrl-C stops");
		return true;
	default:
		return false;
	}
}

bool cli_plan_option(struct cli_plan *plan, int option, const char *argument)
{
	struct cli_channel *channel = &plan->channels[plan->nr_channels - 1];

	if (take_common_option(plan, option, argument))
		return true;
	if (option == CLI_OPTION_CHANNEL)
		add_channel(plan, argument);
	plan->touched = true;

	switch (option) {
	case CLI_OPTION_CHANNEL:
		return true;
	case CLI_OPTION_FETCH:
		add_fetch(&channel->rules, argument);
		return true;
	case CLI_OPTION_MODE:
		channel->options.flags = parse_mode(argument);
		return true;
	case 'b':
		channel->options.buffer_size = cli_parse_nonzero_size("--buffer-size", argument);
		return true;
	case CLI_OPTION_PACKET_SIZE:
		channel->options.packet_size = cli_parse_nonzero_size("--packet-size", argument);
		return true;
	case CLI_OPTION_CONTEXT:
		channel->options.context = parse_context(argument);
		return true;
	default:
		return cli_rules_option(&channel->rules, option, argument);
	}
}

/* Each ring takes two descriptors. The limit is inherited, so raise it only as needed. */
static void make_room_for_descriptors(const struct cli_plan *plan)
{
	rlim_t wanted = 2UL * plan->nr_channels * sysconf(_SC_NPROCESSORS_CONF) + 256;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < wanted)
		cli_raise_file_limit();
}

static const struct evring_class *catalog_class(void *catalog, unsigned int index)
{
	return evring_catalog_class(catalog, index);
}

static void finish_channel(struct cli_plan *plan, struct cli_channel *channel)
{
	struct evring_catalog *catalog;

	if (!channel->rules.count && plan->nr_channels == 1)
		cli_usage_error("nothing to record; give -e RULE ('evring list' shows the events)");
	if (!channel->rules.count && !channel->options.name)
		cli_usage_error("put -b, --context and --mode after the --channel they belong to");
	if (!channel->rules.count)
		cli_usage_error("channel '%s' has no rule; give its -e after its --channel",
				channel->options.name);
	for (unsigned int i = 0; i < plan->nr_type_files; i++)
		if (evring_rules_add_types(channel->rules.list, plan->type_files[i]))
			cli_usage_error("%s", evring_error());
	/* Whatever keeps the catalog from being made will be reported at the start. */
	catalog = channel->rules.filtered ? evring_catalog_new(channel->rules.list) : NULL;
	if (catalog && evring_rules_check(channel->rules.list, catalog_class, catalog))
		cli_usage_error("%s", evring_error());
	evring_catalog_free(catalog);
	cli_rules_finish(&channel->rules, &plan->channels[0].rules);
}

static int configure(struct cli_plan *plan, struct evring_recorder *recorder)
{
	unsigned int flags = plan->follows ? EVRING_FOLLOW_CHILDREN : 0;

	for (unsigned int i = 0; i < plan->nr_channels; i++) {
		struct cli_channel *channel = &plan->channels[i];
		int error = evring_recorder_add_channel(recorder, &channel->options,
							channel->rules.list);

		if (error)
			return error;
	}
	if (plan->nr_pids)
		return evring_recorder_follow(recorder, plan->pids, plan->nr_pids, flags);
	if (plan->follows)
		return evring_recorder_follow(recorder, NULL, 0, flags | EVRING_FOLLOW_SPAWNED);
	return 0;
}

struct evring_recorder *cli_plan_recorder(struct cli_plan *plan, int argc, char **argv)
{
	struct evring_recorder *recorder;
	int error;

	for (unsigned int i = 0; i < plan->nr_channels; i++)
		finish_channel(plan, &plan->channels[i]);
	plan->command = optind < argc ? argv + optind : NULL;
	if (plan->follows && !plan->command && !plan->nr_pids)
		cli_usage_error("--follow needs a task to start from; give -- COMMAND, or --pid");
	make_room_for_descriptors(plan);

	recorder = evring_recorder_new();
	error = recorder ? configure(plan, recorder) : -errno;
	if (error == -EINVAL)
		cli_usage_error("%s", evring_error());
	if (!error)
		return recorder;
	cli_fail();
	evring_recorder_free(recorder);
	return NULL;
}

static const struct evring_class *recorded_class(void *recorder, unsigned int index)
{
	return evring_recorder_class(recorder, index);
}

/* The classes that were recorded, whose modules may be gone, then those there are now. */
struct known_classes {
	const struct evring_recorder *recorder;
	unsigned int nr_recorded;
	const struct evring_rules *rules;
	struct evring_catalog *catalog;
};

/* Names will do, but those of calls are listed only for a rule that asks for some. */
static struct evring_catalog *list_names(const struct evring_rules *rules)
{
	struct evring_rules *calls = evring_rules_new();
	struct evring_catalog *catalog;
	const char *pattern;

	for (unsigned int i = 0; calls && (pattern = evring_rules_pattern(rules, i)); i++)
		if (cli_rule_is_for(pattern, "func") || cli_rule_is_for(pattern, "syscall"))
			evring_rules_add(calls, pattern);
	catalog = evring_catalog_new(calls);
	evring_rules_free(calls);
	return catalog;
}

/* The catalog takes time, and only a rule that matches nothing gets as far as that. */
static const struct evring_class *known_class(void *from, unsigned int index)
{
	struct known_classes *known = from;

	if (index < known->nr_recorded)
		return evring_recorder_class(known->recorder, index);
	if (!known->catalog)
		known->catalog = list_names(known->rules);
	return known->catalog ? evring_catalog_class(known->catalog, index - known->nr_recorded) :
				NULL;
}

void cli_plan_warn(const struct cli_plan *plan, const struct evring_recorder *recorder,
		   bool stopped)
{
	struct known_classes known = { .recorder = recorder };
	bool filtered = plan->nr_pids || plan->follows;

	for (size_t i = 0; !stopped && i < plan->nr_pids; i++) {
		pid_t pid = (pid_t)plan->pids[i].first;

		if (pid && plan->pids[i].last == plan->pids[i].first && kill(pid, 0) &&
		    errno == ESRCH)
			cli_warn("--pid %d is no process or thread; see ps", pid);
	}
	for (unsigned int i = 0; evring_recorder_warning(recorder, i); i++)
		cli_warn("%s", evring_recorder_warning(recorder, i));
	while (evring_recorder_class(recorder, known.nr_recorded))
		known.nr_recorded++;
	for (unsigned int i = 0; i < plan->nr_channels; i++) {
		const struct evring_rules *rules = plan->channels[i].rules.list;

		filtered |= plan->channels[i].rules.filtered;
		known.rules = rules;
		cli_rules_warn(rules, stopped ? "never matched an event" : "matches no event yet",
			       !stopped, known_class, &known);
		evring_catalog_free(known.catalog);
		known.catalog = NULL;
		/* Modules may have come since the filters were checked. */
		if (stopped && evring_rules_check(rules, recorded_class, (void *)recorder))
			cli_warn("%s", evring_error());
	}
	if (stopped && filtered && known.nr_recorded && !evring_recorder_events(recorder) &&
	    !cli_total_lost(recorder))
		cli_note("no event came, or none passed --filter, --pid, --follow and --cpu");
}

void cli_plan_free(struct cli_plan *plan)
{
	for (unsigned int i = 0; i < plan->nr_channels; i++)
		cli_rules_free(&plan->channels[i].rules);
	free(plan->pids);
}
