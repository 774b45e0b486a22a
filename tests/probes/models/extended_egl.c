/* EGL, with the extensions that software drivers lack: sparse storage and bindless textures. Sparse
 * storage is really dense, and commitment and residency do nothing. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <dlfcn.h>
#include <string.h>

enum { BUFFER_PAGE = 1 << 16, TEXTURE_PAGE = 128, LARGEST_TEXTURE = 1 << 14 };

static const char *const extensions[] = {"GL_ARB_sparse_buffer", "GL_ARB_sparse_texture",
                                         "GL_ARB_bindless_texture"};
enum { ADDED = sizeof extensions / sizeof *extensions };

static void *find_real(const char *name) {
    static void *(*find)(const char *);
    if (!find) find = dlsym(RTLD_NEXT, "eglGetProcAddress");
    return find(name);
}
#define REAL(name) ((__typeof__(&(name)))find_real(#name))

static void get_integer(GLenum name, GLint *value) {
    if (name == GL_SPARSE_BUFFER_PAGE_SIZE_ARB)
        *value = BUFFER_PAGE;
    else if (name == GL_MAX_SPARSE_TEXTURE_SIZE_ARB)
        *value = LARGEST_TEXTURE;
    else
        REAL(glGetIntegerv)(name, value);
    if (name == GL_NUM_EXTENSIONS) *value += ADDED;
}

static const GLubyte *get_string(GLenum name, GLuint index) {
    return index < ADDED ? (GLubyte *)extensions[index] : REAL(glGetStringi)(name, index - ADDED);
}

static void store_buffer(GLuint buffer, GLsizeiptr size, const void *data, GLbitfield flags) {
    REAL(glNamedBufferStorage)(buffer, size, data, flags & ~GL_SPARSE_STORAGE_BIT_ARB);
}

static void set_of_texture(GLuint texture, GLenum name, GLint value) {
    if (name != GL_TEXTURE_SPARSE_ARB) REAL(glTextureParameteri)(texture, name, value);
}

/* The textures are square, and their sides are powers of 2. */
static void get_of_texture(GLuint texture, GLenum name, GLint *value) {
    if (name != GL_NUM_SPARSE_LEVELS_ARB)
        return REAL(glGetTextureParameteriv)(texture, name, value);
    REAL(glGetTextureLevelParameteriv)(texture, 0, GL_TEXTURE_WIDTH, value);
    *value = __builtin_ctz((unsigned)*value / TEXTURE_PAGE) + 1;
}

static void get_of_format(GLenum target, GLenum format, GLenum name, GLsizei count, GLint *values) {
    (void)target, (void)format, (void)count;
    *values = name == GL_VIRTUAL_PAGE_SIZE_Z_ARB ? 1 : TEXTURE_PAGE;
}

static GLuint64 get_handle(void) {
    static GLuint64 last = 1ULL << 40;
    return ++last;
}

static void do_nothing(void) {}

#pragma GCC visibility push(default)
unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context);
void *eglGetProcAddress(const char *name);
#pragma GCC visibility pop

unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context) {
    return REAL(eglMakeCurrent)(display, draw, read, context);
}

void *eglGetProcAddress(const char *name) {
    static const struct {
        const char *name;
        void *function;
    } own[] = {{"eglMakeCurrent", eglMakeCurrent},
               {"glGetIntegerv", get_integer},
               {"glGetStringi", get_string},
               {"glNamedBufferStorage", store_buffer},
               {"glTextureParameteri", set_of_texture},
               {"glGetTextureParameteriv", get_of_texture},
               {"glGetInternalformativ", get_of_format},
               {"glGetTextureHandleARB", get_handle}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strcmp(name, own[i].name)) return own[i].function;
    return strstr(name, "PageCommitment") || strstr(name, "Resident") ? do_nothing
                                                                      : find_real(name);
}
