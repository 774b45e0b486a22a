/* The cache's bundles, which are named groups of keys. Only the cache's thread touches them. */
#pragma once

#include "cache.h"

struct bundle {
    struct link link;   /* in the cache */
    struct link assets; /* of asset.in_bundle */
    char *location;     /* NULL once it is removed; it then lasts as long as its assets */
    char name[];
};

struct bundle *bundle_find(const sumac_assets *cache, const char *name);

/* Finds the bundle, or creates it as a removed one. Returns NULL if memory is exhausted. */
struct bundle *bundle_get(sumac_assets *cache, const char *name);
void bundle_free_if_unused(struct bundle *bundle);
