#include "script.h"

#include "clock.h"
#include "heap/heap.h"
#include "model.h"
#include "other_thread.h"

#define LIVE_BYTES_MAX (512 * MB)
enum { IDLERS = 2, SINGLE_SLOTS = 256 };

struct script {
    const uint8_t *next, *end;
    unsigned validate_every, steps;
    struct model model;
    struct idler idlers[IDLERS];
};

static size_t take(struct script *script) {
    return script->next < script->end ? *script->next++ : 0;
}

/* Mostly small, like a game's, and often on or next to a round number. */
static size_t take_size(struct script *script) {
    static const uint8_t scales[32] = {4,  5,  6,  6,  7,  7,  8,  8,  8,  9,  10,
                                       11, 12, 13, 14, 15, 15, 16, 16, 17, 17, 18,
                                       18, 19, 19, 20, 21, 22, 23, 24, 25, 27};
    size_t shape = take(script), scale = scales[shape % 32];
    size_t size = (uint64_t)(take(script) + 1) << scale >> 8;
    size += (size_t[]){0, 0, 0, 1, 1, size ? -1 : 0, 8, 4097}[shape / 32];
    return script->model.live_bytes + size > LIVE_BYTES_MAX ? size % KB : size;
}

static void allocate_many(struct script *script) {
    size_t first = take(script) * (MODEL_SLOTS / 256), size = take_size(script) % (64 * KB);
    size_t count = min_size(take(script) * 8, 4 * MB / (size + 1));
    for (size_t i = 0; i < count; i++)
        model_alloc(&script->model, (first + i) % MODEL_SLOTS, size, 0);
}

static void free_many(struct script *script) {
    size_t first = take(script) * (MODEL_SLOTS / 256), count = take(script) * 8;
    size_t stride = (size_t[]){1, 1, 2, 3, 7, 67, MODEL_SLOTS - 1, 1}[take(script) % 8];
    for (size_t i = 0; i < count; i++)
        model_free(&script->model, (first + i * stride) % MODEL_SLOTS);
}

/* By a few percent up to double, as a growing array is, or to any size. */
static void resize(struct script *script, size_t slot) {
    size_t how = take(script), capacity = script->model.slots[slot].capacity;
    size_t size = how & 2 ? capacity / 32 * (how / 4 + 1) : take_size(script);
    if (script->model.live_bytes + size <= LIVE_BYTES_MAX)
        model_resize(&script->model, slot, size + !size, how & 1);
}

static void tidy(struct script *script) {
    size_t how = take(script);
    clock_advance_ms(how * 8);
    if (how % 8 == 0) heap_trim();
    if (how % 8 == 1) heap_collect_thread();
    if (how % 8 == 2) heap_housekeep(UINT64_MAX);
    if (how % 8 == 3) heap_housekeep(how * 100); /* stops in the middle of a round */
    if (how % 8 == 4) model_audit(&script->model);
    if (how % 8 == 5) model_destroy_heap(&script->model, how / 8 % MODEL_HEAPS);
}

static void step(struct script *script) {
    size_t call = take(script) % 32, slot = take(script) % SINGLE_SLOTS;
    if (call < 8) {
        model_alloc(&script->model, slot, take_size(script), 0);
    } else if (call < 12) {
        model_alloc_zeroed(&script->model, slot, take_size(script));
    } else if (call < 15) {
        size_t alignment = (size_t)1 << take(script) % 25;
        model_alloc(&script->model, slot, take_size(script), alignment);
    } else if (call < 20) {
        model_free(&script->model, slot);
    } else if (call < 27) {
        resize(script, slot);
    } else if (call < 28) {
        allocate_many(script);
    } else if (call < 30) {
        free_many(script);
    } else {
        tidy(script);
    }
    if (++script->steps % script->validate_every == 0) require_valid_heap();
}

static void take_turn(void *context) {
    struct script *script = context;
    model_choose_heap(&script->model, take(script) % (2 * MODEL_HEAPS));
    for (size_t left = take(script) % 64 + 1; left && script->next < script->end; left--)
        step(script);
}

void script_run(const uint8_t *bytes, size_t size, unsigned validate_every) {
    static struct script script;
    script = (struct script){.next = bytes, .end = bytes + size, .validate_every = validate_every};
    while (script.next < script.end) {
        size_t who = take(&script);
        struct idler *idler = who % 4 < IDLERS ? NULL : &script.idlers[who % IDLERS];
        if (idler)
            on_idler(idler, take_turn, &script);
        else
            take_turn(&script);
        if (idler && who / 4 % 4 == 0) idler_end(idler);
    }
    for (size_t i = 0; i < IDLERS; i++) idler_end(&script.idlers[i]);
    heap_trim(); /* before the audit, which would do some of a trim's work for it */
    model_audit(&script.model);
    model_finish(&script.model);
}
