/* A snapshot's records about scripts and generated code. format/snapshot.h has the conventions. */
#pragma once

#include <stdint.h>

/* In FRAMES, `within` is this for a script's line, whose offset is no address. Otherwise it is 0.
 */
enum { SNAPSHOT_IN_SCRIPT = 1 };

/* What a frame in no module is: a script's line, or else a function in generated code. */
struct snapshot_label {
    uint32_t frame;    /* index; never SNAPSHOT_NONE */
    uint32_t function; /* text */
    uint32_t file;     /* text */
    uint32_t line;
};

/* An object that a script can reach, or a block that is a part of one. Its name is its holder's
 * name followed by `step`. */
struct snapshot_object {
    uint64_t address; /* anywhere in its block */
    uint32_t holder;  /* index of an earlier object; SNAPSHOT_NONE for a root */
    uint32_t step; /* text, such as "_G", ".units", "[12]" or " → upvalue hud"; empty for a part */
};
