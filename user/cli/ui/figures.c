// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdio.h>
#include "ui/figures.h"

/* A table of these ends with a NULL name. */
struct unit {
	const char *name;
	uint64_t scale;
};

struct cli_text cli_count(uint64_t count)
{
	struct cli_text result = {};
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

/* Three digits or so, in the largest of @units that @value reaches. */
static struct cli_text scaled(uint64_t value, const struct unit *units)
{
	struct cli_text result;
	double number;

	while (units[1].name && value >= units[1].scale)
		units++;
	number = (double)value / units->scale;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 value % units->scale ? (number < 9.995) + (number < 99.95) : 0, number,
		 units->name);
	return result;
}

struct cli_text cli_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 },
		{ "TiB", 1ULL << 40 }, {}
	};

	return scaled(bytes, units);
}

struct cli_text cli_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", NS_PER_SECOND }, {}
	};

	return scaled(ns, units);
}
