// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <event-parse.h>
#include <tracefs.h>
#include <linux/limits.h>
#include <sys/param.h>
#include "base/error.h"
#include "linux/syscall.h"

#define NR_ARGUMENTS 6

/* @list has a bar before and after each word. */
static bool is_among(const char *word, const char *list)
{
	size_t size = strlen(word);

	for (const char *at = list; size && (at = strstr(at + 1, word));)
		if (at[-1] == '|' && at[size] == '|')
			return true;
	return false;
}

/* The kernel does not say which pointers to characters are strings that the caller gives. */
static bool is_string(const char *syscall, const struct tep_format_field *field)
{
	if (!strcmp(field->type, "const char *"))
		return !is_among(field->name, "|buf|u_msg_ptr|cmdline_ptr|");
	return !strcmp(field->type, "char *") && is_among(syscall, "|mount|umount|");
}

static struct evring_call_field describe_number(const struct tep_format_field *from)
{
	const char *type = from->type + (strncmp(from->type, "const ", 6) ? 0 : 6);
	struct evring_call_field field = {
		.name = from->name, .format = EVENTHEADER_FORMAT_UNSIGNED, .value.size = 8,
	};

	if (is_among(type, "|int|pid_t|clockid_t|key_t|mqd_t|timer_t|key_serial_t|rwf_t|__s32|")) {
		field.format = EVENTHEADER_FORMAT_SIGNED;
		field.value.size = 4;
	} else if (is_among(type, "|unsigned int|unsigned|u32|__u32|uid_t|gid_t|qid_t|") ||
		   glob_match("enum *", type)) {
		field.value.size = 4;
	} else if (is_among(type, "|long|off_t|loff_t|")) {
		field.format = EVENTHEADER_FORMAT_SIGNED;
	} else if (!strcmp(type, "umode_t")) {
		field.value.size = 2;
	}
	/* mmap() and others take their descriptor, which may be -1, as a wider type. */
	if (!strcmp(from->name, "fd") && !strchr(type, '*')) {
		field.format = EVENTHEADER_FORMAT_SIGNED;
		field.value.size = 4;
	}
	if (strchr(type, '*') || glob_match("cap_user_*", type) || evring_names_bits(from->name) ||
	    glob_match("*addr", from->name) ||
	    is_among(from->name, "|brk|start|prot|arg|cmd|newsp|tls|"))
		field.format = EVENTHEADER_FORMAT_HEX;
	return field;
}

static void add_arguments(struct evring_callee *callee, const char *name,
			  const struct tep_format_field *first)
{
	const struct tep_format_field *arguments[NR_ARGUMENTS];
	unsigned int count = 0, nr_strings = 0;

	/* The call's number comes first, and newer kernels add what they fetch themselves. */
	for (; first && count < NR_ARGUMENTS; first = first->next) {
		if (!strncmp(first->name, "__", 2))
			continue;
		nr_strings += is_string(name, first);
		arguments[count++] = first;
	}
	for (unsigned int i = 0; i < count; i++) {
		struct evring_call_field field = describe_number(arguments[i]);

		if (is_string(name, arguments[i])) {
			field.format = EVENTHEADER_FORMAT_UTF;
			field.value.nr_offsets = 1;
			field.value.size = MIN(PATH_MAX, EVRING_MAX_CALL_TEXT / MAX(nr_strings, 1));
		}
		field.value.word = i;
		evring_callee_add(callee, false, &field);
	}
}

static int add_described(struct evring_callee *callee, const char *name)
{
	struct tep_handle *tep = tep_alloc();
	struct tep_event *format = NULL;
	char event[EVENTHEADER_NAME_MAX];
	int size, error = 0;
	char *text;

	snprintf(event, sizeof(event), EVRING_SYSCALL_ENTRY "%s", name);
	text = tracefs_event_file_read(NULL, "syscalls", event, "format", &size);
	if (text && tep)
		tep_parse_format(tep, &format, text, size, "syscalls");
	if (format)
		add_arguments(callee, name, format->format.fields);
	else
		error = evring_fail(text ? EINVAL : errno, "cannot read the format of %s: %m",
				    event);
	tep_free(tep);
	free(text);
	return error;
}

static void add_undescribed(struct evring_callee *callee)
{
	struct evring_call_field field = {
		.name = "number", .format = EVENTHEADER_FORMAT_SIGNED,
		.value = { .size = 4, .word = EVRING_SYSCALL_NUMBER_WORD },
	};
	char name[] = "arg1";

	evring_callee_add(callee, false, &field);
	for (uint8_t word = 0; word < NR_ARGUMENTS; word++, name[3]++) {
		field = (struct evring_call_field){
			.name = name, .format = EVENTHEADER_FORMAT_HEX,
			.value = { .size = 8, .word = word },
		};
		evring_callee_add(callee, false, &field);
	}
}

int evring_syscall_describe(struct evring_callee *callee, const char *name)
{
	bool gives_address = is_among(name, "|brk|mmap|mremap|shmat|");

	evring_callee_add(callee, true, &(struct evring_call_field){
		.name = EVRING_RESULT_FIELD,
		.format = gives_address ? EVENTHEADER_FORMAT_HEX : EVENTHEADER_FORMAT_SIGNED,
		.meaning = EVRING_MEANS_RESULT,
		.value.size = 8,
	});
	if (strcmp(name, EVRING_OTHER_SYSCALL) != 0)
		return add_described(callee, name);
	add_undescribed(callee);
	return 0;
}
