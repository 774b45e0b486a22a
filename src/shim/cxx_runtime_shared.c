#include "os/symbols.h"
#include "os/text.h"
#include "shim/cxx_runtime.h"

#include <dlfcn.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

typedef void new_handler(void);

/* The reference makes a program with a static runtime export its own. */
EXPORT new_handler *linked_get_new_handler(void) __asm__(GET_NEW_HANDLER) __attribute__((weak));

/* The runtime may have come with a plugin, or be linked statically and have left this part out. */
static void *from_runtime(const char *name) {
    void *function = os_definition_beside(name, THROW_BAD_ALLOC);
    if (!function && dlopen("libstdc++.so.6", RTLD_LAZY))
        function = os_definition_beside(name, THROW_BAD_ALLOC);
    if (!function)
        os_fatal("operator new is out of memory, and found no C++ runtime to throw with");
    return function;
}

void cxx_handle_failure(void) {
    new_handler *(*get)(void) = linked_get_new_handler;
    if (!get) get = from_runtime(GET_NEW_HANDLER);
    new_handler *handler = get();
    if (!handler) handler = from_runtime(THROW_BAD_ALLOC);
    handler();
}

/* The runtime's own nothrow forms are just that call inside a try block. */
void *cxx_new_or_null(size_t size, size_t alignment, bool array) {
    static const char nothrow;
    if (!alignment) {
        void *(*plain)(size_t, const void *) =
            from_runtime(array ? "_Zna" SIZE_T "RKSt9nothrow_t" : "_Znw" SIZE_T "RKSt9nothrow_t");
        return plain(size, &nothrow);
    }
    void *(*aligned)(size_t, size_t, const void *) =
        from_runtime(array ? "_Zna" SIZE_T "St11align_val_tRKSt9nothrow_t"
                           : "_Znw" SIZE_T "St11align_val_tRKSt9nothrow_t");
    return aligned(size, alignment, &nothrow);
}
