// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libbabeltrace2 trusts its input, so a child with limits on time and memory reads the
 * events and sends them here. If one dies in a stream, the next reads all again, ends
 * that stream just before the same place, and sends only what has not arrived yet.
 */
#include <sys/mman.h>
#include "base/buffer.h"
#include "base/table.h"
#include "formats/babeltrace/babeltrace.h"
#include "formats/babeltrace/views.h"
#include "formats/babeltrace/worker.h"

#define UNCOUNTED	"its tracer lost events and does not say how many"
#define CUT		"fields past 8 levels, 127 members or 65535 elements are left out"
#define OTHERS		"only other tracers' CTF is read in it; name its other traces and links too"

/* The source of the events of each host but the first. */
struct host {
	struct evring_source source;
	struct host *next;
	char name[];
};

struct babel_source {
	struct evring_source source;
	const bt_plugin *plugin;
	struct babel_folders folders;
	struct babel_work work;
	struct evring_child child;
	uint64_t max_chunk;

	struct evring_buffer chunk;
	size_t at;			/* in @chunk */
	struct babel_message message;
	const char *text;		/* of @message, or NULL */
	const uint8_t *data;

	struct evring_buffer classes;	/* of pointers */
	struct evring_table hosts_by_name;
	struct host *hosts;
	char *first_host;
	bool has_cut_fields, has_uncounted_loss;
	char warning[EVRING_ERROR_SIZE];
	char comm[EVRING_COMM_SIZE + 1];
	struct evring_event event;
};

static int start_child(struct babel_source *babel)
{
	struct evring_child_job job = evring_babel_job(&babel->folders, evring_babel_work,
						       &babel->work);
	int err = evring_child_start(&babel->child, &job);

	if (err)
		return evring_fail(-err, "cannot start a process to read %s: %m", babel->work.path);
	babel->max_chunk = job.memory;
	return 0;
}

static int fail_crashed(struct babel_source *babel)
{
	return evring_fail(EBADMSG, "%s is damaged: %s; copy or record the trace again",
			   babel->work.path, BABEL_CRASHED);
}

static int replace_child(struct babel_source *babel)
{
	struct babel_crashes *crashes = babel->work.crashes;

	evring_child_end(&babel->child);
	if (!crashes->current.batch || crashes->count >= BABEL_MAX_CRASHES)
		return fail_crashed(babel);
	crashes->list[crashes->count++] = crashes->current;
	crashes->current.batch = 0;
	return start_child(babel);
}

/* Return 1 with a chunk, 0 if the child has died, or an error. */
static int receive_chunk(struct babel_source *babel)
{
	struct evring_buffer *chunk = &babel->chunk;
	uint64_t size;

	chunk->size = 0;
	babel->at = 0;
	if (!evring_child_receive(babel->child.socket, &size, sizeof(size)) ||
	    size > babel->max_chunk)
		return 0;
	if (!evring_buffer_room(chunk, size))
		return evring_no_memory();
	if (!evring_child_receive(babel->child.socket, chunk->data, size))
		return 0;
	chunk->size = size;
	return 1;
}

/* A child whose memory was corrupted may send anything, so all that it sends is checked. */
static int receive_message(struct babel_source *babel)
{
	struct babel_message *message = &babel->message;
	size_t left;

	while (babel->at == babel->chunk.size) {
		int result = receive_chunk(babel);

		if (!result)
			result = replace_child(babel);
		if (result < 0)
			return result;
	}
	left = babel->chunk.size - babel->at;
	if (left < sizeof(*message))
		return fail_crashed(babel);
	memcpy(message, babel->chunk.data + babel->at, sizeof(*message));
	left -= sizeof(*message);
	if (message->text_size > left || message->data_size > left - message->text_size)
		return fail_crashed(babel);
	babel->text = (char *)babel->chunk.data + babel->at + sizeof(*message);
	babel->data = (uint8_t *)babel->text + message->text_size;
	if (!message->text_size)
		babel->text = NULL;
	else if (babel->text[message->text_size - 1])
		return fail_crashed(babel);
	babel->at += sizeof(*message) + message->text_size + message->data_size;
	babel->work.nr_received++;
	return 0;
}

