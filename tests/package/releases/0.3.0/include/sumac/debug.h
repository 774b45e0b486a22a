/* Allocation macros that record their file and line as well as the stack. They are for builds
 * without debug information, whose dumps otherwise show only module+0xOFFSET.
 *
 *     char *name = SUMAC_STRDUP(path);             SUMAC_FREE(name);
 *     Mesh *mesh = SUMAC_NEW Mesh(vertices);       delete mesh;
 *     char *text = SUMAC_NEW char[256];            delete[] text;
 *     Actor *actor = SUMAC_AT(new Actor);          delete actor;
 *
 * The macros record only if SUMAC_DEBUG_GUARD is defined, and are otherwise the plain calls. Their
 * blocks are ordinary ones, and `new` itself is never redefined. */
#ifndef SUMAC_DEBUG_H
#define SUMAC_DEBUG_H

#include <sumac/extend.h>
#include <sumac/heap.h>

#ifndef SUMAC_DISABLE
SUMAC_BEGIN_C
/* These are the calls of <sumac/heap.h>, and strdup, with a file and line to record. The macros
 * below call them, and so may a game's own macros. `file` is copied, and may be NULL. It is
 * recorded only at the levels `leaks` and `full`. */
SUMAC_API void *sumac_malloc_at(size_t size, const char *file, uint32_t line)
    __attribute__((malloc, alloc_size(1)));
SUMAC_API void *sumac_calloc_at(size_t count, size_t size, const char *file, uint32_t line)
    __attribute__((malloc, alloc_size(1, 2)));
SUMAC_API void *sumac_realloc_at(void *block, size_t size, const char *file, uint32_t line)
    __attribute__((alloc_size(2)));
SUMAC_API void *sumac_aligned_alloc_at(size_t alignment, size_t size, const char *file,
                                       uint32_t line) __attribute__((malloc));
SUMAC_API char *sumac_strdup_at(const char *text, const char *file, uint32_t line)
    __attribute__((malloc));
SUMAC_API void sumac_free_at(void *block, const char *file, uint32_t line);
SUMAC_END_C
#endif

#if defined(SUMAC_DEBUG_GUARD) && !defined(SUMAC_DISABLE)

/* These take the arguments of malloc, calloc, realloc, memalign, strdup and free. */
#define SUMAC_MALLOC(size) sumac_malloc_at(size, __FILE__, __LINE__)
#define SUMAC_CALLOC(count, size) sumac_calloc_at(count, size, __FILE__, __LINE__)
#define SUMAC_REALLOC(block, size) sumac_realloc_at(block, size, __FILE__, __LINE__)
#define SUMAC_ALIGNED_ALLOC(alignment, size)                                                       \
    sumac_aligned_alloc_at(alignment, size, __FILE__, __LINE__)
#define SUMAC_STRDUP(text) sumac_strdup_at(text, __FILE__, __LINE__)
#define SUMAC_FREE(block) sumac_free_at(block, __FILE__, __LINE__)

/* Write this in place of `new`. A plain delete frees the object. */
#define SUMAC_NEW new (::sumac::Source{__FILE__, __LINE__})

/* Gives this line to everything that the expression allocates, including a constructor's blocks.
 * Use it for a class that has an operator new of its own, which hides the one behind SUMAC_NEW. */
#define SUMAC_AT(...) (::sumac::SourceScope(::sumac::Source{__FILE__, __LINE__}), __VA_ARGS__)

#else

#define SUMAC_MALLOC(size) sumac_malloc(size)
#define SUMAC_CALLOC(count, size) sumac_calloc(count, size)
#define SUMAC_REALLOC(block, size) sumac_realloc(block, size)
#define SUMAC_ALIGNED_ALLOC(alignment, size) sumac_aligned_alloc(alignment, size)
#ifdef SUMAC_DISABLE
#define SUMAC_STRDUP(text) __builtin_strdup(text)
#else
#define SUMAC_STRDUP(text) sumac_strdup_at(text, NULL, 0)
#endif
#define SUMAC_FREE(block) sumac_free(block)
#define SUMAC_NEW new
#define SUMAC_AT(...) (__VA_ARGS__)

#endif

#if defined(__cplusplus) && !defined(SUMAC_DISABLE)
#include <new>

/* Inlined even without optimisation, so that the innermost frame of a stack is the game's. */
#define SUMAC_INLINED inline __attribute__((always_inline))

namespace sumac {

/* A place in the source code. */
struct Source {
    const char *file;
    uint32_t line;
};

/* Until the scope ends, everything that this thread allocates is recorded as made at `source`. */
class SourceScope {
public:
    SUMAC_INLINED explicit SourceScope(Source source)
        : outer_(sumac_use_site(sumac_capture_site(nullptr, source.file, source.line))) {}
    ~SourceScope() {
        sumac_use_site(outer_);
    }
    SourceScope(const SourceScope &) = delete;
    SourceScope &operator=(const SourceScope &) = delete;

private:
    sumac_site outer_;
};

} // namespace sumac

/* These are behind SUMAC_NEW. They forward to the ordinary operators, which may be the game's own.
 * Each delete is called only when a constructor throws. */
SUMAC_INLINED void *operator new(size_t size, sumac::Source source) {
    sumac::SourceScope scope(source);
    return ::operator new(size);
}
SUMAC_INLINED void *operator new[](size_t size, sumac::Source source) {
    sumac::SourceScope scope(source);
    return ::operator new[](size);
}
inline void operator delete(void *block, sumac::Source) noexcept {
    ::operator delete(block);
}
inline void operator delete[](void *block, sumac::Source) noexcept {
    ::operator delete[](block);
}

#ifdef __cpp_aligned_new
SUMAC_INLINED void *operator new(size_t size, std::align_val_t alignment, sumac::Source source) {
    sumac::SourceScope scope(source);
    return ::operator new(size, alignment);
}
SUMAC_INLINED void *operator new[](size_t size, std::align_val_t alignment, sumac::Source source) {
    sumac::SourceScope scope(source);
    return ::operator new[](size, alignment);
}
inline void operator delete(void *block, std::align_val_t alignment, sumac::Source) noexcept {
    ::operator delete(block, alignment);
}
inline void operator delete[](void *block, std::align_val_t alignment, sumac::Source) noexcept {
    ::operator delete[](block, alignment);
}
#endif

#undef SUMAC_INLINED
#endif

#endif
