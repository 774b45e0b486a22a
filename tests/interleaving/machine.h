/* What the parts of the explorer share. None of them is instrumented. */
#pragma once

#include "explorer.h"

enum phase { PREPARING, RACING, CHECKING };

/* Bugs that can be planted in the code under test, to show that the search finds them. */
enum plant { PLANT_NOTHING, PLANT_TORN_OR, PLANT_TORN_ADD, PLANT_NO_ACQUIRE };

struct thread_state {
    uint64_t history;         /* a hash of all that it has read, which decides all that it holds */
    uint32_t clocks[THREADS]; /* how far it is ordered after each thread */
};

extern struct machine {
    enum phase phase;
    enum plant plant;
    int current;
    struct thread_state *state; /* of the current thread */
    uint64_t memory_hash;
    bool learned; /* of a contended address, so this pass has missed some orders */
} machine;

/* explorer.c */
void let_others_run(const void *code);
_Noreturn void give_up_step(void);
bool is_thread_private(const void *address);

/* journal.c: what to undo, and a hash of memory that is kept up as it is written. */
void journal_save(void *start, size_t size);
size_t journal_mark(void);
void journal_undo(size_t mark);
void journal_will_write(uint64_t *word);
void journal_end_step(void);

/* hooks.c */
void note_access(const void *start, size_t size, bool writes, const void *code);
uint32_t __tsan_atomic32_load(const volatile uint32_t *at, int order);
void __tsan_atomic32_store(volatile uint32_t *at, uint32_t value, int order);
uint64_t __tsan_atomic64_load(const volatile uint64_t *at, int order);
uint64_t __tsan_atomic64_fetch_add(volatile uint64_t *at, uint64_t value, int order);

/* The plain names lead to the hooks. */
void *__real_memcpy(void *to, const void *from, size_t size);
void *__real_memmove(void *to, const void *from, size_t size);
void *__real_memset(void *start, int byte, size_t size);
