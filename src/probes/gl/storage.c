#include "gl/storage.h"

#include "gl/formats.h"
#include "gl/sparse.h"
#include "gl/subject.h"

#include <string.h>

enum { MOST_LEVELS = 17 };

/* One level of one face, in a mutable texture's tree of `parts`. */
struct face {
    struct key key; /* the level and the face */
    struct image image;
    uint64_t size;
};

/* The object that the call is about, or NULL if there is none or its storage is immutable. */
static struct object *mutable_subject(const struct call *call) {
    struct object *object = subject_of(call);
    return object && !object->is_immutable ? object : NULL;
}

/* Whether the driver can be asked about the object by name, and the answer may matter. */
static bool can_confirm(const struct call *call, const struct object *object) {
    return call->context->driver.has_direct_state && (GLuint)object->key.handle &&
           !object->is_deleted && objects_are_counted();
}

/* Whether the driver refused to give the texture an image of width `wanted`. Only level 0 of the
 * first face is checked, since a question about that image is valid for every texture. A driver may
 * leave a border out of the width. */
static bool was_refused(const struct call *call, const struct object *texture, uint32_t wanted) {
    if (call_int(call, LEVEL, 0) || subject_face(call) || !can_confirm(call, texture)) return false;
    GLint width = 0;
    call->context->driver.get_of_level((GLuint)texture->key.handle, 0, GL_TEXTURE_WIDTH, &width);
    return (uint32_t)width != wanted && (!width || (uint32_t)width != wanted - 2);
}

/* Reads the call's image. Returns false if the image is too large or has a negative length. `limit`
 * is the query for the greatest width. */
static bool read_image(const struct call *call, GLenum target, GLenum limit, struct image *image) {
    *image = (struct image){target,
                            call_enum(call, FORMAT),
                            call_enum(call, TYPE),
                            (uint32_t)call_int(call, WIDTH, 1),
                            (uint32_t)call_int(call, HEIGHT, 1),
                            (uint32_t)call_int(call, DEPTH, 1),
                            (uint32_t)call_int(call, SAMPLES, 0) ?: 1,
                            call->context->driver.is_embedded};
    uint32_t most = driver_limit(&call->context->driver, limit);
    return image->width <= most && image->height <= most && image->depth <= most &&
           image->samples <= UINT8_MAX;
}

static const struct face *find_face(const struct object *texture, unsigned level, unsigned face) {
    return tree_find(&texture->parts, (struct key){level, face});
}

/* set_face and the two derive functions return the change in the texture's size, modulo 2^64. */
static uint64_t set_face(struct object *texture, struct face wanted) {
    struct face *face = tree_obtain(&texture->parts, wanted.key, sizeof *face);
    if (!face) return 0;
    uint64_t change = wanted.size - face->size;
    *face = wanted;
    return change;
}

static uint64_t derive_mipmaps(struct object *texture, unsigned face) {
    const struct face *base = find_face(texture, texture->base_level, face);
    if (!base || !base->size || texture->target == GL_TEXTURE_RECTANGLE ||
        texture->target == GL_TEXTURE_2D_MULTISAMPLE ||
        texture->target == GL_TEXTURE_2D_MULTISAMPLE_ARRAY)
        return 0;
    uint64_t change = 0;
    for (unsigned above = 1; above < formats_level_count(&base->image) &&
                             texture->base_level + above <= texture->max_level;
         above++) {
        struct image image = formats_level(&base->image, above);
        change += set_face(
            texture,
            (struct face){{texture->base_level + above, face}, image, formats_size(&image)});
    }
    return change;
}

static uint64_t derive_own_mipmaps(const struct call *call, struct object *texture) {
    return texture->makes_own_mipmaps && call_enum(call, LEVEL) == texture->base_level
               ? derive_mipmaps(texture, subject_face(call))
               : 0;
}

/* A mutable texture has the shape of its lowest level, where each face is a layer. */
static void reshape(struct object *texture) {
    unsigned faces = texture->target == GL_TEXTURE_CUBE_MAP ? FACES : 1, levels = 0;
    struct image lowest = {0};
    for (unsigned level = 0; level < MOST_LEVELS; level++) {
        unsigned found = 0;
        for (unsigned number = 0; number < faces; number++) {
            const struct face *face = find_face(texture, level, number);
            if (face && face->size && !found++ && !levels) lowest = face->image;
        }
        if (found && !levels++) lowest.depth *= found;
    }
    objects_reshape(texture, formats_shape(&lowest, levels));
}

static void grow(struct object *texture, uint64_t change) {
    if (!change) return;
    objects_resize(texture, &texture->storage, texture->storage.size + change);
    reshape(texture);
}

