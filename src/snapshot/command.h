/* Running a subcommand of the sumac command. format/control.h lists them. */
#pragma once

#include "base/base.h"
#include "format/control.h"

enum command_outcome { COMMAND_DONE, COMMAND_NOT_FOUND, COMMAND_FAILED };

/* Runs the command with up to 3 arguments, followed by NULL. `input` and `output` are descriptors
 * or -1. The command's errors go to the game's standard error. Call this only in a helper process,
 * so that the game gets no SIGCHLD, runs no fork handler and passes on no descriptor. */
enum command_outcome command_run(const char *const *arguments, int input, int output,
                                 struct subcommand_result *result);

/* Says why a subcommand was not done, and what to do about it. */
const char *command_failure_reason(enum command_outcome outcome);
