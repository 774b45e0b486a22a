/* The engine's allocators in C++17: scope guards, an STL allocator, std::pmr resources, and macros
 * that give a class its own new and delete. <sumac/router.h> has the rules for each kind of memory.
 * When memory runs out these throw std::bad_alloc, or abort if exceptions are off. sumac::TagScope
 * is in <sumac/track.h>, and heaps are in <sumac/heaps.hpp>. */
#ifndef SUMAC_MEMORY_HPP
#define SUMAC_MEMORY_HPP

#include <sumac/engine_base.hpp>
#include <sumac/router.h>
#include <sumac/scratch.h>
#include <sumac/track.h>

#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <type_traits>

#if __has_include(<memory_resource>) /* libc++ has it from version 16 */
#include <memory_resource>
#endif

namespace sumac {
namespace detail {

/* The bytes in `count` objects. On overflow it is SIZE_MAX, which no allocator can give. */
template <class T>
size_t array_size(size_t count) noexcept {
    return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
}

inline void *allocate(sumac_allocator *allocator, size_t size, size_t alignment) {
    return or_throw(alignment <= SUMAC_BLOCK_ALIGNMENT
                        ? sumac_block_alloc(allocator, size)
                        : sumac_block_alloc_aligned(allocator, size, alignment));
}

inline void deallocate(sumac_allocator *allocator, void *block, size_t size,
                       size_t alignment) noexcept {
    if (alignment <= SUMAC_BLOCK_ALIGNMENT)
        sumac_block_free(allocator, block, size);
    else
        sumac_block_free_aligned(allocator, block, size, alignment);
}

/* When the constructor of an over-aligned class throws, compilers call only an operator delete that
 * is given no size. So such an object's block remembers its size, and the word before the object
 * points to the start of the block. */
inline void *allocate_over_aligned(sumac_allocator *allocator, size_t size, size_t alignment) {
    if (size > SIZE_MAX - alignment) out_of_memory();
    char *start =
        static_cast<char *>(or_throw(sumac_allocator_malloc(allocator, size + alignment)));
    void *object = start + (alignment - reinterpret_cast<uintptr_t>(start) % alignment);
    static_cast<void **>(object)[-1] = start;
    return object;
}

inline void deallocate_over_aligned(sumac_allocator *allocator, void *object) noexcept {
    if (object) sumac_allocator_free(allocator, static_cast<void **>(object)[-1]);
}

} // namespace detail

/* Takes a stack mark, and releases it when the scope ends. That frees everything which the thread
 * put on its stack in the scope, without running destructors. */
class StackScope {
public:
    StackScope() noexcept : mark_(sumac_stack_mark()) {}
    ~StackScope() {
        sumac_stack_release(mark_);
    }
    StackScope(const StackScope &) = delete;
    StackScope &operator=(const StackScope &) = delete;

private:
    sumac_mark mark_;
};

/* Replaces one of the thread's allocators until the scope ends. The object converts to false if
 * sumac_router_set refused the replacement. */
class RouterScope {
public:
    RouterScope(sumac_slot slot, sumac_allocator *allocator) noexcept
        : slot_(slot), outer_(sumac_router_get(slot)), done_(sumac_router_set(slot, allocator)) {}
    ~RouterScope() {
        if (done_) sumac_router_set(slot_, outer_);
    }
    RouterScope(const RouterScope &) = delete;
    RouterScope &operator=(const RouterScope &) = delete;

    explicit operator bool() const noexcept {
        return done_;
    }

private:
    sumac_slot slot_;
    sumac_allocator *outer_;
    bool done_;
};

/* An allocator for the standard containers, over a slot or any sumac_allocator. The default is the
 * heap slot. A slot is looked up once, on the thread that constructs this object.
 *
 *     std::vector<Node, sumac::Allocator<Node>> open(SUMAC_SLOT_TEMP);
 */
template <class T>
class Allocator {
public:
    using value_type = T;
    using propagate_on_container_swap = std::true_type;

