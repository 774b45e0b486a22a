/* The collector in C++17, with typed objects, roots and weak handles. <sumac/gc.h> has the rules on
 * threads and on when a collection happens, and says what "Guarded" means. When memory runs out
 * these throw std::bad_alloc, or abort if exceptions are off.
 *
 *     struct Unit : sumac::GcObject {
 *         void trace(sumac::Tracer &trace) noexcept override { trace(target, followers); }
 *         Unit *target = nullptr;
 *         std::vector<Unit *> followers;
 *     };
 *     sumac::GcRoot<Unit> hero = sumac::gc_new<Unit>();
 */
#ifndef SUMAC_GC_HPP
#define SUMAC_GC_HPP

#include <sumac/engine_base.hpp>
#include <sumac/gc.h>

#include <cstring>
#include <iterator>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

namespace sumac {

class Tracer;

/* Every collected class has this as its first base class. Create objects with gc_new, and never
 * delete them.
 *
 * The destructor is the step finish_destroy, and runs on the collector's thread. It must not use
 * other objects, because those that died with this one may have been destroyed already. Work that
 * needs them belongs in begin_destroy. */
class GcObject {
public:
    GcObject(const GcObject &) noexcept {}
    GcObject &operator=(const GcObject &) noexcept {
        return *this;
    }

protected:
    GcObject() noexcept = default;
    virtual ~GcObject() = default;

    /* Override this to give the tracer every member that refers to an object, and call the base
     * class's trace too. It runs on any marking thread, and must do nothing else. */
    virtual void trace(Tracer &) noexcept {}

    /* These can be overridden too. They are the steps of the same names in sumac_gc_class_info. */
    virtual void begin_destroy() noexcept {}
    virtual bool is_ready() noexcept {
        return true;
    }

private:
    friend struct GcAccess;
    size_t roots_ = 0; /* the GcRoots that hold it */
};

/* The argument of GcObject::trace. Call it with any number of members. It takes pointers to
 * objects, structs that have a trace(Tracer &), and standard containers, pairs, optionals and
 * unique_ptrs of those. A pointer to an object that is pending kill becomes null, and an entry that
 * has such a pointer as its key is erased. */
class Tracer {
public:
    explicit Tracer(sumac_gc_tracer *tracer) noexcept : tracer_(tracer) {}

    template <class... Members>
    void operator()(Members &...members) noexcept {
        static_assert((refers<Members>() && ...),
                      "Tracer takes pointers to GcObjects, and structs and containers of them");
        static_assert(!(std::is_const_v<Members> || ...), "the collector must be able to clear it");
        (visit(members), ...);
    }

private:
    /* The type of the first overload that compiles says what kind of thing T is. */
    template <int rank>
    using Rank = std::integral_constant<int, rank>;
    enum { OTHER, OWNER, RANGE, PAIR, STRUCT };
    template <int rank>
    struct Try : std::conditional_t<rank == OTHER, std::false_type, Try<rank - 1>> {};
    template <class T>
    static auto kind(T &t, Try<STRUCT>)
        -> decltype(t.trace(std::declval<Tracer &>()), Rank<STRUCT>());
    template <class T>
    static auto kind(T &t, Try<PAIR>) -> decltype(void(t.first), void(t.second), Rank<PAIR>());
    template <class T>
    static auto kind(T &t, Try<RANGE>) -> decltype(void(std::begin(t)), Rank<RANGE>());
    template <class T>
    static auto kind(T &t, Try<OWNER>) -> decltype(void(*t), t.reset(), Rank<OWNER>());
    template <class T>
    static Rank<OTHER> kind(T &, Try<OTHER>);
    template <class T>
    static constexpr int kind_of = decltype(kind(std::declval<T &>(), Try<STRUCT>()))::value;

    template <class T, class = void>
    struct IsKeyed : std::false_type {};
    template <class T>
    struct IsKeyed<T, std::void_t<typename T::key_type>> : std::true_type {};

