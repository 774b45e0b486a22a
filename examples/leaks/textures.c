/* Lists leaked textures by name: flag before a level, and visit what is left after it.
 *
 *     build/examples/leaks/textures
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>

const char sumac_default_options[] = "track=1";

struct texture {
    char name[32];
    unsigned handle; /* the graphics driver's */
};

static struct texture *load_texture(const char *name, uint64_t side) {
    static unsigned last_handle;
    /* Only textures get this tag, so the visitor knows what such a block holds. */
    sumac_tag outer = sumac_set_tag(sumac_tag_named("texture"));
    struct texture *texture = malloc(sizeof *texture);
    sumac_set_tag(outer);
    if (!texture) abort();
    snprintf(texture->name, sizeof texture->name, "%s", name);
    texture->handle = ++last_handle;
    /* Video memory does not come from malloc, but can leak all the same. */
    sumac_register_resource("GL texture", texture->handle, side * side * 4);
    return texture;
}

static void unload_texture(struct texture *texture) {
    sumac_unregister_resource("GL texture", texture->handle);
    free(texture);
}

static struct texture *level[3];

static void load_level(void) {
    level[0] = load_texture("grass.png", 512);
    level[1] = load_texture("castle.png", 1024);
    level[2] = load_texture("dragon.png", 256);
}

static void unload_level(void) {
    for (int i = 0; i < 2; i++) unload_texture(level[i]); /* the bug: there are three */
}

static bool print_leak(const struct sumac_block *block, void *context) {
    (void)context;
    if (block->family) {
        printf("leaked %s %" PRIu64 ": %" PRIu64 " bytes of video memory\n", block->family,
               block->handle, block->size);
    } else if (block->tag == sumac_tag_named("texture")) {
        const struct texture *texture = block->address;
        printf("leaked texture %s: stop on it with break=%016" PRIx64 "#%" PRIu64 "\n",
               texture->name, block->stack_id, block->ordinal);
    }
    return true;
}

int main(void) {
    sumac_flag_current_allocs();
    load_level();
    unload_level();
    return sumac_visit_unflagged_allocs(print_leak, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
