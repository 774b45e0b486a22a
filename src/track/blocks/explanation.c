#include "track/blocks/explanation.h"

static const char *state_in_words(const struct tracker_view *view,
                                  const struct slot_contents *found) {
    if (found->use == SLOT_FREED) return found->block.is_rounded ? "free" : "freed";
    if (found->block.state == BLOCK_FOREVER) return "meant to live forever";
    if (found->block.state == BLOCK_INTERNAL) return "live";
    if (found->block.state == BLOCK_UNTRACKED) return "untracked";
    return block_is_unflagged(&found->block, tracker_read_state(view).flag) ? "unflagged"
                                                                            : "flagged";
}

/* Says nothing of the default heap. */
static void add_heap(const struct tracker_view *view, struct text *text, const char *preposition,
                     unsigned number) {
    char name[HEAP_NAME_MAX];
    if (tracker_find_heap(view, number, name))
        text_add(text, "%s the heap '%s'", preposition, name);
}

static void add_block(const struct tracker_view *view, struct explanation *explanation,
                      struct text *text, const void *pointer, const struct slot_contents *found) {
    const struct block *block = &found->block;
    char tag[TAG_NAME_MAX];
    text_add(text, " is at offset %ld of ", (long)((uintptr_t)pointer - (uintptr_t)block->address));
    tracker_name_block(view, text, block);
    text_add(text, ", which is %s", state_in_words(view, found));
    tracker_read_tag(view, block->tag, tag);
    if (block->tag) text_add(text, " and has the tag '%s'", tag);
    add_heap(view, text, ", in", block->heap);
    explanation->block = *block;
    explanation->is_in_guards = (uintptr_t)pointer - block->address > block->size;
    explanation->pointee = found->use == SLOT_FREED && !block->is_rounded ? POINTEE_FREED
                           : block_state_is_numbered(block->state)        ? POINTEE_LIVE
                                                                          : POINTEE_UNTRACKED;
    if (block->site)
        explanation->notes[explanation->count++] =
            (struct note){block->registered ? "registered at" : "allocated at", block->site};
    if (found->free_site)
        explanation->notes[explanation->count++] = (struct note){"freed at", found->free_site};
}

void explanation_write(const struct tracker_view *view, const void *pointer, const char *subject,
                       const struct slot_contents *found, bool may_be_free,
                       struct explanation *explanation) {
    *explanation = (struct explanation){.notes = {{explanation->words, 0}}, .count = 1};
    struct text text = text_in(explanation->words, sizeof explanation->words);
    if (subject)
        text_add(&text, "%s", subject);
    else
        text_add(&text, "%p", pointer);
    if (found->use != SLOT_UNKNOWN) return add_block(view, explanation, &text, pointer, found);
    if (!may_be_free) return text_add(&text, " is in no block");
    explanation->pointee = POINTEE_UNTRACKED;
    text_add(&text, " is in an untracked block");
    add_heap(view, &text, " of", found->block.heap);
    text_add(&text, ", which has no site and may be free");
}

struct lookup {
    uintptr_t address;
    struct block registered;
    struct heap_span span;
    struct heap_block slot; /* slot.start is NULL if the address is in no slot */
    bool is_live;
};

/* Keeps the last registered block that starts at or before the address, as registry_find_before
 * does in a running game. */
static void try_registered(const struct block *block, void *context) {
    struct lookup *lookup = context;
    if (!block->family && block->address <= lookup->address) lookup->registered = *block;
}

static void try_span(const struct heap_span *span, void *context) {
    struct lookup *lookup = context;
    size_t offset = lookup->address - (uintptr_t)span->first.start;
    if (lookup->address - (uintptr_t)span->start >= span->size ||
        offset >= span->blocks * span->first.size)
        return;
    lookup->span = *span;
    lookup->slot = span->first;
    lookup->slot.start += offset - offset % span->first.size;
}

static void try_run(struct heap_block first, size_t count, void *context) {
    struct lookup *lookup = context;
    lookup->is_live |= lookup->address - (uintptr_t)first.start < count * first.size;
}

static struct slot_contents find_in_heap(const struct tracker_view *view, struct heap_reader *heap,
                                         struct lookup *lookup) {
    struct slot_contents found = {0};
    struct header header;
    if (!lookup->address) return found;
    heap_walk(heap, (struct heap_visitor){ALL_PARTITIONS, try_span, try_run, lookup,
                                          (void *)lookup->address});
    if (lookup->slot.start)
        found = blocks_read_slot(view, &lookup->span, lookup->slot, lookup->is_live);
    const struct header *address =
        found.use ? NULL : tracker_recall(view, lookup->address, &header);
    return address ? (struct slot_contents){SLOT_FREED, header_describe(&header, address),
                                            header.free_site}
                   : found;
}

void explanation_find(const struct tracker_view *view, struct heap_reader *heap,
                      const void *pointer, const char *subject, struct explanation *explanation) {
    struct lookup lookup = {.address = (uintptr_t)pointer};
    blocks_walk_registered(view, try_registered, &lookup);
    struct slot_contents found = {SLOT_LIVE, lookup.registered, 0};
    if (!found.block.registered || !block_holds(&found.block, pointer) ||
        found.block.state == BLOCK_INTERNAL)
        found = find_in_heap(view, heap, &lookup);
    explanation_write(view, pointer, subject, &found, false, explanation);
}
