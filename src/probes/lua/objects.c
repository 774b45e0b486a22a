/* A breadth-first search through Lua's own API, so that it depends on no version's layouts. It
 * starts from the globals, goes on from the registry, and reads coroutines' stacks last.
 *
 * The thread that was running the state may have stopped anywhere. So the search works on a
 * coroutine of its own, with the collector stopped, and runs no script and no metamethod. A table
 * that was being resized only lacks some entries. Anything worse ends the search by an error or a
 * crash, and the remaining objects get no names. */
#include "lua/objects.h"

#include "lua/luajit.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GC_STOP = 0, GLOBALS_IN_REGISTRY = 2 };
enum { TYPE_NONE = -1, TYPE_NIL, TYPE_BOOLEAN, TYPE_POINTER, TYPE_NUMBER, TYPE_STRING };
enum { TYPE_FUNCTION = TYPE_TABLE + 1, TYPE_USERDATA, TYPE_THREAD, TYPE_CDATA = 10 };

enum { LONGEST_NAME = 64, STEP_SIZE = LONGEST_NAME + 32, MOST_LEVELS = 1000 };

/* The positions of the search's tables on its own stack. SEEN maps each object to the number that
 * it was reported under. QUEUE lists the objects to read. EPHEMERONS and COROUTINES list objects to
 * read again later. OBJECT is the position of the object that is being read. */
enum { SEEN = 1, QUEUE, EPHEMERONS, COROUTINES, LISTS = COROUTINES, OBJECT };

/* A table's array and its hash are blocks of their own. */
enum { PARTS = 2, LARGEST_TABLE = 128 };

static struct search {
    const struct lua_library *lua;
    lua_State *main, *own;
    sumac_script_report_fn *report;
    void *context;
    bool with_contents;
    int lengths[LISTS + 1], done;
    uint32_t last;              /* the number of the last object reported */
    size_t part_offsets[PARTS]; /* where a table points to its two parts; 0 if unknown */
    size_t pointer_size;        /* 4 in a LuaJIT without GC64 */
    char *free, *end;           /* the unused part of the search's current mapping */
    struct span {
        uintptr_t start;
        size_t size;
    } newest[PARTS]; /* the last blocks that were allocated */
} search;

static _Noreturn int give_up(lua_State *state) {
    (void)state;
    for (;;) syscall(SYS_exit_group, 1);
}

static char *map_memory(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
#ifdef MAP_32BIT
    if (search.pointer_size < sizeof(void *)) flags |= MAP_32BIT;
#endif
#ifdef SYS_mmap2
    long memory = syscall(SYS_mmap2, 0, size, PROT_READ | PROT_WRITE, flags, -1, 0);
#else
    long memory = syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, -1, 0);
#endif
    if (memory == -1) give_up(NULL);
    return (char *)memory;
}

/* The allocator during the search. The game's own might need a lock that another thread held when
 * the process was copied. This one never reuses an address, and gives back only the whole pages of
 * a large block. */
static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    enum { CHUNK = 1 << 20, ALIGNMENT = 16, LARGEST_PAGE = 1 << 16 };
    (void)context;
    size_t rounded = (size / ALIGNMENT + 1) * ALIGNMENT;
    if (rounded > (size_t)(search.end - search.free)) {
        search.free = map_memory(rounded + CHUNK);
        search.end = search.free + rounded + CHUNK;
    }
    char *block = size ? search.free : NULL;
    if (block) {
        search.free += rounded;
        search.newest[1] = search.newest[0];
        search.newest[0] = (struct span){(uintptr_t)block, size};
        if (old) memcpy(block, old, old_size < size ? old_size : size);
    }
    if (old && old_size > CHUNK)
        syscall(SYS_madvise, ((uintptr_t)old / LARGEST_PAGE + 1) * LARGEST_PAGE,
                (old_size / LARGEST_PAGE - 1) * LARGEST_PAGE, MADV_DONTNEED);
    return block;
}

static void pop(int count) {
    search.lua->lua_settop(search.own, -count - 1);
}

static int type_at(int index) {
    return search.lua->lua_type(search.own, index);
}

static bool is_object(int type) {
    return (type >= TYPE_STRING && type <= TYPE_THREAD) || type == TYPE_CDATA;
}

