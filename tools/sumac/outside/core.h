/* Reads a core file that the kernel or gdb wrote. A core is untrusted, and may be cut short or
 * damaged. Nothing in it is run.
 *
 * Whatever is sound is read, and the snapshot is marked incomplete if anything is missing. Sumac's
 * own variables are essential. They usually lie after the heap in the file, and a core that has
 * lost them is refused. A core has no profile, and the file's date serves as the snapshot's
 * time. */
#pragma once

#include "outside/question.h"

/* Whether a file that starts with these bytes is a core, of any architecture. */
bool is_core(const void *start, size_t size);

/* Whether the path names a regular file that is a core. */
bool path_is_core(const char *path);

/* `descriptor` is the file that `bytes` maps, or -1. It is used to find the file's holes and date.
 * `path` is only for messages. */
bool core_ask(GBytes *bytes, int descriptor, const char *path, struct question question,
              struct game_answer *answer, GError **error);
