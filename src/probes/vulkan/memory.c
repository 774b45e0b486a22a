#include "vulkan/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Bytes of some memory that one resource counts. The ranges of one memory never overlap. They are
 * in a tree of the memory's, and each is also in a list of its resource's. */
struct range {
    uint64_t start, end;
    struct range *next;
};

/* Ranges that overlap compare as equal, so a search finds any range that overlaps its key. */
static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static uint64_t add_range(void **tree, struct range wanted, struct range **owned) {
    struct range *range = probe_copy(&wanted, sizeof wanted);
    sumac_begin_internal();
    bool is_added = range && tsearch(range, tree, compare_ranges);
    sumac_end_internal();
    if (!is_added) return free(range), 0;
    range->next = *owned;
    *owned = range;
    return wanted.end - wanted.start;
}

/* Adds the parts of [start, end) that are not in the tree to the tree and to `owned`, and returns
 * their total length. Each turn of the loop narrows the rest of the range to its first gap, which
 * may be empty. */
static uint64_t ranges_claim(void **tree, uint64_t start, uint64_t end, struct range **owned) {
    uint64_t added = 0;
    while (start < end) {
        struct range gap = {start, end, NULL}, *const * found;
        start = end;
        while (gap.start < gap.end && (found = tfind(&gap, tree, compare_ranges))) {
            gap.end = (*found)->start;
            start = (*found)->end;
        }
        if (gap.start < gap.end) added += add_range(tree, gap, owned);
    }
    return added;
}

/* Removes all of one resource's ranges from the tree, and empties its list. */
static void ranges_release(void **tree, struct range **owned) {
    for (struct range *range; (range = *owned); free(range)) {
        *owned = range->next;
        tdelete(range, tree, compare_ranges);
    }
}

struct object {
    struct key key;
    uint64_t size;
    uint64_t counted;   /* the bytes that it is registered with */
    bool is_registered; /* false if the object is older than the tracking */
    char label[LABEL_SIZE];

    /* These are only for memory. */
    LIST_HEAD(, object) bound;    /* the buffers and images in it */
    TAILQ_HEAD(, object) aliases; /* the resources that share bytes with an earlier one */
    void *owned;                  /* a tree of the ranges that the resources count */
    bool is_imported;
    struct object *next_sharer; /* a ring of the memory objects that share one payload, or NULL */
    struct export *exports;     /* a list */

    /* These are only for resources. */
    struct object *memory; /* or NULL */
    uint64_t offset;
    sumac_gpu_shape shape; /* zeros for a buffer */
    bool fills_memory, is_alias;
    LIST_ENTRY(object) link;
    TAILQ_ENTRY(object) alias_link;
    struct range *ranges; /* a list of the ranges that this resource counts */
};

struct export {
    struct key file;
    struct object *memory; /* NULL once other memory has been exported as the same file */
    struct export *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *exports;

static const char *kind_of(const struct object *object) {
    if (object->key.kind == VK_OBJECT_TYPE_DEVICE_MEMORY) return "Vulkan memory";
    return object->key.kind == VK_OBJECT_TYPE_BUFFER ? "Vulkan buffer" : "Vulkan image";
}

static struct key key_of(const struct device_objects *objects, VkObjectType type, uint64_t handle) {
    return (struct key){type, handle ^ objects->id << 56};
}

static void publish(const struct object *object) {
    if (object->is_registered)
        sumac_update_gpu_object(kind_of(object), object->key.handle, object->counted,
                                object->label);
}

static void describe(const struct object *object, const sumac_gpu_shape *shape) {
    if (object->is_registered)
        sumac_describe_gpu_object(kind_of(object), object->key.handle, shape);
}

static void lend_label(const struct object *object) {
    if (!object->memory || !object->fills_memory || *object->memory->label) return;
    memcpy(object->memory->label, object->label, sizeof object->label);
    publish(object->memory);
}

/* `from` shrinks before `to` grows, so that the total never shows a false peak. */
static void move_bytes(struct object *from, struct object *to, uint64_t bytes) {
    if (!bytes) return;
    from->counted -= bytes;
    publish(from);
    to->counted += bytes;
    publish(to);
}

/* Gives a resource those of its bytes that no other resource counts. Returns whether it now counts
 * all of its bytes. */
static bool claim(struct object *object) {
    struct object *memory = object->memory;
    uint64_t end = object->offset + object->size;
    move_bytes(memory, object,
               ranges_claim(&memory->owned, object->offset, end < memory->size ? end : memory->size,
                            &object->ranges));
    return object->counted == object->size;
}

static void bind(struct object *object, struct object *memory, uint64_t offset) {
    object->memory = memory;
    object->offset = offset;
    object->fills_memory = memory->is_registered && !offset && object->size > memory->size / 2;
    LIST_INSERT_HEAD(&memory->bound, object, link);
    lend_label(object);
    if (object->fills_memory) describe(memory, &object->shape);
    object->is_alias = !object->fills_memory && !memory->is_imported && !claim(object);
    if (object->is_alias) TAILQ_INSERT_TAIL(&memory->aliases, object, alias_link);
}

static void unbind(struct object *object, struct object *memory) {
    LIST_REMOVE(object, link);
    if (object->is_alias) TAILQ_REMOVE(&memory->aliases, object, alias_link);
    ranges_release(&memory->owned, &object->ranges);
    move_bytes(object, memory, object->counted);
    object->memory = NULL;
}

/* Passes the bytes that a resource has given up to the resources that alias them. */
static void hand_on(struct object *memory, uint64_t start, uint64_t end) {
    for (struct object *alias = TAILQ_FIRST(&memory->aliases), *next; alias; alias = next) {
        next = TAILQ_NEXT(alias, alias_link);
        if (alias->offset >= end || alias->offset + alias->size <= start || !claim(alias)) continue;
        alias->is_alias = false;
        TAILQ_REMOVE(&memory->aliases, alias, alias_link);
    }
}

/* An exported payload lasts until all the memory objects that share it are freed. So when the
 * object that counts the payload is freed, another sharer takes over. Resources that are bound in
 * that sharer from then on count as usual. */
static void leave_sharers(struct object *memory) {
    struct object *before = memory->next_sharer;
    while (before->next_sharer != memory) before = before->next_sharer;
    before->next_sharer = before == memory->next_sharer ? NULL : memory->next_sharer;
    if (memory->is_imported) return;
    before->is_imported = false;
    before->counted = before->size;
    publish(before);
}

static void forget_exports(struct object *memory) {
    for (struct export *export; (export = memory->exports); free(export)) {
        memory->exports = export->next;
        if (export->memory) tree_remove(&exports, export);
    }
}

/* Takes an object out of everything but its device's tree. */
static void detach(struct object *object) {
    struct object *memory = object->memory;
    if (memory) {
        unbind(object, memory);
        hand_on(memory, object->offset, object->offset + object->size);
    }
    while (!LIST_EMPTY(&object->bound)) unbind(LIST_FIRST(&object->bound), object);
    if (object->is_registered) sumac_unregister_resource(kind_of(object), object->key.handle);
    if (object->next_sharer) leave_sharers(object);
    forget_exports(object);
}

static void forget(struct device_objects *objects, struct object *object) {
    detach(object);
    tree_delete(&objects->tree, object);
}

/* Adds a record, in place of any with the same handle. Returns NULL if memory is exhausted. */
static struct object *add(struct device_objects *objects, VkObjectType type, uint64_t handle,
                          uint64_t size, uint64_t counted) {
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) forget(objects, object);
    if (!(object = tree_obtain(&objects->tree, key_of(objects, type, handle), sizeof *object)))
        return NULL;
    object->size = size;
    object->counted = counted;
    object->is_registered = is_tracking();
    TAILQ_INIT(&object->aliases);
    if (object->is_registered)
        sumac_register_gpu_object(kind_of(object), object->key.handle, counted);
    return object;
}

