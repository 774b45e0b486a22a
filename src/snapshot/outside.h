/* Reading a game from outside: a core file, or a process that a tracer has stopped. The command
 * links this, with the same walk and the same scan that a game runs on a copy of itself.
 *
 * The game's memory is untrusted. Every pointer and count in it is checked, nothing in it is
 * written or run, and each call ends in a time that is in proportion to the memory that is present.
 * The game must have the caller's architecture; format/proxy.h is for one that does not. */
#pragma once

#include "base/memory.h"
#include "format/control.h"

enum { OUTSIDE_MAX_REGISTERS = 32 };

/* The signal that stopped or ended a game. */
struct outside_signal {
    int number, code;  /* si_signo and si_code */
    uintptr_t address; /* si_addr */
    uintptr_t pc, sp;
    uintptr_t registers[OUTSIDE_MAX_REGISTERS]; /* the general ones, by their DWARF numbers */
    const uintptr_t *frames; /* the thread's stack: `pc`, and then the return addresses */
    size_t frame_count;
};

struct outside_game {
    struct memory_reader memory;
    const struct mapping *mappings; /* in address order, and not overlapping */
    size_t mapping_count;
    uintptr_t entry; /* AT_ENTRY, which tells the program from its libraries */
    uint32_t pid;
    const char *program, *command_line;
    uint64_t taken_ns, pause_ns, resident_bytes; /* each is 0 if unknown */

    /* All the threads, including Sumac's own, which are recognised. Only a snapshot with a scan
     * needs them. */
    const struct control_thread *threads;
    const char *const *thread_names; /* NULL, or one for each thread */
    size_t thread_count;
    bool threads_unseen; /* some thread is not listed */

    const struct outside_signal *signal; /* may be NULL */
};

struct outside_outcome {
    /* Why a call failed, as a clause about the game, such as "it is not on Sumac". */
    char reason[CONTROL_MAX_MESSAGE];
    /* A thread was changing the heap, so a few blocks may be wrong. If the game is running, try
     * again. */
    bool was_busy;
};

/* The next 3 functions each write a snapshot into an empty file in memory, and return whether they
 * could. */

/* `flags` are CONTROL_SCAN, CONTROL_CONTENTS and CONTROL_ONLY_UNFLAGGED. If the game crashed, the
 * notes explain that. */
bool outside_snapshot(const struct outside_game *game, uint32_t flags, int file,
                      struct outside_outcome *outcome);

/* Answers as the game does for CONTROL_STATS. It reads only Sumac's own tables, and no block. */
bool outside_stats(const struct outside_game *game, struct control_reply *reply, int file,
                   struct outside_outcome *outcome);

/* The snapshot has only notes, which say what block the address is in. */
bool outside_explain(const struct outside_game *game, uintptr_t address, int file,
                     struct outside_outcome *outcome);

/* Whether the game is on this release of Sumac. It reads only its modules' variables, so the game
 * need not be stopped. */
bool outside_recognise(const struct outside_game *game, struct outside_outcome *outcome);
