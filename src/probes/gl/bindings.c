#include "gl/bindings.h"

#include "gl/subject.h"

#include <string.h>

/* More texture units than any driver has. A higher unit means that the call failed, as when the
 * game forgot to add GL_TEXTURE0. */
enum { MOST_UNITS = 4096 };

void bindings_note_created_textures(const struct call *call) {
    const GLuint *names = (const GLuint *)call->values[NAMES];
    if (!names || !subject_find_target(TEXTURE, call_enum(call, TARGET))) return;
    for (int32_t i = 0; i < call_int(call, COUNT, 0); i++) {
        struct object *texture = subject_named(call->context, TEXTURE, names[i]);
        if (texture && !texture->target) texture->target = call_enum(call, TARGET);
    }
}

void bindings_note_deleted(const struct call *call) {
    const GLuint *names = (const GLuint *)call->values[NAMES];
    void **tree = subject_names(call->context, call->kind);
    for (int32_t i = 0; names && i < call_int(call, COUNT, 0); i++) {
        struct object *object =
            names[i] ? tree_find(tree, (struct key){call->kind, names[i]}) : NULL;
        if (!object) continue;
        objects_unbind(object, &call->context->bindings);
        objects_unbind(object, &call->context->group->handles);
        objects_delete(tree, object);
    }
    /* If the deleted container was bound, the container named 0 takes its place. */
    if (call->kind == VERTEX_ARRAY) subject_container(call, call->kind, GL_VERTEX_ARRAY);
    if (call->kind == TRANSFORM_FEEDBACK)
        subject_container(call, call->kind, GL_TRANSFORM_FEEDBACK);
}

static void set_unit(uint32_t *unit, GLenum name) {
    if (name - GL_TEXTURE0 < MOST_UNITS) *unit = name - GL_TEXTURE0;
}

void bindings_note_active_unit(const struct call *call) {
    set_unit(&call->context->active_unit, call_enum(call, UNIT));
    call->context->has_used_units |= call->context->active_unit != 0;
}

void bindings_note_client_unit(const struct call *call) {
    set_unit(&call->context->client_unit, call_enum(call, UNIT));
}

/* glPopAttrib and glPopClientAttrib restore bindings that the probe did not save, so the driver is
 * asked. It is asked only about features that the game has used, since a question about a feature
 * that the context lacks would raise an error. */
void bindings_note_restored(const struct call *call) {
    struct context *context = call->context;
    if (context->has_used_units)
        set_unit(&context->active_unit,
                 (GLenum)driver_integer(&context->driver, GL_ACTIVE_TEXTURE));
}

void bindings_note_client_restored(const struct call *call) {
    struct context *context = call->context;
    const struct target *restored[] = {subject_find_target(BUFFER, GL_ARRAY_BUFFER),
                                       subject_find_target(VERTEX_ARRAY, GL_VERTEX_ARRAY)};
    for (size_t i = 0; i < COUNT_OF(restored); i++) {
        const struct target *target = restored[i];
        if (!context->has_bound[target->kind]) continue;
        GLuint name = (GLuint)driver_integer(&context->driver, target->binding);
        objects_hold(&context->bindings, (struct slot){target->name, NO_INDEX},
                     subject_named(context, target->kind, name));
    }
}

/* Finds the object called `name`, which is NULL for the name 0. Returns false if any other name has
 * no object, which means that the driver has refused the call. */
static bool find(const struct call *call, GLuint name, struct object **object) {
    *object = subject_named(call->context, call->kind, name);
    return *object || !name;
}

typedef void bind_fn(const struct call *call, struct object *holder, uint32_t index,
                     struct object *object);

/* Calls `bind` with the call's NAME, or with each of its NAMES. `limit` is the query for the number
 * of binding points. If a call goes past that limit, the driver does not read its NAMES, so neither
 * does the probe. */
static void bind_each(const struct call *call, struct object *holder, uint32_t first, GLenum limit,
                      bind_fn *bind) {
    GLuint name = call_enum(call, NAME);
    const GLuint *names = call_has(call, NAMES) ? (const GLuint *)call->values[NAMES] : &name;
    uint32_t count = (uint32_t)call_int(call, COUNT, 1);
    if (!holder || (call_has(call, NAMES) &&
                    (uint64_t)first + count > driver_limit(&call->context->driver, limit)))
        return;
    struct object *object;
    for (uint32_t i = 0; i < count; i++)
        if (find(call, names ? names[i] : 0, &object)) bind(call, holder, first + i, object);
}

