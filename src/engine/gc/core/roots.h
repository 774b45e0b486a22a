/* Where marking starts: root objects and holders. Only the collector's thread uses the holders. */
#pragma once

#include "../../common/list.h"
#include "table.h"

struct sumac_gc_holder {
    struct link link;
    void *address;
    const sumac_gc_class *layout;
};

extern INTERNAL struct link holders;

#define HOLDER_OF(at) ITEM_OF(at, sumac_gc_holder, link)

static inline bool is_root(const struct header *header, uint16_t keep_flags) {
    return !is_pending_kill(header) && (header->state & STATE_ROOT || header->flags & keep_flags);
}
