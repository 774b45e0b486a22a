/* A correct game that uses the engine from several threads. Under AddressSanitizer it also checks,
 * after random calls, that each scratch block is open to its last byte and closed after it. */
#include "../kit/random.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/gc.h>
#include <sumac/heap.h>
#include <sumac/ref.h>
#include <sumac/router.h>
#include <sumac/scratch.h>

__attribute__((weak)) int __asan_address_is_poisoned(const volatile void *address);

enum { BUFFERS = 12, STEPS = 300 };

#define REQUIRE(condition) ((condition) ? (void)0 : (void)(puts(#condition), exit(1)))

static void check(const sumac_buffer *buffer, char fill) {
    const char *bytes = buffer->data;
    REQUIRE(bytes[0] == fill && !memcmp(bytes, bytes + 1, buffer->capacity - 1));
    REQUIRE(!__asan_address_is_poisoned || __asan_address_is_poisoned(bytes + buffer->capacity));
}

/* Half of the sizes leave no padding, and some outgrow a chunk. */
static size_t some_size(uint64_t *seed) {
    size_t size = 1 + random_below(seed, random_below(seed, 40) ? 4 : 1500);
    return random_below(seed, 2) ? size * 256 : size * 255;
}

static void churn(sumac_allocator *allocator, bool in_order, uint64_t seed) {
    sumac_buffer buffers[BUFFERS] = {0};
    size_t count = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t choice = random_below(&seed, 5), at = count;
        if (count == BUFFERS || (count && choice > 1))
            at = in_order ? count - 1 : random_below(&seed, count);
        if (at < count && choice == 4) {
            check(&buffers[at], *(char *)buffers[at].data);
            sumac_buffer_free(allocator, &buffers[at]);
            buffers[at] = buffers[--count];
            buffers[count] = (sumac_buffer){0};
            continue;
        }
        REQUIRE(sumac_buffer_resize(allocator, &buffers[at], some_size(&seed)));
        memset(buffers[at].data, step, buffers[at].capacity);
        count += at == count;
        check(&buffers[at], (char)step);
    }
    while (count--) {
        check(&buffers[count], *(char *)buffers[count].data);
        sumac_buffer_free(allocator, &buffers[count]);
    }
}

static void destroy(sumac_ref *ref) {
    sumac_free(ref);
}

static void *work(void *ref) {
    churn(sumac_router_get(SUMAC_SLOT_STACK), true, 1);
    churn(sumac_router_get(SUMAC_SLOT_TEMP), false, 2);
    churn(sumac_router_get(SUMAC_SLOT_SOLVER), false, 3);
    churn(sumac_frame_allocator(), false, 4);
    sumac_weak_free(sumac_weak_create(ref));
    sumac_autorelease(ref);
    return NULL;
}

struct counted {
    sumac_ref ref;
    int value;
    sumac_weak *weak;
};

static void *write_and_let_go(void *argument) {
    struct counted *counted = argument;
    counted->weak = sumac_weak_create(&counted->ref);
    counted->value = 7;
    sumac_release(&counted->ref);
    return NULL;
}

/* Nothing but the engine's own atomics orders the two threads. */
static void share_through_a_weak_reference(void) {
    struct counted *counted = calloc(1, sizeof *counted);
    sumac_ref_init(&counted->ref, destroy);
    sumac_retain(&counted->ref);
    sumac_weak *weak = sumac_weak_create(&counted->ref);
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, write_and_let_go, counted));
    while (sumac_ref_count(&counted->ref) > 1) sched_yield();
    REQUIRE(sumac_weak_lock(weak) && counted->value == 7);
    sumac_weak_free(counted->weak);
    sumac_weak_free(weak);
    for (int i = 0; i < 2; i++) sumac_release(&counted->ref);
    pthread_join(thread, NULL);
}

struct node {
    struct node *next;
};

/* It keeps no pointer to its class or its objects. */
static void *collect(void *unused) {
    static const struct sumac_gc_field fields[] = {SUMAC_GC_REF(struct node, next), SUMAC_GC_END};
    struct sumac_gc_class_info info = {.size = sizeof(struct node), .fields = fields};
    struct sumac_gc_config config;
    sumac_gc_get_config(&config, sizeof config);
    config.free_in_background = true;
    REQUIRE(sumac_gc_set_config(&config, sizeof config));
    const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
    for (int i = 0; i < 100; i++) ((struct node *)sumac_gc_new(type))->next = sumac_gc_new(type);
    REQUIRE(sumac_gc_collect() == 200);
    sumac_gc_shutdown();
    return unused;
}

int main(void) {
    pthread_t threads[2];
    for (int frame = 0; frame < 2; frame++) {
        sumac_ref *ref = malloc(sizeof *ref);
        sumac_ref_init(ref, destroy);
        sumac_retain(ref);
        for (int i = 0; i < 2; i++) REQUIRE(!pthread_create(&threads[i], NULL, work, ref));
        for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
        sumac_end_frame(1000);
    }
    share_through_a_weak_reference();
    REQUIRE(!pthread_create(threads, NULL, collect, NULL) && !pthread_join(threads[0], NULL));
    return puts("played") < 0;
}
