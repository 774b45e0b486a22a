// growth WHAT MB: a game that needs so many MB more of one kind of memory. `sumac compare` judges
// two of its runs. With -DCHANGED it has one more lambda, and needs nothing more.
#include <cstdlib>
#include <cstring>
#include <functional>
#include <pthread.h>
#include <string>
#include <sumac/probe.h>
#include <sys/mman.h>
#include <thread>
#include <vector>

extern "C" void driver_draw(size_t scratch_bytes, size_t kept_bytes);

namespace {

constexpr size_t MB = 1 << 20;
void *volatile kept;

void use_scratch(size_t bytes) {
    void *volatile block = malloc(bytes);
    free(block);
}

// A little on each of eight threads at once, on top of a large world.
void use_scratch_on_workers(size_t bytes) {
    void *volatile world = malloc(1024 * MB);
    static pthread_barrier_t all;
    pthread_barrier_init(&all, nullptr, 8);
    std::vector<std::thread> workers(8);
    for (std::thread &worker : workers)
        worker = std::thread([bytes] {
            void *volatile block = malloc(bytes / 8);
            pthread_barrier_wait(&all);
            free(block);
        });
    for (std::thread &worker : workers) worker.join();
    free(world);
}

void use_texture(size_t bytes) {
    sumac_register_gpu_object("texture", 1, bytes);
    sumac_unregister_resource("texture", 1);
}

void use_mapping(size_t bytes) {
    memset(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
           bytes);
}

void play_frames(const std::function<void()> &frame) {
    for (int frames = 0; frames < 3; frames++, sumac_mark_frame()) frame();
}

} // namespace

void run_jobs() {
    std::vector<std::function<void()>> jobs;
#ifdef CHANGED
    jobs.emplace_back([] { kept = nullptr; });
#endif
    jobs.emplace_back([] { kept = malloc(8 * MB); });
    for (auto &job : jobs) job();
}

int main(int, char **words) {
    std::string what = words[1];
    size_t bytes = strtoul(words[2], nullptr, 10) * MB + 1;
    if (getenv("SEES_GPU")) sumac_announce_probe(SUMAC_PROBE_GPU);
    run_jobs();
    if (what == "workers") use_scratch_on_workers(bytes);
    if (what == "texture") use_texture(bytes);
    if (what == "mapping") use_mapping(bytes);
    if (what == "driver") play_frames([bytes] { driver_draw(bytes, bytes / 4); });
    for (size_t left = what == "blocks" ? 100 * MB + bytes : 0; left > 1024; left -= 1024)
        kept = malloc(1024);
    if (what == "below-driver") {
        driver_draw(100 * MB, 0);
        use_scratch(bytes);
    }
}
