/* Runs random lines of Lua on an allocator that takes blocks from malloc, from pools or from both,
 * and changes the level of tracking at random, even from inside that allocator. It keeps its own
 * list of Lua's blocks, which must add up to collectgarbage("count"). After every line, Sumac must
 * count each block that was made while it was tracking once, and at that line. The arguments are
 * seeds. */
#include "kit/random.h"
#include "kit/require.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>
#include <sumac/track.h>

enum { STEPS = 60, MOST_BLOCKS = 8192, POOL_SIZE = 8 << 20, SLAB_SIZE = 33344, SMALL = 256 };

enum policy { ONLY_MALLOC, ONLY_POOL, SMALL_IN_POOL, SMALL_IN_SLABS, ANY_WAY, POLICIES };

static uint64_t seeded;
static enum policy policy;
static unsigned calls_until_change; /* or 0 */
static unsigned changes;            /* of the level, since the line was loaded */
static unsigned line;               /* that is running, or 0 if Sumac may not know it */
static size_t pool_used, slab_used;
static char *slabs; /* each starts with a pointer to the one before */

static struct block {
    char *address;
    size_t size;
    unsigned line, sightings;
    bool is_from_malloc, must_be_counted;
} blocks[MOST_BLOCKS];
static size_t count;

static bool tracks_every_block(void) {
    return sumac_get_tracking() >= SUMAC_TRACK_LEAKS;
}

static struct block *find(const void *address) {
    for (size_t i = count; i-- > 0;)
        if (blocks[i].address == address) return &blocks[i];
    return NULL;
}

static char *carve(size_t size) {
    static _Alignas(16) char pool[POOL_SIZE];
    size = (size + 15) / 16 * 16;
    if (policy != SMALL_IN_SLABS) {
        MUST(pool_used + size <= POOL_SIZE);
        return pool + (pool_used += size) - size;
    }
    if (!slabs || slab_used + size > SLAB_SIZE) {
        slabs = memcpy(malloc(SLAB_SIZE), &slabs, sizeof slabs);
        slab_used = 16;
    }
    return slabs + (slab_used += size) - size;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    (void)context;
    struct block *known = old ? find(old) : NULL, made = {.size = size, .line = line};
    made.is_from_malloc = policy == ANY_WAY
                              ? random_below(&seeded, 2)
                              : policy == ONLY_MALLOC || (policy != ONLY_POOL && size > SMALL);
    made.must_be_counted = tracks_every_block();
    if (size && known && known->is_from_malloc && made.is_from_malloc) {
        made.address = realloc(old, size);
    } else {
        if (size) made.address = made.is_from_malloc ? malloc(size) : carve(size);
        if (size && known) memcpy(made.address, old, old_size < size ? old_size : size);
        if (known && known->is_from_malloc) free(old);
    }
    if (known) *known = blocks[--count];
    if (calls_until_change && !--calls_until_change) {
        MUST(sumac_set_tracking(random_below(&seeded, 3) ? 2 + random_below(&seeded, 2)
                                                         : random_below(&seeded, 2)));
        made.must_be_counted &= tracks_every_block();
        made.line = line = 0;
        changes++;
    }
    MUST(count < MOST_BLOCKS);
    if (size) blocks[count++] = made;
    return made.address;
}

static bool note_sighting(const struct sumac_block *seen, void *context) {
    (void)context;
    if (seen->flags & SUMAC_BLOCK_FOREVER || seen->size == SLAB_SIZE) return true;
    struct block *block = find(seen->address);
    REQUIRE(block || !(seen->flags & SUMAC_BLOCK_REGISTERED), "a freed block is registered");
    if (!block) return true;
    block->sightings++;
    MUST(seen->size == block->size);
    REQUIRE(!block->line || !block->must_be_counted || seen->line == block->line,
            "policy %d: a block of line %u has line %u", policy, block->line, seen->line);
    return true;
}

static void check(lua_State *state) {
    size_t total = 0;
    MUST(sumac_visit_live_allocs(note_sighting, NULL));
    for (struct block *block = blocks; block < blocks + count; block++) {
        REQUIRE(block->sightings <= 1 && block->sightings >= block->must_be_counted,
                "policy %d: a block of %zu bytes is counted %u times", policy, block->size,
                block->sightings);
        block->sightings = 0;
        total += block->size;
    }
    MUST(!state || total == (size_t)lua_gc(state, LUA_GCCOUNT, 0) * 1024 +
                                (size_t)lua_gc(state, LUA_GCCOUNTB, 0));
}

/* A line calls this first with its number, and last with none. */
static int note_line(lua_State *state) {
    line = !changes ? (unsigned)lua_tointeger(state, 1) : 0;
    return 0;
}

static void run_line(lua_State *state, unsigned number) {
    static const char *const statements[] = {
        "kept[K] = ('x'):rep(N * 30 + 1)",
        "local t = {} for i = 1, N do t[i] = i end kept[K] = t",
        "local t = {} for i = 1, N / 10 do t[i] = {i} end kept[K] = t",
        "local n = N kept[K] = function() return n end",
        "kept[K] = nil",
        "kept[K] = nil collectgarbage()",
    };
    char text[512];
    memset(text, '\n', number);
    snprintf(text + number - 1, sizeof text - number, "local K, N = %u, %u now(%u) %s now()",
             random_below(&seeded, 8), random_below(&seeded, 600), number,
             statements[random_below(&seeded, sizeof statements / sizeof *statements)]);
    changes = 0;
    MUST(!luaL_loadbuffer(state, text, strlen(text), "=play"));
    MUST(!lua_pcall(state, 0, 0, 0));
}

static void play(uint64_t seed) {
    seeded = seed;
    policy = seed % POLICIES;
    MUST(sumac_set_tracking(random_below(&seeded, 2) ? SUMAC_TRACK_LEAKS : SUMAC_TRACK_OFF));
    lua_State *state = lua_newstate(allocate, NULL);
    luaL_openlibs(state);
    lua_register(state, "now", note_line);
    MUST(!luaL_dostring(state, "kept = {}"));
    for (unsigned number = 1; number <= STEPS; number++) {
        if (!random_below(&seeded, 6)) calls_until_change = 1 + random_below(&seeded, 40);
        run_line(state, number);
        if (tracks_every_block()) check(state);
    }
    calls_until_change = 0;
    lua_close(state);
    MUST(sumac_set_tracking(SUMAC_TRACK_LEAKS));
    check(NULL);
    for (char *slab; (slab = slabs); free(slab)) memcpy(&slabs, slab, sizeof slabs);
    pool_used = 0;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) play(strtoull(argv[i], NULL, 10));
    return 0;
}
