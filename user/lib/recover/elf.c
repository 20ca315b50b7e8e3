// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ELF cores: /proc/vmcore and its copies, makedumpfile -E, and QEMU's default form. */
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include "recover/memory.h"

#define MAX_SEGMENTS	(1 << 20)
#define MAX_ADDRESS	(1ULL << 60)

struct segment {
	uint64_t start, stored_end;	/* physical addresses of what the file has */
	uint64_t end;			/* zeros follow up to here */
	uint64_t offset;
};

struct elf_memory {
	struct dump_memory memory;
	int fd;
	size_t nr_segments;
	struct segment segments[];	/* in order, and apart */
};

/* The first segment that ends after @address, or the array's end. */
static const struct segment *segment_from(const struct elf_memory *elf, uint64_t address)
{
	size_t low = 0, high = elf->nr_segments;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (elf->segments[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return &elf->segments[low];
}

static bool elf_read(struct dump_memory *memory, uint64_t address, void *to, size_t size)
{
	const struct elf_memory *elf = (struct elf_memory *)memory;

	while (size) {
		const struct segment *segment = segment_from(elf, address);
		ssize_t got;

		if (segment == elf->segments + elf->nr_segments || address < segment->start)
			return false;
		if (address < segment->stored_end) {
			got = pread(elf->fd, to, MIN(size, segment->stored_end - address),
				    segment->offset + address - segment->start);
		} else {
			got = MIN(size, segment->end - address);
			memset(to, 0, got);
		}
		if (got <= 0) {
			memory->cut = true;
			return false;
		}
		address += got;
		to += got;
		size -= got;
	}
	return true;
}

static bool elf_find(struct dump_memory *memory, uint64_t *address)
{
	const struct elf_memory *elf = (struct elf_memory *)memory;
	const struct segment *segment = segment_from(elf, *address);
	uint64_t magic;

	for (; segment != elf->segments + elf->nr_segments; segment++) {
		*address = roundup(MAX(*address, segment->start), EVRING_DUMP_ALIGN);
		for (; *address < segment->stored_end; *address += EVRING_DUMP_ALIGN) {
			if (!dump_spend(&memory->allowance, EVRING_DUMP_BLOCK))
				return false;
			if (elf_read(memory, *address, &magic, sizeof(magic)) &&
			    magic == EVRING_DUMP_MAGIC)
				return true;
		}
	}
	return false;
}

static void elf_close(struct dump_memory *memory)
{
	free(memory);
}

static void add_segment(struct elf_memory *elf, const GElf_Phdr *header, uint64_t file_size)
{
	uint64_t stored = MIN(header->p_filesz, file_size - MIN(header->p_offset, file_size));
	bool cut = stored < header->p_filesz;
	uint64_t size = cut ? stored : MAX(stored, header->p_memsz);

	elf->memory.cut |= cut;
	if (size && size < MAX_ADDRESS && header->p_paddr < MAX_ADDRESS)
		elf->segments[elf->nr_segments++] = (struct segment){
			header->p_paddr, header->p_paddr + stored, header->p_paddr + size,
			header->p_offset,
		};
}

static int by_start(const void *a, const void *b)
{
	const struct segment *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

/* A vmcore has the kernel's image twice. */
static void separate_segments(struct elf_memory *elf)
{
	size_t count = elf->nr_segments;
	uint64_t covered = 0;

	qsort(elf->segments, count, sizeof(elf->segments[0]), by_start);
	elf->nr_segments = 0;
	for (size_t i = 0; i < count; i++) {
		struct segment segment = elf->segments[i];
		uint64_t overlap = covered - MIN(segment.start, covered);

		if (segment.end <= covered)
			continue;
		segment.start += overlap;
		segment.offset += overlap;
		elf->segments[elf->nr_segments++] = segment;
		covered = segment.end;
	}
}

static int count_headers(const struct evring_input *input, Elf *file, size_t *count)
{
	GElf_Ehdr header;
	GElf_Phdr first;

	if (gelf_getehdr(file, &header) && header.e_type != ET_CORE)
		return evring_fail(EBADMSG, "%s is an ELF file, but not a memory dump; %s",
				   input->path, "give the vmcore, not the kernel or a module");
	if (!file || elf_getphdrnum(file, count) ||
	    *count > MIN(input->size / sizeof(Elf32_Phdr), MAX_SEGMENTS) ||
	    !gelf_getphdr(file, 0, &first))
		return evring_fail(EBADMSG, "%s is cut short or damaged in its headers; %s",
				   input->path, "copy the dump again");
	return 0;
}

static struct elf_memory *load(const struct evring_input *input, Elf *file)
{
	struct elf_memory *elf;
	GElf_Phdr header;
	size_t count;

	if (count_headers(input, file, &count))
		return NULL;
	elf = calloc(1, sizeof(*elf) + count * sizeof(elf->segments[0]));
	if (!elf) {
		evring_no_memory();
		return NULL;
	}
	elf->memory = (struct dump_memory){
		.read = elf_read, .find = elf_find, .close = elf_close, .capacity = input->size,
	};
	elf->fd = input->fd;
	for (size_t i = 0; i < count && gelf_getphdr(file, (int)i, &header); i++)
		if (header.p_type == PT_LOAD)
			add_segment(elf, &header, input->size);
	separate_segments(elf);
	return elf;
}

struct dump_memory *evring_dump_open_elf(struct evring_input *input)
{
	struct elf_memory *elf;
	Elf *file;

	elf_version(EV_CURRENT);
	file = elf_begin(input->fd, ELF_C_READ, NULL);
	elf = load(input, file);
	elf_end(file);
	return elf ? &elf->memory : NULL;
}
