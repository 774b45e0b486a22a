#include "stack/dwarf/readable.h"

#include "os/map.h"
#include "os/thread.h"

/* A frame further than this below the known part of the stack is taken for a fiber's. */
#define LARGEST_GAP (8 * MB)

_Thread_local struct readable_range readable_own_stack;

/* The highest hole found below the thread's own stack. */
static _Thread_local uintptr_t own_floor;

bool readable_probe(uintptr_t address, size_t size) {
    if (size > UINTPTR_MAX - MIN_OS_PAGE || address > UINTPTR_MAX - MIN_OS_PAGE - size)
        return false;
    for (uintptr_t page = align_down(address, MIN_OS_PAGE); page < address + size;
         page += MIN_OS_PAGE)
        if (!os_is_readable(page)) return false;
    return true;
}

static struct readable_range pages_around(uintptr_t address, size_t size) {
    return (struct readable_range){align_down(address, MIN_OS_PAGE),
                                   align_up(address + size, MIN_OS_PAGE)};
}

/* A thread's stack is readable all the way from any frame up to its top. So `sp` is on the thread's
 * own stack if every OS page from `sp` up to the known part is readable. Probing upwards from `sp`
 * touches none of the stack's unused pages. */
static void extend_own_stack(uintptr_t sp) {
    struct readable_range *own = &readable_own_stack;
    if (!own->high) own->low = own->high = os_stack_top();
    if (sp < own_floor || sp >= own->low || own->low - sp > LARGEST_GAP) return;
    for (uintptr_t page = align_up(sp, MIN_OS_PAGE); page < own->low; page += MIN_OS_PAGE) {
        if (os_is_readable(page)) continue;
        own_floor = page + 1;
        return;
    }
    own->low = align_down(sp - 1, MIN_OS_PAGE);
}

struct readable_range readable_around(uintptr_t sp) {
    extend_own_stack(sp);
    return readable_known_around(sp);
}

static bool covers_word(const struct readable_range *readable, uintptr_t address) {
    return address >= readable->low && address < readable->high &&
           readable->high - address >= sizeof(uintptr_t);
}

bool readable_read(struct readable_range *readable, uintptr_t address, uintptr_t *word) {
    if (covers_word(&readable_own_stack, address)) {
        *readable = readable_own_stack;
    } else if (!covers_word(readable, address)) {
        if (!readable_probe(address, sizeof *word)) return false;
        *readable = pages_around(address, sizeof *word);
    }
    *word = readable_load(address);
    return true;
}
