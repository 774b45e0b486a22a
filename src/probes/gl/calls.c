#include "gl/calls.h"

#include "gl/bindings.h"
#include "gl/contexts.h"
#include "gl/sparse.h"
#include "gl/storage.h"

#include <string.h>

#define SIZE_2D WIDTH, HEIGHT
#define SIZE_3D WIDTH, HEIGHT, DEPTH
#define REGION X_OFFSET, Y_OFFSET, Z_OFFSET, SIZE_3D
#define PIXELS UNUSED, UNUSED, TYPE /* the border, the format and the type */
#define COMPRESSED UNUSED, BYTES    /* the border and the size */

/* clang-format off */
#define CALL(name, note, kind, ...) {name, note, kind, {__VA_ARGS__}, 0}
#define CALL_AT(point, name, note, kind, ...) {name, note, kind, {__VA_ARGS__}, point}
#define WINDOW_CALL(name, note, ...) CALL(name, note, NO_OBJECT, __VA_ARGS__)

/* A call about a texture has up to four forms, which differ in how they name the texture. */
#define TEXTURE_CALLS(before, after, note, ...)                                                    \
    CALL("gl" before "Tex" after, note, TEXTURE, TARGET, __VA_ARGS__),                             \
    CALL("gl" before "Texture" after, note, TEXTURE, NAME, __VA_ARGS__),                           \
    CALL("gl" before "Texture" after "EXT", note, TEXTURE, NAME, TARGET, __VA_ARGS__),             \
    CALL("gl" before "MultiTex" after "EXT", note, TEXTURE, UNIT, TARGET, __VA_ARGS__)
#define DIMENSIONS(before, after, note, ...)                                                       \
    TEXTURE_CALLS(before, after "1D", note, __VA_ARGS__),                                          \
    TEXTURE_CALLS(before, after "2D", note, __VA_ARGS__),                                          \
    TEXTURE_CALLS(before, after "3D", note, __VA_ARGS__)

/* Calls about other objects have two forms: through a binding point, and by name. */
#define NAMED_CALLS(name, note, kind, ...)                                                         \
    CALL("gl" name, note, kind, TARGET, __VA_ARGS__),                                              \
    CALL("glNamed" name, note, kind, NAME, __VA_ARGS__)
#define ATTACH_CALLS(name, kind, ...)                                                              \
    CALL("glFramebuffer" name, bindings_note_attachment, kind, TARGET, ATTACHMENT, __VA_ARGS__),   \
    CALL("glNamedFramebuffer" name, bindings_note_attachment, kind, CONTAINER, ATTACHMENT,         \
         __VA_ARGS__)
#define ARRAY_CALLS(point, name)                                                                   \
    CALL_AT(point, "gl" name "Pointer", bindings_note_array, BUFFER, UNUSED),                      \
    CALL_AT(point, "glVertexArray" name "OffsetEXT", bindings_note_array, BUFFER, CONTAINER, NAME)
#define ATTRIBUTE_CALLS(name)                                                                      \
    CALL_AT(GL_VERTEX_BINDING_BUFFER, "gl" name "Pointer", bindings_note_array, BUFFER, INDEX),    \
    CALL_AT(GL_VERTEX_BINDING_BUFFER, "glVertexArray" name "OffsetEXT", bindings_note_array,       \
            BUFFER, CONTAINER, NAME, INDEX)
/* clang-format on */

/* OpenGL ES 1 has this constant, and the desktop's headers do not. */
enum { GL_POINT_SIZE_ARRAY = 0x8b9c };

static void note_swap(const struct call *call) {
    (void)call;
    sumac_mark_present();
}

/* A name with a vendor's suffix is listed only if its arguments differ from those of the plain
 * name. A test checks this list against Khronos's registry. */
