// A game that replaces only the plain and aligned operators. The standard has every other form
// call those, and must, because its blocks have a header and cannot be given to free.
#include "case.h"

#include <link.h>
#include <new>
#include <semaphore.h>

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"

namespace {

constexpr size_t header = 64;
volatile int calls;

void *make(size_t size) {
    calls = calls + 1;
    char *start = static_cast<char *>(size < MB ? aligned_alloc(header, header + size) : nullptr);
    if (!start) throw std::bad_alloc();
    return start + header;
}

void drop(void *block) {
    calls = calls + 1;
    if (block) free(static_cast<char *>(block) - header);
}

} // namespace

__attribute__((noinline)) void *operator new(size_t size) {
    return make(size);
}

__attribute__((noinline)) void *operator new(size_t size, std::align_val_t) {
    return make(size);
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    drop(block);
}

__attribute__((noinline)) void operator delete(void *block, std::align_val_t) noexcept {
    drop(block);
}

#define FORWARDS(call) (calls = 0, call, CHECK(calls == 1, "%s bypassed the game's own", #call))

CASE(other_forms_call_the_games_own_operators) {
    using std::nothrow;
    const std::align_val_t aligned{header};
    void *volatile block;
    FORWARDS(block = operator new(40));
    FORWARDS(operator delete(block, 40));
    FORWARDS(block = operator new[](40));
    FORWARDS(operator delete[](block));
    FORWARDS(block = operator new[](40));
    FORWARDS(operator delete[](block, 40));
    FORWARDS(block = operator new(40, nothrow));
    FORWARDS(operator delete(block, nothrow));
    FORWARDS(block = operator new[](40, nothrow));
    FORWARDS(operator delete[](block, nothrow));

    FORWARDS(block = operator new(40, aligned));
    FORWARDS(operator delete(block, 40, aligned));
    FORWARDS(block = operator new[](40, aligned));
    FORWARDS(operator delete[](block, aligned));
    FORWARDS(block = operator new[](40, aligned));
    FORWARDS(operator delete[](block, 40, aligned));
    FORWARDS(block = operator new(40, aligned, nothrow));
    FORWARDS(operator delete(block, aligned, nothrow));
    FORWARDS(block = operator new[](40, aligned, nothrow));
    FORWARDS(operator delete[](block, aligned, nothrow));
}

CASE(nothrow_forms_catch_what_the_games_own_operators_throw) {
    MUST(!operator new(MB, std::nothrow) && !operator new[](MB, std::nothrow));
    MUST(!operator new (MB, std::align_val_t{header}, std::nothrow));
}

// As a profiler or an unwinder does.
CASE(nothrow_new_does_not_wait_for_a_thread_in_the_loader) {
    static sem_t inside, may_leave;
    auto allocate = [] {
        int *volatile block = new (std::nothrow) int;
        delete block;
    };
    auto wait_in_loader = [](void *) -> void * {
        dl_iterate_phdr([](dl_phdr_info *, size_t,
                           void *) { return sem_post(&inside) | sem_wait(&may_leave) | 1; },
                        nullptr);
        return nullptr;
    };
    alarm(30);
    for (int turn = 0; turn < 2; turn++) { // the first finds the modules of the stack
        pthread_t thread = turn ? start_thread(wait_in_loader, nullptr) : pthread_t{};
        if (turn) sem_wait(&inside);
        allocate();
        if (turn) sem_post(&may_leave), pthread_join(thread, nullptr);
    }
}
