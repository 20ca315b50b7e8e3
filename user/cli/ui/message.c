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

void cli_nearest_offer(struct cli_nearest *nearest, const char *candidate)
{
	int distance = evring_name_distance(nearest->word, candidate);

	if (distance >= 0 && (!nearest->best[0] || distance < nearest->distance)) {
		snprintf(nearest->best, sizeof(nearest->best), "%s", candidate);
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
