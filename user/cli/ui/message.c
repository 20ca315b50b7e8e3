// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "ui/message.h"

const char *cli_command;

static void say(const char *label, bool point_to_help, const char *format, va_list args)
{
	char text[4096], *line = NULL;
	size_t size;
	FILE *out;

	vsnprintf(text, sizeof(text), format, args);
	/* Keep the order where both streams go to one place. */
	fflush(NULL);
	/* One write keeps the line whole among those of other threads and processes. */
	out = open_memstream(&line, &size) ?: stderr;
	fprintf(out, "evring: %s", label);
	evring_put_text(text, out);
	if (point_to_help && !strchr(text, ';'))
		fprintf(out, "; see 'evring help%s%s'", cli_command ? " " : "", cli_command ?: "");
	fputc('\n', out);
	if (out != stderr && !fclose(out))
		fputs(line, stderr);
	free(line);
}

#define SAY(label, point_to_help, format) do {		\
	va_list args;					\
							\
	va_start(args, format);				\
	say(label, point_to_help, format, args);	\
	va_end(args);					\
} while (0)

void cli_note(const char *format, ...)
{
	SAY("", false, format);
}

void cli_warn(const char *format, ...)
{
	SAY("warning: ", false, format);
}

int cli_error(const char *format, ...)
{
	SAY("", false, format);
	return CLI_FAILED;
}

int cli_fail(void)
{
	return cli_error("%s", evring_error());
}

void cli_usage_error(const char *format, ...)
{
	SAY("", true, format);
	exit(CLI_USAGE);
}

void cli_put_class(const struct evring_class *class, FILE *file)
{
	evring_put_text(evring_class_provider(class), file);
	fputc(':', file);
	evring_put_text(evring_class_name(class), file);
}

bool cli_color(FILE *file)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(fileno(file)) && !(no_color && *no_color) && term && strcmp(term, "dumb");
}

int cli_close_stdout(int status)
{
	bool failed_before = ferror(stdout), failed_now = fflush(stdout);

	/* A command that has failed has said why. */
	if (status)
		return status;
	if (failed_now)
		return cli_error("cannot write to stdout: %m");
	if (failed_before)
		return cli_error("cannot write to stdout; the output is cut short");
	return CLI_DONE;
}

/* Edits from @a to @b, whatever their case. Swapping neighbours counts as one. */
static unsigned int edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	unsigned int rows[3][EVRING_MAX_PATTERN];

	for (size_t i = 0; i <= a_size; i++) {
		unsigned int *row = rows[i % 3], *above = rows[(i + 2) % 3];

		for (size_t j = 0; j <= b_size; j++) {
			unsigned int best = i + j;

			if (i && j) {
				best = above[j - 1] + !!strncasecmp(a + i - 1, b + j - 1, 1);
				if (above[j] + 1 < best)
					best = above[j] + 1;
				if (row[j - 1] + 1 < best)
					best = row[j - 1] + 1;
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] &&
			    rows[(i + 1) % 3][j - 2] + 1 < best)
				best = rows[(i + 1) % 3][j - 2] + 1;
			row[j] = best;
		}
	}
	return rows[a_size % 3][b_size];
}

void cli_nearest_offer(struct cli_nearest *nearest, const char *candidate)
{
	size_t word_size = strlen(nearest->word), size = strlen(candidate);
	unsigned int limit = word_size > 3 ? word_size / 3 + 1 : 1, distance;

	if (word_size >= sizeof(nearest->best) || size >= sizeof(nearest->best))
		return;
	distance = edit_distance(nearest->word, word_size, candidate, size);
	/* A part of a name is near it, however much is missing. */
	if (distance > limit && word_size >= 3 && strcasestr(candidate, nearest->word))
		distance = limit;
	if (distance <= limit && (!nearest->best[0] || distance < nearest->distance)) {
		memcpy(nearest->best, candidate, size + 1);
		nearest->distance = distance;
	}
}

const char *cli_nearest_hint(const struct cli_nearest *nearest, const char *prefix)
{
	static char hint[sizeof(nearest->best) + 64];

	if (!nearest->best[0])
		return "";
	snprintf(hint, sizeof(hint), "; did you mean '%s%s'?", prefix, nearest->best);
	return hint;
}
