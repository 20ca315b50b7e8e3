// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A worker whose memory was corrupted may send anything, so all that it sends is checked. */
#include "base/array.h"
#include "base/bytes.h"
#include "formats/isolated/proxy.h"
#include "model/symbols.h"

#define SENT_PARTS	(EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL |			\
			 EVRING_CONTEXT_TID |							\
			 EVRING_CONTEXT_PID | EVRING_CONTEXT_COMM | EVRING_CONTEXT_IRQ |	\
			 EVRING_CONTEXT_PREEMPT | EVRING_CONTEXT_STACK)

int evring_proxy_start(struct evring_proxy *proxy, const struct evring_child_job *job)
{
	int err = evring_child_start(&proxy->child, job);

	if (err)
		return evring_fail(-err, "cannot start a process to read %s: %m",
				   proxy->source.path);
	proxy->max_chunk = job->memory;
	return 0;
}

static int fail_crashed(struct evring_proxy *proxy)
{
	proxy->message.type = ISOLATED_END;
	proxy->text = NULL;
	return evring_fail(EBADMSG, "%s is damaged: %s" EVRING_CRASHED "; %s", proxy->source.path,
			   proxy->library, "copy or record the trace again");
}

/* Return 1 with a chunk, 0 if the worker has died, or an error. */
static int receive_chunk(struct evring_proxy *proxy)
{
	struct evring_buffer *chunk = &proxy->chunk;
	uint64_t size;

	chunk->size = 0;
	proxy->at = 0;
	if (!evring_child_receive(proxy->child.socket, &size, sizeof(size)) ||
	    size > proxy->max_chunk)
		return 0;
	if (!evring_buffer_room(chunk, size))
		return evring_no_memory();
	if (!evring_child_receive(proxy->child.socket, chunk->data, size))
		return 0;
	chunk->size = size;
	return 1;
}

static int receive_message(struct evring_proxy *proxy)
{
	struct isolated_message *message = &proxy->message;
	size_t left;

	while (proxy->at == proxy->chunk.size) {
		int result = receive_chunk(proxy);

		if (!result) {
			evring_child_end(&proxy->child);
			result = proxy->restart ? proxy->restart(proxy) : 0;
		}
		if (result <= 0)
			return result ?: fail_crashed(proxy);
	}
	left = proxy->chunk.size - proxy->at;
	if (left < sizeof(*message))
		return fail_crashed(proxy);
	memcpy(message, proxy->chunk.data + proxy->at, sizeof(*message));
	left -= sizeof(*message);
	if (message->text_size > left || message->data_size > left - message->text_size)
		return fail_crashed(proxy);
	proxy->text = (char *)proxy->chunk.data + proxy->at + sizeof(*message);
	proxy->data = (uint8_t *)proxy->text + message->text_size;
	if (!message->text_size)
		proxy->text = NULL;
	else if (proxy->text[message->text_size - 1])
		return fail_crashed(proxy);
	proxy->at += sizeof(*message) + message->text_size + message->data_size;
	proxy->nr_received++;
	return 0;
}

void evring_proxy_warn(struct evring_proxy *proxy, const char *text)
{
	size_t used = strlen(proxy->warning);

	snprintf(proxy->warning + used, sizeof(proxy->warning) - used, "%s%s", used ? "; " : "",
		 text);
	proxy->source.warning = proxy->warning;
}

static int keep_text(struct evring_proxy *proxy, const char **kept)
{
	*kept = proxy->text ? evring_table_keep_text(&proxy->texts, proxy->text) : NULL;
	return proxy->text && !*kept ? -ENOMEM : 0;
}

static int take_channel(struct evring_proxy *proxy)
{
	struct evring_source *source = &proxy->source;

	if (proxy->hosts.count || source->nr_channel_names > UINT16_MAX)
		return fail_crashed(proxy);
	if (evring_array_grow(&source->channel_names, source->nr_channel_names, sizeof(char *)))
		return -ENOMEM;
	return keep_text(proxy, &source->channel_names[source->nr_channel_names++]);
}

