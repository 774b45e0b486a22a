/* Reads a core file that the kernel or gdb wrote. A core is untrusted, and may be cut short. */
#pragma once

#include "outside/question.h"

/* Whether a file that starts with these bytes is a core, of any architecture. */
bool is_core(const void *start, size_t size);

/* Whether the path names a regular file that is a core. */
bool path_is_core(const char *path);

/* `descriptor` is the file that `bytes` maps, for its holes and its date, or else -1. `path` is
 * only for messages. */
bool core_ask(GBytes *bytes, int descriptor, const char *path, struct question question,
              struct game_answer *answer, GError **error);
