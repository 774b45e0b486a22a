#include "track/inspect.h"

#include "track/fill.h"
#include "track/gate.h"
#include "track/quarantine.h"
#include "track/scope.h"

#include <link.h>
#include <pthread.h>

static bool blame(struct fault *fault, enum fault_kind kind, const struct header *home,
                  ptrdiff_t offset) {
    fault->kind = kind;
    fault->home = home;
    fault->header = *home;
    fault->offset = offset;
    return true;
}

static bool inspect_live(const struct header *header, struct fault *fault) {
    ptrdiff_t offset;
    return header_find_broken_guard(header, &offset) &&
           blame(fault, offset < 0 ? FAULT_UNDERRUN : FAULT_OVERRUN, header, offset);
}

static bool inspect_freed(const struct header *header, struct fault *fault) {
    if (!header->filled) return false;
    size_t filled = align_up(header->size, sizeof(fill_unit));
    size_t offset = fill_find_change(header_bytes(header), filled, SUMAC_FILL_FREED);
    return offset != SIZE_MAX && blame(fault, FAULT_WRITE_AFTER_FREE, header, (ptrdiff_t)offset);
}

/* A header is more often destroyed from the front, by the block before it, than from behind. */
static bool blame_neighbour(struct heap_block block, struct fault *fault) {
    struct heap_block before;
    if (heap_locate(block.start - 1, &before) != HEAP_BLOCK || before.size < HEADER_SIZE)
        return false;
    const struct header *header = (const struct header *)before.start;
    return header_is_live(header) && inspect_live(header, fault) && fault->kind == FAULT_OVERRUN;
}

static bool inspect_damaged(struct heap_block block, struct fault *fault) {
    const struct header *home = (const struct header *)block.start;
    if (home->guard == GUARD_WORD && blame_neighbour(block, fault)) return true;
    if (header_salvage(home, block.size, &fault->header)) {
        fault->kind = FAULT_UNDERRUN;
        fault->home = home;
    } else if (!blame_neighbour(block, fault)) {
        *fault = (struct fault){.kind = FAULT_LOST_HEADER, .pointer = home + 1};
    }
    return true;
}

bool inspect_block(struct heap_block block, struct fault *fault) {
    const struct header *header = (const struct header *)block.start;
    if (header_is_live(header)) return inspect_live(header, fault);
    if (header_is_freed(header)) return inspect_freed(header, fault);
    return inspect_damaged(block, fault);
}

bool inspect_pointer(const void *pointer, struct heap_block block, struct fault *fault) {
    const struct header *header = (const struct header *)block.start;
    bool live = block.size >= HEADER_SIZE && header_is_live(header);
    if (live || (block.size >= HEADER_SIZE && header_is_freed(header))) {
        ptrdiff_t offset = (const char *)pointer - header_bytes(header);
        fault->pointer = pointer;
        if (offset) return blame(fault, FAULT_INTERIOR, header, offset);
        return live ? inspect_live(header, fault) : blame(fault, FAULT_DOUBLE_FREE, header, 0);
    }
    bool is_start = block.size >= HEADER_SIZE && pointer == header + 1;
    if (!is_start || (inspect_damaged(block, fault) && fault->kind == FAULT_LOST_HEADER))
        inspect_stray(pointer, true, fault);
    return true;
}

static int module_holds(struct dl_phdr_info *module, size_t size, void *pointer) {
    (void)size;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t offset = (uintptr_t)pointer - module->dlpi_addr - part->p_vaddr;
        if (part->p_type == PT_LOAD && offset < part->p_memsz) return 1;
    }
    return 0;
}

static bool is_on_own_stack(const void *pointer) {
    KEEP_ERRNO();
    KEEP_SCOPES();
    scopes.internal++; /* libc allocates to answer */
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    void *low;
    size_t size;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)pointer - (uintptr_t)low < size;
}

static enum fault_kind kind_of_foreign(const void *pointer) {
    const uint64_t doubled = 0x100000001;
    if ((uintptr_t)pointer == (uintptr_t)(SUMAC_FILL_NEW * doubled)) return FAULT_POINTER_FROM_NEW;
    if ((uintptr_t)pointer == (uintptr_t)(SUMAC_FILL_FREED * doubled))
        return FAULT_POINTER_FROM_FREED;
    if (gate_is_interrupted()) return FAULT_FOREIGN;
    if (dl_iterate_phdr(module_holds, (void *)pointer)) return FAULT_STATIC;
    return is_on_own_stack(pointer) ? FAULT_STACK : FAULT_FOREIGN;
}

void inspect_stray(const void *pointer, bool in_heap, struct fault *fault) {
    *fault = (struct fault){.kind = FAULT_DOUBLE_FREE, .pointer = pointer};
    fault->home = quarantine_recall(pointer, &fault->header);
    if (!fault->home) fault->kind = in_heap ? FAULT_NO_BLOCK : kind_of_foreign(pointer);
}
