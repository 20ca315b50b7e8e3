// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include "support.h"

static const char *case_name = "test";
static char *scratch;

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "# %s:%d:%s: ", file, line, case_name);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	abort();
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

const char *text(const char *format, ...)
{
	static __thread char texts[16][PATH_MAX];
	static __thread unsigned int next;
	char *result = texts[next++ % 16];
	va_list args;

	va_start(args, format);
	vsnprintf(result, PATH_MAX, format, args);
	va_end(args);
	return result;
}

/* A descriptor that is @shared with a writer keeps its offset. */
static char *read_all(int fd, bool shared, size_t *size)
{
	size_t used = 0, room = 0;
	char *content = NULL;
	ssize_t got;

	do {
		if (used == room) {
			room = 2 * room + 4096;
			content = realloc(content, room + 1);
			require(content, "out of memory");
		}
		got = shared ? pread(fd, content + used, room - used, (off_t)used) :
			       read(fd, content + used, room - used);
		require(got >= 0, "cannot read: %m");
		used += got;
	} while (got);
	content[used] = '\0';
	if (size)
		*size = used;
	return content;
}

char *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *content;

	require(fd >= 0, "%s: %m", path);
	content = read_all(fd, false, size);
	close(fd);
	return content;
}

static int write_bytes(const char *path, const char *content, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), error = 0;

	if (fd < 0)
		return errno;
	while (size && !error) {
		ssize_t done = write(fd, content, size);

		error = done < 0 ? errno : 0;
		content += done;
		size -= done;
	}
	close(fd);
	return error;
}

int try_write_file(const char *path, const char *content)
{
	return write_bytes(path, content, strlen(content));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	require(!nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), "cannot remove %s: %m", path);
}

void mount_tmpfs(const char *path, const char *options)
{
	require(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
		!mkdir(path, 0700) && !mount("tmpfs", path, "tmpfs", 0, options),
		"cannot mount %s: %m", path);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	require(value, "%s is not set; use 'make test' or 'make kselftest'", name);
	return value;
}

int try_load(const char *module, const char *parameters)
{
	const char *folder = !strcmp(module, "evring") ? "kmod" :
			     !strcmp(module, "evring_sample") ? "kmod/sample" : "tests/modules";
	const char *path = text("%s/%s/%s.ko", variable("EVRING_BUILD"), folder, module);
	int fd = open(path, O_RDONLY | O_CLOEXEC), error;

	require(fd >= 0, "%s: %m", path);
	error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;
	close(fd);
	return error;
}

void load(const char *module, const char *parameters)
{
	errno = try_load(module, parameters);
	require(!errno, "cannot load %s: %m", module);
}

void unload(const char *module)
{
	/* A process that was killed may not have let go of it yet. */
	wait_until(!syscall(SYS_delete_module, module, O_NONBLOCK) || errno != EWOULDBLOCK);
	require(access(text("/sys/module/%s", module), F_OK), "cannot unload %s", module);
}

int try_poke(const char *module, const char *file, uint64_t value)
{
	return try_write_file(text("/sys/kernel/debug/%s/%s", module, file),
			      text("%" PRIu64, value));
}

void poke(const char *module, const char *file, uint64_t value)
{
	errno = try_poke(module, file, value);
	require(!errno, "cannot write %" PRIu64 " to %s of %s: %m", value, file, module);
}

unsigned int nr_cpus(void)
{
	static unsigned int count;

	while (!access(text("/sys/devices/system/cpu/cpu%u", count), F_OK))
		count++;
	return count;
}

void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int i = 0; i < CPU_SETSIZE; i++)
		if (cpu < 0 || i == cpu)
			CPU_SET(i, &set);
	require(!sched_setaffinity(0, sizeof(set), &set), "cannot move to CPU %d: %m", cpu);
}

void set_cpu_online(unsigned int cpu, bool online)
{
	const char *path = text("/sys/devices/system/cpu/cpu%u/online", cpu);

	wait_until((errno = try_write_file(path, online ? "1" : "0")) != EBUSY);
	require(!errno, "%s: %m", path);
}

