#include "lua/position.h"

#include "lua/calls.h"
#include "lua/luajit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Thread_local struct {
    lua_State *state; /* the coroutine, or NULL if no script is running */
    const struct lua_library *library;
    struct calls *calls; /* NULL until the thread has run a line while tracking */
    bool is_changing;    /* a signal handler must not read `calls` now */
} position;

static sumac_site locate(const void **interpreter) {
    if (!position.state || position.is_changing) return SUMAC_NO_SITE;
    *interpreter = position.library->anchor;
    return calls_site(position.calls);
}

static void leave_script(void) {
    if (position.state) sumac_follow_script(NULL);
    position.state = NULL;
}

static pthread_key_t calls_key;
static bool has_key;

static void end_thread(void *calls) {
    leave_script();
    position.calls = NULL;
    free(calls);
}

static void make_key(void) {
    has_key = pthread_key_create(&calls_key, end_thread) == 0;
}

static bool start_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    position.calls = calls_new();
    sumac_begin_internal();
    if (position.calls && has_key) pthread_setspecific(calls_key, position.calls);
    sumac_end_internal();
    return position.calls;
}

/* Updates this thread's position. `running` is NULL when a function returns, since the rest of its
 * caller's line then runs with no event of its own. */
static void move_to(struct lua_library *library, lua_State *state, struct lua_activation *running) {
    if (!position.calls && !start_thread()) return;
    position.is_changing = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (position.state != state) {
        calls_forget(position.calls);
        sumac_follow_script(locate);
    }
    position.state = state;
    position.library = library;
    if (!calls_update(position.calls, library, state, running)) leave_script();
    atomic_signal_fence(memory_order_seq_cst);
    position.is_changing = false;
}

/* The events for which the hook should be called. Line events are slow, so while tracking is off
 * only returns are followed. Every coroutine has a return event when it is resumed, and that is
 * when it learns that tracking has begun.
 *
 * LuaJIT has one hook for all its coroutines, and compiles nothing while a hook is set. So it gets
 * no hook while tracking is off. LuaJIT also has no event when a coroutine yields to the middle of
 * a line, so its event for each instruction is used too. */
static int wanted_events(const struct lua_library *library) {
    if (!is_tracking()) return library->is_jit ? 0 : 1 << EVENT_RETURN;
    return 1 << EVENT_RETURN | 1 << EVENT_LINE | (library->is_jit ? 1 << EVENT_COUNT : 0);
}

static lua_hook on_event;

/* Lua needs 20 free values on the stack to call a hook, and a C function may return with fewer. So
 * when the stack may be full, instructions are followed in place of returns. Only the main
 * coroutine's hook can be changed in time. */
static int events_for_full_stack(void) {
    return is_tracking() ? 1 << EVENT_LINE | 1 << EVENT_COUNT : 0;
}

static void update_events(const struct lua_library *library, const struct script_heap *heap,
                          lua_State *state) {
    bool is_full = heap && heap->full_stack && heap_state(heap) == state;
    int events = is_full ? events_for_full_stack() : wanted_events(library);
    if (library->lua_gethookmask(state) == events) return;
    /* A signal handler may set the game's own hook at any moment, even while the probe's is
     * running. That hook must not be overwritten. */
    lua_hook *hook = library->lua_gethook(state);
    if (!hook || hook == on_event)
        library->lua_sethook(state, on_event, events, events & 1 << EVENT_COUNT ? 1 : 0);
}

static void on_event(lua_State *state, struct lua_activation *activation) {
    if (activation->event == EVENT_COUNT && position.state == state && position.library->is_jit)
        return;
    struct lua_library *library = library_with_code_at(__builtin_return_address(0));
    if (!library) return;
    struct script_heap *heap = library->is_jit ? heap_of(library, state) : NULL;
    if (heap) luajit_keep_interpreting(heap, state);
    if (library->lua_gethookmask(state) != wanted_events(library))
        update_events(library, heap_of(library, state), state);
    bool is_return = activation->event != EVENT_LINE && activation->event != EVENT_COUNT;
    if (is_tracking())
        move_to(library, state, is_return ? NULL : activation);
    else
        leave_script();
}

static void set_hook(struct script_heap *heap, lua_State *state) {
    if (!heap->library->lua_gethook(state)) heap->events = 0;
    update_events(heap->library, heap, state);
}

void position_follow(struct script_heap *heap, lua_State *state) {
    luajit_end_interruption(heap, state); /* the hook that would have ended it may be gone */
    set_hook(heap, state);
    if (position.state == state && !position_is_following(heap->library, state)) leave_script();
}

bool position_is_following(const struct lua_library *library, lua_State *state) {
    return library->is_supported && library->lua_gethook(state) == on_event;
}

sumac_site position_site(struct script_heap *heap) {
    lua_hook *hook = heap->library->lua_gethook(heap_state(heap));
    if (hook != on_event) leave_script();
    if (hook && hook != on_event)
        WARN_ONCE("the game has set a Lua hook of its own. While it is there, Lua's blocks "
                  "have native stacks, and not scripts' lines");
    if (!position.state) {
        set_hook(heap, heap_state(heap));
        if (!hook && heap->library->is_jit) luajit_interrupt(heap);
        luajit_wait(heap);
        return SUMAC_NO_SITE;
    }
    return calls_site(position.calls);
}
