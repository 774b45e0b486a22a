/* The subcommands that start a game or talk to one. Each takes its own name as argv[0], and
 * returns the exit status. */
#pragma once

int run_command(int argc, char **argv);
int ps_command(int argc, char **argv);
int flag_command(int argc, char **argv);
int dump_command(int argc, char **argv);
int snapshot_command(int argc, char **argv);
int stats_command(int argc, char **argv);
int check_command(int argc, char **argv);
int trim_command(int argc, char **argv);
int top_command(int argc, char **argv);

/* The errands of format/control.h, on which the library sends the command. */
int finish_dump_errand(int argc, char **argv);
int explain_errand(int argc, char **argv);
int find_line_errand(int argc, char **argv);
