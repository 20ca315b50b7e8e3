// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/printk.h>
#include <shared/meaning.h>
#include "feeds/site_labels.h"

struct output {
	char *text;
	size_t used;		/* which may go past U16_MAX, while the text does not */
};

static void put_bytes(struct output *out, const void *bytes, size_t size)
{
	if (out->used + size <= U16_MAX)
		memcpy(out->text + out->used, bytes, size);
	out->used += size;
}

static void put_text(struct output *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

/* Whether @names has @count parts, so that none has a comma of its own, or was a list. */
static bool are_names(const char *names, size_t count)
{
	size_t found = 1;

	for (; *names && *names != ';' && *names != '"'; names++)
		found += *names == ',';
	return !*names && found == count;
}

/* A macro for a constant keeps its name only as written; one for a list, only once expanded. */
static void put_table(struct output *out, const struct evring_name_list *list,
		      const struct evring_site *site)
{
	const char *names = are_names(list->written, list->count) ? list->written : list->expanded;
	bool is_first = true, are_flags = !strcmp(list->meaning, "flags=");
	u64 all = U64_MAX >> (64 - 8 * list->size);
	size_t i;

	if (!are_names(names, list->count)) {
		pr_warn_ratelimited("evring: %s:%s shows numbers for '%s'; see EVRING_NAMES()\n",
				    site->provider->name, (const char *)site->metadata,
				    list->written);
		return;
	}
	for (i = 0; i < list->count; i++) {
		size_t size = strcspn(names, ",");
		u64 value = list->values[i];
		char numbers[48];
		int length;

		/* The field cannot hold any other, negative ones aside. */
		if (value <= all || (value | all >> 1) == U64_MAX) {
			length = sprintf(numbers, "%s0x%llx", is_first ? "" : ",", value & all);
			if (are_flags && !value)
				sprintf(numbers + length, "/0x%llx", all);
			put_text(out, numbers);
			put_text(out, ":");
			put_bytes(out, names, size - (size && names[size - 1] == ' '));
			is_first = false;
		}
		names += size + strspn(names + size, ", ");
	}
}

int evring_site_metadata(const struct evring_site *site, char *text)
{
	const struct evring_name_list *list;
	struct output out = { text };
	size_t from = 0;

	for (list = site->lists; list < site->lists + site->nr_lists; list++) {
		put_bytes(&out, site->metadata + from, list->at - from);
		from = list->at;
		put_text(&out, EVRING_MEANING_PREFIX);
		put_text(&out, list->meaning);
		if (list->count)
			put_table(&out, list, site);
	}
	put_bytes(&out, site->metadata + from, site->metadata_size - from);
	return out.used <= U16_MAX ? out.used : -E2BIG;
}
