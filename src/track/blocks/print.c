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
    finding->is_plain = slot.start && slot.partition == PARTITION_PLAIN;
    const struct header *address =
        is_read ? found.address : quarantine_recall(pointer, &found.header);
    if (address)
        *finding = (struct finding){header_describe(&found.header, address), found.header.freed,
                                    found.header.free_site, false};
    return address != NULL;
}

static const char *state_in_words(const struct finding *finding) {
    if (finding->freed) return "freed";
    if (finding->block.state == BLOCK_FOREVER) return "meant to live forever";
    if (finding->block.state == BLOCK_INTERNAL) return "live";
    if (finding->block.state == BLOCK_UNTRACKED) return "untracked";
    return block_is_unflagged(&finding->block, flag_last_number()) ? "unflagged" : "flagged";
}

void blocks_print(const void *pointer) {
    struct finding finding = {0};
    if (!blocks_find(pointer, &finding.block) && !find_header(pointer, &finding))
        return os_message(finding.is_plain
                              ? "%p is in an untracked block, which has no site and may be free"
                              : "%p is in no block",
                          pointer);

    const struct block *block = &finding.block;
    char words[288];
    struct text message = text_in(words, sizeof words);
    text_add(&message, "%p is at offset %ld of ", pointer,
             (long)((uintptr_t)pointer - (uintptr_t)block->address));
    error_name_block(&message, block);
    text_add(&message, ", which is %s", state_in_words(&finding));
    if (block->tag) text_add(&message, " and has the tag '%s'", tag_name(block->tag));
    struct note notes[] = {
        {words, 0},
        {block->registered ? "registered at" : "allocated at", block->site},
        {"freed at", finding.free_site},
    };
    notes_print(notes, finding.freed ? 3 : 2);
}