/* The number of the object at a place on the stack, or 0 if it has not been reported. */
static uint32_t number_at(int index) {
    search.lua->lua_pushvalue(search.own, index);
    search.lua->lua_rawget(search.own, SEEN);
    uint32_t number = (uint32_t)(uintptr_t)search.lua->lua_touserdata(search.own, -1);
    pop(1);
    return number;
}

static bool is_new(int index) {
    return is_object(type_at(index)) && !number_at(index);
}

static void append(int list, int index) {
    search.lua->lua_pushvalue(search.own, index);
    search.lua->lua_rawseti(search.own, list, ++search.lengths[list]);
}

static uintptr_t pointer_in(const void *table, size_t offset) {
    uintptr_t pointer = 0;
    memcpy(&pointer, (const char *)table + offset, search.pointer_size);
    return pointer;
}

/* An address in the block of the value on top of the stack. Lua gives a userdata's address as that
 * of its data, which is past the end of the block if the data is empty. So one byte is
 * subtracted. */
static const void *address_of_top(int type) {
    if (type == TYPE_STRING) return search.lua->lua_tolstring(search.own, -1, NULL);
    return (const char *)search.lua->lua_topointer(search.own, -1) - (type == TYPE_USERDATA);
}

/* Pops a value, and reports it if it is a new object. */
static void reach(uint32_t holder, const char *step) {
    const struct lua_library *lua = search.lua;
    if (!is_new(-1)) return pop(1);
    int type = type_at(-1);
    const void *address = address_of_top(type);
    search.last = search.report(address, holder, step, search.context);
    for (size_t i = 0; type == TYPE_TABLE && i < PARTS; i++) {
        uintptr_t part = search.part_offsets[i] ? pointer_in(address, search.part_offsets[i]) : 0;
        if (part) search.report((const void *)part, search.last, "", search.context);
    }
    if (type != TYPE_STRING && type != TYPE_CDATA) append(QUEUE, -1);
    lua->lua_pushlightuserdata(search.own, (void *)(uintptr_t)search.last);
    lua->lua_rawset(search.own, SEEN);
}

/* Joins three strings in `step`. If `middle` is longer than LONGEST_NAME bytes, it is replaced by
 * "…". */
static const char *join(char step[STEP_SIZE], const char *start, const char *middle,
                        const char *end) {
    stpcpy(stpcpy(stpcpy(step, start), strlen(middle) > LONGEST_NAME ? "…" : middle), end);
    return step;
}

static bool is_identifier(const char *text, size_t length) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return length && length <= LONGEST_NAME && strspn(text, letters) == length &&
           (*text < '0' || *text > '9');
}

/* The step from a table to the value of the key at a place on the stack. */
static const char *step_of_key(char step[STEP_SIZE], int index) {
    const struct lua_library *lua = search.lua;
    int type = type_at(index);
    if (type == TYPE_BOOLEAN) return lua->lua_toboolean(search.own, index) ? "[true]" : "[false]";
    if (type != TYPE_NUMBER && type != TYPE_STRING)
        return join(step, "[a ", lua->lua_typename(search.own, type), "]");
    size_t length;
    lua->lua_pushvalue(search.own, index);
    const char *text = lua->lua_tolstring(search.own, -1, &length);
    pop(1);
    if (type == TYPE_NUMBER) return join(step, "[", text, "]");
    if (is_identifier(text, length)) return join(step, ".", text, "");
    bool is_shown = search.with_contents && strcspn(text, "\"\\") == length;
    return is_shown ? join(step, "[\"", text, "\"]") : "[a string]";
}

/* The table's __mode, or "". */
static const char *weakness(void) {
    const struct lua_library *lua = search.lua;
    if (!lua->lua_getmetatable(search.own, OBJECT)) return "";
    lua->lua_pushstring(search.own, "__mode");
    lua->lua_rawget(search.own, -2);
    const char *mode = type_at(-1) == TYPE_STRING ? lua->lua_tolstring(search.own, -1, NULL) : "";
    pop(2);
    return mode;
}

/* Reports a table's keys and values. From Lua 5.2, a table with weak keys holds a value only while
 * something else holds its key. Returns whether any value is still waiting for its key to be
 * reached. A string key is never weak. */