static void bind_at_index(const struct call *call, struct object *holder, uint32_t index,
                          struct object *object) {
    objects_hold(holder, (struct slot){subject_target(call), index}, object);
}

void bindings_note_target(const struct call *call) {
    struct context *context = call->context;
    GLenum target = subject_target(call);
    struct object *object;
    if (!subject_find_target(call->kind, target) || !find(call, call_enum(call, NAME), &object))
        return;
    context->has_bound[call->kind] |= call_enum(call, NAME) != 0;
    struct object *holder = target == GL_ELEMENT_ARRAY_BUFFER
                                ? subject_container(call, VERTEX_ARRAY, GL_VERTEX_ARRAY)
                                : &context->bindings;
    if (target == GL_FRAMEBUFFER) {
        objects_hold(holder, (struct slot){GL_READ_FRAMEBUFFER, NO_INDEX}, object);
        target = GL_DRAW_FRAMEBUFFER;
    }
    if (holder) objects_hold(holder, (struct slot){target, NO_INDEX}, object);
}

/* A texture keeps the target to which it was first bound. A call with no TARGET binds the texture
 * to that target, or empties the whole unit if there is no texture. */
static void bind_texture(const struct call *call, struct object *holder, uint32_t unit,
                         struct object *texture) {
    GLenum target = call_has(call, TARGET) ? call_enum(call, TARGET)
                    : texture              ? texture->target
                                           : 0;
    if (texture && !texture->target) texture->target = target;
    if (texture && texture->target != target) return;
    if (texture || target) return objects_hold(holder, (struct slot){target, unit}, texture);
    for (const struct target *each = NULL; (each = subject_next_texture_target(each));)
        objects_hold(holder, (struct slot){each->name, unit}, NULL);
}

void bindings_note_texture(const struct call *call) {
    if (call_has(call, TARGET) && !subject_find_target(TEXTURE, call_enum(call, TARGET))) return;
    uint32_t unit = call_has(call, INDEX)  ? call_enum(call, INDEX)
                    : call_has(call, UNIT) ? call_enum(call, UNIT) - GL_TEXTURE0
                                           : call->context->active_unit;
    if (unit < MOST_UNITS)
        bind_each(call, &call->context->bindings, unit, GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS,
                  bind_texture);
}

void bindings_note_image_unit(const struct call *call) {
    bind_each(call, &call->context->bindings, call_enum(call, INDEX), GL_MAX_IMAGE_UNITS,
              bind_at_index);
}

/* Binding one buffer through the context also binds it to the target itself. */
void bindings_note_indexed(const struct call *call) {
    const struct target *target = subject_find_target(BUFFER, subject_target(call));
    if (!target || !target->limit) return;
    struct object *holder = target->name == GL_TRANSFORM_FEEDBACK_BUFFER
                                ? subject_container(call, TRANSFORM_FEEDBACK, GL_TRANSFORM_FEEDBACK)
                                : &call->context->bindings;
    bind_each(call, holder, call_enum(call, INDEX), target->limit, bind_at_index);
    if (call_has(call, TARGET) && call_has(call, NAME)) bindings_note_target(call);
}

/* The slot for a bindless handle. Its point is above all of OpenGL's own, and differs between image
 * handles and texture handles. */
static struct slot slot_of_handle(const struct call *call, enum argument handle) {
    return (struct slot){UINT64_C(1) << 32 | call->point, call->values[handle]};
}

void bindings_note_handle(const struct call *call) {
    struct object *texture = call->values[RESULT] ? subject_of(call) : NULL;
    if (texture)
        objects_hold(&call->context->group->handles, slot_of_handle(call, RESULT), texture);
}

void bindings_note_resident(const struct call *call) {
    struct slot slot = slot_of_handle(call, HANDLE);
    struct object *texture = objects_held(&call->context->group->handles, slot);
    if (texture) objects_hold(&call->context->bindings, slot, texture);
}

void bindings_note_not_resident(const struct call *call) {
    objects_remove_slot(&call->context->bindings, slot_of_handle(call, HANDLE));
}

