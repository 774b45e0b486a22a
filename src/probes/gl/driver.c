#include "gl/driver.h"

#include "common/lookup.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct limit {
    struct key key;
    uint32_t value;
};

/* Every extension that matters here needs OpenGL 3, which is also the first version that has
 * glGetStringi. */
static void read_features(struct driver *driver, const char *version,
                          PFNGLGETSTRINGIPROC get_string_at) {
    const char *number = version + strcspn(version, "0123456789");
    driver->is_embedded = strstr(version, "OpenGL ES");
    driver->has_own_mipmaps = strverscmp(number, driver->is_embedded ? "2" : "3.1") < 0;
    if (!get_string_at || strverscmp(number, "3") < 0) return;
    if (!driver->is_embedded && strverscmp(number, "3.2") >= 0)
        driver->has_own_mipmaps =
            driver_integer(driver, GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_COMPATIBILITY_PROFILE_BIT;
    for (GLint i = driver_integer(driver, GL_NUM_EXTENSIONS); i-- > 0;) {
        const char *name = (const char *)get_string_at(GL_EXTENSIONS, (GLuint)i) ?: "";
        driver->has_own_mipmaps |= !strcmp(name, "GL_ARB_compatibility");
        driver->has_direct_state |= !strcmp(name, "GL_ARB_direct_state_access");
        driver->has_sparse_buffers |= !strcmp(name, "GL_ARB_sparse_buffer");
        driver->has_sparse_textures |=
            !strcmp(name, "GL_ARB_sparse_texture") || !strcmp(name, "GL_EXT_sparse_texture");
    }
}

void driver_open(struct driver *driver, const void *made_by, const char *finder_name) {
    static const char *const tests[] = {
        [TEXTURE] = "glIsTexture",           [BUFFER] = "glIsBuffer",
        [RENDERBUFFER] = "glIsRenderbuffer", [FRAMEBUFFER] = "glIsFramebuffer",
        [VERTEX_ARRAY] = "glIsVertexArray",  [TRANSFORM_FEEDBACK] = "glIsTransformFeedback"};
    void *(*finder)(const char *) =
        lookup_near(finder_name, made_by) ?: lookup_next(finder_name, NULL);
    if (!finder) return;
    sumac_begin_internal();
    /* Before EGL 1.5, only extensions are sure to be found by eglGetProcAddress. */
#define FIND(name) (finder(name) ?: lookup_next(name, made_by))
    driver->get_integer = FIND("glGetIntegerv");
    for (size_t kind = 0; kind < NAMED_KINDS; kind++) driver->is_object[kind] = FIND(tests[kind]);
    const char *(*get_string)(GLenum name) = FIND("glGetString");
    const char *version = (get_string ? get_string(GL_VERSION) : NULL) ?: "";
    read_features(driver, version, FIND("glGetStringi"));
    if (driver->has_sparse_textures) driver->get_of_format = FIND("glGetInternalformativ");
    if (driver->has_direct_state) {
        driver->get_of_buffer = FIND("glGetNamedBufferParameteri64v");
        driver->get_of_renderbuffer = FIND("glGetNamedRenderbufferParameteriv");
        driver->get_of_texture = FIND("glGetTextureParameteriv");
        driver->get_of_level = FIND("glGetTextureLevelParameteriv");
    }
    sumac_end_internal();
}

void driver_close(struct driver *driver) {
    tdestroy(driver->limits, free);
}

GLint driver_integer(const struct driver *driver, GLenum name) {
    GLint value = 0;
    if (driver->get_integer) driver->get_integer(name, &value);
    return value;
}

uint32_t driver_limit(struct driver *driver, GLenum name) {
    struct limit *limit = tree_obtain(&driver->limits, (struct key){0, name}, sizeof *limit);
    if (!limit) return 0;
    if (!limit->value) limit->value = (uint32_t)driver_integer(driver, name);
    return limit->value;
}

bool driver_has_object(const struct driver *driver, enum object_kind kind, GLuint name) {
    return !driver->is_object[kind] || driver->is_object[kind](name);
}
