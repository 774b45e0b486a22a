/* Maps memory for itself, and writes a snapshot to the file that it is given. A comment gives the
 * KB that stay resident from its line. */
#include "kit/require.h"

#include <fcntl.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>

#define KB ((size_t)1 << 10)
#define MAP_AS(flags, at, size)                                                                    \
    mmap(at, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (flags), -1, 0)
#define MAP(size) MAP_AS(MAP_PRIVATE, NULL, size)

static char *touch(char *start, size_t size) {
    MUST(start != MAP_FAILED);
    madvise(start, size, MADV_NOHUGEPAGE);
    return memset(start, 1, size);
}

int main(int argc, char **argv) {
    sumac_free(sumac_malloc(64 << 20));
    touch(MAP(64 * KB), 64 * KB);
    sumac_flag_current_allocs();
    touch(MAP(1024 * KB), 256 * KB);                     /* keeps 256 */
    touch(MAP_AS(MAP_SHARED, NULL, 128 * KB), 128 * KB); /* keeps 128 */
    MUST(!munmap(touch(MAP(512 * KB), 512 * KB), 512 * KB));

    char *cut = touch(MAP(1024 * KB), 1024 * KB); /* keeps 640 */
    MUST(!munmap(cut + 256 * KB, 128 * KB) && !munmap(cut + 896 * KB, 128 * KB));
    touch(MAP_AS(MAP_PRIVATE | MAP_FIXED, cut, 64 * KB), 64 * KB); /* keeps 64 */
    int file = open(argv[0], O_RDONLY | O_CLOEXEC);
    MUST(mmap(cut + 64 * KB, 64 * KB, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED);

    char *small = touch(MAP(192 * KB), 192 * KB);
    MUST(mremap(small, 192 * KB, 8192 * KB, MREMAP_MAYMOVE) != MAP_FAILED); /* keeps 192 */
    MUST(MAP(~(size_t)0 / 2) == MAP_FAILED);

    /* A snapshot must not ask about each of these 4,000 million OS pages. */
    size_t vast = (size_t)16 << 40;
    char *world = MAP_AS(MAP_PRIVATE | MAP_NORESERVE, NULL, vast); /* keeps 448 */
    touch(world + vast / 2, 448 * KB);
    return argc < 2 || sumac_write_snapshot(argv[1], SUMAC_SNAPSHOT_NO_SCAN);
}
