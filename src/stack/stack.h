/* Call stacks, as the tracker sees them: capturing one, and the depot that keeps each once.
 *
 * The depot is a tree. A stack is its innermost frame plus the stack of that frame's caller, and
 * is named by an index. Stacks and modules are only ever added, and never move. Nothing here
 * takes a lock, and reading works at any moment: beside other threads, in a signal
 * handler, or in a copy made by a raw clone. No call uses malloc or changes errno. */
#pragma once

#include "base/base.h"
#include <stdatomic.h>

/* Where a walk of the stack starts. Part of stack.h; each architecture has its own way. */

/* A frame, as far as ordinary unwind rules need to know it. */
struct stack_position {
    uintptr_t pc; /* an address just past an instruction, such as a return address */
    uintptr_t sp;
    uintptr_t fp;
};

#if defined(__x86_64__) || defined(__i386__)

/* The frame that called the function into which this is inlined, which saves a step. */
ALWAYS_INLINE struct stack_position stack_position_nearby(void) {
    return (struct stack_position){.pc = (uintptr_t)__builtin_return_address(0),
                                   .sp = (uintptr_t)__builtin_dwarf_cfa(),
                                   .fp = *(uintptr_t *)__builtin_frame_address(0)};
}

#elif defined(__aarch64__)

/* The frame of the function into which this is inlined. Claiming x30 makes the function save its
 * return address first. */
ALWAYS_INLINE struct stack_position stack_position_nearby(void) {
    struct stack_position here;
    __asm__ volatile("mov %2, x29\n mov %1, sp\n adr %0, ."
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp)
                     :
                     : "x30");
    return here;
}

#else
#error "Sumac's unwinder knows x86-64, 32-bit x86 and AArch64"
#endif

enum {
    STACK_EMPTY = 0,        /* the stack of no frames, at the root of the tree */
    STACK_MAX_FRAMES = 512, /* a stack is whole up to this depth */
    STACK_CUT_FRAMES = 64,  /* a deeper one keeps this many of its innermost frames */
    STACK_BUILD_ID_MAX = 32,
};

#define STACK_NO_MODULE UINT32_MAX

/* Call it before anything else here, with the depot's budget in bytes. If it finds no memory it
 * returns false, and every capture is STACK_EMPTY until it is called again and succeeds. */
bool stack_start(size_t budget);

/* Starts only what stack_each_caller needs, as stack_start also does. It may wait for another
 * thread that is doing so. False if there is no memory. */
bool stack_start_unwinder(void);

/* Gives `visit` the return addresses that lie beyond `caller`, innermost first, until it returns
 * false. The walk also ends at an unusual frame, such as a signal handler's. */
void stack_each_caller(const void *caller, bool (*visit)(uintptr_t address, void *context),
                       void *context);

/* Says whether a capture or stack_skip is made for every allocation, as is assumed at first. While
 * that is not so, frames in modules that could be unloaded are slower to unwind. With
 * `is_process_malloc`, the loader is known to allocate through Sumac. */
void stack_expect_every_allocation(bool every, bool is_process_malloc);

/* What a thread remembers between captures. Zero is ready for use, and there is nothing to
 * release: hand it on to a new thread as it is. */
struct stack_thread {
    struct previous_stack *previous;
    struct stack_position start; /* of the present capture */
};

uint32_t stack_capture_from(struct stack_thread *thread, const void *caller, uintptr_t pc,
                            uintptr_t sp, uintptr_t fp);

/* The calling thread's stack, from the frame that the return address `caller` is in, outwards.
 * STACK_EMPTY if memory is exhausted, or in a signal handler that interrupted Sumac.
 *
 * Call it outside every critical section and lock: for an unusual module it may wait for the
 * loader's lock, whose holder may be allocating. Call it for every allocation, since an allocation
 * by the loader is the sign that a module may have been replaced. */
ALWAYS_INLINE uint32_t stack_capture(struct stack_thread *thread, const void *caller) {
    struct stack_position start = stack_position_nearby();
    uint32_t stack = stack_capture_from(thread, caller, start.pc, start.sp, start.fp);
    __asm__ volatile(""); /* a tail call would give up the frame that the walk starts from */
    return stack;
}

/* The stack at which a signal arrived. It is for a copy of the process, since it takes much stack
 * and may wait for the loader's lock. `is_bad_call` says that there is no code where it was. */
struct saved_registers;
uint32_t stack_of_interrupted(const struct saved_registers *saved, bool is_bad_call);

/* The stack whose only frame is that of `caller`. Call it just after a capture from there. */
uint32_t stack_of_one_frame(const void *caller);

/* Takes the place of stack_capture for an allocation whose stack is not wanted. */
void stack_skip(const void *caller);

/* Stacks are numbered below this, each after its caller's. Threads that race leave a few numbers
 * unused. */
uint32_t stack_count(void);

struct stack_frame {
    /* The return address as the module's ELF file numbers it; the call is at offset - 1. */
    uintptr_t offset;
    uint32_t module; /* STACK_NO_MODULE, with offset 0, for generated code; see detail.h */
    uint32_t caller; /* the rest of the stack; STACK_EMPTY after the outermost frame */
};

/* The innermost frame of a stack other than STACK_EMPTY. */
struct stack_frame stack_top(uint32_t stack);

/* Made of build ids and offsets, so the same in every run. No two stacks share one. */
uint64_t stack_hash(uint32_t stack);

/* STACK_EMPTY if there is none. */
uint32_t stack_with_hash(uint64_t hash);

/* The tracker's data about a stack, which starts as zero. */
struct stack_data {
    _Atomic uint32_t count; /* of ordinals given out; relaxed */
    _Atomic uint32_t site;  /* stored with release once the site exists; read with acquire */
};
struct stack_data *stack_data(uint32_t stack);

/* A program or library that a stack has passed through. It stays listed once unloaded. */
struct stack_module {
    const char *path;     /* absolute, if it is a file */
    uintptr_t start, end; /* where it was first seen */
    uintptr_t bias;       /* what was added there to the ELF file's addresses */
    uint8_t build_id[STACK_BUILD_ID_MAX];
    uint8_t build_id_size; /* 0 if it has none */
    bool is_program;
};

/* `module` is the number in a stack_frame. Modules are numbered from 0. */
const struct stack_module *stack_module(uint32_t module);

/* Call it in the child of a fork. A raw clone that only reads need not. */
void stack_after_fork(void);
