#include "track/core/site.h"

#include "format/libraries.h"
#include "os/private_map.h"
#include "stack/detail.h"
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
    static _Atomic uint8_t known[1024]; /* a cache by module; relaxed */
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

/* Whether a graphics driver made the call. System libraries are looked past, since a driver uses
 * some, such as LLVM. Any other code between the call and the driver is the game's, which the
 * driver has called back. */
static bool is_in_driver(uint32_t stack) {
    enum module_side side = SIDE_SYSTEM;
    for (; stack != STACK_EMPTY && side == SIDE_SYSTEM; stack = stack_top(stack).caller)
        side = side_of(stack_top(stack).module);
    return side == SIDE_DRIVER;
}

static uint32_t intern_site(struct site wanted) {
    _Static_assert(sizeof wanted == 2 * sizeof(char *) + 8, "interning compares any padding too");
    const struct site *interned = intern(&wanted, sizeof wanted);
    if (!interned) return 0;
    /* Pairs with the release in add_site. */
    uint32_t number = atomic_load_explicit(intern_word(interned), memory_order_acquire);
    return number ?: add_site(intern_word(interned), wanted);
}

/* A stack with generated code has one site for each set of addresses in that code. So the depot
 * caches no site for such a stack, and every capture of it comes here. */
uint32_t site_add_for_stack(uint32_t stack) {
    if (stack == STACK_EMPTY) return 0;
    bool is_drivers = LOAD_RELAXED(sites_know_drivers) && is_in_driver(stack);
    struct site site = {.stack = stack, .role = is_drivers ? SITE_DRIVER : SITE_NATIVE};
    if (!stack_has_generated_code(stack)) return add_site(&stack_data(stack)->site, site);
    if (this_thread) site.shown = stack_with_addresses(&this_thread->stack, stack);
    return intern_site(site);
}

static uint32_t site_with_text(uint32_t site, enum site_role role, const char *text,
                               uint32_t line) {
    const struct site *base = site_get(site);
    text = intern_text(text);
    return text ? intern_site((struct site){text, line, base->stack, role, base->shown}) : 0;
}

uint32_t site_with_source(uint32_t site, const char *file, uint32_t line) {
    return site_with_text(site, SITE_NATIVE, file, line) ?: site;
}

uint32_t site_for_gpu(uint32_t site, const char *kind) {
    return site_with_text(site, SITE_GPU, kind, 0);
}

uint32_t site_in_script(const char *file, uint32_t line) {
    return site_with_text(0, SITE_SCRIPT, file, line);
}

/* A script's frame stores a number that stands for its file and line. That number is the site that
 * site_in_script gives for the line. */
uint32_t site_in_script_call(uint32_t caller, const char *file, uint32_t line) {
    uint32_t alone = site_in_script(file, line), callers = STACK_EMPTY;
    if (!alone) return 0;
    if (site_get(caller)->role == SITE_SCRIPT)
        callers = (uint32_t)site_get(caller)->shown ?: stack_of_script(STACK_EMPTY, caller);
    struct site site = *site_get(alone);
    site.shown = stack_of_script(callers, alone);
    return intern_site(site) ?: alone;
}

uint32_t site_add_script(uint32_t native) {
    const void *interpreter = NULL;
    uint32_t script = native && !scopes.internal ? scopes.locate_script(&interpreter) : 0;
    if (site_get(script)->role != SITE_SCRIPT) return native;
    uint32_t frames = (uint32_t)site_get(script)->shown ?: stack_of_script(STACK_EMPTY, script);
    struct site site = *site_get(native);
    site.shown = stack_with_script((uint32_t)site.shown ?: site.stack, frames, interpreter);
    return site.shown ? intern_site(site) ?: native : native;
}

bool site_has_script_line(uint32_t site, bool (*matches)(const struct site *line, const char *text),
                          const char *text) {
    for (uint32_t at = (uint32_t)site_get(site)->shown; at != STACK_EMPTY;
         at = stack_top(at).caller)
        if (stack_top(at).module == STACK_SCRIPT &&
            matches(site_get((uint32_t)stack_top(at).offset), text))
            return true;
    return false;
}

uint32_t site_here(const void *caller) {
    struct track_thread *thread = thread_get();
    return thread ? site_capture(thread, caller) : 0;
}