/* Memory has a record even while tracking is off, for the resources that are bound in it later. */
void memory_note_allocated(struct device_objects *objects, uint64_t handle, uint64_t size) {
    pthread_mutex_lock(&lock);
    add(objects, VK_OBJECT_TYPE_DEVICE_MEMORY, handle, size, size);
    pthread_mutex_unlock(&lock);
}

/* Some drivers export everything as descriptors of a single device file, and then only the
 * descriptor's number tells two exports apart. This makes a raw system call because glibc 2.31 does
 * not export fstat. */
struct key memory_identify_file(int descriptor) {
    struct statx file = {0};
    int error = errno;
    syscall(SYS_statx, descriptor, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO, &file);
    errno = error;
    if (!file.stx_ino || S_ISCHR(file.stx_mode))
        return (struct key){UINT64_MAX, (uint64_t)descriptor};
    return (struct key){(uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor, file.stx_ino};
}

void memory_note_exported(struct device_objects *objects, uint64_t handle, struct key file) {
    pthread_mutex_lock(&lock);
    struct object *memory =
        tree_find(&objects->tree, key_of(objects, VK_OBJECT_TYPE_DEVICE_MEMORY, handle));
    struct export *export = tree_find(&exports, file);
    if (export && export->memory != memory) {
        tree_remove(&exports, export);
        export->memory = NULL;
    }
    if (memory && (export = tree_obtain(&exports, file, sizeof *export)) && !export->memory) {
        *export = (struct export){file, memory, memory->exports};
        memory->exports = export;
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_imported(struct device_objects *objects, uint64_t handle, uint64_t size,
                          const struct key *file) {
    pthread_mutex_lock(&lock);
    struct object *memory = add(objects, VK_OBJECT_TYPE_DEVICE_MEMORY, handle, size, 0);
    const struct export *export = file ? tree_find(&exports, *file) : NULL;
    if (memory) memory->is_imported = true;
    if (memory && export && export->memory->size == size) {
        memory->next_sharer = export->memory->next_sharer ?: export->memory;
        export->memory->next_sharer = memory;
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_created(struct device_objects *objects, VkObjectType type, uint64_t handle,
                         uint64_t size, const sumac_gpu_shape *shape) {
    pthread_mutex_lock(&lock);
    struct object *object = add(objects, type, handle, size, 0);
    if (object && shape) {
        object->shape = *shape;
        describe(object, shape);
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_bound(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       uint64_t memory, uint64_t offset) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    struct object *known =
        tree_find(&objects->tree, key_of(objects, VK_OBJECT_TYPE_DEVICE_MEMORY, memory));
    if (object && known && !object->memory) bind(object, known, offset);
    pthread_mutex_unlock(&lock);
}

void memory_note_label(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       const char *label) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) {
        snprintf(object->label, sizeof object->label, "%s", label ?: "");
        publish(object);
        lend_label(object);
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_destroyed(struct device_objects *objects, VkObjectType type, uint64_t handle) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) forget(objects, object);
    pthread_mutex_unlock(&lock);
}

static void release(void *object) {
    detach(object);
    free(object);
}

void memory_note_all_destroyed(struct device_objects *objects) {
    pthread_mutex_lock(&lock);
    tdestroy(objects->tree, release);
    objects->tree = NULL;
    pthread_mutex_unlock(&lock);
}
