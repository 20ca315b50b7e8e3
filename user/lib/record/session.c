// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <uuid/uuid.h>
#include "base/error.h"
#include "record/functions.h"
#include "record/session.h"
#include "record/syscalls.h"
#include "record/tracepoints.h"
#include "record/user_events.h"
#include "select/filter.h"

#define DEFAULT_BUFFER_SIZE	(4 << 20)
#define DEFAULT_PACKETS		16
#define DEFAULT_PACKET_SIZE_MAX	(256 << 10)
#define MIN_BUFFER_SIZE		((uint64_t)EVRING_MIN_PACKETS * EVRING_MIN_PACKET_SIZE)
#define MAX_CHANNEL_NAME	64

void evring_session_init(struct evring_session *session)
{
	*session = (struct evring_session){ .fd = -1, .desc.channels = session->channels };
}

static uint64_t round_up_to_power_of_2(uint64_t size)
{
	return 1ULL << (64 - __builtin_clzll(size - 1));
}

static int choose_sizes(struct evring_channel_options *options)
{
	uint64_t buffer = options->buffer_size, packet = options->packet_size;

	if (packet && (packet < EVRING_MIN_PACKET_SIZE || packet > EVRING_MAX_PACKET_SIZE))
		return evring_fail(EINVAL, "a packet cannot have %" PRIu64 " bytes; choose a "
				   "packet size from 4K to 16M", packet);
	if (buffer && (buffer < MIN_BUFFER_SIZE || buffer > EVRING_MAX_RING_SIZE))
		return evring_fail(EINVAL, "a buffer cannot have %" PRIu64 " bytes; choose a "
				   "buffer size from 16K to 1G", buffer);
	packet = packet ? round_up_to_power_of_2(packet) : 0;
	buffer = round_up_to_power_of_2(buffer ?: MAX(DEFAULT_BUFFER_SIZE, packet * 8));
	packet = packet ?: MAX(MIN(buffer / DEFAULT_PACKETS, DEFAULT_PACKET_SIZE_MAX),
			       EVRING_MIN_PACKET_SIZE);
	if (buffer / packet < EVRING_MIN_PACKETS || buffer / packet > EVRING_MAX_PACKETS)
		return evring_fail(EINVAL, "a buffer holds %d to %d packets, so with packets of %"
				   PRIu64 "K, choose a buffer size from %" PRIu64 "K to %" PRIu64
				   "M", EVRING_MIN_PACKETS, EVRING_MAX_PACKETS, packet >> 10,
				   packet * EVRING_MIN_PACKETS >> 10,
				   MIN(packet * EVRING_MAX_PACKETS, EVRING_MAX_RING_SIZE) >> 20);
	options->buffer_size = buffer;
	options->packet_size = packet;
	return 0;
}

static int check_name(const struct evring_session *session, const char *name)
{
	if (!*name || strlen(name) > MAX_CHANNEL_NAME)
		return evring_fail(EINVAL, "a channel's name has 1 to %d bytes", MAX_CHANNEL_NAME);
	for (unsigned int i = 0; i < session->desc.nr_channels; i++)
		if (!strcmp(session->channels[i].name, name))
			return evring_fail(EINVAL, "two channels are named '%s'; rename one", name);
	return 0;
}

int evring_session_add_channel(struct evring_session *session,
			       struct evring_channel_options *options,
			       const struct evring_rules *rules)
{
	const char *name = options->name ?: "default";
	unsigned int id = session->desc.nr_channels;
	int error;

	if (id == EVRING_MAX_CHANNELS)
		return evring_fail(EINVAL, "a recording has at most %d channels; join some",
				   EVRING_MAX_CHANNELS);
	if (rules->count > EVRING_MAX_RULES)
		return evring_fail(EINVAL, "a channel has at most %d rules; use globs",
				   EVRING_MAX_RULES);
	error = check_name(session, name);
	if (error)
		return error;
	error = choose_sizes(options);
	if (error)
		return error;
	session->channels[id] = (struct evring_channel_desc){
		.name = strdup(name),
		.context = options->context,
		.overwrite = options->flags & EVRING_CHANNEL_OVERWRITE,
		.packet_size = options->packet_size,
		.nr_packets = options->buffer_size / options->packet_size,
	};
	if (!session->channels[id].name)
		return evring_no_memory();
	session->rules[id] = rules;
	session->flush_ms[id] = options->flush_ms;
	session->desc.nr_channels++;
	return 0;
}

