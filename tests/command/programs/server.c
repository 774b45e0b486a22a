/* A linked server for the tests that read a game from outside. It prints its pid, and answers each
 * line "NAME NUMBER" with a number. The sizes of its blocks say where they are held. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { IN_GLOBAL = 1001, IN_BLOCK, IN_TLS, ON_STACK, IN_VECTOR, IN_MAPPING, LOST, MOVED = 2000 };
enum { MOVED_BLOCKS = 32 };

struct level {
    char name[24];
    void *mesh;
};

struct level *world;
void **ballast;
static size_t ballast_words;
static _Thread_local void *volatile own;
static atomic_long interruptions, signals, ticks;
static atomic_int is_spinning, may_stop_spinning;
static pthread_t spinner;

__attribute__((noinline)) static void scrub_stack(void) {
    char below[64 * 1024];
    explicit_bzero(below, sizeof below);
}

__attribute__((noinline)) static void hold_in_mapping(int advice) {
    void **mapping =
        mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(mapping, 1 << 20, advice);
    mapping[100000] = calloc(1, IN_MAPPING);
}

__attribute__((noinline)) static void make_blocks(void) {
    world = calloc(1, IN_GLOBAL); /* makes the world */
    strcpy(world->name, "levels/cave.map");
    world->mesh = calloc(1, IN_BLOCK);
    own = calloc(1, LOST);
    own = calloc(1, IN_TLS);
}

static long add_ballast(long megabytes) {
    ballast_words = ((size_t)megabytes << 20) / sizeof *ballast;
    ballast = malloc(ballast_words * sizeof *ballast);
    memset(ballast, 1, ballast_words * sizeof *ballast);
    return 0;
}

/* Each tick moves the only pointers to some blocks from one end of the ballast to the other. Any
 * two ticks differ by a move in each direction, so a copy that mixes them loses a block. */
static void *move_blocks(void *timeout) {
    void *volatile *ends[] = {ballast, ballast + ballast_words - MOVED_BLOCKS};
    for (size_t i = 0; i < MOVED_BLOCKS; i++) {
        ends[0][i] = calloc(1, MOVED + i);
        ends[1][i] = NULL;
    }
    for (int poller = epoll_create1(0);; ticks++) {
        for (size_t i = 0; i < MOVED_BLOCKS; i++) {
            int end = (int)((ticks >> i / 2 ^ i) & 1);
            ends[end][i] = ends[0][i] ?: ends[1][i];
            ends[!end][i] = NULL;
        }
        scrub_stack();
        interruptions += epoll_wait(poller, &(struct epoll_event){0}, 1, (int)(long)timeout) < 0;
    }
    return NULL;
}

static void *churn(void *unused) {
    void *blocks[256] = {0};
    for (unsigned state = 1;; state = state * 1664525 + 1013904223) {
        free(blocks[state >> 24]);
        blocks[state >> 24] = malloc(3000 + (state >> 8) % 700000);
    }
    return unused;
}

#if defined(__x86_64__)
struct vectors {
    _Alignas(64) unsigned char bytes[4096];
};

/* Spins with every vector register and the red zone in use, and says whether any has changed. Only
 * xmm7 holds the block meanwhile. The parts in the mask `unused_parts` stay in their first state.
 */
