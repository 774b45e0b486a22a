#include "lua/library.h"

#include "common/lookup.h"
#include "common/modules.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MISSING_SYMBOL_STATUS = 127 };

/* The head of the list. A record is complete before it is stored here, which publishes it to
 * threads that walk the list. */
static struct lua_library *_Atomic newest;

static struct lua_library *first_loaded(struct lua_library *library) {
    while (library && library->is_retired) library = library->next;
    return library;
}

static void note_if_gethook(const struct reference *reference, void *is_found) {
    *(bool *)is_found |= !strcmp(reference->name, "lua_gethook");
}

/* A later version may lay lua_Debug out in another way. */
static bool is_known_version(const struct lua_library *library) {
    const char *text = library->is_since_5_4 ? lookup_near("lua_ident", library->anchor) : NULL;
    return !text || strstr(text, "Lua 5.4") || strstr(text, "Lua 5.5");
}

static void load(struct lua_library *library, const void *anchor) {
    memset(library, 0, sizeof *library); /* the padding is compared too */
    struct dl_phdr_info module;
    if (!module_at(anchor, &module)) return;
    const ElfW(Phdr) *code = module_segment_at(&module, PT_LOAD, anchor);
    library->anchor = anchor;
    library->start = module.dlpi_addr + code->p_vaddr;
    library->end = library->start + code->p_memsz;
#define LOAD(result, name, parameters)                                                             \
    library->name = (__typeof__(library->name))lookup_near(#name, anchor);
#define AND_HAS(result, name, parameters) &&library->name
    NEEDED_FUNCTIONS(LOAD)
    OTHER_FUNCTIONS(LOAD)
    library->is_jit = library->luaJIT_setmode;
    library->is_since_5_4 = lookup_near("lua_newuserdatauv", anchor);
    library->is_supported = is_known_version(library) NEEDED_FUNCTIONS(AND_HAS);
    bool asks_loader = false;
    module_each_reference(&module, note_if_gethook, &asks_loader);
    library->binds_itself = !asks_loader;
}

static bool is_still_loaded(const struct lua_library *library) {
    struct lua_library now;
    load(&now, library->anchor);
    return !memcmp(&now.anchor, &library->anchor,
                   sizeof now - offsetof(struct lua_library, anchor));
}

/* Retires the records of libraries that have been unloaded. Another module may now be at the same
 * addresses, so this must run before any new state is made. */
static void retire_unloaded(const void *loaded_address) {
    static _Atomic unsigned long unloads_seen;
    struct dl_phdr_info module;
    if (!module_at(loaded_address, &module) || (unsigned long)module.dlpi_subs == unloads_seen)
        return;
    for (struct lua_library *library = first_loaded(newest); library;
         library = first_loaded(library->next))
        if (!is_still_loaded(library)) library->is_retired = true;
    unloads_seen = (unsigned long)module.dlpi_subs;
}

static struct lua_library *add(const void *anchor) {
    struct lua_library loaded;
    load(&loaded, anchor);
    struct lua_library *library = probe_copy(&loaded, sizeof loaded);
    if (!library) return NULL;
    library->next = newest;
    do {
        struct lua_library *rival = library_with_code_at(anchor); /* another thread has added it */
        if (rival) return free(library), rival;
    } while (!atomic_compare_exchange_weak(&newest, &library->next, library));
    if (!library->is_supported)
        WARN_ONCE("--lua follows Lua 5.1 to 5.5 and LuaJIT. This game has another Lua, such as "
                  "Luau, which is left alone: its blocks have native stacks");
    return library;
}

static _Noreturn void give_up(const char *name) {
    probe_warn("the game needs %s, and --lua cannot load it", name);
    _exit(MISSING_SYMBOL_STATUS);
}

void *library_function(const char *name, const void *caller) {
    void *function = lookup_next(name, caller);
    if (!function) give_up(name);
    return function;
}

struct lua_library *library_for(const void *function) {
    const void *anchor = lookup_next("lua_getinfo", function) ?: function;
    retire_unloaded(anchor);
    struct lua_library *library = library_with_code_at(anchor) ?: add(anchor);
    if (!library) give_up("a Lua library");
    return library;
}

struct lua_library *library_if_only_one(void) {
    struct lua_library *first = first_loaded(newest);
    return first && !first_loaded(first->next) ? first : NULL;
}

struct lua_library *library_with_code_at(const void *address) {
    for (struct lua_library *library = first_loaded(newest); library;
         library = first_loaded(library->next))
        if ((uintptr_t)address - library->start < library->end - library->start) return library;
    return NULL;
}
