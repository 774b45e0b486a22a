/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

int hunt_command(int argc, char **argv);
int run_command(int argc, char **argv);
int ps_command(int argc, char **argv);
int flag_command(int argc, char **argv);
int track_command(int argc, char **argv);
int break_command(int argc, char **argv);
int set_command(int argc, char **argv);
int dump_command(int argc, char **argv);
int snapshot_command(int argc, char **argv);
int stats_command(int argc, char **argv);
int check_command(int argc, char **argv);
int trim_command(int argc, char **argv);
int report_command(int argc, char **argv);
int compare_command(int argc, char **argv);
int top_command(int argc, char **argv);

/* Only the library runs these subcommands. format/control.h describes them. */
int finish_dump_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int name_snapshot_command(int argc, char **argv);
int find_line_command(int argc, char **argv);

/* The gdb extension runs this, with an address and then a pid or a core file. */
int explain_address_command(int argc, char **argv);
