/* Sending the sumac command on an errand, which control_protocol.h describes. */
#pragma once

#include "os/base.h"
#include "track/export/control_protocol.h"

enum errand_outcome { ERRAND_DONE, ERRAND_NO_COMMAND, ERRAND_FAILED };

/* Runs the command with up to three arguments, followed by NULL. `input` and `output` are
 * descriptors or -1; its errors go to the game's standard error. Call it only aside. */
enum errand_outcome command_run(const char *const *arguments, int input, int output,
                                struct errand_result *result);

/* Says why an errand was not done, and how to mend that. */
const char *command_excuse(enum errand_outcome outcome);
