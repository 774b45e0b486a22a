/* An allocator whose moves are known. Each thread bumps through a chunk of its own, and nothing is
 * reused. MOCK_SHARES names the one thing that its threads share, if any. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHUNK_SIZE ((size_t)64 << 20)
#define OWN_LINE _Alignas(64)

/* A larger block than MOST_STRIDE overlaps the next, which the workloads do not notice. */
enum { LARGEST_BLOCK = 2 << 20, MOST_STRIDE = 4096 };

struct chunk {
    char *start;
    size_t used;
};

static OWN_LINE _Atomic uint64_t counter;
static OWN_LINE _Atomic uint64_t constant;
static OWN_LINE _Atomic uint32_t lock_word;
static OWN_LINE pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static OWN_LINE char one_block[LARGEST_BLOCK];
static _Thread_local struct chunk chunk;

static bool shares(const char *what) {
    const char *setting = getenv("MOCK_SHARES");
    return setting && strcmp(setting, what) == 0;
}

/* Other threads get a turn in the middle, so an update is lost unless a lock excludes them. */
static void count_slowly(void) {
    uint64_t before = counter;
    usleep(1);
    if (atomic_exchange(&counter, before + 1) != before) abort();
}

static void count_under_futex(void) {
    while (atomic_exchange(&lock_word, 1)) syscall(SYS_futex, &lock_word, FUTEX_WAIT, 1, NULL);
    count_slowly();
    lock_word = 0;
    syscall(SYS_futex, &lock_word, FUTEX_WAKE, 1);
}

static void count_under_spin_lock(void) {
    while (atomic_exchange(&lock_word, 1)) continue;
    count_slowly();
    lock_word = 0;
}

static void count_under_mutex(void) {
    pthread_mutex_lock(&mutex);
    count_slowly();
    pthread_mutex_unlock(&mutex);
}

/* Each thread counts once in each tenth of a second. */
static void count_by_the_clock(void) {
    static _Thread_local int64_t last_tenth;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t tenth = now.tv_sec * 10 + now.tv_nsec / 100000000;
    if (tenth != last_tenth) counter++;
    last_tenth = tenth;
}

static void on_call(void) {
    if (shares("counter")) counter++; /* the hot line */
    if (shares("memset")) memset(one_block, 0, 3 * 64);
    if (shares("memcpy")) memcpy(one_block, one_block + MOST_STRIDE, 3 * 64);
    if (shares("constant") && constant) abort();
    if (shares("futex")) count_under_futex();
    if (shares("spin-lock")) count_under_spin_lock();
    if (shares("mutex")) count_under_mutex();
    if (shares("clock")) count_by_the_clock();
}

void *malloc(size_t size) {
    on_call();
    if (shares("block")) return one_block;
    if (!chunk.start)
        chunk.start = mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (chunk.start == MAP_FAILED || chunk.used + size > CHUNK_SIZE) return NULL;
    char *block = chunk.start + chunk.used;
    chunk.used += size > MOST_STRIDE ? MOST_STRIDE : (size + 63) / 64 * 64;
    return block;
}

void free(void *ptr) {
    (void)ptr;
    on_call();
}
