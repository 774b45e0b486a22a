/* Makes OpenGL objects of known sizes, with no window. A comment "keeps KIND BYTES [LABEL]" is on
 * the line to which each object that outlives the program must be traced. The argument chooses
 * OpenGL or OpenGL ES. */
#define GL_GLEXT_PROTOTYPES
#define EGL_NO_X11
#include "kit/require.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#define FOUND(name) ((__typeof__(&(name)))eglGetProcAddress(#name))

/* As some loaders have it: a variable with the name of a function that the probe follows. */
__attribute__((visibility("default"))) int glTextureStorage1DOES = 7;

static EGLDisplay display;
static const char zeros[4096];

static EGLContext make_context(EGLContext shared) {
    const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, shared, attributes);
    MUST(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    return context;
}

static GLuint texture(GLenum target) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    return name;
}

static GLuint buffer(GLenum target) {
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(target, name);
    return name;
}

static GLuint renderbuffer(void) {
    GLuint name;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    return name;
}

#define IMAGE(target, level, size)                                                                 \
    glTexImage2D(target, level, GL_RGBA, size, size, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL)

#define STORE(size) glBufferData(GL_ARRAY_BUFFER, size, NULL, GL_STATIC_DRAW)

static void make_textures(void) {
    const GLenum flat = GL_TEXTURE_2D, array = GL_TEXTURE_2D_ARRAY, cube = GL_TEXTURE_CUBE_MAP;
    glObjectLabel(GL_TEXTURE, texture(flat), -1, "grass");
    IMAGE(flat, 0, 64); /* keeps texture 16384 grass */
    texture(flat);
    IMAGE(flat, 0, 4); /* keeps texture 84 */
    glGenerateMipmap(flat);
    texture(flat);
    IMAGE(flat, 0, 8); /* keeps texture 320 */
    IMAGE(flat, 1, 4);
    texture(flat);
    IMAGE(flat, 0, 128);
    IMAGE(flat, 0, 16); /* keeps texture 1024 */
    texture(cube);
    IMAGE(GL_TEXTURE_CUBE_MAP_POSITIVE_X, 0, 8); /* keeps texture 1536 */
    for (GLenum face = 1; face < 6; face++) IMAGE(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, 8);
    texture(cube);
    glTexStorage2D(cube, 2, GL_RG8, 4, 4); /* keeps texture 240 */
    texture(array);
    glTexStorage3D(array, 2, GL_RGBA16F, 4, 4, 3); /* keeps texture 480 */
    texture(GL_TEXTURE_3D);
    glTexStorage3D(GL_TEXTURE_3D, 3, GL_R8, 4, 4, 4); /* keeps texture 73 */
    texture(flat);
    glTexStorage2D(flat, 3, GL_COMPRESSED_RGB8_ETC2, 10, 10); /* keeps texture 112 */
    texture(flat);
    const GLenum etc = GL_COMPRESSED_RGBA8_ETC2_EAC, sampled = GL_TEXTURE_2D_MULTISAMPLE;
    glCompressedTexImage2D(flat, 0, etc, 16, 16, 0, 256, zeros); /* keeps texture 256 */
    texture(sampled);
    glTexStorage2DMultisample(sampled, 4, GL_RGBA8, 8, 8, 1); /* keeps texture 1024 */
}

static void make_others(void) {
    GLuint name = buffer(GL_ARRAY_BUFFER);
    glBufferData(GL_ARRAY_BUFFER, 9000, NULL, GL_STREAM_DRAW);
    glBufferData(GL_ARRAY_BUFFER, 1000, NULL, GL_STREAM_DRAW); /* keeps buffer 1000 mesh */
    glObjectLabel(GL_BUFFER, name, 4, "meshes");
    buffer(GL_UNIFORM_BUFFER);
    glBufferData(GL_UNIFORM_BUFFER, 48, zeros, GL_STATIC_DRAW); /* keeps buffer 48 */
    const GLenum target = GL_RENDERBUFFER;
    renderbuffer();
    glRenderbufferStorage(target, GL_DEPTH24_STENCIL8, 10, 10); /* keeps renderbuffer 400 */
    renderbuffer();
    glRenderbufferStorageMultisample(target, 4, GL_RGBA8, 5, 5); /* keeps renderbuffer 400 */
}

