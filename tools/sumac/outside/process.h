/* Reads a live game through /proc. Nothing here stops the game: the caller, or gdb, does. Errors
 * are clauses about the game. */
#pragma once

#include "outside/question.h"

#include <sys/types.h>

/* The files of /proc/PID that it reads. */
enum { PROCESS_MEMORY, PROCESS_PAGEMAP, PROCESS_MAPS, PROCESS_AUXV, PROCESS_FILES };
extern const char *const process_file_names[PROCESS_FILES];

struct process;

/* Takes over the descriptors. `thread` is one of the game's that has not ended. `may_trace` says
 * that this process opened them, and was not given them by one with more rights. */
struct process *process_new(pid_t thread, const int files[PROCESS_FILES], bool may_trace);
void process_free(struct process *process);

/* Checks that the game is on this release of Sumac. The game may be running. */
bool process_recognise(struct process *process, GError **error);

/* Forgets what was read, and lists the mappings again. Call it whenever the game has run. */
bool process_refresh(struct process *process, GError **error);

/* Makes room for process_copy while the game still runs, so that the copy has no page faults. Fails
 * if the machine lacks the memory. */
bool process_prepare_copy(struct process *process, GError **error);

/* As mirror_copy. After it, the game may run while process_ask works. */
void process_copy(struct process *process, bool (*gives_up)(void *context), void *context);

/* What whoever stopped the game knows of it. */
struct moment {
    pid_t pid;        /* as the game knows it */
    GArray *threads;  /* of struct control_thread */
    GPtrArray *names; /* one for each thread */
    bool threads_unseen;
    uint64_t taken_ns, pause_ns;
};

bool process_ask(struct process *process, const struct moment *moment, struct question question,
                 struct game_answer *answer, GError **error);