/* A texture is one allocation, however many calls give it levels and faces. It is a new one when
 * its first image is replaced. */
void storage_note_image(const struct call *call) {
    struct object *texture = mutable_subject(call);
    struct face face = {.key = {call_enum(call, LEVEL), subject_face(call)}};
    if (!texture || face.key.kind >= MOST_LEVELS || call_int(call, BYTES, 0) < 0 ||
        !read_image(call, texture->target, GL_MAX_TEXTURE_SIZE, &face.image) ||
        was_refused(call, texture, face.image.width))
        return;
    objects_remove_slot(texture, SOURCE_SLOT);
    face.size = call_has(call, BYTES) ? call_enum(call, BYTES) : formats_size(&face.image);
    bool replaces_first = !face.key.kind && !face.key.handle && find_face(texture, 0, 0);
    uint64_t change = set_face(texture, face);
    change += derive_own_mipmaps(call, texture);
    if (replaces_first)
        objects_allocate(texture, texture->storage.size + change);
    else if (change)
        objects_resize(texture, &texture->storage, texture->storage.size + change);
    reshape(texture);
}

void storage_note_texture(const struct call *call) {
    struct object *texture = mutable_subject(call);
    struct image image;
    if (!texture) return;
    bool is_sparse = texture->wants_sparse && call->context->driver.has_sparse_textures;
    uint32_t levels = (uint32_t)call_int(call, LEVELS, 1);
    if (!read_image(call, texture->target,
                    is_sparse ? GL_MAX_SPARSE_TEXTURE_SIZE_ARB : GL_MAX_TEXTURE_SIZE, &image) ||
        !levels || levels > formats_level_count(&image) || was_refused(call, texture, image.width))
        return;
    if (texture->target == GL_TEXTURE_CUBE_MAP) image.depth = FACES;
    objects_remove_slot(texture, SOURCE_SLOT);
    objects_deallocate(texture);
    objects_allocate(texture, is_sparse ? 0 : formats_chain_size(&image, 0, levels));
    objects_reshape(texture, formats_shape(&image, levels));
    if (is_sparse) sparse_lay_out_texture(call, texture, &image, levels);
    texture->is_immutable = true;
}

/* A cube map must have all its faces, and they must be of one size. */
void storage_note_mipmaps(const struct call *call) {
    struct object *texture = mutable_subject(call);
    if (!texture) return;
    unsigned faces = texture->target == GL_TEXTURE_CUBE_MAP ? FACES : 1;
    const struct face *first = find_face(texture, texture->base_level, 0);
    for (unsigned face = 0; face < faces; face++) {
        const struct face *base = find_face(texture, texture->base_level, face);
        if (!base || base->size != first->size) return;
    }
    uint64_t change = 0;
    for (unsigned face = 0; face < faces; face++) change += derive_mipmaps(texture, face);
    grow(texture, change);
}

void storage_note_texels(const struct call *call) {
    struct object *texture = call->context->group->has_own_mipmaps ? mutable_subject(call) : NULL;
    if (texture) grow(texture, derive_own_mipmaps(call, texture));
}

/* The value of a glTexParameter call. A float is rounded, and becomes -1 if it is negative or
 * NaN. */
static int32_t read_value(const struct call *call) {
    if (call_has(call, VALUE)) return call_int(call, VALUE, 0);
    if (call_has(call, VALUES)) return *(const GLint *)call->values[VALUES];
    uint32_t bits = call_enum(call, FLOAT_VALUE);
    float real;
    memcpy(&real, call_has(call, FLOAT_VALUE) ? &bits : (const void *)call->values[FLOAT_VALUES],
           sizeof real);
    return real >= (float)INT32_MAX ? INT32_MAX : real >= 0 ? (int32_t)(real + 0.5F) : -1;
}

void storage_note_parameter(const struct call *call) {
    GLenum name = call_enum(call, PARAMETER);
    bool matters = name == GL_GENERATE_MIPMAP || name == GL_TEXTURE_BASE_LEVEL ||
                   name == GL_TEXTURE_MAX_LEVEL || name == GL_TEXTURE_SPARSE_ARB ||
                   name == GL_VIRTUAL_PAGE_SIZE_INDEX_ARB;
    struct object *texture = matters ? mutable_subject(call) : NULL;
    if (!texture || (name == GL_GENERATE_MIPMAP && !call->context->driver.has_own_mipmaps)) return;
    int32_t value = read_value(call);
    if (name == GL_GENERATE_MIPMAP) texture->makes_own_mipmaps = value;
    if (name == GL_TEXTURE_SPARSE_ARB) texture->wants_sparse = value;
    call->context->group->has_own_mipmaps |= texture->makes_own_mipmaps;
    if (value < 0) return;
    if (name == GL_TEXTURE_BASE_LEVEL) texture->base_level = (uint32_t)value;
    if (name == GL_TEXTURE_MAX_LEVEL) texture->max_level = (uint32_t)value;
    if (name == GL_VIRTUAL_PAGE_SIZE_INDEX_ARB) texture->page_size_index = (uint32_t)value;
}

