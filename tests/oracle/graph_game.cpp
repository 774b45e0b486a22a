// Builds the graph of blocks that test_retained.py describes on standard input, answers with each
// block's address and size, and then waits. It leaves no stray copy of an address anywhere.
//
//   block CLASS SIZE HEAP TAG           CLASS is -1 for a block with no vtable
//   point HOLDER SLOT TARGET WITHIN     a holder below 0 is the root number -1 - HOLDER
//   end
#include <sumac/heaps.h>
#include <sumac/track.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <utility>

enum { CLASSES = 40, SLOTS = 6, THREADS = 2, MOST_BLOCKS = 1000, STACK_BYTES = 1 << 20 };

// Slots are two words apart, so that no pointers look like a standard container's.
using Slots = volatile uintptr_t[2 * SLOTS];

Slots g_0, g_1, g_2, g_3, g_4, g_5;
thread_local Slots t_slots;

template <int N>
struct Thing {
    virtual void touch() {}
};

namespace {

volatile uintptr_t *roots[6 + 2 * THREADS] = {g_0, g_1, g_2, g_3, g_4, g_5};
uintptr_t hidden[MOST_BLOCKS]; // each address, inverted
pthread_barrier_t started;

template <int... N>
auto makers(std::integer_sequence<int, N...>) {
    return std::array<void (*)(void *), CLASSES>{[](void *at) { new (at) Thing<N>; }...};
}

void *wait_for_ever(void *place) {
    Slots on_stack = {};
    static_cast<volatile uintptr_t **>(place)[0] = t_slots;
    static_cast<volatile uintptr_t **>(place)[1] = on_stack;
    printf("%d\n", gettid());
    pthread_barrier_wait(&started);
    for (;;) sleep(1000);
}

void *make_block(int type, size_t size, int heap, int tag) {
    static sumac_heap *const heaps[] = {nullptr, sumac_heap_create("cave")};
    static const sumac_tag tags[] = {SUMAC_NO_TAG, sumac_tag_named("art")};
    sumac_set_heap(heaps[heap]);
    sumac_set_tag(tags[tag]);
    void *block = malloc(size);
    sumac_set_tag(SUMAC_NO_TAG);
    sumac_set_heap(nullptr);
    memset(block, 0, malloc_usable_size(block));
    if (type >= 0) makers(std::make_integer_sequence<int, CLASSES>())[type](block);
    printf("%zu %zu\n", reinterpret_cast<size_t>(block), malloc_usable_size(block));
    return block;
}

void *build(void *) {
    char line[100];
    for (long count = 0; fgets(line, sizeof line, stdin) && line[0] != 'e';) {
        long words[4];
        char *at = line + strlen("block");
        for (long &word : words) word = strtol(at, &at, 10);
        if (line[0] == 'b') {
            void *block = make_block(words[0], words[1], words[2], words[3]);
            hidden[count++] = ~reinterpret_cast<uintptr_t>(block);
            continue;
        }
        volatile uintptr_t *slots =
            words[0] < 0 ? roots[-1 - words[0]] : reinterpret_cast<uintptr_t *>(~hidden[words[0]]);
        slots[2 * words[1] + 1] = ~hidden[words[2]] + words[3];
    }
    return nullptr;
}

} // namespace

int main() {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t thread;
    pthread_barrier_init(&started, nullptr, 2);
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&thread, nullptr, wait_for_ever, &roots[6 + 2 * i]);
        pthread_barrier_wait(&started);
    }
    // The builder's stack and registers go when it ends.
    void *stack =
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    pthread_create(&thread, &attributes, build, nullptr);
    pthread_join(thread, nullptr);
    munmap(stack, STACK_BYTES);
    puts("built");
    fflush(stdout);
    return getchar() == EOF ? 0 : 1;
}
