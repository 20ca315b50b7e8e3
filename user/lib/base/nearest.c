// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>
#include <evring/evring.h>
#include "base/nearest.h"

/* Edits from @a to @b, whatever their case. Swapping neighbours counts as one. */
static unsigned int edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	unsigned int rows[3][EVRING_MAX_PATTERN];

	for (size_t i = 0; i <= a_size; i++) {
		unsigned int *row = rows[i % 3], *above = rows[(i + 2) % 3];

		for (size_t j = 0; j <= b_size; j++) {
			unsigned int best = i + j;

			if (i && j) {
				best = above[j - 1] + !!strncasecmp(a + i - 1, b + j - 1, 1);
				if (above[j] + 1 < best)
					best = above[j] + 1;
				if (row[j - 1] + 1 < best)
					best = row[j - 1] + 1;
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] &&
			    rows[(i + 1) % 3][j - 2] + 1 < best)
				best = rows[(i + 1) % 3][j - 2] + 1;
			row[j] = best;
		}
	}
	return rows[a_size % 3][b_size];
}

int evring_name_distance(const char *word, const char *candidate)
{
	size_t word_size = strlen(word), size = strlen(candidate);
	unsigned int limit = word_size > 3 ? word_size / 3 + 1 : 1, distance = limit + 1;

	if (word_size >= EVRING_MAX_PATTERN || size >= EVRING_MAX_PATTERN)
		return -1;
	if (size <= word_size + limit && word_size <= size + limit)
		distance = edit_distance(word, word_size, candidate, size);
	/* A part of a name is near it, however much is missing. */
	if (distance > limit && word_size >= 3 && strcasestr(candidate, word))
		distance = limit;
	return distance <= limit ? (int)distance : -1;
}

void evring_nearest_offer(struct evring_nearest *nearest, const char *candidate)
{
	int distance = evring_name_distance(nearest->word, candidate);
	size_t used = strlen(nearest->list), room = sizeof(nearest->list) - used;
	char item[sizeof(nearest->list)];

	if (distance >= 0 && (!nearest->best || distance < nearest->distance)) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
	snprintf(item, sizeof(item), " %s,", candidate);
	if (strstr(nearest->list, item) || strstr(nearest->list, " ...,"))
		return;
	snprintf(nearest->list + used, room, "%s",
		 strlen(item) + sizeof(" ...,") <= room ? item : " ...,");
}

const char *evring_nearest_hint(struct evring_nearest *nearest)
{
	if (nearest->best)
		snprintf(nearest->hint, sizeof(nearest->hint), "; did you mean '%s'?",
			 nearest->best);
	else if (*nearest->list)
		snprintf(nearest->hint, sizeof(nearest->hint), "; there are%.*s",
			 (int)strlen(nearest->list) - 1, nearest->list);
	return nearest->hint;
}
