#include "os/private_map.h"

#include "os/map.h"

/* The thread that changes `size` from 0 has the slot, and then sets `start`. Clearing a slot goes
 * in the opposite order. Those accesses are sequentially consistent, so a slot that has a start
 * also has its size. */
struct slot {
    char *_Atomic start;
    _Atomic size_t size;
};

/* Each table but the first is a private mapping itself, and is listed in its own first slot. */
struct private_table {
    struct slot slots[255];
    struct private_table *_Atomic next;
};

const struct mapper os_private_mapper = {os_map_private, os_unmap_private};

struct private_table os_private_table;

#define EACH_SLOT(slot)                                                                            \
    for (struct private_table *table = &os_private_table; table;                                   \
         table = atomic_load(&table->next))                                                        \
        for (struct slot * (slot) = table->slots; (slot) < table->slots + COUNT_OF(table->slots);  \
             (slot)++)

static size_t mapped_size(size_t size) {
    return align_up(size + !size, os_page_size());
}

static bool fill_if_empty(struct slot *slot, char *start, size_t size) {
    if (LOAD_RELAXED(slot->size) ||
        !atomic_compare_exchange_strong(&slot->size, &(size_t){0}, size))
        return false;
    atomic_store(&slot->start, start);
    return true;
}

static bool add_table(void) {
    struct private_table *added = os_map(mapped_size(sizeof *added));
    if (!added) return false;
    fill_if_empty(added->slots, (char *)added, mapped_size(sizeof *added));
    for (struct private_table *last = &os_private_table, *next = NULL;
         !atomic_compare_exchange_strong(&last->next, &next, added); next = NULL)
        last = next;
    return true;
}

void *os_map_private(size_t size) {
    char *start = size < PTRDIFF_MAX ? os_map(mapped_size(size)) : NULL;
    if (!start) return NULL;
    do {
        EACH_SLOT(slot) {
            if (fill_if_empty(slot, start, mapped_size(size))) return start;
        }
    } while (add_table());
    os_unmap(start, mapped_size(size));
    return NULL;
}

void os_unmap_private(void *start, size_t size) {
    EACH_SLOT(slot) {
        if (LOAD_RELAXED(slot->start) != start) continue;
        atomic_store(&slot->start, NULL);
        atomic_store(&slot->size, 0);
        os_unmap(start, mapped_size(size));
        return;
    }
}

void *os_map_private_once(void *_Atomic *place, size_t size) {
    void *present = atomic_load_explicit(place, memory_order_acquire);
    void *mapped = present ? NULL : os_map_private(size);
    if (!mapped) return present;
    if (atomic_compare_exchange_strong(place, &present, mapped)) return mapped;
    os_unmap_private(mapped, size);
    return present;
}

size_t os_list_private(struct range *ranges, size_t capacity) {
    size_t count = 0;
    EACH_SLOT(slot) {
        char *start = atomic_load(&slot->start);
        size_t size = atomic_load(&slot->size);
        if (!start || start != atomic_load(&slot->start)) continue;
        if (count < capacity)
            ranges[count] = (struct range){(uintptr_t)start, (uintptr_t)start + size};
        count++;
    }
    return count;
}

void os_read_private(const struct memory_reader *memory, const struct private_table *first,
                     void (*visit)(struct range mapping, void *context), void *context) {
    struct list_guard guard = {0};
    struct private_table table;
    for (uintptr_t at = (uintptr_t)first;
         list_goes_on(&guard, at) && MEMORY_GET(memory, at, &table); at = (uintptr_t)table.next) {
        for (struct slot *slot = table.slots; slot < table.slots + COUNT_OF(table.slots); slot++) {
            uintptr_t start = (uintptr_t)slot->start;
            if (start) visit((struct range){start, start + slot->size}, context);
        }
    }
}
