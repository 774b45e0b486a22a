/* The heaps of <sumac/heaps.h> in C++17: an owner, a scope guard and a std::pmr resource. They need
 * only libsumac. When memory runs out, or a heap is at its limit, they throw std::bad_alloc, or
 * abort if exceptions are off. None of this exists with SUMAC_DISABLE.
 *
 *     sumac::Heap level("cave");
 *     {
 *         sumac::HeapScope scope(level);
 *         load_level();
 *     }
 */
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

/* Owns a heap, and destroys it with every block in it. The destructors of the objects in the heap
 * are not run. A Heap can be moved but not copied. Declare it before any container that uses it, so
 * that it is destroyed last. */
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

    /* The handle for the C functions. After a move it is NULL, which they take for the default
     * heap. */
    sumac_heap *get() const noexcept {
        return heap_;
    }

private:
    sumac_heap *heap_;
};

/* Calls sumac_set_heap, and restores the previous heap when the scope ends. HeapScope(nullptr) sets
 * the default heap, for something that must outlive the level. */
class HeapScope {
public:
    explicit HeapScope(sumac_heap *heap) noexcept : outer_(sumac_set_heap(heap)) {}
    explicit HeapScope(const Heap &heap) noexcept : HeapScope(heap.get()) {}
    explicit HeapScope(const Heap &&) = delete; /* a temporary would be destroyed while still set */
    ~HeapScope() {
        sumac_set_heap(outer_);
    }
    HeapScope(const HeapScope &) = delete;
    HeapScope &operator=(const HeapScope &) = delete;

private:
    sumac_heap *outer_;
};

#if __has_include(<memory_resource>)

/* A std::pmr resource that allocates from a heap. The heap must outlive it. Two resources never
 * compare equal, even over the same heap. */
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
