// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <string.h>
#include <time.h>
#include "args/moment.h"
#include "args/units.h"
#include "ui/message.h"

#define SECOND	1000000000LL
#define DAY	(86400 * SECOND)

/* Parse "13:05[:02[.5]]" and any zone into ns after midnight in UTC. */
static bool scan_time_of_day(const char *text, int64_t *ns)
{
	const char *at;
	struct tm tm = {};
	int64_t fraction = 0;

	at = strptime(text, "%H:%M:%S", &tm);
	if (!at)
		at = strptime(text, "%H:%M", &tm);
	if (!at)
		return false;
	if ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1]))
		for (int64_t scale = SECOND / 10; isdigit((unsigned char)*++at); scale /= 10)
			fraction += (*at - '0') * scale;
	at += strspn(at, " ");
	if (!strcasecmp(at, "z") || !strcasecmp(at, "UTC"))
		at = "";
	if (*at)
		at = strptime(at, "%z", &tm);
	*ns = (tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec - tm.tm_gmtoff) * SECOND + fraction;
	return at && !*at;
}

static bool scan_date(const char *text, int64_t *ns)
{
	struct tm tm = {};
	const char *at = strptime(text, "%Y-%m-%d", &tm);
	int day = tm.tm_mday;
	int64_t midnight;

	*ns = 0;
	if (!at || (*at && (!strchr("Tt _", *at) || !scan_time_of_day(at + 1, ns))))
		return false;
	/* timegm() would turn 30 February into March. */
	return !__builtin_mul_overflow(timegm(&tm), SECOND, &midnight) && tm.tm_mday == day &&
	       !__builtin_add_overflow(midnight, *ns, ns);
}

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && isspace((unsigned char)text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, " \t\r\n");
}

struct cli_time cli_parse_time(const char *option, const char *argument)
{
	const char *text = trim(strdupa(argument));
	bool plus = text[0] == '+', bare = !text[strspn(text, "0123456789.")];
	uint64_t duration;
	int64_t ns;

	if (scan_date(text, &ns))
		return (struct cli_time){ CLI_TIME_DATE, ns };
	if (scan_time_of_day(text, &ns))
		return (struct cli_time){ CLI_TIME_OF_DAY, ns };
	if (cli_scan_duration(text + plus, &duration))
		return (struct cli_time){ bare ? CLI_TIME_NUMBER : CLI_TIME_OFFSET, duration };
	cli_usage_error("%s: '%s' is not a time; write it as print shows it, or like %s", option,
			text, "13:05:02.5 or +200ms");
}

int64_t cli_resolve_time(struct cli_time time, int64_t start, bool wall_clock, int64_t otherwise)
{
	int64_t offset = time.ns, result;

	switch (time.kind) {
	case CLI_TIME_NONE:
		return otherwise;
	case CLI_TIME_DATE:
		return time.ns;
	case CLI_TIME_NUMBER:
		/* print shows bare seconds only without a wall clock; date +%s gives huge ones. */
		if (!wall_clock || time.ns >= 1000000000 * SECOND)
			return time.ns;
		break;
	case CLI_TIME_OF_DAY:
		/* The next such moment, unless one came within six hours before the trace. */
		offset = ((time.ns - start % DAY) % DAY + DAY) % DAY;
		if (offset > DAY - DAY / 4)
			offset -= DAY;
		break;
	case CLI_TIME_OFFSET:
		break;
	}
	return __builtin_add_overflow(start, offset, &result) ? INT64_MAX : result;
}
