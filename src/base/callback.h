/* A function of the game's and its context, which must change together. A reader never waits, even
 * for a writer that has been stopped half way. The writer fills the slot that is not in use and
 * then raises `version`, and a reader tries again if `version` has changed. All accesses are
 * sequentially consistent. */
#pragma once

#include <stdatomic.h>

struct callback {
    void (*function)(void); /* to be cast to its real type */
    void *context;
};

struct callback_cell {
    _Atomic unsigned version;
    struct {
        void (*_Atomic function)(void);
        void *_Atomic context;
    } slots[2];
};

/* The caller keeps other writers out. */
static inline void callback_set(struct callback_cell *cell, struct callback callback) {
    unsigned version = cell->version + 1;
    cell->slots[version % 2].function = callback.function;
    cell->slots[version % 2].context = callback.context;
    cell->version = version;
}

static inline struct callback callback_get(struct callback_cell *cell) {
    for (;;) {
        unsigned version = cell->version;
        struct callback callback = {cell->slots[version % 2].function,
                                    cell->slots[version % 2].context};
        if (version == cell->version) return callback;
    }
}
