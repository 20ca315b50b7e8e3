// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The compressed form that makedumpfile and QEMU write. libkdumpfile trusts the
 * sizes in a file, and a damaged one can crash it or take all memory, so it runs in a
 * child process with limits.
 */
#include <endian.h>
#include <libkdumpfile/kdumpfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include "base/child.h"
#include "base/temporary.h"
#include "recover/memory.h"

#define PAGE_ENTRY_SIZE		24	/* each page takes at least this much of the file */
#define FLAT_HEADER_SIZE	4096
#define FLAT_MAX_HOLES		(1ULL << 30)
#define BASE_CPU_SECONDS	10
/* Enough for libkdumpfile's cache of 1024 pages, at 64 KiB each. Its maps grow with the file. */
#define BASE_MEMORY		(128 << 20)

struct request {
	uint64_t address;
	size_t size;		/* to read, or 0 to find */
};

struct reply {
	uint64_t address;
	bool done, cut;
	char data[EVRING_DUMP_BLOCK];	/* in the first reply, why the dump does not open */
};

struct file {
	int fd;
	uint64_t size;
};

struct server {
	kdump_ctx_t *context;
	kdump_bmp_t *pages;
	kdump_num_t page_size;
	uint64_t probes_left;
	struct reply reply;
};

struct kdump_memory {
	struct dump_memory memory;
	struct evring_child child;
	struct reply reply;
};

static bool serve_read(struct server *server, uint64_t address, size_t size)
{
	kdump_status status = kdump_read(server->context, KDUMP_MACHPHYSADDR, address,
					 server->reply.data, &size);

	server->reply.cut |= status != KDUMP_OK;
	return status == KDUMP_OK;
}

static bool serve_find(struct server *server, uint64_t address)
{
	const uint64_t magic = EVRING_DUMP_MAGIC;

	while (dump_spend(&server->probes_left, 1)) {
		kdump_addr_t page = address / server->page_size;

		if (kdump_bmp_find_set(server->pages, &page) != KDUMP_OK)
			return false;
		if (page > address / server->page_size) {
			address = roundup(page * server->page_size, EVRING_DUMP_ALIGN);
			continue;
		}
		server->reply.address = address;
		if (serve_read(server, address, sizeof(magic)) &&
		    !memcmp(server->reply.data, &magic, sizeof(magic)))
			return true;
		address += EVRING_DUMP_ALIGN;
	}
	server->reply.cut = true;
	return false;
}

static bool serve_open(struct server *server, int fd)
{
	kdump_ctx_t *context = kdump_new();
	kdump_attr_t pages;

	/* Unlike a read, a mapping tells where the file ends. Filters leave zero pages out. */
	if (!context ||
	    kdump_set_number_attr(context, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_TRY_ONCE) ||
	    kdump_open_fd(context, fd) ||
	    kdump_set_number_attr(context, KDUMP_ATTR_ZERO_EXCLUDED, 1) ||
	    kdump_get_number_attr(context, KDUMP_ATTR_PAGE_SIZE, &server->page_size) ||
	    kdump_get_attr(context, KDUMP_ATTR_FILE_PAGEMAP, &pages) ||
	    pages.type != KDUMP_BITMAP) {
		snprintf(server->reply.data, sizeof(server->reply.data), "%s",
			 (context ? kdump_get_err(context) : NULL) ?: "no reason given");
		return false;
	}
	server->context = context;
	server->pages = pages.val.bitmap;
	return true;
}

static void serve(int socket, void *argument)
{
	const struct file *file = argument;
	struct server server = { .probes_left = 2 * (file->size / PAGE_ENTRY_SIZE) + 2 };
	struct request request;

	server.reply.done = serve_open(&server, file->fd);
	while (evring_child_send(socket, &server.reply, sizeof(server.reply)) &&
	       evring_child_receive(socket, &request, sizeof(request)))
		server.reply.done = request.size ?
				    serve_read(&server, request.address, request.size) :
				    serve_find(&server, request.address);
}

static bool await_reply(struct kdump_memory *kdump)
{
	struct reply *reply = &kdump->reply;

	if (!evring_child_receive(kdump->child.socket, reply, sizeof(*reply)))
		*reply = (struct reply){ .cut = true, .data = "it crashed" };
	kdump->memory.cut |= reply->cut;
	return reply->done;
}

