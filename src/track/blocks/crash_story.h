/* The story of a crash: the signal, the stack, and the blocks that the faulting address and the
 * registers point into. The story states only facts and draws no conclusion, since a register may
 * be left over from earlier code.
 *
 * The crashed process must not change meanwhile, so this code runs in a copy of the process or
 * reads a core file. There is no lock. */
#pragma once

#include "os/signals/marks.h"
#include "track/blocks/explanation.h"

enum { CRASH_BLOCKS = 5, CRASH_NOTES = 6 + 3 * CRASH_BLOCKS };

/* The texts of `notes` point into the other members, so do not copy this struct. */
struct crash_notes {
    struct note notes[CRASH_NOTES];
    struct note_class classes[CRASH_NOTES];
    size_t count;
    char headline[96], sequel[64];
    struct explanation blocks[CRASH_BLOCKS];
    size_t block_count;
};

struct crash_scene {
    const struct tracker_view *view;
    const struct crash *crash;
    uint32_t site;

    /* If the game's handler crashed too, the signal and the site of that second crash. Otherwise
     * 0. */
    int second_signal;
    uint32_t second_site;

    void (*explain)(const struct crash_scene *scene, const void *pointer, const char *subject,
                    struct explanation *explanation);
    bool (*is_readable)(const struct crash_scene *scene, uintptr_t address);
};

void crash_story_write(const struct crash_scene *scene, struct crash_notes *story);

/* x86 gives no address for a pointer that could never be valid. */
static inline bool crash_has_address(const struct crash *crash) {
    return (crash->signal == SIGSEGV || crash->signal == SIGBUS) && crash->code > 0 &&
           crash->code != SI_KERNEL;
}

static inline bool crash_is_bad_call(const struct crash *crash) {
    return crash_has_address(crash) && crash->address == crash->registers.pc;
}
