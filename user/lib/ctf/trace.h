/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that a trace directory says beside its packets. docs/trace-format.md is the reference. */
#ifndef EVRING_LIB_CTF_TRACE_H
#define EVRING_LIB_CTF_TRACE_H

#include "codec/seal.h"
#include "model/source.h"

#define CTF_FORMAT_VERSION	2

#define CTF_METADATA		"metadata"
#define CTF_FRAGMENT		"\x1e"		/* starts each in the metadata of CTF 2 */
#define CTF_PRIVATE		"evring"
#define CTF_DESCRIPTION		CTF_PRIVATE "/trace.json"
#define CTF_CLASSES		CTF_PRIVATE "/classes"
#define CTF_SYMBOLS		CTF_PRIVATE "/symbols"
#define CTF_RESERVE		CTF_PRIVATE "/reserve"
#define CTF_TEMPORARY		CTF_PRIVATE "/new"
#define CTF_SERIES		CTF_PRIVATE "/series"	/* the folder holds numbered traces */
#define CTF_CUT_PREFIX		CTF_PRIVATE "/cut-"
#define CTF_PREVIOUS		".previous"	/* a file as it was, until the next sync */
#define CTF_STAGING		".evring-new"	/* a trace that is not whole yet */
#define CTF_REPLACEMENT		".evring-next"	/* a whole one, which is replacing this one */
#define CTF_DELETED		"deleted-"	/* it counts the pieces up to its number */

#define CTF_MAX_CHANNELS	1024
#define CTF_MAX_CPUS		65536
#define CTF_MAX_IDS		(1 << 20)	/* in all channels together */
#define CTF_MAX_CLASS_BYTES	(256 << 20)
#define CTF_MAX_CONTEXT		64		/* bytes, without the stack's frames */
#define CTF_NAME_SIZE		40		/* holds the name of any stream's file */

/* In converted channels, a marker that holds the time from which events were lost. */
#define CTF_ID_LOSS		(EVRING_ID_MARKER - 1)

/* Beside EVRING_CONTEXT_* and EVRING_HAS_*: thread and process ids take 64 bits. */
#define CTF_WIDE_IDS		0x80000000
/* What every event from a ring has. */
#define CTF_HAS_USUAL		(EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL)

/* Some bytes of fixed size, then a part that tells its own. */
struct ctf_hop {
	size_t skip;
	unsigned int unit;	/* of a counted part; 0 at the payload's end */
};

#define CTF_HOP_TERMINATED	0xff

/*
 * The size of a record's ids and payload, if at most one part varies, which is counted:
 * @fixed, plus @unit times the count at @count_at. So no branch depends on the class.
 */
struct ctf_shape {
	uint32_t fixed;		/* at least a count's size, or 0 for any other class */
	uint16_t count_at, unit;
};

struct ctf_class {
	struct evring_class *class;
	struct evring_class_entry *entry;
	uint64_t lost_before[EVRING_LOSS_BY_CLASS];	/* in earlier traces from the same ring */
	uint32_t index;					/* in the trace */

	/* For finding where its records end */
	struct ctf_hop *hops;	/* through the payload, or NULL if it must be walked */
	size_t ids_size;
	struct ctf_shape shape;
	bool big_endian;
	bool is_plain;		/* it has @hops, and nothing after the payload */
};

struct ctf_channel {
	char *name;
	char *host;		/* NULL if it is the trace's */
	uint32_t has;
	uint32_t origin;	/* the channel that its events were recorded in */
	uint32_t packet_size, nr_packets;
	bool overwrite, converted;
	struct evring_wall_clock wall_clock;	/* empty unless it was stepped */
	struct ctf_class **by_id;
	uint32_t nr_ids;
};

struct ctf_file {
	uint32_t channel, cpu;
	uint64_t size;
};

struct ctf_trace {
	unsigned int version;
	uint8_t uuid[16];
	uint8_t boot[16];	/* of the kernel whose clock it has, or zeros */
	uint8_t series[16];	/* the recording that it is a piece of, or zeros */
	bool has_epoch;
	int64_t epoch_offset;
	uint64_t begin;
	char *host, *kernel;	/* or NULL */
	uint32_t nr_cpus;
	struct evring_seal seal;
	bool is_ctf2;		/* its metadata is JSON, not TSDL */
	bool relayed;		/* so packets without events may be missing too */
	bool continued;		/* it is a piece that rotation closed, so another follows */
	bool follows_gap;	/* it is the first piece after its recorder was started again */
	uint64_t earliest;	/* once it is closed, no event is before this; or 0 */
	uint64_t frozen_at;	/* in a snapshot, no frozen loss is before this; or 0 */
	uint32_t nr_steps;	/* of the wall clock, in all channels */
	bool has_symbols;