    /* Whether a T can hold a reference. For a pair, one half is enough. */
    template <class Qualified, class T = std::remove_cv_t<std::remove_reference_t<Qualified>>>
    static constexpr bool refers() {
        if constexpr (std::is_pointer_v<T>)
            return is_object<std::remove_pointer_t<T>>();
        else if constexpr (kind_of<T> == PAIR)
            return refers<decltype(T::first)>() || refers<decltype(T::second)>();
        else if constexpr (kind_of<T> == RANGE)
            return refers<decltype(*std::begin(std::declval<T &>()))>();
        else if constexpr (kind_of<T> == OWNER)
            return refers<decltype(*std::declval<T &>())>();
        else
            return kind_of<T> == STRUCT;
    }

    /* This does not compile for a class that is only declared, so a pointer to such a class is
     * never silently skipped. */
    template <class T>
    static constexpr bool is_object() {
        return std::is_base_of_v<GcObject, T>;
    }

    /* Returns false if `member` refers to an object that is pending kill but cannot be cleared,
     * because it is a key. The caller then erases the entry. */
    template <class T>
    bool visit(T &member) noexcept {
        if constexpr (!refers<T>()) {
            return true;
        } else if constexpr (std::is_pointer_v<T>) {
            const GcObject *object = member;
            if (!object || sumac_gc_trace(tracer_, const_cast<GcObject *>(object))) return true;
            if constexpr (!std::is_const_v<T>) member = nullptr;
            return !std::is_const_v<T>;
        } else if constexpr (kind_of<std::remove_const_t<T>> == STRUCT) {
            member.trace(*this);
        } else if constexpr (kind_of<T> == PAIR) {
            bool is_kept = visit(member.first);
            return is_kept && visit(member.second);
        } else if constexpr (kind_of<T> == OWNER) {
            return !member || visit(*member);
        } else if constexpr (IsKeyed<T>::value) {
            for (auto at = member.begin(); at != member.end();)
                at = visit(*at) ? std::next(at) : member.erase(at);
        } else {
            static_assert(!std::is_const_v<T>,
                          "a key may be a pointer or a pair, but no container");
            for (auto &element : member) visit(element);
        }
        return true;
    }

    sumac_gc_tracer *tracer_;
};

/* Not for direct use. */
struct GcAccess {
    /* An object whose constructor threw has no vtable. */
    static GcObject *built(void *memory) noexcept {
        void *vtable;
        std::memcpy(&vtable, memory, sizeof vtable);
        return vtable ? static_cast<GcObject *>(memory) : nullptr;
    }

    static const sumac_gc_class *define(std::string_view name, size_t size) {
        static constexpr sumac_gc_field fields[] = {{SUMAC_GC_KIND_CALLBACK, 0, "trace()", 0, 0, 0,
                                                     nullptr, nullptr,
                                                     [](void *memory, sumac_gc_tracer *marker) {
                                                         Tracer tracer(marker);
                                                         if (built(memory))
                                                             built(memory)->trace(tracer);
                                                     }},
                                                    SUMAC_GC_END};
        char text[128] = "";
        name.copy(text, sizeof text - 1);
        sumac_gc_class_info info = {};
        info.name = text;
        info.size = size;
        info.fields = fields;
        info.begin_destroy = [](void *memory) {
            if (built(memory)) built(memory)->begin_destroy();
        };
        info.is_ready = [](void *memory) { return !built(memory) || built(memory)->is_ready(); };
        info.finish_destroy = [](void *memory) {
            if (built(memory)) built(memory)->~GcObject();
        };
        const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
        detail::require_memory(type);
        return type;
    }

    struct Construction {
        void *memory; /* null once the constructor has succeeded */
        ~Construction() {
            if (!memory) return;
            std::memset(memory, 0, sizeof(GcObject));
            sumac_gc_destroy(memory);
        }
    };

