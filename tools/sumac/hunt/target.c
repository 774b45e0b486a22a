#include "hunt/target.h"

#include "client/games.h"
#include "client/request.h"
#include "common/messages.h"
#include "common/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int fail_to_start(void) {
    print_message("cannot start the game: %s", g_strerror(errno));
    return EXIT_FAILURE;
}

int target_start(struct target *target, int (*launch)(int argc, char **argv), char **words,
                 int *to_game) {
    int input[2], failure[2]; /* a successful exec closes `failure` with nothing written */
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC) != 0) return fail_to_start();
    /* A launcher may end and leave the game running. The game then becomes this process's child. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fflush(stdout);
    if ((target->child = fork()) < 0) return fail_to_start();
    unsigned char status = 0;
    if (!target->child) {
        dup2(input[0], STDIN_FILENO);
        fcntl(STDIN_FILENO, F_SETFD, 0); /* in case the pipe was descriptor 0 already */
        status = (unsigned char)launch((int)g_strv_length(words), words);
        _exit(write(failure[1], &status, 1) == 1 ? status : EXIT_FAILURE);
    }
    close(failure[1]);
    if (read(failure[0], &status, 1) == 1) waitpid(target->child, NULL, 0);
    close(failure[0]);
    close(input[0]);
    fcntl(input[1], F_SETFL, O_NONBLOCK);
    *to_game = input[1];
    return status;
}

bool target_choose(struct target *target, GError **error) {
    if (target->pid) return true;
    g_autoptr(GArray) pids = games_list();
    uint64_t most = 0;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_auto(Response) response = {0};
        if (!game_descends_from(pid, getpid()) ||
            !request_send(pid, (struct request){.command = CONTROL_STATS}, &response, NULL) ||
            (target->pid && response.reply.stats.in_use_bytes <= most))
            continue;
        target->pid = pid;
        most = response.reply.stats.in_use_bytes;
    }
    return target->pid || fail_with(error, "the game does not answer. Wait until it has started. "
                                           "If it runs in a fork, add --set control_forks=1.");
}

bool target_track(const struct target *target, enum level level, GError **error) {
    g_auto(Response) response = {0};
    if (!request_send(target->pid, (struct request){.command = CONTROL_STATUS}, &response, error))
        return false;
    if (response.reply.level >= level) return true;
    if (!request_send(target->pid, (struct request){.command = CONTROL_TRACK, .flags = level},
                      &response, error))
        return false;
    printf("Tracking was '%s', and is now '%s'. Afterwards, 'sumac track %s %d' changes it back.\n",
           level_name(response.reply.level_before), level_name(level),
           level_name(response.reply.level_before), target->pid);
    return true;
}

/* Returns whether any child is left. */
static bool reap_children(struct target *target) {
    pid_t ended;
    for (int status; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        target->child_has_ended |= ended == target->child;
        if (ended == (target->pid ?: target->child)) target->status = status;
    }
    return ended == 0;
}

bool target_is_running(struct target *target) {
    if (!target->pid) return reap_children(target);
    g_autoptr(GArray) threads = proc_threads_of(target->pid);
    if (target->child) reap_children(target);
    return threads->len;
}

char *target_describe_end(const struct target *target) {
    if (target->status < 0) return g_strdup("The game has ended.");
    if (WIFEXITED(target->status))
        return g_strdup_printf("The game exited with status %d.", WEXITSTATUS(target->status));
    return g_strdup_printf("The game was killed by signal %d (%s).", WTERMSIG(target->status),
                           strsignal(WTERMSIG(target->status)));
}

void target_signal(const struct target *target, int number) {
    if (!target->child) return;
    if (!target->child_has_ended) kill(target->child, number);
    if (target->pid && target->pid != target->child && game_descends_from(target->pid, getpid()))
        kill(target->pid, number);
}
