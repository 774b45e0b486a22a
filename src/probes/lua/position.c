#include "lua/position.h"

#include <string.h>

enum { FILE_SIZE = 256, MOST_LEVELS = 8 };

/* The name is copied, since its chunk may be collected before the next allocation. */
static _Thread_local struct {
    lua_State *state; /* the coroutine, or NULL if no script is running */
    char file[FILE_SIZE];
    int line;
    sumac_site site; /* SUMAC_NO_SITE until it is needed */
} position;

static int line_of(const struct lua_library *library, const struct lua_activation *activation) {
    return library->is_5_4 ? activation->since_5_4.line : activation->line;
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
 * it is resumed. LuaJIT needs its hooks throughout, or it would compile code that skips them. It
 * has no event when a coroutine yields to the middle of a line, but has one for each instruction.
 */
static int wanted_events(const struct lua_library *library) {
    if (library->is_jit) return 1 << EVENT_RETURN | 1 << EVENT_LINE | 1 << EVENT_COUNT;
    return 1 << EVENT_RETURN | (is_tracking() ? 1 << EVENT_LINE : 0);
}

static void update_events(const struct lua_library *library, lua_State *state) {
    if (!library->is_jit && library->lua_gethookmask(state) != wanted_events(library))
        position_follow(library, state);
}

static void on_event(const struct lua_library *library, lua_State *state,
                     struct lua_activation *activation) {
    if (activation->event == EVENT_COUNT && position.state == state) return;
    if (activation->event != EVENT_LINE || !is_tracking()) update_events(library, state);
    if (!is_tracking())
        position.state = NULL;
    else if (activation->event != EVENT_LINE && activation->event != EVENT_COUNT)
        return_to_caller(library, state);
    else if (library->lua_getinfo(state, activation->event == EVENT_LINE ? "S" : "Sl", activation))
        move_to(library, state, activation);
}

#define EVERY_LIBRARY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_HOOK(n)                                                                             \
    static void hook_##n(lua_State *state, struct lua_activation *activation) {                    \
        on_event(library_at(n), state, activation);                                                \
    }
EVERY_LIBRARY(DEFINE_HOOK)

#define LIST_HOOK(n) hook_##n,
static lua_hook *const hooks[MOST_LIBRARIES] = {EVERY_LIBRARY(LIST_HOOK)};

void position_follow(const struct lua_library *library, lua_State *state) {
    library->lua_sethook(state, hooks[library->index], wanted_events(library), library->is_jit);
}

/* Getting and setting a hook are safe at any moment, as they must be for signal handlers. */
sumac_site position_site(const struct lua_library *library, lua_State *state) {
    lua_hook *hook = library->lua_gethook(state);
    if (hook != hooks[library->index]) {
        position.state = NULL;
        if (hook)
            WARN_ONCE("the game has set a Lua hook of its own. While it is there, Lua's blocks "
                      "have native stacks, and not scripts' lines");
        else
            position_follow(library, state);
    } else if (!position.state) {
        update_events(library, state);
    }
    if (!position.state) return SUMAC_NO_SITE;
    if (!position.site)
        position.site =
            sumac_script_site(position.file, position.line > 0 ? (uint32_t)position.line : 0);
    return position.site;
}
