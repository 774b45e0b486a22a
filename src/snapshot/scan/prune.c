#include "snapshot/scan/prune.h"

#include "os/private_map.h"

/* For each block: DROPPED, or once they are counted, its new index plus one. */
enum { DROPPED = 0, KEPT = 1 };

static void keep_with_holders(uint32_t *places, const struct array *verdicts, uint32_t block) {
    while (block != SNAPSHOT_NONE && places[block] == DROPPED) {
        places[block] = KEPT;
        block = verdicts->count ? ((struct snapshot_verdict *)array_at(verdicts, block))->holder
                                : SNAPSHOT_NONE;
    }
}

static void renumber_verdicts(const uint32_t *places, struct findings *findings) {
    struct snapshot_verdict *verdicts = findings->verdicts.items;
    struct array roots = ARRAY_OF(struct snapshot_root);
    size_t kept = 0;
    for (size_t i = 0; i < findings->verdicts.count; i++) {
        if (places[i] == DROPPED) continue;
        struct snapshot_verdict verdict = verdicts[i];
        if (verdict.holder != SNAPSHOT_NONE) verdict.holder = places[verdict.holder] - 1;
        if (verdict.root != SNAPSHOT_NONE)
            verdict.root = array_append(&roots, array_at(&findings->roots, verdict.root), 1);
        verdicts[kept++] = verdict;
    }
    findings->verdicts.count = kept;
    array_release(&findings->roots);
    findings->roots = roots;
}

size_t prune_untracked(struct snapshot_block *blocks, size_t count, struct findings *findings,
                       struct snapshot_process *process) {
    for (size_t i = 0; i < count; i++) {
        if (blocks[i].state != SNAPSHOT_UNTRACKED) continue;
        process->untracked_blocks++;
        process->untracked_bytes += blocks[i].size;
    }
    struct array table = ARRAY_OF(uint32_t);
    if (!process->untracked_blocks || !array_extend(&table, count)) return count;
    uint32_t *places = table.items, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (blocks[i].state != SNAPSHOT_UNTRACKED)
            keep_with_holders(places, &findings->verdicts, i);
    for (size_t i = 0; i < count; i++) {
        if (places[i] == DROPPED) continue;
        blocks[kept] = blocks[i];
        places[i] = ++kept;
    }
    renumber_verdicts(places, findings);
    ARRAY_EACH (struct snapshot_preview, preview, &findings->previews) {
        preview->block = places[preview->block] - 1;
    }
    array_release(&table);
    return kept;
}
