#include "gl/subject.h"

/* OpenGL ES has these, and the desktop's headers do not. */
enum { GL_TEXTURE_EXTERNAL = 0x8d65, GL_TEXTURE_BINDING_EXTERNAL = 0x8d67 };

/* clang-format off */
#define OF_TEXTURES(name) {TEXTURE, GL_TEXTURE_##name, GL_TEXTURE_BINDING_##name, 0}
#define OF(kind, name) {kind, GL_##name, GL_##name##_BINDING, 0}
#define INDEXED(name, limit) {BUFFER, GL_##name, GL_##name##_BINDING, GL_MAX_##limit}
/* clang-format on */

/* The targets of textures must come first, for subject_next_texture_target. */
static const struct target targets[] = {
    OF_TEXTURES(2D),
    OF_TEXTURES(1D),
    OF_TEXTURES(3D),
    OF_TEXTURES(RECTANGLE),
    OF_TEXTURES(CUBE_MAP),
    OF_TEXTURES(1D_ARRAY),
    OF_TEXTURES(2D_ARRAY),
    OF_TEXTURES(CUBE_MAP_ARRAY),
    OF_TEXTURES(2D_MULTISAMPLE),
    OF_TEXTURES(2D_MULTISAMPLE_ARRAY),
    OF_TEXTURES(BUFFER),
    OF_TEXTURES(EXTERNAL),
    OF_TEXTURES(RENDERBUFFER_NV),
    OF(BUFFER, ARRAY_BUFFER),
    OF(BUFFER, ELEMENT_ARRAY_BUFFER),
    INDEXED(UNIFORM_BUFFER, UNIFORM_BUFFER_BINDINGS),
    INDEXED(SHADER_STORAGE_BUFFER, SHADER_STORAGE_BUFFER_BINDINGS),
    INDEXED(ATOMIC_COUNTER_BUFFER, ATOMIC_COUNTER_BUFFER_BINDINGS),
    INDEXED(TRANSFORM_FEEDBACK_BUFFER, TRANSFORM_FEEDBACK_BUFFERS),
    OF(BUFFER, PIXEL_PACK_BUFFER),
    OF(BUFFER, PIXEL_UNPACK_BUFFER),
    OF(BUFFER, TEXTURE_BUFFER),
    OF(BUFFER, COPY_READ_BUFFER),
    OF(BUFFER, COPY_WRITE_BUFFER),
    OF(BUFFER, DRAW_INDIRECT_BUFFER),
    OF(BUFFER, DISPATCH_INDIRECT_BUFFER),
    OF(BUFFER, QUERY_BUFFER),
    OF(BUFFER, PARAMETER_BUFFER),
    OF(RENDERBUFFER, RENDERBUFFER),
    OF(FRAMEBUFFER, FRAMEBUFFER),
    OF(FRAMEBUFFER, DRAW_FRAMEBUFFER),
    OF(FRAMEBUFFER, READ_FRAMEBUFFER),
    OF(VERTEX_ARRAY, VERTEX_ARRAY),
    OF(TRANSFORM_FEEDBACK, TRANSFORM_FEEDBACK),
};

const struct target *subject_find_target(enum object_kind kind, GLenum name) {
    for (const struct target *target = targets; target < targets + COUNT_OF(targets); target++)
        if (target->name == name && target->kind == kind) return target;
    return NULL;
}

const struct target *subject_next_texture_target(const struct target *target) {
    target = target ? target + 1 : targets;
    return target->kind == TEXTURE ? target : NULL;
}

static bool is_face(GLenum target) {
    return target - GL_TEXTURE_CUBE_MAP_POSITIVE_X < FACES;
}

GLenum subject_target(const struct call *call) {
    return is_face(call_enum(call, TARGET)) ? GL_TEXTURE_CUBE_MAP
                                            : call_enum(call, TARGET) ?: call->point;
}

unsigned subject_face(const struct call *call) {
    GLenum target = call_enum(call, TARGET);
    return is_face(target) ? target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : 0;
}

void **subject_names(struct context *context, enum object_kind kind) {
    return kind < FRAMEBUFFER ? &context->group->objects : &context->objects;
}

struct object *subject_named(struct context *context, enum object_kind kind, GLuint name) {
    if (!name && kind != VERTEX_ARRAY && kind != TRANSFORM_FEEDBACK) return NULL;
    void **names = subject_names(context, kind);
    struct object *object = tree_find(names, (struct key){kind, name});
    if (object || (name && !driver_has_object(&context->driver, kind, name))) return object;
    return objects_obtain(names, (struct key){kind, name});
}

struct object *subject_container(const struct call *call, enum object_kind kind, GLenum target) {
    struct context *context = call->context;
    if (call_has(call, CONTAINER)) return subject_named(context, kind, call_enum(call, CONTAINER));
    struct slot slot = {target, NO_INDEX};
    struct object *container = objects_held(&context->bindings, slot);
    if (!container && (container = subject_named(context, kind, 0)))
        objects_hold(&context->bindings, slot, container);
    return container;
}

/* The object that is bound to `target`. Display lists and glPopAttrib change bindings without the
 * probe's seeing, so the driver is asked whenever objects are being counted. The driver answers
 * with a name, which a deleted object may share with a new one. So the probe keeps its own answer
 * if the names match. */
static struct object *bound_to(const struct call *call, const struct target *target) {
    struct context *context = call->context;
    struct object *holder = target->name == GL_ELEMENT_ARRAY_BUFFER
                                ? subject_container(call, VERTEX_ARRAY, GL_VERTEX_ARRAY)
                                : &context->bindings;
    if (!holder) return NULL;
    uint32_t unit =
        call_has(call, UNIT) ? call_enum(call, UNIT) - GL_TEXTURE0 : context->active_unit;
    struct slot slot = {target->name, target->kind == TEXTURE ? unit : NO_INDEX};
    struct object *object = objects_held(holder, slot);
    if (call_has(call, UNIT) || !objects_are_counted()) return object;
    GLuint name = (GLuint)driver_integer(&context->driver, target->binding);
    if (object && (object->key.handle == name || (object->is_deleted && !name))) return object;
    object = subject_named(context, target->kind, name);
    objects_hold(holder, slot, object);
    return object;
}

struct object *subject_of(const struct call *call) {
    const struct target *target = subject_find_target(call->kind, subject_target(call));
    if (!target && call_has(call, TARGET)) return NULL;
    GLuint name = call_enum(call, NAME);
    struct object *object = name ? subject_named(call->context, call->kind, name)
                            : target && !call_has(call, NAME) ? bound_to(call, target)
                                                              : NULL;
    if (call->kind != TEXTURE || !target) return object;
    /* Each target has its own default texture, named 0. So that texture's key has the target in its
     * upper half. */
    if (!object && !name)
        object = objects_obtain(&call->context->objects,
                                (struct key){TEXTURE, (uint64_t)target->name << 32});
    if (object && !object->target) object->target = target->name;
    return object && object->target == target->name ? object : NULL;
}
