// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Add up an integer field over the events of a trace that a rule selects.
 *
 *	cc sum.c $(pkg-config --cflags --libs evring) -o sum
 *	./sum evring.trace Hello:Tick count
 */
#include <inttypes.h>
#include <string.h>
#include <evring/evring.h>

struct tally {
	const char *field;
	uint64_t events, lost;
	int64_t sum;
};

static int add_item(const struct evring_item *item, void *context)
{
	bool is_integer = item->type == EVRING_ITEM_UNSIGNED || item->type == EVRING_ITEM_SIGNED;
	struct tally *tally = context;

	if (is_integer && !strcmp(item->name, tally->field))
		tally->sum = (int64_t)(tally->sum + item->u);
	return 0;
}

static int add_events(struct evring_reader *reader, struct tally *tally)
{
	const struct evring_event *event;
	int result;

	while ((result = evring_reader_next(reader, &event)) > 0) {
		/* An event without a class reports loss, whatever the rules select. */
		if (!evring_event_class(event)) {
			for (enum evring_loss cause = 0; evring_loss_name(cause); cause++)
				tally->lost += evring_event_lost(event, cause);
			continue;
		}
		tally->events++;
		result = evring_event_walk(event, add_item, tally);
		if (result)
			break;
	}
	return result;
}

int main(int argc, char **argv)
{
	struct evring_reader *reader;
	struct evring_rules *rules;
	struct tally tally = { 0 };
	bool failed;

	if (argc != 4) {
		fputs("usage: sum TRACE RULE FIELD\n", stderr);
		return 2;
	}
	tally.field = argv[3];
	reader = evring_reader_new();
	rules = evring_rules_new();
	failed = !reader || !rules || evring_rules_add(rules, argv[2]) < 0 ||
		 evring_reader_add(reader, argv[1]) || evring_reader_set_rules(reader, rules) ||
		 add_events(reader, &tally);
	if (failed)
		fprintf(stderr, "sum: %s\n", evring_error());
	else
		printf("events=%" PRIu64 " sum=%" PRId64 " lost=%" PRIu64 "\n", tally.events,
		       tally.sum, tally.lost);
	evring_reader_free(reader);
	evring_rules_free(rules);
	return failed;
}
