// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Write two traces in the current folder, and time the programs that read them. */
#include "measure.h"

int main(int argc, char **argv)
{
	unsigned long long count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	struct cost text, counter, print, info, tenth, narrow;
	char begin[32], end[32];

	require(count >= 10000, "give a number of events, 10000 or more");
	setvbuf(stdout, NULL, _IOLBF, 0);
	write_traces(count);
	snprintf(begin, sizeof(begin), "%lluns", count / 2 * NS_PER_EVENT);
	snprintf(end, sizeof(end), "%lluns", (count / 2 + 1000) * NS_PER_EVENT);

	printf("%llu events on %d CPUs, to /dev/null; evring has the best of %d runs\n",
	       count, CPU_COUNT, RUNS);
	printf("%-44s %8s %9s %9s\n", "", "CPU s", "peak MiB", "read MiB");
	text = MEASURE("babeltrace2", 1, "babeltrace2", "full");
	print = MEASURE("evring print", RUNS, "evring", "print", "full");
	MEASURE("evring print --json", RUNS, "evring", "print", "--json", "full");
	counter = MEASURE("babeltrace2 -c sink.utils.counter", 1, "babeltrace2", "full", "-c",
			  "sink.utils.counter", "-p", "step=+0");
	info = MEASURE("evring info", RUNS, "evring", "info", "full");
	narrow = MEASURE("evring print, 1000 events from the middle", RUNS, "evring", "print",
			 "--begin", begin, "--end", end, "full");
	tenth = MEASURE("evring print, a tenth of the events", RUNS, "evring", "print", "tenth");

	printf("print is %.1f times as fast as babeltrace2 (the target is 25)\n",
	       text.seconds / print.seconds);
	printf("info is %.1f times as fast as the counter sink (the target is 60)\n",
	       counter.seconds / info.seconds);
	printf("the narrow range read %.1f%% of the trace\n",
	       100.0 * narrow.bytes_read / print.bytes_read);
	printf("ten times the events took %.2f times the memory\n",
	       (double)print.peak_kib / tenth.peak_kib);
	return 0;
}
