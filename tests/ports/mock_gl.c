/* As much of EGL and OpenGL as the probe needs, for ports that have no driver. */
#include "kit/require.h"

#include <GL/gl.h>
#include <dlfcn.h>

#pragma GCC visibility push(default)
unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context);
void *eglGetProcAddress(const char *name);
#pragma GCC visibility pop

static GLuint bound;

unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context) {
    return display && !draw && !read && context;
}

void *eglGetProcAddress(const char *name) {
    return dlsym(RTLD_DEFAULT, name);
}

void glBindTexture(GLenum target, GLuint texture) {
    MUST(target == GL_TEXTURE_3D);
    bound = texture;
}

void glGetIntegerv(GLenum pname, GLint *params) {
    *params = pname == GL_TEXTURE_BINDING_3D ? (GLint)bound : 4096;
}

/* The last arguments are on the stack on every machine. */
void glTexImage3D(GLenum target, GLint level, GLint internalFormat, GLsizei width, GLsizei height,
                  GLsizei depth, GLint border, GLenum format, GLenum type, const GLvoid *pixels) {
    MUST(target == GL_TEXTURE_3D && !level && internalFormat == GL_RGBA8 && width && height == 3 &&
         depth == 5 && !border && format == GL_RGBA && type == GL_BYTE && *(char *)pixels == 'p');
}
