/* A snapshot's records about scripts and generated code. snapshot.h has the conventions. */
#pragma once

#include <stdint.h>

/* A record of FRAMES has this in `within` if it is a script's line, whose `offset` is no address.
 * Other frames have 0 there. */
enum { SNAPSHOT_IN_SCRIPT = 1 };

/* Describes a frame that is in no module: either a script's file and line, or the name of a
 * function in generated code. */
struct snapshot_label {
    uint32_t frame;    /* index; never SNAPSHOT_NONE */
    uint32_t function; /* text */
    uint32_t file;     /* text */
    uint32_t line;
};

/* An object that a script can reach, or a block that is a part of such an object. The object's name
 * is its holder's name followed by `step`. */
struct snapshot_object {
    uint64_t address; /* anywhere in its block */
    uint32_t holder;  /* index of an earlier object; SNAPSHOT_NONE for a root */
    uint32_t step; /* text, such as "_G", ".units", "[12]" or " → upvalue hud"; empty for a part */
};
