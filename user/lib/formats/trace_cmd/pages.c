// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include <unistd.h>
#include "base/array.h"
#include "base/error.h"
#include "base/temporary.h"
#include "formats/trace_cmd/pages.h"

#define SPILL_SIZE	(32 << 10)
#define USUAL_PAGE_SIZE	4096

/* An entry starts with a word: its type or its length in words, and the time since the last. */
#define TYPE_BITS	5
#define DELTA_BITS	27
#define MAX_SHORT_WORDS	28
#define TYPE_LONG	0		/* the next word has the length, with its own */
#define TYPE_EXTEND	30		/* the next word has the time's upper bits */
#define MAX_OVERHEAD	(4 * sizeof(uint32_t))

/* Beside the size, in a page's header */
#define MISSED_EVENTS	(1ULL << 31)
#define MISSED_STORED	(1ULL << 30)	/* their count follows the entries */

struct trace_cmd_cpu {
	struct evring_buffer waiting;	/* of struct held, each followed by its record */
	struct evring_buffer spilled;	/* of struct extent */
};

struct held {
	uint64_t time;
	int32_t missed;
	uint32_t size;
};

struct extent {
	uint64_t offset, size;
};

struct page_header {
	uint64_t time, commit;
};

struct pager {
	struct evring_output *output;	/* or NULL */
	uint8_t *page;
	size_t size, used;		/* @used is 0 until a page has begun */
	struct page_header header;
	int64_t missed, total;
	uint64_t time;			/* of the last entry */
};

static int spill(struct trace_cmd_pages *pages, struct trace_cmd_cpu *cpu)
{
	struct extent extent = { .size = cpu->waiting.size };

	pages->spill = pages->spill ?: evring_temporary_file();
	if (!pages->spill)
		return -errno;
	extent.offset = ftello(pages->spill);
	if (!fwrite(cpu->waiting.data, extent.size, 1, pages->spill) || fflush(pages->spill))
		return evring_fail(errno, "cannot write a temporary file: %m; set TMPDIR");
	evring_buffer_put(&cpu->spilled, &extent, sizeof(extent));
	cpu->waiting.size = 0;
	return cpu->spilled.failed ? evring_no_memory() : 0;
}

int evring_trace_cmd_add_record(struct trace_cmd_pages *pages, uint32_t cpu, uint64_t time,
				int32_t missed, const void *record, size_t size)
{
	struct held held = { time, missed, size };
	struct trace_cmd_cpu *own;

	for (; pages->nr_cpus <= cpu; pages->cpus[pages->nr_cpus++] = (struct trace_cmd_cpu){})
		if (evring_array_grow(&pages->cpus, pages->nr_cpus, sizeof(*own)))
			return -ENOMEM;
	own = &pages->cpus[cpu];
	pages->largest = MAX(pages->largest, size);
	evring_buffer_put(&own->waiting, &held, sizeof(held));
	evring_buffer_put(&own->waiting, record, size);
	if (own->waiting.failed)
		return evring_no_memory();
	return own->waiting.size < SPILL_SIZE ? 0 : spill(pages, own);
}

/* With the count of loss, for which each page keeps room. */
static size_t room_for(size_t record_size)
{
	return MAX_OVERHEAD + roundup(record_size, sizeof(uint32_t)) + sizeof(int64_t);
}

uint32_t evring_trace_cmd_page_size(const struct trace_cmd_pages *pages)
{
	uint32_t size = USUAL_PAGE_SIZE;

	while (size < sizeof(struct page_header) + room_for(pages->largest))
		size *= 2;
	return size;
}

static int end_page(struct pager *pager)
{
	size_t used = pager->used;

	pager->used = 0;
	pager->total += used ? (int64_t)pager->size : 0;
	if (!used || !pager->output)
		return 0;
	pager->header.commit = (used - sizeof(pager->header)) |
			       (pager->missed ? MISSED_EVENTS : 0) |
			       (pager->missed > 0 ? MISSED_STORED : 0);
	memcpy(pager->page, &pager->header, sizeof(pager->header));
	memset(pager->page + used, 0, pager->size - used);
	if (pager->missed > 0)
		memcpy(pager->page + used, &pager->missed, sizeof(pager->missed));
	return evring_output_write(pager->output, pager->page, pager->size);
}

static void put_word(struct pager *pager, uint32_t word)
{
	memcpy(pager->page + pager->used, &word, sizeof(word));
	pager->used += sizeof(word);
}

static int put_entry(struct pager *pager, const struct held *held, const uint8_t *record)
{
	uint32_t nr_words = howmany(held->size, sizeof(uint32_t));
	uint64_t delta = held->time - pager->time;

	if (!pager->used || held->missed || delta >> (DELTA_BITS + 32) ||
	    pager->used + room_for(held->size) > pager->size) {
		int err = end_page(pager);

		if (err)
			return err;
		pager->header.time = held->time;
		pager->missed = held->missed;
		pager->used = sizeof(pager->header);
		delta = 0;
	}
	if (delta >> DELTA_BITS) {
		put_word(pager, delta << TYPE_BITS | TYPE_EXTEND);
		put_word(pager, delta >> DELTA_BITS);
		delta = 0;
	}
	put_word(pager, delta << TYPE_BITS | (nr_words > MAX_SHORT_WORDS ? TYPE_LONG : nr_words));
	if (nr_words > MAX_SHORT_WORDS)
		put_word(pager, (nr_words + 1) * sizeof(uint32_t));
	memset(mempcpy(pager->page + pager->used, record, held->size), 0, -held->size & 3);
	pager->used += nr_words * sizeof(uint32_t);
	pager->time = held->time;
	return 0;
}

static int put_entries(struct pager *pager, const uint8_t *data, size_t size)
{
	struct held held;
	int err = 0;

	for (size_t at = 0; at < size && !err; at += sizeof(held) + held.size) {
		memcpy(&held, data + at, sizeof(held));
		err = put_entry(pager, &held, data + at + sizeof(held));
	}
	return err;
}

int64_t evring_trace_cmd_put_pages(struct trace_cmd_pages *pages, uint32_t cpu,
				   struct evring_output *output)
{
	const struct trace_cmd_cpu *own = &pages->cpus[cpu];
	const struct extent *extents = (const void *)own->spilled.data;
	struct pager pager = { .output = output, .size = evring_trace_cmd_page_size(pages) };
	uint8_t *data = malloc(SPILL_SIZE + sizeof(struct held) + pages->largest + pager.size);
	int err = 0;

	if (!data)
		return evring_no_memory();
	pager.page = data + SPILL_SIZE + sizeof(struct held) + pages->largest;
	for (size_t i = 0; i < own->spilled.size / sizeof(*extents) && !err; i++) {
		if (pread(fileno(pages->spill), data, extents[i].size, extents[i].offset) !=
		    (ssize_t)extents[i].size)
			err = evring_fail(errno, "cannot read a temporary file: %m");
		else
			err = put_entries(&pager, data, extents[i].size);
	}
	if (!err)
		err = put_entries(&pager, own->waiting.data, own->waiting.size);
	if (!err)
		err = end_page(&pager);
	free(data);
	return err ?: pager.total;
}

void evring_trace_cmd_pages_clear(struct trace_cmd_pages *pages)
{
	for (uint32_t cpu = 0; cpu < pages->nr_cpus; cpu++) {
		free(pages->cpus[cpu].waiting.data);
		free(pages->cpus[cpu].spilled.data);
	}
	free(pages->cpus);
	if (pages->spill)
		fclose(pages->spill);
}