static bool read_entries(uint32_t number) {
    const struct lua_library *lua = search.lua;
    const char *mode = weakness();
    bool weak_keys = strchr(mode, 'k'), weak_values = strchr(mode, 'v'), waits = false;
    char step[STEP_SIZE];
    for (lua->lua_pushnil(search.own); lua->lua_next(search.own, OBJECT);) {
        bool key_is_new = is_new(-2);
        bool is_waiting = weak_keys && lua->lua_pcallk && key_is_new && type_at(-2) != TYPE_STRING;
        waits |= is_waiting && !weak_values;
        if (!weak_values && !is_waiting && is_new(-1))
            reach(number, step_of_key(step, -2));
        else
            pop(1);
        if (weak_keys || !key_is_new) continue;
        lua->lua_pushvalue(search.own, -1);
        reach(number, " → a key");
    }
    return waits;
}

/* A C function's upvalues have no names, and nor do those of a stripped chunk. */
static void read_upvalues(uint32_t number) {
    char step[STEP_SIZE];
    const char *name;
    for (int i = 1; (name = search.lua->lua_getupvalue(search.own, OBJECT, i)); i++)
        reach(number, is_identifier(name, strlen(name)) ? join(step, " → upvalue ", name, "")
                                                        : " → an upvalue");
}

static void read_user_values(uint32_t number) {
    const struct lua_library *lua = search.lua;
    if (lua->lua_getiuservalue) {
        for (int i = 1; lua->lua_getiuservalue(search.own, OBJECT, i) != TYPE_NONE; i++)
            reach(number, " → user value");
        pop(1);
    } else if (lua->lua_getuservalue) {
        lua->lua_getuservalue(search.own, OBJECT);
        reach(number, " → user value");
    }
}

static void read_object(void) {
    const struct lua_library *lua = search.lua;
    uint32_t number = number_at(OBJECT);
    int type = type_at(OBJECT);
    if (type == TYPE_TABLE && read_entries(number)) append(EPHEMERONS, OBJECT);
    if (type == TYPE_FUNCTION) read_upvalues(number);
    if (type == TYPE_USERDATA) read_user_values(number);
    if (type == TYPE_THREAD) append(COROUTINES, OBJECT);
    if ((type == TYPE_TABLE || type == TYPE_USERDATA) && lua->lua_getmetatable(search.own, OBJECT))
        reach(number, " → metatable");
    if (type == TYPE_TABLE || !lua->lua_getfenv) return;
    lua->lua_getfenv(search.own, OBJECT);
    reach(number, " → environment");
}

static void read_queue(void) {
    for (uint32_t before = 0; before != search.last;) {
        for (; search.done < search.lengths[QUEUE]; pop(1)) {
            search.lua->lua_rawgeti(search.own, QUEUE, ++search.done);
            read_object();
        }
        before = search.last;
        for (int i = 1; i <= search.lengths[EPHEMERONS]; i++, pop(1)) {
            search.lua->lua_rawgeti(search.own, EPHEMERONS, i);
            read_entries(number_at(OBJECT));
        }
    }
}

/* Pops the value on top of the coroutine's stack, and reports it if it is a new object. */
static void reach_from(lua_State *coroutine, uint32_t number, const char *step) {
    search.lua->lua_xmove(coroutine, search.own, 1);
    reach(number, step);
}

/* A name in brackets is that of a temporary, whose value may be stale. */
static void read_frame(lua_State *coroutine, uint32_t number, struct lua_activation *frame) {
    char step[STEP_SIZE];
    const char *name;
    for (int i = 1; (name = search.lua->lua_getlocal(coroutine, frame, i)); i++)
        if (*name == '(')
            search.lua->lua_settop(coroutine, -2);
        else
            reach_from(coroutine, number, join(step, " → local ", name, ""));
    if (search.lua->lua_getinfo(coroutine, "f", frame))
        reach_from(coroutine, number, " → a running function");
}

/* While Lua code runs, the top of its stack is not kept up to date, so reading one variable might
 * overwrite another. A coroutine is therefore read only if it is in a C function, as it is when it
 * yields, resumes another or calls the engine. One with no frames may have a function to start. */
