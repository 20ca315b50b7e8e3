// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The fragments of CTF 2 metadata as TSDL's blocks. */
#include <inttypes.h>
#include <sys/param.h>
#include <uuid.h>
#include "base/array.h"
#include "base/bytes.h"
#include "base/input.h"
#include "formats/ctf2/tree.h"

#define MAX_JSON_DEPTH	160
#define SEPARATOR	0x1e

#define PACKET_MAGIC	0x75d11d57
#define PACKET_SIZES	24		/* the offset of its two sizes, which count bits */
#define PACKET_MAJOR	35
#define PACKET_HEADER	44

struct fragment {
	json_object *object;
	const char *type;
	struct ctf2_node *scopes[CTF2_NR_SCOPES];
	long clock;			/* the index of a stream's, or -1 */
};

struct translation {
	struct fragment *fragments;
	size_t count;
	struct ctf2_tree tree;
	json_object *trace;		/* or NULL */
	struct evring_table clocks, streams;	/* by id: the index of its fragment */
};

static bool is_packet(const uint8_t *start, size_t size)
{
	return size > PACKET_MAJOR && (evring_load(start, 4, false) == PACKET_MAGIC ||
				       evring_load(start, 4, true) == PACKET_MAGIC);
}

bool evring_ctf2_is_metadata(const uint8_t *start, size_t size)
{
	if (is_packet(start, size))
		return start[PACKET_MAJOR] == 2;
	return size && *start == SEPARATOR;
}

static int read_text(struct evring_input *input, struct evring_buffer *text)
{
	int err = evring_input_fill(input, CTF2_MAX_SIZE + 1);
	struct evring_bytes rest = { .at = input->data, .left = input->available };

	if (err)
		return err;
	if (rest.left > CTF2_MAX_SIZE)
		return evring_fail(E2BIG, "it has over %d MiB", CTF2_MAX_SIZE >> 20);
	if (!is_packet(rest.at, rest.left)) {
		evring_buffer_put(text, rest.at, rest.left);
		rest.left = 0;
	}
	while (rest.left) {
		struct evring_bytes packet = rest;
		uint64_t content, total;

		packet.big_endian = *rest.at == PACKET_MAGIC >> 24;
		evring_take(&packet, PACKET_SIZES);
		content = evring_take_number(&packet, 4) / 8;
		total = evring_take_number(&packet, 4) / 8;
		if (content < PACKET_HEADER || content > MIN(total, rest.left))
			return evring_fail(EBADMSG, "a packet is cut short or damaged");
		evring_buffer_put(text, rest.at + PACKET_HEADER, content - PACKET_HEADER);
		evring_take(&rest, MIN(total, rest.left));
	}
	return text->failed ? evring_no_memory() : 0;
}

static int note_index(struct evring_table *table, const void *id, size_t size, size_t index)
{
	size_t *known = evring_table_get(table, id, size, sizeof(index), "classes");

	if (!known)
		return -errno;
	*known = index;
	return 0;
}

static int add_scopes(struct translation *all, struct fragment *fragment, enum ctf2_scope first,
		      enum ctf2_scope last)
{
	int err = 0;

	for (enum ctf2_scope scope = first; scope <= last && !err; scope++)
		err = evring_ctf2_add_scope(&all->tree, fragment->object, scope);
	memcpy(fragment->scopes, all->tree.scopes, sizeof(fragment->scopes));
	return err;
}

static int take_stream(struct translation *all, struct fragment *fragment)
{
	const char *id = ctf2_text(fragment->object, "default-clock-class-id");
	const size_t *clock = id ? evring_table_find(&all->clocks, id, strlen(id)) : NULL;
	uint64_t number = ctf2_number(fragment->object, "id", 0);

	if (id && !clock)
		return evring_fail(EBADMSG, "its clock class is not declared before it");
	fragment->clock = clock ? (long)*clock : -1;
	if (note_index(&all->streams, &number, sizeof(number), fragment - all->fragments))
		return -errno;
	return add_scopes(all, fragment, CTF2_PACKET_CONTEXT, CTF2_COMMON_CONTEXT);
}

static int take_event(struct translation *all, struct fragment *fragment)
{
	uint64_t number = ctf2_number(fragment->object, "data-stream-class-id", 0);
	const size_t *stream = evring_table_find(&all->streams, &number, sizeof(number));

	if (!stream)
		return evring_fail(EBADMSG, "its data stream class is not declared before it");
	memcpy(all->tree.scopes, all->fragments[*stream].scopes, sizeof(all->tree.scopes));
	return add_scopes(all, fragment, CTF2_SPECIFIC_CONTEXT, CTF2_PAYLOAD);
}

