/* Answers questions about a game from outside, by running the library's own code
 * (src/snapshot/outside.h) on the game's memory. That code runs in this process, or for a 32-bit
 * game in sumac-proxy. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <stdbool.h>

struct question {
    /* ASK_RELEASE only checks that the game is on this release of Sumac, so it is safe to ask while
     * the game runs. */
    enum { ASK_SNAPSHOT, ASK_STATS, ASK_BLOCK, ASK_RELEASE } kind;
    uint32_t flags;   /* for ASK_SNAPSHOT: a set of enum control_snapshot_flag */
    uint64_t address; /* for ASK_BLOCK: any address in the block */
};

typedef struct game_answer {
    GBytes *snapshot;           /* not validated yet */
    struct control_reply reply; /* for ASK_STATS */
    bool was_busy;              /* a thread was changing the heap; also set on failure */
} GameAnswer;

struct machine;
struct outside_game;

/* Replaces the contents of `answer`. The error is a clause about the game, such as "it is not on
 * Sumac". */
bool question_ask(const struct outside_game *game, const struct machine *machine,
                  struct question question, struct game_answer *answer, GError **error);

void answer_clear(struct game_answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GameAnswer, answer_clear)

/* Returns the path of sumac-proxy, or NULL if it is not installed. `main` sets this pointer. */
extern char *(*proxy_find)(void);
