// Blocks that a scan can easily misjudge, told apart by their sizes. It takes its own snapshot.
#include <cstdlib>
#include <cstring>
#include <sumac/sumac.h>

struct Enemy {
    ~Enemy() {
        health = 0;
    }
    volatile int health;
};
struct alignas(64) Bone : Enemy {};

Enemy *volatile enemies;
Bone *volatile bones;
char *volatile past_the_end;

// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing it is the point
__attribute__((noinline)) static void play(int none) {
    enemies = new Enemy[none];
    bones = new Bone[none];
    past_the_end = static_cast<char *>(calloc(1, 128));
    past_the_end = past_the_end + 128;
    // Sumac's own variables keep the addresses of these.
    for (int i = 0; i < 4; i++) free(memset(malloc(3 << 20), 1, 3 << 20));
    sumac_set_low_memory_callback(nullptr, malloc(8 << 20));
}
// NOLINTEND(clang-analyzer-unix.Malloc)

__attribute__((noinline)) static void scrub_stack() {
    char below[64 << 10];
    explicit_bzero(below, sizeof below);
}

int main(int count, char **arguments) {
    play(count - 2);
    scrub_stack();
    return sumac_write_snapshot(arguments[1], 0);
}
