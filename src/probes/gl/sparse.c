#include "gl/sparse.h"

#include "gl/subject.h"

enum { AXES = 3, MOST_PAGE_SIZES = 16 };

/* A buffer is laid out as a row of bytes. */
struct sparse_layout {
    uint64_t page[AXES]; /* a page's width, height and depth */
    uint64_t page_size;
    uint64_t length; /* of a buffer */

    /* The rest is for textures. The levels from `tail` on are the mipmap tail, and are committed
     * together, a layer at a time. */
    struct image image;
    unsigned levels, tail;
};

/* A committed page, in a sparse object's tree of `parts`. */
struct page {
    struct key key; /* the level, and the page's number in it */
    uint64_t size;
    struct allocation *commitment;
};

/* A box of pages in one level. */
struct region {
    uint64_t level, page_size;
    uint64_t first[AXES], end[AXES], level_end[AXES];
};

void sparse_lay_out_buffer(const struct call *call, struct object *buffer, uint64_t size) {
    uint32_t page = driver_limit(&call->context->driver, GL_SPARSE_BUFFER_PAGE_SIZE_ARB);
    struct sparse_layout layout = {{page, 1, 1}, page, .length = size};
    if (page) buffer->sparse = probe_copy(&layout, sizeof layout);
}

static uint32_t page_length(const struct driver *driver, const struct object *texture,
                            GLenum format, unsigned axis) {
    GLint lengths[MOST_PAGE_SIZES] = {0};
    driver->get_of_format(texture->target, format, GL_VIRTUAL_PAGE_SIZE_X_ARB + axis,
                          MOST_PAGE_SIZES, lengths);
    return texture->page_size_index < MOST_PAGE_SIZES ? (uint32_t)lengths[texture->page_size_index]
                                                      : 0;
}

/* Returns the first level of the tail, which the driver chooses. If the driver cannot be asked,
 * this takes the first level that is not a whole number of pages. */
static unsigned find_tail(const struct driver *driver, const struct object *texture,
                          const struct sparse_layout *layout) {
    GLint tail = 0;
    if (driver->has_direct_state && !texture->is_deleted) {
        driver->get_of_texture((GLuint)texture->key.handle, GL_NUM_SPARSE_LEVELS_ARB, &tail);
        return (unsigned)tail;
    }
    for (; (unsigned)tail < layout->levels; tail++) {
        struct image level = formats_level(&layout->image, (unsigned)tail);
        if (level.width % layout->page[0] || level.height % layout->page[1] ||
            level.depth % layout->page[2])
            break;
    }
    return (unsigned)tail;
}

void sparse_lay_out_texture(const struct call *call, struct object *texture,
                            const struct image *image, unsigned levels) {
    const struct driver *driver = &call->context->driver;
    struct image page = *image;
    page.width = page_length(driver, texture, image->format, 0);
    page.height = page_length(driver, texture, image->format, 1);
    page.depth = page_length(driver, texture, image->format, 2);
    struct sparse_layout layout = {
        {page.width, page.height, page.depth}, formats_size(&page), .image = *image, levels};
    if (!page.width || !page.height || !page.depth || !(GLuint)texture->key.handle) return;
    layout.tail = find_tail(driver, texture, &layout);
    texture->sparse = probe_copy(&layout, sizeof layout);
}

/* Returns the page's size, or 0 if it was committed already. */
static uint64_t commit_page(struct object *object, struct page wanted) {
    struct page *page = tree_obtain(&object->parts, wanted.key, sizeof *page);
    if (!page || page->commitment) return 0;
    *page = wanted;
    return page->size;
}

static void give_up_page(struct object *object, struct key key) {
    struct page *page = tree_find(&object->parts, key);
    if (!page) return;
    if (page->commitment->size == page->size)
        objects_end_commitment(object, page->commitment);
    else
        objects_resize(object, page->commitment, page->commitment->size - page->size);
    tree_delete(&object->parts, page);
}

