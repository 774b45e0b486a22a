/* The calls of OpenGL, GLX and EGL that the probe follows, and what their arguments mean.
 *
 * The probe counts textures, buffers and renderbuffers, in OpenGL and OpenGL ES, including the
 * direct-state and extension forms of each call. It does not count a window's own buffers, or
 * shaders. imports.h and dlsym.c lead the game's calls to a hook (hooks.h). The hook makes the
 * call, sorts its arguments into a struct call, and passes that to the call's `note` function in
 * bindings.h, storage.h, sparse.h or contexts.h. Those update the records in objects.h. */
#pragma once

#include "common/support.h"

#include <GL/gl.h>

/* The contexts of a share group share their textures, buffers and renderbuffers. Framebuffers,
 * vertex arrays and transform feedback objects are containers, which each context has for
 * itself. */
enum object_kind {
    TEXTURE,
    BUFFER,
    RENDERBUFFER,
    FRAMEBUFFER,
    VERTEX_ARRAY,
    TRANSFORM_FEEDBACK,
    NAMED_KINDS,
    BINDINGS = NAMED_KINDS, /* a context's binding points, which hold objects as a container does */
    EGL_IMAGES,             /* a display's images, which hold their source objects */
    NO_OBJECT               /* for a call that needs no current context */
};

/* What an argument of a call means. */
enum argument {
    UNUSED,
    TARGET,    /* a binding point, or a kind of object */
    NAME,      /* the name of the object that the call is about */
    CONTAINER, /* the name of the container, in a direct-state call */
    SOURCE,    /* the name of the object whose storage a texture uses */
    UNIT,      /* a texture unit, counted from GL_TEXTURE0 */
    INDEX,     /* of a binding point, or of the first of several */
    ATTACHMENT,
    HANDLE, /* a bindless texture's handle; only the lower half in a 32-bit program */
    LEVEL,
    LEVELS,
    FORMAT, /* the internal format */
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
    FLOAT_VALUE, /* the bits of a float */
    FLOAT_VALUES,
    DISPLAY,
    CONTEXT,
    IMAGE, /* an EGL image */
    SHARE, /* the context whose objects a new one shares */
    RESULT,
    ARGUMENTS
};

/* One call that the game has made, with its arguments sorted by meaning. */
struct call {
    const void *function;    /* the driver's function that was called */
    struct context *context; /* the current context, unless `kind` is NO_OBJECT */
    enum object_kind kind;   /* of the object that the call is about */
    GLenum point;            /* the binding point that the call's name implies, or 0 */
    uint64_t given;          /* a bit for each enum argument that the call has */
    uintptr_t values[ARGUMENTS];
};

static inline bool call_has(const struct call *call, enum argument argument) {
    return call->given >> argument & 1;
}

/* Reads a 32-bit argument, ignoring the undefined upper half of its register. Returns `otherwise`
 * if the call has no such argument. */
static inline int32_t call_int(const struct call *call, enum argument argument, int32_t otherwise) {
    return call_has(call, argument) ? (int32_t)call->values[argument] : otherwise;
}

static inline GLenum call_enum(const struct call *call, enum argument argument) {
    return (GLenum)call->values[argument];
}

/* Every followed call takes at most this many integers and pointers, and perhaps a float after
 * them. */
enum { MOST_ARGUMENTS = 12 };

struct followed_call {
    const char *name;
    /* Runs after the call. It is NULL for a GetProcAddress, whose LABEL is the name to look up. */
    void (*note)(const struct call *call);
    enum object_kind kind;
    uint8_t arguments[MOST_ARGUMENTS]; /* enum argument */
    GLenum point;
};

/* Returns the followed call with this name, which may have a vendor's suffix, or NULL. */
const struct followed_call *calls_find(const char *name);
