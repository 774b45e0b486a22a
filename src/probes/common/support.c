#include "common/support.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void probe_warn(const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    sumac_begin_internal();
    dprintf(STDERR_FILENO, "sumac: %s\n", line);
    sumac_end_internal();
}

void *probe_allocate(size_t size) {
    sumac_begin_internal();
    void *memory = calloc(1, size);
    sumac_end_internal();
    if (!memory) WARN_ONCE("memory is exhausted, so a probe will miss some objects");
    return memory;
}

void *probe_copy(const void *data, size_t size) {
    void *copy = probe_allocate(size);
    return copy ? memcpy(copy, data, size) : NULL;
}

static int compare_keys(const void *left, const void *right) {
    const struct key *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

void *tree_find(void *const *tree, struct key key) {
    void *const *node = tfind(&key, tree, compare_keys);
    return node ? *node : NULL;
}

void *tree_obtain(void **tree, struct key key, size_t size) {
    struct key *record = tree_find(tree, key);
    if (record || !(record = probe_allocate(size))) return record;
    *record = key;
    sumac_begin_internal();
    bool is_added = tsearch(record, tree, compare_keys);
    sumac_end_internal();
    if (is_added) return record;
    free(record);
    return NULL;
}

void tree_remove(void **tree, void *record) {
    tdelete(record, tree, compare_keys);
}

void tree_delete(void **tree, void *record) {
    tree_remove(tree, record);
    free(record);
}
