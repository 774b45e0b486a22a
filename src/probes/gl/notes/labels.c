#include "gl/notes/labels.h"

#include "gl/notes/subject.h"

#include <string.h>

/* A negative length marks a terminated label. `buffers` is how the call names that kind. */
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

void labels_note(const struct call *call) {
    enum { LEAST_LIMIT = 256 }; /* of any driver */
    int32_t length = call_int(call, COUNT, 0);
    if (length < LEAST_LIMIT ||
        (uint32_t)length < driver_limit(&call->context->driver, GL_MAX_LABEL_LENGTH))
        set_label(call, length, GL_BUFFER);
}

/* Here 0 marks a terminated label, and a negative length is an error. */
void labels_note_of_extension(const struct call *call) {
    int32_t length = call_int(call, COUNT, 0);
    if (length >= 0) set_label(call, length ?: -1, GL_BUFFER_OBJECT_EXT);
}
