#include "shim/cxx_runtime.h"

#include <new>

void cxx_handle_failure(const void * /*caller*/) {
    std::new_handler handler = std::get_new_handler();
    if (!handler) throw std::bad_alloc();
    handler();
}

void *cxx_new_or_null(size_t size, size_t alignment, bool array, const void * /*caller*/) {
    try {
        if (!alignment) return array ? ::operator new[](size) : ::operator new(size);
        const auto aligned = static_cast<std::align_val_t>(alignment);
        return array ? ::operator new[](size, aligned) : ::operator new(size, aligned);
    } catch (...) {
        return nullptr;
    }
}
