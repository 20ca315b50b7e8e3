// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A result as one HTML file: the page's own sources, with the result's JSON inside. */
#include <sys/stat.h>
#include "analysis/analysis.h"
#include "formats/output.h"

#define MAX_JSON	(4 << 20)
#define SIGNATURE	"<!doctype html>\n<!-- A page that evring wrote. -->\n"

/* The assembler runs in the folder above the library's. */
#define SOURCE(file) ".incbin \"lib/formats/page/" file "\"\n"
#define EMBED(name, sources) \
	asm(".pushsection .rodata\n" #name ":\n" sources ".byte 0\n.popsection\n")

EMBED(page_head, SOURCE("head.html"));
EMBED(page_style, SOURCE("page.css"));
#define SCRIPTS										\
	SOURCE("format.js") SOURCE("dom.js") SOURCE("charts.js") SOURCE("timeline.js")	\
	SOURCE("activity.js") SOURCE("kind.js") SOURCE("overview.js")			\
	SOURCE("flame.js") SOURCE("diff.js") SOURCE("main.js")
EMBED(page_script, SCRIPTS);

extern __attribute__((visibility("hidden"))) const char page_head[], page_style[], page_script[];

static int render(const struct evring_report *before, const struct evring_report *report,
		  unsigned int detail, char **json, size_t *size)
{
	struct evring_result result = { .detail = detail };
	FILE *file = open_memstream(json, size);
	int described;

	if (!file)
		return evring_no_memory();
	described = before ? evring_diff_describe(before, report, &result) :
			     evring_report_describe(report, &result);
	described = evring_report_render(evring_report_context(report), &result, described, file);
	return fclose(file) && described >= 0 ? evring_no_memory() : described;
}

static int put(struct evring_output *output, const char *text)
{
	return evring_output_write(output, text, strlen(text));
}

/* In JSON a '<' can only be in a string, where an escape keeps it from ending the script. */
static int put_json(struct evring_output *output, const char *json)
{
	for (;;) {
		size_t size = strcspn(json, "<");
		int error = size ? evring_output_write(output, json, size) : 0;

		if (error || !json[size])
			return error;
		error = put(output, "\\u003c");
		if (error)
			return error;
		json += size + 1;
	}
}

static int write_page(struct evring_output *output, const char *json)
{
	const char *const before[] = {
		SIGNATURE, page_head, "<style>\n", page_style,
		"</style>\n<script type=\"application/json\" id=\"result\">", NULL
	};
	int error = 0;

	for (const char *const *part = before; *part && !error; part++)
		error = put(output, *part);
	return error					    ?:
		       put_json(output, json)		    ?:
		       put(output, "</script>\n<script>\n") ?:
		       put(output, page_script)		    ?:
		       put(output, "</script>\n")	    ?:
							      evring_output_commit(output);
}

static size_t escaped_size(const char *json, size_t size)
{
	while ((json = strchr(json, '<'))) {
		size += strlen("u003c");
		json++;
	}
	return size;
}

static bool may_replace(const char *path)
{
	char start[sizeof(SIGNATURE)] = "";
	struct stat status;
	FILE *file;

	if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return true;
	file = fopen(path, "re");
	if (file && !fread(start, sizeof(start) - 1, 1, file))
		*start = '\0';
	if (file)
		fclose(file);
	return !strcmp(start, SIGNATURE);
}

static int check(const struct evring_report *report, unsigned int flags)
{
	const struct evring_report_context *context = report ? evring_report_context(report) : NULL;

	if (context && !context->question.for_page)
		return evring_fail(EINVAL, "the report was not asked for a page");
	if (context && context->is_encrypted && !(flags & EVRING_SINK_DECRYPT))
		return evring_fail(EPERM, "the trace is encrypted, and a page is not; give %s",
				   "--decrypt");
	return 0;
}

int evring_report_write_page(const struct evring_report *before, const struct evring_report *report,
			     const char *path, unsigned int flags)
{
	int result = check(before, flags) ?: check(report, flags), error;
	struct evring_output output;
	char *json = NULL;
	size_t size = 0;

	if (result)
		return result;
	if (strstr(path, "://"))
		return evring_fail(EINVAL, "a page is written to a file, not to %s", path);
	if (!may_replace(path))
		return evring_fail(EEXIST, "%s exists and is not evring's page; remove it or use "
				   "another name", path);
	for (unsigned int detail = RESULT_FULL_DETAIL; detail; detail /= 2) {
		free(json);
		json = NULL;
		result = render(before, report, detail, &json, &size);
		if (result < 0 || escaped_size(json, size) <= MAX_JSON)
			break;
	}
	error = result < 0 ? result : evring_output_open(&output, path, true);
	if (!error) {
		error = write_page(&output, json);
		evring_output_close(&output);
	}
	free(json);
	return error ?: result;
}
