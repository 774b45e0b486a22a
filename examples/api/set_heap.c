/* Sends the allocations of unchanged code to a heap. It prints:
 *
 *     loading
 *     "The glade" is in glade
 *     stdout still works
 */
#include <stdio.h>
#include <string.h>
#include <sumac/sumac.h>

/* This stands for middleware that knows nothing of heaps. */
static char *load_title(void) {
    puts("loading"); /* the buffer that libc makes for stdout is not the level's */
    return strdup("The glade");
}

int main(void) {
    sumac_heap *level = sumac_heap_create("glade");
    if (!level) return 1;
    sumac_heap *outer = sumac_set_heap(level);
    char *title = load_title();
    sumac_set_heap(outer);
    if (!title) return 1;

    printf("\"%s\" is in %s\n", title, sumac_heap_name(sumac_heap_of(title)));
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): this frees the title */
    sumac_heap_destroy(level);
    puts("stdout still works");
}
