// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include "recover/memory.h"

#define BASE_ALLOWANCE		(16 << 20)
#define SEARCH_ALLOWANCE	(256 << 20)
#define LEAST_COST		64

static bool starts_with(const struct evring_input *input, const char *magic)
{
	return input->available >= strlen(magic) && !memcmp(input->data, magic, strlen(magic));
}

struct dump_memory *evring_dump_open(struct evring_input *input)
{
	struct dump_memory *memory = NULL;

	if (input->directory) {
		evring_fail(EISDIR, "%s is a folder; name the dump in it, such as vmcore",
			    input->path);
		return NULL;
	}
	if (evring_input_fill(input, EI_NIDENT))
		return NULL;
	if (starts_with(input, "makedumpfile"))
		memory = evring_dump_open_kdump(input, true);
	else if (starts_with(input, "KDUMP   "))
		memory = evring_input_make_seekable(input) ? NULL :
			 evring_dump_open_kdump(input, false);
	else if (starts_with(input, ELFMAG))
		memory = evring_input_make_seekable(input) ? NULL : evring_dump_open_elf(input);
	else
		evring_fail(EBADMSG, "%s is %s; give a vmcore from kdump or makedumpfile, or %s",
			    input->path, input->available ? "not a memory dump" : "empty",
			    "what QEMU's dump-guest-memory wrote");
	if (memory) {
		memory->allowance = BASE_ALLOWANCE + 4 * memory->capacity;
		memory->search_allowance = SEARCH_ALLOWANCE;
	}
	return memory;
}

bool evring_dump_read(struct dump_memory *memory, uint64_t address, void *to, size_t size)
{
	return dump_spend(&memory->allowance, MAX(size, LEAST_COST)) &&
	       address <= UINT64_MAX - size && memory->read(memory, address, to, size);
}

void evring_dump_list_start(struct dump_list_reader *reader, struct dump_memory *memory,
			    const struct evring_dump_list *list)
{
	reader->memory = memory;
	reader->left = list->size;
	reader->at = sizeof(reader->block.data);
	reader->block.next = list->first;
}

static bool next_block(struct dump_list_reader *reader)
{
	uint64_t address = reader->block.next;

	reader->at = 0;
	return address && !(address % EVRING_DUMP_BLOCK) &&
	       evring_dump_read(reader->memory, address, &reader->block, sizeof(reader->block)) &&
	       reader->block.address == address;
}

bool evring_dump_list_read(struct dump_list_reader *reader, void *to, size_t size)
{
	while (size) {
		size_t part;

		if (size > reader->left ||
		    (reader->at == sizeof(reader->block.data) && !next_block(reader))) {
			reader->left = 0;
			return false;
		}
		part = MIN(size, sizeof(reader->block.data) - reader->at);
		to = mempcpy(to, reader->block.data + reader->at, part);
		reader->at += part;
		reader->left -= part;
		size -= part;
	}
	return true;
}
