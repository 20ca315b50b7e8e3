// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finding the recordings in a dump, and making a trace of each. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid/uuid.h>
#include "ctf/write/symbols.h"
#include "net/link.h"
#include "recover/salvage.h"

/* Memory may also keep the recordings of earlier boots. */
#define MAX_RECORDINGS	(4 * EVRING_MAX_SESSIONS)
#define STREAM_COST	4096
#define KNOWN_CONTEXT	(2 * EVRING_CONTEXT_STACK - 1)
#define MAX_TIME	(INT64_MAX / 2)

struct recording {
	struct evring_dump_channel channels[EVRING_MAX_CHANNELS];	/* by id, or zeros */
	const struct evring_dump_channel *first;			/* that was found */
	char *path;
};

struct recovery {
	struct evring_input *input;
	struct dump_memory *memory;
	bool force;
	uint32_t other_version;
	unsigned int nr_recordings;
	struct recording *recordings[MAX_RECORDINGS];
};

static bool is_sound(const struct evring_dump_channel *channel)
{
	return channel->id < EVRING_MAX_CHANNELS && !(channel->context & ~KNOWN_CONTEXT) &&
	       powerof2(channel->packet_size) && channel->packet_size >= EVRING_MIN_PACKET_SIZE &&
	       channel->packet_size <= EVRING_MAX_PACKET_SIZE &&
	       channel->nr_packets <= EVRING_MAX_PACKETS &&
	       (uint64_t)channel->packet_size * channel->nr_packets <= EVRING_MAX_RING_SIZE &&
	       channel->nr_cpus <= EVRING_DUMP_MAX_CPUS && channel->begin <= MAX_TIME &&
	       channel->epoch_offset >= -MAX_TIME && channel->epoch_offset <= MAX_TIME;
}

static int add_channel(struct recovery *recovery, const struct evring_dump_channel *channel)
{
	struct recording *recording = NULL;

	for (unsigned int i = 0; i < recovery->nr_recordings && !recording; i++) {
		struct recording *known = recovery->recordings[i];

		if (!uuid_compare(known->first->uuid, channel->uuid) &&
		    !known->channels[channel->id].magic)
			recording = known;
	}
	if (!recording) {
		if (recovery->nr_recordings == MAX_RECORDINGS)
			return evring_fail(E2BIG, "%s is damaged: it claims over %d recordings",
					   recovery->input->path, MAX_RECORDINGS);
		recording = calloc(1, sizeof(*recording));
		if (!recording)
			return evring_no_memory();
		recording->first = &recording->channels[channel->id];
		recovery->recordings[recovery->nr_recordings++] = recording;
	}
	recording->channels[channel->id] = *channel;
	return 0;
}

/* By the wall clock, since the recordings may be of different boots. */
static int by_start(const void *a, const void *b)
{
	const struct evring_dump_channel *left = (*(struct recording *const *)a)->first;
	const struct evring_dump_channel *right = (*(struct recording *const *)b)->first;
	int64_t left_date = left->epoch_offset + (int64_t)left->begin;
	int64_t right_date = right->epoch_offset + (int64_t)right->begin;

	return (left_date > right_date) - (left_date < right_date);
}

static int explain_nothing(const struct recovery *recovery)
{
	const char *path = recovery->input->path;

	if (recovery->other_version)
		return evring_fail(ENOTSUP, "%s has rings in layout %u, but this reads %d; %s",
				   path, recovery->other_version, EVRING_DUMP_VERSION,
				   "use the release that the module came from");
	if (recovery->memory->cut || !recovery->memory->allowance)
		return evring_fail(ENODATA, "%s is cut short or damaged, and %s", path,
				   "what is left has no rings; copy it again, or take another");
	return evring_fail(ENODATA, "%s has no rings: nothing was being recorded; %s", path,
			   "have 'evring record' running when the machine goes down");
}

