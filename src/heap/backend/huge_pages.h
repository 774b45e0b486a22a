/* When to use huge pages, and when to prefault. The tree lock guards the state.
 *
 * Both save most of the cost of growing the heap, but they waste memory in a program that is small
 * or that touches little of what it allocates. So at intervals the heap opens a sample window, in
 * which the game faults in a few MB by itself. It uses them only if the game touched most of that.
 *
 * A huge page can take milliseconds to fault in, when the kernel must compact memory or a
 * hypervisor must back it. That drops a frame, so after such a stall the heap backs off from huge
 * pages. */
#pragma once

#include "heap/backend/page.h"

struct prefault_plan {
    struct region ahead; /* to be faulted in at once; may be empty */
    bool may_stall;
};

/* Call under the tree lock, with the part of a page that is about to be handed out and is not
 * resident. `zeroed` says that it is for calloc. */
struct prefault_plan huge_pages_plan(struct page *page, struct region fresh, bool zeroed);

/* Call once the tree lock is released. */
void huge_pages_prefault(struct prefault_plan plan);
