/* A subject's address space at one moment: its mappings, and every module that is loaded. The
 * modules are found by their own headers, because the loader's lock may be held by a thread that a
 * copy does not have. */
#pragma once

#include "snapshot/tables.h"

struct area {
    uintptr_t start, end;
    uint64_t offset, inode;
    uint32_t name; /* an offset into the layout's names */
    bool readable, writable, shared;
    bool is_withheld; /* a core file has zeros for it, whatever it held */
};

struct loaded_module {
    struct stack_module module;
    struct range data; /* its writable segments, whatever their protection is now */
    uint32_t index;    /* 1 + its index in the snapshot, or 0 until it is needed */
};

struct layout {
    struct array areas, modules; /* in address order */
    struct array names;
};

/* Replaces the subject's layout. False if its mappings are unknown or memory runs out. */
struct subject;
bool layout_read(struct subject *subject);
void layout_release(struct layout *layout);

const char *layout_name(const struct layout *layout, const struct area *area);

/* NULL if there is none at the address. */
const struct area *layout_area_at(const struct layout *layout, uintptr_t address);
struct loaded_module *layout_module_at(const struct layout *layout, uintptr_t address);

/* The address as a snapshot records it. */
struct snapshot_place layout_place(const struct layout *layout, struct tables *tables,
                                   uintptr_t address);
