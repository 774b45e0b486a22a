#include "gl/contexts.h"

#include "common/lookup.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct context {
    struct context *next;
    uintptr_t display, handle;
    struct share_group *group;
    size_t threads; /* on which it is current */
    bool is_destroyed;

    /* These are of the library through which it was first made current. Only the thread on which it
     * is current uses them. */
    bool has_functions;
    const char *(*get_string)(GLenum name);
    void (*get_integer)(GLenum name, GLint *value);
    GLboolean (*is_object[OBJECT_KINDS])(GLuint name);
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts; /* those that are not destroyed */
static uint32_t groups_made;

static _Thread_local struct context *current;

static struct context *find(uintptr_t handle) {
    struct context *context = contexts;
    while (context && context->handle != handle) context = context->next;
    return context;
}

static struct context *add(uintptr_t display, uintptr_t handle, const struct context *partner) {
    struct share_group *group =
        partner ? partner->group
                : probe_copy(&(struct share_group){.id = groups_made++}, sizeof *group);
    struct context *context =
        group ? probe_copy(&(struct context){contexts, display, handle, .group = group},
                           sizeof *context)
              : NULL;
    if (context) {
        group->contexts++;
        contexts = context;
    } else if (!partner) {
        free(group);
    }
    return context;
}

static void free_if_unused(struct context *context) {
    if (!context->is_destroyed || context->threads) return;
    if (!--context->group->contexts) {
        objects_delete_all(context->group);
        free(context->group);
    }
    free(context);
}

void contexts_note_created(const struct call *call) {
    if (!call->values[RESULT]) return;
    pthread_mutex_lock(&lock);
    add(call->values[DISPLAY], call->values[RESULT], find(call->values[SHARE]));
    pthread_mutex_unlock(&lock);
}

void contexts_note_destroyed(const struct call *call) {
    pthread_mutex_lock(&lock);
    for (struct context **link = &contexts, *context; (context = *link);) {
        context->is_destroyed = call_has(call, CONTEXT) ? context->handle == call->values[CONTEXT]
                                                        : context->display == call->values[DISPLAY];
        if (context->is_destroyed)
            *link = context->next;
        else
            link = &context->next;
        free_if_unused(context);
    }
    pthread_mutex_unlock(&lock);
}

static void find_functions(const void *made_by, const char *finder_name) {
    void *(*finder)(const char *) =
        lookup_near(finder_name, made_by) ?: lookup_next(finder_name, NULL);
    current->has_functions = true;
    if (!finder) return;
    sumac_begin_internal();
    /* Before EGL 1.5, only extensions are sure to be found by eglGetProcAddress. */
#define FIND(name) (finder(name) ?: lookup_next(name, made_by))
    current->get_integer = FIND("glGetIntegerv");
    current->get_string = FIND("glGetString");
    current->is_object[TEXTURE] = FIND("glIsTexture");
    current->is_object[BUFFER] = FIND("glIsBuffer");
    current->is_object[RENDERBUFFER] = FIND("glIsRenderbuffer");
    sumac_end_internal();
}

static void note_current(const struct call *call, const char *finder_name) {
    if (!(uint32_t)call->values[RESULT]) return;
    uintptr_t handle = call->values[CONTEXT];
    pthread_mutex_lock(&lock);
    struct context *old = current;
    bool is_same = old && old->is_destroyed && old->handle == handle;
    current = is_same  ? old
              : handle ? find(handle) ?: add(call->values[DISPLAY], handle, NULL)
                       : NULL;
    if (current) current->threads++;
    if (old) {
        old->threads--;
        if (old != current) free_if_unused(old);
    }
    pthread_mutex_unlock(&lock);
    if (current && !current->has_functions) find_functions(call->function, finder_name);
}

void contexts_note_current_in_glx(const struct call *call) {
    note_current(call, "glXGetProcAddressARB");
}

void contexts_note_current_in_egl(const struct call *call) {
    note_current(call, "eglGetProcAddress");
}

struct share_group *contexts_enter(void) {
    if (!current) return NULL;
    pthread_mutex_lock(&lock);
    if (is_tracking() || current->group->objects) return current->group;
    pthread_mutex_unlock(&lock);
    return NULL;
}

void contexts_leave(void) {
    pthread_mutex_unlock(&lock);
}

bool contexts_is_embedded(void) {
    const char *version = current->get_string ? current->get_string(GL_VERSION) : NULL;
    return version && strstr(version, "OpenGL ES");
}

bool contexts_has_object(enum object_kind kind, GLuint name) {
    return current->is_object[kind] && current->is_object[kind](name);
}

GLint contexts_get_integer(GLenum name) {
    GLint value = 0;
    if (current->get_integer) current->get_integer(name, &value);
    return value;
}
