/* A scene puts the unwinder in one hard situation. Scenes are plain programs rather than Criterion
 * tests, so that they also run where only a cross compiler and an emulator exist. */
#pragma once

#include "agree.h"

#define REQUIRE(condition) ((condition) ? (void)0 : scene_fail(__FILE__, __LINE__, #condition))
_Noreturn void scene_fail(const char *file, int line, const char *condition);

/* Ends a scene that cannot be played here. */
_Noreturn void scene_skip(void);

#define SCENE(name)                                                                                \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        scene_add(#name, name);                                                                    \
    }                                                                                              \
    static void name(void)
void scene_add(const char *name, void (*run)(void));

/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* For code that moves between stacks, or writes over them, behind a sanitizer's back. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

/* The stack of the function that calls this. */
uint32_t capture(void);

/* The same, and the scene fails unless backtrace() agrees. */
uint32_t capture_and_check(void);

/* Calls capture_and_check, for where a callback is wanted. */
void check_here(void);

/* Calls `action` from `depth` more frames. */
void call_at_depth(int depth, void (*action)(void));

/* Makes up to `calls` calls through frames of every shape, in an order that `seed` decides, and
 * calls `action` here and there. */
void wander(uint32_t seed, int calls, void (*action)(void));

uint32_t next_random(uint32_t *state);

/* Readable memory between two inaccessible OS pages. */
char *map_guarded(size_t size);

/* From now on, captures the stack of each of the loader's allocations, as Sumac's malloc does. */
void watch_loader(void);

/* A path beside the program, until the next call. */
const char *beside_program(const char *name);
