// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include "run/descendants.h"

/* All numbers here are those of /proc, which may belong to an outer pid namespace. */
struct process {
	pid_t pid, parent;
};

struct processes {
	struct process *all;
	size_t count;
};

static bool read_process(const char *name, struct process *process)
{
	char path[300], line[256], *end;
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%s/stat", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = read(fd, line, sizeof(line) - 1);
	close(fd);
	line[size > 0 ? size : 0] = '\0';
	/* "PID (NAME) STATE PARENT", where the name may hold anything. */
	end = strrchr(line, ')');
	if (!end || strlen(end) < strlen(") S 1"))
		return false;
	*process = (struct process){
		.pid = (pid_t)strtol(line, NULL, 10),
		.parent = (pid_t)strtol(end + strlen(") S "), NULL, 10),
	};
	return true;
}

static int by_pid(const void *left, const void *right)
{
	return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static void list_processes(struct processes *processes)
{
	DIR *folder = opendir("/proc");
	struct process process, *all;
	struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		if (!strchr("123456789", *entry->d_name) || !read_process(entry->d_name, &process))
			continue;
		all = reallocarray(processes->all, processes->count + 1, sizeof(*all));
		if (!all)
			break;
		all[processes->count++] = process;
		processes->all = all;
	}
	if (folder)
		closedir(folder);
	if (processes->count)
		qsort(processes->all, processes->count, sizeof(process), by_pid);
}

/* A number that was used again during the listing could make a circle, so steps are counted. */
static bool descends(const struct processes *processes, const struct process *process, pid_t root)
{
	for (size_t steps = 0; process && steps < processes->count; steps++) {
		if (process->parent == root)
			return true;
		process = bsearch(&(struct process){ .pid = process->parent }, processes->all,
				  processes->count, sizeof(*process), by_pid);
	}
	return false;
}

/* Unlike kill(), this takes the number that /proc uses. */
static bool send_signal(pid_t pid, int signal)
{
	char path[32];
	bool sent;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return false;
	sent = !syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0);
	close(fd);
	return sent;
}

unsigned int cli_signal_descendants(pid_t child, int signal)
{
	struct processes processes = {};
	unsigned int count = 0;
	struct process self;

	if (!read_process("self", &self) || (child && self.pid != getpid()))
		return 0;
	list_processes(&processes);
	for (size_t i = 0; i < processes.count; i++)
		if (descends(&processes, &processes.all[i], child ?: self.pid))
			count += send_signal(processes.all[i].pid, signal);
	free(processes.all);
	return count;
}
