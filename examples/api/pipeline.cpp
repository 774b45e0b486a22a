/* Frame memory for a render thread that runs one frame behind the game. It prints:
 *
 *     frame 1 draws 100 sprites
 *     frame 2 draws 200 sprites
 *     frame 3 draws 300 sprites
 */
#include <future>
#include <sumac/memory.hpp>

struct Draws {
    int frame;
    std::pmr::vector<int> sprites{sumac::frame_resource_for(2)};
};

static void render(const Draws *draws) {
    std::printf("frame %d draws %zu sprites\n", draws->frame, draws->sprites.size());
}

int main() {
    std::future<void> rendering;
    for (int frame = 1; frame <= 3; frame++) {
        void *memory = sumac_frame_alloc_for(2, sizeof(Draws));
        if (!memory) return 1;
        auto *draws = new (memory) Draws{frame};
        for (int i = 0; i < 100 * frame; i++) draws->sprites.push_back(i);

        if (rendering.valid()) rendering.get(); // the last frame's memory is about to go
        rendering = std::async(std::launch::async, render, draws);
        sumac_end_frame(0); // this frame's memory stays
    }
    rendering.get();
}
