/* How fresh memory gets faulted in.
 *
 * Huge pages, and faulting a whole span in with one call, save most of what growing costs. They
 * also bloat a small program, or one that allocates far more than it touches. So the heap now and
 * then leaves the game to fault in a few MB by itself, and helps only if it touched most of them.
 *
 * A huge page can take milliseconds, when the kernel must compact memory or a hypervisor must back
 * it. That is a dropped frame, so after one such stall the heap does without them for a while. */
#pragma once

#include "heap/page.h"

struct fault_plan {
    struct stretch ahead; /* to be faulted in at once; may be empty */
    bool may_stall;
};

/* Call under the tree lock, with the part of a page that is about to be handed out and is not
 * resident. `zeroed` says that it is for calloc. */
struct fault_plan faults_plan(struct page *page, struct stretch fresh, bool zeroed);

/* Call once the tree lock is released. */
void faults_carry_out(struct fault_plan plan);
