/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The field classes of CTF 2 metadata, with aliases expanded and locations resolved. */
#ifndef EVRING_LIB_FORMATS_CTF2_TREE_H
#define EVRING_LIB_FORMATS_CTF2_TREE_H

#include <json.h>
#include <evring/evring.h>
#include "base/error.h"
#include "base/table.h"
#include "formats/ctf2/ctf2.h"

#define CTF2_MAX_SIZE (16 << 20)	/* of the JSON, and of the TSDL */

enum ctf2_scope {
	CTF2_PACKET_HEADER, CTF2_PACKET_CONTEXT, CTF2_EVENT_HEADER, CTF2_COMMON_CONTEXT,
	CTF2_SPECIFIC_CONTEXT, CTF2_PAYLOAD, CTF2_NR_SCOPES
};

enum ctf2_shape {
	CTF2_INTEGER, CTF2_LEB128, CTF2_FLOAT, CTF2_STRING, CTF2_BYTES, CTF2_STRUCT, CTF2_ARRAY,
	CTF2_VARIANT,
};

struct ctf2_node {
	json_object *class;
	enum ctf2_shape shape;
	enum ctf2_kind kind;
	enum ctf2_scope scope;
	uint32_t number;
	uint64_t length;		/* in bits, bytes or elements, unless it has a @target */
	bool is_signed, is_clock;
	const char *name;		/* of a member or an option, or NULL */
	const char *role;		/* the name by which TSDL knows its role, or NULL */
	json_object *ranges;		/* that select an option; NULL for a boolean selector */

	struct ctf2_node *parent, *first, *next;
	struct ctf2_node *target;	/* its length, or its selector */
	struct ctf2_node *variants, *next_variant;	/* those that a selector chooses in */
	struct ctf2_node *older;	/* of all nodes */
};

/* Starts zeroed. */
struct ctf2_tree {
	struct evring_table aliases;	/* of json_object *, by name */
	struct ctf2_node *newest;
	uint32_t nr_nodes;
	/* The roots that a location can start from. The caller sets those of earlier fragments. */
	struct ctf2_node *scopes[CTF2_NR_SCOPES];
};

/* NULL if it is missing, or has another type. */
static inline json_object *ctf2_get(json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static inline const char *ctf2_text(json_object *object, const char *key)
{
	return json_object_get_string(ctf2_get(object, key, json_type_string));
}

static inline uint64_t ctf2_number(json_object *object, const char *key, uint64_t otherwise)
{
	json_object *value = ctf2_get(object, key, json_type_int);

	return value ? json_object_get_uint64(value) : otherwise;
}

static inline size_t ctf2_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* Whether TSDL finds the target of @node by its name alone: it is in a struct around @node. */
static inline bool ctf2_has_near_target(const struct ctf2_node *node)
{
	for (const struct ctf2_node *at = node->parent; at; at = at->parent)
		if (at == node->target->parent)
			return true;
	return false;
}

int evring_ctf2_add_alias(struct ctf2_tree *tree, json_object *fragment);
/* Set the root of @scope from @fragment, or to NULL if that has none. */
int evring_ctf2_add_scope(struct ctf2_tree *tree, json_object *fragment, enum ctf2_scope scope);
void evring_ctf2_tree_clear(struct ctf2_tree *tree);

/* The declaration of a scope, within its block. @clock numbers the stream's, or is -1. */
void evring_ctf2_print_scope(FILE *out, const struct ctf2_node *root, long clock);

#endif
