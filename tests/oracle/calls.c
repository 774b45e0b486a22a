#include "calls.h"

#include "kit/random.h"
#include "kit/require.h"

#include <string.h>
#include <sumac/probe.h>
#include <sys/mman.h>
#include <unistd.h>

_Thread_local uint8_t this_worker, this_job;
struct game_heap heaps[HEAPS];
static sumac_tag tags[TAGS];
static _Thread_local volatile unsigned turns; /* keeps calls from becoming jumps, or one function */

static const char gpu_kind[] = "texture";

void name_tags(void) {
    for (unsigned tag = 1; tag < TAGS; tag++)
        tags[tag] = sumac_tag_named((char[]){'t', 'a', 'g', ' ', (char)('0' + tag), 0});
}

struct game_heap create_heap(void) {
    static uint16_t serial;
    char name[] = {'h', 'e', 'a', 'p', ' ', (char)('0' + ++serial % HEAP_NAMES), 0};
    uint64_t began_ns = history_now();
    struct game_heap heap = {sumac_heap_create(name), serial};
    MUST(heap.handle);
    history_add((struct event){began_ns, history_now(), .kind = CREATE, .heap = serial});
    return heap;
}

void destroy_heap(struct game_heap heap) {
    uint64_t began_ns = history_now();
    sumac_heap_destroy(heap.handle);
    history_add((struct event){began_ns, history_now(), .kind = DESTROY, .heap = heap.serial});
}

/* A macro, so that every call is on the line of its site. The second half of a mapping is never
 * touched. */
#define SITE(number)                                                                               \
    static __attribute__((noinline)) void site_##number(struct slot *slot,                         \
                                                        const struct request *request) {           \
        enum way way = request->way;                                                               \
        size_t size = request->size;                                                               \
        sumac_heap *heap = heaps[request->heap].handle;                                            \
        bool names = request->names_heap;                                                          \
        if (way == BY_MALLOC) slot->address = names ? sumac_heap_alloc(heap, size) : malloc(size); \
        if (way == BY_CALLOC)                                                                      \
            slot->address = names ? sumac_heap_calloc(heap, 1, size) : calloc(1, size);            \
        if (way == BY_MEMALIGN)                                                                    \
            slot->address =                                                                        \
                names ? sumac_heap_aligned_alloc(heap, 256, size) : aligned_alloc(256, size);      \
        if (way == BY_REALLOC) slot->address = realloc(slot->address, size);                       \
        if (way == BY_MMAP)                                                                        \
            slot->address =                                                                        \
                mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);  \
        if (way == ON_GPU) sumac_register_gpu_object(gpu_kind, (uintptr_t)slot, size);             \
        turns += (number) + 3;                                                                     \
    }
SITE(0)
SITE(1)
SITE(2)
SITE(3)
SITE(4)
SITE(5)
SITE(6)
SITE(7)
SITE(8)
SITE(9)
SITE(10)
SITE(11)
SITE(12)
SITE(13)
SITE(14)
SITE(15)
SITE(16)
SITE(17)
SITE(18)
SITE(19)
SITE(20)
SITE(21)
SITE(22)
SITE(23)

static void (*const sites[SITES])(struct slot *slot, const struct request *request) = {
    site_0,  site_1,  site_2,  site_3,  site_4,  site_5,  site_6,  site_7,
    site_8,  site_9,  site_10, site_11, site_12, site_13, site_14, site_15,
    site_16, site_17, site_18, site_19, site_20, site_21, site_22, site_23};

static inline void walk(struct slot *slot, const struct request *request, uint32_t path);

static __attribute__((noinline)) void turn_left(struct slot *slot, const struct request *request,
                                                uint32_t path) {
    walk(slot, request, path);
    turns += 1;
}

static __attribute__((noinline)) void turn_right(struct slot *slot, const struct request *request,
                                                 uint32_t path) {
    walk(slot, request, path);
    turns += 2;
}

static inline __attribute__((always_inline)) void
walk(struct slot *slot, const struct request *request, uint32_t path) {
    if (path > 1)
        (path & 1 ? turn_left : turn_right)(slot, request, path >> 1);
    else
        sites[request->site](slot, request);
}

