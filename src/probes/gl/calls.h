/* The calls of OpenGL, GLX and EGL that the probe follows, and what their arguments mean. */
#pragma once

#include "gl/call.h"

/* Every one takes only integers and pointers, and at most this many. */
enum { MOST_ARGUMENTS = 11 };

struct followed_call {
    const char *name;
    /* Runs after the call. NULL for one that looks a function up by its LABEL. */
    void (*note)(const struct call *call);
    uint8_t arguments[MOST_ARGUMENTS]; /* enum argument */
};

/* The call of this name, which may have a vendor's suffix; or NULL. */
const struct followed_call *calls_find(const char *name);