static int take_preamble(json_object *preamble)
{
	json_object *extensions = ctf2_get(preamble, "extensions", json_type_object);

	if (ctf2_number(preamble, "version", 0) != 2)
		return evring_fail(ENOTSUP, "it is not of version 2");
	if (extensions && json_object_object_length(extensions))
		return evring_fail(ENOTSUP, "it needs an extension; use its tracer's own reader");
	return 0;
}

static int take_fragment(struct translation *all, struct fragment *fragment)
{
	const char *type = fragment->type, *id = ctf2_text(fragment->object, "id") ?: "";

	if (fragment == all->fragments ? strcmp(type, "preamble") != 0 : !strcmp(type, "preamble"))
		return evring_fail(EBADMSG, "the preamble must come first, and once");
	if (!strcmp(type, "preamble"))
		return take_preamble(fragment->object);
	if (!strcmp(type, "field-class-alias"))
		return evring_ctf2_add_alias(&all->tree, fragment->object);
	if (!strcmp(type, "clock-class"))
		return note_index(&all->clocks, id, strlen(id), fragment - all->fragments);
	if (!strcmp(type, "data-stream-class"))
		return take_stream(all, fragment);
	if (!strcmp(type, "event-record-class"))
		return take_event(all, fragment);
	if (strcmp(type, "trace-class") != 0 || all->trace || all->streams.count)
		return evring_fail(EBADMSG, "its type, '%.40s', is unknown or out of place", type);
	all->trace = fragment->object;
	return add_scopes(all, fragment, CTF2_PACKET_HEADER, CTF2_PACKET_HEADER);
}

static int parse(struct translation *all, struct json_tokener *tokener, const char *at,
		 const char *end)
{
	while (at < end) {
		const char *next = memchr(at, SEPARATOR, end - at) ?: end;
		json_object *object;
		int err;

		if (next == at) {
			at++;
			continue;
		}
		if (evring_array_grow(&all->fragments, all->count, sizeof(*all->fragments)))
			return -ENOMEM;
		json_tokener_reset(tokener);
		object = json_tokener_parse_ex(tokener, at, (int)(next - at));
		all->fragments[all->count++] = (struct fragment){
			.object = object, .type = ctf2_text(object, "type"),
		};
		if (ctf2_text(object, "type"))
			err = take_fragment(all, &all->fragments[all->count - 1]);
		else
			err = evring_fail(EBADMSG, "it is cut short, or is no object with a type");
		if (err)
			return evring_fail(-err, "fragment %zu: %s", all->count, evring_error());
		at = next;
	}
	return all->count ? 0 : evring_fail(EBADMSG, "it is empty");
}

static void print_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, "%s = \"", key);
	for (; *text; text++)
		if (strchr("\"\\\n", *text))
			fprintf(out, "\\%c", *text == '\n' ? 'n' : *text);
		else
			fputc(*text, out);
	fputs("\";\n", out);
}

/* The decoder knows some tracers' faults by their versions. */
static void print_environment(FILE *out, json_object *environment)
{
	static const char *const keys[] = {
		"hostname", "host", "domain", "tracer_name", "tracer_major", "tracer_minor",
		"tracer_patch", "tracer_patchlevel",
	};

	fputs("env {\n", out);
	for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++)
		if (ctf2_text(environment, keys[i]))
			print_text(out, keys[i], ctf2_text(environment, keys[i]));
		else if (ctf2_get(environment, keys[i], json_type_int))
			fprintf(out, "%s = %" PRIu64 ";\n", keys[i],
				ctf2_number(environment, keys[i], 0));
	fputs("};\n", out);
}

/* Folders with the same UUID are the chunks of one trace. */
static void print_trace(FILE *out, const struct translation *all)
{
	json_object *bytes = json_object_object_get(all->fragments->object, "uuid");
	char text[UUID_STR_LEN];
	uuid_t uuid;

	fputs("/* CTF 1.8 */\ntrace {\nmajor = 1;\nminor = 8;\nbyte_order = le;\n", out);
	if (ctf2_count(bytes) == sizeof(uuid)) {
		for (size_t i = 0; i < sizeof(uuid); i++)
			uuid[i] = json_object_get_int(json_object_array_get_idx(bytes, i));
		uuid_unparse_lower(uuid, text);
		print_text(out, "uuid", text);
	}
	evring_ctf2_print_scope(out, all->tree.scopes[CTF2_PACKET_HEADER], -1);
	fputs("};\n", out);
	print_environment(out, json_object_object_get(all->trace, "environment"));
}

