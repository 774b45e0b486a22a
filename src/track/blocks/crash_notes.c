#include "track/blocks/crash_notes.h"

#include "base/text.h"
#include "os/map.h"
#include "os/signals/actions.h"
#include "stack/unwind.h"
#include "track/blocks/live.h"
#include "track/core/level.h"
#include "track/core/site.h"

#include <sumac/extend.h>

enum {
    NEAR = 64 * KB,          /* a member is taken to lie within so many bytes of its pointer */
    STACK_WORDS = 64,        /* that are searched for the pointer by which freed memory was read */
    ABORT_FRAMES = 5,        /* from the system call that raises a signal, to abort */
    DIVERSION_SIZE = 2 * KB, /* of what a handler puts on the stack: a copy of the registers */
};

static void add_note(struct crash_notes *story, const char *text, uint32_t site) {
    story->notes[story->count++] = (struct note){text, site};
}

/* x86 gives no address for a pointer that could never be valid. */
static bool has_address(const struct crash *crash) {
    return (crash->signal == SIGSEGV || crash->signal == SIGBUS) && crash->code > 0 &&
           crash->code != SI_KERNEL;
}

static bool is_bad_call(const struct crash *crash) {
    return has_address(crash) && crash->address == crash->registers.pc;
}

static void add_registers_holding(struct text *text, const struct crash *crash, uintptr_t value) {
    size_t count = 0;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        if (crash->registers.value[i] != value) continue;
        if (count++) text_add(text, ", ");
        registers_add_name(text, i);
    }
}

/* A register alone is no evidence, since Sumac's own code leaves the patterns in them. With 32-bit
 * pointers a member's address may wrap past zero, and then the address alone is none. */
static bool came_from(const struct crash *crash, uint32_t fill) {
    uintptr_t pattern = (uintptr_t)((uint64_t)fill << 32 | fill);
    bool is_held = false;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) is_held |= crash->registers.value[i] == pattern;
    return crash->address - pattern < NEAR && (is_held || crash->address >= pattern);
}

static bool has_overflowed(const struct crash *crash) {
    uintptr_t sp = crash->registers.sp;
    return crash->signal == SIGSEGV && !is_bad_call(crash) &&
           (crash->address < sp
                ? sp - crash->address < NEAR
                : crash->address - sp < NEAR && !os_is_readable(align_down(sp, os_page_size())));
}

static const char *reading_of(const struct crash *crash) {
    if (came_from(crash, SUMAC_FILL_FREED))
        return "this value was read from freed memory, which Sumac fills with it";
    if (came_from(crash, SUMAC_FILL_NEW))
        return "this value was read from new memory that was never written, which Sumac fills "
               "with it";
    if (has_overflowed(crash)) return "that is at the end of the stack, which has overflowed";
    return crash->address < os_page_size() ? "that is a null pointer, or a member of one" : NULL;
}

static struct range bytes_of(const struct block *block) {
    return (struct range){block->address, block->address + block->size};
}

struct search {
    const struct block *freed;
    struct range found;
};

static void keep_if_alike(const struct block *block, void *context) {
    struct search *search = context;
    if (block->site == search->freed->site && block->size == search->freed->size && !block->family)
        search->found = bytes_of(block);
}

/* A freed object has lost its class to its destructors and the fill. But one call stack nearly
 * always makes objects of one class. */
static struct note_class class_of(const struct explanation *found) {
    if (found->pointee == POINTEE_LIVE && !found->block.family)
        return (struct note_class){"its class is", bytes_of(&found->block), false};
    struct search search = {.freed = &found->block};
    if (found->pointee == POINTEE_FREED && found->block.site)
        blocks_each(false, keep_if_alike, &search);
    return (struct note_class){"a live block from the same stack has the class", search.found,
                               false};
}

static const char the_address[] = "the address";

/* Sumac's own code leaves pointers to headers in registers. */
static void add_block(struct crash_notes *story, uintptr_t pointer, const char *subject,
                      enum pointee wanted) {
    if (story->block_count == CRASH_BLOCKS) return;
    struct explanation *found = &story->blocks[story->block_count];
    blocks_explain((const void *)pointer, subject, found);
    if (found->pointee != wanted || (found->is_in_guards && subject != the_address)) return;
    for (const struct explanation *earlier = story->blocks; earlier < found; earlier++)
        if (earlier->block.address == found->block.address) return;
    story->classes[story->count] = class_of(found);
    story->block_count++;
    for (size_t i = 0; i < found->count; i++) story->notes[story->count++] = found->notes[i];
}

static void add_registers_blocks(struct crash_notes *story, const struct crash *crash,
                                 enum pointee wanted) {
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        char subject[96];
        struct text text = text_in(subject, sizeof subject);
        text_add(&text, "the pointer in ");
        add_registers_holding(&text, crash, crash->registers.value[i]);
        add_block(story, crash->registers.value[i], subject, wanted);
    }
}

