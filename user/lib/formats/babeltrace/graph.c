// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "formats/babeltrace/graph.h"

#define QUIET		BT_LOGGING_LEVEL_NONE
#define NAME_SIZE	24
#define NO_CAUSE	"Cannot handle state"

/* Take over the library's error, which would make its next call abort. */
static int fail(void)
{
	const bt_error *error = bt_current_thread_take_error();
	const char *cause = "out of memory";
	int err;

	if (error && bt_error_get_cause_count(error))
		cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
	/* The decoder names no cause when the bytes run out. */
	if (!strncmp(cause, NO_CAUSE, strlen(NO_CAUSE)))
		cause = "an event runs past the end of its packet";
	/* From 2.1 on, the place comes first, as in "At 576 bits: ". */
	if (!strncmp(cause, "At ", 3) && strstr(cause, ": "))
		cause = strstr(cause, ": ") + 2;
	/* What follows a colon is mostly addresses. */
	err = evring_fail(EBADMSG, "%.*s", (int)strcspn(cause, ":\n"), cause);
	if (error)
		bt_error_release(error);
	return err;
}

const bt_component_class_source *evring_babel_load(const bt_plugin **plugin)
{
	const bt_component_class_source *ctf = NULL;

	if (bt_plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, plugin) ==
	    BT_PLUGIN_FIND_STATUS_OK)
		ctf = bt_plugin_borrow_source_component_class_by_name_const(*plugin, "fs");
	bt_current_thread_clear_error();
	if (!ctf)
		evring_fail(ENOENT, "libbabeltrace2 lacks its ctf plugin; install babeltrace2");
	return ctf;
}

/* The key under which the trace in @folder is one with others, for free(); or NULL. */
static char *group_of(const bt_component_class_source *ctf, const char *folder)
{
	const bt_component_class *class = bt_component_class_source_as_component_class_const(ctf);
	const bt_value *result = NULL, *group = NULL;
	bt_value *params = bt_value_map_create();
	bt_query_executor *query = NULL;
	char *key;

	if (params && !bt_value_map_insert_string_entry(params, "type", "directory") &&
	    !bt_value_map_insert_string_entry(params, "input", folder))
		query = bt_query_executor_create(class, "babeltrace.support-info", params);
	if (query && !bt_query_executor_query(query, &result) && bt_value_is_map(result))
		group = bt_value_map_borrow_entry_value_const(result, "group");
	bt_current_thread_clear_error();
	key = strdup(group && bt_value_is_string(group) ? bt_value_string_get(group) : folder);
	bt_value_put_ref(result);
	bt_query_executor_put_ref(query);
	bt_value_put_ref(params);
	return key;
}

static const bt_component_source *add_source(bt_graph *graph, const bt_component_class_source *ctf,
					     const char *name, const bt_value *folders)
{
	const bt_component_source *source = NULL;
	bt_value *params = bt_value_map_create();

	if (!params || bt_value_map_insert_entry(params, "inputs", (bt_value *)folders) ||
	    bt_graph_add_source_component(graph, ctf, name, params, QUIET, &source))
		source = NULL;
	bt_value_put_ref(params);
	return source;
}

