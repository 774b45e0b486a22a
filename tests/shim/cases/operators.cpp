// The twenty operators, and the C++ runtime's own use of the heap.
#include "failing_new.hpp"

#include <dlfcn.h>
#include <initializer_list>
#include <sys/resource.h>

extern "C" void __register_frame(void *table);
extern "C" void __deregister_frame(void *table);

namespace {

using std::align_val_t;
using std::nothrow;

struct Pair {
    const char *name;
    bool aligned;
    void *(*make)(size_t size, align_val_t alignment);
    void (*drop)(void *block, size_t size, align_val_t alignment);
};

#define PAIR(aligned, making, dropping)                                                            \
    {                                                                                              \
#dropping, aligned,                                                                        \
            [](size_t n, [[maybe_unused]] align_val_t                                              \
                             a) { return making; },                                                \
                                                 [](void *p, [[maybe_unused]] size_t n,            \
                                                    [[maybe_unused]] align_val_t a) { dropping; }  \
    }

const Pair pairs[] = {
    PAIR(false, operator new(n), operator delete(p)),
    PAIR(false, operator new(n), operator delete(p, n)),
    PAIR(false, operator new(n, nothrow), operator delete(p, nothrow)),
    PAIR(false, operator new[](n), operator delete[](p)),
    PAIR(false, operator new[](n), operator delete[](p, n)),
    PAIR(false, operator new[](n, nothrow), operator delete[](p, nothrow)),
    PAIR(true, operator new(n, a), operator delete(p, a)),
    PAIR(true, operator new(n, a), operator delete(p, n, a)),
    PAIR(true, operator new(n, a, nothrow), operator delete(p, a, nothrow)),
    PAIR(true, operator new[](n, a), operator delete[](p, a)),
    PAIR(true, operator new[](n, a), operator delete[](p, n, a)),
    PAIR(true, operator new[](n, a, nothrow), operator delete[](p, a, nothrow)),
};

void use_pair(const Pair &pair, size_t size, size_t alignment) {
    void *blocks[8];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = pair.make(size, align_val_t{alignment});
        CHECK(blocks[i] && (uintptr_t)blocks[i] % (pair.aligned ? alignment : 16) == 0,
              "%s: %zu bytes aligned to %zu are at %p", pair.name, size, alignment, blocks[i]);
        memset(blocks[i], (int)i, size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK(holds(blocks[i], size, (int)i), "%s: blocks of %zu bytes overlap", pair.name, size);
        pair.drop(blocks[i], size, align_val_t{alignment});
    }
    pair.drop(nullptr, size, align_val_t{alignment});
}

struct Allocates {
    ~Allocates() {
        exercise_heap();
    }
};

__attribute__((noinline)) void throw_from(int depth) {
    Allocates on_the_way_out;
    if (depth > 0) throw_from(depth - 1);
    if (depth == 0) throw OwnError();
}

bool throw_and_catch() {
    try {
        throw_from(20);
    } catch (const OwnError &) {
        return true;
    }
    return false;
}

void *emergency_reserve;

} // namespace

CASE(every_form_of_new_pairs_with_its_delete) {
    for (const Pair &pair : pairs)
        for (size_t size : {0, 1, 8, 24, 100, 1000, 5000, 70000})
            for (size_t alignment : {8, 32, 64, 4096, 65536}) use_pair(pair, size, alignment);
}

// Undefined, but shipped games do it by deleting through a base with no virtual destructor.
CASE(a_wrong_size_given_to_delete_does_no_harm) {
    void *blocks[64];
    for (size_t size : {16, 400, 16, 100000, 400}) {
        for (size_t claimed : {16, 400, 100000}) {
            for (void *&block : blocks) block = operator new(size);
            for (void *block : blocks) MUST(malloc_usable_size(block) >= size);
            for (void *block : blocks) operator delete(block, claimed);
        }
    }
}

// This is undefined too, and just as common in shipped games.
CASE(blocks_freed_by_the_wrong_family_do_no_harm) {
    for (size_t size : {16, 400, 100000}) {
        void *volatile blocks[] = {operator new(size), operator new[](size), malloc(size)};
        // NOLINTBEGIN(clang-analyzer-unix.MismatchedDeallocator)
        free(blocks[0]);
        operator delete(blocks[1]);
        operator delete[](blocks[2]);
        // NOLINTEND(clang-analyzer-unix.MismatchedDeallocator)
        exercise_heap();
    }
}

CASE(new_fails_properly) {
    check_failing_new();
}

CASE(new_succeeds_once_its_handler_has_made_room) {
    const rlimit limit = {256 * MB, 256 * MB};
    MUST(setrlimit(RLIMIT_AS, &limit) == 0);
    for (const Pair &pair : pairs) {
        emergency_reserve = malloc(140 * MB);
        MUST(emergency_reserve);
        std::set_new_handler([] {
            free(emergency_reserve);
            std::set_new_handler(nullptr);
        });
        void *block = pair.make(140 * MB, align_val_t{64});
        CHECK(block && !std::get_new_handler(), "%s: the handler was not run", pair.name);
        pair.drop(block, 140 * MB, align_val_t{64});
    }
}

CASE(objects_cross_to_and_from_a_deepbind_plugin) {
    void *plugin = load_plugin("plugin-cxx", RTLD_DEEPBIND);
    auto make = reinterpret_cast<void *(*)(size_t)>(symbol_of(plugin, "plugin_new"));
    auto drop = reinterpret_cast<void (*)(void *)>(symbol_of(plugin, "plugin_delete"));
    for (size_t size : {16, 400, 100000}) {
        void *theirs = make(size);
        MUST(holds(theirs, size, 'p'));
        operator delete(theirs, size);
        drop(operator new(size));
    }
}

CASE(destructors_allocate_while_an_exception_passes) {
    MUST(throw_and_catch());
}

CASE(destructors_of_thread_locals_allocate) {
    auto use_a_thread_local = [](void *) -> void * {
        static thread_local Allocates local;
        return &local;
    };
    for (int i = 0; i < 10; i++) run_in_thread(use_a_thread_local, nullptr);
    use_a_thread_local(nullptr);
}

// A JIT registers unwind tables. The next throw makes libgcc allocate with its lock held.
CASE(the_unwinder_allocates_for_a_jits_tables) {
    static struct {
        uint32_t cie_length, cie_id;
        uint8_t version, augmentation, code_alignment, data_alignment, return_register, padding[3];
        uint32_t fde_length, distance_to_cie;
        uintptr_t code_start, code_length;
        uint32_t terminator;
    } table = {12, 0, 1, 0, 1, 0x78, 16, {}, 4 + 2 * sizeof(uintptr_t), 20, 0x1000, 16, 0};
    __register_frame(&table);
    MUST(throw_and_catch());
    __deregister_frame(&table);
}
