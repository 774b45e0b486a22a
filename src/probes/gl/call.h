/* One call that the game has made, with its arguments sorted by meaning. */
#pragma once

#include "common/support.h"

#include <GL/gl.h>

enum argument {
    UNUSED,
    TARGET, /* a binding point, or a kind of object */
    NAME,   /* of the object, in a direct-state call */
    LEVEL,
    LEVELS,
    FORMAT, /* the internal one */
    TYPE,   /* of the pixels that are given */
    WIDTH,
    HEIGHT,
    DEPTH,
    SAMPLES,
    BYTES,
    COUNT, /* of NAMES, or of the characters of LABEL */
    NAMES,
    LABEL,
    PARAMETER,
    VALUE,
    DISPLAY,
    CONTEXT,
    SHARE, /* the context whose objects a new one shares */
    RESULT,
    ARGUMENTS
};

struct call {
    const void *function; /* the one that was called */
    uint32_t given;       /* a bit for each argument that it has */
    uintptr_t values[ARGUMENTS];
};

static inline bool call_has(const struct call *call, enum argument argument) {
    return call->given >> argument & 1;
}

/* For an argument of 32 bits, above which a register holds anything. */
static inline int32_t call_int(const struct call *call, enum argument argument, int32_t otherwise) {
    return call_has(call, argument) ? (int32_t)call->values[argument] : otherwise;
}

static inline GLenum call_enum(const struct call *call, enum argument argument) {
    return (GLenum)call->values[argument];
}
