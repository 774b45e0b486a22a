#include "track/core/block.h"

#include "config/options.h"
#include "format/level.h"
#include "track/core/flag.h"
#include "track/core/site.h"

uint64_t block_counted_bytes(const struct block *block) {
    return block->sampled ? sample_bytes(block->size, options.sample_interval) : block->size;
}

static uint32_t public_flags(const struct block *block) {
    return SUMAC_BLOCK_LIVE |
           (block_is_unflagged(block, flag_last_number()) ? SUMAC_BLOCK_UNFLAGGED : 0) |
           (block->resized ? SUMAC_BLOCK_RESIZED : 0) |
           (block->state == BLOCK_FOREVER ? SUMAC_BLOCK_FOREVER : 0) |
           (block->sampled ? SUMAC_BLOCK_SAMPLED : 0) | (block->is_gpu ? SUMAC_BLOCK_GPU : 0) |
           (block->registered ? SUMAC_BLOCK_REGISTERED : 0) |
           (block->kind == TRACK_NEW ? SUMAC_BLOCK_NEW : 0) |
           (block->kind == TRACK_NEW_ARRAY ? SUMAC_BLOCK_NEW_ARRAY : 0);
}

struct sumac_block block_to_public(const struct block *block) {
    return (struct sumac_block){
        .number = block->number,
        .size = block->size,
        .stack_id = site_stack_id(block->site),
        .ordinal = block->ordinal,
        .handle = block->family ? block->address : 0,
        .address = block->family ? NULL : (void *)(uintptr_t)block->address,
        .family = block->family,
        .file = site_file(site_get(block->site)),
        .line = site_get(block->site)->line,
        .site = block->site,
        .tag = block->tag,
        .flags = public_flags(block),
    };
}