/* The register that had the pointer may have been loaded with what it pointed to. */
static void add_freed_blocks_on_stack(struct crash_notes *story, const struct crash *crash) {
    const uintptr_t *words = (const uintptr_t *)align_down(crash->registers.sp, sizeof *words);
    const ptrdiff_t red_zone = 16;
    for (ptrdiff_t i = -red_zone; i < STACK_WORDS; i++)
        if (os_is_readable(align_down((uintptr_t)&words[i], os_page_size())))
            add_block(story, words[i], "a pointer near the top of the stack", POINTEE_FREED);
}

static void add_blocks(struct crash_notes *story, const struct crash *crash) {
    for (enum pointee any = POINTEE_UNTRACKED; has_address(crash) && any <= POINTEE_FREED; any++)
        add_block(story, crash->address, the_address, any);
    add_registers_blocks(story, crash, POINTEE_FREED);
    if (!story->block_count && has_address(crash) && came_from(crash, SUMAC_FILL_FREED))
        add_freed_blocks_on_stack(story, crash);
    add_registers_blocks(story, crash, POINTEE_LIVE);
}

static bool is_in_abort(const struct frame *frames, size_t count) {
    for (size_t i = 0; i < min_size(count, ABORT_FRAMES); i++)
        if (signals_is_in_abort(frames[i].at.pc)) return true;
    return false;
}

/* Mono's handler edits the context and returns, so that its crash routine seems to be called from
 * the faulting instruction. That frame is just below the fault's, where a real call's is not. */
static bool is_diverted_from(const struct crash *fault, const struct frame *frame) {
    return fault && fault->code > 0 && frame->at.pc == fault->registers.pc &&
           fault->registers.sp - frame->at.sp - 1 < DIVERSION_SIZE;
}

/* A handler of another signal, such as SIGTERM, has its own reason to end the process. It may have
 * interrupted a handler that was about to recover. */
bool crash_notes_find_cause(const struct ending *ending, struct crash *cause) {
    struct frame frames[STACK_MAX_FRAMES];
    bool is_found = ending->signal != NULL;
    size_t count = unwind_interrupted(ending->where, is_found && is_bad_call(ending->signal),
                                      frames, COUNT_OF(frames));
    if (ending->only_in_abort && !is_in_abort(frames, count)) return false;
    if (is_found) *cause = *ending->signal;
    for (size_t i = 0; i < count; i++) {
        enum frame_kind kind = signals_examine_frame(frames[i].at.pc, frames[i].at.sp, cause);
        if (kind == FRAME_OF_OTHER_SIGNAL) break;
        is_found |= kind == FRAME_OF_CRASH;
        if (ending->signal && is_diverted_from(signals_last_handled(), &frames[i]))
            *cause = *signals_last_handled();
    }
    return is_found;
}

static uint32_t site_of(const struct crash *crash) {
    return site_add_for_stack(stack_of_interrupted(&crash->registers, is_bad_call(crash)));
}

static void add_fault_in_handler(struct crash_notes *story, const struct crash *fault) {
    struct text sequel = text_in(story->sequel, sizeof story->sequel);
    text_add(&sequel, "the game's handler then crashed with %s at", signals_name(fault->signal));
    add_note(story, story->sequel, site_of(fault));
}

void crash_notes_write(const struct crash *crash, const struct ending *ending,
                       struct crash_notes *story) {
    *story = (struct crash_notes){0};
    struct text headline = text_in(story->headline, sizeof story->headline);
    text_add(&headline, "crash: %s", signals_name(crash->signal));
    if (has_address(crash))
        text_add(&headline, " on %s 0x%zx", is_bad_call(crash) ? "a jump to" : "an access to",
                 (size_t)crash->address);
    if (crash->code <= 0 && crash->signal != SIGABRT)
        text_add(&headline, ", which was sent, and not caused by a fault");
    add_note(story, story->headline, 0);
    if (has_address(crash) && reading_of(crash)) add_note(story, reading_of(crash), 0);
    uint32_t site = site_of(crash);
    add_note(story, site ? "crashed at" : "the stack cannot be read", site);
    if (crash->signal != SIGABRT) add_blocks(story, crash);
    if (ending->signal && ending->signal->code > 0 && ending->where->sp != crash->registers.sp)
        add_fault_in_handler(story, ending->signal);
    if (level_now() != LEVEL_FULL)
        add_note(story, "Only the level 'full' fills freed blocks, and keeps their history", 0);
    else if (level_history().so_far != 1 << LEVEL_FULL || level_history().started_late)
        add_note(story, "Blocks from before the level 'full' began have no fill or history", 0);
}
