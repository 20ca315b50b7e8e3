/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What tests of the trace writers share. */
#ifndef EVRING_TESTS_CTF_JUDGE_H
#define EVRING_TESTS_CTF_JUDGE_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <evring/evring.h>

/* Give the test a folder of its own, inside the runner's scratch folder. */
static inline bool enter_new_folder(void)
{
	char name[] = "ctf-XXXXXX";

	return mkdtemp(name) && !chdir(name);
}

/* Whether babeltrace2 reads @paths without complaint, and finds these totals. */
static inline bool babeltrace_finds(const char *paths, uint64_t recorded, uint64_t lost)
{
	static const char warning[] = "WARNING: Tracer discarded ";
	char *command, *line = NULL, *end;
	bool clean = true;
	size_t size;
	FILE *pipe;

	if (asprintf(&command, "babeltrace2 %s 2>&1 >shown && cut -c1-200 shown", paths) < 0)
		return false;
	pipe = popen(command, "r");
	while (pipe && getline(&line, &size, pipe) > 0) {
		if (!strncmp(line, warning, strlen(warning))) {
			uint64_t count = strtoull(line + strlen(warning), &end, 10);

			lost -= strncmp(end, " event", 6) ? 0 : count;
		} else if (*line == '[') {
			recorded -= !strstr(line, " evring:");
		} else {
			printf("# %s", line);
			clean = false;
		}
	}
	free(command);
	free(line);
	return pipe && !pclose(pipe) && clean && !recorded && !lost;
}

#endif
