/* The calls of OpenGL, GLX and EGL that the probe follows, and what their arguments mean. */
#pragma once

#include "common/support.h"
#include <GL/gl.h>

/* The contexts of a group share the first three kinds of object. The next three are containers,
 * which each context has for itself. */
enum object_kind {
    TEXTURE,
    BUFFER,
    RENDERBUFFER,
    FRAMEBUFFER,
    VERTEX_ARRAY,
    TRANSFORM_FEEDBACK,
    NAMED_KINDS,
    BINDINGS = NAMED_KINDS, /* a context's binding points, which hold objects as a container does */
    EGL_IMAGES,             /* a display's, which hold the objects that they were made from */
    NO_OBJECT               /* for a call that needs no current context */
};

enum argument {
    UNUSED,
    TARGET,    /* a binding point, or a kind of object */
    NAME,      /* of the object */
    CONTAINER, /* the name of the container, in a direct-state call */
    SOURCE,    /* the name of the object whose storage a texture uses */
    UNIT,      /* a texture unit, counted from GL_TEXTURE0 */
    INDEX,     /* of a binding point, or of the first of several */
    ATTACHMENT,
    HANDLE, /* of a bindless texture. A 32-bit program's call gives its lower half */
    LEVEL,
    LEVELS,
    FORMAT, /* the internal one */
    TYPE,   /* of the pixels that are given */
    X_OFFSET,
    Y_OFFSET,
    Z_OFFSET,
    WIDTH,
    HEIGHT,
    DEPTH,
    SAMPLES,
    OFFSET,
    BYTES,
    FLAGS,
    COMMIT,
    COUNT, /* of NAMES, or of the characters of LABEL */
    NAMES,
    LABEL,
    PARAMETER,
    VALUE,
    VALUES,
    FLOAT_VALUE, /* its bits */
    FLOAT_VALUES,
    DISPLAY,
    CONTEXT,
    IMAGE, /* an EGL image */
    SHARE, /* the context whose objects a new one shares */
    RESULT,
    ARGUMENTS
};

struct call {
    const void *function;    /* the one that was called */
    struct context *context; /* the current one, unless the kind is NO_OBJECT */
    enum object_kind kind;   /* of the object that the call is about */
    GLenum point;            /* the binding point that the call's name implies, or 0 */
    uint64_t given;          /* a bit for each argument that it has */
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

/* Every one takes at most this many integers and pointers, and perhaps a float after them. */
enum { MOST_ARGUMENTS = 12 };

struct followed_call {
    const char *name;
    /* Runs after the call. NULL for one that looks a function up by its LABEL. */
    void (*note)(const struct call *call);
    enum object_kind kind;
    uint8_t arguments[MOST_ARGUMENTS]; /* enum argument */
    GLenum point;
};

/* The call of this name, which may have a vendor's suffix; or NULL. */
const struct followed_call *calls_find(const char *name);
