#include "gl/contexts.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts; /* a list of the contexts that have not been destroyed */
static void *images;             /* a tree, with an object for each display */

static _Thread_local struct context *current;

static struct context *find(uintptr_t handle) {
    struct context *context = contexts;
    while (context && context->handle != handle) context = context->next;
    return context;
}

static struct context *add(uintptr_t display, uintptr_t handle, const struct context *partner) {
    struct share_group *group =
        partner ? partner->group
                : probe_copy(&(struct share_group){.handles.key.kind = BINDINGS}, sizeof *group);
    struct context *context = group ? probe_copy(&(struct context){contexts, display, handle, group,
                                                                   .bindings.key.kind = BINDINGS},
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
    driver_close(&context->driver);
    objects_release_holds(&context->bindings);
    objects_delete_all(&context->objects);
    if (!--context->group->contexts) {
        objects_release_holds(&context->group->handles);
        objects_delete_all(&context->group->objects);
        free(context->group);
    }
    free(context);
}

static struct object *images_of(uintptr_t display) {
    return tree_find(&images, (struct key){EGL_IMAGES, display});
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
    struct object *holder = call_has(call, CONTEXT) ? NULL : images_of(call->values[DISPLAY]);
    if (holder) objects_delete(&images, holder);
    pthread_mutex_unlock(&lock);
}

void contexts_note_image_created(const struct call *call) {
    enum { FIRST_TEXTURE_TARGET = 0x30b1, RENDERBUFFER_TARGET = 0x30b9 }; /* EGL's */
    GLenum target = call_enum(call, TARGET);
    if (!call->values[RESULT] || target < FIRST_TEXTURE_TARGET || target > RENDERBUFFER_TARGET)
        return;
    struct key key = {target == RENDERBUFFER_TARGET ? RENDERBUFFER : TEXTURE,
                      call_enum(call, NAME)};
    pthread_mutex_lock(&lock);
    const struct context *context = find(call->values[CONTEXT]);
    struct object *source = context ? tree_find(&context->group->objects, key) : NULL;
    struct object *holder =
        objects_obtain(&images, (struct key){EGL_IMAGES, call->values[DISPLAY]});
    if (holder) objects_hold(holder, (struct slot){0, call->values[RESULT]}, source);
    pthread_mutex_unlock(&lock);
}

void contexts_note_image_destroyed(const struct call *call) {
    pthread_mutex_lock(&lock);
    struct object *holder = images_of(call->values[DISPLAY]);
    if (holder) objects_remove_slot(holder, (struct slot){0, call->values[IMAGE]});
    pthread_mutex_unlock(&lock);
}

struct object *contexts_image_source(uintptr_t display, uintptr_t image) {
    const struct object *holder = images_of(display);
    return holder ? objects_held(holder, (struct slot){0, image}) : NULL;
}

/* Notes a change of current context. When the game releases its context, GLX leaves an EGL context
 * current, and EGL leaves a GLX one. */
static void note_current(const struct call *call, const char *finder_name) {
    uintptr_t handle = call->values[CONTEXT];
    if (!(uint32_t)call->values[RESULT]) return;
    if (!handle && current && current->finder_name != finder_name) return;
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
    if (!current || current->finder_name) return;
    current->finder_name = finder_name;
    driver_open(&current->driver, call->function, finder_name);
}

void contexts_note_current_in_glx(const struct call *call) {
    static const char finder_name[] = "glXGetProcAddressARB";
    note_current(call, finder_name);
}

void contexts_note_current_in_egl(const struct call *call) {
    static const char finder_name[] = "eglGetProcAddress";
    note_current(call, finder_name);
}

struct context *contexts_enter(void) {
    if (current) pthread_mutex_lock(&lock);
    return current;
}

void contexts_leave(void) {
    pthread_mutex_unlock(&lock);
}
