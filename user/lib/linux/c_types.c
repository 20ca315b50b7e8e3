// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <elf.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include "linux/dwarf.h"
#include "linux/c_types.h"

struct build_id {
	struct {
		Elf64_Nhdr header;
		char owner[4];
		uint8_t bytes[64];
	} note;
	size_t size;			/* 0 if it is not known, as while the module loads */
};

static struct btf *read_btf(const char *module, struct btf *base)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/kernel/btf/%s", module);
	return access(path, R_OK) ? NULL : btf__parse_raw_split(path, base);
}

void evring_types_prepare(struct evring_types *types)
{
	if (!types->has_looked)
		types->kernel = read_btf(EVRING_KERNEL_MODULE, NULL);
	types->has_looked = true;
}

/* A name that two prototypes have says nothing. */
static void index_prototypes(struct evring_types *types)
{
	const struct btf *base = btf__base_btf(types->btf);

	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		const char *name = btf__name_by_offset(types->btf, type->name_off);
		uint32_t *prototype;

		if (!btf_is_func(type))
			continue;
		prototype = evring_table_get(&types->prototypes, name, strlen(name),
					     sizeof(*prototype), "functions");
		if (prototype && *prototype != type->type)
			*prototype = *prototype ? UINT32_MAX : type->type;
	}
}

static void read_build_id(struct build_id *id, const char *module)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fread(&id->note, 1, sizeof(id->note), file) > offsetof(typeof(id->note), bytes) &&
	    id->note.header.n_descsz <= sizeof(id->note.bytes))
		id->size = id->note.header.n_descsz;
	fclose(file);
}

/* Whether @path is called MODULE.ko, or so with a suffix. A dash stands for an underscore. */
static bool is_file_of(const char *path, const char *module)
{
	const char *name = basename(path);

	for (; *module; module++, name++)
		if (*name != *module && (*name != '-' || *module != '_'))
			return false;
	return !strncmp(name, ".ko", strlen(".ko"));
}

static bool try_file(struct evring_types *types, const char *path, const struct build_id *id)
{
	struct stat status;

	if (!types->dwarf && !stat(path, &status) && S_ISREG(status.st_mode))
		types->dwarf = evring_dwarf_open(path, id->note.bytes, id->size);
	return types->dwarf;
}

/* With @module, only the files of that name. */
static void try_files(struct evring_types *types, const char *pattern, const char *module,
		      const struct build_id *id)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!module || is_file_of(found.gl_pathv[i], module))
			try_file(types, found.gl_pathv[i], id);
	globfree(&found);
}

static void try_installed(struct evring_types *types, const char *module, const struct build_id *id)
{
	char path[PATH_MAX], *line = NULL;
	struct utsname machine;
	size_t room = 0;
	FILE *index;

	uname(&machine);
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", machine.release);
	index = fopen(path, "re");
	while (index && getline(&line, &room, index) > 0) {
		line[strcspn(line, ":")] = '\0';
		if (!is_file_of(line, module))
			continue;
		snprintf(path, sizeof(path), "/usr/lib/debug/lib/modules/%s/%s", machine.release,
			 line);
		if (!try_file(types, path + strlen("/usr/lib/debug"), id))
			try_file(types, path, id);
	}
	free(line);
	if (index)
		fclose(index);
}

/* Another build's types would give wrong values, so a file that is guessed at must prove it. */
static void find_dwarf(struct evring_types *types, const char *module,
		       const struct evring_type_files *files)
{
	struct build_id id = {};
	char pattern[64];

	read_build_id(&id, module);
	if (files->loader) {
		snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", files->loader);
		try_files(types, pattern, NULL, &id);
	}
	for (unsigned int i = 0; i < files->count; i++)
		if (id.size || is_file_of(files->paths[i], module))
			try_file(types, files->paths[i], &id);
	if (id.size && !types->dwarf)
		try_files(types, "*.ko", module, &id);
	if (id.size && !types->dwarf)
		try_installed(types, module, &id);
}

static void close_module(struct evring_types *types)
{
	if (types->btf != types->kernel)
		btf__free(types->btf);
	types->btf = NULL;
	evring_table_clear(&types->prototypes, NULL);
	evring_dwarf_close(types->dwarf);
	types->dwarf = NULL;
}

bool evring_types_open(struct evring_types *types, const char *module,
		       const struct evring_type_files *files)
{
	bool is_kernel = !strcmp(module, EVRING_KERNEL_MODULE);

	close_module(types);
	evring_types_prepare(types);
	if (types->kernel)
		types->btf = is_kernel ? types->kernel : read_btf(module, types->kernel);
	if (types->btf)
		index_prototypes(types);
	else if (!is_kernel)
		find_dwarf(types, module, files);
	return types->btf || types->dwarf;
}

struct evring_type evring_types_function(struct evring_types *types, const char *name)
{
	const uint32_t *prototype = evring_table_find(&types->prototypes, name, strlen(name));
	uint32_t id = types->dwarf ? evring_dwarf_function(types->dwarf, name) : 0;

	if (id)
		return (struct evring_type){ evring_dwarf_btf(types->dwarf), id };
	if (prototype && *prototype != UINT32_MAX)
		return (struct evring_type){ types->btf, *prototype };
	return (struct evring_type){};
}

void evring_types_clear(struct evring_types *types)
{
	close_module(types);
	btf__free(types->kernel);
}
