#include "stack/reach.h"

#include "os/thread.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A frame further than this below the known part of the stack is taken for a fiber's. */
#define LARGEST_GAP (8 * MB)

_Thread_local struct reach reach_own_stack;

/* The highest hole found below the thread's own stack. */
static _Thread_local uintptr_t own_floor;

/* Asks the kernel to compare a word, and then to wake and to move no waiters. That changes nothing,
 * needs no descriptor, and is allowed by every sandbox and emulator that allows threads. */
static bool unit_is_readable(uintptr_t unit) {
    KEEP_ERRNO();
    return syscall(SYS_futex, unit, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, unit, 0L) >= 0 ||
           errno == EAGAIN;
}

bool reach_probe(uintptr_t address, size_t size) {
    if (size > UINTPTR_MAX - REACH_UNIT || address > UINTPTR_MAX - REACH_UNIT - size) return false;
    for (uintptr_t unit = align_down(address, REACH_UNIT); unit < address + size;
         unit += REACH_UNIT)
        if (!unit_is_readable(unit)) return false;
    return true;
}

static struct reach units_around(uintptr_t address, size_t size) {
    return (struct reach){align_down(address, REACH_UNIT), align_up(address + size, REACH_UNIT)};
}

/* An address above every frame of the thread's stack, in the same mapping. The kernel puts its
 * random bytes there for the first thread, and glibc its descriptor for the others. */
static uintptr_t top_of_own_stack(void) {
    KEEP_ERRNO();
    struct os_thread_id id = os_this_thread();
    return id.thread == id.process ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self();
}

/* The stack is unbroken from its top down to any frame on it. Looking upwards from the frame
 * touches none of its unused pages. */
static void extend_own_stack(uintptr_t sp) {
    struct reach *own = &reach_own_stack;
    if (!own->high) own->low = own->high = top_of_own_stack();
    if (sp < own_floor || sp >= own->low || own->low - sp > LARGEST_GAP) return;
    for (uintptr_t unit = align_up(sp, REACH_UNIT); unit < own->low; unit += REACH_UNIT) {
        if (unit_is_readable(unit)) continue;
        own_floor = unit + 1;
        return;
    }
    own->low = align_down(sp - 1, REACH_UNIT);
}

struct reach reach_around(uintptr_t sp) {
    extend_own_stack(sp);
    return reach_known_around(sp);
}

static bool covers_word(const struct reach *reach, uintptr_t address) {
    return address >= reach->low && address < reach->high &&
           reach->high - address >= sizeof(uintptr_t);
}

bool reach_read(struct reach *reach, uintptr_t address, uintptr_t *word) {
    if (covers_word(&reach_own_stack, address)) {
        *reach = reach_own_stack;
    } else if (!covers_word(reach, address)) {
        if (!reach_probe(address, sizeof *word)) return false;
        *reach = units_around(address, sizeof *word);
    }
    *word = reach_load(address);
    return true;
}
