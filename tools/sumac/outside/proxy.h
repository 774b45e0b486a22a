/* Puts a question about a 32-bit game to the program that comes with the 32-bit library, and serves
 * it the game's memory. format/proxy.h has the protocol. */
#pragma once

#include "outside/question.h"

/* Returns the program's path, or NULL if it is not installed. `main` sets this. */
extern char *(*proxy_find)(void);

/* Writes the snapshot into `file`, and sets the rest of `answer`. */
bool proxy_ask(const struct outside_game *game, struct question question, int file,
               struct game_answer *answer, GError **error);