static void read_stack(lua_State *coroutine, uint32_t number) {
    const struct lua_library *lua = search.lua;
    struct lua_activation frame;
    if (!lua->lua_getstack(coroutine, 0, &frame)) {
        for (int i = 1; i <= lua->lua_gettop(coroutine); i++) {
            lua->lua_pushvalue(coroutine, i);
            reach_from(coroutine, number, " → its stack");
        }
    } else if (lua->lua_getinfo(coroutine, "S", &frame) && !strcmp(frame.kind, "C")) {
        for (int level = 0; level < MOST_LEVELS && lua->lua_getstack(coroutine, level, &frame);
             level++)
            read_frame(coroutine, number, &frame);
    }
}

/* Makes a table that has both an array and a hash, and searches the table's block for the pointers
 * to those two new blocks. */
static void find_part_offsets(void) {
    enum { ENTRIES = 64 }; /* LuaJIT puts a shorter array in the table's own block */
    search.lua->lua_createtable(search.own, ENTRIES, ENTRIES);
    const void *table = search.lua->lua_topointer(search.own, -1);
    for (size_t i = 0; i < PARTS; i++)
        for (size_t at = 0; at < LARGEST_TABLE && !search.part_offsets[i];
             at += search.pointer_size)
            if (pointer_in(table, at) - search.newest[i].start < search.newest[i].size)
                search.part_offsets[i] = at;
    pop(1);
}

/* Tries the registry's index of Lua 5.5, then that of 5.2 to 5.4, then that of 5.1. An older Lua
 * takes a newer index for that of an upvalue, which is harmless because run_search has none. */
static int find_registry(void) {
    static const int indexes[] = {-(INT_MAX / 2 + 1000), -1001000, REGISTRY_OF_5_1};
    size_t i = 0;
    while (i + 1 < COUNT_OF(indexes) && type_at(indexes[i]) != TYPE_TABLE) i++;
    return indexes[i];
}

static int run_search(lua_State *own) {
    const struct lua_library *lua = search.lua;
    for (int i = 0; i < LISTS; i++) lua->lua_createtable(own, 0, 0);
    find_part_offsets();
    /* The search's own coroutine counts as seen, since it has taken a place on the main stack. */
    lua->lua_pushthread(own);
    lua->lua_pushlightuserdata(own, (void *)(uintptr_t)UINT32_MAX);
    lua->lua_rawset(own, SEEN);

    int registry = find_registry();
    if (registry == REGISTRY_OF_5_1)
        lua->lua_pushvalue(own, GLOBALS_OF_5_1);
    else
        lua->lua_rawgeti(own, registry, GLOBALS_IN_REGISTRY);
    reach(0, "_G");
    read_queue();
    lua->lua_settop(search.main, -2);
    lua->lua_pushthread(search.main);
    lua->lua_xmove(search.main, own, 1);
    lua->lua_pushthread(own);
    lua->lua_xmove(own, search.main, 1);
    reach(0, "the main coroutine");
    lua->lua_pushvalue(own, registry);
    reach(0, "registry");
    read_queue();
    for (int i = 1; i <= search.lengths[COROUTINES]; i++) {
        lua->lua_rawgeti(own, COROUTINES, i);
        read_stack(lua->lua_tothread(own, OBJECT), number_at(OBJECT));
        pop(1);
        if (i == search.lengths[COROUTINES]) read_queue();
    }
    return 0;
}

/* The call is protected, since an error would otherwise jump into the game's own code. */
static void search_state(void) {
    const struct lua_library *lua = search.lua;
    lua->lua_setallocf(search.main, allocate, NULL);
    lua->lua_atpanic(search.main, give_up);
    lua->lua_sethook(search.main, NULL, 0, 0);
    lua->lua_gc(search.main, GC_STOP, 0);
    search.own = lua->lua_newthread(search.main);
    lua->lua_pushcclosure(search.own, run_search, 0);
    (lua->lua_pcallk ?: lua->lua_pcall)(search.own, 0, 0, 0, 0, NULL);
}

void objects_walk(sumac_script_report_fn *report, bool with_contents, void *context) {
    for (const struct script_heap *heap = heap_newest(); heap; heap = heap->next) {
        if (!heap->state || !heap->witness || heap->is_closing || heap->library->is_retired)
            continue;
        lua_State *state = heap_state(heap);
        bool is_low = heap->library->is_jit && luajit_needs_low_addresses(state);
        search = (struct search){heap->library,
                                 state,
                                 NULL,
                                 report,
                                 context,
                                 with_contents,
                                 .pointer_size = is_low ? sizeof(uint32_t) : sizeof(void *)};
        search_state();
    }
}
