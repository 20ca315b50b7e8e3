// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <sys/param.h>
#include "analysis/samples.h"

#define MAX_FIELDS		32		/* of each end */
#define MAX_TEXT		96
/* Past this much in all, a band stops growing once it has a few. */
#define MAX_MEMORY		(64 << 20)
#define FEW			8

const char *const evring_state_names[NR_STATES] = {
	[STATE_WAITING] = "waiting", [STATE_SLEEPING] = "sleeping",
	[STATE_INTERRUPTED] = "interrupts", [STATE_UNKNOWN] = "unknown",
	[STATE_RUNNING] = "running",
};

/* From 0 to @limit - 1. The same trace always gets the same sample. */
static uint64_t draw(struct sampler *sampler, uint64_t limit)
{
	sampler->random = sampler->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (__uint128_t)(sampler->random ^ sampler->random >> 32) * limit >> 64;
}

int evring_samples_draw(struct sampler *sampler, struct samples *samples, uint64_t duration,
			struct sample ***place)
{
	struct sample_band **slot = &samples->bands[evring_band(duration)], *band;
	uint64_t index;

	*slot = *slot ?: calloc(1, sizeof(**slot));
	band = *slot;
	if (!band)
		return evring_no_memory();
	if (band->seen++ == band->count && band->count < SAMPLES_PER_BAND &&
	    (band->count < FEW || sampler->memory < MAX_MEMORY))
		index = band->count++;
	else
		index = draw(sampler, band->seen);
	*place = index < band->count ? &band->kept[index] : NULL;
	return 0;
}

/* Its text is what @sampler->texts holds from @start on, if anything. */
static void add_trait(struct sampler *sampler, struct trait trait, size_t start)
{
	struct evring_buffer *texts = &sampler->texts;

	if (texts->size - start > MAX_TEXT || texts->failed) {
		texts->size = start;
		return;
	}
	if (!trait.is_quantity)
		trait.value = evring_hash(texts->data + start, texts->size - start);
	trait.text = trait.is_measured ? 0 : start;
	evring_buffer_put(texts, "", 1);
	evring_buffer_put(&sampler->traits, &trait, sizeof(trait));
}

static void add_worded(struct sampler *sampler, struct trait trait, const char *text)
{
	size_t start = sampler->texts.size;

	evring_buffer_put(&sampler->texts, text, strlen(text));
	add_trait(sampler, trait, start);
}

static void add_column(struct sampler *sampler, enum trait_type type, const char *name,
		       struct evring_row *row, const struct evring_column *column)
{
	struct trait trait = { .name = name, .type = type };
	size_t start = sampler->texts.size;
	struct evring_value value;

	if (!evring_row_put_text(row, column, &sampler->texts))
		return;
	if (type == TRAIT_FIELD && !evring_meaning_of(row->event->class, column->ref.field)->kind &&
	    evring_row_number(row, column, &value)) {
		trait.is_quantity = value.format == EVENTHEADER_FORMAT_UNSIGNED ||
				    (value.format == EVENTHEADER_FORMAT_SIGNED && value.s >= 0);
		trait.value = value.u;
	}
	add_trait(sampler, trait, start);
}

static bool has_field(const struct sampler *sampler, const char *name)
{
	const struct trait *traits = (const void *)sampler->traits.data;

	for (size_t i = 0; i < sampler->traits.size / sizeof(*traits); i++)
		if (traits[i].name == name)
			return true;
	return false;
}

static int add_fields(struct sampler *sampler, const struct evring_event *event,
		      const struct evring_named_column *fields)
{
	struct evring_row row;

	evring_row_init(&row, event);
	for (unsigned int i = 0; i < MAX_FIELDS && fields[i].name; i++) {
		const char *name = evring_table_keep_text(&sampler->names, fields[i].name);

		if (!name)
			return -errno;
		if (!has_field(sampler, name))
			add_column(sampler, TRAIT_FIELD, name, &row, &fields[i].column);
	}
	return 0;
}

static void add_context(struct sampler *sampler, const struct evring_event *start)
{
	static const struct {
		const char *name;
		enum trait_type type;
		struct evring_column column;
	} parts[] = {
		{ "task", TRAIT_TASK, { .source = EVRING_COLUMN_TASK } },
		{ "comm", TRAIT_TASK, { .source = EVRING_COLUMN_COMM } },
		{ "cpu", TRAIT_CPU, { .source = EVRING_COLUMN_CPU } },
		{ "host", TRAIT_CPU, { .source = EVRING_COLUMN_HOST } },
	};
	struct evring_row row;

	evring_row_init(&row, start);
	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
		add_column(sampler, parts[i].type, parts[i].name, &row, &parts[i].column);
}

static bool is_much(uint64_t ns, uint64_t duration)
{
	return ns && ns >= duration / 3;
}

static void add_states(struct sampler *sampler, const struct breakdown *breakdown,
		       uint64_t duration)
{
	static const uint8_t types[NR_STATES] = {
		[STATE_WAITING] = TRAIT_WAITING, [STATE_SLEEPING] = TRAIT_SLEEPING,
		[STATE_INTERRUPTED] = TRAIT_INTERRUPTED, [STATE_RUNNING] = TRAIT_RUNNING,
	};

	for (enum task_state state = 0; state < NR_STATES; state++) {
		struct trait trait = { .name = evring_state_names[state], .type = types[state] };
		const struct culprit *culprit;
		char text[EVRING_SPELL_ROOM];

		if (state == STATE_UNKNOWN || !is_much(breakdown->ns[state], duration))
			continue;
		trait.is_measured = true;
		add_worded(sampler, trait, "");
		culprit = state < NR_BLAMED_STATES ? &breakdown->culprits[state] : NULL;
		if (!culprit || !culprit->name)
			continue;
		trait.is_measured = false;
		snprintf(text, sizeof(text), "thread %" PRId64, culprit->tid);
		add_worded(sampler, trait, *culprit->name ? culprit->name : text);
	}
}

