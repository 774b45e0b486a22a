#include "track/blocks/print.h"

#include "heap/heap.h"
#include "os/lock.h"
#include "track/blocks/live.h"

/* Unlike blocks_find, this knows freed and internal blocks, and pointers into a guard. Returns
 * whether the pointer is in a block that has no header. */
static bool find_header(const void *pointer, struct slot_contents *contents) {
    if (os_in_locked_section()) return false;
    struct heap_block slot = {0};
    struct tracked_block found;
    track_enter();
    bool is_read = heap_locate(pointer, &slot) == HEAP_BLOCK && header_read(slot, &found);
    track_leave();
    const struct header *address =
        is_read ? found.address : quarantine_recall(pointer, &found.header);
    if (address)
        *contents = (struct slot_contents){found.header.freed ? SLOT_FREED : SLOT_LIVE,
                                           header_describe(&found.header, address),
                                           found.header.freed ? found.header.free_site : 0};
    /* The memory of a block that is only remembered may be another heap's by now. */
    if (is_read || !address) contents->block.heap = (uint16_t)slot.heap;
    return slot.start && partition_is_untracked(slot.partition);
}

void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation) {
    struct slot_contents found = {0};
    if (blocks_find(pointer, &found.block)) found.use = SLOT_LIVE;
    bool is_plain = !found.use && find_header(pointer, &found);
    explanation_write(&own_tracker, pointer, subject, &found, is_plain, explanation);
}

void blocks_print(const void *pointer) {
    struct explanation explanation;
    blocks_explain(pointer, NULL, &explanation);
    notes_print(explanation.notes, explanation.count);
}
