/* C++'s twenty operators new and delete, under their mangled names.
 *
 * A game may replace any of them, or malloc, and the rest must then forward as the standard says:
 * array to single, sized and nothrow to plain, plain to malloc and free. In that case the
 * operators' fast path is never opened, so it need not check. */
#include "api/calls.h"
#include "api/sanitizer.h"
#include "os/elf/symbols.h"
#include "shim/allocation.h"
#include "shim/cxx_runtime.h"

#include <stdlib.h>

#define NEW "_Znw" SIZE_T
#define NEW_ARRAY "_Zna" SIZE_T
#define DELETE "_ZdlPv"
#define DELETE_ARRAY "_ZdaPv"
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Each form: its name here, its symbol and its type. */
#define EACH_FORM(X)                                                                               \
    X(new, NEW, void *, size_t)                                                                    \
    X(new_array, NEW_ARRAY, void *, size_t)                                                        \
    X(new_nothrow, NEW NOTHROW, void *, size_t, const void *)                                      \
    X(new_array_nothrow, NEW_ARRAY NOTHROW, void *, size_t, const void *)                          \
    X(new_aligned, NEW ALIGNED, void *, size_t, size_t)                                            \
    X(new_array_aligned, NEW_ARRAY ALIGNED, void *, size_t, size_t)                                \
    X(new_aligned_nothrow, NEW ALIGNED NOTHROW, void *, size_t, size_t, const void *)              \
    X(new_array_aligned_nothrow, NEW_ARRAY ALIGNED NOTHROW, void *, size_t, size_t, const void *)  \
    X(delete, DELETE, void, void *)                                                                \
    X(delete_array, DELETE_ARRAY, void, void *)                                                    \
    X(delete_sized, DELETE SIZE_T, void, void *, size_t)                                           \
    X(delete_array_sized, DELETE_ARRAY SIZE_T, void, void *, size_t)                               \
    X(delete_nothrow, DELETE NOTHROW, void, void *, const void *)                                  \
    X(delete_array_nothrow, DELETE_ARRAY NOTHROW, void, void *, const void *)                      \
    X(delete_aligned, DELETE ALIGNED, void, void *, size_t)                                        \
    X(delete_array_aligned, DELETE_ARRAY ALIGNED, void, void *, size_t)                            \
    X(delete_sized_aligned, DELETE SIZE_T ALIGNED, void, void *, size_t, size_t)                   \
    X(delete_array_sized_aligned, DELETE_ARRAY SIZE_T ALIGNED, void, void *, size_t, size_t)       \
    X(delete_aligned_nothrow, DELETE ALIGNED NOTHROW, void, void *, size_t, const void *)          \
    X(delete_array_aligned_nothrow, DELETE_ARRAY ALIGNED NOTHROW, void, void *, size_t,            \
      const void *)