static void add_warning(struct babel_source *babel, const char *text)
{
	size_t used = strlen(babel->warning);

	snprintf(babel->warning + used, sizeof(babel->warning) - used, "%s%s", used ? "; " : "",
		 text);
	babel->source.warning = babel->warning;
}

static void warn_of_files(struct babel_source *babel)
{
	const struct babel_folders *folders = &babel->folders;
	char text[EVRING_ERROR_SIZE / 2];

	if (folders->has_others)
		add_warning(babel, OTHERS);
	if (!folders->nr_strays)
		return;
	if (folders->nr_strays == 1)
		snprintf(text, sizeof(text), "%.400s is not a stream, and is passed over",
			 folders->stray);
	else
		snprintf(text, sizeof(text), "%.400s and %zu more are not streams, %s",
			 folders->stray, folders->nr_strays - 1, "and are passed over");
	add_warning(babel, text);
}

static void take_notices(struct babel_source *babel)
{
	if (babel->message.has_cut_fields && !babel->has_cut_fields) {
		babel->has_cut_fields = true;
		add_warning(babel, CUT);
	}
	if (babel->message.has_uncounted_loss && !babel->has_uncounted_loss) {
		babel->has_uncounted_loss = true;
		babel->source.incomplete = UNCOUNTED;
		for (struct host *host = babel->hosts; host; host = host->next)
			host->source.incomplete = UNCOUNTED;
	}
}

static struct evring_class **classes_of(const struct babel_source *babel, size_t *count)
{
	*count = babel->classes.size / sizeof(struct evring_class *);
	return (struct evring_class **)babel->classes.data;
}

static int take_class(struct babel_source *babel)
{
	struct evring_class *class;

	if (!babel->text || babel->message.data_size > UINT16_MAX)
		return fail_crashed(babel);
	class = evring_class_new(babel->text, &(struct evring_raw){
		.header = babel->message.class,
		.metadata = babel->data,
		.metadata_size = babel->message.data_size,
	});
	if (!class)
		return -errno;
	evring_buffer_put(&babel->classes, &class, sizeof(struct evring_class *));
	if (!babel->classes.failed)
		return 0;
	free(class);
	return evring_no_memory();
}

static struct evring_source *source_of(struct babel_source *babel, const char *name)
{
	struct host *host;

	if (!name)
		return &babel->source;
	host = evring_table_get(&babel->hosts_by_name, name, strlen(name),
				sizeof(*host) + strlen(name) + 1, "hosts");
	if (!host)
		return NULL;
	if (!host->source.ops) {
		host->source = babel->source;
		host->source.host = memcpy(host->name, name, strlen(name));
		host->next = babel->hosts;
		babel->hosts = host;
	}
	return &host->source;
}

static bool payload_fits_class(const struct evring_event *event)
{
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	return evring_walk_finish(&walk) && walk.at == event->payload + event->payload_size;
}

static int take_event(struct babel_source *babel)
{
	const uint32_t known = EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL |
			       EVRING_CONTEXT_TID | EVRING_CONTEXT_PID | EVRING_CONTEXT_COMM;
	const struct babel_message *message = &babel->message;
	struct evring_event *event = &babel->event;
	size_t nr_classes;
	struct evring_class **classes = classes_of(babel, &nr_classes);

	*event = (struct evring_event){
		.source = source_of(babel, babel->text),
		.has = message->event.has & known,
		.time = message->event.time,
		.cpu = message->event.cpu,
		.comm = babel->comm,
	};
	if (!event->source)
		return -errno;
	if (message->event.class_index == BABEL_NO_CLASS) {
		event->lost[EVRING_LOSS_FULL] = message->event.lost;
		event->lost_since = message->event.lost_since;
		return 1;
	}
	if (message->event.class_index >= nr_classes)
		return fail_crashed(babel);
	event->class_index = message->event.class_index;
	event->class = classes[event->class_index];
	event->tid = message->event.tid;
	event->pid = message->event.pid;
	memcpy(babel->comm, message->event.comm, EVRING_COMM_SIZE);
	event->payload = babel->data;
	event->payload_size = message->data_size;
	return payload_fits_class(event) ? 1 : fail_crashed(babel);
}

