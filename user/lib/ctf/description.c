// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring/trace.json, written and read. */
#include <json.h>
#include <uuid.h>
#include "base/error.h"
#include "base/json.h"
#include "ctf/trace.h"

static const struct {
	const char *name;
	uint32_t bit;
} parts[] = {
	{ "time", EVRING_HAS_TIME },
	{ "cpu", EVRING_HAS_CPU },
	{ "level", EVRING_HAS_LEVEL },
	{ "tid", EVRING_CONTEXT_TID },
	{ "pid", EVRING_CONTEXT_PID },
	{ "comm", EVRING_CONTEXT_COMM },
	{ "irq", EVRING_CONTEXT_IRQ },
	{ "preempt", EVRING_CONTEXT_PREEMPT },
	{ "stack", EVRING_CONTEXT_STACK },
	{ "duration", EVRING_HAS_DURATION },
	{ "substream", EVRING_HAS_SUBSTREAM },
	{ "wide_ids", CTF_WIDE_IDS },
};

#define NR_PARTS (sizeof(parts) / sizeof(parts[0]))

/* What a trace lacks is left out, and so is never null. */
static void put_text(struct evring_json *json, const char *key, const char *text)
{
	if (text)
		evring_json_string(json, key, text);
}

static void put_uuid(struct evring_json *json, const char *key, const uint8_t uuid[16])
{
	char text[UUID_STR_LEN];

	uuid_unparse_lower(uuid, text);
	evring_json_string(json, key, text);
}

static void put_steps(struct evring_json *json, const struct evring_wall_clock *clock)
{
	evring_json_open(json, "clock_steps", "[");
	for (uint32_t i = 0; i < clock->count; i++) {
		evring_json_open(json, NULL, "[");
		evring_json_unsigned(json, NULL, clock->steps[i].time);
		evring_json_signed(json, NULL, clock->steps[i].epoch_offset);
		evring_json_close(json, "]");
	}
	evring_json_close(json, "]");
}

static void put_channel(struct evring_json *json, const struct ctf_channel *channel)
{
	evring_json_open(json, NULL, "{");
	put_text(json, "name", channel->name);
	put_text(json, "host", channel->host);
	evring_json_open(json, "has", "[");
	for (size_t i = 0; i < NR_PARTS; i++)
		if (channel->has & parts[i].bit)
			put_text(json, NULL, parts[i].name);
	evring_json_close(json, "]");
	evring_json_bool(json, "overwrite", channel->overwrite);
	evring_json_unsigned(json, "packet_size", channel->packet_size);
	evring_json_unsigned(json, "packets", channel->nr_packets);
	if (channel->converted)
		evring_json_unsigned(json, "converted_from", channel->origin);
	if (channel->wall_clock.count)
		put_steps(json, &channel->wall_clock);
	evring_json_close(json, "}");
}

static void put_contents(struct evring_json *json, const struct ctf_trace *trace)
{
	char name[CTF_NAME_SIZE];

	evring_json_unsigned(json, "classes", trace->nr_listed_classes);
	if (trace->has_symbols)
		evring_json_bool(json, "symbols", true);
	evring_json_open(json, "streams", "{");
	for (uint32_t i = 0; i < trace->nr_files; i++)
		evring_json_unsigned(json, evring_ctf_file_name(&trace->files[i], name),
				     trace->files[i].size);
	evring_json_close(json, "}");
}

static void put_storage(struct evring_json *json, const struct ctf_trace *trace)
{
	const struct evring_seal *seal = &trace->seal;

	for (enum evring_stage stage = 0; stage < EVRING_NR_STAGES; stage++)
		put_text(json, evring_stage_name(stage),
			 evring_scheme_name(stage, seal->schemes.of[stage]));
	put_text(json, "key_id", *seal->key_id ? seal->key_id : NULL);
	if (trace->is_ctf2)
		evring_json_bool(json, "ctf2", true);
	if (trace->relayed)
		evring_json_bool(json, "relayed", true);
	if (trace->continued)
		evring_json_bool(json, "continued", true);
	if (trace->follows_gap)
		evring_json_bool(json, "follows_gap", true);
	if (trace->earliest)
		evring_json_unsigned(json, "earliest", trace->earliest);
	if (trace->frozen_at)
		evring_json_unsigned(json, "frozen_at", trace->frozen_at);
	if (!uuid_is_null(trace->series))
		put_uuid(json, "series", trace->series);
	if (!uuid_is_null(trace->boot))
		put_uuid(json, "boot", trace->boot);
}