bool evring_babel_opens(const bt_component_class_source *ctf, const char *folder)
{
	bt_value *folders = bt_value_array_create();
	bt_graph *graph = folders ? bt_graph_create(0) : NULL;

	return graph && !bt_value_array_append_string_element(folders, folder) &&
	       add_source(graph, ctf, "trial", folders);
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *sink, bt_self_component_sink_configuration *configuration,
	  const bt_value *params, void *data)
{
	struct babel_graph *graph = data;
	char name[NAME_SIZE];

	(void)configuration;
	(void)params;
	bt_self_component_set_data(bt_self_component_sink_as_self_component(sink), graph);
	for (size_t i = 0; i < graph->nr_streams; i++) {
		snprintf(name, sizeof(name), "%zu", i);
		if (bt_self_component_sink_add_input_port(sink, name, NULL,
							  &graph->streams[i].port))
			return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_MEMORY_ERROR;
	}
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

/* This never fails, as that would be the end of the whole graph. */
static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *sink)
{
	bt_self_component *self = bt_self_component_sink_as_self_component(sink);
	struct babel_graph *graph = bt_self_component_get_data(self);
	struct babel_stream *stream = graph->wanted;

	stream->next = 0;
	if (!stream->iterator &&
	    bt_message_iterator_create_from_sink_component(sink, stream->port, &stream->iterator))
		stream->status = BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;
	else
		stream->status = bt_message_iterator_next(stream->iterator, &stream->messages,
							  &stream->count);
	if (stream->status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		stream->count = 0;
	/* Sound messages may come with the error that followed them. */
	stream->error = bt_current_thread_take_error();
	return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_OK;
}

static bool connect_sources(struct babel_graph *graph, const bt_component_source **sources,
			    size_t count)
{
	const bt_component_sink *sink;
	const bt_port_output *output;
	const bt_port_input *input;
	size_t port = 0;

	graph->sink_class = bt_component_class_sink_create("evring", consume);
	if (!graph->sink_class ||
	    bt_component_class_sink_set_initialize_method(graph->sink_class, add_ports) ||
	    bt_graph_add_sink_component_with_initialize_method_data(graph->graph, graph->sink_class,
								    "evring", NULL, graph, QUIET,
								    &sink))
		return false;
	for (size_t i = 0; i < count; i++) {
		const bt_component_source *source = sources[i];

		for (size_t j = 0; j < bt_component_source_get_output_port_count(source); j++) {
			output = bt_component_source_borrow_output_port_by_index_const(source, j);
			graph->streams[port].port_name =
				bt_port_get_name(bt_port_output_as_port_const(output));
			input = bt_component_sink_borrow_input_port_by_index_const(sink, port++);
			if (bt_graph_connect_ports(graph->graph, output, input, NULL))
				return false;
		}
	}
	return true;
}

/* @traces has an array of folders for each trace. */
static int open_traces(struct babel_graph *graph, const bt_component_class_source *ctf,
		       const bt_value *traces)
{
	size_t count = bt_value_array_get_length(traces), nr_streams = 0;
	const bt_component_source **sources = calloc(count + 1, sizeof(void *));
	char name[NAME_SIZE];
	bool ok;

	graph->graph = bt_graph_create(0);
	ok = sources && graph->graph;
	for (size_t i = 0; ok && i < count; i++) {
		snprintf(name, sizeof(name), "%zu", i);
		sources[i] = add_source(graph->graph, ctf, name,
					bt_value_array_borrow_element_by_index_const(traces, i));
		ok = sources[i];
		nr_streams += ok ? bt_component_source_get_output_port_count(sources[i]) : 0;
	}
	graph->streams = ok ? calloc(nr_streams + 1, sizeof(*graph->streams)) : NULL;
	graph->nr_streams = graph->streams ? nr_streams : 0;
	ok = graph->streams && connect_sources(graph, sources, count);
	free(sources);
	return ok ? 0 : fail();
}

/* LTTng's rotation leaves one trace in several folders. They have one key in @groups. */
static bool add_to_trace(bt_value *traces, bt_value *groups, const char *key, const char *path)
{
	bt_value *trace = bt_value_map_borrow_entry_value(groups, key);

	if (!trace && (bt_value_array_append_empty_array_element(traces, &trace) ||
		       bt_value_map_insert_entry(groups, key, trace)))
		return false;
	return !bt_value_array_append_string_element(trace, path);
}

int evring_babel_open(struct babel_graph *graph, const bt_component_class_source *ctf,
		      const struct babel_folders *folders, struct babel_crashes *crashes)
{
	bt_value *traces = bt_value_array_create(), *groups = traces ? bt_value_map_create() : NULL;
	bool ok = groups;

	graph->crashes = crashes;
	graph->call_seconds = evring_babel_call_seconds(folders);
	for (size_t i = 0; ok && i < folders->count; i++) {
		const char *path = folders->list[i].location;
		char *key;

		if (folders->list[i].unreadable)
			continue;
		key = folders->count > 1 ? group_of(ctf, path) : strdup(path);
		ok = key && add_to_trace(traces, groups, key, path);
		free(key);
	}
	bt_current_thread_clear_error();
	if (!ok)
		return evring_no_memory();
	return open_traces(graph, ctf, traces);
}

static bool has_crashed(const struct babel_crashes *crashes, struct babel_call call)
{
	for (unsigned int i = 0; i < crashes->count; i++)
		if (crashes->list[i].stream == call.stream && crashes->list[i].batch == call.batch)
			return true;
	return false;
}

static void read_batch(struct babel_graph *graph, struct babel_stream *stream)
{
	struct babel_call call = { stream - graph->streams, ++stream->nr_batches };

	stream->crashed = has_crashed(graph->crashes, call);
	if (stream->crashed)
		return;
	graph->wanted = stream;
	graph->crashes->current = call;
	evring_child_watchdog(graph->call_seconds);
	if (bt_graph_run_once(graph->graph)) {
		stream->status = BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;
		stream->error = bt_current_thread_take_error();
	}
	evring_child_watchdog(0);
	graph->crashes->current.batch = 0;
}

const bt_message *evring_babel_peek(struct babel_graph *graph, struct babel_stream *stream)
{
	while (stream->next == stream->count) {
		if (stream->error || stream->crashed || stream->status < 0 ||
		    stream->status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
			return NULL;
		read_batch(graph, stream);
	}
	return stream->messages[stream->next];
}

int evring_babel_next(struct babel_graph *graph, struct babel_stream *stream,
		      const bt_message **message)
{
	*message = evring_babel_peek(graph, stream);
	if (*message) {
		stream->next++;
		return 1;
	}
	if (stream->crashed)
		return evring_fail(EBADMSG, BABEL_CRASHED);
	if (!stream->error && stream->status >= 0)
		return 0;
	if (stream->error)
		BT_CURRENT_THREAD_MOVE_ERROR_AND_RESET(stream->error);
	return fail();
}
