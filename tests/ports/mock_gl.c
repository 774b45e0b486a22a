/* As much of EGL and OpenGL as the probe needs, for ports that have no driver. */
#define GL_GLEXT_PROTOTYPES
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

/* These have a float, the most arguments, and a result of 64 bits. */
void glTexParameterf(GLenum target, GLenum pname, GLfloat param) {
    MUST(target == GL_TEXTURE_3D && pname == GL_GENERATE_MIPMAP && param == 1);
}

void glTextureSubImage3DEXT(GLuint texture, GLenum target, GLint level, GLint xoffset,
                            GLint yoffset, GLint zoffset, GLsizei width, GLsizei height,
                            GLsizei depth, GLenum format, GLenum type, const void *pixels) {
    MUST(texture == 1 && target == 2 && level == 3 && xoffset == 4 && yoffset == 5 &&
         zoffset == 6 && width == 7 && height == 8 && depth == 9 && format == 10 && type == 11 &&
         *(char *)pixels == 'p');
}

GLuint64 glGetTextureHandleARB(GLuint texture) {
    return (GLuint64)texture << 40 | 5;
}
