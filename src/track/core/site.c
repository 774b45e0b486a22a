#include "track/core/site.h"

#include "format/libraries.h"
#include "os/private_map.h"
#include "track/core/intern.h"

void *_Atomic site_chunks[SITES_MAX / CHUNK_SITES];
_Atomic uint32_t sites_end = 1;

uint32_t site_count(void) {
    return sites_end;
}

static struct site_entry *entry_of(uint32_t site) {
    return (struct site_entry *)site_chunks[site / CHUNK_SITES] + site % CHUNK_SITES;
}

const struct site *site_get(uint32_t site) {
    static const struct site nowhere = {.stack = STACK_EMPTY};
    return site && site < site_count() ? &entry_of(site)->site : &nowhere;
}

uint64_t site_stack_id(uint32_t site) {
    return stack_hash(site_get(site)->stack);
}

const struct stack_module *site_module(uint32_t site) {
    uint32_t stack = site_get(site)->stack;
    uint32_t module = stack == STACK_EMPTY ? STACK_NO_MODULE : stack_top(stack).module;
    return module == STACK_NO_MODULE ? NULL : stack_module(module);
}

_Atomic uintptr_t *site_break_state(uint32_t site) {
    return &entry_of(site)->break_state;
}

void site_note_calloc(uint32_t site) {
    if (site && !LOAD_RELAXED(entry_of(site)->calls_calloc))
        STORE_RELAXED(entry_of(site)->calls_calloc, true);
}

static uint32_t append(struct site site) {
    uint32_t index = sites_end;
    do {
        if (index == SITES_MAX || !os_map_private_once(&site_chunks[index / CHUNK_SITES],
                                                       CHUNK_SITES * sizeof(struct site_entry)))
            return 0;
    } while (!atomic_compare_exchange_weak(&sites_end, &index, index + 1));
    entry_of(index)->site = site;
    return index;
}

/* Gives the site a number and stores it in `index`. If another thread has just done so, this
 * returns that thread's number, and leaves its own unused. */
static uint32_t add_site(_Atomic uint32_t *index, struct site site) {
    uint32_t number = append(site), present = 0;
    return atomic_compare_exchange_strong(index, &present, number) ? number : present;
}

READ_MOSTLY _Atomic bool sites_know_drivers;

enum module_side { SIDE_UNKNOWN, SIDE_GAME, SIDE_SYSTEM, SIDE_DRIVER };

static enum module_side side_of(uint32_t index) {
    static _Atomic uint8_t known[1024]; /* by module; relaxed: they publish nothing */
    if (index == STACK_NO_MODULE) return SIDE_SYSTEM;
    enum module_side side = index < COUNT_OF(known) ? LOAD_RELAXED(known[index]) : SIDE_UNKNOWN;
    if (side) return side;
    const struct stack_module *module = stack_module(index);
    unsigned traits = module->is_program ? 0 : library_traits(module->path);
    bool is_systems = traits || (!module->is_program && strstr(module->path, "/usr/lib"));
    side = traits & LIBRARY_DRIVER ? SIDE_DRIVER : is_systems ? SIDE_SYSTEM : SIDE_GAME;
    if (index < COUNT_OF(known)) STORE_RELAXED(known[index], side);
    return side;
}

/* A driver's own libraries, such as LLVM, are the system's. Any other code between the call and the
 * driver is the game's, which the driver has called back. */
static bool is_in_driver(uint32_t stack) {
    enum module_side side = SIDE_SYSTEM;
    for (; stack != STACK_EMPTY && side == SIDE_SYSTEM; stack = stack_top(stack).caller)
        side = side_of(stack_top(stack).module);
    return side == SIDE_DRIVER;
}

uint32_t site_add_for_stack(uint32_t stack) {
    if (stack == STACK_EMPTY) return 0;
    bool is_drivers = LOAD_RELAXED(sites_know_drivers) && is_in_driver(stack);
    return add_site(&stack_data(stack)->site,
                    (struct site){.stack = stack, .role = is_drivers ? SITE_DRIVER : SITE_NATIVE});
}

static uint32_t site_with_text(struct site wanted) {
    _Static_assert(sizeof wanted == sizeof(char *) + 8, "interning compares any padding too");
    wanted.text = intern_text(wanted.text);
    const struct site *interned = wanted.text ? intern(&wanted, sizeof wanted) : NULL;
    if (!interned) return 0;
    /* Pairs with the release in add_site. */
    uint32_t number = atomic_load_explicit(intern_word(interned), memory_order_acquire);
    return number ?: add_site(intern_word(interned), wanted);
}

uint32_t site_with_source(uint32_t site, const char *file, uint32_t line) {
    return site_with_text((struct site){file, line, site_get(site)->stack, SITE_NATIVE}) ?: site;
}

uint32_t site_in_script(const char *file, uint32_t line) {
    return site_with_text((struct site){file, line, STACK_EMPTY, SITE_SCRIPT});
}

uint32_t site_for_gpu(uint32_t site, const char *kind) {
    return site_with_text((struct site){kind, 0, site_get(site)->stack, SITE_GPU});
}

uint32_t site_here(const void *caller) {
    struct track_thread *thread = thread_get();
    return thread ? site_capture(thread, caller) : 0;
}
