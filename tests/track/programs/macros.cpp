// Leaks a block through each macro. Comments give the size that the dump must show for the line.
// NOLINTBEGIN(clang-analyzer-*): the leaks are meant.
#include <cstdio>
#include <sumac/sumac.h>
#include <vector>

namespace {

struct alignas(64) Aligned {
    char bytes[128];
};

struct WithOwnOperator {
    static void *operator new(size_t size) {
        return ::operator new(size);
    }
    static void operator delete(void *block) {
        ::operator delete(block);
    }
    char bytes[72];
};

struct Throwing {
    Throwing() {
        throw 1;
    }
};

const void *volatile kept;

} // namespace

int main() {
    std::vector<int> numbers(1); // the STL is none the worse for the macros
    sumac_flag_current_allocs();
    kept = SUMAC_MALLOC(11);                   // leaks 11
    kept = SUMAC_CALLOC(3, 4);                 // leaks 12
    kept = SUMAC_REALLOC(SUMAC_MALLOC(1), 13); // leaks 13
    kept = SUMAC_ALIGNED_ALLOC(256, 14);       // leaks 14
    kept = SUMAC_STRDUP("sword");              // leaks 6
    kept = SUMAC_NEW int(7);                   // leaks 4
    kept = SUMAC_NEW char[256];                // leaks 256
    kept = SUMAC_NEW Aligned;                  // leaks 128
    kept = SUMAC_AT(new WithOwnOperator);      // leaks 72

    SUMAC_FREE(SUMAC_MALLOC(1));
    delete SUMAC_NEW Aligned;
    delete[] SUMAC_NEW int[3];
    try {
        kept = SUMAC_NEW Throwing;
    } catch (int) {
        sumac::ForeverScope forever;
        sumac::TagScope tag("caught");
        kept = SUMAC_MALLOC(99);
    }
    return sumac_dump_unflagged_allocs("/dev/stdout");
}
// NOLINTEND(clang-analyzer-*)
