// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time the writing of Parquet beside that of JSON. */
#include <ftw.h>
#include "measure.h"

static uint64_t total_size;

static int add_size(const char *path, const struct stat *status, int type)
{
	(void)path;
	total_size += type == FTW_F ? status->st_size : 0;
	return 0;
}

int main(int argc, char **argv)
{
	unsigned long long count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	struct cost json, parquet;

	require(count >= 10000, "give a number of events, 10000 or more");
	setvbuf(stdout, NULL, _IOLBF, 0);
	write_traces(count);
	printf("%llu events; the best of %d runs\n", count, RUNS);
	printf("%-44s %8s %9s %9s\n", "", "CPU s", "peak MiB", "read MiB");
	json = MEASURE("evring print --json", RUNS, "evring", "print", "--json", "full");
	parquet = MEASURE("evring convert --to parquet", RUNS, "evring", "convert", "-f", "full",
			  "full.parquet");
	MEASURE("  on a tenth of the events", 1, "evring", "convert", "tenth", "tenth.parquet");
	require(!ftw("full.parquet", add_size, 16), "cannot measure the tables");
	printf("Million events a second: JSON %.1f, Parquet %.1f (the target is 3)\n",
	       (double)count / json.seconds / 1e6, (double)count / parquet.seconds / 1e6);
	printf("Parquet takes %.1f bytes an event\n", (double)total_size / (double)count);
	return 0;
}