static void add_children(struct sampler *sampler, const struct child_time *children,
			 uint64_t duration)
{
	for (unsigned int i = 0; i < MAX_CHILD_KINDS && children[i].kind; i++) {
		struct trait trait = { .name = children[i].kind->label, .type = TRAIT_CHILD };

		add_worded(sampler, trait, "present");
		trait.is_measured = true;
		if (is_much(children[i].ns, duration))
			add_worded(sampler, trait, "");
	}
}

static void drop(struct sampler *sampler, struct sample *sample)
{
	sampler->memory -= sample ? sample->size : 0;
	free(sample);
}

int evring_sample_take(struct sampler *sampler, struct sample **place,
		       const struct sample_source *source)
{
	const struct evring_activity *activity = source->activity;
	uint64_t duration = evring_activity_duration(activity);
	struct evring_buffer *traits = &sampler->traits, *texts = &sampler->texts;
	struct sample *sample;
	size_t head_size;

	traits->size = 0;
	texts->size = 0;
	evring_buffer_put(texts, "", 1);
	if (add_fields(sampler, &activity->start, source->start_fields) ||
	    add_fields(sampler, source->stop, source->stop_fields))
		return -errno;
	add_context(sampler, &activity->start);
	if (activity->has_started_again)
		add_worded(sampler, (struct trait){ "started_again", .type = TRAIT_FIELD }, "true");
	add_states(sampler, source->breakdown, duration);
	add_children(sampler, source->children, duration);

	head_size = offsetof(struct sample, traits) + traits->size;
	sample = traits->failed || texts->failed ? NULL : malloc(head_size + texts->size);
	if (!sample)
		return evring_no_memory();
	sample->begin = activity->begin;
	sample->duration = duration;
	sample->size = head_size + texts->size;
	sample->nr_traits = traits->size / sizeof(struct trait);
	evring_activity_id(activity, sample->id);
	for (unsigned int i = 0; i < sample->nr_traits; i++) {
		sample->traits[i] = ((const struct trait *)traits->data)[i];
		sample->traits[i].text += sample->traits[i].text ? head_size : 0;
	}
	memcpy((char *)sample + head_size, texts->data, texts->size);
	drop(sampler, *place);
	*place = sample;
	sampler->memory += sample->size;
	return 0;
}

static int slowest_first(const void *left, const void *right)
{
	const struct sample *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->duration != b->duration)
		return a->duration < b->duration ? 1 : -1;
	return (a->begin > b->begin) - (a->begin < b->begin);
}

struct sample **evring_samples_list(const struct samples *samples, size_t *count)
{
	struct sample **list;

	*count = 0;
	for (unsigned int i = 0; i < NR_BANDS; i++)
		*count += samples->bands[i] ? samples->bands[i]->count : 0;
	list = calloc(*count + 1, sizeof(*list));
	if (!list) {
		evring_no_memory();
		return NULL;
	}
	for (unsigned int i = 0, at = 0; i < NR_BANDS; i++) {
		const struct sample_band *band = samples->bands[i];

		for (unsigned int j = 0; band && j < band->count; j++) {
			band->kept[j]->weight = (double)band->seen / band->count;
			list[at++] = band->kept[j];
		}
	}
	qsort(list, *count, sizeof(*list), slowest_first);
	return list;
}

static void describe_sample(const struct sample *sample, int64_t origin,
			    struct evring_result *result)
{
	char id[EVRING_SPELL_ROOM];

	*evring_spell_uuid(id, sample->id) = '\0';
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_number(result, RESULT_DURATION, "offset_ns",
			     sample->begin > origin ? (uint64_t)sample->begin - origin : 0);
	evring_result_number(result, RESULT_DURATION, "duration_ns", sample->duration);
	evring_result_text(result, "activity", id);
	evring_result_mark(result, RESULT_LIST, "values");
	for (const struct trait *at = sample->traits; at < sample->traits + sample->nr_traits;
	     at++) {
		if (at->type != TRAIT_FIELD && at->type != TRAIT_CPU &&
		    strcmp(at->name, "task") != 0)
			continue;
		evring_result_text(result, NULL, at->name);
		evring_result_text(result, NULL, evring_trait_text(sample, at));
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

void evring_samples_describe(const struct samples *samples, int64_t origin, size_t limit,
			     struct evring_result *result)
{
	size_t each = SAMPLES_PER_BAND + 1, total;

	do {
		each--;
		total = 0;
		for (unsigned int i = 0; i < NR_BANDS; i++)
			total += samples->bands[i] ? MIN(samples->bands[i]->count, each) : 0;
	} while (total > limit && each > 1);
	evring_result_mark(result, RESULT_LIST, "samples");
	for (unsigned int i = 0; i < NR_BANDS; i++) {
		const struct sample_band *band = samples->bands[i];
		size_t count = band ? MIN(band->count, each) : 0;

		for (size_t j = 0; j < count; j++)
			describe_sample(band->kept[j * band->count / count], origin, result);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

void evring_samples_clear(struct sampler *sampler, struct samples *samples)
{
	for (unsigned int i = 0; i < NR_BANDS; i++) {
		for (unsigned int j = 0; samples->bands[i] && j < samples->bands[i]->count; j++)
			drop(sampler, samples->bands[i]->kept[j]);
		free(samples->bands[i]);
	}
}

void evring_sampler_clear(struct sampler *sampler)
{
	evring_table_clear(&sampler->names, NULL);
	free(sampler->traits.data);
	free(sampler->texts.data);
}
