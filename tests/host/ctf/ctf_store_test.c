// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The store, fed with packets as a ring would give them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include "kselftest_harness.h"
#include "ctf_judge.h"
#include "ctf/write/store.h"

#define PER_PACKET	100
/* A packet's header, and its CRC-32 */
#define OVERHEAD	(sizeof(struct evring_packet) + 4)
#define NOBODY		65534

static const struct evring_channel_desc channel = { "main", EVRING_CONTEXT_TID, true, 4096, 4 };
static const struct evring_trace_desc desc = {
	.uuid = { 1, 2, 3 },
	.epoch_offset = -5,
	.begin = 1000,
	.host = "box",
	.kernel = "6.1",
	.nr_cpus = 2,
	.nr_channels = 1,
	.channels = &channel,
};

struct entry {
	struct evring_class_entry head;
	char text[24];
};

static struct entry entry_for(uint32_t id, uint64_t lost_full)
{
	return (struct entry){
		{ sizeof(struct entry), 0, 0, id, { .flags = 7, .level = 4 }, 10, 5, 0,
		  { lost_full } },
		"Acme_L4K0\0E\0n\0\4",
	};
}

static int add_class(struct evring_store *store, uint32_t id)
{
	struct entry entry = entry_for(id, 0);

	return evring_store_classes(store, &entry, sizeof(entry));
}

/* The running counts of a ring. */
struct ring {
	uint64_t events, sequence, time;
	uint64_t lost[EVRING_LOSS_SLOTS];
};

static int write_packet(struct evring_stream *stream, struct ring *ring, uint16_t id,
			unsigned int nr_events)
{
	struct {
		struct evring_packet head;
		struct {
			uint32_t word;
			uint16_t id;
			uint32_t tid, n;
		} __attribute__((packed)) records[PER_PACKET];
	} packet = {};
	const struct evring_packet *head = &packet.head;

	packet.head.timestamp_begin = desc.begin + ring->time;
	for (unsigned int i = 0; i < nr_events; i++) {
		packet.records[i].word = (desc.begin + ++ring->time) << 5 | EVRING_ID_WIDE;
		packet.records[i].id = id;
	}
	packet.head.timestamp_end = desc.begin + ring->time;
	packet.head.content_size = 8 * (sizeof(*head) + nr_events * sizeof(packet.records[0]));
	packet.head.first_event = ring->events;
	packet.head.nr_events = nr_events;
	packet.head.sequence = ++ring->sequence;
	memcpy(packet.head.lost, ring->lost, sizeof(ring->lost));
	ring->events += nr_events;
	return evring_stream_write(stream, &head, 1);
}

static void overwrite(struct ring *ring, unsigned int nr_packets)
{
	ring->sequence += nr_packets;
	ring->events += (uint64_t)nr_packets * PER_PACKET;
	ring->lost[EVRING_LOSS_OVERWRITTEN] += (uint64_t)nr_packets * PER_PACKET;
}

static int record_one_packet(const char *path, bool force)
{
	struct evring_store *store = evring_store_create(path, &desc, force);
	struct evring_stream *stream = store ? evring_store_stream(store, 0, 0) : NULL;
	struct ring ring = {};

	if (!stream)
		return -errno;
	add_class(store, 0);
	write_packet(stream, &ring, 0, PER_PACKET);
	evring_stream_end(stream, 0, ring.lost);
	return evring_store_close(store, NULL, 0, NULL);
}

struct verdict {
	struct evring_counts counts;
	uint64_t lost_by_class;
	bool read, complete;
};

static struct verdict judge(const char *path)
{
	const struct evring_summary *summary = evring_summary_read(path);
	struct verdict verdict = {};

	if (summary) {
		const struct evring_event_summary *first = evring_summary_event(summary, 0);

		verdict = (struct verdict){ summary->counts, first ? first->counts.lost : 0,
					    !summary->error, !summary->incomplete };
	}
	evring_summary_free(summary);
	return verdict;
}

static bool is_sound(const char *path, uint64_t recorded, uint64_t lost)
{
	struct verdict verdict = judge(path);

	return verdict.read && verdict.counts.recorded == recorded && verdict.counts.lost == lost &&
	       !evring_check(path, 0, NULL, NULL) && babeltrace_finds(path, recorded, lost);
}

