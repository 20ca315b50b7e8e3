// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The filter parser. What it accepts, the module must; what it refuses gets a message. */
#include <stdlib.h>
#include "select/filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct evring_class *class_at(void *class, unsigned int index)
{
	return index ? NULL : class;
}

static struct evring_class *make_class(void)
{
	static const uint8_t metadata[] = "Row\0n\0\x04" "dev\0\x07" "s\0\x85\x02" "some\0\x42";
	struct evring_raw raw = {
		.header = { .flags = EVENTHEADER_FLAG_LITTLE_ENDIAN, .level = EVRING_INFO },
		.metadata = metadata,
		.metadata_size = sizeof(metadata) - 1,
	};

	return evring_class_new("Test_L4K0", &raw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct evring_filter_test tests[EVRING_MAX_FILTER_TESTS];
	char *copy = strndup((const char *)data, size), *rest = copy;
	struct evring_rules *rules = evring_rules_new();
	struct evring_class *class = make_class();

	if (!copy || !class || !rules || evring_rules_add(rules, "*") < 0)
		abort();
	/* A rule may have several filters, which are joined. */
	for (int i = 0; i < 4 && rest; i++)
		if (evring_rules_add_filter(rules, 0, 1, strsep(&rest, ";")) &&
		    !strstr(evring_error(), "filter"))
			abort();
	if (!evring_filter_is_valid(tests, evring_filters_program(rules, 0, tests)))
		abort();
	evring_rules_check(rules, class_at, class);
	free(evring_filter_eval_new(rules, class));
	evring_rules_free(rules);
	free(class);
	free(copy);
	return 0;
}
