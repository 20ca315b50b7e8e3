// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time the commands that answer questions, on a driver's events and on nothing but its requests. */
#include <sys/stat.h>
#include "measure.h"

#define IN_FLIGHT 32

static struct evring_class *make_end(const char *metadata, size_t size, uint8_t opcode)
{
	static const uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];

	return evring_class_new("Acme_Disk_L4K1", &(struct evring_raw){
		.header = { .flags = 7, .level = EVRING_INFO, .opcode = opcode },
		.activity_ids = id, .nr_activity_ids = 1,
		.metadata = (const uint8_t *)metadata, .metadata_size = size - 1 });
}

/* Each event starts a request, or completes one of those in flight. */
static void write_requests(const char *path, uint64_t count)
{
	static const char start[] = "Request\0queue\0\4bytes\0\4sector\0\5";
	static const char stop[] = "Complete\0status\0\4";
	struct evring_class *classes[] = {
		make_end(start, sizeof(start), EVENTHEADER_OPCODE_START),
		make_end(stop, sizeof(stop), EVENTHEADER_OPCODE_STOP),
	};
	struct evring_source source = {
		.path = path, .host = "bench", .has_epoch = true, .epoch_offset = 1700000000e9,
	};
	struct evring_sink *sink = evring_sink_open(path, "ctf", 0, NULL);
	uint64_t open[IN_FLIGHT] = {};

	require(sink && classes[0] && classes[1], evring_error());
	for (uint64_t i = 0; i < count; i++) {
		unsigned long dice = random();
		uint64_t *slot = &open[dice % IN_FLIGHT], id[2] = { 0, *slot ?: i + 1 };
		bool stops = *slot;
		uint32_t payload[4] = { stops ? 0 : (dice >> 12) % 16, 512 << (dice >> 16) % 8,
					dice };
		struct evring_event event = {
			.class = classes[stops], .class_index = stops, .source = &source,
			.has = EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL |
			       EVRING_CONTEXT_TID,
			.time = i * NS_PER_EVENT + dice % NS_PER_EVENT,
			.cpu = (dice >> 5) % CPU_COUNT, .tid = 1000 + (dice >> 20) % 50,
			.activity_ids = (const uint8_t *)id,
			.payload = (const uint8_t *)payload,
			.payload_size = stops ? sizeof(*payload) : sizeof(payload),
		};

		*slot = stops ? 0 : id[1];
		require(!evring_sink_write(sink, &event), evring_error());
	}
	require(!evring_sink_finish(sink), evring_error());
	evring_sink_free(sink);
	free(classes[0]);
	free(classes[1]);
}

static void compare(const char *what, struct cost cost, struct cost counter, int target)
{
	printf("%-44s %.1f times as fast as the counter (the target is %d)\n", what,
	       counter.seconds / cost.seconds, target);
}

static void measure_trace(const char *whole, const char *tenth, const char *grouping)
{
	struct cost counter, report, top, by, query;
	struct stat page;

	printf("\n%-44s %8s %9s %9s\n", whole, "CPU s", "peak MiB", "read MiB");
	counter = MEASURE("babeltrace2 -c sink.utils.counter", RUNS, "babeltrace2", whole, "-c",
			  "sink.utils.counter", "-p", "step=+0");
	report = MEASURE("evring report", RUNS, "evring", "report", whole);
	MEASURE("  on a tenth of the events", 1, "evring", "report", tenth);
	MEASURE("evring report --html", 1, "evring", "report", "--html", "page.html", whole);
	require(!stat("page.html", &page), "there is no page");
	printf("%-44s %8.2f MB\n", "  its size", (double)page.st_size / 1e6);
	top = MEASURE("evring top", RUNS, "evring", "top", whole);
	by = MEASURE("evring top --by queue --sum bytes", RUNS, "evring", "top", "--by", "queue",
		     "--sum", "bytes", whole);
	MEASURE("  on a tenth of the events", 1, "evring", "top", "--by", "queue", "--sum", "bytes",
		tenth);
	query = MEASURE("evring query, grouping", RUNS, "evring", "query", grouping, whole);
	MEASURE("  on a tenth of the events", 1, "evring", "query", grouping, tenth);
	compare("report", report, counter, 10);
	compare("top", top, counter, 10);
	compare("top --by --sum", by, counter, 10);
	compare("query", query, counter, 1);
}

int main(int argc, char **argv)
{
	unsigned long long count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;

	require(count >= 10000, "give a number of events, 10000 or more");
	setvbuf(stdout, NULL, _IOLBF, 0);
	write_traces(count);
	if (!fork()) {
		write_requests("requests", count);
		write_requests("few-requests", count / 10);
		_exit(0);
	}
	wait(NULL);
	printf("%llu events on %d CPUs; the best of %d runs\n", count, CPU_COUNT, RUNS);
	measure_trace("full", "tenth",
		      "SELECT queue, count(*), sum(bytes) FROM \"Acme_Nic:RxDone\" GROUP BY queue");
	measure_trace("requests", "few-requests",
		      "SELECT queue, count(*), sum(bytes) FROM \"Acme_Disk:Request\" GROUP BY "
		      "queue");
	return 0;
}
