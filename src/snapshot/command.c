#include "snapshot/command.h"

#include "os/files/file.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/environment.h"
#include "os/process/find_command.h"
#include "os/process/helper.h"

#include <unistd.h>

enum command_outcome command_run(const char *const *arguments, int input, int output,
                                 struct subcommand_result *result) {
    char program[PATH_MAX];
    struct text path = text_in(program, sizeof program);
    if (!os_find_command(&path)) return COMMAND_NOT_FOUND;
    char *words[5] = {program};
    for (size_t i = 0; arguments[i]; i++) words[i + 1] = (char *)arguments[i];

    /* The game's preloads and bundled libraries are not meant for the command. */
    static const char *const left_out[] = {"LD_", "SUMAC_OPTIONS="};
    struct array environment = ARRAY_OF(char *);
    os_environment_copy(&environment, left_out, COUNT_OF(left_out));
    int errors = os_stderr_is_usable() ? STDERR_FILENO : -1;
    int answer = file_in_memory();
    if (answer >= 0 && !environment.failed)
        helper_execute(words, environment.items, (int[4]){input, output, errors, answer});
    bool done = file_read_at(answer, result, sizeof *result, 0) == sizeof *result;
    file_close(answer);
    array_release(&environment);
    return done ? COMMAND_DONE : COMMAND_FAILED;
}

const char *command_failure_reason(enum command_outcome outcome) {
    return outcome == COMMAND_NOT_FOUND
               ? "the sumac command was not found (put it on PATH, or name it in SUMAC_COMMAND)"
               : "the sumac command failed, or no process could be started for it";
}