/* operator_X is defined below. bound_X is its public name, and so the game's own if it has one. */
#define DECLARE(form, symbol, result, ...)                                                         \
    static result operator_##form(__VA_ARGS__) __attribute__((aligned(CACHE_LINE)));               \
    EXPORT result bound_##form(__VA_ARGS__) __asm__(symbol)                                        \
        __attribute__((weak, alias("operator_" #form)));
EACH_FORM(DECLARE)

static COLD bool any_is_replaced(void) {
    void *volatile bound; /* or the compiler would answer from the aliases */
#define CHECK(form, ...)                                                                           \
    bound = bound_##form;                                                                          \
    if (bound != operator_##form) return true;
    EACH_FORM(CHECK)
    return !shim_owns_malloc() || sanitizer_has_heap();
}

static bool must_forward(void) {
    static _Atomic int known; /* relaxed: every thread finds the same. 1 for no, 2 for yes */
    int answer = atomic_load_explicit(&known, memory_order_relaxed);
    if (UNLIKELY(!answer)) {
        answer = 1 + any_is_replaced();
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer == 2;
}

/* Bits that say how a form differs from plain new or delete. The alignment is passed separately,
 * and is 0 for the forms that take none. */
enum { ARRAY = 1, DERIVED = 2 /* sized or nothrow */ };

static enum track_kind kind_of(unsigned form) {
    return form & ARRAY ? TRACK_NEW_ARRAY : TRACK_NEW;
}

/* The sanitizer's operator for a form, or NULL if no definition follows Sumac's, as with a static
 * C++ runtime. A sanitizer checks that new and delete match, so it must get each call in the form
 * that the game used. Only a nothrow delete has no check of its own. If the sanitizer's operators
 * come before Sumac's, this is never called. */
static void *sanitizers_form(bool is_delete, size_t alignment, unsigned form) {
#define BY_FORM(single, array, derived, aligned, aligned_derived)                                  \
    {                                                                                              \
        single, array, single derived, array derived, single aligned, array aligned,               \
            single aligned_derived, array aligned_derived                                          \
    }
    static const char *const symbols[2][8] = {
        BY_FORM(NEW, NEW_ARRAY, NOTHROW, ALIGNED, ALIGNED NOTHROW),
        BY_FORM(DELETE, DELETE_ARRAY, SIZE_T, ALIGNED, SIZE_T ALIGNED)};
    static void *_Atomic known[2][8]; /* relaxed: every thread finds the same */
    size_t index = (alignment ? 4 : 0) + form;
    if (!LOAD_RELAXED(known[is_delete][index]))
        STORE_RELAXED(known[is_delete][index], os_next_definition(symbols[is_delete][index]));
    return LOAD_RELAXED(known[is_delete][index]);
}

static void *forward_new(size_t size, size_t alignment, unsigned form, const void *caller) {
    /* One signature serves every form. Each ignores the arguments that it lacks, and never reads
     * its std::nothrow argument. */
    void *(*theirs)(size_t, size_t, size_t) =
        sanitizer_has_heap() ? sanitizers_form(false, alignment, form) : NULL;
    if (theirs) return theirs(size, alignment, 0);
    if (form & DERIVED) return cxx_new_or_null(size, alignment, form & ARRAY, caller);
    if (form & ARRAY) return alignment ? bound_new_aligned(size, alignment) : bound_new(size);
    size += !size;
    size_t rounded = alignment && size <= PTRDIFF_MAX ? align_up(size, alignment) : size;
    for (;; cxx_handle_failure(caller)) {
        void *block = alignment ? aligned_alloc(alignment, rounded) : malloc(size);
        if (block) return block;
    }
}

static NOINLINE void *new_slowly(size_t size, size_t alignment, unsigned form, const void *caller) {
    if (must_forward()) return forward_new(size, alignment, form, caller);
    void *block = alignment ? NULL : api_try_tracked(size, kind_of(form), caller);
    if (block) return block;
    for (;; cxx_handle_failure(caller)) {
        block = api_alloc(size, max_size(alignment, HEAP_ALIGNMENT), false, kind_of(form), caller);
        fast_heaps_open_operators();
        if (LIKELY(block)) return block;
        if (form & DERIVED) return cxx_new_or_null(size, alignment, form & ARRAY, caller);
    }
}

static NOINLINE void *new_tagged(size_t size, unsigned form, const void *caller) {
    void *block = api_try_tagged(size, caller);
    return LIKELY(block) ? tagged_begin(fast_heaps.tagged, block, scopes.tag, size)
                         : new_slowly(size, 0, form, caller);
}

static NOINLINE void *new_again(size_t size, size_t alignment, unsigned form, const void *caller) {
    if (!fast_heaps.has_operators || alignment) return new_slowly(size, alignment, form, caller);
    if (scopes.tag) return new_tagged(size, form, caller);
    return api_try_set_heap(size, caller) ?: new_slowly(size, 0, form, caller);
}

static void forward_delete(void *block, size_t size, size_t alignment, unsigned form) {
    bool is_sized = size != TRACK_NO_SIZE;
    void (*theirs)(void *, size_t, size_t) =
        sanitizer_has_heap() ? sanitizers_form(true, alignment, is_sized ? form : form & ARRAY)
                             : NULL;
    if (theirs) return theirs(block, is_sized ? size : alignment, alignment);
    bool to_array = form == (ARRAY | DERIVED);
    if (!form)
        free(block);
    else if (alignment)
        (to_array ? bound_delete_array_aligned : bound_delete_aligned)(block, alignment);
    else
        (to_array ? bound_delete_array : bound_delete)(block);
}

static NOINLINE void delete_slowly(void *block, size_t size, size_t alignment, unsigned form,
                                   const void *caller) {
    if (must_forward()) {
        forward_delete(block, size, alignment, form);
    } else if (block && !track_try_free(block, size, kind_of(form), caller)) {
        api_release(block, size, kind_of(form), caller);
        fast_heaps_open_operators();
    }
}

static NOINLINE void delete_again(void *block, size_t size, size_t alignment, unsigned form,
                                  const void *caller) {
    if (LOAD_RELAXED(api_has_other_blocks) && fast_heaps.has_operators && api_try_free_again(block))
        fast_heaps.delete = fast_heaps.free;
    else
        delete_slowly(block, size, alignment, form, caller);
}

ALWAYS_INLINE void *new_fast(size_t size, size_t alignment, unsigned form) {
    struct thread_heap *heap = fast_heaps.new;
    void *block = alignment ? heap_try_shortcut_aligned(heap, size, alignment)
                            : api_try_alloc(heap, &fast_heaps.new_in_set, size);
    return LIKELY(block) ? block : new_again(size, alignment, form, CALLER);
}

/* The size is never trusted: games delete through base classes that have no virtual destructor. */
ALWAYS_INLINE void delete_fast(void *block, size_t size, size_t alignment, unsigned form) {
    if (UNLIKELY(!heap_try_free(fast_heaps.delete, block)))
        delete_again(block, size, alignment, form, CALLER);
}

#define TAG __attribute__((unused)) const void *tag

/* clang-format off */
static void *operator_new(size_t n) { return new_fast(n, 0, 0); }
static void *operator_new_array(size_t n) { return new_fast(n, 0, ARRAY); }
static void *operator_new_nothrow(size_t n, TAG) { return new_fast(n, 0, DERIVED); }
static void *operator_new_array_nothrow(size_t n, TAG) { return new_fast(n, 0, ARRAY | DERIVED); }
static void *operator_new_aligned(size_t n, size_t a) { return new_fast(n, a, 0); }
static void *operator_new_array_aligned(size_t n, size_t a) { return new_fast(n, a, ARRAY); }
static void *operator_new_aligned_nothrow(size_t n, size_t a, TAG) { return new_fast(n, a, DERIVED); }
static void *operator_new_array_aligned_nothrow(size_t n, size_t a, TAG) {
    return new_fast(n, a, ARRAY | DERIVED);
}

static void operator_delete(void *p) { delete_fast(p, TRACK_NO_SIZE, 0, 0); }
static void operator_delete_array(void *p) { delete_fast(p, TRACK_NO_SIZE, 0, ARRAY); }
static void operator_delete_sized(void *p, size_t n) { delete_fast(p, n, 0, DERIVED); }
static void operator_delete_array_sized(void *p, size_t n) { delete_fast(p, n, 0, ARRAY | DERIVED); }
static void operator_delete_nothrow(void *p, TAG) { delete_fast(p, TRACK_NO_SIZE, 0, DERIVED); }
static void operator_delete_array_nothrow(void *p, TAG) {
    delete_fast(p, TRACK_NO_SIZE, 0, ARRAY | DERIVED);
}
static void operator_delete_aligned(void *p, size_t a) { delete_fast(p, TRACK_NO_SIZE, a, 0); }
static void operator_delete_array_aligned(void *p, size_t a) { delete_fast(p, TRACK_NO_SIZE, a, ARRAY); }
static void operator_delete_sized_aligned(void *p, size_t n, size_t a) { delete_fast(p, n, a, DERIVED); }
static void operator_delete_array_sized_aligned(void *p, size_t n, size_t a) {
    delete_fast(p, n, a, ARRAY | DERIVED);
}
static void operator_delete_aligned_nothrow(void *p, size_t a, TAG) {
    delete_fast(p, TRACK_NO_SIZE, a, DERIVED);
}
static void operator_delete_array_aligned_nothrow(void *p, size_t a, TAG) {
    delete_fast(p, TRACK_NO_SIZE, a, ARRAY | DERIVED);
}
/* clang-format on */
