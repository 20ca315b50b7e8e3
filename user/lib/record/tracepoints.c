// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <tracefs.h>
#include "base/error.h"
#include "linux/tracefs.h"
#include "record/tracepoints.h"
#include "record/user_events.h"
#include "select/rules.h"

struct candidate {
	const char *system, *name;
	/* By name only. For one that carries EventHeader events, of its provider. */
	struct evring_class *class;
	bool eventheader;
};

static int name_candidate(struct candidate *candidate)
{
	struct evring_raw raw = {
		.header = { .flags = EVENTHEADER_FLAG_LITTLE_ENDIAN, .level = EVRING_INFO },
		.metadata = (const uint8_t *)candidate->name,
		.metadata_size = strlen(candidate->name) + 1,
		.class_flags = EVRING_CLASS_KERNEL,
	};
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct evring_names names;

	candidate->eventheader = !strcmp(candidate->system, EVRING_USER_EVENTS) &&
				 evring_tracepoint_parse(candidate->name, &names) >= 0;
	if (candidate->eventheader) {
		raw = (struct evring_raw){ .header = { raw.header.flags, .level = names.level } };
		candidate->class = evring_class_new(candidate->name, &raw);
	} else {
		snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", candidate->system,
			 EVRING_INFO);
		candidate->class = evring_class_new(tracepoint, &raw);
	}
	return candidate->class ? 0 : -errno;
}

/* Without tracefs there are none. @visit may take the candidate's class. */
static int visit_tracepoints(int (*visit)(struct candidate *candidate, void *data), void *data)
{
	/* One file, where listing the folders would take a system call for each. */
	char *all = tracefs_instance_file_read(NULL, "available_events", NULL), *rest = all, *line;
	int error = 0;

	while (!error && (line = strsep(&rest, "\n"))) {
		struct candidate candidate = { .system = strsep(&line, ":") };

		candidate.name = line;
		if (!candidate.name)
			continue;
		error = name_candidate(&candidate);
		if (!error)
			error = visit(&candidate, data);
		else if (error != -ENOMEM)
			error = 0;
		free(candidate.class);
	}
	free(all);
	return error;
}

static bool is_wanted(const struct candidate *candidate, const struct evring_rules *rules)
{
	if (!candidate->eventheader)
		return evring_rules_select(rules, candidate->class);
	for (unsigned int i = 0; i < rules->count; i++)
		if (evring_may_select(&rules->rule[i].selector, &candidate->class->names))
			return true;
	return false;
}

static struct evring_tracefs_event *read_format(const struct candidate *candidate)
{
	struct evring_tracefs_event *event = NULL;
	int size;
	char *text = tracefs_event_file_read(NULL, candidate->system, candidate->name, "format",
					     &size);

	if (text)
		event = evring_tracefs_parse(candidate->system, text, size, EVRING_TRACEFS_TRUSTED);
	else
		evring_fail(errno, "cannot read its format: %m");
	free(text);
	return event;
}

struct listing {
	struct evring_class_list *list;
	const struct evring_rules *rules;
};

static int list_one(struct candidate *candidate, void *data)
{
	const struct listing *listing = data;
	struct evring_tracefs_event *event = NULL;
	struct evring_class **best = &candidate->class;
	int error;

	if (!candidate->eventheader && (!listing->rules || is_wanted(candidate, listing->rules)))
		event = read_format(candidate);
	if (event && event->class)
		best = &event->class;
	error = evring_class_list_add(listing->list, *best);
	*best = NULL;
	evring_tracefs_free(event);
	return error;
}

int evring_tracepoints_list(struct evring_class_list *list, const struct evring_rules *rules)
{
	return visit_tracepoints(list_one, &(struct listing){ list, rules });
}

static int offer(int fd, const struct candidate *candidate,
		 const struct evring_tracefs_event *event)
{
	struct evring_ioc_tracepoint request = { .id = event->id };
	int error;

	if (event->class) {
		/* Without the consumer's own switches, a CPU's timeline would have holes. */
		request.flags = !strcmp(candidate->system, "sched") ? EVRING_TRACEPOINT_OWN : 0;
		request.name = (uintptr_t)event->class->names.tracepoint;
		request.metadata = (uintptr_t)event->class->metadata;
		request.metadata_size = event->class->metadata_size;
		request.fields = (uintptr_t)event->fields;
		request.nr_fields = event->nr_fields;
	} else {
		request.flags = EVRING_TRACEPOINT_EVENTHEADER | EVRING_TRACEPOINT_OWN;
		request.name = (uintptr_t)candidate->name;
		request.event_offset = event->eventheader_offset;
	}
	error = evring_ioctl(fd, ADD_TRACEPOINT, &request);
	if (error == -ENOSPC)
		return evring_fail(ENOSPC, "all recordings together have at most %d classes; use "
				   "narrower rules", EVRING_MAX_CLASSES);
	/* Two modules may define the same name, and one that is arriving is offered twice. */
	if (error && error != -EEXIST)
		return evring_fail(-error, "the kernel refuses it: %m");
	return 0;
}

static bool is_named_exactly(const struct evring_rules *rules, const struct evring_class *class)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (rules->rule[i].selector.event && !strpbrk(rules->rule[i].pattern, "*?[") &&
		    strcmp(rules->rule[i].selector.event, "*") != 0 &&
		    evring_rules_match(rules, i, class))
			return true;
	return false;
}

static int attach_one(struct candidate *candidate, void *data)
{
	struct evring_offers *offers = data;
	struct evring_tracefs_event *event;
	bool wanted = false, named = false;
	int error;

	for (unsigned int i = 0; i < offers->nr_lists; i++) {
		wanted |= is_wanted(candidate, offers->lists[i]);
		named |= is_named_exactly(offers->lists[i], candidate->class);
	}
	if (!wanted)
		return 0;
	event = read_format(candidate);
	error = event ? offer(offers->fd, candidate, event) : -errno;
	if (event && event->class && event->class->has_addresses)
		offers->has_addresses = true;
	evring_tracefs_free(event);
	/* It has gone since it was listed. */
	if (error == -ENOENT && !named)
		return 0;
	if (error && (named || error == -ENOSPC || error == -ENOMEM))
		return evring_fail(-error, "cannot record %s:%s: %s", candidate->system,
				   candidate->name, evring_error());
	if (error)
		evring_warn(&offers->warnings, "%s:%s is left out: %s", candidate->system,
			    candidate->name, evring_error());
	return 0;
}

int evring_tracepoints_offer(int fd, char *name)
{
	struct candidate candidate = { .system = strsep(&name, ":") };
	struct evring_tracefs_event *event;
	int error;

	candidate.name = name;
	if (!name)
		return -EINVAL;
	event = read_format(&candidate);
	error = event ? offer(fd, &candidate, event) : -errno;
	evring_tracefs_free(event);
	return error;
}

int evring_tracepoints_attach(struct evring_offers *offers)
{
	int error = 0;

	for (unsigned int list = 0; list < offers->nr_lists; list++) {
		const struct evring_rules *rules = offers->lists[list];

		for (unsigned int i = 0; i < rules->count && !error; i++)
			error = evring_user_events_reserve(&offers->reservations,
							   rules->rule[i].selector.source);
	}
	if (error)
		return error;
	return visit_tracepoints(attach_one, offers);
}
