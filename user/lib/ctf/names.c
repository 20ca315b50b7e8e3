// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <shared/name.h>
#include "ctf/names.h"

#define IDENTIFIER	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
/* For "field", a keyword's underscore, a number and the NUL. */
#define SPARE		24

struct name {
	unsigned int uses;
	char text[];
};

/* babeltrace2 confuses names that differ only in their leading underscores. */
static int compare(const void *left, const void *right)
{
	const char *a = ((const struct name *)left)->text, *b = ((const struct name *)right)->text;

	return strcmp(a + strspn(a, "_"), b + strspn(b, "_"));
}

static struct name *new_name(const char *text, const char *suffix)
{
	size_t size = evring_name_size(text);
	struct name *name = calloc(1, sizeof(*name) + size + strlen(suffix) + SPARE);
	char *end;

	if (!name)
		return NULL;
	name->uses = 1;
	for (size_t i = 0; i < size; i++)
		name->text[i] = strchr(IDENTIFIER, text[i]) ? text[i] : '_';
	end = name->text + size;
	if (strspn(name->text, "_") == size)
		end = stpcpy(name->text, "field");
	end = stpcpy(end, suffix);
	/* With the underscore in front, these would be keywords. */
	if (!strcmp(name->text, "Bool") || !strcmp(name->text, "Complex") ||
	    !strcmp(name->text, "Imaginary"))
		*end = '_';
	return name;
}

static const char *add_name(struct ctf_scope *scope, struct name *name, bool number)
{
	struct name **found = name ? tsearch(name, &scope->tree, compare) : NULL;

	if (found && *found != name && number) {
		char *end = strchr(name->text, '\0');
		struct name *first = *found;

		do {
			snprintf(end, SPARE / 2, "_%u", ++first->uses);
			found = tsearch(name, &scope->tree, compare);
		} while (found && *found != name);
	}
	if (found && *found == name)
		return name->text;
	free(name);
	return found ? "" : NULL;
}

const char *evring_ctf_claim_name(struct ctf_scope *scope, const char *text)
{
	struct name *name = new_name(text, "");
	size_t size = evring_name_size(text);

	if (name && (strlen(name->text) != size || memcmp(name->text, text, size) != 0)) {
		free(name);
		return "";
	}
	return add_name(scope, name, false);
}

const char *evring_ctf_unique_name(struct ctf_scope *scope, const char *text, const char *suffix)
{
	return add_name(scope, new_name(text, suffix), true);
}

void evring_ctf_scope_release(struct ctf_scope *scope)
{
	tdestroy(scope->tree, free);
}