static int take_incomplete(struct evring_proxy *proxy)
{
	struct evring_source *host;
	const char *why;

	if (keep_text(proxy, &why))
		return -ENOMEM;
	proxy->source.incomplete = evring_graver_reason(proxy->source.incomplete, why);
	evring_table_for_each(host, &proxy->hosts)
		host->incomplete = proxy->source.incomplete;
	return 0;
}

static int take_symbols(struct evring_proxy *proxy)
{
	size_t size = proxy->message.data_size;
	char *text;

	if (proxy->source.symbols || size > EVRING_MAX_SYMBOL_TEXT)
		return fail_crashed(proxy);
	text = malloc(size + 1);
	if (!text)
		return evring_no_memory();
	proxy->source.symbols = evring_symbols_parse(memcpy(text, proxy->data, size), size);
	return proxy->source.symbols ? 0 : -errno;
}

static int take_class(struct evring_proxy *proxy)
{
	const uint32_t known = EVRING_CLASS_KERNEL | EVRING_CLASS_EXTENSIONS | EVRING_CLASS_TRAILER;
	const struct isolated_message *message = &proxy->message;
	struct evring_class *class;

	if (!proxy->text || message->data_size > UINT16_MAX || message->class.nr_activity_ids > 2)
		return fail_crashed(proxy);
	if (evring_array_grow(&proxy->classes, proxy->nr_classes, sizeof(struct evring_class *)))
		return -ENOMEM;
	class = evring_class_new(proxy->text, &(struct evring_raw){
		.header = message->class.header,
		.class_flags = message->class.flags & known,
		.nr_activity_ids = message->class.nr_activity_ids,
		.metadata = proxy->data,
		.metadata_size = message->data_size,
	});
	if (!class)
		return -errno;
	proxy->classes[proxy->nr_classes++] = class;
	return 0;
}

/* The events of each host but the first point to a copy of the source that names it. */
static struct evring_source *source_of(struct evring_proxy *proxy)
{
	struct evring_source *host;

	if (!proxy->text)
		return &proxy->source;
	host = evring_table_get(&proxy->hosts, proxy->text, strlen(proxy->text), sizeof(*host),
				"hosts");
	if (!host || host->ops)
		return host;
	*host = proxy->source;
	return keep_text(proxy, &host->host) ? NULL : host;
}

static bool fits_class(const struct evring_event *event)
{
	const struct evring_class *class = event->class;
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	if (!class->flat)
		return evring_walk_finish(&walk) && walk.at == walk.end;
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		walk.field = &walk.fields[i];
		if (class->flat[i].size && class->flat[i].size <= walk.end - walk.at)
			walk.at += class->flat[i].size;
		else if (evring_walk_value(&walk) != EVRING_STEP_VALUE)
			return false;
	}
	return walk.at == walk.end;
}

static bool take_parts(struct evring_proxy *proxy, struct evring_event *event)
{
	struct evring_bytes data = { .at = proxy->data, .left = proxy->message.data_size };
	size_t ids_size = (size_t)event->class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;

	event->stack = evring_take(&data, event->stack_depth * sizeof(uint64_t));
	event->activity_ids = ids_size ? evring_take(&data, ids_size) : NULL;
	event->extensions = evring_take(&data, event->extensions_size);
	event->trailer = evring_take(&data, event->trailer_size);
	event->payload = data.at;
	event->payload_size = data.left;
	return !data.overrun && fits_class(event);
}

