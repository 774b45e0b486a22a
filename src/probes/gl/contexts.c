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
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts; /* those that are not destroyed */
static uint32_t groups_made;

/* The functions are of the library through which the context was made current. */
static _Thread_local struct {
    struct context *context;
    const void *made_by;
    const char *(*get_string)(GLenum name);
    void (*get_integer)(GLenum name, GLint *value);
} current;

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
    current.made_by = made_by;
    if (!finder) return;
    sumac_begin_internal();
    /* Before EGL 1.5, only extensions are sure to be found by eglGetProcAddress. */
    current.get_integer = finder("glGetIntegerv") ?: lookup_next("glGetIntegerv", made_by);
    current.get_string = finder("glGetString") ?: lookup_next("glGetString", made_by);
    sumac_end_internal();
}

static void note_current(const struct call *call, const char *finder_name) {
    if (!(uint32_t)call->values[RESULT]) return;
    uintptr_t handle = call->values[CONTEXT];
    if (handle && current.made_by != call->function) find_functions(call->function, finder_name);
    pthread_mutex_lock(&lock);
    struct context *old = current.context;
    bool is_same = old && old->is_destroyed && old->handle == handle;
    current.context = is_same  ? old
                      : handle ? find(handle) ?: add(call->values[DISPLAY], handle, NULL)
                               : NULL;
    if (current.context) current.context->threads++;
    if (old) {
        old->threads--;
        free_if_unused(old);
    }
    pthread_mutex_unlock(&lock);
}

void contexts_note_current_in_glx(const struct call *call) {
    note_current(call, "glXGetProcAddressARB");
}

void contexts_note_current_in_egl(const struct call *call) {
    note_current(call, "eglGetProcAddress");
}

struct share_group *contexts_enter(void) {
    if (!current.context) return NULL;
    pthread_mutex_lock(&lock);
    if (is_tracking() || current.context->group->objects) return current.context->group;
    pthread_mutex_unlock(&lock);
    return NULL;
}

void contexts_leave(void) {
    pthread_mutex_unlock(&lock);
}

bool contexts_is_embedded(void) {
    const char *version = current.get_string ? current.get_string(GL_VERSION) : NULL;
    return version && strstr(version, "OpenGL ES");
}

GLint contexts_get_integer(GLenum name) {
    GLint value = 0;
    if (current.get_integer) current.get_integer(name, &value);
    return value;
}
