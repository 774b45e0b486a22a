/* Telling a programmer, who is usually in a debugger, what a pointer points into. */
#include "heap/heap.h"
#include "os/lock.h"
#include "track/fault.h"
#include "track/flag.h"
#include "track/quarantine.h"
#include "track/tag.h"

struct finding {
    struct block block;
    bool freed;
    uint32_t free_site;
};

/* Unlike blocks_find, this knows freed and internal blocks, and pointers into a guard. */
static bool find_header(const void *pointer, struct finding *finding) {
    if (os_in_locked_section()) return false;
    struct heap_block place;
    struct header header;
    const struct header *home = NULL;
    track_enter();
    if (heap_locate(pointer, &place) == HEAP_BLOCK && place.size >= HEADER_SIZE) {
        home = (const struct header *)place.start;
        header = *home;
        if (!header_is_live(home) && !header_is_freed(home)) home = NULL;
    }
    track_leave();
    if (!home) home = quarantine_recall(pointer, &header);
    if (home)
        *finding = (struct finding){header_describe(&header, home), header.freed, header.free_site};
    return home != NULL;
}

static const char *state_in_words(const struct finding *finding) {
    if (finding->freed) return "freed";
    if (finding->block.state == BLOCK_FOREVER) return "meant to live forever";
    if (finding->block.state == BLOCK_INTERNAL) return "live";
    return block_is_unflagged(&finding->block, flag_last_number()) ? "unflagged" : "flagged";
}

void blocks_print(const void *pointer) {
    struct finding finding = {0};
    if (!blocks_find(pointer, &finding.block) && !find_header(pointer, &finding))
        return os_message("%p is in no block", pointer);

    const struct block *block = &finding.block;
    char words[288];
    struct text message = text_in(words, sizeof words);
    text_add(&message, "%p is at offset %ld of ", pointer,
             (long)((uintptr_t)pointer - (uintptr_t)block->address));
    fault_name_block(&message, block);
    text_add(&message, ", which is %s", state_in_words(&finding));
    if (block->tag) text_add(&message, " and has the tag '%s'", tag_name(block->tag));
    struct export_note notes[] = {
        {words, 0},
        {block->registered ? "registered at" : "allocated at", block->site},
        {"freed at", finding.free_site},
    };
    export_print_notes(notes, finding.freed ? 3 : 2);
}
