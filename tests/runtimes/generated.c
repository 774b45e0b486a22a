/* Calls malloc from two functions of generated code, through a native one, and writes its perf map
 * from the first argument. In that, %1$lx and %2$lx are the functions' addresses. It prints the
 * map's path. A second argument leaves the map "unflushed", or makes it seem "stale". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

void *volatile kept[4];

void make(size_t index);
void make(size_t index) {
    kept[index] = malloc(7001);
}

int main(int argc, char **argv) {
    /* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
    static const unsigned char call[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, argv[1], (long)code, (long)code + 64);
    const char *mode = argc > 2 ? argv[2] : "";
    if (strcmp(mode, "unflushed") != 0) fclose(map);
    if (!strcmp(mode, "stale")) utimes(path, (struct timeval[2]){{.tv_sec = 1}, {.tv_sec = 1}});
    puts(path);
    for (size_t i = 0; i < 4; i++) {
        void *function = memcpy(code + 64 * (i % 2), call, sizeof call);
        ((void (*)(size_t, void (*)(size_t)))function)(i, make);
    }
    return 0;
}