static bool ask(struct kdump_memory *kdump, struct request request)
{
	/* If the child is gone, so is the reply. */
	evring_child_send(kdump->child.socket, &request, sizeof(request));
	return await_reply(kdump);
}

static bool compressed_read(struct dump_memory *memory, uint64_t address, void *to, size_t size)
{
	struct kdump_memory *kdump = (struct kdump_memory *)memory;

	if (!ask(kdump, (struct request){ address, size }))
		return false;
	memcpy(to, kdump->reply.data, size);
	return true;
}

static bool compressed_find(struct dump_memory *memory, uint64_t *address)
{
	struct kdump_memory *kdump = (struct kdump_memory *)memory;

	if (!ask(kdump, (struct request){ roundup(*address, EVRING_DUMP_ALIGN), 0 }))
		return false;
	*address = kdump->reply.address;
	return true;
}

static void compressed_close(struct dump_memory *memory)
{
	struct kdump_memory *kdump = (struct kdump_memory *)memory;

	evring_child_end(&kdump->child);
	free(kdump);
}

static struct dump_memory *start_child(const char *path, int fd, uint64_t file_size)
{
	struct kdump_memory *kdump = calloc(1, sizeof(*kdump));
	struct evring_child_job job = {
		.work = serve,
		.argument = &(struct file){ fd, file_size },
		.cpu_seconds = BASE_CPU_SECONDS + (file_size >> 20),
		.memory = BASE_MEMORY + 2 * file_size,
		.fds = &fd,
		.nr_fds = 1,
	};
	int err = kdump ? evring_child_start(&kdump->child, &job) : -ENOMEM;

	if (err) {
		free(kdump);
		evring_fail(-err, "cannot start a process to read %s: %m", path);
		return NULL;
	}
	kdump->memory = (struct dump_memory){
		.read = compressed_read, .find = compressed_find, .close = compressed_close,
		.capacity = file_size / PAGE_ENTRY_SIZE * EVRING_DUMP_BLOCK,
	};
	if (await_reply(kdump))
		return &kdump->memory;
	evring_fail(EBADMSG, "%s is cut short or damaged in its headers (libkdumpfile: %.200s); %s",
		    path, kdump->reply.data, "copy the dump again");
	compressed_close(&kdump->memory);
	errno = EBADMSG;
	return NULL;
}

static int copy_piece(struct evring_input *input, int fd, uint64_t offset, uint64_t size)
{
	while (size) {
		int err = evring_input_fill(input, 1);
		ssize_t done;

		if (err || !input->available)
			return err;
		done = pwrite(fd, input->data, MIN(size, input->available), offset);
		if (done < 0)
			return evring_fail(errno, "cannot unpack %s into %s: %m; %s", input->path,
					   evring_temporary_folder(), "set TMPDIR to another disk");
		evring_input_consume(input, done);
		offset += done;
		size -= done;
	}
	return 0;
}

/* What was written to a pipe is a series of pieces, each with its place in the real file. */
static int unflatten(struct evring_input *input, int fd, bool *cut)
{
	int err = evring_input_skip(input, FLAT_HEADER_SIZE, "the dump's header");
	uint64_t place[2], offset;

	*cut = true;
	while (!err) {
		err = evring_input_fill(input, sizeof(place));
		if (err || input->available < sizeof(place))
			break;
		memcpy(place, input->data, sizeof(place));
		evring_input_consume(input, sizeof(place));
		offset = be64toh(place[0]);
		*cut = offset != UINT64_MAX;
		if (offset > FLAT_MAX_HOLES + 2 * MAX(input->offset, input->size))
			break;
		err = copy_piece(input, fd, offset, be64toh(place[1]));
	}
	return err;
}

struct dump_memory *evring_dump_open_kdump(struct evring_input *input, bool flattened)
{
	struct dump_memory *memory = NULL;
	FILE *copy;
	bool cut;

	if (!flattened)
		return start_child(input->path, input->fd, input->size);
	copy = evring_temporary_file();
	if (!copy)
		return NULL;
	if (!unflatten(input, fileno(copy), &cut))
		memory = start_child(input->path, fileno(copy), input->offset);
	if (memory)
		memory->cut |= cut;
	fclose(copy);
	return memory;
}