    Allocator() noexcept : Allocator(SUMAC_SLOT_HEAP) {}
    Allocator(sumac_slot slot) noexcept : allocator_(sumac_router_get(slot)) {}
    Allocator(sumac_allocator *allocator) noexcept : allocator_(allocator) {}
    template <class U>
    Allocator(const Allocator<U> &other) noexcept : allocator_(other.get()) {}

    T *allocate(size_t count) {
        return static_cast<T *>(
            detail::allocate(allocator_, detail::array_size<T>(count), alignof(T)));
    }
    void deallocate(T *block, size_t count) noexcept {
        detail::deallocate(allocator_, block, count * sizeof(T), alignof(T));
    }
    sumac_allocator *get() const noexcept {
        return allocator_;
    }

private:
    sumac_allocator *allocator_;
};

template <class T, class U>
bool operator==(const Allocator<T> &a, const Allocator<U> &b) noexcept {
    return a.get() == b.get();
}

template <class T, class U>
bool operator!=(const Allocator<T> &a, const Allocator<U> &b) noexcept {
    return a.get() != b.get();
}

#if __has_include(<memory_resource>)

/* A std::pmr resource over a slot or any sumac_allocator. A slot is looked up once, on the thread
 * that constructs the resource. Two resources never compare equal. */
class Resource final : public std::pmr::memory_resource {
public:
    explicit Resource(sumac_slot slot) noexcept : allocator_(sumac_router_get(slot)) {}
    explicit Resource(sumac_allocator *allocator) noexcept : allocator_(allocator) {}

private:
    void *do_allocate(size_t size, size_t alignment) override {
        return detail::allocate(allocator_, size, alignment);
    }
    void do_deallocate(void *block, size_t size, size_t alignment) override {
        detail::deallocate(allocator_, block, size, alignment);
    }
    bool do_is_equal(const memory_resource &other) const noexcept override {
        return this == &other;
    }

    sumac_allocator *allocator_;
};

namespace detail {

/* The resource behind frame_resource and frame_resource_for. */
class FramesResource final : public std::pmr::memory_resource {
public:
    unsigned frames = 1;

private:
    void *do_allocate(size_t size, size_t alignment) override {
        if (alignment > SUMAC_BLOCK_ALIGNMENT)
            return detail::allocate(sumac_frame_allocator_for(frames), size, alignment);
        return or_throw(frames == 1 ? sumac_frame_alloc(size)
                                    : sumac_frame_alloc_for(frames, size));
    }
    void do_deallocate(void *, size_t, size_t) override {}
    bool do_is_equal(const memory_resource &other) const noexcept override {
        return this == &other;
    }
};

struct FramesResources {
    FramesResources() noexcept {
        for (unsigned i = 0; i < SUMAC_MOST_FRAMES; i++) each[i].frames = i + 1;
    }
    FramesResource each[SUMAC_MOST_FRAMES];
};

inline std::pmr::memory_resource *frames_resource(unsigned frames) noexcept {
    alignas(FramesResources) static char storage[sizeof(FramesResources)];
    static auto *resources = new (storage) FramesResources;
    return &resources->each[frames - 1];
}

} // namespace detail

/* The std::pmr resource for sumac_frame_alloc. All threads may use it, and it is never destroyed. A
 * container must not be used after its memory's frame has ended. */
inline std::pmr::memory_resource *frame_resource() noexcept {
    return detail::frames_resource(1);
}

/* The std::pmr resource for sumac_frame_alloc_for. If `frames` is not from 1 to SUMAC_MOST_FRAMES,
 * this throws std::invalid_argument, or aborts if exceptions are off. */
inline std::pmr::memory_resource *frame_resource_for(unsigned frames) {
    if (sumac_frame_allocator_for(frames)) return detail::frames_resource(frames);
#ifdef __cpp_exceptions
    throw std::invalid_argument("sumac::frame_resource_for: not from 1 to SUMAC_MOST_FRAMES");
#else
    std::abort();
#endif
}

#endif

} // namespace sumac

