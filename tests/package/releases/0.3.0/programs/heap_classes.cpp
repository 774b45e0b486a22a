/* <sumac/heaps.hpp>, and the std::pmr resource for several frames. */
#include "../../check.h"

#include <sumac/heaps.hpp>
#include <sumac/memory.hpp>
#include <vector>

int main() {
    sumac::Heap level("cave");
    {
        sumac::HeapScope scope(level);
        CHECK(sumac_heap_of(std::vector<int>(10).data()) == level.get());
    }
    sumac::HeapResource resource(level);
    CHECK(sumac_heap_of(std::pmr::vector<int>(10, &resource).data()) == level.get());

    std::pmr::vector<int> draws(100, 7, sumac::frame_resource_for(2));
    sumac_end_frame(0);
    CHECK(draws[99] == 7);
}
