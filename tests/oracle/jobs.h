/* What a worker can be told to do. */
#pragma once

#include "calls.h"

enum job_kind {
    JOB_MIX,     /* allocates, resizes, frees and loses at random */
    JOB_LOAD,    /* fills slots from one site, with scratch blocks in between */
    JOB_STREAM,  /* replaces blocks one by one with another site's, of the same sizes */
    JOB_UNLOAD,  /* frees */
    JOB_SPIKE,   /* makes many blocks and frees them at once */
    JOB_GROW,    /* grows a block as a container does, and another by realloc */
    JOB_SCRATCH, /* one small temporary */
    JOB_OTHER,   /* makes, halves and deletes mappings and GPU objects */
    JOB_KINDS
};

/* Jobs that run at once share `count` and `stride`, and differ in `first`. */
struct job {
    enum job_kind kind;
    uint64_t random;
    unsigned site, calls;
    unsigned first, stride, count; /* its slots */
};

enum { SLOTS = 1 << 18 };

/* The same for the whole game. */
struct style {
    uint64_t seed;
    unsigned most_turns; /* a site is reached by up to 2 to this power stacks */
    bool may_sample;
    bool has_heaps;
};
extern struct style style;

void do_job(struct job job);

/* Empties the slots that hold a heap's blocks, without freeing them. */
void forget_blocks_in(struct game_heap heap);