static struct event event_for(const struct slot *slot, enum event_kind kind, uint64_t began_ns) {
    return (struct event){began_ns,         history_now(),         slot->size,
                          slot->block,      .kind = kind,          .memory = slot->memory,
                          .tag = slot->tag, .worker = this_worker, .heap = slot->heap};
}

static sumac_heap *handle_of(uint16_t serial) {
    for (unsigned i = 0; i < HEAPS; i++)
        if (heaps[i].serial == serial) return heaps[i].handle;
    abort();
}

__attribute__((noinline)) void allocate(struct slot *slot, struct request request) {
    struct slot old = *slot;
    MUST(!old.block || (request.way == BY_REALLOC && old.memory == HEAP));
    size_t os_page = (size_t)getpagesize();
    if (request.way == BY_MMAP) request.size = (request.size / os_page + 1) * os_page;
    if (request.way == BY_MEMALIGN) request.size = (request.size + 255) / 256 * 256;
    if (request.way == BY_REALLOC && !request.size) request.size = 1;
    request.names_heap &= request.way <= BY_MEMALIGN;
    /* A call that names its heap must ignore the one that is set, and so must a resize. */
    sumac_set_heap(heaps[request.names_heap ? request.site % HEAPS : request.heap].handle);
    sumac_set_tag(tags[request.tag]);
    uint64_t began_ns = history_now();
    walk(slot, &request, request.path);
    *slot = (struct slot){
        slot->address,        request.size,
        history_new_block(),  request.way == BY_MMAP ? MAPPED : request.way == ON_GPU ? GPU : HEAP,
        (uint8_t)request.tag, old.block ? old.heap : heaps[request.heap].serial};
    struct event made = event_for(slot, ALLOCATE, began_ns),
                 freed = event_for(&old, FREE, began_ns);
    sumac_set_tag(SUMAC_NO_TAG);
    sumac_set_heap(NULL);
    MUST(slot->memory == GPU || (slot->address && slot->address != MAP_FAILED));
    MUST(slot->memory != HEAP || sumac_heap_of(slot->address) == handle_of(slot->heap));
    if (slot->memory == MAPPED) {
        madvise(slot->address, 2 * slot->size, MADV_NOHUGEPAGE);
        memset(slot->address, 1, slot->size);
    }
    made.site = (uint8_t)request.site;
    made.stack = (uint32_t)scramble(
        ((uint64_t)(uintptr_t)__builtin_return_address(0) << 32) +
        (request.path << 8 | request.names_heap << 7 | this_job << 3 | request.way));
    made.partner = old.block;
    made.has_moved = old.address != slot->address;
    freed.ended_ns = made.ended_ns;
    freed.partner = slot->block;
    if (old.block) history_add(freed);
    history_add(made);
}

void release(struct slot *slot) {
    if (!slot->block) return;
    uint64_t began_ns = history_now();
    if (slot->memory == HEAP) free(slot->address);
    if (slot->memory == GPU) sumac_unregister_resource(gpu_kind, (uintptr_t)slot);
    if (slot->memory == MAPPED) MUST(munmap(slot->address, 2 * slot->size) == 0);
    history_add(event_for(slot, FREE, began_ns));
    *slot = (struct slot){0};
}

void lose(struct slot *slot) {
    if (!slot->block || slot->memory != HEAP) return;
    history_add(event_for(slot, LOSE, history_now()));
    *slot = (struct slot){0};
}

/* A mapping loses its first half, and as much of its untouched end. */
void halve(struct slot *slot) {
    size_t os_page = (size_t)getpagesize(), cut = slot->size / os_page / 2 * os_page;
    if (!slot->block || slot->memory == HEAP || !cut) return;
    uint64_t began_ns = history_now();
    if (slot->memory == GPU) {
        sumac_update_gpu_object(gpu_kind, (uintptr_t)slot, slot->size - cut, NULL);
    } else {
        char *start = slot->address;
        MUST(munmap(start, cut) == 0 && munmap(start + 2 * slot->size - cut, cut) == 0);
        slot->address = start + cut;
    }
    slot->size -= cut;
    history_add(event_for(slot, RESIZE, began_ns));
}
