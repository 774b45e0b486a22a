#include "track/errors/break.h"

#include "config/options.h"
#include "config/selector.h"
#include "format/control.h"
#include "os/files/proc.h"
#include "os/process/debugger.h"
#include "track/core/intern.h"
#include "track/core/site.h"
#include "track/errors/error.h"
#include "track/threads/numbers.h"

#include <inttypes.h>
#include <string.h>

/* A target is interned, so that it never changes under a thread that is using it. Interning
 * compares bytes, so the struct must have no padding. */
struct target {
    struct break_selector selector;
    uint64_t expected_size;
    uint64_t round; /* see break_start_afresh */
    union {
        const char *text;
        uint64_t text_padded;
    };
};

/* A site's break state is the target that it was last compared with, plus these low bits. */
enum { SITE_MATCHES = 1, SITE_SHOWN = 2, STATE_BITS = 3 };

enum { MOST_SHOWN = 5 };

/* Stored with release, which pairs with the acquire in current_target. */
static const struct target *_Atomic current;

/* Relaxed: they publish nothing. */
static _Atomic bool reached;
static _Atomic size_t shown, folded, rounds;

static const struct target *current_target(void) {
    return atomic_load_explicit(&current, memory_order_acquire);
}

static void install(const struct target *target) {
    atomic_store_explicit(&reached, false, memory_order_relaxed);
    STORE_RELAXED(shown, 0);
    STORE_RELAXED(folded, 0);
    atomic_store_explicit(&current, target, memory_order_release);
}

bool break_is_set(void) {
    return current_target() != NULL;
}

bool break_set(const char *where, size_t expected_size) {
    struct target wanted = {
        .expected_size = expected_size, .round = LOAD_RELAXED(rounds), .text_padded = 0};
    if (where && *where && !break_selector_parse(where, &wanted.selector)) {
        os_message("cannot break at '%s': give " BREAK_SELECTOR_FORM, where);
        return false;
    }
    if (wanted.selector.form == BREAK_NOWHERE) {
        install(NULL);
        return true;
    }
    wanted.text = intern_text(where);
    const struct target *target = wanted.text ? intern(&wanted, sizeof wanted) : NULL;
    if (!target) {
        os_message("cannot break at '%s': memory is exhausted", where);
        return false;
    }
    if (target->selector.form == BREAK_NUMBER && target->selector.number <= numbers_last())
        os_message("allocation %s has been made already; set the break earlier, or with break=%s",
                   where, where);
    install(target);
    return true;
}

void break_start_afresh(void) {
    ADD_RELAXED(rounds, 1);
}

void break_start(void) {
    static struct target first; /* nothing can be interned during start-up */
    static char text[sizeof options.break_at];
    if (!*options.break_at) return;
    text_copy(text, sizeof text, options.break_at);
    first = (struct target){.expected_size = options.break_size, .text = text};
    if (break_selector_parse(first.text, &first.selector) && first.selector.form != BREAK_NOWHERE)
        install(&first);
}

/* FILE may be any trailing part of the path. */
static bool macro_is_on_line(const struct site *site, const char *file_and_line) {
    const char *colon = strrchr(file_and_line, ':');
    const char *file = site_file(site);
    if (!file || !colon || text_number(colon + 1, 10, NULL) != site->line) return false;
    size_t wanted = (size_t)(colon - file_and_line), length = strlen(file);
    if (wanted > length) return false;
    const char *tail = file + length - wanted;
    return !strncmp(tail, file_and_line, wanted) && (tail == file || tail[-1] == '/');
}

static bool site_is_target(uint32_t site, const struct target *target) {
    if (target->selector.form != BREAK_LINE)
        return site_stack_id(site) == target->selector.stack_id;
    return macro_is_on_line(site_get(site), target->text) ||
           site_has_script_line(site, macro_is_on_line, target->text) ||
           symbolizer->stack_is_on_line(site_get(site)->stack, target->text);
}

static bool site_matches(uint32_t site, const struct target *target) {
    uintptr_t state = atomic_load_explicit(site_break_state(site), memory_order_relaxed);
    if ((state & ~(uintptr_t)STATE_BITS) != (uintptr_t)target) {
        state = (uintptr_t)target | (site_is_target(site, target) ? SITE_MATCHES : 0);
        atomic_store_explicit(site_break_state(site), state, memory_order_relaxed);
    }
    return state & SITE_MATCHES;
}