    static void count_root(const GcObject *rooted, bool is_added) noexcept {
        static std::mutex mutex;
        auto *object = const_cast<GcObject *>(rooted);
        if (!object) return;
        std::lock_guard<std::mutex> lock(mutex);
        if (is_added && !object->roots_++) sumac_gc_add_root(object);
        if (!is_added && !--object->roots_) sumac_gc_remove_root(object);
    }
};

/* Guarded. Creates a T, which lives until a collection finds that no root leads to it. T may need
 * an alignment of at most 16. If its constructor throws, the collector frees the memory. */
template <class T, class... Arguments>
T *gc_new(Arguments &&...arguments) {
    static_assert(std::is_base_of_v<GcObject, T>, "a collected class derives from sumac::GcObject");
    static_assert(alignof(T) <= 16, "collected objects are aligned to 16 bytes");
    static const sumac_gc_class *const type = GcAccess::define(detail::type_name<T>(), sizeof(T));
    GcAccess::Construction construction{sumac_gc_new(type)};
    detail::require_memory(construction.memory);
    T *object = ::new (construction.memory) T(std::forward<Arguments>(arguments)...);
    if (std::exchange(construction.memory, nullptr) == static_cast<GcObject *>(object))
        return object;
    std::fprintf(stderr, "sumac: gc_new: make sumac::GcObject the first base class of %s\n",
                 std::string(detail::type_name<T>()).c_str());
    std::abort();
}

/* Guarded. As sumac_gc_destroy and sumac_gc_is_valid. */
inline void gc_destroy(GcObject *object) noexcept {
    sumac_gc_destroy(object);
}
inline bool gc_is_valid(const GcObject *object) noexcept {
    return sumac_gc_is_valid(object);
}

/* Guarded. A handle that does not keep its object alive. It reads as null once the object is not
 * valid. */
template <class T>
class GcWeak {
public:
    GcWeak() noexcept = default;
    GcWeak(T *object) noexcept : weak_(sumac_gc_weak_of(static_cast<const GcObject *>(object))) {}

    T *get() const noexcept {
        void *object = weak_.serial ? sumac_gc_weak_get(weak_) : nullptr;
        return static_cast<T *>(static_cast<GcObject *>(object));
    }
    T *operator->() const noexcept {
        return get();
    }
    T &operator*() const noexcept {
        return *get();
    }
    explicit operator bool() const noexcept {
        return get() != nullptr;
    }

private:
    sumac_gc_weak weak_ = {};
};

/* Guarded. A handle that keeps its object alive for as long as any GcRoot holds it. gc_destroy
 * still kills the object, and the handle then reads as null. Inside an object, use a traced pointer
 * instead, because a cycle through a GcRoot is never collected. */
template <class T>
class GcRoot : private GcWeak<T> {
public:
    GcRoot() noexcept = default;
    GcRoot(T *object) noexcept : GcWeak<T>(object) {
        GcAccess::count_root(get(), true);
    }
    GcRoot(const GcRoot &other) noexcept : GcRoot(other.get()) {}
    GcRoot(GcRoot &&other) noexcept : GcWeak<T>(std::exchange(other.weak(), {})) {}
    ~GcRoot() {
        GcAccess::count_root(get(), false);
    }
    GcRoot &operator=(GcRoot other) noexcept {
        std::swap(weak(), other.weak());
        return *this;
    }

    void reset() noexcept {
        *this = GcRoot();
    }
    using GcWeak<T>::get;
    using GcWeak<T>::operator->;
    using GcWeak<T>::operator*;
    using GcWeak<T>::operator bool;

private:
    GcWeak<T> &weak() noexcept {
        return *this;
    }
};

/* Calls sumac_gc_enter, and sumac_gc_leave when the scope ends. */
class GcGuard {
public:
    GcGuard() noexcept {
        sumac_gc_enter();
    }
    ~GcGuard() {
        sumac_gc_leave();
    }
    GcGuard(const GcGuard &) = delete;
    GcGuard &operator=(const GcGuard &) = delete;
};

} // namespace sumac

#endif
