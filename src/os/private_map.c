#include "os/private_map.h"

#include "os/lock.h"
#include "os/map.h"

/* Each mapping carries its link in its last bytes. */
struct link {
    struct link *next;
    struct link **back; /* what points to this link */
    char *start;
};

const struct mapper os_private_mapper = {os_map_private, os_unmap_private};

static struct os_lock lock;
static struct link *first;

static size_t mapped_size(size_t size) {
    return align_up(size + sizeof(struct link), os_page_size());
}

static struct link *link_of(char *start, size_t size) {
    return (struct link *)(start + mapped_size(size)) - 1;
}

void *os_map_private(size_t size) {
    char *start = size < PTRDIFF_MAX ? os_map(mapped_size(size)) : NULL;
    if (!start) return NULL;
    struct link *link = link_of(start, size);
    os_lock(&lock);
    *link = (struct link){.next = first, .back = &first, .start = start};
    if (first) first->back = &link->next;
    /* A raw clone may copy the list at any moment, and reads it forwards. */
    atomic_signal_fence(memory_order_release);
    first = link;
    os_unlock(&lock);
    return start;
}

void os_unmap_private(void *start, size_t size) {
    struct link *link = link_of(start, size);
    os_lock(&lock);
    *link->back = link->next;
    if (link->next) link->next->back = link->back;
    os_unlock(&lock);
    os_unmap(start, mapped_size(size));
}

void os_each_private(void (*visit)(void *start, size_t size, void *context), void *context) {
    for (struct link *link = first; link; link = link->next)
        visit(link->start, (char *)(link + 1) - link->start, context);
}

size_t os_list_private(struct range *ranges, size_t capacity) {
    size_t count = 0;
    os_lock(&lock);
    for (struct link *link = first; link; link = link->next, count++)
        if (count < capacity)
            ranges[count] = (struct range){(uintptr_t)link->start, (uintptr_t)(link + 1)};
    os_unlock(&lock);
    return count;
}

void os_private_before_fork(void) {
    os_lock(&lock);
}

void os_private_after_fork(void) {
    os_unlock(&lock);
}