static int take_end(struct babel_source *babel)
{
	evring_child_end(&babel->child);
	if (!babel->text)
		return 0;
	return evring_fail(-babel->message.error, "%s", babel->text);
}

static int babel_next(struct evring_source *source, const struct evring_event **event)
{
	struct babel_source *babel = (struct babel_source *)source;

	while (babel->message.type != BABEL_END) {
		int err = receive_message(babel);

		if (err)
			return err;
		take_notices(babel);
		if (babel->message.type == BABEL_EVENT) {
			*event = &babel->event;
			return take_event(babel);
		}
		err = babel->message.type == BABEL_CLASS ? take_class(babel) : 0;
		if (err)
			return err;
	}
	return take_end(babel);
}

static void babel_close(struct evring_source *source)
{
	struct babel_source *babel = (struct babel_source *)source;
	size_t nr_classes;
	struct evring_class **classes = classes_of(babel, &nr_classes);

	evring_child_end(&babel->child);
	evring_babel_close_folders(&babel->folders);
	if (babel->work.crashes)
		munmap(babel->work.crashes, sizeof(*babel->work.crashes));
	for (size_t i = 0; i < nr_classes; i++)
		free(classes[i]);
	free(classes);
	evring_table_clear(&babel->hosts_by_name, NULL);
	bt_plugin_put_ref(babel->plugin);
	free(babel->first_host);
	free(babel->chunk.data);
	free(babel);
}

static int await_opening(struct babel_source *babel)
{
	int err = receive_message(babel);

	if (err)
		return err;
	if (babel->message.type == BABEL_END && babel->text)
		return take_end(babel);
	if (babel->message.type != BABEL_OPENED)
		return fail_crashed(babel);
	babel->source.epoch_offset = babel->message.opened.epoch_offset;
	babel->source.has_epoch = babel->message.opened.has_epoch;
	if (!babel->text)
		return 0;
	babel->first_host = strdup(babel->text);
	babel->source.host = babel->first_host;
	return babel->first_host ? 0 : evring_no_memory();
}

static int open_traces(struct babel_source *babel)
{
	struct babel_work *work = &babel->work;
	void *shared;
	int err;

	work->ctf = evring_babel_load(&babel->plugin);
	if (!work->ctf)
		return -ENOENT;
	err = evring_babel_find_folders(&babel->folders, work->path);
	if (err)
		return err;
	err = evring_babel_locate(&babel->folders, work->ctf);
	if (err)
		return err;
	warn_of_files(babel);

	shared = mmap(NULL, sizeof(*work->crashes), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return evring_no_memory();
	work->crashes = shared;
	err = start_child(babel);
	if (err)
		return err;
	return await_opening(babel);
}

/* From 2.1 on, it does not pass on a count of discarded events that starts high or falls. */
static bool library_hides_loss(void)
{
	return bt_version_get_major() > 2 || bt_version_get_minor() >= 1;
}

struct evring_source *evring_babeltrace_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = { .next = babel_next, .close = babel_close };
	struct babel_source *babel = calloc(1, sizeof(*babel));
	int err;

	if (!babel) {
		evring_no_memory();
		return NULL;
	}
	babel->source.ops = &ops;
	babel->source.path = input->path;
	babel->source.incomplete = library_hides_loss() ? EVRING_UNSURE : NULL;
	babel->work = (struct babel_work){ .path = input->path, .folders = &babel->folders };
	err = open_traces(babel);
	input->size = babel->folders.bytes;
	if (!err)
		return &babel->source;
	babel_close(&babel->source);
	errno = -err;
	return NULL;
}
