#include "binary/ranges.h"

static int by_start(const void *left, const void *right) {
    const struct code_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(GArray *ranges) {
    g_array_sort(ranges, by_start);
}

static struct code_range *range_at(GArray *ranges, size_t index) {
    return (void *)(ranges->data + index * g_array_get_element_size(ranges));
}

void *ranges_find(GArray *ranges, uint64_t address) {
    size_t low = 0, high = ranges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (range_at(ranges, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < range_at(ranges, low - 1)->end ? range_at(ranges, low - 1) : NULL;
}

guint ranges_find_all(GArray *ranges, uint64_t address, const void **first) {
    const struct code_range *last = ranges_find(ranges, address);
    if (!last) return 0;
    size_t end = (size_t)((const char *)last - ranges->data) / g_array_get_element_size(ranges) + 1;
    size_t start = end - 1;
    while (start && range_at(ranges, start - 1)->start == last->start) start--;
    *first = range_at(ranges, start);
    return (guint)(end - start);
}
