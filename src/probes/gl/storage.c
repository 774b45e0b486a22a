#include "gl/storage.h"

#include "gl/contexts.h"

#include <string.h>

#define BOUND(target)                                                                              \
    { GL_##target, GL_##target##_BINDING }

/* What to ask for the object that is bound to a target. Proxies have none. Textures are first. */
static const struct {
    GLenum target, binding;
} bindings[] = {
    {GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D},
    {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
    {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
    {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
    {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
    {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY},
    {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
    {GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY},
    {GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_BINDING_2D_MULTISAMPLE},
    {GL_TEXTURE_2D_MULTISAMPLE_ARRAY, GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY},
    BOUND(ARRAY_BUFFER),
    BOUND(ELEMENT_ARRAY_BUFFER),
    BOUND(PIXEL_PACK_BUFFER),
    BOUND(PIXEL_UNPACK_BUFFER),
    BOUND(UNIFORM_BUFFER),
    BOUND(TEXTURE_BUFFER),
    BOUND(COPY_READ_BUFFER),
    BOUND(COPY_WRITE_BUFFER),
    BOUND(TRANSFORM_FEEDBACK_BUFFER),
    BOUND(DRAW_INDIRECT_BUFFER),
    BOUND(DISPATCH_INDIRECT_BUFFER),
    BOUND(ATOMIC_COUNTER_BUFFER),
    BOUND(SHADER_STORAGE_BUFFER),
    BOUND(QUERY_BUFFER),
    BOUND(PARAMETER_BUFFER),
    BOUND(RENDERBUFFER),
};

static bool is_face(GLenum target) {
    return target - GL_TEXTURE_CUBE_MAP_POSITIVE_X < FACES;
}

static bool is_texture_target(GLenum target) {
    for (size_t i = 0; bindings[i].target != GL_ARRAY_BUFFER; i++)
        if (bindings[i].target == target) return true;
    return false;
}

static GLenum target_of(const struct call *call) {
    return is_face(call_enum(call, TARGET)) ? GL_TEXTURE_CUBE_MAP : call_enum(call, TARGET);
}

static GLuint name_of(const struct call *call) {
    if (call_has(call, NAME)) return call_enum(call, NAME);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].target == target_of(call))
            return (GLuint)contexts_get_integer(bindings[i].binding);
    return 0;
}

/* Calls `change` under the lock, with the object that the call is about. */
static void with_object(const struct call *call, enum object_kind kind,
                        void (*change)(const struct call *call, struct object *object)) {
    struct share_group *group = contexts_enter();
    if (!group) return;
    GLuint name = name_of(call);
    struct object *object = name ? objects_obtain(group, kind, name) : NULL;
    if (object) change(call, object);
    contexts_leave();
}

/* False if it is too large, or has a negative length. `limit` names the greatest width. */
static bool read_image(const struct call *call, GLenum limit, struct image *image) {
    *image = (struct image){target_of(call),
                            call_enum(call, FORMAT),
                            call_enum(call, TYPE),
                            (uint32_t)call_int(call, WIDTH, 1),
                            (uint32_t)call_int(call, HEIGHT, 1),
                            (uint32_t)call_int(call, DEPTH, 1),
                            (uint32_t)call_int(call, SAMPLES, 0) ?: 1,
                            call_enum(call, TYPE) == GL_FLOAT && contexts_is_embedded()};
    uint32_t most = (uint32_t)contexts_get_integer(limit);
    return image->width <= most && image->height <= most && image->depth <= most &&
           image->samples <= UINT8_MAX;
}

static void fill_levels(struct texture *texture, unsigned first, unsigned count) {
    size_t faces = texture->base.target == GL_TEXTURE_CUBE_MAP ? FACES : 1;
    for (unsigned level = first; level < count && level < MOST_LEVELS; level++)
        for (size_t face = 0; face < faces; face++)
            texture->sizes[face][level] = formats_level_size(&texture->base, level);
}

static void fill_mipmaps(struct texture *texture) {
    unsigned count = formats_level_count(&texture->base), most = texture->top_level_plus_one;
    fill_levels(texture, 1, most && most < count ? most : count);
}

static void publish_texture(struct texture *texture, bool is_new_storage) {
    texture->object.size = 0;
    for (size_t face = 0; face < FACES; face++)
        for (size_t level = 0; level < MOST_LEVELS; level++)
            texture->object.size += texture->sizes[face][level];
    objects_publish(&texture->object, is_new_storage);
}

/* A texture is one allocation, however many calls give it levels and faces. It is a new one when
 * its first image is replaced. */
static void define_image(const struct call *call, struct object *object) {
    struct texture *texture = (struct texture *)object;
    struct image image;
    uint32_t level = (uint32_t)call_int(call, LEVEL, 0);
    GLenum target = call_enum(call, TARGET);
    if (object->is_immutable || level >= MOST_LEVELS || call_int(call, BYTES, 0) < 0 ||
        !read_image(call, GL_MAX_TEXTURE_SIZE, &image))
        return;
    uint64_t *size =
        &texture->sizes[is_face(target) ? target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : 0][level];
    bool replaces_first = size == &texture->sizes[0][0] && *size;
    *size =
        call_has(call, BYTES) ? (uint32_t)call_int(call, BYTES, 0) : formats_level_size(&image, 0);
    if (!level) texture->base = image;
    if (!level && texture->makes_own_mipmaps) fill_mipmaps(texture);
    publish_texture(texture, replaces_first || !object->is_registered);
}

/* For a texture whose glCreateTextures was not seen. Asking for GL_TEXTURE_TARGET is an error on
 * some drivers. Of the targets that are left, the commonest is taken. */
static GLenum guess_target(const struct call *call) {
    GLint name = call_int(call, NAME, 0);
    if (call_has(call, DEPTH))
        return contexts_get_integer(GL_TEXTURE_BINDING_3D) == name ? GL_TEXTURE_3D
                                                                   : GL_TEXTURE_2D_ARRAY;
    return contexts_get_integer(GL_TEXTURE_BINDING_CUBE_MAP) == name ? GL_TEXTURE_CUBE_MAP
                                                                     : GL_TEXTURE_2D;
}

static void define_texture(const struct call *call, struct object *object) {
    struct texture *texture = (struct texture *)object;
    struct image image;
    if (object->is_immutable || !read_image(call, GL_MAX_TEXTURE_SIZE, &image)) return;
    if (!call_has(call, TARGET)) image.target = texture->base.target ?: guess_target(call);
    uint32_t levels = (uint32_t)call_int(call, LEVELS, 1);
    if (!levels || levels > formats_level_count(&image)) return;
    texture->base = image;
    memset(texture->sizes, 0, sizeof texture->sizes);
    fill_levels(texture, 0, levels);
    object->is_immutable = true;
    publish_texture(texture, true);
}

static void define_mipmaps(const struct call *call, struct object *object) {
    (void)call;
    if (object->is_immutable || !object->is_registered) return;
    fill_mipmaps((struct texture *)object);
    publish_texture((struct texture *)object, false);
}

static void set_parameter(const struct call *call, struct object *object) {
    struct texture *texture = (struct texture *)object;
    if (call_enum(call, PARAMETER) == GL_GENERATE_MIPMAP)
        texture->makes_own_mipmaps = call_int(call, VALUE, 0);
    else
        texture->top_level_plus_one = call_enum(call, VALUE) + 1;
}

static void define_buffer(const struct call *call, struct object *object) {
    if (object->is_immutable || (intptr_t)call->values[BYTES] < 0) return;
    object->size = call->values[BYTES];
    objects_publish(object, true);
}

static void define_immutable_buffer(const struct call *call, struct object *object) {
    if ((intptr_t)call->values[BYTES] <= 0) return;
    define_buffer(call, object);
    object->is_immutable = true;
}

static void define_renderbuffer(const struct call *call, struct object *object) {
    struct image image;
    if (!read_image(call, GL_MAX_RENDERBUFFER_SIZE, &image)) return;
    object->size = formats_level_size(&image, 0);
    objects_publish(object, true);
}

/* A negative COUNT marks a terminated label. */
static void set_label(const struct call *call, struct object *object) {
    if (!contexts_has_object((enum object_kind)object->key.kind, name_of(call))) return;
    const char *label = (const char *)call->values[LABEL];
    uint32_t given = label ? (uint32_t)call_int(call, COUNT, 0) : 0;
    size_t length = given ? strnlen(label, given < LABEL_SIZE ? given : LABEL_SIZE - 1) : 0;
    if (length) memcpy(object->label, label, length);
    object->label[length] = '\0';
    objects_publish(object, false);
}

static void delete_each(const struct call *call, enum object_kind kind) {
    const GLuint *names = (const GLuint *)call->values[NAMES];
    struct share_group *group = names ? contexts_enter() : NULL;
    if (!group) return;
    for (int32_t i = 0; i < call_int(call, COUNT, 0); i++) objects_delete(group, kind, names[i]);
    contexts_leave();
}

void storage_note_image(const struct call *call) {
    with_object(call, TEXTURE, define_image);
}

void storage_note_texture(const struct call *call) {
    with_object(call, TEXTURE, define_texture);
}

void storage_note_created_textures(const struct call *call) {
    const GLuint *names = (const GLuint *)call->values[NAMES];
    bool is_valid = names && is_texture_target(call_enum(call, TARGET));
    struct share_group *group = is_valid ? contexts_enter() : NULL;
    if (!group) return;
    for (int32_t i = 0; i < call_int(call, COUNT, 0); i++) {
        struct texture *texture = (struct texture *)objects_obtain(group, TEXTURE, names[i]);
        if (texture) texture->base.target = call_enum(call, TARGET);
    }
    contexts_leave();
}

void storage_note_mipmaps(const struct call *call) {
    with_object(call, TEXTURE, define_mipmaps);
}

void storage_note_parameter(const struct call *call) {
    GLenum parameter = call_enum(call, PARAMETER);
    if (parameter == GL_GENERATE_MIPMAP || parameter == GL_TEXTURE_MAX_LEVEL)
        with_object(call, TEXTURE, set_parameter);
}

void storage_note_buffer(const struct call *call) {
    with_object(call, BUFFER, define_buffer);
}

void storage_note_immutable_buffer(const struct call *call) {
    with_object(call, BUFFER, define_immutable_buffer);
}

void storage_note_renderbuffer(const struct call *call) {
    with_object(call, RENDERBUFFER, define_renderbuffer);
}

void storage_note_deleted_textures(const struct call *call) {
    delete_each(call, TEXTURE);
}

void storage_note_deleted_buffers(const struct call *call) {
    delete_each(call, BUFFER);
}

void storage_note_deleted_renderbuffers(const struct call *call) {
    delete_each(call, RENDERBUFFER);
}

static void note_label(const struct call *call) {
    GLenum kind = call_enum(call, TARGET);
    if (kind == GL_TEXTURE) with_object(call, TEXTURE, set_label);
    if (kind == GL_BUFFER || kind == GL_BUFFER_OBJECT_EXT) with_object(call, BUFFER, set_label);
    if (kind == GL_RENDERBUFFER) with_object(call, RENDERBUFFER, set_label);
}

static bool is_too_long(const struct call *call) {
    enum { LEAST_LIMIT = 256 }; /* of any driver */
    int32_t length = call_int(call, COUNT, 0);
    if (length < LEAST_LIMIT || !contexts_enter()) return false;
    GLint limit = contexts_get_integer(GL_MAX_LABEL_LENGTH);
    contexts_leave();
    return length >= limit;
}

void storage_note_label(const struct call *call) {
    if (call_enum(call, TARGET) != GL_BUFFER_OBJECT_EXT && !is_too_long(call)) note_label(call);
}

/* Here 0 marks a terminated label, and a negative length is an error. */
void storage_note_label_of_extension(const struct call *call) {
    struct call plain = *call;
    plain.values[COUNT] = (uintptr_t)(call_int(call, COUNT, 0) ?: -1);
    if (call_int(call, COUNT, 0) >= 0) note_label(&plain);
}
