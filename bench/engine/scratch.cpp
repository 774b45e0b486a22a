/* Times the engine's scratch memory beside std::pmr::monotonic_buffer_resource and malloc.
 *
 *     LD_PRELOAD=libjemalloc.so.2 build/bench/engine/scratch
 *
 * Every contender makes and gives back the same blocks, a frame at a time, and writes to each.
 * They take turns within a round, and a ratio compares times from one round.
 *
 * In "burst" all blocks live until the frame ends, and in "scopes" they are freed SCOPE_BLOCKS at a
 * time. The monotonic resource is at its best: inlined, and over a buffer that never runs out. The
 * program fails if stack or frame memory misses FASTER_THAN_MONOTONIC or FASTER_THAN_JEMALLOC. */
#include "timing.h"

#include <sumac/memory.hpp>

#include <cstring>
#include <dlfcn.h>

namespace {

constexpr int ROUNDS = 101;
constexpr int FRAMES = 100; /* in a turn */
constexpr int BLOCKS = 4000;
constexpr int SCOPE_BLOCKS = 4;
constexpr size_t LARGEST_BLOCK = 1024;
constexpr double FASTER_THAN_MONOTONIC = 1;
constexpr double FASTER_THAN_JEMALLOC = 3;

size_t sizes[BLOCKS];
void *blocks[BLOCKS];

/* As in games: 70% of at most 64 bytes, and 95% of at most 256. */
void choose_sizes() {
    uint64_t seed = 1;
    for (size_t &size : sizes) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        uint64_t percent = (seed >> 16) % 100;
        size = 1 + (seed >> 33) % (percent < 60 ? 64 : percent < 93 ? 256 : LARGEST_BLOCK);
    }
}

/* Keeps the compiler from dropping the block, or holding an allocator's state in registers. */
void *use(void *block) {
    *static_cast<char *>(block) = 1;
    asm volatile("" : : "r"(block) : "memory");
    return block;
}

/* If a contender's end_frame releases everything, the burst does not free its blocks singly. */
struct Stack {
    static constexpr bool releases_all = true;
    sumac_mark mark = sumac_stack_mark();
    void *alloc(size_t size) {
        return sumac_stack_alloc(size);
    }
    void free(void *block, size_t size) {
        sumac_stack_free(block, size);
    }
    void end_frame() {
        sumac_stack_release(mark);
    }
};

struct Frame {
    static constexpr bool releases_all = true;
    void *alloc(size_t size) {
        return sumac_frame_alloc(size);
    }
    void free(void *, size_t) {}
    void end_frame() {
        sumac_end_frame(0);
    }
};

template <sumac_slot slot>
struct Slot {
    static constexpr bool releases_all = false;
    sumac_allocator *allocator = sumac_router_get(slot);
    void *alloc(size_t size) {
        return sumac_block_alloc(allocator, size);
    }
    void free(void *block, size_t size) {
        sumac_block_free(allocator, block, size);
    }
    void end_frame() {}
};

/* At its best: inlined, with no virtual call, over a buffer that never runs out. */
struct Monotonic : private std::pmr::monotonic_buffer_resource {
    static constexpr bool releases_all = true;
    alignas(SUMAC_BLOCK_ALIGNMENT) static inline char buffer[BLOCKS * LARGEST_BLOCK];
    Monotonic() : monotonic_buffer_resource(buffer, sizeof buffer) {}
    void *alloc(size_t size) {
        return monotonic_buffer_resource::do_allocate(size, SUMAC_BLOCK_ALIGNMENT);
    }
    void free(void *, size_t) {}
    void end_frame() {
        release();
    }
};

struct Malloc {
    static constexpr bool releases_all = false;
    void *alloc(size_t size) {
        return std::malloc(size);
    }
    void free(void *block, size_t) {
        std::free(block);
    }
    void end_frame() {}
};