int evring_ctf_print_description(const void *data, FILE *out)
{
	const struct ctf_trace *trace = data;
	struct evring_json json = { .is_stored = true };

	evring_json_open(&json, NULL, "{");
	evring_json_unsigned(&json, "version", trace->version);
	put_uuid(&json, "uuid", trace->uuid);
	put_text(&json, "host", trace->host);
	put_text(&json, "kernel", trace->kernel);
	if (trace->has_epoch)
		evring_json_signed(&json, "epoch_offset", trace->epoch_offset);
	evring_json_unsigned(&json, "begin", trace->begin);
	evring_json_unsigned(&json, "cpus", trace->nr_cpus);
	put_storage(&json, trace);
	evring_json_open(&json, "channels", "[");
	for (uint32_t i = 0; i < trace->nr_channels; i++)
		put_channel(&json, &trace->channels[i]);
	evring_json_close(&json, "]");
	evring_json_bool(&json, "complete", trace->closed && !trace->incomplete);
	put_text(&json, "incomplete", trace->incomplete);
	if (trace->closed)
		put_contents(&json, trace);
	evring_json_close(&json, "}");
	return evring_json_finish(&json, out);
}

/* The getters name a key that is bad, or missing though @needed, in *@bad. */
static json_object *get(const char **bad, json_object *object, const char *key, json_type type,
			bool needed)
{
	json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, type))
		return value;
	if (value || needed)
		*bad = key;
	return NULL;
}

static const char *get_text(const char **bad, json_object *object, const char *key)
{
	return json_object_get_string(get(bad, object, key, json_type_string, false));
}

static uint64_t get_number(const char **bad, json_object *object, const char *key, uint64_t max)
{
	json_object *value = get(bad, object, key, json_type_int, true);

	if (json_object_get_int64(value) >= 0 && json_object_get_uint64(value) <= max)
		return json_object_get_uint64(value);
	*bad = key;
	return 0;
}

static bool get_flag(const char **bad, json_object *object, const char *key)
{
	return json_object_get_boolean(get(bad, object, key, json_type_boolean, false));
}

static void get_uuid(const char **bad, json_object *object, const char *key, uint8_t uuid[16])
{
	const char *text = get_text(bad, object, key);

	if (text && uuid_parse(text, uuid))
		*bad = key;
}

static int get_storage(const char **bad, json_object *root, struct ctf_trace *trace)
{
	struct evring_seal *seal = &trace->seal;

	for (enum evring_stage stage = 0; stage < EVRING_NR_STAGES; stage++) {
		const char *name = get_text(bad, root, evring_stage_name(stage));

		if (evring_scheme_parse(stage, name, &seal->schemes.of[stage]))
			return evring_fail(ENOTSUP, "its %s is '%.40s', which %s",
					   evring_stage_name(stage), name,
					   "this evring does not know; use a newer one");
	}
	snprintf(seal->key_id, sizeof(seal->key_id), "%s", get_text(bad, root, "key_id") ?: "");
	trace->is_ctf2 = get_flag(bad, root, "ctf2");
	trace->relayed = get_flag(bad, root, "relayed");
	trace->continued = get_flag(bad, root, "continued");
	trace->follows_gap = get_flag(bad, root, "follows_gap");
	if (get(bad, root, "earliest", json_type_int, false))
		trace->earliest = get_number(bad, root, "earliest", INT64_MAX);
	if (get(bad, root, "frozen_at", json_type_int, false))
		trace->frozen_at = get_number(bad, root, "frozen_at", INT64_MAX);
	get_uuid(bad, root, "series", trace->series);
	get_uuid(bad, root, "boot", trace->boot);
	seal->schemes.unchecked = true;
	return 0;
}

static int get_steps(const char **bad, json_object *list, struct ctf_trace *trace)
{
	int err = 0;

	for (size_t i = 0; list && !err && i < json_object_array_length(list); i++) {
		json_object *pair = json_object_array_get_idx(list, i);
		bool is_array = json_object_is_type(pair, json_type_array);
		json_object *time = is_array ? json_object_array_get_idx(pair, 0) : NULL;
		json_object *offset = is_array ? json_object_array_get_idx(pair, 1) : NULL;

		if (!json_object_is_type(time, json_type_int) ||
		    !json_object_is_type(offset, json_type_int))
			*bad = "clock_steps";
		err = evring_ctf_add_step(trace, trace->nr_channels - 1, (struct evring_clock_step){
			json_object_get_uint64(time), json_object_get_int64(offset) });
	}
	return err;
}

