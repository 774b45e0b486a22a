#include "snapshot/command.h"

#include "os/files/file.h"
#include "os/files/socket.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/environment.h"
#include "os/process/find_command.h"
#include "os/process/helper.h"

#include <unistd.h>

/* Returns whether the server took the work, once it has finished. */
static bool run_on_server(const char *const *arguments, const int wanted[SUBCOMMAND_DESCRIPTORS]) {
    char name[SOCKET_PATH_MAX], packet[SUBCOMMAND_MAX_PACKET];
    struct text setting = text_in(name, sizeof name), words = text_in(packet, sizeof packet);
    int server = os_environment(SUBCOMMAND_SERVER_VARIABLE, &setting) ? socket_connect(name) : -1;
    if (server < 0) return false;
    for (; *arguments; arguments++) text_add(&words, "%s%c", *arguments, '\0');
    int null = file_open("/dev/null", O_RDWR), descriptors[SUBCOMMAND_DESCRIPTORS];
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        descriptors[i] = wanted[i] < 0 ? null : wanted[i];
    bool taken = socket_peer_is_this_user(server) &&
                 socket_send(server, packet, words.length, descriptors, COUNT_OF(descriptors)) &&
                 file_read(server, packet, 1) == 1;
    if (taken) file_read(server, packet, 1);
    file_close(null);
    file_close(server);
    return taken;
}

/* Returns whether the command was found. */
static bool run_here(const char *const *arguments, const int descriptors[SUBCOMMAND_DESCRIPTORS]) {
    char program[PATH_MAX];
    struct text path = text_in(program, sizeof program);
    if (!os_find_command(&path)) return false;
    char *words[SUBCOMMAND_MAX_ARGUMENTS + 2] = {program};
    for (size_t i = 0; arguments[i]; i++) words[i + 1] = (char *)arguments[i];

    /* The game's preloads and bundled libraries are not meant for the command. */
    static const char *const left_out[] = {"LD_", "SUMAC_OPTIONS="};
    struct array environment = ARRAY_OF(char *);
    os_environment_copy(&environment, left_out, COUNT_OF(left_out));
    if (!environment.failed) helper_execute(words, environment.items, descriptors);
    array_release(&environment);
    return true;
}

enum command_outcome command_run(const char *const *arguments, int input, int output,
                                 struct subcommand_result *result) {
    int errors = os_stderr_is_usable() ? STDERR_FILENO : -1, answer = file_in_memory();
    if (answer < 0) return COMMAND_FAILED;
    const int descriptors[] = {input, output, errors, answer};
    bool found = run_on_server(arguments, descriptors) || run_here(arguments, descriptors);
    bool done = file_read_at(answer, result, sizeof *result, 0) == sizeof *result;
    file_close(answer);
    return done ? COMMAND_DONE : found ? COMMAND_FAILED : COMMAND_NOT_FOUND;
}

const char *command_failure_reason(enum command_outcome outcome) {
    return outcome == COMMAND_NOT_FOUND
               ? "the sumac command was not found (put it on PATH, or name it in SUMAC_COMMAND)"
               : "the sumac command failed, or no process could be started for it";
}
