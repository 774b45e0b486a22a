/* sumac::Ref against std::shared_ptr, taking turns, in a program that has started a thread. Both
 * allocate from Sumac's heap. */
#include "timing.h"

#include <memory>
#include <pthread.h>
#include <sumac/ref.hpp>

namespace {

constexpr int kRounds = 41;
constexpr int kOperations = 1 << 19;
constexpr int kObjects = 1024;

struct Payload {
    int value = 0;
};

struct Counted : sumac::RefCounted, Payload {};

struct WithSumac {
    using Pointer = sumac::Ref<Counted>;
    static Pointer make() {
        return sumac::make_ref<Counted>();
    }
};

struct WithShared {
    using Pointer = std::shared_ptr<Payload>;
    static Pointer make() {
        return std::make_shared<Payload>();
    }
};

void use(const void *object) {
    asm volatile("" : : "r"(object) : "memory");
}

template <class Kind>
void *copy_one(void *shared) {
    for (int i = 0; i < kOperations; i++)
        use(typename Kind::Pointer(*static_cast<typename Kind::Pointer *>(shared)).get());
    return nullptr;
}

template <class Kind>
void one_object() {
    auto object = Kind::make();
    copy_one<Kind>(&object);
}

template <class Kind>
void contended() {
    auto object = Kind::make();
    pthread_t rival;
    require(!pthread_create(&rival, nullptr, copy_one<Kind>, &object), "no thread");
    copy_one<Kind>(&object);
    pthread_join(rival, nullptr);
}

template <class Kind>
void assigned() {
    typename Kind::Pointer objects[kObjects], holders[kObjects];
    for (auto &object : objects) object = Kind::make();
    for (unsigned i = 0; i < kOperations; i++)
        holders[i % kObjects] = objects[(i * 2654435761u >> 16) % kObjects];
    use(holders);
}

template <class Kind>
void created() {
    for (int i = 0; i < kOperations; i++) use(Kind::make().get());
}

double time_of(void (*work)()) {
    double start = now_ns();
    work();
    return (now_ns() - start) / kOperations;
}

void compare(const char *name, void (*ours)(), void (*theirs)()) {
    double sumac[kRounds], shared[kRounds], ratios[kRounds];
    for (int round = 0; round < kRounds; round++) {
        if (round % 2) sumac[round] = time_of(ours);
        shared[round] = time_of(theirs);
        if (round % 2 == 0) sumac[round] = time_of(ours);
        ratios[round] = sumac[round] / shared[round];
    }
    printf("%-32s %8.2f %13.2f", name, quantile(sumac, kRounds, 0.5),
           quantile(shared, kRounds, 0.5));
    print_ratio(ratios, kRounds);
    putchar('\n');
}

} // namespace

int main() {
    contended<WithShared>(); /* libstdc++ uses no atomics until a thread has started */
    printf("%-32s %8s %13s  ratio (quartiles)\n", "", "Sumac ns", "shared_ptr ns");
    compare("retain and release one object", one_object<WithSumac>, one_object<WithShared>);
    compare("assign among 1024 objects", assigned<WithSumac>, assigned<WithShared>);
    compare("two threads on one object", contended<WithSumac>, contended<WithShared>);
    compare("create and destroy", created<WithSumac>, created<WithShared>);
}
