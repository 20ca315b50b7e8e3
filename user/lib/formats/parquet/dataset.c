// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The list of columns only grows. A line of it is a table's path, a name and a type, with tabs. */
#include <ctype.h>
#include <libdeflate.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include "base/files.h"
#include "formats/parquet/dataset.h"

#define HASH_SIZE	sizeof("~01234567")
#define LINE_SIZE	(PARQUET_PATH_SIZE + PARQUET_NAME_SIZE + 16)

#define IN_PATHS	"\"#%'*/:=?\\{[]^"
#define IN_COLUMNS	"%,"

static const char *const type_names[PARQUET_NR_TYPES] = { "integer", "wide", "real", "text" };

int evring_parquet_fail(const struct parquet_dataset *dataset)
{
	return evring_fail(errno, "cannot write Parquet to %s: %m", dataset->folder.path);
}

static const char *escape(char out[PARQUET_NAME_SIZE], const char *name, const char *reserved)
{
	struct evring_buffer text = {};
	size_t size = 0, at;

	evring_buffer_put_text(&text, name, strlen(name), EVRING_UTF8);
	for (at = 0; at < text.size; at++) {
		uint8_t byte = text.data[at];
		bool is_edge = !at || at == text.size - 1;

		if (size > PARQUET_NAME_SIZE - HASH_SIZE - 4 && (byte & 0xc0) != 0x80)
			break;
		if (byte < ' ' || byte == 0x7f || strchr(reserved, byte) ||
		    (byte == ' ' && is_edge && strchr(reserved, ',')))
			size += sprintf(out + size, "%%%02X", byte);
		else
			out[size++] = (char)byte;
	}
	out[size] = '\0';
	if (at < text.size || text.failed)
		sprintf(out + size, "~%08x", libdeflate_crc32(0, name, strlen(name)));
	free(text.data);
	return out;
}

const char *evring_parquet_escape(char out[PARQUET_NAME_SIZE], const char *name)
{
	return name && *name ? escape(out, name, IN_PATHS) : PARQUET_NO_VALUE_NAME;
}

struct parquet_table *evring_parquet_table(struct parquet_dataset *dataset, const char *path)
{
	size_t size = strlen(path);
	struct parquet_table *table = evring_table_get(&dataset->tables, path, size,
						       sizeof(*table) + size + 1, "tables");

	if (table)
		memcpy(table->path, path, size);
	return table;
}

/* SQL takes no notice of case. Return the key's size. */
static size_t make_key(char key[PARQUET_NAME_SIZE], const char *name)
{
	size_t size = strnlen(name, PARQUET_NAME_SIZE);

	for (size_t i = 0; i < size; i++)
		key[i] = (char)(isascii(name[i]) ? tolower(name[i]) : name[i]);
	return size;
}

static struct parquet_field *find_field(const struct parquet_table *table, const char *name)
{
	char key[PARQUET_NAME_SIZE];

	return evring_table_find(&table->fields, key, make_key(key, name));
}

static int learn_line(struct parquet_dataset *dataset, char *line)
{
	const char *path = strsep(&line, "\t"), *name = strsep(&line, "\t");
	enum parquet_type type = 0;
	struct parquet_table *table;
	struct parquet_field *field;
	char key[PARQUET_NAME_SIZE];

	while (line && type < PARQUET_NR_TYPES && strcmp(line, type_names[type]) != 0)
		type++;
	if (!line || type == PARQUET_NR_TYPES || strlen(path) >= PARQUET_PATH_SIZE)
		return evring_fail(EBADMSG, "%s/" PARQUET_COLUMNS " is damaged; use another folder",
				   dataset->folder.path);
	table = evring_parquet_table(dataset, path);
	if (!table || find_field(table, name))
		return table ? 0 : -errno;
	field = evring_table_get(&table->fields, key, make_key(key, name),
				 sizeof(*field) + strlen(name) + 1, "columns");
	if (!field)
		return -errno;
	field->index = table->fields.count - 1;
	field->type = type;
	memcpy(field->name, name, strlen(name));
	return 0;
}

/* A last line without its end is from a writer that died, and the next takes its place. */
static int learn_columns(struct parquet_dataset *dataset)
{
	for (;;) {
		char line[LINE_SIZE], *end;
		ssize_t got = pread(dataset->columns_fd, line, sizeof(line), dataset->columns_read);
		int err;

		if (got < 0)
			return evring_parquet_fail(dataset);
		end = memchr(line, '\n', got);
		if (!end)
			return 0;
		*end = '\0';
		err = learn_line(dataset, line);
		if (err)
			return err;
		dataset->columns_read += end + 1 - line;
		dataset->has_new_columns = true;
	}
}

int evring_parquet_lock(struct parquet_dataset *dataset)
{
	int err;

	if (TEMP_FAILURE_RETRY(flock(dataset->columns_fd, LOCK_EX)))
		return evring_parquet_fail(dataset);
	err = learn_columns(dataset);
	if (err)
		evring_parquet_unlock(dataset);
	return err;
}