static int scan(struct recovery *recovery)
{
	struct dump_memory *memory = recovery->memory;
	struct evring_dump_channel channel;
	int err = 0;

	for (uint64_t address = 0; !err && memory->find(memory, &address); address++) {
		if (!evring_dump_read(memory, address, &channel, sizeof(channel)) ||
		    channel.address != address)
			continue;
		channel.host[sizeof(channel.host) - 1] = '\0';
		channel.kernel[sizeof(channel.kernel) - 1] = '\0';
		channel.panic[sizeof(channel.panic) - 1] = '\0';
		channel.panic[strcspn(channel.panic, "\n")] = '\0';
		if (channel.version > EVRING_DUMP_VERSION)
			recovery->other_version = channel.version;
		else if (channel.version && is_sound(&channel))
			err = add_channel(recovery, &channel);
		else
			memory->cut = true;
	}
	qsort(recovery->recordings, recovery->nr_recordings, sizeof(struct recording *), by_start);
	if (err)
		return err;
	return recovery->nr_recordings ? 0 : explain_nothing(recovery);
}

/* Add up the counts that the addresses after an entry lead to. */
static bool read_losses(struct salvage *salvage, struct dump_list_reader *list, uint32_t nr_cpus,
			struct evring_class_entry *entry)
{
	for (uint32_t i = 0; i <= nr_cpus; i++) {
		uint64_t address, lost[EVRING_LOSS_BY_CLASS] = {};

		if (!evring_dump_list_read(list, &address, sizeof(address)))
			return false;
		if (address && !evring_dump_read(salvage->memory, address,
						 i ? lost : &lost[EVRING_LOSS_CONTEXT],
						 i ? sizeof(lost) : sizeof(lost[0]))) {
			salvage->damaged = true;
			continue;
		}
		for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
			entry->lost[cause] += lost[cause];
	}
	return true;
}

static int read_classes(struct salvage *salvage, const struct evring_dump_channel *channel)
{
	struct evring_class_entry *entry = malloc(EVRING_CLASS_ENTRY_MAX);
	struct ctf_trace *trace = &salvage->dir.trace;
	struct dump_list_reader list;
	int err = entry ? 0 : evring_no_memory();

	evring_dump_list_start(&list, salvage->memory, &channel->classes);
	while (!err && list.left) {
		if (!evring_dump_list_read(&list, entry, sizeof(*entry)) ||
		    entry->size < sizeof(*entry) || entry->size > EVRING_CLASS_ENTRY_MAX ||
		    entry->channel != channel->id || entry->id >= EVRING_ID_MARKER ||
		    !evring_dump_list_read(&list, entry + 1, entry->size - sizeof(*entry)) ||
		    !read_losses(salvage, &list, channel->nr_cpus, entry)) {
			salvage->damaged = true;
			break;
		}
		err = evring_ctf_add_class(trace, entry, entry->size);
		if (err && err != -ENOMEM) {
			salvage->damaged = true;
			err = 0;
		}
	}
	free(entry);
	return err;
}

/* All at once, since the store rewrites its files for each call. */
static int store_classes(struct salvage *salvage)
{
	char *entries = NULL;
	size_t size;
	FILE *out = open_memstream(&entries, &size);
	int err;

	if (!out)
		return evring_no_memory();
	evring_ctf_print_classes(&salvage->dir.trace, out);
	err = fclose(out) ? evring_no_memory() :
			    evring_store_classes(salvage->store, entries, size);
	free(entries);
	return err;
}

static int salvage_rings(struct salvage *salvage, const struct evring_dump_channel *channel)
{
	struct dump_list_reader list;
	struct evring_dump_ring ring;
	uint32_t next_cpu = 0;
	int err = 0;

	evring_dump_list_start(&list, salvage->memory, &channel->rings);
	while (!err && list.left) {
		if (!evring_dump_list_read(&list, &ring, sizeof(ring)) || ring.cpu < next_cpu ||
		    ring.cpu >= channel->nr_cpus || ring.nr_buffers > channel->nr_packets + 1 ||
		    !dump_spend(&salvage->memory->allowance, STREAM_COST)) {
			salvage->damaged = true;
			salvage->has_uncounted_loss = true;
			break;
		}
		next_cpu = ring.cpu + 1;
		err = evring_salvage_ring(salvage, channel, &ring);
	}
	return err;
}

