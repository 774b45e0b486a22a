#include "os/elf/symbols.h"
#include "os/output.h"
#include "shim/cxx_runtime.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

typedef void new_handler(void);

/* This weak reference makes a program that has a static C++ runtime export that runtime's
 * get_new_handler. */
EXPORT new_handler *linked_get_new_handler(void) __asm__(GET_NEW_HANDLER) __attribute__((weak));

/* Finds a function in a C++ runtime, which is any module that defines get_new_handler. In a C
 * program the runtime comes with a plugin, and several plugins may each have their own, so the
 * caller's is preferred. A static runtime may lack the function that is wanted. */
static void *from_runtime(const char *name, const void *caller) {
    bool own = !linked_get_new_handler && os_definition_near(caller, GET_NEW_HANDLER);
    void *function = own ? os_definition_near(caller, name) : NULL;
    if (!function) function = os_definition_beside(name, GET_NEW_HANDLER);
    if (!function && dlopen("libstdc++.so.6", RTLD_LAZY))
        function = os_definition_beside(name, GET_NEW_HANDLER);
    if (!function)
        os_fatal("operator new is out of memory, and found no C++ runtime to throw with");
    return function;
}

static void throw_bad_alloc(const void *caller) {
    void (*throw)(void) = os_first_definition(THROW_BAD_ALLOC);
    if (throw) throw();
    /* No heap has this much, and there is no handler, so the runtime's own operator throws. */
    void *(*runtime_new)(size_t) = from_runtime("_Znw" SIZE_T, caller);
    runtime_new(SIZE_MAX);
}

void cxx_handle_failure(const void *caller) {
    new_handler *(*get)(void) = linked_get_new_handler;
    if (!get) get = from_runtime(GET_NEW_HANDLER, caller);
    new_handler *handler = get();
    if (handler)
        handler();
    else
        throw_bad_alloc(caller);
}

/* The runtime's own nothrow forms just call the throwing form inside a try block, which is what
 * cxx_new_or_null needs. The indexes are [aligned][array]. */
static const char *const nothrow_forms[2][2] = {
    {"_Znw" SIZE_T "RKSt9nothrow_t", "_Zna" SIZE_T "RKSt9nothrow_t"},
    {"_Znw" SIZE_T "St11align_val_tRKSt9nothrow_t", "_Zna" SIZE_T "St11align_val_tRKSt9nothrow_t"}};

/* A game that has its own operator new comes here for every nothrow call, which must not wait for
 * the loader's lock. The program's own runtime is never unloaded, so its forms are remembered.
 * Relaxed: every thread would find the same. */
static void *_Atomic known_forms[2][2];

__attribute__((constructor(101))) static void find_nothrow_forms(void) {
    for (int i = 0; linked_get_new_handler && i < 4; i++)
        STORE_RELAXED(known_forms[i / 2][i % 2],
                      os_definition_beside(nothrow_forms[i / 2][i % 2], GET_NEW_HANDLER));
}

void *cxx_new_or_null(size_t size, size_t alignment, bool array, const void *caller) {
    static const char nothrow;
    void *_Atomic *known = &known_forms[alignment != 0][array];
    void *form = LOAD_RELAXED(*known);
    if (!form) {
        form = from_runtime(nothrow_forms[alignment != 0][array], caller);
        if (linked_get_new_handler) STORE_RELAXED(*known, form);
    }
    if (!alignment) return ((void *(*)(size_t, const void *))form)(size, &nothrow);
    return ((void *(*)(size_t, size_t, const void *))form)(size, alignment, &nothrow);
}