	/* Once closed, the trace lists its files, so that none can go missing unnoticed. */
	bool closed;
	char *incomplete;	/* why, or NULL */
	struct ctf_file *files;
	uint32_t nr_files;
	uint32_t nr_listed_classes;

	struct ctf_channel *channels;
	uint32_t nr_channels;
	struct ctf_class **classes;
	uint32_t nr_classes;
	size_t nr_ids, class_bytes;
};

/* Replace *@string with a copy of @text, which may be NULL. */
int evring_ctf_set_text(char **string, const char *text);

/* Return the new channel's number. Its strings are copied. */
int evring_ctf_add_channel(struct ctf_trace *trace, const struct ctf_channel *channel);
/* @entry is checked against the @size bytes that are there, and copied. */
int evring_ctf_add_class(struct ctf_trace *trace, const struct evring_class_entry *entry,
			 size_t size);
/* Add a step of the wall clock to a channel. Too many are -E2BIG. */
int evring_ctf_add_step(struct ctf_trace *trace, uint32_t channel, struct evring_clock_step step);
/* The one offset to the wall clock for those who know no steps: that of the first events. */
int64_t evring_ctf_first_offset(const struct ctf_trace *trace);
/* Widen @source's bounds on steps to those of @trace, whose times are @shift behind. */
void evring_ctf_bound_steps(const struct ctf_trace *trace, uint64_t shift,
			    struct evring_source *source);
int evring_ctf_add_file(struct ctf_trace *trace, const struct ctf_file *file);
void evring_ctf_trace_release(struct ctf_trace *trace);

static inline struct ctf_class *ctf_find_class(const struct ctf_trace *trace, uint32_t channel,
					       uint32_t id)
{
	if (channel >= trace->nr_channels || id >= trace->channels[channel].nr_ids)
		return NULL;
	return trace->channels[channel].by_id[id];
}

static inline uint64_t ctf_sum_loss(const struct evring_packet *packet)
{
	uint64_t sum = 0;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		sum += packet->lost[cause];
	return sum;
}

/* Events that entered the ring and are not in the file, up to @packet. */
static inline uint64_t ctf_skipped_events(const struct evring_packet *packet)
{
	return packet->lost[EVRING_LOSS_OVERWRITTEN] + packet->lost[EVRING_LOSS_IO] +
	       packet->lost[EVRING_LOSS_NETWORK] + packet->lost[EVRING_LOSS_DELETED];
}

/* What is wrong with a header by itself, or NULL. */
const char *evring_ctf_header_fault(const struct ctf_trace *trace,
				    const struct evring_packet *packet);
/* What is wrong with @packet as the one after @before, which is zeros at the start; or NULL. */
const char *evring_ctf_order_fault(const struct ctf_trace *trace,
				   const struct evring_packet *before,
				   const struct evring_packet *packet);

/* Write a record's header in its extended form. Return its end. */
static inline uint8_t *ctf_put_extended(uint8_t *at, uint32_t id, uint64_t time)
{
	*at++ = EVRING_ID_EXTENDED;
	return mempcpy(mempcpy(at, &id, sizeof(id)), &time, sizeof(time));
}

static inline unsigned int ctf_walk_flags(const struct ctf_class *class)
{
	return EVRING_WALK_STORED | (class->big_endian ? EVRING_WALK_BIG_ENDIAN : 0);
}

/* The size of a record's context fields, with an empty stack. */
size_t evring_ctf_context_size(uint32_t has);

const char *evring_ctf_file_name(const struct ctf_file *file, char name[CTF_NAME_SIZE]);
bool evring_ctf_parse_file_name(const char *name, struct ctf_file *file);

/* Readers give no number for loss that a file's first packet reports, so that one is empty. */
struct evring_packet evring_ctf_leading_packet(const struct ctf_trace *trace,
					       const struct ctf_file *file, uint64_t time);

/* Each gives the contents of one file of a struct ctf_trace. */
int evring_ctf_print_description(const void *trace, FILE *out);
int evring_ctf_print_classes(const void *trace, FILE *out);
int evring_ctf_print_metadata(const void *trace, FILE *out);

/* The metadata of one that @is_ctf2 */
int evring_ctf_print_fragments(const struct ctf_trace *trace, FILE *out);

int evring_ctf_parse_description(struct ctf_trace *trace, const char *text, size_t size);

/* After the metadata's declarations: how many classes they hold, and their CRC-32. */
#define CTF_METADATA_END	"/* classes %08x crc32 %08x */\n"
#define CTF_METADATA_END_SIZE	38

#endif
