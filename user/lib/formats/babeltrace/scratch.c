// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A folder cannot be unlinked while it is in use, as a file can. So a child makes it,
 * waits for its socket to close, which the kernel sees to, and then removes it.
 */
#include <ftw.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "base/error.h"
#include "base/temporary.h"
#include "formats/babeltrace/files.h"
#include "formats/babeltrace/scratch.h"

#define CLEANER_SECONDS	60
#define CLEANER_MEMORY	(64 << 20)
#define OPEN_FOLDERS	4

struct reply {
	int error;
	char path[PATH_MAX];
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

static void make_wait_remove(int socket, void *argument)
{
	struct reply reply = {};
	char byte;

	/* Whoever kills the program by its process group or its name must miss this one. */
	setsid();
	prctl(PR_SET_NAME, "ctf-cleaner");
	if (!mkdtemp(babel_join(reply.path, argument, "evring-XXXXXX")))
		reply.error = errno;
	evring_child_send(socket, &reply, sizeof(reply));
	if (reply.error)
		return;
	evring_child_receive(socket, &byte, 1);
	nftw(reply.path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int start_cleaner(struct babel_scratch *scratch, char *parent)
{
	struct reply reply;
	int err;

	err = evring_child_start(&scratch->cleaner, &(struct evring_child_job){
		.work = make_wait_remove, .argument = parent,
		.cpu_seconds = CLEANER_SECONDS, .memory = CLEANER_MEMORY,
	});
	if (err)
		return err;
	if (!evring_child_receive(scratch->cleaner.socket, &reply, sizeof(reply)))
		return -ECHILD;
	if (reply.error)
		return -reply.error;
	scratch->path = strdup(reply.path);
	return scratch->path ? 0 : -ENOMEM;
}

int evring_babel_make_scratch(struct babel_scratch *scratch)
{
	const char *chosen = evring_temporary_folder();
	char parent[PATH_MAX];
	int err;

	if (scratch->path)
		return 0;
	err = realpath(chosen, parent) ? start_cleaner(scratch, parent) : -errno;
	if (!err)
		return 0;
	evring_babel_remove_scratch(scratch);
	return evring_fail(-err, "cannot make a temporary folder in %s: %m; set TMPDIR", chosen);
}

void evring_babel_remove_scratch(struct babel_scratch *scratch)
{
	evring_child_end(&scratch->cleaner);
	free(scratch->path);
	scratch->path = NULL;
}
