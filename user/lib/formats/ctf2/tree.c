// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/ctf2/tree.h"

#define MAX_DEPTH	32
/* Aliases within aliases can stand for any number. */
#define MAX_NODES	200000

#define malformed(format, ...)	evring_fail(EBADMSG, format, ##__VA_ARGS__)
#define unsupported(format, ...)							\
	evring_fail(ENOTSUP, "evring cannot read " format "; use babeltrace2 2.1", ##__VA_ARGS__)

static const char *const origins[CTF2_NR_SCOPES][2] = {
	{ "packet-header", "packet-header-field-class" },
	{ "packet-context", "packet-context-field-class" },
	{ "event-record-header", "event-record-header-field-class" },
	{ "event-record-common-context", "event-record-common-context-field-class" },
	{ "event-record-specific-context", "specific-context-field-class" },
	{ "event-record-payload", "payload-field-class" },
};

static const struct type {
	const char *name;
	enum ctf2_shape shape;
	enum ctf2_kind kind;
} types[] = {
	{ "fixed-length-unsigned-integer", CTF2_INTEGER, CTF2_PLAIN },
	{ "fixed-length-signed-integer", CTF2_INTEGER, CTF2_PLAIN },
	{ "fixed-length-bit-array", CTF2_INTEGER, CTF2_PLAIN },
	{ "fixed-length-bit-map", CTF2_INTEGER, CTF2_BIT_MAP },
	{ "fixed-length-boolean", CTF2_INTEGER, CTF2_BOOL },
	{ "fixed-length-floating-point-number", CTF2_FLOAT, CTF2_PLAIN },
	{ "variable-length-unsigned-integer", CTF2_LEB128, CTF2_VARINT },
	{ "variable-length-signed-integer", CTF2_LEB128, CTF2_SIGNED_VARINT },
	{ "null-terminated-string", CTF2_STRING, CTF2_PLAIN },
	{ "static-length-string", CTF2_BYTES, CTF2_PLAIN },
	{ "dynamic-length-string", CTF2_BYTES, CTF2_PLAIN },
	{ "static-length-blob", CTF2_BYTES, CTF2_BLOB },
	{ "dynamic-length-blob", CTF2_BYTES, CTF2_BLOB },
	{ "structure", CTF2_STRUCT, CTF2_PLAIN },
	{ "static-length-array", CTF2_ARRAY, CTF2_PLAIN },
	{ "dynamic-length-array", CTF2_ARRAY, CTF2_PLAIN },
	{ "variant", CTF2_VARIANT, CTF2_PLAIN },
	{ "optional", CTF2_VARIANT, CTF2_OPTIONAL },
	{}
};

/* TSDL knows a role by a field's name. Of a packet's two sizes, either can stand for both. */
static const struct role {
	const char *name;
	enum ctf2_scope scope;
	const char *field;
	bool is_clock;
} roles[] = {
	{ "packet-magic-number", CTF2_PACKET_HEADER, "magic", false },
	{ "data-stream-class-id", CTF2_PACKET_HEADER, "stream_id", false },
	{ "data-stream-id", CTF2_PACKET_HEADER, "stream_instance_id", false },
	{ "default-clock-timestamp", CTF2_PACKET_CONTEXT, "timestamp_begin", true },
	{ "packet-end-default-clock-timestamp", CTF2_PACKET_CONTEXT, "timestamp_end", true },
	{ "packet-content-length", CTF2_PACKET_CONTEXT, "content_size", false },
	{ "packet-total-length", CTF2_PACKET_CONTEXT, "packet_size", false },
	{ "discarded-event-record-counter-snapshot", CTF2_PACKET_CONTEXT, "events_discarded",
	  false },
	{ "packet-sequence-number", CTF2_PACKET_CONTEXT, "packet_seq_num", false },
	{ "event-record-class-id", CTF2_EVENT_HEADER, "id", false },
	{ "default-clock-timestamp", CTF2_EVENT_HEADER, NULL, true },
	{}
};

static json_object *expand(const struct ctf2_tree *tree, json_object *class)
{
	json_object **alias;

	if (!json_object_is_type(class, json_type_string))
		return class;
	alias = evring_table_find(&tree->aliases, json_object_get_string(class),
				  json_object_get_string_len(class));
	return alias ? *alias : NULL;
}

int evring_ctf2_add_alias(struct ctf2_tree *tree, json_object *fragment)
{
	json_object *class = expand(tree, json_object_object_get(fragment, "field-class")), **alias;
	const char *name = ctf2_text(fragment, "name");

	if (!name || !class)
		return malformed("an alias lacks its name or its field class");
	alias = evring_table_get(&tree->aliases, name, strlen(name), sizeof(class), "aliases");
	if (!alias)
		return -errno;
	*alias = class;
	return 0;
}

static struct ctf2_node *enclosing_struct(struct ctf2_node *node)
{
	do
		node = node->parent;
	while (node && node->shape != CTF2_STRUCT);
	return node;
}

/* A location passes through an array or a variant into the part that @from is in. */
static struct ctf2_node *enter(struct ctf2_node *at, struct ctf2_node *from)
{
	while (at && (at->shape == CTF2_ARRAY || at->shape == CTF2_VARIANT)) {
		struct ctf2_node *inner = from;

		while (inner && inner->parent != at)
			inner = inner->parent;
		if (!inner)
			break;
		at = inner;
	}
	return at;
}

static struct ctf2_node *follow(struct ctf2_node *at, json_object *step)
{
	struct ctf2_node *member = at->first;

	if (!step)
		return enclosing_struct(at);
	while (member && strcmp(member->name, json_object_get_string(step)) != 0)
		member = member->next;
	return member;
}

static int locate(const struct ctf2_tree *tree, struct ctf2_node *node, json_object *location)
{
	json_object *path = json_object_object_get(location, "path");
	const char *origin = ctf2_text(location, "origin");
	struct ctf2_node *at = origin ? NULL : enclosing_struct(node);

	for (enum ctf2_scope scope = 0; origin && scope <= node->scope; scope++)
		if (!strcmp(origin, origins[scope][0]))
			at = tree->scopes[scope];
	for (size_t i = 0; at && i < ctf2_count(path); i++) {
		if (at->shape != CTF2_STRUCT)
			break;
		at = enter(follow(at, json_object_array_get_idx(path, i)), node);
	}
	if (at && at->shape == CTF2_LEB128)
		return unsupported("a length or a selector that has a variable length itself");
	if (at && at != node && at->shape == CTF2_VARIANT)
		return unsupported("a length or a selector from within an earlier variant");
	if (!at || at->shape != CTF2_INTEGER)
		return malformed("a field location leads to no earlier integer");
	node->target = at;
	return 0;
}

static int take_roles(struct ctf2_node *node)
{
	json_object *list = json_object_object_get(node->class, "roles");

	for (const struct role *role = roles; ctf2_count(list) && role->name; role++) {
		bool has_it = false;

		for (size_t i = 0; i < ctf2_count(list); i++) {
			json_object *name = json_object_array_get_idx(list, i);

			has_it |= name && !strcmp(json_object_get_string(name), role->name);
		}
		if (!has_it || role->scope != node->scope)
			continue;
		if (node->shape != CTF2_INTEGER || !node->parent ||
		    node->parent->shape != CTF2_STRUCT ||
		    (node->scope != CTF2_EVENT_HEADER && node->parent->parent) ||
		    (node->role && !(strstr(node->role, "_size") && strstr(role->name, "-length"))))
			return unsupported("'%s' in a field that %s", role->name,
					   "is nested, has a variable length or has another role");
		node->role = role->field;
		node->is_clock = role->is_clock;
	}
	return 0;
}

static int check_number(const struct ctf2_node *node)
{
	const char *order = ctf2_text(node->class, "byte-order");
	const char *bits = ctf2_text(node->class, "bit-order");

	if (!order || !node->length)
		return malformed("a number lacks its length or its byte order");
	if (node->length > 64 ||
	    (node->shape == CTF2_FLOAT && node->length != 32 && node->length != 64))
		return unsupported("a number of %llu bits", (unsigned long long)node->length);
	if (bits && !strcmp(bits, "first-to-last") == !strcmp(order, "big-endian"))
		return unsupported("a number whose bits are in reverse order");
	return 0;
}

static int take_encoding(struct ctf2_node *node)
{
	static const char *const names[] = {
		[EVRING_UTF16LE] = "utf-16le", [EVRING_UTF16BE] = "utf-16be",
		[EVRING_UTF32LE] = "utf-32le", [EVRING_UTF32BE] = "utf-32be",
	};
	const char *name = ctf2_text(node->class, "encoding") ?: "utf-8";

	if (!strcmp(name, "utf-8") || node->kind == CTF2_BLOB)
		return 0;
	for (enum evring_charset charset = EVRING_UTF16LE; charset <= EVRING_UTF32BE; charset++)
		if (node->shape == CTF2_BYTES && !strcmp(name, names[charset]))
			node->kind = CTF2_TEXT + charset;
	return node->kind == CTF2_PLAIN ? unsupported("a terminated string in %.20s", name) : 0;
}

static int add_node(struct ctf2_tree *tree, struct ctf2_node **place, json_object *class,
		    const struct ctf2_node *start, unsigned int depth);

/* Those of a struct or a variant. */
static int add_parts(struct ctf2_tree *tree, struct ctf2_node *node, const char *key,
		     unsigned int depth)
{
	json_object *list = json_object_object_get(node->class, key);
	struct ctf2_node **place = &node->first;

	for (size_t i = 0; i < ctf2_count(list); i++) {
		json_object *part = json_object_array_get_idx(list, i);
		struct ctf2_node start = {
			.parent = node,
			.name = ctf2_text(part, "name") ?: "",
			.ranges = json_object_object_get(part, "selector-field-ranges"),
		};
		int err = add_node(tree, place, json_object_object_get(part, "field-class"), &start,
				   depth + 1);

		if (err)
			return err;
		place = &(*place)->next;
	}
	return 0;
}

static int fill_variant(struct ctf2_tree *tree, struct ctf2_node *node, unsigned int depth)
{
	int err = locate(tree, node,
			 json_object_object_get(node->class, "selector-field-location"));
	struct ctf2_node *selector = node->target;

	if (err)
		return err;
	if (!ctf2_has_near_target(node))
		return unsupported("a field whose selector is in no structure around it");
	if (selector->kind == CTF2_PLAIN && !json_object_object_get(selector->class, "mappings"))
		selector->kind = CTF2_SELECTOR;
	node->next_variant = selector->variants;
	selector->variants = node;
	if (node->kind != CTF2_OPTIONAL)
		return add_parts(tree, node, "options", depth);
	return add_node(tree, &node->first, json_object_object_get(node->class, "field-class"),
			&(struct ctf2_node){
				.parent = node,
				.name = "",
				.ranges = json_object_object_get(node->class,
								 "selector-field-ranges"),
			}, depth + 1);
}

static int fill(struct ctf2_tree *tree, struct ctf2_node *node, unsigned int depth)
{
	json_object *length = json_object_object_get(node->class, "length-field-location");
	int err = length && (node->shape == CTF2_BYTES || node->shape == CTF2_ARRAY) ?
		  locate(tree, node, length) : take_roles(node);

	if (err)
		return err;
	switch (node->shape) {
	case CTF2_INTEGER:
	case CTF2_FLOAT:
		return check_number(node);
	case CTF2_LEB128:
		if (!node->is_signed && ctf2_number(node->class, "preferred-display-base", 0) == 16)
			node->kind = CTF2_HEX_VARINT;
		return 0;
	case CTF2_STRUCT:
		return add_parts(tree, node, "member-classes", depth);
	case CTF2_ARRAY:
		if (node->parent && node->parent->shape != CTF2_STRUCT &&
		    ctf2_number(node->class, "minimum-alignment", 1) > 1)
			return unsupported("an aligned array that is no member of a structure");
		return add_node(tree, &node->first,
				json_object_object_get(node->class, "element-field-class"),
				&(struct ctf2_node){ .parent = node }, depth + 1);
	case CTF2_VARIANT:
		return fill_variant(tree, node, depth);
	default:
		return take_encoding(node);
	}
}

/* @start has its parent, name and ranges; or for a root, its scope. */
static int add_node(struct ctf2_tree *tree, struct ctf2_node **place, json_object *class,
		    const struct ctf2_node *start, unsigned int depth)
{
	const char *name = ctf2_text(expand(tree, class), "type") ?: "";
	const struct type *type = types;
	struct ctf2_node *node;

	while (type->name && strcmp(type->name, name) != 0)
		type++;
	if (!type->name)
		return malformed("a field class is missing, or has the unknown type '%.40s'", name);
	if (!start->parent && type->shape != CTF2_STRUCT)
		return malformed("the %s is no structure", origins[start->scope][0]);
	if (depth == MAX_DEPTH || tree->nr_nodes == MAX_NODES)
		return evring_fail(E2BIG, "it has over %d fields, or over %d levels of them",
				   MAX_NODES, MAX_DEPTH);
	node = malloc(sizeof(*node));
	if (!node)
		return evring_no_memory();
	*node = *start;
	node->class = expand(tree, class);
	node->shape = type->shape;
	node->kind = type->kind;
	node->scope = node->parent ? node->parent->scope : start->scope;
	node->number = tree->nr_nodes++;
	node->length = ctf2_number(node->class, "length", 0);
	node->is_signed = strstr(name, "-signed-");
	node->older = tree->newest;
	tree->newest = node;
	*place = node;
	return fill(tree, node, depth);
}

int evring_ctf2_add_scope(struct ctf2_tree *tree, json_object *fragment, enum ctf2_scope scope)
{
	json_object *class = json_object_object_get(fragment, origins[scope][1]);

	tree->scopes[scope] = NULL;
	if (!class)
		return 0;
	return add_node(tree, &tree->scopes[scope], class, &(struct ctf2_node){ .scope = scope },
			0);
}

void evring_ctf2_tree_clear(struct ctf2_tree *tree)
{
	for (struct ctf2_node *node = tree->newest, *older; node; node = older) {
		older = node->older;
		free(node);
	}
	evring_table_clear(&tree->aliases, NULL);
}
