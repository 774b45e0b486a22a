/* Call stacks, as the tracker sees them: capturing a stack, and the depot that keeps each stack
 * once. Start with this file, and then read capture.c.
 *
 * The depot is a tree. A stack is its innermost frame plus the stack of that frame's caller, and is
 * named by an index. A frame is a module and an offset in the module's file, so it can be
 * symbolised later or after the module is unloaded. Stacks and modules are only ever added, and
 * never move.
 *
 * Nothing here takes a lock of Sumac's. Reading works at any moment: beside other threads, in a
 * signal handler, or in a copy made by a raw clone. No call uses malloc or changes errno. A capture
 * needs at most 3 KB of the stack that it runs on, and never faults, even on a smashed stack.
 *
 * Stacks are unwound by .eh_frame, so the game needs neither frame pointers nor debug information.
 * Tables given to __register_frame are not read. In code without tables, such as generated code,
 * the walk follows the frame pointer on x86, and ends on AArch64. A stack goes on through signal
 * handlers, and ends at a fiber's first function. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* A frame, as far as ordinary unwind rules need to know it. */
struct stack_position {
    uintptr_t pc; /* an address just past an instruction, such as a return address */
    uintptr_t sp;
    uintptr_t fp;
};

#if defined(__x86_64__) || defined(__i386__)

/* Where a walk starts. On x86, that is the caller of the function into which this is inlined, which
 * saves the walk a step. */
ALWAYS_INLINE struct stack_position stack_position_nearby(void) {
    return (struct stack_position){.pc = (uintptr_t)__builtin_return_address(0),
                                   .sp = (uintptr_t)__builtin_dwarf_cfa(),
                                   .fp = *(uintptr_t *)__builtin_frame_address(0)};
}

#elif defined(__aarch64__)

/* Where a walk starts. On AArch64, that is the function into which this is inlined. Listing x30 as
 * clobbered makes that function save its return address first. */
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
    STACK_CUT_FRAMES = 64,  /* a deeper stack keeps this many innermost frames */
    STACK_BUILD_ID_MAX = 32,
};

#define STACK_NO_MODULE UINT32_MAX

/* Call it before anything else here, with the depot's budget in bytes. If it finds no memory it
 * returns false, and every capture is STACK_EMPTY until it is called again and succeeds. */
bool stack_start(size_t budget);

/* Starts only what stack_each_caller needs. stack_start calls this too. It may wait for another
 * thread that is starting the unwinder. False if there is no memory. */
bool stack_start_unwinder(void);

/* Gives `visit` the return addresses that lie beyond `caller`, innermost first, until it returns
 * false. The walk also ends at an unusual frame, such as a signal handler's. */
void stack_each_caller(const void *caller, bool (*visit)(uintptr_t address, void *context),
                       void *context);

/* `every` says whether stack_capture or stack_skip is called for every allocation, which is assumed
 * at first. While `every` is false, frames in modules that could be unloaded are slower to unwind
 * (see modules.h). `is_process_malloc` says that the loader is known to allocate through Sumac. */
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

/* The stack at which a signal arrived. Call it only in a copy of the process, since it takes much
 * stack and may wait for the loader's lock. `is_bad_call` says that the signal came from a call to
 * an address that has no code. */
struct saved_registers;
uint32_t stack_of_interrupted(const struct saved_registers *saved, bool is_bad_call);

/* The stack whose only frame is the one that `caller` is in. Call it just after a capture from
 * `caller`. */
uint32_t stack_of_one_frame(const void *caller);

/* Takes the place of stack_capture for an allocation whose stack is not wanted. */
void stack_skip(const void *caller);

/* One more than the highest stack. A stack's number is higher than that of its caller's stack.
 * Threads that race leave a few numbers unused. */
uint32_t stack_count(void);

struct stack_frame {
    /* The return address as the module's ELF file numbers it; the call is at offset - 1. */
    uintptr_t offset;
    uint32_t module; /* STACK_NO_MODULE, with offset 0, for generated code; see detail.h */
    uint32_t caller; /* the rest of the stack; STACK_EMPTY after the outermost frame */
};

/* The innermost frame of a stack other than STACK_EMPTY. */
struct stack_frame stack_top(uint32_t stack);

/* The stack's id. It is made of build ids and offsets, so it is the same in every run of the same
 * binaries. No two stacks in the depot have the same hash. */
uint64_t stack_hash(uint32_t stack);

/* The stack with this hash, or STACK_EMPTY. */
uint32_t stack_with_hash(uint64_t hash);

/* The tracker's data about a stack, which starts as zero. */
struct stack_data {
    _Atomic uint32_t count; /* how many ordinals have been reserved; relaxed */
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