static int create_store(struct salvage *salvage, const struct recording *recording, bool force)
{
	struct evring_channel_desc channels[EVRING_MAX_CHANNELS];
	char names[EVRING_MAX_CHANNELS][CTF_NAME_SIZE];
	struct evring_trace_desc desc = {
		.epoch_offset = recording->first->epoch_offset,
		.begin = recording->first->begin,
		.host = recording->first->host,
		.kernel = recording->first->kernel,
		.channels = channels,
		.draft = true,
	};

	for (unsigned int id = 0; id < EVRING_MAX_CHANNELS; id++) {
		const struct evring_dump_channel *channel = &recording->channels[id];

		/* The kernel is not told the channels' names. */
		snprintf(names[id], sizeof(names[id]), "channel%u", id);
		channels[id] = (struct evring_channel_desc){
			.name = names[id],
			.context = channel->context,
			.overwrite = channel->flags & EVRING_CHANNEL_OVERWRITE,
			.packet_size = channel->packet_size,
			.nr_packets = channel->nr_packets,
		};
		if (!channel->magic)
			continue;
		salvage->damaged |= desc.nr_channels != id;
		salvage->has_uncounted_loss |= desc.nr_channels != id;
		desc.nr_channels = id + 1;
		desc.nr_cpus = MAX(desc.nr_cpus, channel->nr_cpus);
		desc.begin = MIN(desc.begin, channel->begin);
	}
	for (unsigned int id = 0; id < desc.nr_channels; id++) {
		struct ctf_channel channel = { .has = channels[id].context | CTF_HAS_USUAL };

		if (evring_ctf_add_channel(&salvage->dir.trace, &channel) < 0)
			return -ENOMEM;
	}
	/* With the recording's own, babeltrace2 would join it to what the recorder wrote. */
	uuid_generate_random(desc.uuid);
	salvage->begin = desc.begin;
	salvage->result.begin = desc.epoch_offset + (int64_t)desc.begin;
	desc.remote = evring_link_for(recording->path);
	salvage->store = evring_store_create(recording->path, &desc, force);
	return salvage->store ? 0 : -(errno ?: EIO);
}

static int store_steps(struct salvage *salvage, const struct evring_dump_channel *channel)
{
	struct evring_wall_clock clock = {};
	struct evring_dump_clock log;
	uint64_t number;
	int err = 0;

	if (!channel->clock)
		return 0;
	if (!evring_dump_read(salvage->memory, channel->clock, &log, sizeof(log)) || !log.count) {
		salvage->damaged = true;
		return 0;
	}
	number = log.count - MIN(log.count, EVRING_MAX_CLOCK_STEPS);
	for (; !err && number < log.count; number++)
		err = evring_wall_clock_add(&clock, log.steps[number % EVRING_MAX_CLOCK_STEPS]);
	if (err == -EBADMSG)
		salvage->damaged = true;
	if (!err)
		err = evring_store_steps(salvage->store, &clock, salvage->begin);
	free(clock.steps);
	return err == -EBADMSG ? 0 : err;
}

/* Damaged ones are left out, since they would keep the trace from opening. */
static int store_symbols(struct salvage *salvage, const struct evring_dump_channel *channel)
{
	size_t size = channel->symbols.size;
	struct evring_symbols *symbols = NULL;
	struct dump_list_reader list;
	struct ctf_packed packed;
	int err = -EBADMSG;

	if (!size)
		return 0;
	packed = (struct ctf_packed){ size <= EVRING_MAX_KEPT_SYMBOLS ? malloc(size) : NULL, size };
	evring_dump_list_start(&list, salvage->memory, &channel->symbols);
	if (packed.data && evring_dump_list_read(&list, packed.data, size))
		err = evring_ctf_end_symbols(&packed);
	if (!err)
		err = evring_ctf_unpack_symbols(packed, &symbols);
	evring_symbols_free(symbols);
	packed.size = size;
	if (!err)
		err = evring_store_symbols(salvage->store, &packed);
	free(packed.data);
	salvage->damaged |= err == -EBADMSG;
	return err == -EBADMSG ? 0 : err;
}

