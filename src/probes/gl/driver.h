/* The questions that the probe asks a context's driver. A question must never raise an OpenGL
 * error, because the game would see it. Only the thread on which a context is current uses its
 * struct driver. */
#pragma once

#include "gl/calls.h"

struct driver {
    bool is_embedded;     /* it is OpenGL ES */
    bool has_own_mipmaps; /* core profiles and OpenGL ES 2 lack GL_GENERATE_MIPMAP */
    bool has_direct_state, has_sparse_buffers, has_sparse_textures;

    /* A driver may lack any of these. */
    void (*get_integer)(GLenum name, GLint *value);
    GLboolean (*is_object[NAMED_KINDS])(GLuint name);

    /* These are for a driver that has direct state. */
    PFNGLGETNAMEDBUFFERPARAMETERI64VPROC get_of_buffer;
    PFNGLGETNAMEDRENDERBUFFERPARAMETERIVPROC get_of_renderbuffer;
    PFNGLGETTEXTUREPARAMETERIVPROC get_of_texture;
    PFNGLGETTEXTURELEVELPARAMETERIVPROC get_of_level;

    /* This is for a driver that has sparse textures. */
    PFNGLGETINTERNALFORMATIVPROC get_of_format;

    void *limits; /* a tree of the limits that have been asked for */
};

/* Fills in the record of the current context. `made_by` is the function that made the context
 * current, and `finder_name` is the name of that library's GetProcAddress. */
void driver_open(struct driver *driver, const void *made_by, const char *finder_name);
void driver_close(struct driver *driver);

/* These call glGetIntegerv, and return 0 if the driver cannot be asked. `name` must be valid in
 * this context. driver_limit caches its answer, since each question makes the game wait for a
 * driver that has a thread of its own. */
GLint driver_integer(const struct driver *driver, GLenum name);
uint32_t driver_limit(struct driver *driver, GLenum name);

/* Whether `name` is an object of this kind. It is assumed to be if the driver cannot be asked. */
bool driver_has_object(const struct driver *driver, enum object_kind kind, GLuint name);