static int get_channel(const char **bad, json_object *object, struct ctf_trace *trace)
{
	json_object *has = get(bad, object, "has", json_type_array, true);
	struct ctf_channel channel = {
		.name = (char *)get_text(bad, object, "name"),
		.host = (char *)get_text(bad, object, "host"),
		.overwrite = json_object_get_boolean(get(bad, object, "overwrite",
							 json_type_boolean, true)),
		.packet_size = get_number(bad, object, "packet_size", UINT32_MAX),
		.nr_packets = get_number(bad, object, "packets", UINT32_MAX),
		.converted = get(bad, object, "converted_from", json_type_int, false),
		.origin = trace->nr_channels,
	};
	int err;

	if (channel.converted)
		channel.origin = get_number(bad, object, "converted_from", UINT32_MAX);
	for (size_t i = 0; has && i < json_object_array_length(has); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(has, i)) ?: "";
		size_t part = 0;

		while (part < NR_PARTS && strcmp(name, parts[part].name))
			part++;
		if (part == NR_PARTS)
			return evring_fail(ENOTSUP, "its events have '%.40s', which %s", name,
					   "this evring does not know; use a newer one");
		channel.has |= parts[part].bit;
	}
	err = evring_ctf_add_channel(trace, &channel);
	if (err < 0)
		return err;
	return get_steps(bad, get(bad, object, "clock_steps", json_type_array, false), trace);
}

static int get_contents(const char **bad, json_object *root, json_object *streams,
			struct ctf_trace *trace)
{
	struct json_object_iter member;

	trace->closed = true;
	trace->has_symbols = get_flag(bad, root, "symbols");
	trace->nr_listed_classes = get_number(bad, root, "classes", CTF_MAX_IDS);
	json_object_object_foreachC(streams, member) {
		struct ctf_file file;

		if (!evring_ctf_parse_file_name(member.key, &file) ||
		    file.channel >= trace->nr_channels)
			*bad = "streams";
		file.size = get_number(bad, streams, member.key, INT64_MAX);
		if (evring_ctf_add_file(trace, &file))
			return -ENOMEM;
	}
	return 0;
}

static int get_trace(json_object *root, struct ctf_trace *trace)
{
	const char *bad = NULL;
	uint64_t version = get_number(&bad, root, "version", UINT64_MAX);
	json_object *epoch = get(&bad, root, "epoch_offset", json_type_int, false);
	json_object *channels = get(&bad, root, "channels", json_type_array, true);
	json_object *streams = get(&bad, root, "streams", json_type_object, false);
	int err;

	if (version > CTF_FORMAT_VERSION)
		return evring_fail(ENOTSUP, "the trace has format version %llu, and evring %s %s",
				   (unsigned long long)version, EVRING_VERSION,
				   "reads versions 1 and 2; use a newer evring");
	if (uuid_parse(get_text(&bad, root, "uuid") ?: "", trace->uuid))
		bad = "uuid";
	if (!version)
		bad = "version";
	trace->version = version;
	trace->has_epoch = epoch;
	trace->epoch_offset = json_object_get_int64(epoch);
	trace->begin = get_number(&bad, root, "begin", UINT64_MAX);
	trace->nr_cpus = get_number(&bad, root, "cpus", CTF_MAX_CPUS);
	err = get_storage(&bad, root, trace);
	if (err)
		return err;
	if (evring_ctf_set_text(&trace->host, get_text(&bad, root, "host")) ||
	    evring_ctf_set_text(&trace->kernel, get_text(&bad, root, "kernel")) ||
	    evring_ctf_set_text(&trace->incomplete, get_text(&bad, root, "incomplete")))
		return -ENOMEM;
	for (size_t i = 0; err >= 0 && channels && i < json_object_array_length(channels); i++)
		err = get_channel(&bad, json_object_array_get_idx(channels, i), trace);
	if (err >= 0 && streams)
		err = get_contents(&bad, root, streams, trace);
	if (err < 0)
		return err;
	return bad ? evring_fail(EBADMSG, "'%.40s' is missing or wrong", bad) : 0;
}

int evring_ctf_parse_description(struct ctf_trace *trace, const char *text, size_t size)
{
	struct json_tokener *tokener = json_tokener_new();
	json_object *root;
	int err;

	if (!tokener)
		return evring_no_memory();
	root = json_tokener_parse_ex(tokener, text, (int)size);
	if (json_object_is_type(root, json_type_object))
		err = get_trace(root, trace);
	else
		err = evring_fail(EBADMSG, "offset %zu: not a whole JSON object",
				  json_tokener_get_parse_end(tokener));
	json_object_put(root);
	json_tokener_free(tokener);
	return err;
}
