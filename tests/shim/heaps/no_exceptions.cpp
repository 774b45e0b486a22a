// A game that names so little of the C++ runtime that the linker puts the runtime's locales and
// streams before its code for exceptions.
#include "case.h"

#include <sumac/heaps.h>

#include <iostream>
#include <locale>

CASE(locales_and_streams_leave_nothing_in_the_heap) {
    sumac_heap *heap = sumac_heap_create("level");
    sumac_set_heap(heap);
    std::ios::sync_with_stdio(false);
    std::cout.imbue(std::locale("C.UTF-8"));
    std::cout << 1.5;
    sumac_heap_usage usage;
    sumac_heap_get_usage(heap, &usage, sizeof usage);
    CHECK(usage.in_use == 0, "%zu bytes were left in the heap", usage.in_use);
}