static const struct followed_call calls[] = {
    WINDOW_CALL("glXGetProcAddress", NULL, LABEL),
    WINDOW_CALL("eglGetProcAddress", NULL, LABEL),

    WINDOW_CALL("glXCreateContext", contexts_note_created, DISPLAY, UNUSED, SHARE),
    WINDOW_CALL("glXCreateContextAttribs", contexts_note_created, DISPLAY, UNUSED, SHARE),
    WINDOW_CALL("glXCreateNewContext", contexts_note_created, DISPLAY, UNUSED, UNUSED, SHARE),
    WINDOW_CALL("glXCreateContextWithConfig", contexts_note_created, DISPLAY, UNUSED, UNUSED,
                SHARE),
    WINDOW_CALL("eglCreateContext", contexts_note_created, DISPLAY, UNUSED, SHARE),
    WINDOW_CALL("glXMakeCurrent", contexts_note_current_in_glx, DISPLAY, UNUSED, CONTEXT),
    WINDOW_CALL("glXMakeContextCurrent", contexts_note_current_in_glx, DISPLAY, UNUSED, UNUSED,
                CONTEXT),
    WINDOW_CALL("glXMakeCurrentRead", contexts_note_current_in_glx, DISPLAY, UNUSED, UNUSED,
                CONTEXT),
    WINDOW_CALL("eglMakeCurrent", contexts_note_current_in_egl, DISPLAY, UNUSED, UNUSED, CONTEXT),
    WINDOW_CALL("eglReleaseThread", contexts_note_current_in_egl, UNUSED),
    WINDOW_CALL("glXDestroyContext", contexts_note_destroyed, DISPLAY, CONTEXT),
    WINDOW_CALL("eglDestroyContext", contexts_note_destroyed, DISPLAY, CONTEXT),
    WINDOW_CALL("XCloseDisplay", contexts_note_destroyed, DISPLAY),
    WINDOW_CALL("eglTerminate", contexts_note_destroyed, DISPLAY),
    WINDOW_CALL("eglCreateImage", contexts_note_image_created, DISPLAY, CONTEXT, TARGET, NAME),
    WINDOW_CALL("eglDestroyImage", contexts_note_image_destroyed, DISPLAY, IMAGE),
    WINDOW_CALL("glXSwapBuffers", note_swap, DISPLAY),
    WINDOW_CALL("eglSwapBuffers", note_swap, DISPLAY),
    WINDOW_CALL("eglSwapBuffersWithDamage", note_swap, DISPLAY),

    TEXTURE_CALLS("", "Image1D", storage_note_image, LEVEL, FORMAT, WIDTH, PIXELS),
    TEXTURE_CALLS("", "Image2D", storage_note_image, LEVEL, FORMAT, SIZE_2D, PIXELS),
    TEXTURE_CALLS("", "Image3D", storage_note_image, LEVEL, FORMAT, SIZE_3D, PIXELS),
    TEXTURE_CALLS("Compressed", "Image1D", storage_note_image, LEVEL, FORMAT, WIDTH, COMPRESSED),
    TEXTURE_CALLS("Compressed", "Image2D", storage_note_image, LEVEL, FORMAT, SIZE_2D, COMPRESSED),
    TEXTURE_CALLS("Compressed", "Image3D", storage_note_image, LEVEL, FORMAT, SIZE_3D, COMPRESSED),
    TEXTURE_CALLS("Copy", "Image1D", storage_note_image, LEVEL, FORMAT, UNUSED, UNUSED, WIDTH),
    TEXTURE_CALLS("Copy", "Image2D", storage_note_image, LEVEL, FORMAT, UNUSED, UNUSED, SIZE_2D),
    CALL("glTexImage2DMultisample", storage_note_image, TEXTURE, TARGET, SAMPLES, FORMAT, SIZE_2D),
    CALL("glTexImage3DMultisample", storage_note_image, TEXTURE, TARGET, SAMPLES, FORMAT, SIZE_3D),
    CALL("glTextureImage2DMultisampleNV", storage_note_image, TEXTURE, NAME, TARGET, SAMPLES,
         FORMAT, SIZE_2D),
    CALL("glTextureImage3DMultisampleNV", storage_note_image, TEXTURE, NAME, TARGET, SAMPLES,
         FORMAT, SIZE_3D),
    CALL("glTexImage2DMultisampleCoverageNV", storage_note_image, TEXTURE, TARGET, UNUSED, SAMPLES,
         FORMAT, SIZE_2D),
    CALL("glTexImage3DMultisampleCoverageNV", storage_note_image, TEXTURE, TARGET, UNUSED, SAMPLES,
         FORMAT, SIZE_3D),
    CALL("glTextureImage2DMultisampleCoverageNV", storage_note_image, TEXTURE, NAME, TARGET, UNUSED,
         SAMPLES, FORMAT, SIZE_2D),
    CALL("glTextureImage3DMultisampleCoverageNV", storage_note_image, TEXTURE, NAME, TARGET, UNUSED,
         SAMPLES, FORMAT, SIZE_3D),

    TEXTURE_CALLS("", "Storage1D", storage_note_texture, LEVELS, FORMAT, WIDTH),
    TEXTURE_CALLS("", "Storage2D", storage_note_texture, LEVELS, FORMAT, SIZE_2D),
    TEXTURE_CALLS("", "Storage3D", storage_note_texture, LEVELS, FORMAT, SIZE_3D),
    TEXTURE_CALLS("", "StorageAttribs2D", storage_note_texture, LEVELS, FORMAT, SIZE_2D),
    TEXTURE_CALLS("", "StorageAttribs3D", storage_note_texture, LEVELS, FORMAT, SIZE_3D),
    TEXTURE_CALLS("", "Storage2DMultisample", storage_note_texture, SAMPLES, FORMAT, SIZE_2D),
    TEXTURE_CALLS("", "Storage3DMultisample", storage_note_texture, SAMPLES, FORMAT, SIZE_3D),

    CALL("glGenerateMipmap", storage_note_mipmaps, TEXTURE, TARGET),
    TEXTURE_CALLS("Generate", "Mipmap", storage_note_mipmaps, UNUSED),
    DIMENSIONS("", "SubImage", storage_note_texels, LEVEL),
    DIMENSIONS("Copy", "SubImage", storage_note_texels, LEVEL),
    DIMENSIONS("Compressed", "SubImage", storage_note_texels, LEVEL),
    TEXTURE_CALLS("", "Parameteri", storage_note_parameter, PARAMETER, VALUE),
    TEXTURE_CALLS("", "Parameterf", storage_note_parameter, PARAMETER, FLOAT_VALUE),
    TEXTURE_CALLS("", "Parameteriv", storage_note_parameter, PARAMETER, VALUES),
    TEXTURE_CALLS("", "ParameterIiv", storage_note_parameter, PARAMETER, VALUES),
    TEXTURE_CALLS("", "ParameterIuiv", storage_note_parameter, PARAMETER, VALUES),
    TEXTURE_CALLS("", "Parameterfv", storage_note_parameter, PARAMETER, FLOAT_VALUES),
    CALL("glTexParameterx", storage_note_parameter, TEXTURE, TARGET, PARAMETER, VALUE),
    CALL("glTexParameterxv", storage_note_parameter, TEXTURE, TARGET, PARAMETER, VALUES),

    NAMED_CALLS("BufferData", storage_note_buffer, BUFFER, BYTES),
    NAMED_CALLS("BufferStorage", storage_note_buffer, BUFFER, BYTES, UNUSED, FLAGS),

    NAMED_CALLS("RenderbufferStorage", storage_note_renderbuffer, RENDERBUFFER, FORMAT, SIZE_2D),
    NAMED_CALLS("RenderbufferStorageMultisample", storage_note_renderbuffer, RENDERBUFFER, SAMPLES,
                FORMAT, SIZE_2D),
    NAMED_CALLS("RenderbufferStorageMultisampleCoverage", storage_note_renderbuffer, RENDERBUFFER,
                UNUSED, SAMPLES, FORMAT, SIZE_2D),
    NAMED_CALLS("RenderbufferStorageMultisampleAdvancedAMD", storage_note_renderbuffer,
                RENDERBUFFER, UNUSED, SAMPLES, FORMAT, SIZE_2D),

    CALL("glEGLImageTargetTexture2D", storage_note_import, TEXTURE, TARGET, IMAGE),
    CALL("glEGLImageTargetRenderbufferStorage", storage_note_import, RENDERBUFFER, TARGET, IMAGE),
    CALL("glEGLImageTargetTexStorage", storage_note_immutable_import, TEXTURE, TARGET, IMAGE),
    CALL("glEGLImageTargetTextureStorage", storage_note_immutable_import, TEXTURE, NAME, IMAGE),
#define IMPORT_CALLS(shape)                                                                        \
    CALL("glTexStorageMem" shape, storage_note_immutable_import, TEXTURE, TARGET),                 \
        CALL("glTextureStorageMem" shape, storage_note_immutable_import, TEXTURE, NAME)
    IMPORT_CALLS("1D"),
    IMPORT_CALLS("2D"),
    IMPORT_CALLS("3D"),
    IMPORT_CALLS("2DMultisample"),
    IMPORT_CALLS("3DMultisample"),
    NAMED_CALLS("BufferStorageMem", storage_note_immutable_import, BUFFER, UNUSED),
    NAMED_CALLS("BufferStorageExternal", storage_note_immutable_import, BUFFER, UNUSED),

    CALL("glTextureView", storage_note_view, TEXTURE, NAME, TARGET, SOURCE, UNUSED, LEVEL, UNUSED,
         Z_OFFSET),
    TEXTURE_CALLS("", "Buffer", storage_note_buffer_texture, UNUSED, SOURCE),
    TEXTURE_CALLS("", "BufferRange", storage_note_buffer_texture, UNUSED, SOURCE),
    TEXTURE_CALLS("", "Renderbuffer", storage_note_renderbuffer_texture, SOURCE),

    NAMED_CALLS("BufferPageCommitment", sparse_note_buffer_pages, BUFFER, OFFSET, BYTES, COMMIT),
    CALL("glTexPageCommitment", sparse_note_texture_pages, TEXTURE, TARGET, LEVEL, REGION, COMMIT),
    CALL("glTexturePageCommitment", sparse_note_texture_pages, TEXTURE, NAME, LEVEL, REGION,
         COMMIT),

    CALL("glCreateTextures", bindings_note_created_textures, TEXTURE, TARGET, COUNT, NAMES),
    CALL("glActiveTexture", bindings_note_active_unit, BINDINGS, UNIT),
    CALL("glClientActiveTexture", bindings_note_client_unit, BINDINGS, UNIT),
    CALL("glPopAttrib", bindings_note_restored, BINDINGS, UNUSED),
    CALL("glPopClientAttrib", bindings_note_client_restored, BINDINGS, UNUSED),
    CALL("glBindTexture", bindings_note_texture, TEXTURE, TARGET, NAME),
    CALL("glBindMultiTextureEXT", bindings_note_texture, TEXTURE, UNIT, TARGET, NAME),
    CALL("glBindTextureUnit", bindings_note_texture, TEXTURE, INDEX, NAME),
    CALL("glBindTextures", bindings_note_texture, TEXTURE, INDEX, COUNT, NAMES),
    CALL_AT(GL_IMAGE_BINDING_NAME, "glBindImageTexture", bindings_note_image_unit, TEXTURE, INDEX,
            NAME),
    CALL_AT(GL_IMAGE_BINDING_NAME, "glBindImageTextures", bindings_note_image_unit, TEXTURE, INDEX,
            COUNT, NAMES),
    CALL_AT(GL_SHADING_RATE_IMAGE_BINDING_NV, "glBindShadingRateImageNV", bindings_note_image_unit,
            TEXTURE, NAME),
    CALL("glGetTextureHandle", bindings_note_handle, TEXTURE, NAME),
    CALL("glGetTextureSamplerHandle", bindings_note_handle, TEXTURE, NAME),
    CALL_AT(GL_IMAGE_BINDING_NAME, "glGetImageHandle", bindings_note_handle, TEXTURE, NAME),
    CALL("glMakeTextureHandleResident", bindings_note_resident, TEXTURE, HANDLE),
    CALL("glMakeTextureHandleNonResident", bindings_note_not_resident, TEXTURE, HANDLE),
    CALL_AT(GL_IMAGE_BINDING_NAME, "glMakeImageHandleResident", bindings_note_resident, TEXTURE,
            HANDLE),
    CALL_AT(GL_IMAGE_BINDING_NAME, "glMakeImageHandleNonResident", bindings_note_not_resident,
            TEXTURE, HANDLE),

    CALL("glBindBuffer", bindings_note_target, BUFFER, TARGET, NAME),
    CALL("glBindBufferBase", bindings_note_indexed, BUFFER, TARGET, INDEX, NAME),
    CALL("glBindBufferRange", bindings_note_indexed, BUFFER, TARGET, INDEX, NAME),
    CALL("glBindBufferOffset", bindings_note_indexed, BUFFER, TARGET, INDEX, NAME),
    CALL("glBindBuffersBase", bindings_note_indexed, BUFFER, TARGET, INDEX, COUNT, NAMES),
    CALL("glBindBuffersRange", bindings_note_indexed, BUFFER, TARGET, INDEX, COUNT, NAMES),
    CALL("glBindRenderbuffer", bindings_note_target, RENDERBUFFER, TARGET, NAME),
    CALL("glBindFramebuffer", bindings_note_target, FRAMEBUFFER, TARGET, NAME),
    CALL("glBindTransformFeedback", bindings_note_target, TRANSFORM_FEEDBACK, TARGET, NAME),
    CALL_AT(GL_VERTEX_ARRAY, "glBindVertexArray", bindings_note_target, VERTEX_ARRAY, NAME),
    CALL_AT(GL_TRANSFORM_FEEDBACK_BUFFER, "glTransformFeedbackBufferBase", bindings_note_indexed,
            BUFFER, CONTAINER, INDEX, NAME),
    CALL_AT(GL_TRANSFORM_FEEDBACK_BUFFER, "glTransformFeedbackBufferRange", bindings_note_indexed,
            BUFFER, CONTAINER, INDEX, NAME),

    ATTACH_CALLS("Renderbuffer", RENDERBUFFER, UNUSED, NAME),
    ATTACH_CALLS("Texture", TEXTURE, NAME),
    ATTACH_CALLS("Texture1D", TEXTURE, UNUSED, NAME),
    ATTACH_CALLS("Texture2D", TEXTURE, UNUSED, NAME),
    ATTACH_CALLS("Texture2DMultisample", TEXTURE, UNUSED, NAME),
    ATTACH_CALLS("Texture2DDownsample", TEXTURE, UNUSED, NAME),
    ATTACH_CALLS("Texture3D", TEXTURE, UNUSED, NAME),
    ATTACH_CALLS("TextureFace", TEXTURE, NAME),
    ATTACH_CALLS("TextureLayer", TEXTURE, NAME),
    ATTACH_CALLS("TextureLayerDownsample", TEXTURE, NAME),
    ATTACH_CALLS("TextureMultiviewOVR", TEXTURE, NAME),
    ATTACH_CALLS("TextureMultisampleMultiviewOVR", TEXTURE, NAME),

    ATTRIBUTE_CALLS("VertexAttrib"),
    ATTRIBUTE_CALLS("VertexAttribI"),
    ATTRIBUTE_CALLS("VertexAttribL"),
    ARRAY_CALLS(GL_VERTEX_ARRAY, "Vertex"),
    ARRAY_CALLS(GL_NORMAL_ARRAY, "Normal"),
    ARRAY_CALLS(GL_COLOR_ARRAY, "Color"),
    ARRAY_CALLS(GL_SECONDARY_COLOR_ARRAY, "SecondaryColor"),
    ARRAY_CALLS(GL_INDEX_ARRAY, "Index"),
    ARRAY_CALLS(GL_EDGE_FLAG_ARRAY, "EdgeFlag"),
    ARRAY_CALLS(GL_FOG_COORD_ARRAY, "FogCoord"),
    ARRAY_CALLS(GL_POINT_SIZE_ARRAY, "PointSize"),
    ARRAY_CALLS(GL_TEXTURE_COORD_ARRAY, "TexCoord"),
    CALL_AT(GL_TEXTURE_COORD_ARRAY, "glMultiTexCoordPointerEXT", bindings_note_array, BUFFER, UNIT),
    CALL_AT(GL_TEXTURE_COORD_ARRAY, "glVertexArrayMultiTexCoordOffsetEXT", bindings_note_array,
            BUFFER, CONTAINER, NAME, UNIT),
    CALL("glInterleavedArrays", bindings_note_interleaved, BUFFER, FORMAT),
    CALL_AT(GL_ELEMENT_ARRAY_BUFFER, "glVertexArrayElementBuffer", bindings_note_array, BUFFER,
            CONTAINER, NAME),
#define VERTEX_BUFFER_CALL(name, ...)                                                              \
    CALL_AT(GL_VERTEX_BINDING_BUFFER, name, bindings_note_array, BUFFER, __VA_ARGS__)
    VERTEX_BUFFER_CALL("glBindVertexBuffer", INDEX, NAME),
    VERTEX_BUFFER_CALL("glBindVertexBuffers", INDEX, COUNT, NAMES),
    VERTEX_BUFFER_CALL("glVertexArrayVertexBuffer", CONTAINER, INDEX, NAME),
    VERTEX_BUFFER_CALL("glVertexArrayVertexBuffers", CONTAINER, INDEX, COUNT, NAMES),
    VERTEX_BUFFER_CALL("glVertexArrayBindVertexBuffer", CONTAINER, INDEX, NAME),

    CALL("glDeleteTextures", bindings_note_deleted, TEXTURE, COUNT, NAMES),
    CALL("glDeleteBuffers", bindings_note_deleted, BUFFER, COUNT, NAMES),
    CALL("glDeleteRenderbuffers", bindings_note_deleted, RENDERBUFFER, COUNT, NAMES),
    CALL("glDeleteFramebuffers", bindings_note_deleted, FRAMEBUFFER, COUNT, NAMES),
    CALL("glDeleteVertexArrays", bindings_note_deleted, VERTEX_ARRAY, COUNT, NAMES),
    CALL("glDeleteTransformFeedbacks", bindings_note_deleted, TRANSFORM_FEEDBACK, COUNT, NAMES),

    CALL("glObjectLabel", bindings_note_label, BINDINGS, TARGET, NAME, COUNT, LABEL),
    CALL("glLabelObjectEXT", bindings_note_extension_label, BINDINGS, TARGET, NAME, COUNT, LABEL),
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
