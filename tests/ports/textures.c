/* Leaks a texture of mock_gl.c's through an import, and another through dlsym. */
#define GL_GLEXT_PROTOTYPES
#include "kit/require.h"

#include <GL/gl.h>
#include <dlfcn.h>
#include <string.h>

unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context);

#define IMAGE(function, width)                                                                     \
    function(GL_TEXTURE_3D, 0, GL_RGBA8, width, 3, 5, 0, GL_RGBA, GL_BYTE, "pixels")

int main(int argc, char **argv) {
    MUST(eglMakeCurrent(&argc, NULL, NULL, argv));
    glBindTexture(GL_TEXTURE_3D, 1);
    IMAGE(glTexImage3D, 2); /* IMPORTED */
    glBindTexture(GL_TEXTURE_3D, 2);
    IMAGE(((PFNGLTEXIMAGE3DPROC)dlsym(RTLD_DEFAULT, "glTexImage3D")), 7); /* LOOKED UP */
    glTexParameterf(GL_TEXTURE_3D, GL_GENERATE_MIPMAP, 1);
    glTextureSubImage3DEXT(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, "pixels");
    MUST(glGetTextureHandleARB(2) == (2ULL << 40 | 5));
    Dl_info next;
    MUST(dladdr(dlsym(RTLD_NEXT, "malloc"), &next) && strstr(next.dli_fname, "libsumac.so"));
    return 0;
}
