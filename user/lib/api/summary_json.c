// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A summary as JSON. */
#include "base/json.h"
#include "base/spell.h"

char *evring_summary_time(const struct evring_summary *summary, int64_t time,
			  char text[EVRING_TIME_SIZE])
{
	int64_t second;
	uint32_t fraction = evring_split_time(time, &second);
	char *out = summary->wall_clock ? evring_spell_date(text, second) :
					  evring_spell_signed(text, second);

	stpcpy(evring_spell_fraction(out, fraction), summary->wall_clock ? "Z" : "");
	return text;
}

static void put_time(struct evring_json *json, const char *key,
		     const struct evring_summary *summary, int64_t time)
{
	char text[EVRING_TIME_SIZE];

	evring_json_string(json, key,
			   summary->has_time ? evring_summary_time(summary, time, text) : NULL);
}

static void put_totals(struct evring_json *json, const struct evring_summary *summary)
{
	evring_json_bool(json, "complete", !summary->incomplete);
	evring_json_string(json, "incomplete_reason", summary->incomplete);
	evring_json_string(json, "error", summary->error);
	evring_json_string(json, "host", summary->host);
	evring_json_string(json, "kernel", summary->kernel);
	put_time(json, "first_time", summary, summary->first_time);
	put_time(json, "last_time", summary, summary->last_time);
	evring_json_unsigned(json, "bytes", summary->bytes);
	evring_json_counts(json, &summary->counts);
	if (summary->nr_traces)
		evring_json_unsigned(json, "traces", summary->nr_traces);
}

static void put_hosts(struct evring_json *json, const struct evring_summary *summary)
{
	const struct evring_summary *host;

	if (!summary->nr_traces)
		return;
	evring_json_open(json, "hosts", "[");
	for (unsigned int i = 0; (host = evring_summary_host(summary, i)); i++) {
		evring_json_open(json, NULL, "{");
		put_totals(json, host);
		evring_json_close(json, "}");
	}
	evring_json_close(json, "]");
}

int evring_summary_write_json(const struct evring_summary *summary, FILE *file)
{
	const struct evring_stream_summary *stream;
	const struct evring_event_summary *event;
	struct evring_json json = {};

	evring_json_open(&json, NULL, "{");
	evring_json_string(&json, "format", summary->format);
	put_totals(&json, summary);
	put_hosts(&json, summary);
	evring_json_open(&json, "events", "[");
	for (unsigned int i = 0; (event = evring_summary_event(summary, i)); i++) {
		evring_json_open(&json, NULL, "{");
		evring_json_string(&json, "provider", event->provider);
		evring_json_string(&json, "event", event->event);
		evring_json_counts(&json, &event->counts);
		evring_json_close(&json, "}");
	}
	evring_json_close(&json, "]");
	evring_json_open(&json, "streams", "[");
	for (unsigned int i = 0; (stream = evring_summary_stream(summary, i)); i++) {
		evring_json_open(&json, NULL, "{");
		evring_json_unsigned(&json, "channel", stream->channel);
		evring_json_string(&json, "channel_name", stream->channel_name);
		if (stream->cpu < 0)
			evring_json_raw(&json, "cpu", "null");
		else
			evring_json_signed(&json, "cpu", stream->cpu);
		evring_json_counts(&json, &stream->counts);
		evring_json_close(&json, "}");
	}
	evring_json_close(&json, "]");
	evring_json_close(&json, "}");
	return evring_json_finish(&json, file);
}
