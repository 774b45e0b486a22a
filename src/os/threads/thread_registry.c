#include "os/threads/thread_registry.h"

#define LOAD_HINT(hint) atomic_load_explicit(&(hint), memory_order_acquire)
#define STORE_HINT(hint, record) atomic_store_explicit(&(hint), record, memory_order_release)

uint64_t thread_registry_self(void) {
    struct os_thread_id id = os_this_thread();
    return (uint64_t)id.process << 32 | (uint32_t)id.thread;
}

void thread_registry_add(struct thread_registry *registry, struct thread_record *record,
                         unsigned kind, uint64_t owner) {
    record->kind = kind;
    STORE_RELAXED(record->owner, owner);
    record->next = thread_registry_first(registry);
    while (!atomic_compare_exchange_weak(&registry->newest, &record->next, record)) continue;
}

static bool change_owner(struct thread_record *record, uint64_t from, uint64_t to) {
    return atomic_compare_exchange_strong(&record->owner, &from, to);
}

static void note_abandoned(struct thread_registry *registry, struct thread_record *record) {
    STORE_HINT(registry->abandoned[record->kind].latest, record);
    STORE_HINT(registry->abandoned[record->kind].taken_last, NULL);
    ADD_RELAXED(registry->abandoned[record->kind].count, 1);
    if (registry->on_abandoned) registry->on_abandoned(record);
}

void thread_registry_abandon(struct thread_registry *registry, struct thread_record *record) {
    atomic_store_explicit(&record->owner, OWNER_NONE, memory_order_release);
    note_abandoned(registry, record);
}

void thread_registry_check_owner(struct thread_registry *registry, struct thread_record *record) {
    uint64_t owner = LOAD_RELAXED(record->owner);
    struct os_thread_id id = {(int)(owner >> 32), (int)(uint32_t)owner};
    if (id.process && os_thread_is_gone(id) && change_owner(record, owner, OWNER_NONE))
        note_abandoned(registry, record);
}

static bool claim(struct thread_registry *registry, struct thread_record *record, unsigned kind,
                  uint64_t owner) {
    if (record->kind != kind || LOAD_RELAXED(record->owner) != OWNER_NONE ||
        !change_owner(record, OWNER_NONE, owner))
        return false;
    if (registry->accepts && !registry->accepts(record)) {
        atomic_store_explicit(&record->owner, OWNER_NONE, memory_order_release);
        return false;
    }
    ADD_RELAXED(registry->abandoned[kind].count, -1);
    return true;
}

/* The record after this one, wrapping round to the first. NULL gives the first. */
static struct thread_record *after(struct thread_registry *registry, struct thread_record *record) {
    return record && record->next ? record->next : thread_registry_first(registry);
}

/* The search goes on from the record that was taken last, so that starting many threads takes
 * linear time. */
static struct thread_record *take_abandoned(struct thread_registry *registry, unsigned kind,
                                            uint64_t owner) {
    struct thread_record *latest = LOAD_HINT(registry->abandoned[kind].latest);
    if (!latest || LOAD_RELAXED(registry->abandoned[kind].count) <= 0) return NULL;
    if (claim(registry, latest, kind, owner)) return latest;
    struct thread_record *start = after(registry, LOAD_HINT(registry->abandoned[kind].taken_last));
    struct thread_record *record = start;
    while (!claim(registry, record, kind, owner))
        if ((record = after(registry, record)) == start) return NULL;
    STORE_HINT(registry->abandoned[kind].taken_last, record);
    return record;
}

static struct thread_record *take_from_ended(struct thread_registry *registry, unsigned kind,
                                             uint64_t owner, size_t checks) {
    struct thread_record *start = LOAD_HINT(registry->next_to_check) ?: after(registry, NULL);
    for (struct thread_record *record = start; record && checks--;) {
        thread_registry_check_owner(registry, record);
        struct thread_record *next = after(registry, record);
        STORE_HINT(registry->next_to_check, next);
        if (claim(registry, record, kind, owner)) return record;
        record = next == start ? NULL : next;
    }
    return NULL;
}

struct thread_record *thread_registry_attach(struct thread_registry *registry, unsigned kind,
                                             uint64_t owner) {
    struct thread_record *record = take_abandoned(registry, kind, owner);
    if (!record) record = take_from_ended(registry, kind, owner, registry->owners_checked);
    if (!record && (record = registry->create(kind)))
        thread_registry_add(registry, record, kind, owner);
    return record ?: take_from_ended(registry, kind, owner, SIZE_MAX);
}

void thread_registry_after_fork(struct thread_registry *registry,
                                struct thread_record *const *own) {
    for (unsigned kind = 0; kind < THREAD_RECORD_KINDS; kind++)
        STORE_RELAXED(registry->abandoned[kind].count, 0);
    for (struct thread_record *at = thread_registry_first(registry); at; at = at->next) {
        if (at == own[at->kind])
            STORE_RELAXED(at->owner, thread_registry_self());
        else if (LOAD_RELAXED(at->owner) != OWNER_EVERYONE)
            thread_registry_abandon(registry, at);
    }
}
