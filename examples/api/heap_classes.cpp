/* A heap's owner, scope guard and std::pmr resource. It prints:
 *
 *     a room: cave
 *     the heights: cave
 *     the scores: default
 */
#include <cstdio>
#include <map>
#include <sumac/heaps.hpp>
#include <vector>

static void show(const char *what, const void *block) {
    std::printf("%s: %s\n", what, sumac_heap_name(sumac_heap_of(block)));
}

int main() {
    sumac::Heap level("cave"); // declared first, so it is destroyed last
    {
        sumac::HeapScope scope(level);
        auto *rooms = new std::map<int, std::vector<int>>; // it is never deleted
        (*rooms)[1].resize(100);
        show("a room", (*rooms)[1].data());
    }

    sumac::HeapResource resource(level);
    std::pmr::vector<float> heights(1000, &resource);
    show("the heights", heights.data());
    show("the scores", std::vector<int>(10).data());
}
