#include "track/break.h"

#include "track/debugger.h"
#include "track/fault.h"
#include "track/intern.h"
#include "track/site.h"
#include "track/watch.h"

#include <inttypes.h>

/* Interned, so that it never changes under a thread that is using it. It has no padding. */
struct target {
    struct break_place place;
    uint64_t expected_size;
    union {
        const char *text;
        uint64_t text_padded;
    };
};

/* A site's verdict is the target it was judged for, with these in the low bits. */
enum { SITE_MATCHES = 1, SITE_SHOWN = 2, VERDICT_BITS = 3 };

/* Stored with release, which pairs with the acquire in current_target. */
static const struct target *_Atomic current;
static _Atomic bool reached; /* orders nothing */

static const struct target *current_target(void) {
    return atomic_load_explicit(&current, memory_order_acquire);
}

static void install(const struct target *target) {
    atomic_store_explicit(&reached, false, memory_order_relaxed);
    atomic_store_explicit(&current, target, memory_order_release);
    watch_set(WATCHER_BREAK, target != NULL);
}

bool break_set(const char *where, size_t expected_size) {
    struct target wanted = {.expected_size = expected_size, .text_padded = 0};
    if (where && *where && !option_read_break_place(where, &wanted.place)) {
        os_message("cannot break at '%s': give " OPTION_BREAK_FORM, where);
        return false;
    }
    if (wanted.place.form == BREAK_NOWHERE) {
        install(NULL);
        return true;
    }
    wanted.text = intern_text(where);
    const struct target *target = wanted.text ? intern(&wanted, sizeof wanted) : NULL;
    if (!target) {
        os_message("cannot break at '%s': memory is exhausted", where);
        return false;
    }
    if (target->place.form == BREAK_NUMBER && target->place.number <= blocks_last_number())
        os_message("allocation %s has been made already; set the break earlier, or with break=%s",
                   where, where);
    install(target);
    return true;
}

void break_start(void) {
    static struct target first; /* nothing can be interned during start-up */
    first = (struct target){.expected_size = options.break_size, .text = options.break_at};
    if (option_read_break_place(first.text, &first.place) && first.place.form != BREAK_NOWHERE)
        install(&first);
}

static bool site_is_target(uint32_t site, const struct target *target) {
    if (target->place.form == BREAK_LINE) return export_site_is_on_line(site, target->text);
    return site_stack_id(site) == target->place.stack_id;
}

static bool site_matches(uint32_t site, const struct target *target) {
    uintptr_t verdict = atomic_load_explicit(site_verdict(site), memory_order_relaxed);
    if ((verdict & ~(uintptr_t)VERDICT_BITS) != (uintptr_t)target) {
        verdict = (uintptr_t)target | (site_is_target(site, target) ? SITE_MATCHES : 0);
        atomic_store_explicit(site_verdict(site), verdict, memory_order_relaxed);
    }
    return verdict & SITE_MATCHES;
}

static bool matches(const struct block *block, const struct target *target) {
    const struct break_place *place = &target->place;
    if (place->form == BREAK_NUMBER) return block->number == place->number;
    if (place->ordinal && block->ordinal != place->ordinal) return false;
    return block->site && site_matches(block->site, target);
}

/* A whole stack may match every frame, and symbolising it each time would halt the game. */
static bool needs_showing(uint32_t site, const struct target *target) {
    if (target->place.form == BREAK_NUMBER) return true;
    return !(atomic_fetch_or(site_verdict(site), SITE_SHOWN) & SITE_SHOWN);
}

static COLD void stop(const struct block *block, const struct target *target) {
    atomic_store_explicit(&reached, true, memory_order_relaxed);
    char words[160];
    struct text message = text_in(words, sizeof words);
    text_add(&message, "break at ");
    fault_name_block(&message, block);

    bool attached = debugger_is_attached();
    if (!attached && needs_showing(block->site, target))
        export_print_notes((struct export_note[]){{words, 0}, {"allocated at", block->site}}, 2);
    else
        os_message("%s", words);
    if (target->expected_size && target->expected_size != block->size)
        os_message("warning: %" PRIu64 " bytes were expected, so this run has diverged from the "
                   "one that was dumped%s",
                   target->expected_size,
                   target->place.form == BREAK_NUMBER ? "; try the id from sumac dump --ids" : "");

    if (!attached && options.break_wait) debugger_await();
    if (attached || options.break_wait) debugger_break();
}

void break_consider(const struct block *block) {
    const struct target *target = current_target();
    if (target && matches(block, target)) stop(block, target);
}

void break_after_fork(void) {
    atomic_store_explicit(&reached, true, memory_order_relaxed);
}

static uint32_t allocations_from(uint64_t stack_id) {
    for (uint32_t stack = stack_count(); stack-- > 1;)
        if (stack_hash(stack) == stack_id) return atomic_load(&stack_notes(stack)->count);
    return 0;
}

static void add_reason(struct text *text, const struct break_place *place) {
    uint32_t made = place->form == BREAK_STACK ? allocations_from(place->stack_id) : 0;
    if (place->form == BREAK_NUMBER)
        text_add(text, "the last allocation was number %" PRIu64, blocks_last_number());
    else if (place->form == BREAK_LINE)
        text_add(text, "nothing was allocated from that line, or it has no debug information");
    else if (made)
        text_add(text, "the last allocation from that stack was #%u", made);
    else
        text_add(text, "nothing was allocated from that stack; ids change with each build");
}

void break_at_exit(void) {
    const struct target *target = current_target();
    if (!target || atomic_load_explicit(&reached, memory_order_relaxed)) return;
    char reason[96];
    struct text text = text_in(reason, sizeof reason);
    add_reason(&text, &target->place);
    os_message("the break at %s was never reached in %s: %s", target->text,
               program_invocation_short_name, reason);
}
