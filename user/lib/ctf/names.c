// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "ctf/names.h"

#define IDENTIFIER	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
/* For "field", a keyword's underscore, a number and the NUL. */
#define SPARE		24

struct name {
	unsigned int uses;
	char text[];
};

/* For free(). */
static char *make_identifier(const char *text, const char *suffix)
{
	char *name = calloc(1, 2 * strlen(text) + strlen(suffix) + SPARE), *end = name;

	if (!name)
		return NULL;
	for (; *text; text++) {
		*end++ = strchr(IDENTIFIER, *text) ? *text : '_';
		/* Stored traces have two, and their metadata must come out the same again. */
		if (*text == ';')
			*end++ = '_';
	}
	if (!name[strspn(name, "_")])
		end = stpcpy(name, "field");
	end = stpcpy(end, suffix);
	/* With the underscore in front, these would be keywords. */
	if (!strcmp(name, "Bool") || !strcmp(name, "Complex") || !strcmp(name, "Imaginary"))
		*end = '_';
	return name;
}

/* Take @text, and return the scope's copy of it. */
static const char *add_name(struct ctf_scope *scope, char *text, bool number)
{
	/* babeltrace2 confuses names that differ only in their leading underscores. */
	const char *key = text + strspn(text, "_");
	struct name *name = evring_table_find(&scope->names, key, strlen(key));
	char *end = strchr(text, '\0');

	if (name && !number) {
		free(text);
		return "";
	}
	while (name && evring_table_find(&scope->names, key, strlen(key)))
		snprintf(end, SPARE / 2, "_%u", ++name->uses);
	name = evring_table_get(&scope->names, key, strlen(key), sizeof(*name) + strlen(text) + 1,
				"fields");
	if (name) {
		name->uses = 1;
		memcpy(name->text, text, strlen(text) + 1);
	}
	free(text);
	return name ? name->text : NULL;
}

const char *evring_ctf_claim_name(struct ctf_scope *scope, const char *text)
{
	char *name = make_identifier(text, "");

	if (!name)
		return NULL;
	if (!strcmp(name, text))
		return add_name(scope, name, false);
	free(name);
	return "";
}

const char *evring_ctf_unique_name(struct ctf_scope *scope, const char *text, const char *suffix)
{
	char *name = make_identifier(text, suffix);

	return name ? add_name(scope, name, true) : NULL;
}

void evring_ctf_scope_release(struct ctf_scope *scope)
{
	evring_table_clear(&scope->names, NULL);
}
