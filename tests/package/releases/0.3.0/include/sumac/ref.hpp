/* Counted references in C++17. <sumac/ref.h> has the rules, and the mistakes that are caught. As
 * with std::shared_ptr, threads may share an object, but must not share a Ref or WeakRef that any
 * of them changes. When memory runs out these throw std::bad_alloc, or abort if exceptions are off.
 *
 *     struct Sound : sumac::RefCounted { ... };
 *     sumac::Ref<Sound> music = sumac::make_ref<Sound>("music");
 *     sumac::WeakRef<Sound> last_played = music;
 */
#ifndef SUMAC_REF_HPP
#define SUMAC_REF_HPP

#include <sumac/engine_base.hpp>
#include <sumac/ref.h>

#include <cstddef>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

namespace sumac {

/* A base class whose objects start with a count of 1, and delete themselves when it reaches 0. A
 * copy has its own count. The methods are sumac_retain, sumac_release, sumac_autorelease and
 * sumac_ref_count. */
class RefCounted : public sumac_ref {
public:
    void retain() const noexcept {
        sumac_retain(const_cast<RefCounted *>(this));
    }
    void release() const noexcept {
        sumac_drop(this);
    }
    bool autorelease() const noexcept {
        return sumac_autorelease(const_cast<RefCounted *>(this));
    }
    size_t ref_count() const noexcept {
        return sumac_ref_count(this);
    }

protected:
    RefCounted() noexcept {
        if (__builtin_expect(__atomic_load_n(&sumac_refs_are_unchecked, __ATOMIC_RELAXED), 1))
            static_cast<sumac_ref &>(*this) = {1, sumac_delete, nullptr};
        else
            sumac_ref_init(this, sumac_delete);
    }
    RefCounted(const RefCounted &) noexcept : RefCounted() {}
    RefCounted &operator=(const RefCounted &) noexcept {
        return *this;
    }
    /* The count is still above 0 if a constructor threw, or if the object was never on the heap. */
    virtual ~RefCounted() {
        if (__atomic_load_n(&sumac_count, __ATOMIC_RELAXED) > 0) sumac_ref_discard(this);
    }

private:
    template <class T>
    friend class Ref;

    static void sumac_delete(sumac_ref *ref) {
        delete static_cast<RefCounted *>(ref);
    }

    /* This is sumac_release, with the common case of destruction inlined. A sole owner needs no
     * atomic decrement, since without a weak reference no other thread can reach the object. */
    [[gnu::always_inline]] static void sumac_drop(const RefCounted *object) noexcept {
        auto *self = const_cast<RefCounted *>(object);
#ifdef __clang_analyzer__ /* It cannot follow a count, and would take any release for the last. */
        return sumac_release(self);
#endif
        if (__builtin_expect(__atomic_load_n(&sumac_refs_are_checked, __ATOMIC_RELAXED), 0))
            return sumac_release(self);
        if (__atomic_load_n(&self->sumac_count, __ATOMIC_ACQUIRE) != 1 || self->sumac_link ||
            self->sumac_destroy != sumac_delete ||
            sumac_destructors.depth >= SUMAC_DEEPEST_DESTRUCTOR) {
            if (__atomic_sub_fetch(&self->sumac_count, 1, __ATOMIC_ACQ_REL) == 0)
                sumac_ref_die(self);
            return;
        }
        self->sumac_count = SUMAC_DEAD_COUNT;
        sumac_destructors.depth++;
        delete self;
        if (__builtin_expect(sumac_destructors.postponed != nullptr, 0)) sumac_ref_run_postponed();
        sumac_destructors.depth--;
    }
};

namespace detail {

inline sumac_ref *ref_of(const sumac_ref *object) noexcept {
    return const_cast<sumac_ref *>(object);
}

template <class From, class To>
using IfConvertible = std::enable_if_t<std::is_convertible_v<From *, To *>>;

} // namespace detail

/* A smart pointer that owns one count of a T, or is null. T derives from RefCounted or
 * sumac_ref. */
template <class T>
class Ref {
public:
    Ref() noexcept = default;
    Ref(std::nullptr_t) noexcept {}
    /* Retains `object`. A new object already has a count, so use adopt or make_ref for that. */
    explicit Ref(T *object) noexcept : object_(object) {
        sumac_retain(detail::ref_of(object));
    }
    Ref(const Ref &other) noexcept : Ref(other.object_) {}
    Ref(Ref &&other) noexcept : object_(other.detach()) {}
    template <class U, class = detail::IfConvertible<U, T>>
    Ref(Ref<U> other) noexcept : object_(other.detach()) {}
    ~Ref() {
        if constexpr (std::is_convertible_v<T *, const RefCounted *>) {
            if (object_) RefCounted::sumac_drop(object_);
        } else {
            sumac_release(detail::ref_of(object_));
        }
    }
    Ref &operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }

