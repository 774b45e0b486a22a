/* The public functions by which a game says more about its blocks: forever, pools and tags. */
#include "api/calls.h"
#include "api/mode.h"
#include "os/output.h"
#include "track/blocks/live.h"
#include "track/blocks/registry.h"
#include "track/core/tag.h"
#include "track/threads/scope.h"

#include <sumac/extend.h>

bool sumac_mark_forever(const void *pointer) {
    return api_has_tracked() && blocks_mark_forever(pointer);
}

static void close_scope(uint32_t *depth, const char *name) {
    if (*depth)
        --*depth;
    else
        os_message("sumac_end_%s: this thread has no sumac_begin_%s open; ignoring it", name, name);
}

void sumac_begin_forever(void) {
    scopes.forever++;
}

void sumac_end_forever(void) {
    close_scope(&scopes.forever, "forever");
}

void sumac_begin_internal(void) {
    scopes_begin_internal();
}

void sumac_end_internal(void) {
    close_scope(&scopes.internal, "internal");
}

/* With tracking off, a block is registered only if it has a tag, since tags count at every
 * level. */
static bool is_worth_registering(void) {
    return api_tracking() || (scopes.tag && api_mode() == MODE_ACTIVE && track_open_registry());
}

void sumac_register_block(const void *address, size_t size) {
    if (address && is_worth_registering()) registry_add(NULL, (uintptr_t)address, size, CALLER);
}

void sumac_unregister_block(const void *address) {
    if (address && track_registry_is_open())
        registry_remove(NULL, (uintptr_t)address, (uintptr_t)address, CALLER);
}

void sumac_unregister_range(const void *start, size_t size) {
    uintptr_t first = (uintptr_t)start;
    if (size && track_registry_is_open())
        registry_remove(NULL, first, first + min_size(size - 1, UINTPTR_MAX - first), CALLER);
}

void sumac_register_resource(const char *family, uint64_t handle, uint64_t size) {
    if (is_worth_registering()) registry_add(registry_family(family), handle, size, CALLER);
}

void sumac_unregister_resource(const char *family, uint64_t handle) {
    if (track_registry_is_open()) registry_remove(registry_family(family), handle, handle, CALLER);
}

sumac_tag sumac_tag_named(const char *name) {
    return name ? tag_named(name) : SUMAC_NO_TAG;
}

const char *sumac_tag_name(sumac_tag tag) {
    return tag < tag_count() ? tag_name(tag) : NULL;
}

static bool is_tag(sumac_tag tag, const char *function) {
    if (LIKELY(tag < tag_count())) return true;
    os_message("%s: %u is not a tag; get one from sumac_tag_named", function, tag);
    return false;
}

sumac_tag sumac_set_tag(sumac_tag tag) {
    sumac_tag outer = scopes.tag;
    if (tag) api_expect_other_blocks();
    if (is_tag(tag, __func__)) scopes_choose(tag, scopes.heap);
    return outer;
}

sumac_tag sumac_current_tag(void) {
    return scopes.tag;
}

void sumac_set_tag_budget(sumac_tag tag, uint64_t bytes, sumac_budget_fn *callback, void *context) {
    if (tag != SUMAC_NO_TAG && is_tag(tag, __func__)) tag_set_budget(tag, bytes, callback, context);
}

void sumac_get_tag_stats(sumac_tag tag, struct sumac_tag_stats *stats, size_t size) {
    memset(stats, 0, size);
    if (tag >= tag_count()) return;
    struct sumac_tag_stats all = tag_get_stats(tag);
    memcpy(stats, &all, min_size(size, sizeof all));
}
