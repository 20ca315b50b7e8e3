// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The module's validator of filters, and its compiling and running of what that
 * lets through. An input is a struct start, its tests, metadata and a payload.
 */
#include <stdint.h>
#include <stdlib.h>
#include <shared/filter.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct start {
	uint8_t nr_tests;
	uint8_t walk_flags;
	uint16_t metadata_size;
};

/* So that the compiler keeps the run. */
static volatile int verdict;

/* A copy of its own lets ASan see any step outside it. */
static void *take(const uint8_t **data, size_t size)
{
	void *copy = memcpy(malloc(size), *data, size);

	*data += size;
	return copy;
}

static void run(const struct evring_filter_test *tests, const uint8_t *metadata,
		const struct start *start, struct evring_filter_input *input)
{
	bool big_endian = start->walk_flags & EVRING_WALK_BIG_ENDIAN;
	int nr_fields = evring_schema_parse(metadata, start->metadata_size, big_endian, NULL);
	struct evring_filter_step *steps;
	struct evring_field *fields;

	if (nr_fields < 0 || !evring_filter_is_valid(tests, start->nr_tests))
		return;
	fields = calloc(nr_fields ?: 1, sizeof(*fields));
	steps = malloc(start->nr_tests * sizeof(*steps));
	input->fields = fields;
	input->nr_fields = evring_schema_parse(metadata, start->metadata_size, big_endian, fields);
	input->walk_flags = start->walk_flags;
	for (unsigned int i = 0; i < start->nr_tests; i++) {
		evring_filter_compile(&steps[i], &tests[i], metadata, input);
		/* A computed offset must give what walking to the field gives. */
		if (steps[i].source == EVRING_FROM_OFFSET) {
			struct evring_filter_step walked = steps[i];
			long offset;

			walked.at = evring_filter_field(&tests[i], metadata, fields, nr_fields,
							&offset) - fields;
			if (evring_filter_walk_to(&walked, input) !=
			    evring_filter_step(&steps[i], input))
				abort();
		}
	}

	verdict = evring_filter_run(steps, input, evring_filter_step);
	free(steps);
	free(fields);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char comm[EVRING_COMM_SIZE] = "with no NUL here";
	struct evring_filter_input input = { .has_keys = ~0U, .numbers = { 1, -1 }, .comm = comm };
	struct evring_filter_test *tests;
	uint8_t *metadata, *payload;
	struct start start;
	size_t used;

	if (size < sizeof(start))
		return 0;
	memcpy(&start, data, sizeof(start));
	used = sizeof(start) + start.nr_tests * sizeof(*tests) + start.metadata_size;
	if (!start.nr_tests || size < used)
		return 0;
	data += sizeof(start);
	tests = take(&data, start.nr_tests * sizeof(*tests));
	metadata = take(&data, start.metadata_size);
	payload = take(&data, size - used);
	input.payload = payload;
	input.size = size - used;
	run(tests, metadata, &start, &input);
	free(payload);
	free(metadata);
	free(tests);
	return 0;
}
