#include "lua/position.h"

#include "lua/luajit.h"

#include <string.h>

enum { FILE_SIZE = 256, MOST_LEVELS = 8 };

/* The name is copied, since its chunk may be collected before the next allocation. */
static _Thread_local struct {
    lua_State *state; /* the coroutine, or NULL if no script is running */
    bool is_jit;
    char file[FILE_SIZE];
    int line;
    sumac_site site; /* SUMAC_NO_SITE until it is needed */
} position;

static int line_of(const struct lua_library *library, const struct lua_activation *activation) {
    return library->is_since_5_4 ? activation->since_5_4.line : activation->line;
}

/* A chunk is named "@FILE" or "=NAME", and otherwise by its code, of which the first line serves.
 */
static void move_to(const struct lua_library *library, lua_State *state,
                    const struct lua_activation *activation) {
    const char *name =
        activation->source + (*activation->source && strchr("@=", *activation->source));
    size_t length = strnlen(name, FILE_SIZE - 1);
    const char *end_of_line = memchr(name, '\n', length);
    if (end_of_line) length = (size_t)(end_of_line - name);
    int line = line_of(library, activation);
    position.state = state;
    position.is_jit = library->is_jit;
    if (position.line == line && !position.file[length] && !memcmp(position.file, name, length))
        return;
    *(char *)mempcpy(position.file, name, length) = '\0';
    position.line = line;
    position.site = SUMAC_NO_SITE;
}

/* The rest of the caller's line runs with no event of its own. */
static void return_to_caller(const struct lua_library *library, lua_State *state) {
    struct lua_activation caller;
    position.state = NULL;
    for (int level = 1; level <= MOST_LEVELS && library->lua_getstack(state, level, &caller);
         level++)
        if (library->lua_getinfo(state, "Sl", &caller) && line_of(library, &caller) > 0)
            return move_to(library, state, &caller);
}

/* Lines are dear, so while tracking is off only returns are followed. Every coroutine has one when
 * it is resumed, and that is when it learns that tracking has begun.
 *
 * LuaJIT has one hook for all its coroutines, and compiles nothing while any is set, so it gets
 * none while tracking is off. It has no event when a coroutine yields to the middle of a line, but
 * has one for each instruction. */
static int wanted_events(const struct lua_library *library) {
    if (!is_tracking()) return library->is_jit ? 0 : 1 << EVENT_RETURN;
    return 1 << EVENT_RETURN | 1 << EVENT_LINE | (library->is_jit ? 1 << EVENT_COUNT : 0);
}

static lua_hook on_event;

/* Lua needs 20 free values to call a hook, and a C function may return with fewer. So when the
 * stack may be full, instructions are followed in place of returns. Only the main coroutine can be
 * told of that in time. */
static int events_for_full_stack(void) {
    return is_tracking() ? 1 << EVENT_LINE | 1 << EVENT_COUNT : 0;
}

static void update_events(const struct lua_library *library, const struct script_heap *heap,
                          lua_State *state) {
    bool is_full = heap && heap->full_stack && heap_state(heap) == state;
    int events = is_full ? events_for_full_stack() : wanted_events(library);
    if (library->lua_gethookmask(state) == events) return;
    /* A signal handler may set the game's hook at any moment, even while this one runs. */
    lua_hook *hook = library->lua_gethook(state);
    if (!hook || hook == on_event)
        library->lua_sethook(state, on_event, events, events & 1 << EVENT_COUNT ? 1 : 0);
}

static void on_event(lua_State *state, struct lua_activation *activation) {
    if (activation->event == EVENT_COUNT && position.state == state && position.is_jit) return;
    const struct lua_library *library = library_with_code_at(__builtin_return_address(0));
    if (!library) return;
    struct script_heap *heap = library->is_jit ? heap_of(library, state) : NULL;
    if (heap) luajit_keep_interpreting(heap, state);
    if (library->lua_gethookmask(state) != wanted_events(library))
        update_events(library, heap_of(library, state), state);
    if (!is_tracking())
        position.state = NULL;
    else if (activation->event != EVENT_LINE && activation->event != EVENT_COUNT)
        return_to_caller(library, state);
    else if (library->lua_getinfo(state, activation->event == EVENT_LINE ? "S" : "Sl", activation))
        move_to(library, state, activation);
}

static void set_hook(struct script_heap *heap, lua_State *state) {
    if (!heap->library->lua_gethook(state)) heap->events = 0;
    update_events(heap->library, heap, state);
}

void position_follow(struct script_heap *heap, lua_State *state) {
    luajit_end_interruption(heap, state); /* the hook that would end it may be gone */
    set_hook(heap, state);
}

bool position_is_following(const struct lua_library *library, lua_State *state) {
    return library->is_supported && library->lua_gethook(state) == on_event;
}

sumac_site position_site(struct script_heap *heap) {
    lua_hook *hook = heap->library->lua_gethook(heap_state(heap));
    if (hook != on_event) position.state = NULL;
    if (hook && hook != on_event)
        WARN_ONCE("the game has set a Lua hook of its own. While it is there, Lua's blocks "
                  "have native stacks, and not scripts' lines");
    if (!position.state) {
        set_hook(heap, heap_state(heap));
        if (!hook && heap->library->is_jit) luajit_interrupt(heap);
        luajit_wait(heap);
        return SUMAC_NO_SITE;
    }
    if (!position.site)
        position.site =
            sumac_script_site(position.file, position.line > 0 ? (uint32_t)position.line : 0);
    return position.site;
}