/* Undo whatever an earlier test did, even one that failed half way. */
static void reset_machine(void)
{
	char *modules = read_file("/proc/modules", NULL), *rest = modules, *line;

	while ((line = strsep(&rest, "\n")))
		if (!strncmp(line, "evring_", strlen("evring_")))
			unload(strsep(&line, " "));
	free(modules);
	if (access("/sys/module/evring", F_OK))
		load("evring", "");
	if (sysconf(_SC_NPROCESSORS_ONLN) < nr_cpus())
		for (unsigned int cpu = 1; cpu < nr_cpus(); cpu++)
			set_cpu_online(cpu, true);
}

void begin_case(const char *name)
{
	case_name = name;
	reset_machine();
	scratch = strdup("/tmp/evring-test.XXXXXX");
	require(scratch && mkdtemp(scratch) && !chdir(scratch), "cannot make a folder: %m");
}

void end_case(void)
{
	reset_machine();
	remove_tree(scratch);
}

struct process *spawn(const char *const *argv, void (*prepare)(void))
{
	struct process *process = calloc(1, sizeof(*process));

	require(process, "out of memory");
	process->status = -1;
	process->out_fd = memfd_create("stdout", MFD_CLOEXEC);
	process->err_fd = memfd_create("stderr", MFD_CLOEXEC);
	process->pid = fork();
	require(process->out_fd >= 0 && process->err_fd >= 0 && process->pid >= 0, "spawn: %m");
	if (process->pid)
		return process;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A shell has its background jobs ignore this one. */
	signal(SIGINT, SIG_DFL);
	dup2(process->out_fd, STDOUT_FILENO);
	dup2(process->err_fd, STDERR_FILENO);
	if (prepare)
		prepare();
	execvp(argv[0], (char *const *)argv);
	perror(argv[0]);
	_exit(127);
}

static void collect_output(struct process *process)
{
	free(process->out);
	free(process->err);
	process->out = read_all(process->out_fd, true, NULL);
	process->err = read_all(process->err_fd, true, NULL);
}

bool has_ended(struct process *process)
{
	int status;

	if (process->status < 0 && waitpid(process->pid, &status, WNOHANG) == process->pid)
		process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	collect_output(process);
	return process->status >= 0;
}

void await_message(struct process *process, const char *words)
{
	double limit = seconds() + PATIENCE;

	while (!has_ended(process) && !strstr(process->err, words) && seconds() < limit)
		usleep(20000);
	require_words(process->err, words);
}

struct process *finish(struct process *process, int status)
{
	double limit = seconds() + PATIENCE;

	while (!has_ended(process) && seconds() < limit)
		usleep(20000);
	require(process->status == status, "status %d, not %d, after: %s%s", process->status,
		status, process->out, process->err);
	return process;
}

void suspend(struct process *process)
{
	siginfo_t info;

	kill(process->pid, SIGSTOP);
	require(!waitid(P_PID, process->pid, &info, WSTOPPED | WEXITED | WNOWAIT) &&
		info.si_code == CLD_STOPPED, "process %d did not stop", process->pid);
}

void process_free(struct process *process)
{
	close(process->out_fd);
	close(process->err_fd);
	free(process->out);
	free(process->err);
	free(process);
}

struct process *await_recording(struct process *process)
{
	await_message(process, "recording to");
	return process;
}

struct process *stop_record(struct process *process)
{
	kill(process->pid, SIGINT);
	kill(process->pid, SIGCONT);
	return finish(process, 0);
}

json_object *trace_info(const char *trace)
{
	struct process *process = run_evring(0, "info", "--json", trace);
	json_object *info = json_tokener_parse(process->out);

	require(info, "not JSON: %s", process->out);
	process_free(process);
	return info;
}

int64_t json_number(json_object *object, const char *pointer)
{
	json_object *value;

	require(!json_pointer_get(object, pointer, &value) && value, "no %s in %s", pointer,
		json_object_to_json_string(object));
	return json_object_get_int64(value);
}

