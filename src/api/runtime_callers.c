#include "api/runtime_callers.h"

#include "os/elf/dynamic_loader.h"
#include "stack/roles.h"
#include "stack/stack.h"

enum {
    KNOWN_ROLE_BITS = 10,
    MOST_FRAMES = 16, /* more than asprintf or an unoptimised std::string puts below the game */
};

uintptr_t known_game_callers[KNOWN_GAME_CALLERS];

/* Each entry is address << ROLE_BITS | role. Relaxed, as known_game_callers is. */
static _Atomic uint64_t known_roles[1 << KNOWN_ROLE_BITS];

/* Stored with release once the unwinder has started, and read with acquire. */
static _Atomic bool is_prepared;

bool runtime_callers_are_prepared(void) {
    return atomic_load_explicit(&is_prepared, memory_order_acquire);
}

void runtime_callers_forget(void) {
    for (size_t i = 0; i < COUNT_OF(known_game_callers); i++)
        __atomic_store_n(&known_game_callers[i], 0, __ATOMIC_RELAXED);
    for (size_t i = 0; i < COUNT_OF(known_roles); i++) STORE_RELAXED(known_roles[i], 0);
}

void runtime_callers_prepare(void) {
    if (!runtime_callers_are_prepared() && stack_start_unwinder())
        atomic_store_explicit(&is_prepared, true, memory_order_release);
}

static enum role role_of(uintptr_t address, bool *may_keep) {
    _Atomic uint64_t *slot = &known_roles[address * GOLDEN_RATIO_64 >> (64 - KNOWN_ROLE_BITS)];
    uint64_t known = LOAD_RELAXED(*slot);
    *may_keep = true;
    if (known >> ROLE_BITS == address) return known % (1 << ROLE_BITS);
    enum role role = roles_find(address, may_keep);
    if (*may_keep) STORE_RELAXED(*slot, (uint64_t)address << ROLE_BITS | role);
    return role;
}

/* The walk goes outwards from the allocation. The block is the game's if the walk reaches the
 * game's code, and the function that the game called hands its block over, as strdup does. */
struct verdict {
    bool is_handed_over; /* by the outermost function so far */
    bool is_the_games;
    int frames_left;
};

/* Returns whether the next frame is needed. */
static bool judge_role(enum role role, struct verdict *verdict) {
    if (role == ROLE_GAME) verdict->is_the_games = verdict->is_handed_over;
    if (role == ROLE_GAME || role == ROLE_RUNTIME) return false;
    if (role != ROLE_WRAPPER) verdict->is_handed_over = role == ROLE_GIVER;
    return --verdict->frames_left > 0;
}

static bool judge_frame(uintptr_t address, void *verdict) {
    return judge_role(role_of(address, &(bool){false}), verdict);
}

static NOINLINE bool is_for_game(const void *caller) {
    uintptr_t address = (uintptr_t)caller;
    bool may_keep;
    enum role role = role_of(address, &may_keep);
    if (role == ROLE_GAME && may_keep)
        __atomic_store_n(&known_game_callers[address % KNOWN_GAME_CALLERS], address,
                         __ATOMIC_RELAXED);
    struct verdict verdict = {.is_handed_over = true, .frames_left = MOST_FRAMES};
    if (judge_role(role, &verdict)) stack_each_caller(caller, judge_frame, &verdict);
    return verdict.is_the_games;
}

bool runtime_is_caller(const void *caller) {
    return os_must_keep_vectors(caller) || !runtime_callers_are_prepared() || !is_for_game(caller);
}
