/* sparse SIZE allocates 64 MB in blocks of that size, writes one byte of each, frees them, does the
 * same again, and prints its resident anonymous memory in KB. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOTAL = 64 << 20, MOST_BLOCKS = TOTAL >> 14 };

static char *blocks[MOST_BLOCKS];

int main(int count, char **arguments) {
    size_t size = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    if (size < TOTAL / MOST_BLOCKS) return 2;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < TOTAL / size; i++) free(blocks[i]);
        for (size_t i = 0; i < TOTAL / size; i++) *(blocks[i] = malloc(size)) = 1;
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, "RssAnon:", 8)) printf("%ld\n", strtol(line + 8, NULL, 10));
    return 0;
}