void bindings_note_attachment(const struct call *call) {
    GLenum target = call_enum(call, TARGET), attachment = call_enum(call, ATTACHMENT);
    struct object *object,
        *framebuffer = subject_container(call, FRAMEBUFFER,
                                         target == GL_FRAMEBUFFER ? GL_DRAW_FRAMEBUFFER : target);
    if (!framebuffer || framebuffer->key.kind != FRAMEBUFFER ||
        !find(call, call_enum(call, NAME), &object))
        return;
    if (attachment == GL_DEPTH_STENCIL_ATTACHMENT) {
        objects_hold(framebuffer, (struct slot){GL_STENCIL_ATTACHMENT, NO_INDEX}, object);
        attachment = GL_DEPTH_ATTACHMENT;
    }
    objects_hold(framebuffer, (struct slot){attachment, NO_INDEX}, object);
}

/* A generic attribute's pointer sets the vertex buffer with the attribute's index. */
static struct slot slot_of_array(const struct call *call, GLenum point) {
    if (point == GL_TEXTURE_COORD_ARRAY)
        return (struct slot){point, call_has(call, UNIT) ? call_enum(call, UNIT) - GL_TEXTURE0
                                                         : call->context->client_unit};
    return (struct slot){point, call_has(call, INDEX) ? call_enum(call, INDEX) : NO_INDEX};
}

/* A call that names no buffer takes the one that is bound to GL_ARRAY_BUFFER. */
static void attach_array(const struct call *call, GLenum point) {
    struct object *buffer, *array = subject_container(call, VERTEX_ARRAY, GL_VERTEX_ARRAY);
    if (!call_has(call, NAME))
        buffer = objects_held(&call->context->bindings, (struct slot){GL_ARRAY_BUFFER, NO_INDEX});
    else if (!find(call, call_enum(call, NAME), &buffer))
        return;
    if (array) objects_hold(array, slot_of_array(call, point), buffer);
}

void bindings_note_array(const struct call *call) {
    if (!call_has(call, NAMES)) return attach_array(call, call->point);
    bind_each(call, subject_container(call, VERTEX_ARRAY, GL_VERTEX_ARRAY), call_enum(call, INDEX),
              GL_MAX_VERTEX_ATTRIB_BINDINGS, bind_at_index);
}

void bindings_note_interleaved(const struct call *call) {
    /* What each format has besides vertices, from GL_V2F to GL_T4F_C4F_N3F_V4F. */
    static const char formats[][4] = {"",  "",  "C",  "C",  "C",  "N",   "CN",
                                      "T", "T", "TC", "TC", "TN", "TCN", "TCN"};
    GLenum format = call_enum(call, FORMAT) - GL_V2F;
    if (format >= COUNT_OF(formats)) return;
    attach_array(call, GL_VERTEX_ARRAY);
    if (strchr(formats[format], 'T')) attach_array(call, GL_TEXTURE_COORD_ARRAY);
    if (strchr(formats[format], 'C')) attach_array(call, GL_COLOR_ARRAY);
    if (strchr(formats[format], 'N')) attach_array(call, GL_NORMAL_ARRAY);
}

/* A negative `length` means that the label ends with a NUL. `buffers` is the constant by which this
 * call names the kind BUFFER. */
static void set_label(const struct call *call, int32_t length, GLenum buffers) {
    GLenum type = call_enum(call, TARGET);
    if (type != GL_TEXTURE && type != GL_RENDERBUFFER && type != buffers) return;
    enum object_kind kind = type == GL_TEXTURE ? TEXTURE : type == buffers ? BUFFER : RENDERBUFFER;
    struct object *object = subject_named(call->context, kind, call_enum(call, NAME));
    if (!object) return;
    const char *label = (const char *)call->values[LABEL];
    uint32_t given = label ? (uint32_t)length : 0;
    size_t kept = given ? strnlen(label, given < LABEL_SIZE ? given : LABEL_SIZE - 1) : 0;
    if (kept) memcpy(object->label, label, kept);
    object->label[kept] = '\0';
    objects_relabel(object);
}

void bindings_note_label(const struct call *call) {
    enum { LEAST_LIMIT = 256 }; /* no driver's GL_MAX_LABEL_LENGTH is lower */
    int32_t length = call_int(call, COUNT, 0);
    if (length < LEAST_LIMIT ||
        (uint32_t)length < driver_limit(&call->context->driver, GL_MAX_LABEL_LENGTH))
        set_label(call, length, GL_BUFFER);
}

/* In glLabelObjectEXT, a length of 0 means that the label ends with a NUL, and a negative length is
 * an error. */
void bindings_note_extension_label(const struct call *call) {
    int32_t length = call_int(call, COUNT, 0);
    if (length >= 0) set_label(call, length ?: -1, GL_BUFFER_OBJECT_EXT);
}
