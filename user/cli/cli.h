/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands share. */
#ifndef EVRING_CLI_H
#define EVRING_CLI_H

#include <getopt.h>
#include <signal.h>
#include <evring/evring.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_PRINTF(n) __attribute__((format(printf, n, n + 1)))

#define CLI_DEFAULT_TRACE "evring.trace"

enum {
	CLI_DONE,
	CLI_FAILED,
	CLI_USAGE,
};

/* The commands. argv[0] is the command's name, and each returns its exit status. */
int cli_check(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_convert(int argc, char **argv);
int cli_emit(int argc, char **argv);
int cli_list(int argc, char **argv);
int cli_live(int argc, char **argv);
int cli_print(int argc, char **argv);
int cli_record(int argc, char **argv);
int cli_recover(int argc, char **argv);
int cli_relay(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_snapshot(int argc, char **argv);
int cli_status(int argc, char **argv);

/*
 * Messages: one line on stderr, after "evring: ", and safe on a terminal.
 */

/* The running command, or NULL. */
extern const char *cli_command;

void cli_note(const char *format, ...) CLI_PRINTF(1);
void cli_warn(const char *format, ...) CLI_PRINTF(1);
/* These two return CLI_FAILED. The second shows evring_error(). */
int cli_error(const char *format, ...) CLI_PRINTF(1);
int cli_fail(void);
/* Exit with CLI_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) CLI_PRINTF(1);

/* Write "Provider:Event", safe on a terminal. */
void cli_put_class(const struct evring_class *class, FILE *file);

/* Whether to use colour on @file: it is a terminal, and the user has not said no. */
bool cli_color(FILE *file);
/* Close stdout. Return @status, or CLI_FAILED if output was lost. */
int cli_close_stdout(int status);

/* Set @word, offer candidates, then read @best: empty if none was near. */
struct cli_nearest {
	const char *word;
	char best[EVRING_MAX_PATTERN];
	unsigned int distance;
};

void cli_nearest_offer(struct cli_nearest *nearest, const char *candidate);
/* "; did you mean 'PREFIXBEST'?" or "", valid until the next call. */
const char *cli_nearest_hint(const struct cli_nearest *nearest, const char *prefix);

/*
 * Options. Whatever parses an argument exits with CLI_USAGE if it is bad, and
 * names @option in the message.
 */

/*
 * getopt_long(), but -h and --help print @help and exit, as bad options do with
 * a message. Start @shorts with '+' to stop at the first operand.
 */
int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs,
	       const char *help);
/* cli_getopt() takes this one itself. Any key opens its traces, and the last is in @cli_key. */
#define CLI_OPTION_KEY_FILE 0x1f0
#define CLI_KEY_OPTION { "key-file", required_argument, NULL, CLI_OPTION_KEY_FILE }
#define CLI_KEY_HELP "      --key-file FILE  the key of an encrypted trace; may be repeated\n"
extern const struct evring_key *cli_key;

/* The one optional TRACE operand after the options. */
const char *cli_trace_operand(int argc, char **argv);

/* Decimal, or hexadecimal after 0x. */
uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
/* Bytes, from 4096, 64K, 4m, 4MiB, "4 MB" or 1.5M. Units are powers of 1024. */
uint64_t cli_parse_size(const char *option, const char *text);
uint64_t cli_parse_nonzero_size(const char *option, const char *text);
/* Nanoseconds, from 2 or 0.5 (seconds), 500ms, 1m or 1h30m. */
uint64_t cli_parse_duration(const char *option, const char *text);
/* The same, but return false instead of exiting. */
bool cli_scan_duration(const char *text, uint64_t *ns);
uint8_t cli_parse_level(const char *option, const char *text);

/*
 * Block @set and the signals that end a command. Return a signalfd for them, or -1
 * after a message. @mask_before may be NULL.
 */
int cli_catch_signals(sigset_t *set, sigset_t *mask_before);

/* For a file for each stream of a trace. A command that is run afterwards inherits it. */
void cli_raise_file_limit(void);

#define NS_PER_MS	1000000ULL
#define NS_PER_SECOND	1000000000ULL

/* CLOCK_MONOTONIC, in ns. */
uint64_t cli_now(void);

/* For display, as in printf("%s", cli_count(n).text). */
struct cli_text {
	char text[32];
};

struct cli_text cli_count(uint64_t count);	/* 1,234,567 */
struct cli_text cli_size(uint64_t bytes);	/* 1.5 MiB */
struct cli_text cli_duration(uint64_t ns);	/* 12.3 ms */

/*
 * Rules: -e, and the options that narrow the -e before them.
 */

enum {
	CLI_OPTION_LEVEL = 0x100,
	CLI_OPTION_KEYWORD,
	CLI_OPTION_FILTER,
	CLI_OPTION_PID,
	CLI_OPTION_CPU,
	CLI_OPTION_OWN = 0x200,		/* a command's own long options start here */
};

#define CLI_RULE_SHORTS "e:"
#define CLI_RULE_OPTIONS						\
	{ "event", required_argument, NULL, 'e' },			\
	{ "level", required_argument, NULL, CLI_OPTION_LEVEL },		\
	{ "keyword", required_argument, NULL, CLI_OPTION_KEYWORD },	\
	{ "filter", required_argument, NULL, CLI_OPTION_FILTER },	\
	{ "pid", required_argument, NULL, CLI_OPTION_PID },		\
	{ "cpu", required_argument, NULL, CLI_OPTION_CPU }
#define CLI_RULE_HELP									\
	"  -e, --event RULE     PROVIDER[:EVENT], EVENT or a tracepoint name; globs and\n"	\
	"                       lists (a,b) work\n"						\
	"      --level LEVEL    narrow the -e before it to this level and worse:\n"		\
	"                       critical, error, warning, info, verbose or a number\n"	\
	"      --keyword MASK   narrow the -e before it to keywords with any of these bits\n"	\
	"      --filter TEST    narrow the -e before it to events for which TEST holds,\n" \
	"                       such as 'bytes > 4096 && dev == \"eth*\"'\n"			\
	"      --pid LIST       only events of these processes or threads\n"		\
	"      --cpu LIST       only events on these CPUs, such as 0,4-7\n"

/* Starts zeroed, but for @optional. */
struct cli_rules {
	bool optional;			/* with no -e, the other options narrow "*" */
	struct evring_rules *list;	/* NULL while there is none */
	unsigned int count;
	unsigned int last;		/* where the rules of the last -e start */
	const char *early;		/* an option that came before any -e */
	bool filtered;
	char *pids, *cpus;		/* as filters, until cli_rules_finish() */
};

/* Take @option from cli_getopt(), if it is one of CLI_RULE_OPTIONS. */
bool cli_rules_option(struct cli_rules *rules, int option, const char *argument);
/* After the options: narrow all of @rules by the --pid and --cpu that @from took. */
void cli_rules_finish(struct cli_rules *rules, const struct cli_rules *from);
void cli_rules_free(struct cli_rules *rules);

/*
 * Warn of each rule that selects none of the classes, which @class_at gives until
 * it returns NULL: "'RULE' @problem", and the nearest name. Return how many.
 */
unsigned int cli_rules_warn(const struct evring_rules *rules, const char *problem,
			    const struct evring_class *(*class_at)(void *from, unsigned int index),
			    void *from);

#endif