static bool refuses(const char *path, bool force, const char *message)
{
	return evring_store_check_path(path, force) && strstr(evring_error(), message) &&
	       !evring_store_create(path, &desc, force) && strstr(evring_error(), message);
}

static void limit_files(rlim_t size)
{
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, RLIM_INFINITY });
}

TEST(all_loss_is_stored_even_after_the_last_event)
{
	struct entry last_word = entry_for(40, 9);
	struct evring_stream *stream, *idle;
	struct evring_stream_totals totals;
	struct evring_store *store;
	struct ring ring = {};
	struct stat status;

	ASSERT_TRUE(enter_new_folder());
	store = evring_store_create("t", &desc, false);
	ASSERT_NE(store, NULL);
	stream = evring_store_stream(store, 0, 0);
	idle = evring_store_stream(store, 0, 1);
	ASSERT_EQ(add_class(store, 40), 0);
	evring_stream_end(idle, 5000, ring.lost);

	overwrite(&ring, 2);
	ring.lost[EVRING_LOSS_FULL] = 4;
	EXPECT_EQ(write_packet(stream, &ring, 40, PER_PACKET), 0);
	EXPECT_EQ(write_packet(stream, &ring, 40, 0), 0);
	EXPECT_EQ(write_packet(stream, &ring, 40, 1), 0);
	evring_stream_totals(stream, &totals);
	ASSERT_EQ(stat("t/channel0_cpu0", &status), 0);
	EXPECT_EQ(totals.events, PER_PACKET + 1);
	EXPECT_EQ(totals.bytes, status.st_size);
	EXPECT_EQ(totals.bytes, 3 * OVERHEAD + 14UL * totals.events);
	EXPECT_FALSE(judge("t").complete);

	ring.lost[EVRING_LOSS_FULL] = 9;
	evring_stream_end(stream, 5000, ring.lost);
	ASSERT_EQ(evring_store_close(store, &last_word, sizeof(last_word), NULL), 0);
	EXPECT_TRUE(is_sound("t", PER_PACKET + 1, 2 * PER_PACKET + 9));
	EXPECT_TRUE(judge("t").complete);
	EXPECT_EQ(judge("t").lost_by_class, 9);
	EXPECT_NE(access("t/evring/reserve", F_OK), 0);
}

TEST(an_unended_stream_or_a_reason_makes_it_incomplete)
{
	struct evring_store *store;

	ASSERT_TRUE(enter_new_folder());
	store = evring_store_create("a", &desc, false);
	ASSERT_NE(evring_store_stream(store, 0, 0), NULL);
	ASSERT_EQ(evring_store_close(store, NULL, 0, NULL), 0);
	ASSERT_EQ(evring_store_close(evring_store_create("b", &desc, false), NULL, 0, "why"), 0);
	EXPECT_TRUE(is_sound("a", 0, 0) && is_sound("b", 0, 0));
	EXPECT_FALSE(judge("a").complete || judge("b").complete);
}

TEST(pieces_of_one_ring_balance_alone_and_together)
{
	struct evring_stream_base base = { .time = desc.begin };
	struct evring_trace_desc piece = desc;
	struct entry entry = entry_for(0, 0);
	struct ring ring = {};

	ASSERT_TRUE(enter_new_folder());
	for (char name[] = "1"; *name <= '3'; ++*name, piece.uuid[0]++) {
		struct evring_store *store = evring_store_create(name, &piece, false);
		struct evring_stream *stream = evring_store_stream_from(store, 0, 0, &base);
		struct ring late;

		ASSERT_EQ(evring_store_base_classes(store, &entry, sizeof(entry)), 0);
		ASSERT_EQ(write_packet(stream, &ring, 0, PER_PACKET), 0);
		overwrite(&ring, 1);
		ring.lost[EVRING_LOSS_FULL] = entry.head.lost[EVRING_LOSS_FULL] + 1;
		ASSERT_EQ(write_packet(stream, &ring, 0, PER_PACKET), 0);

		/* The final counts are ahead of those in the next piece's first packet. */
		overwrite(&ring, 1);
		late = ring;
		late.lost[EVRING_LOSS_FULL] += 2;
		entry = entry_for(0, late.lost[EVRING_LOSS_FULL]);
		evring_stream_end(stream, desc.begin + ring.time + 50, late.lost);
		evring_stream_next_base(stream, &base);
		ASSERT_EQ(evring_store_close(store, &entry, sizeof(entry), NULL), 0);
		EXPECT_TRUE(is_sound(name, 2UL * PER_PACKET, 2 * PER_PACKET + 3));
		EXPECT_EQ(judge(name).lost_by_class, 3);
	}
	EXPECT_TRUE(babeltrace_finds("1 2 3", 6UL * PER_PACKET, 6 * PER_PACKET + 9));
}

