// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring list: the classes that can be recorded. */
#include <inttypes.h>
#include <stdlib.h>
#include "args/options.h"
#include "args/rules.h"
#include "commands/commands.h"
#include "ui/message.h"

static const char help[] =
	"usage: evring list [RULE...]\n\n"
	"Show the events that can be recorded now, or those that the rules select, each\n"
	"with its level, keyword and fields. A RULE is as for 'evring record -e'.\n"
	"Functions and system calls are shown only for a rule such as 'func:null_*',\n"
	"'func:null_blk:*' or syscall.\n\n"
	"      --types FILE     a module's .ko file, if it has no BTF and is not found\n";

static const struct option options[] = {
	{ "types", required_argument, NULL, CLI_OPTION_OWN },
	{}
};

static const struct evring_class *class_at(void *catalog, unsigned int index)
{
	return evring_catalog_class(catalog, index);
}

static bool is_selected(const struct cli_rules *rules, const struct evring_class *class)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (evring_rules_match(rules->list, i, class))
			return true;
	return !rules->count;
}

static int show(const struct evring_class *class)
{
	char *fields = evring_class_describe(class);

	if (!fields)
		return cli_fail();
	cli_put_class(class, stdout);
	if (evring_class_module(class)) {
		fputs(" module=", stdout);
		evring_put_text(evring_class_module(class), stdout);
	}
	printf(" level=%s keyword=0x%" PRIx64 "%s%s\n",
	       evring_level_name(evring_class_header(class).level), evring_class_keyword(class),
	       *fields ? " " : "", fields);
	free(fields);
	return CLI_DONE;
}

int cli_list(int argc, char **argv)
{
	const struct evring_class *class;
	struct evring_catalog *catalog;
	struct cli_rules rules = {};
	int status = CLI_DONE;

	while (cli_getopt(argc, argv, "", options, help) != -1) {
		rules.list = rules.list ?: evring_rules_new();
		if (!rules.list || evring_rules_add_types(rules.list, optarg))
			cli_usage_error("%s", evring_error());
	}
	for (int i = optind; i < argc; i++)
		cli_rules_option(&rules, 'e', argv[i]);
	catalog = evring_catalog_new(rules.count ? rules.list : NULL);
	if (!catalog)
		status = cli_fail();
	for (unsigned int i = 0; !status && (class = evring_catalog_class(catalog, i)); i++)
		if (is_selected(&rules, class))
			status = show(class);

	if (!status && rules.count &&
	    cli_rules_warn(rules.list, "matches no event", false, class_at, catalog))
		status = CLI_FAILED;
	evring_catalog_free(catalog);
	cli_rules_free(&rules);
	return status;
}