static void make_and_delete(void) {
    GLuint names[] = {texture(GL_TEXTURE_2D), buffer(GL_ARRAY_BUFFER), renderbuffer()};
    IMAGE(GL_TEXTURE_2D, 0, 32);
    glBufferData(GL_ARRAY_BUFFER, 5000, NULL, GL_STREAM_DRAW);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 30, 30);
    glDeleteTextures(1, &names[0]);
    glDeleteBuffers(1, &names[1]);
    glDeleteRenderbuffers(1, &names[2]);
}

/* A deleted object lasts while a container that is not bound holds it. */
static void delete_what_is_held(void) {
    GLuint array, framebuffer;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    GLuint name = buffer(GL_ARRAY_BUFFER);
    STORE(600); /* keeps buffer 600 deleted, but held by vertex array 1 */
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, NULL);
    glBindVertexArray(0);
    glDeleteBuffers(1, &name);

    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glObjectLabel(GL_TEXTURE, name = texture(GL_TEXTURE_2D), -1, "sky");
    IMAGE(GL_TEXTURE_2D, 0, 7); /* keeps texture 196 deleted, but held by framebuffer 1: sky */
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glDeleteTextures(1, &name);
}

static EGLImage replace_by_image(GLuint name) {
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    EGLImage image = eglCreateImage(display, eglGetCurrentContext(), EGL_GL_TEXTURE_2D,
                                    (EGLClientBuffer)(uintptr_t)name, NULL);
    MUST(image);
    glDeleteTextures(1, &name);
    return image;
}

/* An EGL image holds the texture that it was made from, and so does a texture that imports it. */
static void share_through_images(void) {
    const GLenum flat = GL_TEXTURE_2D;
    GLuint name = texture(flat);
    IMAGE(flat, 0, 9); /* keeps texture 324 deleted, but held by an EGL image */
    replace_by_image(name);
    for (int is_replaced = 0; is_replaced <= 1; is_replaced++) {
        name = texture(flat);
        IMAGE(flat, 0, 11); /* keeps texture 484 deleted, but held by texture 500 */
        EGLImage image = replace_by_image(name);
        glBindTexture(flat, 500 + (GLuint)is_replaced);
        IMAGE(flat, 0, 12);
        ((void (*)(GLenum, void *))eglGetProcAddress("glEGLImageTargetTexture2DOES"))(flat, image);
        MUST(eglDestroyImage(display, image));
    }
    IMAGE(flat, 0, 13); /* keeps texture 676 */
}

/* The game still gets its errors, and what failed takes no memory. */
static void make_errors(void) {
    texture(GL_TEXTURE_2D);
    IMAGE(GL_TEXTURE_2D, 0, 1 << 20);
    MUST(glGetError() == GL_INVALID_VALUE);
    glTexStorage2D(GL_TEXTURE_2D, 9, GL_RGBA8, 4, 4);
    MUST(glGetError() == GL_INVALID_OPERATION);
    buffer(GL_ARRAY_BUFFER);
    glBufferData(GL_ARRAY_BUFFER, -1, NULL, GL_STREAM_DRAW);
    MUST(glGetError() == GL_INVALID_VALUE);
}

/* The driver reads none of these pointers. */
static void pass_unread_pointers(bool is_desktop) {
    void *nowhere = (void *)1;
    GLuint name = buffer(GL_ARRAY_BUFFER);
    glBufferData(GL_ARRAY_BUFFER, 321, NULL, GL_STREAM_DRAW); /* keeps buffer 321 */
    glObjectLabel(GL_BUFFER, name, -1, "removed");
    glObjectLabel(GL_BUFFER, name, 0, nowhere);
    glDeleteBuffers(0, nowhere);
    MUST(glGetError() == GL_NO_ERROR);
    glObjectLabel(GL_BUFFER, name + 1000, -1, nowhere);
    glDeleteBuffers(-1, nowhere);
    MUST(glGetError() == GL_INVALID_VALUE);
    glObjectLabel(GL_BUFFER_OBJECT_EXT, name + 1000, 5, nowhere);
    if (is_desktop) FOUND(glCreateTextures)(GL_ARRAY_BUFFER, 1, nowhere);
    MUST(glGetError() != GL_NO_ERROR);
}

