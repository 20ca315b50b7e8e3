// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include "args/plan.h"
#include "run/loss_report.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/progress.h"

#define MAX_CLASSES_SHOWN 10

static void suggest_size(const char *option, uint64_t size, uint64_t limit)
{
	size = MIN(size * 4, limit);
	fprintf(stderr, "try %s %" PRIu64 "%c", option, size >> (size < 1 << 20 ? 10 : 20),
		size < 1 << 20 ? 'K' : 'M');
}

static void explain_cause(enum evring_loss cause, const struct cli_plan *plan)
{
	uint64_t buffer = UINT64_MAX, packet = UINT64_MAX;

	for (unsigned int i = 0; i < plan->nr_channels; i++) {
		buffer = MIN(buffer, plan->channels[i].options.buffer_size);
		packet = MIN(packet, plan->channels[i].options.packet_size);
	}
	switch (cause) {
	case EVRING_LOSS_FULL:
		fputs("the buffer had no room; ", stderr);
		suggest_size("--buffer-size", buffer, EVRING_MAX_RING_SIZE);
		fputs(", or narrower rules", stderr);
		break;
	case EVRING_LOSS_OVERWRITTEN:
		fputs("newer events took their place; for a longer history, ", stderr);
		suggest_size("--buffer-size", buffer, EVRING_MAX_RING_SIZE);
		break;
	case EVRING_LOSS_TOO_BIG:
		fputs("larger than a packet, or a count above 65535; ", stderr);
		suggest_size("--packet-size", packet, EVRING_MAX_PACKET_SIZE);
		if (packet * 4 * EVRING_MIN_PACKETS > buffer)
			fputs(" and a larger --buffer-size", stderr);
		break;
	case EVRING_LOSS_CONTEXT:
		fputs("came where RCU was not watching, nested too deep, or were missed by a "
		      "probe; move the call site, trace fewer functions, or raise a kretprobe's "
		      "maxactive", stderr);
		break;
	case EVRING_LOSS_FROZEN:
		fputs("came while a snapshot was being saved; try a faster --output", stderr);
		break;
	case EVRING_LOSS_IO:
		fputs("could not be stored; make room, or try another --output", stderr);
		break;
	case EVRING_LOSS_NETWORK:
		fputs("did not reach the relay; check it and the network", stderr);
		break;
	case EVRING_LOSS_DELETED:
		fputs("their pieces made way for newer ones; raise --max-size, or --compress",
		      stderr);
		break;
	}
}

/* All classes of one name, such as a function's calls and its returns. */
struct loser {
	const struct evring_class *class;
	uint64_t lost;
	unsigned int causes;		/* a bit for each */
};

static int by_name(const void *left, const void *right)
{
	const struct loser *a = left, *b = right;

	return strcmp(evring_class_provider(a->class), evring_class_provider(b->class)) ?:
	       strcmp(evring_class_name(a->class), evring_class_name(b->class));
}

static int by_loss(const void *left, const void *right)
{
	const struct loser *a = left, *b = right;

	return a->lost != b->lost ? (a->lost < b->lost) * 2 - 1 : by_name(a, b);
}

static void show_loser(const struct loser *loser)
{
	const char *separator = " (";

	fprintf(stderr, "  %13s  ", cli_count(loser->lost).text);
	cli_put_class(loser->class, stderr);
	for (enum evring_loss cause = 0; evring_loss_name(cause); cause++) {
		if (loser->causes >> cause & 1) {
			fprintf(stderr, "%s%s", separator, evring_loss_name(cause));
			separator = ", ";
		}
	}
	fputs(")\n", stderr);
}

/* @losers has room for each class. Return how many there are, the worst first. */
static unsigned int find_losers(const struct evring_recorder *recorder, struct loser *losers,
				unsigned int nr_classes)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < nr_classes; i++) {
		losers[i].class = evring_recorder_class(recorder, i);
		for (enum evring_loss cause = 0; evring_loss_name(cause); cause++) {
			uint64_t lost = evring_recorder_class_lost(recorder, i, cause);

			losers[i].lost += lost;
			losers[i].causes |= !!lost << cause;
		}
	}
	qsort(losers, nr_classes, sizeof(*losers), by_name);
	for (unsigned int i = 0; i < nr_classes; i++) {
		if (count && !by_name(&losers[count - 1], &losers[i])) {
			losers[count - 1].lost += losers[i].lost;
			losers[count - 1].causes |= losers[i].causes;
		} else if (losers[i].lost) {
			losers[count++] = losers[i];
		}
	}
	qsort(losers, count, sizeof(*losers), by_loss);
	return count;
}

static void explain_classes(const struct evring_recorder *recorder)
{
	unsigned int nr_classes = 0, count;
	struct loser *losers;

	while (evring_recorder_class(recorder, nr_classes))
		nr_classes++;
	losers = calloc(nr_classes + 1, sizeof(*losers));
	count = losers ? find_losers(recorder, losers, nr_classes) : 0;
	if (count)
		cli_note("lost, by event:");
	for (unsigned int i = 0; i < MIN(count, MAX_CLASSES_SHOWN); i++)
		show_loser(&losers[i]);
	if (count > MAX_CLASSES_SHOWN)
		fprintf(stderr, "  and %u more kinds\n", count - MAX_CLASSES_SHOWN);
	free(losers);
}

void cli_explain_loss(const struct evring_recorder *recorder, const struct cli_plan *plan)
{
	if (!cli_total_lost(recorder))
		return;
	cli_note("lost, by cause:");
	for (enum evring_loss cause = 0; evring_loss_name(cause); cause++) {
		uint64_t lost = evring_recorder_lost(recorder, cause);

		if (!lost)
			continue;
		fprintf(stderr, "  %13s  %s: ", cli_count(lost).text, evring_loss_name(cause));
		explain_cause(cause, plan);
		fputc('\n', stderr);
	}
	explain_classes(recorder);
}
