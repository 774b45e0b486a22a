#include "track/blocks/crash_story.h"

#include "os/map.h"
#include "os/signals/actions.h"

#include <sumac/extend.h>

enum {
    NEAR = 64 * KB,   /* a member is taken to lie this close to its pointer */
    STACK_WORDS = 64, /* that are searched for the pointer by which freed memory was read */
};

static void add_note(struct crash_notes *story, const char *text, uint32_t site) {
    story->notes[story->count++] = (struct note){text, site};
}

static void add_registers_holding(struct text *text, const struct crash *crash, uintptr_t value) {
    size_t count = 0;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        if (crash->registers.value[i] != value) continue;
        if (count++) text_add(text, ", ");
        registers_add_name(text, i);
    }
}

/* Whether the faulting address was computed from a pointer that held the fill pattern. A register
 * with the pattern is not enough evidence, since Sumac's own code leaves patterns in registers.
 * With 32-bit pointers, pattern + offset may wrap past 0 and look like a null pointer's member. In
 * that case a register must hold the pattern too. */
static bool came_from(const struct crash *crash, uint32_t fill) {
    uintptr_t pattern = (uintptr_t)((uint64_t)fill << 32 | fill);
    bool is_held = false;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) is_held |= crash->registers.value[i] == pattern;
    return crash->address - pattern < NEAR && (is_held || crash->address >= pattern);
}

static bool has_overflowed(const struct crash_scene *scene) {
    const struct crash *crash = scene->crash;
    uintptr_t sp = crash->registers.sp;
    return crash->signal == SIGSEGV && !crash_is_bad_call(crash) &&
           (crash->address < sp ? sp - crash->address < NEAR
                                : crash->address - sp < NEAR && !scene->is_readable(scene, sp));
}

static const char *reading_of(const struct crash_scene *scene) {
    const struct crash *crash = scene->crash;
    if (came_from(crash, SUMAC_FILL_FREED))
        return "this value was read from freed memory, which Sumac fills with it";
    if (came_from(crash, SUMAC_FILL_NEW))
        return "this value was read from new memory that was never written, which Sumac fills "
               "with it";
    if (has_overflowed(scene)) return "that is at the end of the stack, which has overflowed";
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
    if (block->site == search->freed->site && block->size == search->freed->size)
        search->found = bytes_of(block);
}

/* Chooses the object whose vtable names the block's class. A freed object's vtable pointer has been
 * overwritten by its destructors and the fill. But one call stack nearly always makes objects of
 * one class, so a live block of the same site and size stands in for it. */
static struct note_class class_for(const struct tracker_view *view,
                                   const struct explanation *found) {
    if (found->pointee == POINTEE_LIVE && !found->block.family)
        return (struct note_class){"its class is", bytes_of(&found->block), false};
    struct search search = {.freed = &found->block};
    struct heap_reader heap = {.memory = view->memory, .root = &view->root->heap};
    if (found->pointee == POINTEE_FREED && found->block.site)
        blocks_walk(view, &heap, false, keep_if_alike, &search);
    return (struct note_class){"a live block from the same stack has the class", search.found,
                               false};
}

static const char the_address[] = "the address";

/* Adds the block that `pointer` is in, if the block is of the wanted kind and not yet in the story.
 * A register that points into a header or a guard is ignored, since Sumac's own code leaves such
 * pointers. */
static void add_block(struct crash_notes *story, const struct crash_scene *scene, uintptr_t pointer,
                      const char *subject, enum pointee wanted) {
    if (story->block_count == CRASH_BLOCKS) return;
    struct explanation *found = &story->blocks[story->block_count];
    scene->explain(scene, (const void *)pointer, subject, found);
    if (found->pointee != wanted || (found->is_in_guards && subject != the_address)) return;
    for (const struct explanation *earlier = story->blocks; earlier < found; earlier++)
        if (earlier->block.address == found->block.address) return;
    story->classes[story->count] = class_for(scene->view, found);
    story->block_count++;
    for (size_t i = 0; i < found->count; i++) story->notes[story->count++] = found->notes[i];
}

static void add_registers_blocks(struct crash_notes *story, const struct crash_scene *scene,
                                 enum pointee wanted) {
    const struct crash *crash = scene->crash;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        char subject[96];
        struct text text = text_in(subject, sizeof subject);
        text_add(&text, "the pointer in ");
        add_registers_holding(&text, crash, crash->registers.value[i]);
        add_block(story, scene, crash->registers.value[i], subject, wanted);
    }
}

/* The register that held the pointer to the freed block may have been overwritten by the load
 * through it. A copy of the pointer is often still on the stack. */
static void add_freed_blocks_on_stack(struct crash_notes *story, const struct crash_scene *scene) {
    const uintptr_t top = align_down(scene->crash->registers.sp, sizeof top);
    const ptrdiff_t red_zone = 16;
    for (ptrdiff_t i = -red_zone; i < STACK_WORDS; i++) {
        uintptr_t address = top + (uintptr_t)i * sizeof top;
        if (scene->is_readable(scene, address))
            add_block(story, scene, memory_word(scene->view->memory, address),
                      "a pointer near the top of the stack", POINTEE_FREED);
    }
}

/* Adds at most CRASH_BLOCKS, best lead first: the block at the faulting address, then freed blocks,
 * then live ones. */
static void add_blocks(struct crash_notes *story, const struct crash_scene *scene) {
    const struct crash *crash = scene->crash;
    for (enum pointee any = POINTEE_UNTRACKED; crash_has_address(crash) && any <= POINTEE_FREED;
         any++)
        add_block(story, scene, crash->address, the_address, any);
    add_registers_blocks(story, scene, POINTEE_FREED);
    if (!story->block_count && crash_has_address(crash) && came_from(crash, SUMAC_FILL_FREED))
        add_freed_blocks_on_stack(story, scene);
    add_registers_blocks(story, scene, POINTEE_LIVE);
}

static void add_fault_in_handler(struct crash_notes *story, const struct crash_scene *scene) {
    struct text sequel = text_in(story->sequel, sizeof story->sequel);
    text_add(&sequel, "the game's handler then crashed with %s at",
             signals_name(scene->second_signal));
    add_note(story, story->sequel, scene->second_site);
}

void crash_story_write(const struct crash_scene *scene, struct crash_notes *story) {
    const struct crash *crash = scene->crash;
    *story = (struct crash_notes){0};
    struct text headline = text_in(story->headline, sizeof story->headline);
    text_add(&headline, "crash: %s", signals_name(crash->signal));
    if (crash_has_address(crash))
        text_add(&headline, " on %s 0x%zx", crash_is_bad_call(crash) ? "a jump to" : "an access to",
                 (size_t)crash->address);
    if (crash->code <= 0 && crash->signal != SIGABRT)
        text_add(&headline, ", which was sent, and not caused by a fault");
    add_note(story, story->headline, 0);
    if (crash_has_address(crash) && reading_of(scene)) add_note(story, reading_of(scene), 0);
    add_note(story, scene->site ? "crashed at" : "the stack cannot be read", scene->site);
    if (crash->signal != SIGABRT) add_blocks(story, scene);
    if (scene->second_signal) add_fault_in_handler(story, scene);
    struct tracker_state state = tracker_read_state(scene->view);
    if (state.level != LEVEL_FULL)
        add_note(story, "Only the level 'full' fills freed blocks, and keeps their history", 0);
    else if (state.history.so_far != 1 << LEVEL_FULL || state.history.started_late)
        add_note(story, "Blocks from before the level 'full' began have no fill or history", 0);
}
