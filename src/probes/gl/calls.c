#include "gl/calls.h"

#include "gl/contexts.h"
#include "gl/storage.h"

#include <string.h>

#define SIZE_2D WIDTH, HEIGHT
#define SIZE_3D WIDTH, HEIGHT, DEPTH

static void note_swap(const struct call *call) {
    (void)call;
    sumac_mark_present();
}

/* A name with a suffix is listed only if its arguments differ from those of the name without. */
static const struct followed_call calls[] = {
    {"glXGetProcAddress", NULL, {LABEL}},
    {"eglGetProcAddress", NULL, {LABEL}},

    {"glXCreateContext", contexts_note_created, {DISPLAY, UNUSED, SHARE}},
    {"glXCreateContextAttribs", contexts_note_created, {DISPLAY, UNUSED, SHARE}},
    {"glXCreateNewContext", contexts_note_created, {DISPLAY, UNUSED, UNUSED, SHARE}},
    {"glXCreateContextWithConfig", contexts_note_created, {DISPLAY, UNUSED, UNUSED, SHARE}},
    {"eglCreateContext", contexts_note_created, {DISPLAY, UNUSED, SHARE}},
    {"glXMakeCurrent", contexts_note_current_in_glx, {DISPLAY, UNUSED, CONTEXT}},
    {"glXMakeContextCurrent", contexts_note_current_in_glx, {DISPLAY, UNUSED, UNUSED, CONTEXT}},
    {"glXMakeCurrentRead", contexts_note_current_in_glx, {DISPLAY, UNUSED, UNUSED, CONTEXT}},
    {"eglMakeCurrent", contexts_note_current_in_egl, {DISPLAY, UNUSED, UNUSED, CONTEXT}},
    {"eglReleaseThread", contexts_note_current_in_egl, {UNUSED}},
    {"glXDestroyContext", contexts_note_destroyed, {DISPLAY, CONTEXT}},
    {"eglDestroyContext", contexts_note_destroyed, {DISPLAY, CONTEXT}},
    {"XCloseDisplay", contexts_note_destroyed, {DISPLAY}},
    {"eglTerminate", contexts_note_destroyed, {DISPLAY}},
    {"glXSwapBuffers", note_swap, {DISPLAY}},
    {"eglSwapBuffers", note_swap, {DISPLAY}},
    {"eglSwapBuffersWithDamage", note_swap, {DISPLAY}},

    {"glTexImage1D", storage_note_image, {TARGET, LEVEL, FORMAT, WIDTH, UNUSED, UNUSED, TYPE}},
    {"glTexImage2D", storage_note_image, {TARGET, LEVEL, FORMAT, SIZE_2D, UNUSED, UNUSED, TYPE}},
    {"glTexImage3D", storage_note_image, {TARGET, LEVEL, FORMAT, SIZE_3D, UNUSED, UNUSED, TYPE}},
    {"glTexImage2DMultisample", storage_note_image, {TARGET, SAMPLES, FORMAT, SIZE_2D}},
    {"glTexImage3DMultisample", storage_note_image, {TARGET, SAMPLES, FORMAT, SIZE_3D}},
    {"glCompressedTexImage1D", storage_note_image, {TARGET, LEVEL, FORMAT, WIDTH, UNUSED, BYTES}},
    {"glCompressedTexImage2D", storage_note_image, {TARGET, LEVEL, FORMAT, SIZE_2D, UNUSED, BYTES}},
    {"glCompressedTexImage3D", storage_note_image, {TARGET, LEVEL, FORMAT, SIZE_3D, UNUSED, BYTES}},
    {"glCopyTexImage1D", storage_note_image, {TARGET, LEVEL, FORMAT, UNUSED, UNUSED, WIDTH}},
    {"glCopyTexImage2D", storage_note_image, {TARGET, LEVEL, FORMAT, UNUSED, UNUSED, SIZE_2D}},
    {"glTextureImage1DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, WIDTH, UNUSED, UNUSED, TYPE}},
    {"glTextureImage2DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, SIZE_2D, UNUSED, UNUSED, TYPE}},
    {"glTextureImage3DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, SIZE_3D, UNUSED, UNUSED, TYPE}},
    {"glCompressedTextureImage1DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, WIDTH, UNUSED, BYTES}},
    {"glCompressedTextureImage2DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, SIZE_2D, UNUSED, BYTES}},
    {"glCompressedTextureImage3DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, SIZE_3D, UNUSED, BYTES}},
    {"glCopyTextureImage1DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, UNUSED, UNUSED, WIDTH}},
    {"glCopyTextureImage2DEXT",
     storage_note_image,
     {NAME, TARGET, LEVEL, FORMAT, UNUSED, UNUSED, SIZE_2D}},

    {"glTexStorage1D", storage_note_texture, {TARGET, LEVELS, FORMAT, WIDTH}},
    {"glTexStorage2D", storage_note_texture, {TARGET, LEVELS, FORMAT, SIZE_2D}},
    {"glTexStorage3D", storage_note_texture, {TARGET, LEVELS, FORMAT, SIZE_3D}},
    {"glTexStorage2DMultisample", storage_note_texture, {TARGET, SAMPLES, FORMAT, SIZE_2D}},
    {"glTexStorage3DMultisample", storage_note_texture, {TARGET, SAMPLES, FORMAT, SIZE_3D}},
    {"glTextureStorage1D", storage_note_texture, {NAME, LEVELS, FORMAT, WIDTH}},
    {"glTextureStorage2D", storage_note_texture, {NAME, LEVELS, FORMAT, SIZE_2D}},
    {"glTextureStorage3D", storage_note_texture, {NAME, LEVELS, FORMAT, SIZE_3D}},
    {"glTextureStorage2DMultisample", storage_note_texture, {NAME, SAMPLES, FORMAT, SIZE_2D}},
    {"glTextureStorage3DMultisample", storage_note_texture, {NAME, SAMPLES, FORMAT, SIZE_3D}},
    {"glTextureStorage1DEXT", storage_note_texture, {NAME, TARGET, LEVELS, FORMAT, WIDTH}},
    {"glTextureStorage2DEXT", storage_note_texture, {NAME, TARGET, LEVELS, FORMAT, SIZE_2D}},
    {"glTextureStorage3DEXT", storage_note_texture, {NAME, TARGET, LEVELS, FORMAT, SIZE_3D}},
    {"glTextureStorage2DMultisampleEXT",
     storage_note_texture,
     {NAME, TARGET, SAMPLES, FORMAT, SIZE_2D}},
    {"glTextureStorage3DMultisampleEXT",
     storage_note_texture,
     {NAME, TARGET, SAMPLES, FORMAT, SIZE_3D}},

    {"glCreateTextures", storage_note_created_textures, {TARGET, COUNT, NAMES}},
    {"glGenerateMipmap", storage_note_mipmaps, {TARGET}},
    {"glGenerateTextureMipmap", storage_note_mipmaps, {NAME}},
    {"glTexParameteri", storage_note_parameter, {TARGET, PARAMETER, VALUE}},
    {"glTextureParameteri", storage_note_parameter, {NAME, PARAMETER, VALUE}},
    {"glTextureParameteriEXT", storage_note_parameter, {NAME, TARGET, PARAMETER, VALUE}},

    {"glBufferData", storage_note_buffer, {TARGET, BYTES}},
    {"glNamedBufferData", storage_note_buffer, {NAME, BYTES}},
    {"glBufferStorage", storage_note_immutable_buffer, {TARGET, BYTES}},
    {"glNamedBufferStorage", storage_note_immutable_buffer, {NAME, BYTES}},

    {"glRenderbufferStorage", storage_note_renderbuffer, {TARGET, FORMAT, SIZE_2D}},
    {"glRenderbufferStorageMultisample",
     storage_note_renderbuffer,
     {TARGET, SAMPLES, FORMAT, SIZE_2D}},
    {"glNamedRenderbufferStorage", storage_note_renderbuffer, {NAME, FORMAT, SIZE_2D}},
    {"glNamedRenderbufferStorageMultisample",
     storage_note_renderbuffer,
     {NAME, SAMPLES, FORMAT, SIZE_2D}},

    {"glDeleteTextures", storage_note_deleted_textures, {COUNT, NAMES}},
    {"glDeleteBuffers", storage_note_deleted_buffers, {COUNT, NAMES}},
    {"glDeleteRenderbuffers", storage_note_deleted_renderbuffers, {COUNT, NAMES}},
    {"glObjectLabel", storage_note_label, {TARGET, NAME, COUNT, LABEL}},
    {"glLabelObjectEXT", storage_note_label_of_extension, {TARGET, NAME, COUNT, LABEL}},
};

static bool is_suffix(const char *text) {
    static const char suffixes[][6] = {"",    "ARB", "EXT",   "KHR",  "OES",  "NV",
                                       "IMG", "SGI", "APPLE", "SGIX", "ANGLE"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (!strcmp(text, suffixes[i])) return true;
    return false;
}

const struct followed_call *calls_find(const char *name) {
    if (strncmp(name, "gl", 2) != 0 && strncmp(name, "egl", 3) != 0 && *name != 'X') return NULL;
    const struct followed_call *found = NULL;
    for (const struct followed_call *call = calls; call < calls + COUNT_OF(calls); call++) {
        size_t length = strlen(call->name);
        if (strncmp(name, call->name, length) != 0 || !is_suffix(name + length)) continue;
        if (!found || !name[length]) found = call;
    }
    return found;
}