static void change_pages(const struct call *call, struct object *object,
                         const struct region *region) {
    struct allocation *commitment = NULL;
    if ((GLboolean)call->values[COMMIT]) {
        if (!(commitment = probe_copy(&(struct allocation){0}, sizeof *commitment))) return;
        LIST_INSERT_HEAD(&object->commitments, commitment, link);
    }
    uint64_t added = 0;
    for (uint64_t z = region->first[2]; z < region->end[2]; z++)
        for (uint64_t y = region->first[1]; y < region->end[1]; y++)
            for (uint64_t x = region->first[0]; x < region->end[0]; x++) {
                struct key key = {region->level,
                                  (z * region->level_end[1] + y) * region->level_end[0] + x};
                if (commitment)
                    added += commit_page(object, (struct page){key, region->page_size, commitment});
                else
                    give_up_page(object, key);
            }
    if (added)
        objects_resize(object, commitment, added);
    else if (commitment)
        objects_end_commitment(object, commitment);
}

/* Sets one axis of the region, in pages. Returns false unless the range starts on a page boundary,
 * and ends on a page boundary or at the end of the level. */
static bool set_range(struct region *region, unsigned axis, uint64_t page, uint64_t level_length,
                      int64_t offset, int64_t length) {
    uint64_t end = (uint64_t)offset + (uint64_t)length;
    region->first[axis] = (uint64_t)offset / page;
    region->end[axis] = length ? (end + page - 1) / page : 0;
    region->level_end[axis] = (level_length + page - 1) / page;
    return offset >= 0 && length >= 0 && end <= level_length && (uint64_t)offset % page == 0 &&
           (end % page == 0 || end == level_length);
}

void sparse_note_buffer_pages(const struct call *call) {
    struct object *buffer = subject_of(call);
    const struct sparse_layout *layout = buffer ? buffer->sparse : NULL;
    if (!layout) return;
    struct region region = {.page_size = layout->page_size, .end = {0, 1, 1}};
    if (set_range(&region, 0, layout->page[0], layout->length, (intptr_t)call->values[OFFSET],
                  (intptr_t)call->values[BYTES]))
        change_pages(call, buffer, &region);
}

/* The tail is one part for each layer, or one for the whole of a 3D texture. */
static void move_to_tail(struct region *region, const struct sparse_layout *layout) {
    struct image layer = layout->image;
    if (layer.target == GL_TEXTURE_3D)
        region->first[2] = 0, region->end[2] = region->end[2] != 0;
    else
        layer.depth = 1;
    uint64_t size = formats_chain_size(&layer, layout->tail, layout->levels);
    region->level = layout->tail;
    region->page_size = (size + layout->page_size - 1) / layout->page_size * layout->page_size;
    for (unsigned axis = 0; axis < 2; axis++) {
        region->first[axis] = 0;
        region->end[axis] = region->end[axis] != 0;
        region->level_end[axis] = 1;
    }
}

void sparse_note_texture_pages(const struct call *call) {
    struct object *view = subject_of(call);
    struct object *texture = view ? objects_held(view, SOURCE_SLOT) ?: view : NULL;
    const struct sparse_layout *layout =
        texture && texture->key.kind == TEXTURE ? texture->sparse : NULL;
    if (!layout) return;
    struct region region = {.level = (uint64_t)view->first_level + call_enum(call, LEVEL),
                            .page_size = layout->page_size};
    if (region.level >= layout->levels) return;
    struct image level = formats_level(&layout->image, (unsigned)region.level);
    const uint32_t lengths[] = {level.width, level.height, level.depth};
    for (unsigned axis = 0; axis < AXES; axis++) {
        int64_t offset = call_int(call, X_OFFSET + axis, 0);
        if (axis == 2 && offset >= 0) offset += view->first_layer;
        if (!set_range(&region, axis, layout->page[axis], lengths[axis], offset,
                       call_int(call, WIDTH + axis, 0)))
            return;
    }
    if (region.level >= layout->tail) move_to_tail(&region, layout);
    change_pages(call, texture, &region);
}