static void make_in_other_forms(void) {
    GLuint name;
    FOUND(glCreateTextures)(GL_TEXTURE_CUBE_MAP, 1, &name);
    FOUND(glTextureStorage2D)(name, 1, GL_R32F, 2, 2); /* desktop keeps texture 96 */
    name = texture(GL_TEXTURE_3D);
    FOUND(glTextureStorage3D)(name, 2, GL_R8, 2, 2, 2); /* desktop keeps texture 9 */
    FOUND(glCreateBuffers)(1, &name);
    FOUND(glNamedBufferStorage)(name, 777, NULL, 0); /* desktop keeps buffer 777 */
    FOUND(glCreateRenderbuffers)(1, &name);
    FOUND(glNamedRenderbufferStorage)(name, GL_R8, 9, 9); /* desktop keeps renderbuffer 81 */
    glGenTextures(1, &name);
    PFNGLTEXTURESTORAGE2DEXTPROC store = FOUND(glTextureStorage2DEXT);
    store(name, GL_TEXTURE_2D, 1, GL_RG16, 3, 3); /* desktop keeps texture 36 */
    buffer(GL_ARRAY_BUFFER);
    FOUND(glBufferDataARB)(GL_ARRAY_BUFFER, 55, 0, GL_STATIC_DRAW); /* desktop keeps buffer 55 */
    IMAGE(GL_PROXY_TEXTURE_2D, 0, 512);
    texture(GL_TEXTURE_2D);
    glTexParameterf(GL_TEXTURE_2D, GL_GENERATE_MIPMAP,
                    1);         /* a float, in a lazy import's first call */
    IMAGE(GL_TEXTURE_2D, 0, 2); /* desktop keeps texture 20 */
    FOUND(glCreateBuffers)(1, &name);
    FOUND(glNamedBufferData)(name, PTRDIFF_MAX, NULL, GL_STATIC_DRAW);
    MUST(glGetError() == GL_OUT_OF_MEMORY);
}

/* Names start again in a context that shares nothing. */
static void *use_other_contexts(void *first) {
    MUST(eglBindAPI(first ? EGL_OPENGL_API : EGL_OPENGL_ES_API));
    EGLContext alone = make_context(EGL_NO_CONTEXT);
    texture(GL_TEXTURE_2D);
    IMAGE(GL_TEXTURE_2D, 0, 100);
    EGLContext owner = make_context(EGL_NO_CONTEXT);
    MUST(eglDestroyContext(display, alone));
    texture(GL_TEXTURE_2D);
    IMAGE(GL_TEXTURE_2D, 0, 3); /* keeps texture 36 */
    GLuint doomed = texture(GL_TEXTURE_2D);
    IMAGE(GL_TEXTURE_2D, 0, 5);
    make_context(owner);
    MUST(eglDestroyContext(display, owner));
    glDeleteTextures(1, &doomed);
    MUST(eglReleaseThread());
    return NULL;
}

static void look_up_names(void) {
    MUST(dlsym(RTLD_DEFAULT, "glTextureStorage1DOES") == &glTextureStorage1DOES);
    MUST(!dlsym(RTLD_DEFAULT, "glBufferDataSGIX") && dlerror());
    /* libsumac comes straight after the program, and before the probe. */
    Dl_info next;
    MUST(dladdr(dlsym(RTLD_NEXT, "malloc"), &next) && strstr(next.dli_fname, "libsumac.so"));
}

int main(int argc, char **argv) {
    bool is_desktop = argc > 1 && !strcmp(argv[1], "desktop");
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    MUST(eglInitialize(display, NULL, NULL));
    MUST(eglBindAPI(is_desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API));
    EGLContext context = make_context(EGL_NO_CONTEXT);
    look_up_names();
    make_textures();
    make_others();
    make_and_delete();
    delete_what_is_held();
    share_through_images();
    if (is_desktop) make_in_other_forms();
    MUST(glGetError() == GL_NO_ERROR);
    make_errors();
    pass_unread_pointers(is_desktop);
    pthread_t loader;
    MUST(!pthread_create(&loader, NULL, use_other_contexts, is_desktop ? context : NULL));
    MUST(!pthread_join(loader, NULL));
    return 0;
}
