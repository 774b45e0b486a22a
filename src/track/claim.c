/* Judging a pointer that the game wants to free or resize, away from the fast path. */
#include "track/inspect.h"
#include "track/life.h"
#include "track/tag.h"

/* `delete` of an array of objects with destructors passes a pointer just past their count. */
static bool is_array_past_its_count(const struct fault *fault) {
    size_t offset = fault->offset, alignment = (size_t)1 << fault->header.alignment_log2;
    if (fault->kind != FAULT_INTERIOR || fault->header.kind != TRACK_NEW_ARRAY ||
        fault->header.freed || fault->notice.occasion > BY_DELETE)
        return false;
    if (!is_power_of_two(offset) || offset < sizeof(size_t) ||
        offset > max_size(alignment, HEAP_ALIGNMENT) || offset >= fault->header.size)
        return false;
    size_t count;
    memcpy(&count, (const char *)fault->pointer - sizeof count, sizeof count);
    return count && (fault->header.size - offset) % count == 0;
}

/* Under on_error=log, leaves a block whose header was damaged as freed, and never uses it again. */
static void write_off(struct header *home, const struct header *salvaged, size_t capacity,
                      uint32_t site) {
    track_enter();
    *home = *salvaged;
    life_uncount(this_thread, home, capacity);
    home->freed = true;
    home->filled = false;
    header_seal_freed(home, site);
    track_leave();
    tag_move(salvaged->tag, salvaged->size, 0, 0);
}

static const struct stack_module *module_of(uint32_t site) {
    uint32_t stack = site_get(site)->stack;
    uint32_t module = stack == STACK_EMPTY ? STACK_NO_MODULE : stack_top(stack).module;
    return module == STACK_NO_MODULE ? NULL : stack_module(module);
}

static bool is_other_library(const struct stack_module *module, uint32_t site) {
    return module && module != module_of(site) && !module->is_program &&
           !strstr(module->path, "/libc.so") && !strstr(module->path, "/libc-2.");
}

/* A library with a C++ runtime of its own, or loaded with RTLD_DEEPBIND, has operators that call
 * malloc and free. Its objects then seem mismatched when they cross to or from other modules. The
 * runtime's delete leaves no frame, so once its new has been seen, any free may be its doing. */
static bool may_be_other_operators(const struct header *header, struct notice notice) {
    static _Atomic bool runtime_new_seen; /* orders nothing */
    if (header->kind == TRACK_MALLOC) {
        const struct stack_module *maker = module_of(header->site);
        if (maker && strstr(maker->path, "c++.so")) runtime_new_seen = true;
        return is_other_library(maker, notice.site);
    }
    return notice.occasion == BY_FREE &&
           (runtime_new_seen || is_other_library(module_of(notice.site), header->site));
}

static void check_claim(const struct header *header, struct claim claim) {
    enum occasion occasion = claim.notice.occasion == BY_REALLOC ? BY_FREE : claim.notice.occasion;
    bool mismatched = header->kind != occasion;
    if (!mismatched && (claim.size == TRACK_NO_SIZE || claim.size == header->size)) return;
    if (mismatched && may_be_other_operators(header, claim.notice)) return;
    fault_report(&(struct fault){.kind = mismatched ? FAULT_MISMATCH : FAULT_WRONG_SIZE,
                                 .notice = claim.notice,
                                 .home = header,
                                 .header = *header,
                                 .claimed_size = claim.size});
}

struct header *life_accept(struct claim claim, size_t *capacity) {
    struct fault fault = {0};
    struct heap_block block = {0};
    enum heap_place place = heap_locate(claim.pointer, &block);
    if (place != HEAP_BLOCK) inspect_stray(claim.pointer, place != HEAP_FOREIGN, &fault);
    bool faulty = place != HEAP_BLOCK || inspect_pointer(claim.pointer, block, &fault);
    struct header *header = (struct header *)block.start;
    *capacity = block.size;

    fault.notice = claim.notice;
    if (faulty && !is_array_past_its_count(&fault)) {
        fault_report(&fault);
        bool own_guard = fault.kind == FAULT_OVERRUN || fault.kind == FAULT_UNDERRUN;
        if (!own_guard || !header || fault.home != header) return NULL;
        if (!header_is_live(header)) {
            /* It may still be resized, since its bytes can be copied. */
            if (claim.notice.occasion != BY_REALLOC)
                write_off(header, &fault.header, block.size, claim.notice.site);
            return NULL;
        }
    }
    check_claim(header, claim);
    return header;
}
