/* The helpers that Sumac's C++ headers share. They are not for direct use, and need no library. */
#ifndef SUMAC_ENGINE_BASE_HPP
#define SUMAC_ENGINE_BASE_HPP

#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

namespace sumac::detail {

[[noreturn, gnu::cold]] inline void out_of_memory() {
#ifdef __cpp_exceptions
    throw std::bad_alloc();
#else
    std::fputs("sumac: out of memory, and std::bad_alloc cannot be thrown\n", stderr);
    std::abort();
#endif
}

inline void require_memory(bool had_memory) {
    if (!had_memory) out_of_memory();
}

inline void *or_throw(void *block) {
    if (!block) out_of_memory();
    return block;
}

/* The name of the type T. It needs no RTTI, and is the same in every library of a program. */
template <class T>
constexpr auto type_name() noexcept {
    std::string_view whole = __PRETTY_FUNCTION__; /* which ends in "T = NAME]" */
    std::string_view name = whole.substr(whole.find("T = ") + 4);
    return name.substr(0, name.size() - 1);
}

} // namespace sumac::detail

#endif
