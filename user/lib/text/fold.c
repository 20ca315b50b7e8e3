// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/buffer.h"
#include "text/fold.h"

#define INDENT 8

struct fold {
	FILE *target;
	struct evring_buffer line;
};

/* Before a space or after a comma; but not before "[module]", or within "1,234". */
static bool is_between_words(const char *at, size_t columns)
{
	if (*at == ' ')
		return at[-1] != ' ' && at[1] != '[';
	return at[-1] == ',' && (columns > strlen(" 123,456,789,") || !strchr("0123456789", *at));
}

/* Text in quotes is one word, and colors take no columns. */
static const char *word_end(const char *at, const char *end, size_t *columns)
{
	const char *start = at;
	bool quoted = false;

	for (*columns = 0; at < end; at++) {
		if (!quoted && at > start && is_between_words(at, *columns))
			break;
		if (*at == '\033') {
			at += strcspn(at, "m\n");
			continue;
		}
		*columns += (*at & 0xc0) != 0x80;
		if (quoted && *at == '\\' && at + 1 < end) {
			at++;
			++*columns;
		} else if (*at == '"') {
			quoted = !quoted;
		}
	}
	return at < end ? at : end;
}

/* @end is at its newline. */
static void put_line(const char *at, const char *end, FILE *out)
{
	size_t used = 0, columns;

	while (at < end) {
		const char *next = word_end(at, end, &columns);

		if (used > INDENT && used + columns > EVRING_FOLD_COLUMNS) {
			size_t spaces = strspn(at, " ");

			fprintf(out, "\n%*s", INDENT, "");
			used = INDENT - spaces;
			at += spaces;
		}
		fwrite(at, next - at, 1, out);
		used += columns;
		at = next;
	}
	fputc('\n', out);
}

static ssize_t fold_write(void *cookie, const char *text, size_t size)
{
	struct fold *fold = cookie;
	const char *end = text + size, *newline;

	for (; (newline = memchr(text, '\n', end - text)); text = newline + 1) {
		evring_buffer_put(&fold->line, text, newline + 1 - text);
		if (fold->line.failed)
			return 0;
		put_line((char *)fold->line.data, (char *)fold->line.data + fold->line.size - 1,
			 fold->target);
		fold->line.size = 0;
	}
	evring_buffer_put(&fold->line, text, end - text);
	return fold->line.failed || ferror(fold->target) ? 0 : (ssize_t)size;
}

static int fold_close(void *cookie)
{
	free(((struct fold *)cookie)->line.data);
	free(cookie);
	return 0;
}

FILE *evring_fold_open(FILE *target)
{
	const cookie_io_functions_t functions = { .write = fold_write, .close = fold_close };
	struct fold *fold = calloc(1, sizeof(*fold));
	FILE *file = fold ? fopencookie(fold, "w", functions) : NULL;

	if (file)
		fold->target = target;
	else
		free(fold);
	return file;
}