/* Each of the next three macros goes in the public part of a class, and is followed by a semicolon.
 * Using the wrong one of the first two does not compile.
 *
 * This one makes the class's new and delete use a slot. The object has no header unless the class
 * is over-aligned. It must be deleted as its own type, while the slot has the same allocator. */
#define SUMAC_CLASS_ALLOCATOR(Class, slot)                                                         \
    SUMAC_DETAIL_CLASS(slot, !std::is_polymorphic_v<Class>,                                        \
                       "a class with virtual functions needs SUMAC_VIRTUAL_CLASS_ALLOCATOR")

/* SUMAC_CLASS_ALLOCATOR for a base class that has a virtual destructor. Derived classes inherit the
 * operators, and may be deleted through the base. */
#define SUMAC_VIRTUAL_CLASS_ALLOCATOR(Class, slot)                                                 \
    SUMAC_DETAIL_CLASS(slot, std::has_virtual_destructor_v<Class>,                                 \
                       "SUMAC_VIRTUAL_CLASS_ALLOCATOR needs a virtual destructor")

/* For a class that lives only in memory that something else owns. Only placement new compiles.
 * Delete has to compile, because a virtual destructor needs it, but calling it aborts. */
#define SUMAC_PLACEMENT_ONLY(Class)                                                                \
    SUMAC_DETAIL_PLACEMENT_ONLY(Class, new, delete)                                                \
    SUMAC_DETAIL_PLACEMENT_ONLY(Class, new[], delete[])                                            \
    static_assert(true)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators' names */
#define SUMAC_DETAIL_CLASS(slot, condition, message)                                               \
    SUMAC_DETAIL_OPERATORS(slot, condition, message, new, delete)                                  \
    SUMAC_DETAIL_OPERATORS(slot, condition, message, new[], delete[])                              \
    static_assert(true)

#define SUMAC_DETAIL_OPERATORS(slot, condition, message, New, Delete)                              \
    static void *operator New(std::size_t sumac_size) {                                            \
        static_assert(condition, message);                                                         \
        return sumac::detail::allocate(sumac_router_get(slot), sumac_size, 1);                     \
    }                                                                                              \
    static void *operator New(std::size_t sumac_size, std::align_val_t sumac_align) {              \
        return sumac::detail::allocate_over_aligned(sumac_router_get(slot), sumac_size,            \
                                                    static_cast<std::size_t>(sumac_align));        \
    }                                                                                              \
    static void operator Delete(void *sumac_object, std::size_t sumac_size) noexcept {             \
        sumac::detail::deallocate(sumac_router_get(slot), sumac_object, sumac_size, 1);            \
    }                                                                                              \
    static void operator Delete(void *sumac_object, std::align_val_t) noexcept {                   \
        sumac::detail::deallocate_over_aligned(sumac_router_get(slot), sumac_object);              \
    }                                                                                              \
    SUMAC_DETAIL_PLACEMENT(New, Delete)

#define SUMAC_DETAIL_PLACEMENT_ONLY(Class, New, Delete)                                            \
    static void *operator New(std::size_t) = delete;                                               \
    static void operator Delete(void *) noexcept {                                                 \
        std::fputs("sumac: " #Class " is placement-only; call its destructor, not delete\n",       \
                   stderr);                                                                        \
        std::abort();                                                                              \
    }                                                                                              \
    SUMAC_DETAIL_PLACEMENT(New, Delete)

#define SUMAC_DETAIL_PLACEMENT(New, Delete)                                                        \
    static void *operator New(std::size_t, void *sumac_place) noexcept {                           \
        return sumac_place;                                                                        \
    }                                                                                              \
    static void operator Delete(void *, void *) noexcept {}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