    /* Takes over one of the caller's counts, without retaining. */
    static Ref adopt(T *object) noexcept {
        Ref ref;
        ref.object_ = object;
        return ref;
    }

    /* Hands this Ref's count to the caller, and leaves the Ref null. */
    [[nodiscard]] T *detach() noexcept {
        return std::exchange(object_, nullptr);
    }

    void reset() noexcept {
        *this = nullptr;
    }
    T *get() const noexcept {
        return object_;
    }
    T *operator->() const noexcept {
        return object_;
    }
    T &operator*() const noexcept {
        return *object_;
    }
    explicit operator bool() const noexcept {
        return object_ != nullptr;
    }
    template <class U>
    bool operator==(const Ref<U> &other) const noexcept {
        return object_ == other.get();
    }
    template <class U>
    bool operator!=(const Ref<U> &other) const noexcept {
        return object_ != other.get();
    }
    bool operator==(std::nullptr_t) const noexcept {
        return !object_;
    }
    bool operator!=(std::nullptr_t) const noexcept {
        return object_;
    }
    friend bool operator<(const Ref &a, const Ref &b) noexcept {
        return reinterpret_cast<uintptr_t>(a.object_) < reinterpret_cast<uintptr_t>(b.object_);
    }

private:
    T *object_ = nullptr;
};

/* Creates a T with `new`, and returns its only owner. The object is in the heap that the thread has
 * set. Before destroying that heap, release the object and let the pools drain. */
template <class T, class... Arguments>
[[gnu::always_inline]] inline Ref<T> make_ref(Arguments &&...arguments) {
    return Ref<T>::adopt(new T(std::forward<Arguments>(arguments)...));
}

/* Creates a T that lives until the thread's innermost pool is drained, unless it is retained. */
template <class T, class... Arguments>
T *make_autoreleased(Arguments &&...arguments) {
    Ref<T> object = make_ref<T>(std::forward<Arguments>(arguments)...);
    detail::require_memory(sumac_autorelease(object.get()));
    return object.detach();
}

/* A reference that does not keep its object alive. */
template <class T>
class WeakRef {
public:
    WeakRef() noexcept = default;
    explicit WeakRef(T *object) : weak_(sumac_weak_create(detail::ref_of(object))) {
        detail::require_memory(weak_ || !object);
    }
    template <class U, class = detail::IfConvertible<U, T>>
    WeakRef(const Ref<U> &object) : WeakRef(object.get()) {}
    WeakRef(const WeakRef &other) noexcept : weak_(sumac_weak_copy(other.weak_)) {}
    WeakRef(WeakRef &&other) noexcept : weak_(std::exchange(other.weak_, nullptr)) {}
    ~WeakRef() {
        sumac_weak_free(weak_);
    }
    WeakRef &operator=(WeakRef other) noexcept {
        std::swap(weak_, other.weak_);
        return *this;
    }

    /* Returns an owner of the object, or null once the object has died. */
    Ref<T> lock() const noexcept {
        return Ref<T>::adopt(static_cast<T *>(sumac_weak_lock(weak_)));
    }

private:
    sumac_weak *weak_ = nullptr;
};

/* Opens an autorelease pool, and drains it when the scope ends. */
class PoolScope {
public:
    PoolScope() noexcept : pool_(sumac_pool_push()) {}
    ~PoolScope() {
        sumac_pool_pop(pool_);
    }
    PoolScope(const PoolScope &) = delete;
    PoolScope &operator=(const PoolScope &) = delete;

private:
    sumac_pool pool_;
};

} // namespace sumac

#endif
