/* A preload that plants two leaks in OpenTTD: each savegame that it unpacks loses a buffer, and
 * adds to a cache that is never emptied. Both are larger than what the game itself can lose in a
 * load, which depends on how far its threads had got. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct thumbnail {
    struct thumbnail *next;
    char path[256];
    char pixels[3 << 19];
};

struct thumbnail *g_thumbnail_cache;
static void *volatile preview;

static void cache_thumbnail(void) {
    static int count;
    struct thumbnail *thumbnail = calloc(1, sizeof *thumbnail); /* PLANTED_CACHE */
    if (!thumbnail) return;
    snprintf(thumbnail->path, sizeof thumbnail->path, "thumbnails/%d.png", ++count);
    thumbnail->next = g_thumbnail_cache;
    g_thumbnail_cache = thumbnail;
}

static void make_preview(void) {
    preview = malloc(1 << 20); /* PLANTED_LOSS */
    preview = NULL;
}

int lzma_auto_decoder(void *stream, uint64_t limit, uint32_t flags) {
    int (*next)(void *, uint64_t, uint32_t) = dlsym(RTLD_NEXT, "lzma_auto_decoder");
    make_preview();
    cache_thumbnail();
    return next(stream, limit, flags);
}
