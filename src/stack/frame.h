/* A frame of a captured stack, as the walks and the depot hand it to each other. */
#pragma once

#include "stack/dwarf/rule.h"
#include "stack/hash.h"
#include "stack/stack.h"

/* Sumac's own frames between a capture and the game are never more than this. */
enum { MOST_OWN_FRAMES = 32 };

struct frame {
    struct stack_position at;
    /* While a walk is finding frames, this is the hash of this frame alone. Once the frames are put
     * in order, outermost first, it is the hash of the stack from this frame outwards. */
    uint64_t hash;
    union {
        struct rule rule;         /* in a frame just found */
        struct {                  /* in a frame of the previous stack */
            struct check *checks; /* the innermost check that confirms its callers */
            bool needs_fp;        /* whether finding its callers depends on at.fp */
        };
    };
};

/* The hash of one frame alone, among frames that have been put in order. */
static inline uint64_t frame_own_hash(const struct frame *frames, size_t index) {
    return frames[index].hash - hash_push(index ? frames[index - 1].hash : 0, 0);
}