void evring_parquet_unlock(struct parquet_dataset *dataset)
{
	int code = errno;

	flock(dataset->columns_fd, LOCK_UN);
	errno = code;
}

static int add_column(struct parquet_dataset *dataset, const struct parquet_table *table,
		      const char *name, enum parquet_type type)
{
	char line[LINE_SIZE];
	int size = snprintf(line, sizeof(line), "%s\t%s\t%s\n", table->path, name,
			    type_names[type]);

	if (table->fields.count >= PARQUET_MAX_COLUMNS)
		return evring_fail(E2BIG, "%s would have over %d columns; leave that event out",
				   table->path, PARQUET_MAX_COLUMNS);
	errno = ENOSPC;
	if (pwrite(dataset->columns_fd, line, size, dataset->columns_read) != size)
		return evring_parquet_fail(dataset);
	return learn_columns(dataset);
}

const struct parquet_field *evring_parquet_field(struct parquet_dataset *dataset,
						 struct parquet_table *table, const char *name,
						 enum parquet_type type)
{
	char escaped[PARQUET_NAME_SIZE] = "";
	struct parquet_field *field = find_field(table, escape(escaped, name, IN_COLUMNS));

	if (field || evring_parquet_lock(dataset))
		return field;
	if (find_field(table, escaped) || !add_column(dataset, table, escaped, type))
		field = find_field(table, escaped);
	evring_parquet_unlock(dataset);
	return field;
}

FILE *evring_parquet_create(const struct parquet_dataset *dataset, int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (file)
		evring_ctf_folder_give_away(&dataset->folder, fd);
	else if (fd >= 0)
		close(fd);
	return file;
}

int evring_parquet_close(FILE *file)
{
	int error = fflush(file) || ferror(file) || evring_sync(fileno(file)) ? errno ?: EIO : 0;

	return fclose(file) && !error ? errno : error;
}

static int refuse_file(const char *name, void *data)
{
	const struct parquet_dataset *dataset = data;

	if (!strcmp(name, "lost+found") || !strcmp(name, PARQUET_PRIVATE) ||
	    !faccessat(dataset->folder.fd, PARQUET_COLUMNS, F_OK, 0))
		return 0;
	return evring_fail(ENOTEMPTY, "%s holds '%s', which is not evring's Parquet; %s",
			   dataset->folder.path, name, "choose an empty folder");
}

/* A conversion leaves no notes of what it has read, so a relay would add those traces again. */
static int mark_as_shared(const struct parquet_dataset *dataset)
{
	struct ctf_folder top = dataset->folder;
	int fd;

	if (!faccessat(top.fd, PARQUET_COLUMNS, F_OK, 0) &&
	    faccessat(top.fd, PARQUET_BATCHES, F_OK, 0))
		return evring_fail(EEXIST, "%s is a conversion's; choose another folder, %s",
				   top.path, "which gets all the traces that the relay has");
	fd = evring_ctf_folder_make_path(&top, top.fd, PARQUET_BATCHES, 0777);
	return fd < 0 ? evring_parquet_fail(dataset) : close(fd);
}

int evring_parquet_dataset_open(struct parquet_dataset *dataset, const struct ctf_folder *parent,
				const char *path, bool alone)
{
	struct ctf_folder *folder = &dataset->folder, inside;
	int err;

	*dataset = (struct parquet_dataset){ .private_fd = -1, .columns_fd = -1 };
	err = evring_ctf_folder_make(folder, parent, path);
	if (!err)
		err = evring_ctf_folder_list(folder, refuse_file, dataset);
	if (err)
		return err;
	inside = *folder;
	dataset->private_fd = evring_ctf_folder_make_path(&inside, folder->fd, PARQUET_PRIVATE,
							  0770);
	if (dataset->private_fd < 0)
		return evring_parquet_fail(dataset);
	if (flock(dataset->private_fd, (alone ? LOCK_EX : LOCK_SH) | LOCK_NB))
		return evring_fail(EBUSY, "another evring is writing %s; %s", folder->path,
				   "stop it first, or choose another folder");
	return alone ? 0 : mark_as_shared(dataset);
}

int evring_parquet_open_columns(struct parquet_dataset *dataset)
{
	dataset->columns_fd = openat(dataset->folder.fd, PARQUET_COLUMNS,
				     O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (dataset->columns_fd < 0 || evring_sync(dataset->private_fd))
		return evring_parquet_fail(dataset);
	evring_ctf_folder_give_away(&dataset->folder, dataset->columns_fd);
	return evring_ctf_folder_sync_names(&dataset->folder);
}

static void clear_table(void *table)
{
	evring_table_clear(&((struct parquet_table *)table)->fields, NULL);
}

void evring_parquet_dataset_close(struct parquet_dataset *dataset)
{
	if (dataset->columns_fd >= 0)
		close(dataset->columns_fd);
	if (dataset->private_fd >= 0)
		close(dataset->private_fd);
	evring_table_clear(&dataset->tables, clear_table);
	evring_ctf_folder_close(&dataset->folder);
}
