/* Reads a live game through /proc. Nothing here stops the game: the caller or gdb does that. Each
 * error is a clause about the game, such as "it has ended". */
#pragma once

#include "outside/question.h"

#include <sys/types.h>

/* The files in /proc/PID that this module reads. */
enum { PROCESS_MEMORY, PROCESS_PAGEMAP, PROCESS_MAPS, PROCESS_AUXV, PROCESS_FILES };
extern const char *const process_file_names[PROCESS_FILES];

struct process;

/* Takes ownership of the descriptors. `thread` is a thread of the game that has not ended.
 * `may_trace` is true if this process opened the files itself, and false if it got them from gdb,
 * which has more rights. */
struct process *process_new(pid_t thread, const int files[PROCESS_FILES], bool may_trace);
void process_free(struct process *process);

/* Checks that the game is on this release of Sumac. The game may be running. */
bool process_recognise(struct process *process, GError **error);

/* Forgets what was read, and lists the mappings again. Call it whenever the game has run. */
bool process_refresh(struct process *process, GError **error);

/* Makes a first copy while the game still runs. That faults in the buffers, so process_copy pauses
 * the game for less time. The copy takes as much memory as the game has written, and this fails if
 * the machine has less available. */
bool process_prepare_copy(struct process *process, GError **error);

/* Calls mirror_copy. Afterwards, the game may run while process_ask works. */
void process_copy(struct process *process, bool (*gives_up)(void *context), void *context);

/* What the tracer, or gdb, learnt about the game when it stopped it. */
struct moment {
    pid_t pid;        /* in the game's own pid namespace */
    GArray *threads;  /* of struct control_thread */
    GPtrArray *names; /* one for each thread */
    bool threads_unseen;
    uint64_t taken_ns, pause_ns;
};

bool process_ask(struct process *process, const struct moment *moment, struct question question,
                 struct game_answer *answer, GError **error);