static bool matches(const struct block *block, const struct target *target) {
    const struct break_selector *selector = &target->selector;
    if (selector->form == BREAK_NUMBER) return block->number == selector->number;
    if (selector->ordinal && block->ordinal != selector->ordinal) return false;
    return block->site && site_matches(block->site, target);
}

/* A stack may match in every frame of the game, and a line through thousands of stacks. With no
 * debugger, each of the first few stacks is shown once, and the other hits are counted. */
static bool needs_showing(uint32_t site, const struct target *target) {
    if (target->selector.form == BREAK_NUMBER) return true;
    return !(atomic_fetch_or(site_break_state(site), SITE_SHOWN) & SITE_SHOWN) &&
           ADD_RELAXED(shown, 1) < MOST_SHOWN;
}

static void fold(const struct target *target) {
    size_t count = ADD_RELAXED(folded, 1) + 1, rest = count;
    while (rest % 10 == 0) rest /= 10;
    if (count == 1)
        os_message("the break at %s was reached again; such hits are counted, and not shown",
                   target->text);
    else if (rest == 1 && count >= 100)
        os_message("the break at %s has been reached %zu more times", target->text, count);
}

static COLD void stop(const struct block *block, const struct target *target) {
    atomic_store_explicit(&reached, true, memory_order_relaxed);
    bool attached = proc_is_traced(), is_first = !attached && needs_showing(block->site, target);
    bool waits = !attached && options.break_wait;
    if (!attached && !is_first && !waits) return fold(target);
    char words[160];
    struct text message = text_in(words, sizeof words);
    text_add(&message, "break at ");
    error_name_block(&message, block);
    if (is_first)
        notes_print((struct note[]){{words, 0}, {"allocated at", block->site}}, 2);
    else
        os_message("%s", words);
    if (target->expected_size && target->expected_size != block->size)
        os_message("warning: %" PRIu64 " bytes were expected, so this run has diverged from the "
                   "one that was dumped%s",
                   target->expected_size,
                   target->selector.form == BREAK_NUMBER ? "; try the id from sumac dump --ids"
                                                         : "");

    if (waits) debugger_await();
    if (attached || waits) debugger_break(DEBUGGER_BREAK_MARK, (void *)(uintptr_t)block->address);
}

void break_consider(const struct block *block) {
    const struct target *target = current_target();
    if (target && matches(block, target)) stop(block, target);
}

void break_after_fork(void) {
    STORE_RELAXED(folded, 0);
    atomic_store_explicit(&reached, true, memory_order_relaxed);
}

static uint32_t allocations_from(uint64_t stack_id) {
    uint32_t stack = stack_with_hash(stack_id);
    if (!stack || !stop_the_world()) return 0;
    uint32_t last = counts_last_ordinal(stack);
    resume_the_world();
    return last;
}

bool break_is_past(const char *where) {
    struct break_selector selector = {0};
    break_selector_parse(where, &selector);
    if (selector.form == BREAK_NUMBER) return selector.number <= numbers_last();
    return selector.ordinal && selector.ordinal <= allocations_from(selector.stack_id);
}

static void add_reason(struct text *text, const struct break_selector *selector) {
    uint32_t made = selector->form == BREAK_STACK ? allocations_from(selector->stack_id) : 0;
    if (selector->form == BREAK_NUMBER && selector->number < numbers_last() &&
        numbers_given() < numbers_last())
        text_add(text, "threads leave gaps in the numbers; try the id from sumac dump --ids");
    else if (selector->form == BREAK_NUMBER)
        text_add(text, "the last allocation was number %" PRIu64, numbers_last());
    else if (selector->form == BREAK_LINE)
        text_add(text, "nothing was allocated from that line, or it has no debug information");
    else if (made)
        text_add(text, "the last allocation from that stack was #%u", made);
    else
        text_add(text, "nothing was allocated from that stack; ids change with each build");
}

void break_at_exit(void) {
    const struct target *target = current_target();
    size_t hidden = LOAD_RELAXED(folded);
    if (target && hidden)
        os_message("hits of the break at %s that were not shown: %zu", target->text, hidden);
    if (!target || atomic_load_explicit(&reached, memory_order_relaxed)) return;
    char reason[96];
    struct text text = text_in(reason, sizeof reason);
    add_reason(&text, &target->selector);
    os_message("the break at %s was never reached in %s: %s", target->text,
               program_invocation_short_name, reason);
}
