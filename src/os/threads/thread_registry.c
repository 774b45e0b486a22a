#include "os/threads/thread_registry.h"

void thread_registry_add(struct thread_registry *registry, struct thread_record *record) {
    record->next = thread_registry_first(registry);
    atomic_store(&registry->newest, record);
    registry->count++;
}

static void abandon(struct thread_registry *registry, struct thread_record *record) {
    if (registry->set_abandoned) registry->set_abandoned(record, true);
    record->owner = (struct os_thread_id){0};
    record->next_abandoned = registry->abandoned[record->kind];
    registry->abandoned[record->kind] = record;
}

static void abandon_if_gone(struct thread_registry *registry, struct thread_record *record) {
    if (record->owner.thread && os_thread_is_gone(record->owner)) abandon(registry, record);
}

static struct thread_record *take_abandoned(struct thread_registry *registry, unsigned kind,
                                            size_t checks) {
    for (size_t i = 0; i < min_size(checks, registry->count) && !registry->abandoned[kind]; i++) {
        if (!registry->next_to_check) registry->next_to_check = thread_registry_first(registry);
        abandon_if_gone(registry, registry->next_to_check);
        registry->next_to_check = registry->next_to_check->next;
    }
    struct thread_record *record = registry->abandoned[kind];
    if (!record) return NULL;
    registry->abandoned[kind] = record->next_abandoned;
    if (registry->set_abandoned) registry->set_abandoned(record, false);
    return record;
}

struct thread_record *thread_registry_attach(struct thread_registry *registry, unsigned kind) {
    struct os_thread_id self = os_this_thread();
    os_lock(&registry->lock);
    struct thread_record *record = take_abandoned(registry, kind, registry->owners_checked);
    if (!record && (record = registry->create(kind))) {
        record->kind = kind;
        thread_registry_add(registry, record);
    }
    if (!record) record = take_abandoned(registry, kind, SIZE_MAX);
    if (record) record->owner = self;
    os_unlock(&registry->lock);
    return record;
}

void thread_registry_abandon(struct thread_registry *registry, struct thread_record *record) {
    os_lock(&registry->lock);
    abandon(registry, record);
    os_unlock(&registry->lock);
}

void thread_registry_check_owner(struct thread_registry *registry, struct thread_record *record) {
    os_lock(&registry->lock);
    abandon_if_gone(registry, record);
    os_unlock(&registry->lock);
}

void thread_registry_after_fork(struct thread_registry *registry,
                                struct thread_record *const *own) {
    os_lock(&registry->lock);
    for (struct thread_record *at = thread_registry_first(registry); at; at = at->next) {
        if (!at->owner.thread) continue;
        if (at == own[at->kind])
            at->owner = os_this_thread();
        else
            abandon(registry, at);
    }
    os_unlock(&registry->lock);
}