int evring_session_follow(struct evring_session *session, const struct evring_pid_range *ranges,
			  size_t nr_ranges, uint32_t flags)
{
	struct evring_pid_range *copy;

	if (flags & ~(EVRING_FOLLOW_CHILDREN | EVRING_FOLLOW_SPAWNED))
		return evring_fail(EINVAL, "unknown flags 0x%x for following tasks", flags);
	if (nr_ranges > EVRING_MAX_PID_RANGES)
		return evring_fail(EINVAL, "a recording follows at most %d pids or ranges of them; "
				   "join some", EVRING_MAX_PID_RANGES);
	copy = calloc(nr_ranges + 1, sizeof(*copy));
	if (!copy)
		return evring_no_memory();
	for (size_t i = 0; i < nr_ranges; i++)
		copy[i] = ranges[i];
	free(session->followed);
	session->followed = copy;
	session->follow = (struct evring_ioc_follow){
		.flags = flags,
		.ranges = (uintptr_t)copy,
		.nr_ranges = nr_ranges,
	};
	return 0;
}

static int create_channel(struct evring_session *session, unsigned int id)
{
	const struct evring_channel_desc *channel = &session->channels[id];
	struct evring_ioc_channel request = {
		.flags = channel->overwrite ? EVRING_CHANNEL_OVERWRITE : 0,
		.packet_size = channel->packet_size,
		.nr_packets = channel->nr_packets,
		.context = channel->context,
		.flush_ms = session->flush_ms[id],
	};
	struct evring_ioc_info info = {};
	int error;

	memcpy(request.uuid, session->desc.uuid, sizeof(request.uuid));
	error = evring_ioctl(session->fd, ADD_CHANNEL, &request);
	if (error == -EUSERS)
		return evring_fail(EUSERS, "%d recordings are running, which is the limit; end one",
				   EVRING_MAX_SESSIONS);
	if (error == -ENOMEM && !evring_ioctl(session->fd, INFO, &info))
		return evring_fail(ENOMEM, "no memory for a buffer of %uK on each CPU, with %lluM "
				   "left for all; choose a smaller buffer size",
				   (channel->packet_size >> 10) * channel->nr_packets,
				   info.memory_left >> 20);
	if (error)
		return evring_fail(-error, "the module refuses channel '%s': %m", channel->name);
	return 0;
}

static int create_rules(struct evring_session *session, unsigned int channel)
{
	struct evring_filter_test *tests = calloc(EVRING_MAX_FILTER_TESTS, sizeof(*tests));
	const struct evring_rules *rules = session->rules[channel];
	int error = tests ? 0 : evring_no_memory();

	for (unsigned int i = 0; i < rules->count && !error; i++) {
		const struct evring_rule *rule = &rules->rule[i];
		struct evring_ioc_rule request = {
			.flags = rule->trigger ? EVRING_RULE_TRIGGER : 0,
			.channel = channel,
			.level = rule->selector.level,
			.keyword = rule->selector.keyword,
			.pattern = (uintptr_t)rule->pattern,
			.filter = (uintptr_t)tests,
			.nr_tests = evring_filters_program(rules, i, tests),
			.slower_than_us = rule->slower_than_us,
		};

		error = evring_ioctl(session->fd, ADD_RULE, &request);
		if (error == -ENOSPC)
			evring_fail(ENOSPC, "a channel's filters have at most %d tests; use globs",
				    EVRING_MAX_CHANNEL_TESTS);
		else if (error)
			evring_fail(-error, "the module refuses rule '%s': %m", rule->pattern);
	}
	free(tests);
	return error;
}

