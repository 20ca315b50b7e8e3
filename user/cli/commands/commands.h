/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The commands. argv[0] is the command's name, and each returns its exit status. */
#ifndef EVRING_CLI_COMMANDS_COMMANDS_H
#define EVRING_CLI_COMMANDS_COMMANDS_H

int cli_check(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_convert(int argc, char **argv);
int cli_diff(int argc, char **argv);
int cli_emit(int argc, char **argv);
int cli_list(int argc, char **argv);
int cli_live(int argc, char **argv);
int cli_print(int argc, char **argv);
int cli_query(int argc, char **argv);
int cli_record(int argc, char **argv);
int cli_recover(int argc, char **argv);
int cli_relay(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_snapshot(int argc, char **argv);
int cli_status(int argc, char **argv);
int cli_top(int argc, char **argv);

#endif
