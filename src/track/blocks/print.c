#include "track/blocks/print.h"

#include "heap/heap.h"
#include "os/lock.h"
#include "track/blocks/live.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/core/tag.h"
#include "track/errors/message.h"

struct finding {
    struct block block;
    bool freed;
    uint32_t free_site;
    bool is_plain;
};

/* Unlike blocks_find, this knows freed and internal blocks, and pointers into a guard. */
static bool find_header(const void *pointer, struct finding *finding) {
    if (os_in_locked_section()) return false;
    struct heap_block slot = {0};
    struct tracked_block found;
    track_enter();
    bool is_read = heap_locate(pointer, &slot) == HEAP_BLOCK && header_read(slot, &found);
    track_leave();
    finding->is_plain = slot.start && partition_is_untracked(slot.partition);
    const struct header *address =
        is_read ? found.address : quarantine_recall(pointer, &found.header);
    if (address)
        *finding = (struct finding){header_describe(&found.header, address), found.header.freed,
                                    found.header.free_site, false};
    /* The memory of a block that is only remembered may be another heap's by now. */
    if (is_read || !address) finding->block.heap = (uint16_t)slot.heap;
    return address != NULL;
}

static const char *state_in_words(const struct finding *finding) {
    if (finding->freed) return "freed";
    if (finding->block.state == BLOCK_FOREVER) return "meant to live forever";
    if (finding->block.state == BLOCK_INTERNAL) return "live";
    if (finding->block.state == BLOCK_UNTRACKED) return "untracked";
    return block_is_unflagged(&finding->block, flag_last_number()) ? "unflagged" : "flagged";
}

/* Says nothing of the default heap. */
static void add_heap(struct text *text, const char *preposition, unsigned number) {
    const struct heap *heap = number ? heap_numbered(number) : NULL;
    if (!heap) return;
    char name[HEAP_NAME_MAX];
    heap_copy_name(heap, name);
    text_add(text, "%s the heap '%s'", preposition, name);
}

static void add_finding(struct explanation *explanation, struct text *text, const void *pointer,
                        const struct finding *finding) {
    const struct block *block = &finding->block;
    text_add(text, " is at offset %ld of ", (long)((uintptr_t)pointer - (uintptr_t)block->address));
    error_name_block(text, block);
    text_add(text, ", which is %s", state_in_words(finding));
    if (block->tag) text_add(text, " and has the tag '%s'", tag_name(block->tag));
    add_heap(text, ", in", block->heap);
    explanation->block = *block;
    explanation->is_in_guards = (uintptr_t)pointer - block->address > block->size;
    explanation->pointee = finding->freed                          ? POINTEE_FREED
                           : block_state_is_numbered(block->state) ? POINTEE_LIVE
                                                                   : POINTEE_UNTRACKED;
    if (block->site)
        explanation->notes[explanation->count++] =
            (struct note){block->registered ? "registered at" : "allocated at", block->site};
    if (finding->freed && finding->free_site)
        explanation->notes[explanation->count++] = (struct note){"freed at", finding->free_site};
}

void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation) {
    *explanation = (struct explanation){.notes = {{explanation->words, 0}}, .count = 1};
    struct text text = text_in(explanation->words, sizeof explanation->words);
    if (subject)
        text_add(&text, "%s", subject);
    else
        text_add(&text, "%p", pointer);
    struct finding finding = {0};
    if (blocks_find(pointer, &finding.block) || find_header(pointer, &finding))
        return add_finding(explanation, &text, pointer, &finding);
    explanation->pointee = finding.is_plain ? POINTEE_UNTRACKED : POINTEE_NONE;
    if (!finding.is_plain) return text_add(&text, " is in no block");
    text_add(&text, " is in an untracked block");
    add_heap(&text, " of", finding.block.heap);
    text_add(&text, ", which has no site and may be free");
}

void blocks_print(const void *pointer) {
    struct explanation explanation;
    blocks_explain(pointer, NULL, &explanation);
    notes_print(explanation.notes, explanation.count);
}
