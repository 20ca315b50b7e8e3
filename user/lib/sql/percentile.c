// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* percentile(X, P) and median(X): the least X that P percent of them do not exceed, exactly. */
#include <math.h>
#include "analysis/histogram.h"
#include "base/temporary.h"
#include "sql/query.h"

/* Past so many values, they move to a temporary file. */
#define MAX_IN_MEMORY	(1 << 17)
#define DIGIT_BITS	16
#define SIGN		(1ULL << 63)

struct percentile {
	struct evring_buffer keys;
	FILE *file;
	uint64_t count;
	double percent;
	bool has_reals;
	uint64_t nr_integers;		/* the keys before the first real, which are of integers */
};

/* Keys sort as their numbers do. */
static uint64_t to_key(double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits & SIGN ? ~bits : bits | SIGN;
}

static double from_key(uint64_t key)
{
	uint64_t bits = key & SIGN ? key & ~SIGN : ~key;
	double number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}

static uint64_t key_at(const struct percentile *state, uint64_t index, uint64_t key)
{
	if (state->has_reals && index < state->nr_integers)
		return to_key((double)(int64_t)(key ^ SIGN));
	return key;
}

static bool spill(struct percentile *state)
{
	state->file = state->file ?: evring_temporary_file();
	if (!state->file)
		return false;
	if (state->keys.size && !fwrite(state->keys.data, state->keys.size, 1, state->file)) {
		evring_fail(errno, "cannot keep values in %s: %m; set TMPDIR",
			    evring_temporary_folder());
		return false;
	}
	state->keys.size = 0;
	return true;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct percentile *state = sqlite3_aggregate_context(context, sizeof(*state));
	const struct query *query = sqlite3_user_data(context);
	double percent = count > 1 ? sqlite3_value_double(values[1]) : 50;
	int type = sqlite3_value_numeric_type(values[0]);
	uint64_t key;

	if (!state || type == SQLITE_NULL)
		return;
	if ((count > 1 && sqlite3_value_numeric_type(values[1]) > SQLITE_FLOAT) || percent < 0 ||
	    percent > 100 || (state->count && percent != state->percent)) {
		sqlite3_result_error(context, "percentile(X, P) takes one P from 0 to 100", -1);
		return;
	}
	if (type > SQLITE_FLOAT) {
		sqlite3_result_error(context, "a percentile is of numbers, not of text", -1);
		return;
	}
	state->count++;
	state->percent = percent;
	state->has_reals |= type == SQLITE_FLOAT;
	state->nr_integers += !state->has_reals;
	key = state->has_reals ? to_key(sqlite3_value_double(values[0])) :
				 sqlite3_value_int64(values[0]) ^ SIGN;
	evring_buffer_put_le(&state->keys, key, sizeof(key));
	if (state->keys.failed)
		sqlite3_result_error_nomem(context);
	else if (state->keys.size == MAX_IN_MEMORY * sizeof(uint64_t) && !query->is_encrypted &&
		 !spill(state))
		sqlite3_result_error(context, evring_error(), -1);
}

static int by_key(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* Each pass over the file finds one more digit of the key with that @rank. */
static bool select_in_file(struct percentile *state, uint64_t rank, uint64_t *key)
{
	uint64_t *counts = calloc(1 << DIGIT_BITS, sizeof(*counts));
	uint64_t *keys = (void *)state->keys.data;
	uint64_t known = 0, digit, at;
	size_t got;

	*key = 0;
	for (int shift = 64 - DIGIT_BITS; counts && shift >= 0; shift -= DIGIT_BITS) {
		if (fflush(state->file) || fseek(state->file, 0, SEEK_SET))
			break;
		memset(counts, 0, sizeof(*counts) << DIGIT_BITS);
		at = 0;
		while ((got = fread(keys, sizeof(*keys), MAX_IN_MEMORY, state->file))) {
			for (size_t i = 0; i < got; i++) {
				uint64_t each = key_at(state, at++, keys[i]);

				counts[(uint16_t)(each >> shift)] += (each & known) == *key;
			}
		}
		for (digit = 0; digit < UINT16_MAX && rank > counts[digit]; digit++)
			rank -= counts[digit];
		*key |= digit << shift;
		known |= (uint64_t)UINT16_MAX << shift;
	}
	free(counts);
	if (known == UINT64_MAX && !ferror(state->file))
		return true;
	evring_fail(errno, "cannot read values back from %s: %m", evring_temporary_folder());
	return false;
}

static bool select_key(struct percentile *state, uint64_t *key)
{
	uint64_t rank = evring_rank(state->count, (uint32_t)lround(state->percent * 10000));
	uint64_t *keys = (void *)state->keys.data;

	if (state->file)
		return spill(state) && select_in_file(state, rank, key);
	for (uint64_t i = 0; i < state->count; i++)
		keys[i] = key_at(state, i, keys[i]);
	qsort(keys, state->count, sizeof(*keys), by_key);
	*key = keys[rank - 1];
	return true;
}

static void finish(sqlite3_context *context)
{
	struct percentile *state = sqlite3_aggregate_context(context, 0);
	uint64_t key;

	if (!state || !state->count)
		return;
	if (state->keys.failed)
		sqlite3_result_error_nomem(context);
	else if (!select_key(state, &key))
		sqlite3_result_error(context, evring_error(), -1);
	else if (state->has_reals)
		sqlite3_result_double(context, from_key(key));
	else
		sqlite3_result_int64(context, (int64_t)(key ^ SIGN));
	if (state->file)
		fclose(state->file);
	free(state->keys.data);
}

int evring_sql_add_percentile(struct query *query)
{
	if (sqlite3_create_function(query->db, "percentile", 2, SQLITE_UTF8, query, NULL, add_value,
				    finish) != SQLITE_OK ||
	    sqlite3_create_function(query->db, "median", 1, SQLITE_UTF8, query, NULL, add_value,
				    finish) != SQLITE_OK)
		return evring_no_memory();
	return 0;
}
