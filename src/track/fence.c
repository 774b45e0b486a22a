#include "track/fence.h"

#include "heap/heap.h"
#include "os/map.h"
#include "os/options.h"
#include "track/export/proc.h"
#include "track/fault.h"
#include "track/site.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

enum { USUAL_MAPPING_LIMIT = 65530 };

READ_MOSTLY bool fences_in_use;

static struct fence_choice choice;
static size_t most_fences;
static _Atomic size_t fence_count; /* orders nothing */
static struct sigaction earlier_action;

static const char *faulting_instruction(const ucontext_t *context) {
#if defined(__x86_64__)
    return (const char *)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__i386__)
    return (const char *)context->uc_mcontext.gregs[REG_EIP];
#else
    return (const char *)context->uc_mcontext.pc;
#endif
}

static bool find_fence(const char *address, struct fault *fault) {
    struct heap_block block;
    if (gate_is_interrupted() || heap_locate(address, &block) != HEAP_BLOCK) return false;
    /* The game may have shut a block of its own, header and all. */
    if (address < block.start + os_page_size()) return false;
    const struct header *header = (const struct header *)block.start;
    if (!header->fenced || !(header_is_live(header) || header_is_freed(header))) return false;
    if (!header->freed && address < block.start + header_fence_offset(header)) return false;
    *fault = (struct fault){
        .kind = header->freed ? FAULT_FENCED_USE_AFTER_FREE : FAULT_FENCED_OVERRUN,
        .home = header,
        .header = *header,
        .offset = address - header_bytes(header),
    };
    return true;
}

static void pass_on(int signal_number, siginfo_t *info, void *context) {
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        /* A fault comes again when the handler returns. A signal that was sent does not. */
        sigaction(signal_number, &earlier_action, NULL);
        if (info->si_code <= 0) raise(signal_number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(signal_number, info, context);
    } else {
        earlier_action.sa_handler(signal_number);
    }
}

static void on_segv(int signal_number, siginfo_t *info, void *context) {
    struct fault fault;
    if (info && info->si_code == SEGV_ACCERR && find_fence(info->si_addr, &fault)) {
        /* The unwinder gives an interrupted frame the form of a return address. */
        fault.notice = (struct notice){BY_ACCESS, site_here(faulting_instruction(context) + 1)};
        fault_print(&fault);
        void *page = (void *)align_down((uintptr_t)info->si_addr, os_page_size());
        if (options.on_error == ON_ERROR_LOG && os_protect(page, os_page_size(), true)) return;
    }
    if (info) pass_on(signal_number, info, context);
}

void fence_start(void) {
    fences_in_use = option_read_fence_choice(options.guard_pages, &choice);
    if (!fences_in_use) return;

    char text[16];
    size_t limit = USUAL_MAPPING_LIMIT;
    proc_read_line("/proc/sys/vm/max_map_count", text, sizeof text);
    option_read_size(text, strlen(text), &limit);
    /* A fence splits one mapping into three. Half of the limit is left to the game. */
    most_fences = limit / 4;

    struct sigaction action = {.sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_action);
}

bool fence_is_wanted(size_t size, uint32_t site) {
    if (choice.by_stack) return site && site_stack_id(site) == choice.stack_id;
    return size >= choice.least && size <= choice.most;
}

static void warn_of_limit(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&warned)) return;
    os_message("guard_pages: the kernel's limit on mappings is near, so some blocks go unfenced. "
               "Choose fewer sizes or one stack, or raise vm.max_map_count");
}

static struct header *alloc_and_fence(size_t fence_offset) {
    char *start = heap_alloc_aligned(fence_offset + os_page_size(), os_page_size());
    if (!start || os_protect(start + fence_offset, os_page_size(), false))
        return (struct header *)start;
    heap_free(start);
    warn_of_limit();
    return NULL;
}

struct header *fence_alloc(struct header *header) {
    if ((size_t)1 << header->alignment_log2 > os_page_size()) return NULL;
    struct header *home = NULL;
    if (atomic_fetch_add_explicit(&fence_count, 1, memory_order_relaxed) < most_fences)
        home = alloc_and_fence(header_fence_offset(header));
    else
        warn_of_limit();
    if (!home) {
        atomic_fetch_sub_explicit(&fence_count, 1, memory_order_relaxed);
        return NULL;
    }
    header->fenced = true;
    if (header->alignment_log2 == HEADER_ALIGNMENT_LOG2)
        header->alignment_log2 = options.guard_align;
    return home;
}

/* From the game's first page to the end of the fence. */
static bool set_access(struct header *header, bool accessible) {
    return os_protect((char *)header + os_page_size(), header_fence_offset(header), accessible);
}

void fence_shut(struct header *header) {
    set_access(header, false);
}

void fence_release(struct header *header) {
    /* If the kernel refuses, the block can never be used again. */
    if (!set_access(header, true)) return;
    atomic_fetch_sub_explicit(&fence_count, 1, memory_order_relaxed);
    heap_free(header);
}
