#include "track/blocks/crash_notes.h"

#include "base/text.h"
#include "os/map.h"
#include "track/core/level.h"
#include "track/core/site.h"

#include <sumac/extend.h>

enum {
    NEAR = 64 * KB,   /* a member is taken to lie within so many bytes of its pointer */
    STACK_WORDS = 64, /* that are searched for the pointer by which freed memory was read */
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

static const char the_address[] = "the address";

/* Sumac's own code leaves pointers to headers in registers. */
static void add_block(struct crash_notes *story, uintptr_t pointer, const char *subject,
                      enum pointee wanted) {
    if (story->block_count == CRASH_BLOCKS) return;
    struct explanation *found = &story->blocks[story->block_count];
    blocks_explain((const void *)pointer, subject, found);
    if (found->pointee != wanted || (found->is_in_guards && subject != the_address)) return;
    for (const struct explanation *earlier = story->blocks; earlier < found; earlier++)
        if (earlier->block == found->block) return;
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

void crash_notes_write(const struct crash *crash, struct crash_notes *story) {
    story->count = story->block_count = 0;
    struct text headline = text_in(story->headline, sizeof story->headline);
    text_add(&headline, "crash: %s", signals_name(crash->signal));
    if (has_address(crash))
        text_add(&headline, " on %s 0x%zx", is_bad_call(crash) ? "a jump to" : "an access to",
                 (size_t)crash->address);
    if (crash->code <= 0 && crash->signal != SIGABRT)
        text_add(&headline, ", which was sent, and not caused by a fault");
    add_note(story, story->headline, 0);
    if (has_address(crash) && reading_of(crash)) add_note(story, reading_of(crash), 0);
    uint32_t site = site_add_for_stack(stack_of_interrupted(&crash->registers, is_bad_call(crash)));
    add_note(story, site ? "crashed at" : "the stack cannot be read", site);
    if (crash->signal != SIGABRT) add_blocks(story, crash);
    if (level_history().so_far != 1 << LEVEL_FULL || level_history().started_late)
        add_note(story, "Only the level 'full' fills freed blocks, and keeps their history", 0);
    if (crash->has_handler) add_note(story, "The game's own handler runs next, and may recover", 0);
}
