// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a source or a sink, through the table of formats. */
#include <sys/stat.h>
#include "api/formats.h"
#include "codec/schemes.h"
#include "net/link.h"

#define FORMAT_ROW(name) &evring_##name##_format,

static const struct evring_format *const formats[] = { EVRING_FORMATS(FORMAT_ROW) NULL };

#define for_each_format(format) \
	for (const struct evring_format *const *row = formats, *format; (format = *row); row++)

static const struct evring_format *probe(struct evring_input *input)
{
	if (!input->directory && evring_input_fill(input, EVRING_PROBE_SIZE))
		return NULL;
	for_each_format(format)
		if (format->probe && format->probe(input))
			return format;
	if (input->directory && evring_is_relay_folder(input->path))
		evring_fail(EINVAL, "%s holds a relay's traces; name one of them", input->path);
	else if (input->directory)
		evring_fail(EINVAL, "the directory %s is not a trace", input->path);
	else if (!input->available)
		evring_fail(EINVAL, "%s is empty", input->path);
	else
		evring_fail(EINVAL, "%s is not a trace in a format that evring reads; %s",
			    input->path, "unpack an archive, and name a CTF trace by its folder");
	return NULL;
}

struct evring_source *evring_source_open(const char *path)
{
	struct evring_input *input = evring_input_open(path);
	const struct evring_format *format = input ? probe(input) : NULL;
	struct evring_source *source = NULL;

	if (format && !format->open_source)
		evring_fail(EINVAL, "%s looks like %s, which evring only writes; give the trace "
			    "that it was made from", input->path, format->name);
	else if (format)
		source = format->open_source(input);
	if (!source) {
		evring_input_close(input);
		return NULL;
	}
	source->format = format;
	source->input = input;
	if (!source->path)
		source->path = input->path;
	return source;
}

void evring_source_close(struct evring_source *source)
{
	struct evring_input *input;

	if (!source)
		return;
	input = source->input;
	source->ops->close(source);
	evring_input_close(input);
}

const char *evring_format_name(unsigned int index)
{
	for_each_format(format)
		if (format->open_sink && !index--)
			return format->name;
	return NULL;
}

static bool has_suffix(const char *path, const char *suffixes)
{
	size_t length = strlen(path), size;

	while (length && path[length - 1] == '/')
		length--;
	for (const char *at = suffixes; at && *at; at += size + !!at[size]) {
		size = strcspn(at, " ");
		if (size <= length && !strncasecmp(path + length - size, at, size))
			return true;
	}
	return false;
}

static const struct evring_format *find_output_format(const char *path, const char *name)
{
	char names[256] = "";

	if (!name && evring_link_for(path))
		return &evring_ctf_format;
	for_each_format(format) {
		size_t used = strlen(names);

		if (!format->open_sink)
			continue;
		if (name ? !strcasecmp(name, format->name) : has_suffix(path, format->suffixes))
			return format;
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
			 format->name);
	}
	if (name)
		evring_fail(ENOTSUP, "cannot write the format '%s'; choose from: %s", name, names);
	else
		evring_fail(ENOTSUP, "the name %s does not tell the format; choose from: %s", path,
			    names);
	return NULL;
}

int evring_format_find(const char *path, const char *name, struct evring_format_info *info)
{
	const struct evring_format *format = find_output_format(path, name);

	if (!format)
		return -ENOTSUP;
	*info = (struct evring_format_info){
		.name = format->name,
		.suffixes = format->suffixes ?: "",
		.names_tasks = format->traits & EVRING_FORMAT_NAMES_TASKS,
		.has_spans = format->traits & EVRING_FORMAT_HAS_SPANS,
	};
	return 0;
}

/* So that a slip of the hand cannot cost a file of another kind. */
static bool may_replace(const char *path, const struct evring_format *with)
{
	const struct evring_format *found;
	struct evring_input *input;
	struct stat status;
	bool is_trace;

	if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return true;
	input = evring_input_open(path);
	found = input ? probe(input) : NULL;
	/* Other text may look like a format that is only written. */
	is_trace = found && (found->open_source || found == with);
	evring_input_close(input);
	if (!is_trace)
		evring_fail(EEXIST, "%s exists and is not a trace; remove it or use another name",
			    path);
	return is_trace;
}

static struct evring_sink *open_sink(const struct evring_format *format, const char *path,
				     const struct evring_sink_options *options)
{
	bool has_schemes = format->traits & EVRING_FORMAT_HAS_SCHEMES;
	struct evring_sink *sink = NULL;

	if (!has_schemes && options->schemes->of[EVRING_ENCRYPTION])
		evring_fail(EINVAL, "%s cannot be encrypted; use --to ctf, or %s", format->name,
			    "--decrypt to write plain text");
	else if (!has_schemes && (evring_schemes_any(options->schemes) || options->schemes->key))
		evring_fail(EINVAL, "%s has no compression, checksums or keys; %s", format->name,
			    "leave them out, or use --to ctf");
	else if (options->remote && !(format->traits & EVRING_FORMAT_CAN_BE_SENT))
		evring_fail(EINVAL, "only ctf and heph can be sent; write %s to a file",
			    format->name);
	else if (may_replace(path, format))
		sink = format->open_sink(path, options);
	if (sink) {
		sink->refuses_encrypted = !sink->encrypts && !options->decrypt;
		sink->has_one_clock = !(format->traits & EVRING_FORMAT_HAS_STEPS);
	}
	return sink;
}

struct evring_sink *evring_sink_open(const char *path, const char *name, unsigned int flags,
				     const struct evring_storage_options *storage)
{
	struct evring_schemes schemes = {};
	struct evring_sink_options options = {
		.force = flags & EVRING_SINK_FORCE,
		.decrypt = flags & EVRING_SINK_DECRYPT,
		.schemes = &schemes,
		.remote = evring_link_for(path),
	};
	const struct evring_format *format;

	if (flags & ~(EVRING_SINK_FORCE | EVRING_SINK_DECRYPT)) {
		evring_fail(EINVAL, "unknown flags for a sink: %#x", flags);
		return NULL;
	}
	if (evring_schemes_choose(&schemes, path, storage))
		return NULL;
	if (storage && (storage->rotate_size || storage->rotate_ns || storage->max_size)) {
		evring_fail(EINVAL, "only a recording rotates");
		return NULL;
	}
	format = find_output_format(path, name);
	return format ? open_sink(format, path, &options) : NULL;
}
