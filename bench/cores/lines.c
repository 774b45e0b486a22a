/* The state of every cache line, in caches that never evict. A line moves when a thread reads what
 * another thread wrote and has no copy yet, or writes to a line of which another has a copy. */
#include "runtime.h"
#include "workloads/workload.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

/* A bit for each thread that has a copy, and WRITTEN. In MESI's terms, a line with one holder is
 * exclusive or modified, and a line with several is shared. For other threads it is invalid. */
typedef unsigned __int128 line_state;
#define WRITTEN ((line_state)1 << MOST_THREADS)

/* States are kept in a table for each region of the address space, mapped at its first use. */
enum { ADDRESS_BITS = 48, REGION_BITS = 30, REGION_LINES = (1 << REGION_BITS) / CACHE_LINE };
static line_state *regions[1 << (ADDRESS_BITS - REGION_BITS)];

/* A move costs no more time than a hit, so that contention does not slow the allocator's clock. */
enum { ACCESS_NS = 1 };

/* A hash table of the instructions that have caused a move. */
enum { MOST_SITES = 1 << 14 };
static struct site {
    const void *code;
    uint64_t moves;
} sites[MOST_SITES];

static uint64_t allocator_moves, block_moves;

static line_state **region_of(uintptr_t line) {
    if (line * CACHE_LINE >> ADDRESS_BITS) runtime_fail("an address has more than 48 bits");
    return &regions[line / REGION_LINES];
}

static line_state *state_of(uintptr_t line) {
    line_state **region = region_of(line);
    if (!*region) {
        *region = mmap(NULL, REGION_LINES * sizeof **region, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (*region == MAP_FAILED) runtime_fail("there is no memory for the cache lines' states");
    }
    return &(*region)[line % REGION_LINES];
}

/* Gives the calling thread a copy of the line. True if that is a move. */
static bool take_line(uintptr_t line, bool writes) {
    line_state *state = state_of(line), before = *state, own = (line_state)1 << current_thread();
    *state = writes ? own | WRITTEN : before | own;
    if (writes) return (before & ~(own | WRITTEN)) != 0;
    return before & WRITTEN && !(before & own);
}

static struct site *site_of(const void *code) {
    for (size_t tried = 0; tried < MOST_SITES; tried++) {
        struct site *site = &sites[((uintptr_t)code + tried) % MOST_SITES];
        if (!site->code) site->code = code;
        if (site->code == code) return site;
    }
    runtime_fail("too many instructions move cache lines");
}

void allocator_access(const volatile void *start, size_t size, bool writes, const void *code) {
    if (!size || current_thread() < 0) return;
    uintptr_t first = (uintptr_t)start / CACHE_LINE;
    uintptr_t last = ((uintptr_t)start + size - 1) / CACHE_LINE;
    spend(ACCESS_NS * (last - first + 1));
    for (uintptr_t line = first; line <= last; line++) {
        if (!take_line(line, writes)) continue;
        allocator_moves++;
        site_of(code)->moves++;
    }
}

void block_write(const void *address) {
    block_moves += take_line((uintptr_t)address / CACHE_LINE, true);
}

void block_read(const void *address) {
    take_line((uintptr_t)address / CACHE_LINE, false);
}

void forget_lines(uintptr_t start, size_t size) {
    for (uintptr_t line = start / CACHE_LINE; line < (start + size) / CACHE_LINE; line++) {
        line_state *region = *region_of(line);
        if (!region)
            line |= REGION_LINES - 1;
        else if (region[line % REGION_LINES]) /* a write would make the state's page resident */
            region[line % REGION_LINES] = 0;
    }
}

void reset_counts(void) {
    allocator_moves = block_moves = 0;
    for (size_t i = 0; i < MOST_SITES; i++) sites[i].moves = 0;
}

static void print_site(struct site site) {
    Dl_info info;
    struct link_map *module;
    if (!site.moves || !dladdr1(site.code, &info, (void **)&module, RTLD_DL_LINKMAP)) return;
    /* `code` is a return address. The byte before it belongs to the call. */
    uintptr_t offset = (uintptr_t)site.code - 1 - module->l_addr;
    printf("site %" PRIu64 " %#" PRIxPTR " %s\n", site.moves, offset, info.dli_fname);
}

void print_counts(void) {
    printf("allocator %" PRIu64 "\nblocks %" PRIu64 "\n", allocator_moves, block_moves);
    for (size_t i = 0; i < MOST_SITES; i++) print_site(sites[i]);
}