static void *spin(void *unused_parts) {
    enum { PARTS = 0xe6, XMM = 160, XMM_END = 416, HEADER = 512, HEADER_END = 576 };
    static struct vectors pattern;
    struct vectors *before =
        mmap(NULL, 2 * sizeof *before, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile uintptr_t disguised = ~(uintptr_t)calloc(1, IN_VECTOR);
    scrub_stack();
    uint32_t enabled;
    __asm__ volatile("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
    __asm__ volatile("xsave %0" : "+m"(pattern) : "a"(PARTS), "d"(0));
    for (size_t i = XMM; i < sizeof pattern; i++)
        if (i < XMM_END || i >= HEADER_END) pattern.bytes[i] = (unsigned char)(i * 7 + i / 256 + 1);
    pattern.bytes[HEADER] = enabled & PARTS & ~(uintptr_t)unused_parts;
    uintptr_t block = disguised, red_zone;
    __asm__ volatile(
        "xrstor %[pattern]; xsave (%[before])\n"
        "not %[block]; movq %[block], %%xmm7\n"
        "mov $-16, %[block]; 2: movq $77, (%%rsp,%[block],8); inc %[block]; jnz 2b\n"
        "movl $1, %[started]; 1: pause; cmpl $0, %[may_stop]; je 1b\n"
        "xsave 4096(%[before]); xor %[zone], %[zone]; mov $-16, %[block]\n"
        "3: add (%%rsp,%[block],8), %[zone]; inc %[block]; jnz 3b"
        : [block] "+r"(block), [zone] "=&r"(red_zone), [started] "=m"(is_spinning)
        : [pattern] "m"(pattern), [before] "r"(before), [may_stop] "m"(may_stop_spinning),
          "a"(PARTS), "d"(0)
        : "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
          "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    memcpy(before[1].bytes + XMM + 7 * 16, before->bytes + XMM + 7 * 16, 16);
    bool is_intact = red_zone == 16 * 77 && !memcmp(before, before + 1, sizeof *before);
    return is_intact ? NULL : before;
}
#else
static void *spin(void *unused) {
    void *volatile block = calloc(1, IN_VECTOR);
    for (is_spinning = true; !may_stop_spinning;) continue;
    return block ? NULL : unused;
}
#endif

static long start_spinning(long unused_parts) {
    pthread_create(&spinner, NULL, spin, (void *)unused_parts);
    pthread_setname_np(spinner, "spinner");
    while (!is_spinning) usleep(100);
    return 0;
}

static long stop_spinning(void) {
    void *damage;
    may_stop_spinning = true;
    pthread_join(spinner, &damage);
    return damage != NULL;
}

static long start(void *(*run)(void *), long argument) {
    return pthread_create(&(pthread_t){0}, NULL, run, (void *)argument);
}

static void count_signal(int number) {
    (void)number;
    signals++;
}

__attribute__((noinline)) static long follow(struct level *volatile level) {
    return *(volatile long *)level->mesh; /* the crash */
}

__attribute__((noinline)) static long crash(void) {
    struct level *level = world;
    level->mesh = NULL;
    return follow(level) + 1; /* the crash's caller */
}

__attribute__((noinline)) static long call_at(long address) {
    return ((long (*)(void))address)() + 1; /* the bad call */
}

static long obey(const char *name, long number) {
    if (!strcmp(name, "ballast")) return add_ballast(number);
    if (!strcmp(name, "move")) return start(move_blocks, number);
    if (!strcmp(name, "churn")) return start(churn, 0);
    if (!strcmp(name, "spin")) return start_spinning(number);
    if (!strcmp(name, "damage")) return stop_spinning();
    if (!strcmp(name, "ticks")) return ticks;
    if (!strcmp(name, "interruptions")) return interruptions;
    if (!strcmp(name, "signals")) return signals;
    if (!strcmp(name, "world")) return (long)world;
    if (!strcmp(name, "sleep")) return nanosleep(&(struct timespec){number, 0}, NULL) ? errno : 0;
    if (!strcmp(name, "call")) return call_at(number) + 1; /* the bad call's caller */
    if (!strcmp(name, "user")) return setuid(number) ?: prctl(PR_SET_DUMPABLE, 1);
    if (!strcmp(name, "undumpable")) return prctl(PR_SET_DUMPABLE, 0);
    return strcmp(name, "crash") ? -1 : crash();
}

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGRTMIN, count_signal);
    make_blocks();
    hold_in_mapping(argc > 1 && !strcmp(argv[1], "secretive") ? MADV_DONTDUMP : MADV_RANDOM);
    void *volatile on_stack = calloc(1, ON_STACK);
    scrub_stack();
    printf("%d\n", getpid());
    for (char line[64]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        char *number = strchrnul(line, ' ');
        long value = strtol(number, NULL, 10);
        *number = '\0';
        printf("%ld\n", obey(line, value));
    }
    return !on_stack;
}
