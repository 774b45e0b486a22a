/* The public calls on single objects and on holders. */
#include "../common/base.h"
#include "access.h"
#include "collector.h"
#include "table.h"

void *sumac_gc_new(const sumac_gc_class *type) {
    if (!type) MISUSE("sumac_gc_new: the class is NULL; check what sumac_gc_define_class returned");
    if (!type || !access_check(ACCESS_GUARDED, __func__)) return NULL;
    collector_start();
    struct header *header = lasting_alloc(sizeof *header + type->info.size);
    if (!header) return NULL;
    header->type = type;
    if (table_add(header)) return header + 1;
    sumac_free(header);
    return NULL;
}

/* Returns the object's header, or NULL if there is no object or the call is refused. While
 * tracking, freed memory is filled and quarantined, so a stale pointer is recognised. */
static struct header *checked_header(const void *object, const char *call) {
    if (!object || !access_check(ACCESS_GUARDED, call)) return NULL;
    if (!mode_is_tracking() || table_holds(header_of(object))) return header_of(object);
    MISUSE("%s: %p is not an object, or has been collected; keep it in a declared field, a root or "
           "a weak handle",
           call, object);
    return NULL;
}

static bool is_valid(const struct header *header) {
    return header && !is_pending_kill(header) && set_has(SET_LIVE, header->index);
}

bool sumac_gc_is_valid(const void *object) {
    return is_valid(checked_header(object, __func__));
}

bool sumac_gc_is_a(const void *object, const sumac_gc_class *type) {
    const struct header *header = checked_header(object, __func__);
    for (const sumac_gc_class *at = header ? header->type : NULL; at; at = at->info.parent)
        if (at == type) return true;
    return false;
}

sumac_gc_weak sumac_gc_weak_of(const void *object) {
    const struct header *header = checked_header(object, __func__);
    return header ? table_weak_of(header) : (sumac_gc_weak){0};
}

void *sumac_gc_weak_get(sumac_gc_weak weak) {
    if (!access_check(ACCESS_GUARDED, __func__)) return NULL;
    struct header *header = table_weak_get(weak);
    return header && !is_pending_kill(header) ? header + 1 : NULL;
}

/* Adds and removes bits of the object's state, and replaces its flags unless `flags` is NULL. The
 * stores are relaxed and pair with nothing. They are atomic only because other threads read the
 * fields without the lock. */
static void change(struct header *header, uint8_t add, uint8_t remove, const uint16_t *flags) {
    if (!header) return;
    pthread_mutex_lock(&table.lock);
    __atomic_store_n(&header->state, (header->state | add) & ~remove, __ATOMIC_RELAXED);
    if (flags) __atomic_store_n(&header->flags, *flags, __ATOMIC_RELAXED);
    set_put(SET_MAYBE_ROOT, header->index,
            set_has(SET_LIVE, header->index) && is_root(header, UINT16_MAX));
    pthread_mutex_unlock(&table.lock);
}

void sumac_gc_destroy(void *object) {
    change(checked_header(object, __func__), STATE_PENDING_KILL, 0, NULL);
}

void sumac_gc_add_root(void *object) {
    struct header *header = checked_header(object, __func__);
    if (header && !set_has(SET_LIVE, header->index))
        MISUSE("sumac_gc_add_root: this %s is being destroyed, and cannot be brought back",
               header->type->info.name);
    change(header, STATE_ROOT, 0, NULL);
}

void sumac_gc_remove_root(void *object) {
    change(checked_header(object, __func__), 0, STATE_ROOT, NULL);
}

void sumac_gc_set_flags(void *object, uint16_t flags) {
    change(checked_header(object, __func__), 0, 0, &flags);
}

uint16_t sumac_gc_flags(const void *object) {
    const struct header *header = checked_header(object, __func__);
    return header ? __atomic_load_n(&header->flags, __ATOMIC_RELAXED) : 0;
}

sumac_gc_holder *sumac_gc_add_holder(void *address, const sumac_gc_class *layout) {
    if (!address || !layout) MISUSE("sumac_gc_add_holder: it needs an address and a class");
    if (!address || !layout || !access_check(ACCESS_OWNER, __func__)) return NULL;
    sumac_gc_holder *holder = lasting_alloc(sizeof *holder);
    if (!holder) return NULL;
    *holder = (sumac_gc_holder){.address = address, .layout = layout};
    link_init(&holder->link);
    list_append(&holders, &holder->link);
    return holder;
}

void sumac_gc_remove_holder(sumac_gc_holder *holder) {
    if (!holder || !access_check(ACCESS_OWNER, __func__)) return;
    link_remove(&holder->link);
    sumac_free(holder);
}
