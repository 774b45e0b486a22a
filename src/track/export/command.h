/* Sending the sumac command on an errand, which format/control.h describes. */
#pragma once

#include "format/control.h"
#include "os/base.h"

enum errand_outcome { SUBCOMMAND_DONE, SUBCOMMAND_NO_COMMAND, SUBCOMMAND_FAILED };

/* Runs the command with up to three arguments, followed by NULL. `input` and `output` are
 * descriptors or -1; its errors go to the game's standard error. Call it only aside. */
enum errand_outcome command_run(const char *const *arguments, int input, int output,
                                struct subcommand_result *result);

/* Says why an errand was not done, and how to mend that. */
const char *command_excuse(enum errand_outcome outcome);