TEST(failed_writes_are_counted_exactly)
{
	const rlim_t packet = OVERHEAD + 14UL * PER_PACKET;
	const rlim_t whole = OVERHEAD + 10 * packet;
	const rlim_t limits[] = { whole, whole + 100, whole + packet - 1 };

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct evring_store *store = evring_store_create("t", &desc, true);
		struct evring_stream *stream = evring_store_stream(store, 0, 0);
		/* Where the final packet does not fit, another gives way. */
		uint64_t kept = i < 2 ? 9 : 10;
		struct ring ring = {};
		int results[15], closed;

		ASSERT_EQ(add_class(store, 0), 0);
		limit_files(limits[i]);
		for (size_t n = 0; n < ARRAY_SIZE(results); n++) {
			ring.lost[EVRING_LOSS_FULL]++;
			results[n] = write_packet(stream, &ring, 0, PER_PACKET);
		}
		evring_stream_end(stream, 0, ring.lost);
		closed = evring_store_close(store, NULL, 0, NULL);
		limit_files(RLIM_INFINITY);

		EXPECT_EQ(closed, -EFBIG);
		EXPECT_NE(strstr(evring_error(), "t/channel0_cpu0"), NULL);
		for (size_t n = 0; n < ARRAY_SIZE(results); n++)
			EXPECT_EQ(results[n], n < 10 ? 0 : -EFBIG);
		EXPECT_TRUE(is_sound("t", kept * PER_PACKET, (15 - kept) * PER_PACKET + 15));
		EXPECT_EQ(judge("t").counts.lost_by_cause[EVRING_LOSS_IO],
			  (15 - kept) * PER_PACKET);
		EXPECT_FALSE(judge("t").complete);
	}
}

TEST(no_packet_is_stored_without_its_class)
{
	struct evring_stream *stream;
	struct evring_store *store;
	struct ring ring = {};
	int added, written;

	ASSERT_TRUE(enter_new_folder());
	store = evring_store_create("t", &desc, false);
	stream = evring_store_stream(store, 0, 0);
	limit_files(3000);
	added = add_class(store, 0);
	written = write_packet(stream, &ring, 0, PER_PACKET);
	evring_stream_end(stream, 0, ring.lost);
	evring_store_close(store, NULL, 0, NULL);
	limit_files(RLIM_INFINITY);
	EXPECT_EQ(added, -EFBIG);
	EXPECT_EQ(written, -EFBIG);
	EXPECT_TRUE(is_sound("t", 0, PER_PACKET));
}

static void record_forever(int ready)
{
	struct evring_store *store = evring_store_create("t", &desc, true);
	struct evring_stream *stream;
	struct ring ring = {};

	close(ready);
	stream = evring_store_stream(store, 0, 0);
	for (uint16_t id = 0; id < 100; id++) {
		add_class(store, id);
		write_packet(stream, &ring, id, PER_PACKET);
	}
	pause();
}

TEST(a_kill_at_any_moment_leaves_a_trace)
{
	ASSERT_TRUE(enter_new_folder());
	for (int round = 0; round < 50; round++) {
		struct verdict verdict;
		int ready[2];
		pid_t child;
		char byte;

		ASSERT_EQ(pipe(ready), 0);
		child = fork();
		ASSERT_GE(child, 0);
		if (!child)
			record_forever(ready[1]);
		close(ready[1]);
		ASSERT_EQ(read(ready[0], &byte, 1), 0);
		close(ready[0]);
		usleep(round * 200);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);

		verdict = judge("t");
		EXPECT_TRUE(verdict.read && !verdict.complete);
		EXPECT_GE(evring_check("t", EVRING_CHECK_REPAIR, NULL, NULL), 0);
		EXPECT_TRUE(is_sound("t", verdict.counts.recorded, 0));
	}
}

