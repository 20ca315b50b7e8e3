// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>
#include "analysis/noise.h"

#define NR_PARTS 12

/* From the normal distribution to Student's, by the first terms of Fisher's expansion. */
static double widen(double z, unsigned int nr_parts)
{
	double freedom = nr_parts - 1;

	return z + (z * z + 1) * z / (4 * freedom) +
	       ((5 * z * z + 16) * z * z + 3) * z / (96 * freedom * freedom);
}

/* How far the sum of @amounts over that of @sizes could be off, with each column a sample. */
static double margin_of_ratio(const double *amounts, const double *sizes, double z)
{
	double amount = 0, size = 0, part_amount = 0, part_size = 0, passed = 0, squares = 0;
	unsigned int nr_parts = 0;

	for (unsigned int i = 0; i < TIMELINE_COLUMNS; i++) {
		amount += amounts[i];
		size += sizes[i];
	}
	for (unsigned int i = 0; i < TIMELINE_COLUMNS && passed < size; i++) {
		double before = floor(passed / size * NR_PARTS);

		part_amount += amounts[i];
		part_size += sizes[i];
		passed += sizes[i];
		if (floor(passed / size * NR_PARTS) == before && passed < size)
			continue;
		squares += pow(part_amount - amount / size * part_size, 2);
		part_amount = 0;
		part_size = 0;
		nr_parts++;
	}
	/* All in one or two columns: only the floor that the caller sets is left. */
	if (nr_parts < 3)
		return 0;
	return widen(z, nr_parts) * sqrt(squares * nr_parts / (nr_parts - 1)) / size;
}

/* Woodruff's way: find how far the share below the percentile could be off, and look that up. */
struct estimate evring_estimate_percentile(const struct distribution *times, unsigned int per_mille,
					   double z)
{
	const struct histogram *histogram = &times->histogram;
	uint64_t value = evring_histogram_rank(histogram, per_mille);
	double count = (double)histogram->count, share = per_mille / 1000.0, left = share * count;
	double below[TIMELINE_COLUMNS] = {}, all[TIMELINE_COLUMNS] = {}, margin;
	struct estimate estimate = { 0, (double)value, INFINITY };

	for (unsigned int band = 0; band < NR_BANDS; band++) {
		const struct timeline *timeline = times->heat_map->bands[band];
		double in_band = 0, part;

		if (!timeline)
			continue;
		for (unsigned int i = 0; i < TIMELINE_COLUMNS; i++)
			in_band += (double)timeline->counts[i];
		if (!in_band)
			continue;
		part = fmin(1, left / in_band);
		left -= part * in_band;
		for (unsigned int i = 0; i < TIMELINE_COLUMNS; i++) {
			all[i] += (double)timeline->counts[i];
			below[i] += part * (double)timeline->counts[i];
		}
	}
	margin = fmax(margin_of_ratio(below, all, z), z * sqrt(share * (1 - share) / count));
	if (share - margin > 0)
		estimate.low = (double)evring_histogram_at(histogram,
							   ceil((share - margin) * count));
	if (share + margin < 1)
		estimate.high = (double)evring_histogram_at(histogram,
							    ceil((share + margin) * count));
	return estimate;
}

/* Of things that come at random, the count's root has a steady error. */
struct estimate evring_estimate_count(double count, double margin, double unit, double z)
{
	return (struct estimate){
		fmax(0, fmin(count - margin, pow(fmax(0, sqrt(count) - z / 2), 2))) / unit,
		count / unit,
		fmax(count + margin, pow(sqrt(count + 1) + z / 2, 2)) / unit,
	};
}

struct estimate evring_estimate_rate(const struct timeline *timeline, uint64_t length, double z)
{
	double counts[TIMELINE_COLUMNS] = {}, widths[TIMELINE_COLUMNS] = {};
	double ns = (double)length + 1, count = 0, margin;

	for (unsigned int i = 0; timeline && i <= length >> timeline->shift; i++) {
		double width = ldexp(1, (int)timeline->shift);

		counts[i] = (double)timeline->counts[i];
		widths[i] = fmin(width, ns - i * width);
		count += counts[i];
	}
	margin = timeline ? margin_of_ratio(counts, widths, z) * ns : 0;
	return evring_estimate_count(count, margin, ns / 1e9, z);
}
