#include "lua/library.h"

#include "common/lookup.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lua_library libraries[MOST_LIBRARIES];
static _Atomic size_t count; /* raised under the lock, once the entry is written */

static struct lua_library load(const void *anchor) {
    struct lua_library library = {.is_jit = lookup_near("luaJIT_setmode", anchor),
                                  .is_5_4 = lookup_near("lua_newuserdatauv", anchor)};
#define LOAD(name) library.name = (__typeof__(library.name))lookup_near(#name, anchor)
    LOAD(luaL_newstate);
    LOAD(lua_newstate);
    LOAD(lua_close);
    LOAD(lua_getallocf);
    LOAD(lua_setallocf);
    LOAD(lua_gethook);
    LOAD(lua_gethookmask);
    LOAD(lua_sethook);
    LOAD(lua_getstack);
    LOAD(lua_getinfo);
    LOAD(lua_atpanic);
    LOAD(lua_tolstring);
    return library;
}

static const struct lua_library *find(const void *anchor) {
    for (size_t i = 0; i < count; i++)
        if ((const void *)libraries[i].lua_newstate == anchor) return &libraries[i];
    return NULL;
}

static const struct lua_library *add(const void *anchor) {
    struct lua_library loaded = load(anchor);
    pthread_mutex_lock(&lock);
    if (!find(anchor) && count < MOST_LIBRARIES) {
        loaded.index = count;
        libraries[count] = loaded;
        count++;
    }
    pthread_mutex_unlock(&lock);
    return find(anchor);
}

/* Debian gives each Lua's names a version, so a library gets the Lua that it was linked with even
 * if the program has another. */
const struct lua_library *library_for(const void *caller) {
    const void *anchor = lookup_near("lua_newstate", caller) ?: lookup_next("lua_newstate", NULL);
    const struct lua_library *library = anchor ? find(anchor) ?: add(anchor) : NULL;
    if (library) return library;
    probe_warn("--lua cannot find the game's Lua library; run without it");
    abort();
}

const struct lua_library *library_in_use(const void *caller) {
    return count == 1 ? libraries : library_for(caller);
}

const struct lua_library *library_at(size_t index) {
    return &libraries[index];
}