static int open_tap(struct evring_session *session, unsigned int channel, unsigned int cpu)
{
	struct evring_ioc_ring request = { .channel = channel, .cpu = cpu };
	struct evring_tap *tap = &session->taps[session->nr_taps];
	int error = evring_ioctl(session->fd, OPEN_RING, &request);
	void *map;

	/* CPU numbers may have gaps. */
	if (error == -ENODEV)
		return 0;
	if (error)
		return evring_fail(-error, "cannot open the ring of CPU %u: %m%s", cpu,
				   error == -EMFILE ? "; raise 'ulimit -n'" : "");
	session->nr_taps++;
	*tap = (struct evring_tap){ .fd = request.fd, .channel = channel, .cpu = cpu };
	/* Packets return only when their whole batch is written, so leave writers most. */
	tap->batch = MIN(session->channels[channel].nr_packets / 4, EVRING_TAKE_MAX);
	if (!request.map_size)
		return 0;
	map = mmap(NULL, request.map_size, PROT_READ, MAP_SHARED, tap->fd, 0);
	if (map == MAP_FAILED)
		return evring_fail(errno, "cannot map the ring of CPU %u: %m", cpu);
	tap->map = map;
	tap->map_size = request.map_size;
	return 0;
}

static bool selects(const struct evring_session *session, const struct evring_class *class)
{
	for (unsigned int id = 0; id < session->desc.nr_channels; id++)
		if (evring_rules_select(session->rules[id], class))
			return true;
	return false;
}

/* As far as is known before the start, when reading the symbols costs no events. */
static bool needs_symbols(const struct evring_session *session)
{
	struct evring_ioc_classes request = { .flags = EVRING_CLASSES_AVAILABLE };
	bool needs = session->offers.has_addresses;
	struct evring_entries entries = {};

	for (unsigned int id = 0; id < session->desc.nr_channels; id++)
		needs |= !!(session->channels[id].context & EVRING_CONTEXT_STACK);
	if (!needs)
		evring_device_classes(session->fd, &request, &entries);
	evring_for_each_entry(entry, &entries) {
		struct evring_class *class = evring_class_from_entry(entry, entry->size);

		needs |= class && class->has_addresses && selects(session, class);
		free(class);
	}
	free(entries.data);
	return needs;
}

/* Without it, traces of this boot are merged by their dates. */
static void read_boot_id(uint8_t boot[16])
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	char text[UUID_STR_LEN];

	if (!file)
		return;
	if (fgets(text, sizeof(text), file))
		uuid_parse(text, boot);
	fclose(file);
}

static int offer_events(struct evring_session *session)
{
	struct evring_offers *offers = &session->offers;
	int error;

	offers->fd = session->fd;
	offers->lists = session->rules;
	offers->nr_lists = session->desc.nr_channels;
	session->arrivals = evring_arrivals_start(offers);
	if (!session->arrivals)
		return -errno;
	error = evring_tracepoints_attach(offers);
	if (error)
		return error;
	error = evring_syscalls_offer(offers, NULL);
	if (error)
		return error;
	return evring_functions_offer(offers, NULL);
}

int evring_session_open(struct evring_session *session)
{
	struct evring_trace_desc *desc = &session->desc;
	struct evring_ioc_info info;
	int error;

	if (!desc->nr_channels)
		return evring_fail(EINVAL, "nothing to record; add a channel");
	session->fd = evring_device_open(&info);
	if (session->fd < 0)
		return session->fd;
	uname(&session->machine);
	uuid_generate_random(desc->uuid);
	read_boot_id(desc->boot);
	desc->host = session->machine.nodename;
	desc->kernel = session->machine.release;
	desc->nr_cpus = info.nr_cpus;
	error = evring_clock_open(&session->clock, session->fd);
	if (error)
		return error;
	desc->epoch_offset = session->clock.wall.steps[0].epoch_offset;
	desc->begin = evring_clock_now(session->fd);

	session->taps = calloc((size_t)desc->nr_cpus * desc->nr_channels, sizeof(*session->taps));
	if (!session->taps)
		return evring_no_memory();
	for (unsigned int id = 0; id < desc->nr_channels && !error; id++) {
		error = create_channel(session, id);
		if (!error)
			error = create_rules(session, id);
	}
	for (unsigned int cpu = 0; cpu < desc->nr_cpus; cpu++)
		for (unsigned int id = 0; id < desc->nr_channels && !error; id++)
			error = open_tap(session, id, cpu);
	if (error)
		return error;
	error = offer_events(session);
	if (error)
		return error;
	session->kallsyms = evring_kallsyms_open(session->fd, desc->nr_channels,
						 needs_symbols(session));
	return session->kallsyms ? 0 : -errno;
}

