#include "os/elf/symbols.h"
#include "os/output.h"
#include "shim/cxx_runtime.h"

#include <dlfcn.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

typedef void new_handler(void);

/* The reference makes a program with a static runtime export its own. */
EXPORT new_handler *linked_get_new_handler(void) __asm__(GET_NEW_HANDLER) __attribute__((weak));

/* A runtime is any module that has get_new_handler. In a C program it comes with a plugin, and
 * several plugins may each have their own. A static one may lack the part that is wanted. */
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

/* The runtime's own nothrow forms are just that call inside a try block. */
void *cxx_new_or_null(size_t size, size_t alignment, bool array, const void *caller) {
    static const char nothrow;
    if (!alignment) {
        void *(*plain)(size_t, const void *) = from_runtime(
            array ? "_Zna" SIZE_T "RKSt9nothrow_t" : "_Znw" SIZE_T "RKSt9nothrow_t", caller);
        return plain(size, &nothrow);
    }
    void *(*aligned)(size_t, size_t, const void *) =
        from_runtime(array ? "_Zna" SIZE_T "St11align_val_tRKSt9nothrow_t"
                           : "_Znw" SIZE_T "St11align_val_tRKSt9nothrow_t",
                     caller);
    return aligned(size, alignment, &nothrow);
}
