#include "track/checks/free_request.h"

#include "format/libraries.h"
#include "os/elf/image.h"
#include "os/thread.h"
#include "track/checks/check.h"
#include "track/checks/quarantine.h"
#include "track/core/site.h"
#include "track/core/tag.h"
#include "track/errors/error.h"
#include "track/view.h"

#include <sumac/extend.h>

static bool is_on_own_stack(const void *pointer) {
    KEEP_SCOPES();
    scopes_begin_internal();
    return os_is_on_stack(pointer);
}

static enum error_kind kind_of_foreign(const void *pointer) {
    const uint64_t doubled = 0x100000001;
    if ((uintptr_t)pointer == (uintptr_t)(SUMAC_FILL_NEW * doubled)) return ERROR_POINTER_FROM_NEW;
    if ((uintptr_t)pointer == (uintptr_t)(SUMAC_FILL_FREED * doubled))
        return ERROR_POINTER_FROM_FREED;
    if (thread_is_interrupted()) return ERROR_FOREIGN;
    if (image_at((uintptr_t)pointer, &(struct image){0})) return ERROR_STATIC;
    return is_on_own_stack(pointer) ? ERROR_STACK : ERROR_FOREIGN;
}

/* Fills in the error for a pointer that lies in no block. `in_heap` says whether the pointer is in
 * the heap's pages. */
static void explain_stray(const void *pointer, bool in_heap, struct heap_error *error) {
    *error = (struct heap_error){.kind = ERROR_DOUBLE_FREE, .pointer = pointer};
    error->address = quarantine_recall(pointer, &error->header);
    if (!error->address) error->kind = in_heap ? ERROR_NO_BLOCK : kind_of_foreign(pointer);
}

/* Whether it is wrong to free or resize a pointer that lies in this block. */
static bool find_pointer_error(const void *pointer, struct heap_block slot,
                               struct tracked_block *block, struct heap_error *error) {
    if (header_read(slot, block)) {
        *error = (struct heap_error){.kind = ERROR_INTERIOR,
                                     .pointer = pointer,
                                     .address = block->address,
                                     .header = block->header,
                                     .offset = (const char *)pointer - tracked_bytes(block)};
        if (error->offset) return true;
        error->kind = ERROR_DOUBLE_FREE;
        return block->header.freed || damage_find(slot, error);
    }
    size_t offset = slot.partition == PARTITION_COMPACT ? COMPACT_PREFIX : HEADER_SIZE;
    bool is_start = !partition_is_untracked(slot.partition) && pointer == slot.start + offset;
    if (!is_start || (damage_find(slot, error) && error->kind == ERROR_LOST_HEADER))
        explain_stray(pointer, true, error);
    return true;
}

/* Whether the error is `delete` applied to a new[] array of objects with destructors. The compiler
 * stores the count before such an array, so the pointer is just past the count. That is reported as
 * a mismatch, and not as an interior pointer. */
static bool is_array_past_its_count(const struct heap_error *error) {
    if (error->kind != ERROR_INTERIOR || !header_is_checked(&error->header) ||
        error->header.kind != TRACK_NEW_ARRAY || error->header.freed ||
        error->context.operation > BY_DELETE)
        return false;
    size_t offset = error->offset, alignment = (size_t)1 << error->header.alignment_log2;
    if (!is_power_of_two(offset) || offset < sizeof(size_t) ||
        offset > max_size(alignment, HEAP_ALIGNMENT) || offset >= error->header.size)
        return false;
    size_t count;
    memcpy(&count, (const char *)error->pointer - sizeof count, sizeof count);
    return count && (error->header.size - offset) % count == 0;
}

/* With on_error=log: marks a block whose header was damaged as freed, and never uses it again. */
static void retire_damaged(const struct tracked_block *block, uint32_t site) {
    struct header *address = block->address;
    track_enter();
    *address = block->header;
    header_uncount(this_thread, block);
    address->freed = true;
    address->filled = false;
    header_write_freed_checksum(address, site);
    struct block described = header_describe(&block->header, address);
    log_replace(&this_thread->log, &described, NULL);
    track_leave();
    tag_move(&described, NULL);
}

static bool is_other_library(const struct stack_module *module, uint32_t site) {
    return module && module != site_module(site) && !module->is_program &&
           !(library_traits(module->path) & LIBRARY_LIBC);
}

/* A library with a C++ runtime of its own, or loaded with RTLD_DEEPBIND, has operators that call
 * malloc and free. Its objects then seem mismatched when they pass to or from other modules, and no
 * warning is given.
 *
 * The shared runtime's operator delete is a tail call to free and leaves no frame. So once that
 * runtime's operator new has been seen, any free may really be a delete. */
static bool may_be_other_operators(const struct header *header, struct error_context context) {
    static _Atomic bool runtime_new_seen; /* publishes nothing */
    if (header->kind == TRACK_MALLOC) {
        const struct stack_module *allocating_module = site_module(header->site);
        if (allocating_module && library_traits(allocating_module->path) & LIBRARY_CXX)
            runtime_new_seen = true;
        return is_other_library(allocating_module, context.site);
    }
    return context.operation == BY_FREE &&
           (runtime_new_seen || is_other_library(site_module(context.site), header->site));
}

static void check_kind_and_size(const struct header *header, struct free_request request) {
    enum operation operation =
        request.context.operation == BY_REALLOC ? BY_FREE : request.context.operation;
    bool mismatched = header->kind != operation;
    if (!mismatched && (request.size == TRACK_NO_SIZE || request.size == header->size)) return;
    if (mismatched && may_be_other_operators(header, request.context)) return;
    error_report(&(struct heap_error){.kind = mismatched ? ERROR_MISMATCH : ERROR_WRONG_SIZE,
                                      .context = request.context,
                                      .address = header,
                                      .header = *header,
                                      .claimed_size = request.size});
}

/* Whether the block may still be freed or resized after this error, under on_error=log. */
static bool survives(const struct heap_error *error, struct heap_block slot,
                     struct tracked_block *block) {
    if (error->kind == ERROR_LOST_COMPACT_HEADER) {
        tracker_recover_header(&own_tracker, slot, &block->header);
        return true;
    }
    bool own_guard = error->kind == ERROR_OVERRUN || error->kind == ERROR_UNDERRUN;
    if (!own_guard || !slot.start || error->address != block->address) return false;
    if (header_is_live(block->address)) return true;
    /* A block that is being resized is not retired, since realloc will copy its bytes. */
    block->header = error->header;
    if (error->context.operation != BY_REALLOC) retire_damaged(block, error->context.site);
    return false;
}

bool free_request_needs_no_check(const void *pointer, struct tracked_block *block) {
    return header_read_at(pointer, block) && !block->header.freed &&
           !header_is_checked(&block->header);
}

bool free_request_check(struct free_request request, struct tracked_block *block) {
    struct heap_error error = {0};
    struct heap_block slot = {0};
    enum heap_place place = heap_locate(request.pointer, &slot);
    if (place != HEAP_BLOCK) explain_stray(request.pointer, place != HEAP_FOREIGN, &error);
    bool is_wrong = place != HEAP_BLOCK || find_pointer_error(request.pointer, slot, block, &error);
    error.context = request.context;
    if (is_wrong && !is_array_past_its_count(&error)) {
        error_report(&error);
        if (!survives(&error, slot, block)) return false;
    }
    if (block->header.level == LEVEL_FULL) check_kind_and_size(block->address, request);
    return true;
}

void free_request_report_foreign(const void *pointer, struct error_context context) {
    struct heap_error error;
    explain_stray(pointer, false, &error);
    error.context = context;
    error_report(&error);
}