/* Whether the size that the driver reports is the one that the game asked for. A refused call may
 * still have taken away the storage that the object had. */
static bool is_confirmed(struct object *object, uint64_t wanted, uint64_t found) {
    if (wanted != found && !found) objects_deallocate(object);
    return wanted == found;
}

void storage_note_buffer(const struct call *call) {
    const struct driver *driver = &call->context->driver;
    struct object *buffer = mutable_subject(call);
    GLint64 size = (intptr_t)call->values[BYTES], found = size;
    bool is_sparse = call_enum(call, FLAGS) & GL_SPARSE_STORAGE_BIT_ARB;
    if (!buffer || size < call_has(call, FLAGS) || (is_sparse && !driver->has_sparse_buffers))
        return;
    if (can_confirm(call, buffer))
        driver->get_of_buffer((GLuint)buffer->key.handle, GL_BUFFER_SIZE, &found);
    if (!is_confirmed(buffer, (uint64_t)size, (uint64_t)found)) return;
    objects_allocate(buffer, is_sparse ? 0 : (uint64_t)size);
    if (is_sparse) sparse_lay_out_buffer(call, buffer, (uint64_t)size);
    buffer->is_immutable = call_has(call, FLAGS);
}

void storage_note_renderbuffer(const struct call *call) {
    struct object *renderbuffer = subject_of(call);
    struct image image;
    if (!renderbuffer || !read_image(call, GL_RENDERBUFFER, GL_MAX_RENDERBUFFER_SIZE, &image))
        return;
    GLint found = (GLint)image.width;
    if (can_confirm(call, renderbuffer))
        call->context->driver.get_of_renderbuffer((GLuint)renderbuffer->key.handle,
                                                  GL_RENDERBUFFER_WIDTH, &found);
    if (!is_confirmed(renderbuffer, image.width, (uint32_t)found)) return;
    objects_remove_slot(renderbuffer, SOURCE_SLOT);
    objects_allocate(renderbuffer, formats_size(&image));
    objects_reshape(renderbuffer, formats_shape(&image, 1));
}

/* The object that really owns the storage which `object` uses. Holds go straight to that owner, so
 * they can never form a cycle. */
static struct object *owner_of_storage(struct object *object) {
    while (object && objects_held(object, SOURCE_SLOT)) object = objects_held(object, SOURCE_SLOT);
    return object;
}

static void import(const struct call *call, bool is_immutable) {
    struct object *object = mutable_subject(call);
    if (!object) return;
    struct object *source =
        owner_of_storage(contexts_image_source(call->context->display, call->values[IMAGE]));
    object->is_immutable = is_immutable;
    if (source == object) return;
    objects_deallocate(object);
    objects_hold(object, SOURCE_SLOT, source);
}

void storage_note_import(const struct call *call) {
    import(call, false);
}

void storage_note_immutable_import(const struct call *call) {
    import(call, true);
}

/* A view needs a name that has no object yet. */
void storage_note_view(const struct call *call) {
    struct context *context = call->context;
    if (tree_find(subject_names(context, TEXTURE), (struct key){TEXTURE, call_enum(call, NAME)}))
        return;
    struct object *view = call_enum(call, NAME) ? subject_of(call) : NULL;
    struct object *source = subject_named(context, TEXTURE, call_enum(call, SOURCE));
    if (!view || !source || view == source) return;
    view->is_immutable = true;
    view->first_level = source->first_level + call_enum(call, LEVEL);
    view->first_layer = source->first_layer + call_enum(call, Z_OFFSET);
    objects_hold(view, SOURCE_SLOT, owner_of_storage(source));
}

static void use_source(const struct call *call, GLenum target, enum object_kind kind) {
    struct object *texture = subject_of(call);
    if (!texture || texture->target != target) return;
    struct object *source = subject_named(call->context, kind, call_enum(call, SOURCE));
    if (source || !call_enum(call, SOURCE)) objects_hold(texture, SOURCE_SLOT, source);
}

void storage_note_buffer_texture(const struct call *call) {
    use_source(call, GL_TEXTURE_BUFFER, BUFFER);
}

void storage_note_renderbuffer_texture(const struct call *call) {
    use_source(call, GL_TEXTURE_RENDERBUFFER_NV, RENDERBUFFER);
}
