/* withholder ADVICE PLACE keeps its only pointer to a block in 24 MB that are withheld from forks.
 * It prints its pid, and then answers each line with what a fork finds there: 1 for the game's
 * bytes, 0 for zeros and 2 for a fault. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITTEN = 24 << 20, SIZE = 2 * WRITTEN, PAGE = 64 << 10, HELD = 123456, SMALL = 1234 };

char *volatile memory;
void *small_blocks[4 * PAGE / SMALL];

static char *obtain(const char *place) {
    if (!strcmp(place, "block")) return aligned_alloc(PAGE, SIZE);
    int sharing = strcmp(place, "shared") ? MAP_PRIVATE : MAP_SHARED;
    char *start = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    madvise(start, SIZE, MADV_NOHUGEPAGE);
    for (size_t at = WRITTEN; sharing == MAP_PRIVATE && at < SIZE; at += 4096)
        (void)((volatile char *)start)[at]; /* reading makes nothing resident */
    return start;
}

__attribute__((noinline)) static void prepare(int advice, const char *place) {
    memory = obtain(place);
    if (syscall(SYS_madvise, memory, SIZE, advice) != 0) abort();
    memset(memory, 1, WRITTEN);
    ((void **)memory)[WRITTEN / sizeof(void *) - 1] = malloc(HELD);

    /* This covers the headers of some blocks. */
    size_t count = sizeof small_blocks / sizeof *small_blocks, unit = (size_t)getpagesize();
    for (size_t i = 0; i < count; i++) small_blocks[i] = malloc(SMALL);
    if (madvise((void *)((size_t)small_blocks[count / 2] & -unit), unit, advice) != 0) abort();
}

__attribute__((noinline)) static void erase_stack(void) {
    char frame[16 << 10];
    explicit_bzero(frame, sizeof frame);
}

static int what_a_fork_finds(void) {
    int status;
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!child) syscall(SYS_exit, msync(memory, PAGE, MS_ASYNC) == 0 ? *memory : 2);
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    prepare(strcmp(arguments[1], "wipe") ? MADV_DONTFORK : MADV_WIPEONFORK, arguments[2]);
    erase_stack();
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (!strncmp(line, "crash", 5)) abort();
        dprintf(STDOUT_FILENO, "%d\n", what_a_fork_finds());
    }
    return 0;
}