static int take_event(struct evring_proxy *proxy, struct evring_event *event)
{
	const struct isolated_message *message = &proxy->message;

	if (message->event.class_index >= proxy->nr_classes)
		return fail_crashed(proxy);
	event->class_index = message->event.class_index;
	event->class = proxy->classes[event->class_index];
	event->tid = message->event.tid;
	event->pid = message->event.pid;
	event->comm = memcpy(proxy->comm, message->event.comm, EVRING_COMM_SIZE);
	event->irq = message->event.irq;
	event->preempt = message->event.preempt;
	event->stack_depth = message->event.stack_depth;
	event->extensions_size = message->event.extensions_size;
	event->trailer_size = message->event.trailer_size;
	event->walk_flags = message->event.walk_flags & EVRING_WALK_STORED;
	if (evring_is_big_endian(&event->class->header))
		event->walk_flags |= EVRING_WALK_BIG_ENDIAN;
	return take_parts(proxy, event) ? 1 : fail_crashed(proxy);
}

static int take_event_or_loss(struct evring_proxy *proxy)
{
	const struct isolated_message *message = &proxy->message;
	struct evring_event *event = &proxy->event;

	if (!event->class)
		memset(event->lost, 0, sizeof(event->lost));
	event->source = source_of(proxy);
	if (!event->source)
		return -ENOMEM;
	event->has = message->has & SENT_PARTS;
	event->time = message->time;
	event->cpu = message->cpu;
	event->channel = message->channel;
	if (message->type == ISOLATED_EVENT)
		return take_event(proxy, event);
	event->class = NULL;
	event->has &= EVRING_HAS_TIME | EVRING_HAS_CPU;
	event->lost[message->loss.cause % EVRING_LOSS_SLOTS] = message->loss.count;
	event->lost_since = message->loss.since;
	return 1;
}

/* Return 1 with an event, 0 after any other message, or an error. */
static int take_message(struct evring_proxy *proxy)
{
	const struct isolated_message *message = &proxy->message;
	int err = receive_message(proxy);

	if (err)
		return err;
	switch (message->type) {
	case ISOLATED_EVENT:
	case ISOLATED_LOSS:
		return take_event_or_loss(proxy);
	case ISOLATED_CLASS:
		return take_class(proxy);
	case ISOLATED_KERNEL:
		return keep_text(proxy, &proxy->source.kernel);
	case ISOLATED_CHANNEL:
		return take_channel(proxy);
	case ISOLATED_OPENED:
		proxy->source.epoch_offset = message->opened.epoch_offset;
		proxy->source.has_epoch = message->opened.has_epoch;
		return keep_text(proxy, &proxy->source.host);
	case ISOLATED_WARNING:
		evring_proxy_warn(proxy, proxy->text ?: "");
		return 0;
	case ISOLATED_INCOMPLETE:
		return take_incomplete(proxy);
	case ISOLATED_SYMBOLS:
		return take_symbols(proxy);
	case ISOLATED_END:
		evring_child_end(&proxy->child);
		return proxy->text ? evring_fail(-message->error, "%s", proxy->text) : 0;
	default:
		return fail_crashed(proxy);
	}
}

int evring_proxy_await(struct evring_proxy *proxy)
{
	while (proxy->message.type != ISOLATED_OPENED) {
		int result = take_message(proxy);

		if (result < 0)
			return result;
		if (result || proxy->message.type == ISOLATED_END)
			return fail_crashed(proxy);
	}
	return 0;
}

int evring_proxy_next(struct evring_source *source, const struct evring_event **event)
{
	struct evring_proxy *proxy = (struct evring_proxy *)source;
	int result = 0;

	*event = &proxy->event;
	while (!result && proxy->message.type != ISOLATED_END)
		result = take_message(proxy);
	return result;
}

/* Only its end tells whether a stream broke off or lost events on the way, so it goes on. */
void evring_proxy_wind_down(struct evring_source *source)
{
	(void)source;
}

void evring_proxy_clear(struct evring_proxy *proxy)
{
	evring_child_end(&proxy->child);
	for (uint32_t i = 0; i < proxy->nr_classes; i++)
		free(proxy->classes[i]);
	free(proxy->classes);
	free(proxy->source.channel_names);
	evring_symbols_free(proxy->source.symbols);
	evring_table_clear(&proxy->hosts, NULL);
	evring_table_clear(&proxy->texts, NULL);
	free(proxy->chunk.data);
}
