/* Circular, doubly linked lists whose links live in the items, so that nothing is allocated. An
 * empty list points to itself, and so does a link that is in no list. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *previous, *next;
};

#define ITEM_OF(link, type, member) ((type *)((char *)(link)-offsetof(type, member)))

#define EMPTY_LIST(name) ((struct link){&(name), &(name)})

/* The body must not unlink `at`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `at` */
#define EACH_LINK(at, list) for (struct link *at = (list)->next; (at) != (list); (at) = (at)->next)

static inline void link_init(struct link *link) {
    link->previous = link->next = link;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

static inline void link_remove(struct link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link_init(link);
}

/* list_prepend and list_append first remove the link from any list that it is in. */
static inline void list_prepend(struct link *list, struct link *link) {
    link_remove(link);
    *link = (struct link){list, list->next};
    link->previous->next = link->next->previous = link;
}

static inline void list_append(struct link *list, struct link *link) {
    link_remove(link);
    list_prepend(list->previous, link);
}

/* Removes the first link; NULL if there is none. */
static inline struct link *list_pop(struct link *list) {
    struct link *first = list->next;
    if (first == list) return NULL;
    list->next = first->next;
    list->next->previous = list;
    link_init(first);
    return first;
}

/* Moves all of `from` to the end of `list`. */
static inline void list_append_all(struct link *list, struct link *from) {
    if (list_is_empty(from)) return;
    from->next->previous = list->previous;
    from->previous->next = list;
    list->previous->next = from->next;
    list->previous = from->previous;
    link_init(from);
}
