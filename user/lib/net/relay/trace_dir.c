// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/param.h>
#include "base/table.h"
#include "ctf/read/dir.h"
#include "ctf/write/syncer.h"
#include "net/relay/trace_dir.h"

#define MARKER		".evring-relay"
#define HEPH_SUFFIX	".heph"
#define UUID_SIZE	16

struct evring_trace_dir {
	struct ctf_folder folder;
	int marker_fd;			/* its lock keeps other relays out */
	pthread_mutex_t lock;
	struct evring_syncer *syncer;
	struct evring_table names;	/* by UUID */
	unsigned long last_number;
};

struct walk {
	const char *path;
	int (*visit)(const char *path, void *data);
	void *data;
	unsigned int count;
};

/* 0 unless @name ends as the names that are given here do. */
static unsigned long number_of(const char *name)
{
	const char *dash = strrchr(name, '-');
	char *end;
	unsigned long number = dash ? strtoul(dash + 1, &end, 10) : 0;

	return number && (!*end || !strcmp(end, HEPH_SUFFIX)) ? number : 0;
}

static int visit_name(const char *name, void *data)
{
	struct walk *walk = data;
	char path[PATH_MAX];

	if (!number_of(name))
		return 0;
	walk->count++;
	snprintf(path, sizeof(path), "%s/%s", walk->path, name);
	return walk->visit(path, walk->data);
}

static int walk_folder(const struct ctf_folder *folder, struct walk *walk)
{
	walk->path = folder->path;
	return evring_ctf_folder_list(folder, visit_name, walk);
}

static int remember(struct evring_trace_dir *trace_dir, const uint8_t *uuid, const char *name)
{
	char **slot = evring_table_get(&trace_dir->names, uuid, UUID_SIZE, sizeof(*slot),
				       "recordings");

	return slot ? evring_ctf_set_text(slot, name) : -errno;
}

/* What cannot be read is not continued, and keeps its number. */
static int learn(const char *path, void *data)
{
	struct evring_trace_dir *trace_dir = data;
	const char *name = basename(path);
	struct ctf_trace trace;
	int err = evring_ctf_peek(&trace_dir->folder, name, &trace) || !trace.relayed ? 0 :
		  remember(trace_dir, trace.uuid, name);

	trace_dir->last_number = MAX(trace_dir->last_number, number_of(path));
	evring_ctf_trace_release(&trace);
	return err;
}

static int claim(struct evring_trace_dir *trace_dir)
{
	const struct ctf_folder *folder = &trace_dir->folder;

	if (!faccessat(folder->fd, CTF_METADATA, F_OK, 0) ||
	    !faccessat(folder->fd, CTF_SERIES, F_OK, 0))
		return evring_fail(EEXIST, "%s is a trace; choose another folder", folder->path);
	trace_dir->marker_fd = openat(folder->fd, MARKER, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
				      0600);
	if (trace_dir->marker_fd < 0)
		return evring_ctf_folder_fail(folder, MARKER, "create");
	if (flock(trace_dir->marker_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return evring_fail(EBUSY, "another relay is writing %s; %s", folder->path,
				   "stop it first, or choose another folder");
	return evring_ctf_folder_sync_names(folder);
}

static void free_name(void *slot)
{
	free(*(char **)slot);
}

void evring_trace_dir_close(struct evring_trace_dir *trace_dir)
{
	if (!trace_dir)
		return;
	if (trace_dir->marker_fd >= 0)
		close(trace_dir->marker_fd);
	evring_syncer_stop(trace_dir->syncer);
	evring_ctf_folder_close(&trace_dir->folder);
	evring_table_clear(&trace_dir->names, free_name);
	pthread_mutex_destroy(&trace_dir->lock);
	free(trace_dir);
}

struct evring_trace_dir *evring_trace_dir_open(const char *path)
{
	struct evring_trace_dir *trace_dir = calloc(1, sizeof(*trace_dir));
	int err;

	if (!trace_dir) {
		evring_no_memory();
		return NULL;
	}
	trace_dir->marker_fd = -1;
	pthread_mutex_init(&trace_dir->lock, NULL);
	err = evring_ctf_folder_make(&trace_dir->folder, NULL, path);
	if (!err)
		err = claim(trace_dir);
	if (!err)
		err = walk_folder(&trace_dir->folder,
				  &(struct walk){ .visit = learn, .data = trace_dir });
	trace_dir->syncer = err ? NULL : evring_syncer_start();
	if (trace_dir->syncer)
		return trace_dir;
	err = err ?: -errno;
	evring_trace_dir_close(trace_dir);
	errno = -err;
	return NULL;
}

char *evring_trace_dir_place(struct evring_trace_dir *trace_dir, const char *address,
			     const uint8_t *uuid, bool *known)
{
	char **slot, *path, name[NAME_MAX + 1];
	int err;

	pthread_mutex_lock(&trace_dir->lock);
	slot = uuid ? evring_table_find(&trace_dir->names, uuid, UUID_SIZE) : NULL;
	*known = slot && *slot && evring_ctf_folder_has(&trace_dir->folder, *slot);
	if (*known)
		snprintf(name, sizeof(name), "%s", *slot);
	else
		snprintf(name, sizeof(name), "%s-%04lu%s", address, ++trace_dir->last_number,
			 uuid ? "" : HEPH_SUFFIX);
	err = uuid ? remember(trace_dir, uuid, name) : 0;
	pthread_mutex_unlock(&trace_dir->lock);
	if (err)
		return NULL;
	if (asprintf(&path, "%s/%s", trace_dir->folder.path, name) >= 0)
		return path;
	evring_no_memory();
	return NULL;
}

const struct ctf_folder *evring_trace_dir_folder(const struct evring_trace_dir *trace_dir)
{
	return &trace_dir->folder;
}

struct evring_syncer *evring_trace_dir_syncer(const struct evring_trace_dir *trace_dir)
{
	return trace_dir->syncer;
}

bool evring_trace_dir_knows(struct evring_trace_dir *trace_dir, const uint8_t *uuid)
{
	char **slot;
	bool known;

	pthread_mutex_lock(&trace_dir->lock);
	slot = evring_table_find(&trace_dir->names, uuid, UUID_SIZE);
	known = slot && *slot && evring_ctf_folder_has(&trace_dir->folder, *slot);
	pthread_mutex_unlock(&trace_dir->lock);
	return known;
}

/* A listing in order would take many times as long. */
int evring_trace_dir_count(const struct evring_trace_dir *trace_dir)
{
	int fd = openat(trace_dir->folder.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), count = 0;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir) {
		count = evring_fail(errno, "cannot list %s: %m", trace_dir->folder.path);
		if (fd >= 0)
			close(fd);
		return count;
	}
	while ((entry = readdir(dir)))
		count += !!number_of(entry->d_name);
	closedir(dir);
	return count;
}

bool evring_is_relay_folder(const char *path)
{
	char marker[PATH_MAX];

	return snprintf(marker, sizeof(marker), "%s/%s", path, MARKER) < PATH_MAX &&
	       !access(marker, F_OK);
}

int evring_trace_dir_each(const char *path, int (*visit)(const char *path, void *data), void *data)
{
	struct ctf_folder folder = { .path = (char *)path };
	struct walk walk = { .visit = visit, .data = data };
	int err;

	folder.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder.fd < 0)
		return evring_fail(errno, "cannot open %s: %m", path);
	err = walk_folder(&folder, &walk);
	close(folder.fd);
	if (err)
		return err;
	return walk.count ? 0 : evring_fail(ENODATA, "no sender has reached %s yet", path);
}
