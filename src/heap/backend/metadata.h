/* The pool that descriptors, bins and thread heaps come from. It lies outside the pages, so that
 * purged memory stays untouched and an overrun cannot reach it. It has its own lock. Pieces of up
 * to METADATA_POOLED_MAX are never unmapped, so a stale pointer to one can still be read. */
#pragma once

#include "base/base.h"

#define METADATA_POOLED_MAX (8 * KB)

/* Uninitialised memory aligned to a cache line, or NULL. */
void *metadata_alloc(size_t size);
void metadata_free(void *piece, size_t size);

/* Zeroed memory that is never freed. */
void *metadata_alloc_forever(size_t size, size_t alignment);

size_t metadata_mapped(void);

void metadata_lock(void);
void metadata_unlock(void);