static void print_clock(FILE *out, json_object *clock, size_t index)
{
	json_object *offset = json_object_object_get(clock, "offset-from-origin");

	fprintf(out, "clock {\nname = c%zu;\nfreq = %" PRIu64 ";\noffset_s = %" PRId64
		";\noffset = %" PRIu64 ";\nabsolute = %s;\n};\n", index,
		ctf2_number(clock, "frequency", 0),
		json_object_get_int64(json_object_object_get(offset, "seconds")),
		ctf2_number(offset, "cycles", 0),
		strcmp(ctf2_text(clock, "origin") ?: "", "unix-epoch") ? "false" : "true");
}

static void print_level(FILE *out, json_object *attributes)
{
	static const char *const levels[] = {
		"emergency", "alert", "critical", "error", "warning", "notice", "info", "debug",
	};
	const char *level =
		ctf2_text(json_object_object_get(attributes, "babeltrace.org,2020"), "log-level") ?:
		ctf2_text(json_object_object_get(attributes, "lttng.org,2009"), "log-level");

	for (size_t i = 0; level && i < sizeof(levels) / sizeof(levels[0]); i++)
		if (!strncmp(level, levels[i], strlen(levels[i])))
			fprintf(out, "loglevel = %zu;\n", i);
}

/* TSDL numbers streams only if their packets do. */
static bool numbers_streams(const struct ctf2_node *header)
{
	for (const struct ctf2_node *at = header ? header->first : NULL; at; at = at->next)
		if (at->role && !strcmp(at->role, "stream_id"))
			return true;
	return false;
}

static void print_fragment(FILE *out, const struct fragment *fragment, size_t index)
{
	bool is_numbered = numbers_streams(fragment->scopes[CTF2_PACKET_HEADER]);
	bool is_event = !strcmp(fragment->type, "event-record-class");
	json_object *object = fragment->object;

	if (!strcmp(fragment->type, "clock-class"))
		print_clock(out, object, index);
	if (!is_event && strcmp(fragment->type, "data-stream-class") != 0)
		return;
	fputs(is_event ? "event {\n" : "stream {\n", out);
	if (is_event || is_numbered)
		fprintf(out, "id = %" PRIu64 ";\n", ctf2_number(object, "id", 0));
	if (is_event && is_numbered)
		fprintf(out, "stream_id = %" PRIu64 ";\n",
			ctf2_number(object, "data-stream-class-id", 0));
	if (is_event) {
		print_text(out, "name", ctf2_text(object, "name") ?: "");
		print_level(out, json_object_object_get(object, "attributes"));
	}
	for (enum ctf2_scope scope = CTF2_PACKET_CONTEXT; scope < CTF2_NR_SCOPES; scope++)
		if (is_event ? scope >= CTF2_SPECIFIC_CONTEXT : scope < CTF2_SPECIFIC_CONTEXT)
			evring_ctf2_print_scope(out, fragment->scopes[scope], fragment->clock);
	fputs("};\n", out);
}

/* Only now is it known which labels each selector needs. */
static int print_all(FILE *out, const struct translation *all)
{
	print_trace(out, all);
	for (size_t i = 0; i < all->count && ftell(out) <= CTF2_MAX_SIZE; i++)
		print_fragment(out, &all->fragments[i], i);
	if (ftell(out) > CTF2_MAX_SIZE)
		return evring_fail(E2BIG, "with its aliases spelled out, it has over %d MiB",
				   CTF2_MAX_SIZE >> 20);
	return 0;
}

int evring_ctf2_translate(const char *path, FILE *out)
{
	struct json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
	struct evring_input *input = tokener ? evring_input_open(path) : NULL;
	struct translation all = {};
	struct evring_buffer text = {};
	int err = input ? read_text(input, &text) : tokener ? -errno : evring_no_memory();

	if (!err)
		err = parse(&all, tokener, (char *)text.data, (char *)text.data + text.size);
	if (!err)
		err = print_all(out, &all);
	if (err && input)
		evring_fail(-err, "%s: %s", path, evring_error());
	for (size_t i = 0; i < all.count; i++)
		json_object_put(all.fragments[i].object);
	free(all.fragments);
	evring_ctf2_tree_clear(&all.tree);
	evring_table_clear(&all.clocks, NULL);
	evring_table_clear(&all.streams, NULL);
	free(text.data);
	evring_input_close(input);
	if (tokener)
		json_tokener_free(tokener);
	return err;
}