/* Every block lives until the frame ends, as draw commands do. */
struct Burst {
    template <class Contender>
    static void frame(Contender &contender) {
        for (int i = 0; i < BLOCKS; i++) blocks[i] = use(contender.alloc(sizes[i]));
        for (int i = BLOCKS; !Contender::releases_all && i--;) contender.free(blocks[i], sizes[i]);
    }
};

/* A function takes a few blocks and frees them before it returns. */
struct Scopes {
    template <class Contender>
    static void frame(Contender &contender) {
        for (int first = 0; first < BLOCKS; first += SCOPE_BLOCKS) {
            int end = first + SCOPE_BLOCKS;
            for (int i = first; i < end; i++) blocks[i] = use(contender.alloc(sizes[i]));
            for (int i = end; i-- > first;) contender.free(blocks[i], sizes[i]);
        }
    }
};

double cpu_ns() {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

/* Nanoseconds a block. The first frame only warms the caches. */
template <class Workload, class Contender>
[[gnu::noinline]] double take_turn() {
    Contender contender;
    asm volatile("" : : "r"(&contender));
    double start = 0;
    for (int frame = 0; frame <= FRAMES; frame++) {
        if (frame == 1) start = cpu_ns();
        Workload::frame(contender);
        contender.end_frame();
    }
    return (cpu_ns() - start) / (FRAMES * BLOCKS);
}

struct Entry {
    const char *name;
    double (*take_turn)();
    bool has_targets;
    double times[ROUNDS];
};

/* Prints how many times faster than the peer an entry is, and returns whether that is enough. */
bool compare(const Entry &entry, const Entry &peer, double target) {
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        ratios[round] = peer.times[round] / entry.times[round];
    double median = quantile(ratios, ROUNDS, 0.5);
    bool missed = entry.has_targets && median < target;
    std::printf("  %5.2fx (%5.2f-%5.2f) %-6s", median, quantile(ratios, ROUNDS, 0.25),
                quantile(ratios, ROUNDS, 0.75), missed ? "MISSED" : "");
    return !missed;
}

template <class Workload>
bool run_workload(const char *title) {
    Entry entries[] = {
        {"monotonic", take_turn<Workload, Monotonic>, false, {}},
        {"jemalloc", take_turn<Workload, Malloc>, false, {}},
        {"stack", take_turn<Workload, Stack>, true, {}},
        {"frame", take_turn<Workload, Frame>, true, {}},
        {"temp", take_turn<Workload, Slot<SUMAC_SLOT_TEMP>>, false, {}},
        {"heap", take_turn<Workload, Slot<SUMAC_SLOT_HEAP>>, false, {}},
    };
    for (int round = 0; round < ROUNDS; round++)
        for (Entry &entry : entries) entry.times[round] = entry.take_turn();

    std::printf("\n%-10s ns a block  %-27s  %s\n", title, "faster than monotonic",
                "faster than jemalloc");
    bool met = true;
    for (const Entry &entry : entries) {
        Entry sorted = entry; /* the ratios need the times in the order of their rounds */
        std::printf("%-10s %10.2f", entry.name, quantile(sorted.times, ROUNDS, 0.5));
        met &= compare(entry, entries[0], FASTER_THAN_MONOTONIC);
        met &= compare(entry, entries[1], FASTER_THAN_JEMALLOC);
        std::puts("");
    }
    return met;
}

bool malloc_is_jemalloc() {
    Dl_info library;
    return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &library) &&
           std::strstr(library.dli_fname, "jemalloc");
}

} // namespace

int main() {
    if (!malloc_is_jemalloc() || sumac_is_tracking()) {
        std::fputs("scratch: run it with LD_PRELOAD=libjemalloc.so.2, and tracking off\n", stderr);
        return 2;
    }
    choose_sizes();
    std::printf("Medians of %d rounds, with quartiles. Targets for stack and frame: %gx and %gx.\n",
                ROUNDS, FASTER_THAN_MONOTONIC, FASTER_THAN_JEMALLOC);
    bool met = run_workload<Burst>("burst");
    met &= run_workload<Scopes>("scopes");
    return !met;
}