static int control(struct evring_session *session, unsigned long command, uint32_t flags,
		   const char *verb)
{
	struct evring_ioc_control request = { .flags = flags };
	int error = evring_ioctl_sized(session->fd, command, &request, sizeof(request));

	return error ? evring_fail(-error, "cannot %s the recording: %m", verb) : 0;
}

int evring_session_start(struct evring_session *session)
{
	struct evring_ioc_triggers triggers = {
		.after = session->after, .hold_off = session->hold_off,
	};
	uint32_t flags = session->flight ? EVRING_START_FLIGHT : 0;
	int error = session->followed ? evring_ioctl(session->fd, FOLLOW, &session->follow) : 0;

	if (error)
		return evring_fail(-error, "the module cannot follow tasks: %m");
	error = evring_ioctl(session->fd, TRIGGERS, &triggers);
	if (error)
		return evring_fail(-error, "the module cannot set up triggers: %m");
	error = evring_misses_read(&session->misses);
	if (error)
		return error;
	return control(session, EVRING_IOC_START, flags, "start");
}

int evring_session_flush(struct evring_session *session)
{
	return control(session, EVRING_IOC_FLUSH, 0, "flush");
}

int evring_session_thaw(struct evring_session *session, uint32_t flags)
{
	return control(session, EVRING_IOC_THAW, flags, "resume");
}

int evring_session_count_misses(struct evring_session *session)
{
	return evring_misses_update(&session->misses, session->fd, session->desc.nr_channels);
}

int evring_session_stop(struct evring_session *session)
{
	return control(session, EVRING_IOC_STOP, 0, "stop");
}

void evring_session_close(struct evring_session *session)
{
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		if (session->taps[i].map)
			munmap((void *)session->taps[i].map, session->taps[i].map_size);
		close(session->taps[i].fd);
	}
	free(session->taps);
	evring_arrivals_stop(session->arrivals);
	evring_kallsyms_close(session->kallsyms);
	evring_clock_close(&session->clock);
	if (session->fd >= 0)
		close(session->fd);
	evring_user_events_release(session->offers.reservations);
	evring_types_clear(&session->offers.types);
	evring_warnings_clear(&session->offers.warnings);
	evring_misses_free(&session->misses);
	free(session->followed);
	for (unsigned int id = 0; id < session->desc.nr_channels; id++)
		free((char *)session->channels[id].name);
}

int evring_session_entries(const struct evring_session *session, struct evring_entries *entries)
{
	int error = 0;

	for (unsigned int id = 0; id < session->desc.nr_channels && !error; id++)
		error = evring_device_classes(session->fd,
					      &(struct evring_ioc_classes){ .channel = id },
					      entries);
	return error;
}

int evring_session_counters(const struct evring_session *session, const struct evring_tap *tap,
			    struct evring_ioc_counters *counters)
{
	int error;

	*counters = (struct evring_ioc_counters){ .channel = tap->channel, .cpu = tap->cpu };
	error = evring_ioctl(session->fd, COUNTERS, counters);
	return error ? evring_fail(-error, "cannot get the counters of CPU %u: %m", tap->cpu) : 0;
}

int evring_tap_take(struct evring_tap *tap)
{
	struct evring_ioc_take request = { .max = tap->batch };
	int error = evring_ioctl(tap->fd, TAKE, &request);

	if (error)
		return evring_fail(-error, "cannot take packets from CPU %u: %m", tap->cpu);
	for (unsigned int i = 0; i < request.count; i++)
		tap->packets[i] = (const struct evring_packet *)(tap->map + request.offsets[i]);
	tap->count = request.count;
	tap->nr_classes = request.nr_classes;
	tap->watermark = request.watermark;
	tap->ended = request.state & EVRING_RING_ENDED;
	return 0;
}