int64_t event_count(json_object *info, const char *event, const char *pointer)
{
	json_object *events = json_object_object_get(info, "events");
	int64_t count = 0;

	for (size_t i = 0; i < json_object_array_length(events); i++) {
		json_object *row = json_object_array_get_idx(events, i);

		if (!strcmp(json_object_get_string(json_object_object_get(row, "event")), event))
			count += json_number(row, pointer);
	}
	return count;
}

json_object *require_totals(const char *trace, int64_t recorded, int64_t lost)
{
	json_object *info = trace_info(trace);

	require(json_number(info, "/complete") && json_number(info, "/recorded") == recorded &&
		json_number(info, "/lost") == lost,
		"not complete with %" PRId64 " recorded and %" PRId64 " lost: %s", recorded, lost,
		json_object_to_json_string(info));
	return info;
}

struct evring_reader *open_trace(const char *trace)
{
	struct evring_reader *reader = evring_reader_new();

	require(reader && !evring_reader_add(reader, trace), "%s", evring_error());
	return reader;
}

const struct evring_event *next_event(struct evring_reader *reader)
{
	const struct evring_event *event;
	int result;

	do {
		result = evring_reader_next(reader, &event);
		require(result >= 0, "%s", evring_error());
	} while (result && !evring_event_class(event));
	return result ? event : NULL;
}

const char *event_name(const struct evring_event *event)
{
	require(event, "the trace ends too soon");
	return evring_class_name(evring_event_class(event));
}

int64_t event_property(const struct evring_event *event, enum evring_property property)
{
	int64_t value;

	require(evring_event_get(event, property, &value), "%s lacks property %d",
		event_name(event), property);
	return value;
}

static int take_if_named(const struct evring_item *item, void *context)
{
	static __thread char *copy;
	struct evring_item *wanted = context;

	if (!item->name || strcmp(item->name, wanted->name))
		return 0;
	*wanted = *item;
	if (item->type == EVRING_ITEM_TEXT || item->type == EVRING_ITEM_BYTES) {
		free(copy);
		copy = calloc(1, item->size + 1);
		require(copy, "out of memory");
		wanted->data = memcpy(copy, item->data, item->size);
	}
	return 1;
}

struct evring_item event_field(const struct evring_event *event, const char *name)
{
	struct evring_item item = { .name = name };

	require(event, "the trace ends too soon");
	require(evring_event_walk(event, take_if_named, &item) == 1, "%s has no field %s",
		event_name(event), name);
	return item;
}

/* Without the modes: the host's user need not be the guest's root. */
static void copy_tree(const char *from, const char *to)
{
	DIR *folder = opendir(from);
	struct dirent *entry;

	require(folder && !mkdir(to, 0755), "cannot copy %s to %s: %m", from, to);
	while ((entry = readdir(folder))) {
		char source[PATH_MAX], target[PATH_MAX], *content;
		size_t size;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		snprintf(source, sizeof(source), "%s/%s", from, entry->d_name);
		snprintf(target, sizeof(target), "%s/%s", to, entry->d_name);
		if (entry->d_type == DT_DIR) {
			copy_tree(source, target);
			continue;
		}
		content = read_file(source, &size);
		errno = write_bytes(target, content, size);
		require(!errno, "%s: %m", target);
		free(content);
	}
	closedir(folder);
}

const char *printed(const char *trace, const char *rule)
{
	char *rest = run_evring(0, "print", "-e", rule, trace)->out;
	char *all = rest, *out = rest, *line;

	while ((line = strsep(&rest, "\n")) && *line) {
		char *name = strstr(line, " level="), *end = strstr(line, " | ");

		if (!name)
			continue;
		name = strchr(name + 1, ' ') + 1;
		end = end ?: strchr(name, '\0');
		out = (char *)memmove(out, name, end - name) + (end - name);
		*out++ = '\n';
	}
	*out = '\0';
	return all;
}

void keep_trace(const char *trace)
{
	char target[PATH_MAX];

	snprintf(target, sizeof(target), "%s/%s.%s", variable("EVRING_TEST_TRACES"), case_name,
		 basename(trace));
	copy_tree(trace, target);
}