TEST(ordinary_paths)
{
	static const char *const paths[] = { "new", "empty", "slash//", "a/b//c/../d", "link" };

	ASSERT_TRUE(enter_new_folder());
	ASSERT_EQ(system("mkdir -p empty/lost+found target && ln -s target link"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		EXPECT_EQ(evring_store_check_path(paths[i], false), 0);
		EXPECT_EQ(record_one_packet(paths[i], false), 0);
		EXPECT_TRUE(refuses(paths[i], false, "--force"));
		EXPECT_EQ(record_one_packet(paths[i], true), 0);
		EXPECT_EQ(judge(paths[i]).counts.recorded, PER_PACKET);
	}
	EXPECT_EQ(evring_store_check_path("never/made", false), 0);
	EXPECT_NE(access("never", F_OK), 0);
}

TEST(force_replaces_only_a_trace)
{
	static const char *const changes[] = {
		"touch t/notes", "touch t/evring/notes", "mkdir t/sub",
		"ln -sf ../precious t/metadata", "ln -sf ../../precious t/evring/new",
		"mv t/evring kept && ln -s ../kept t/evring", "rm -r t/evring",
	};

	ASSERT_TRUE(enter_new_folder());
	ASSERT_EQ(system("echo data >precious"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		ASSERT_EQ(record_one_packet("t", false), 0);
		ASSERT_EQ(system(changes[i]), 0);
		EXPECT_TRUE(refuses("t", true, "not part of"));
		ASSERT_EQ(system("test -s t/channel0_cpu0 && grep -qx data precious"), 0);
		ASSERT_EQ(system("rm -r t"), 0);
	}
	EXPECT_TRUE(refuses("precious", true, "a file is in the way"));
	EXPECT_TRUE(refuses("precious/t", true, "a file is in the way"));
	EXPECT_TRUE(refuses("", true, "empty"));
}

TEST(a_live_trace_is_locked_and_a_discarded_one_is_gone)
{
	struct evring_store *store;

	ASSERT_TRUE(enter_new_folder());
	store = evring_store_create("t", &desc, false);
	ASSERT_NE(evring_store_stream(store, 0, 0), NULL);
	EXPECT_TRUE(refuses("t", true, "another evring"));
	evring_store_discard(store);
	EXPECT_NE(access("t", F_OK), 0);
}

TEST(only_the_owner_may_read_and_under_sudo_that_is_the_user)
{
	uid_t owner = geteuid() ?: NOBODY;
	char command[100];

	ASSERT_TRUE(enter_new_folder());
	umask(0);
	setenv("SUDO_UID", "65534", 1);
	setenv("SUDO_GID", "65534", 1);
	ASSERT_EQ(record_one_packet("parent/t", false), 0);
	ASSERT_EQ(truncate("parent/t/channel0_cpu0", 500), 0);
	ASSERT_EQ(evring_check("parent/t", EVRING_CHECK_REPAIR, NULL, NULL), 1);
	EXPECT_EQ(system("test -z \"$(find parent/t -perm /077)\""), 0);
	snprintf(command, sizeof(command), "test -z \"$(find parent ! -uid %u)\"", owner);
	EXPECT_EQ(system(command), 0);
}

TEST(an_unwritable_folder_is_named)
{
	uid_t self = geteuid();

	ASSERT_TRUE(enter_new_folder());
	ASSERT_EQ(chmod(".", 0755) ?: mkdir("shut", 0555), 0);
	ASSERT_EQ(seteuid(self ?: NOBODY), 0);
	EXPECT_TRUE(refuses("shut", false, "shut: Permission denied"));
	EXPECT_TRUE(refuses("shut/a/t", false, "shut/a/t: Permission denied"));
	ASSERT_EQ(seteuid(self), 0);
	/* LeakSanitizer must be able to trace the process. */
	prctl(PR_SET_DUMPABLE, 1);
}

TEST_HARNESS_MAIN
