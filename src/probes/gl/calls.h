/* The calls of OpenGL, GLX and EGL that the probe follows, and what their arguments mean. */
#pragma once

#include "gl/call.h"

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
