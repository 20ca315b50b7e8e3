// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time the writer and the reader of each format beside babeltrace2, which only counts events. */
#include "measure.h"

static struct cost counter;

static void compare(struct cost full, struct cost tenth)
{
	printf("    %.1f times as fast as the counter; %.2f times the memory of a tenth\n",
	       counter.seconds / full.seconds, (double)full.peak_kib / (double)tenth.peak_kib);
}

#define RUN(...) run((const char *const[]){ __VA_ARGS__, NULL })

static void measure_format(const char *format)
{
	struct cost tenth = RUN("evring", "convert", "--to", format, "tenth", "small");
	char label[64];

	snprintf(label, sizeof(label), "write %s", format);
	compare(MEASURE(label, RUNS, "evring", "convert", "-f", "--to", format, "full", "large"),
		tenth);
	if (!strstr("csv parquet perfetto", format) || !strcmp(format, "perf")) {
		snprintf(label, sizeof(label), "read %s", format);
		tenth = RUN("evring", "info", "small");
		compare(MEASURE(label, RUNS, "evring", "info", "large"), tenth);
	}
	RUN("rm", "-r", "small", "large");
}

int main(int argc, char **argv)
{
	unsigned long long count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	const char *format;

	require(count >= 10000, "give a number of events, 10000 or more");
	setvbuf(stdout, NULL, _IOLBF, 0);
	write_traces(count);
	printf("%llu events, to files; the best of %d runs\n", count, RUNS);
	printf("%-44s %8s %9s %9s\n", "", "CPU s", "peak MiB", "read MiB");
	counter = MEASURE("babeltrace2 -c sink.utils.counter", RUNS, "babeltrace2", "full", "-c",
			  "sink.utils.counter", "-p", "step=+0");
	for (unsigned int i = 0; (format = evring_format_name(i)); i++)
		if (strcmp(format, "folded") != 0)
			measure_format(format);
	return 0;
}
