/* The heaps of <sumac/heaps.h> in C++17: an owner, a scope guard and a std::pmr resource. They need
 * only libsumac. When memory runs out, or a heap is at its limit, they throw std::bad_alloc, or
 * abort if exceptions are off. None of this exists with SUMAC_DISABLE. */
#ifndef SUMAC_HEAPS_HPP
#define SUMAC_HEAPS_HPP

#include <sumac/engine_base.hpp>
#include <sumac/heap.h>
#include <sumac/heaps.h>

#include <utility>

#if __has_include(<memory_resource>) /* libc++ has it from version 16 */
#include <memory_resource>
#endif

#ifndef SUMAC_DISABLE

namespace sumac {

/* Owns a heap, and destroys it with every block in it. No destructor of an object there is run. */
class Heap {
public:
    explicit Heap(const char *name) : heap_(sumac_heap_create(name)) {
        detail::require_memory(heap_ != nullptr);
    }
    Heap(Heap &&other) noexcept : heap_(std::exchange(other.heap_, nullptr)) {}
    Heap &operator=(Heap &&other) noexcept {
        sumac_heap_destroy(std::exchange(heap_, std::exchange(other.heap_, nullptr)));
        return *this;
    }
    ~Heap() {
        sumac_heap_destroy(heap_);
    }
    Heap(const Heap &) = delete;
    Heap &operator=(const Heap &) = delete;

    /* For the C functions. NULL, which they take for the default heap, once it is moved from. */
    sumac_heap *get() const noexcept {
        return heap_;
    }

private:
    sumac_heap *heap_;
};

/* Sends this thread's malloc and new to a heap while the object lives. nullptr is the default. */
class HeapScope {
public:
    explicit HeapScope(sumac_heap *heap) noexcept : outer_(sumac_set_heap(heap)) {}
    explicit HeapScope(const Heap &heap) noexcept : HeapScope(heap.get()) {}
    explicit HeapScope(const Heap &&) = delete; /* it would be destroyed while it is set */
    ~HeapScope() {
        sumac_set_heap(outer_);
    }
    HeapScope(const HeapScope &) = delete;
    HeapScope &operator=(const HeapScope &) = delete;

private:
    sumac_heap *outer_;
};

#if __has_include(<memory_resource>)

/* A std::pmr resource over a heap, which it does not own. It is equal only to itself. */
class HeapResource final : public std::pmr::memory_resource {
public:
    explicit HeapResource(sumac_heap *heap) noexcept : heap_(heap) {}
    explicit HeapResource(const Heap &heap) noexcept : heap_(heap.get()) {}
    explicit HeapResource(const Heap &&) = delete;

private:
    void *do_allocate(size_t size, size_t alignment) override {
        return detail::or_throw(sumac_heap_aligned_alloc(heap_, alignment, size));
    }
    void do_deallocate(void *block, size_t, size_t) override {
        sumac_free(block);
    }
    bool do_is_equal(const memory_resource &other) const noexcept override {
        return this == &other;
    }

    sumac_heap *heap_;
};

#endif

} // namespace sumac

#endif

#endif