static int fill_store(struct salvage *salvage, const struct recording *recording)
{
	int err = store_steps(salvage, recording->first);

	for (unsigned int id = 0; id < EVRING_MAX_CHANNELS && !err; id++)
		err = read_classes(salvage, &recording->channels[id]);
	if (!err)
		err = store_classes(salvage);
	if (!err)
		err = store_symbols(salvage, &recording->channels[0]);
	for (unsigned int id = 0; id < EVRING_MAX_CHANNELS && !err; id++)
		err = salvage_rings(salvage, &recording->channels[id]);
	return err;
}

static int recover(const struct recovery *recovery, const struct recording *recording,
		   struct evring_recovered *result)
{
	const struct evring_dump_channel *first = recording->first;
	struct salvage salvage = {
		.memory = recovery->memory,
		.dir.folder.path = recovery->input->path,
		.latest = MAX_TIME,
		.result = { .path = recording->path, .host = first->host, .kernel = first->kernel,
			    .panic = *first->panic ? first->panic : NULL },
	};
	int err = create_store(&salvage, recording, recovery->force);
	char reason[EVRING_ERROR_SIZE];

	if (!err)
		err = fill_store(&salvage, recording);
	/* Even if no address led there, a whole channel may be in the part that is missing. */
	salvage.result.dump_cut = recovery->memory->cut;
	salvage.result.damaged = salvage.damaged;
	snprintf(reason, sizeof(reason), "it was recovered from a memory dump%s%s%s%s",
		 salvage.damaged || recovery->memory->cut ? " that is cut short or damaged" : "",
		 salvage.has_uncounted_loss ? ", so more may be lost than is counted" : "",
		 *first->panic ? ", after a panic: " : "", first->panic);
	if (!err)
		err = evring_store_close(salvage.store, NULL, 0, reason);
	else if (salvage.store)
		evring_store_discard(salvage.store);
	evring_ctf_trace_release(&salvage.dir.trace);
	*result = salvage.result;
	return err;
}

static int check_parent(const char *path)
{
	struct ctf_folder folder;
	int err = evring_ctf_folder_open(&folder, NULL, path);

	evring_ctf_folder_close(&folder);
	return err ? 0 : evring_fail(EEXIST, "%s holds a trace, and the dump has several; %s", path,
				     "choose another folder");
}

static int choose_paths(struct recovery *recovery, const char *path)
{
	bool several = recovery->nr_recordings > 1;
	int err = several ? check_parent(path) : 0;

	for (unsigned int i = 0; i < recovery->nr_recordings && !err; i++) {
		char *chosen;

		if (asprintf(&chosen, several ? "%s/%u" : "%s", path, i + 1) < 0)
			return evring_no_memory();
		recovery->recordings[i]->path = chosen;
		err = evring_store_check_path(chosen, recovery->force);
	}
	return err;
}

int evring_recover(const char *dump, const char *path, unsigned int flags,
		   void (*report)(const struct evring_recovered *trace, void *context),
		   void *context)
{
	struct recovery recovery = { .force = flags & EVRING_RECOVER_FORCE };
	struct evring_recovered result;
	int err;

	if (flags & ~EVRING_RECOVER_FORCE)
		return evring_fail(EINVAL, "unknown flags for a recovery: %#x", flags);
	if (!*path)
		return evring_fail(EINVAL, "the trace's name is empty; name a folder");
	recovery.input = evring_input_open(dump);
	recovery.memory = recovery.input ? evring_dump_open(recovery.input) : NULL;
	err = recovery.memory ? scan(&recovery) : -(errno ?: EIO);
	if (!err)
		err = choose_paths(&recovery, path);
	for (unsigned int i = 0; i < recovery.nr_recordings; i++) {
		if (!err)
			err = recover(&recovery, recovery.recordings[i], &result);
		if (!err && report)
			report(&result, context);
		free(recovery.recordings[i]->path);
		free(recovery.recordings[i]);
	}
	if (recovery.memory)
		recovery.memory->close(recovery.memory);
	evring_input_close(recovery.input);
	return err ?: (int)recovery.nr_recordings;
}
