/* A precise mark-and-sweep collector, for game objects that point at each other freely. A process
 * has one collector. <sumac/gc.hpp> has the C++ classes.
 *
 * An object lives while a root leads to it through declared fields. The roots are the root set, the
 * objects that have a keep flag, and holders. Local variables are not roots, so a collection
 * happens only inside sumac_end_frame and sumac_gc_collect. A collection only finds the dead
 * objects, and needs no memory to succeed. A sweep then destroys them, a little in each frame.
 * Nothing recurses over the objects, so a chain may be a million deep.
 *
 * - The first thread that uses the collector owns it, and may make every call. Its sumac_end_frame
 *   collects and sweeps, and destructors run on it.
 * - Another thread may touch objects, and make the calls that are marked "Guarded", only between
 *   sumac_gc_enter and sumac_gc_leave.
 * - Any thread may call sumac_gc_define_class and sumac_gc_request at any time.
 * - A low-memory callback may call only sumac_gc_request. It must not collect, because the code
 *   that it interrupted has objects in local variables.
 * - Callbacks must not throw or longjmp. A forked child must not use a collector that has started
 *   threads.
 *
 * Objects are in the default heap, whichever heap the thread has set. Their members follow the set
 * heap like any malloc, so let the sweep finish before destroying that heap. In a dump, an object
 * appears at the line that created it.
 *
 * A wrong class, or an owner's call from another thread, is always refused with a message. At the
 * level `full`, two more mistakes are reported: a guarded call from a thread that has not entered,
 * and a field that holds a collected or dying object. Reports then follow the option on_error.
 * Under `log`, the bad field is set to NULL. */
#ifndef SUMAC_GC_H
#define SUMAC_GC_H

#include <stdio.h>
#include <sumac/engine_base.h>

SUMAC_BEGIN_C

/* Fields. A class lists the fields that hold references, with the macros below:
 *
 *     static const struct sumac_gc_field fields[] = {
 *         SUMAC_GC_REF(struct unit, target), SUMAC_GC_END};
 *
 * A reference is NULL or the pointer that sumac_gc_new returned, and never a pointer into an
 * object. For an array, `element` is the list of each element's fields, or NULL if each element is
 * itself a reference. */

/* `member` is one reference. */
#define SUMAC_GC_REF(type, member) SUMAC_GC_STRUCT(type, member, NULL)

/* `member` is a nested struct, whose own list of fields is `fields`. */
#define SUMAC_GC_STRUCT(type, member, fields)                                                      \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_INLINE, type, member, SUMAC_GC_SIZE(type, member), 1, 0, fields,  \
                   NULL, NULL)

/* `member` is a C array of references or structs. */
#define SUMAC_GC_FIXED_ARRAY(type, member, element)                                                \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_INLINE, type, member, SUMAC_GC_STRIDE(type, member),              \
                   SUMAC_GC_SIZE(type, member) / SUMAC_GC_STRIDE(type, member), 0, element, NULL,  \
                   NULL)

/* `member` points to as many elements as the integer field `count` says. */
#define SUMAC_GC_ARRAY(type, member, count, element)                                               \
    SUMAC_GC_MAP(type, member, count, element, NULL)

/* A hash table. `member` points to as many entries as the integer field `capacity` says, and the
 * function `in_use` says which of them to look at. */
#define SUMAC_GC_MAP(type, member, capacity, element, in_use)                                      \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_POINTED, type, member, SUMAC_GC_STRIDE(type, member),             \
                   SUMAC_GC_OFFSET(type, capacity), SUMAC_GC_SIZE(type, capacity), element,        \
                   in_use, NULL)

/* Anything else, such as a std::map, a union or a struct that contains itself. The function `trace`
 * is given the address of `member`, and calls sumac_gc_trace for each reference in it. */
#define SUMAC_GC_CALLBACK(type, member, trace)                                                     \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_CALLBACK, type, member, 0, 0, 0, NULL, NULL, trace)

/* Ends a list of fields. */
#define SUMAC_GC_END                                                                               \
    { SUMAC_GC_KIND_END, 0, NULL, 0, 0, 0, NULL, NULL, NULL }

/* What a trace callback reports its references to. */
typedef struct sumac_gc_tracer sumac_gc_tracer;

/* The callbacks of SUMAC_GC_MAP and SUMAC_GC_CALLBACK. They run on any marking thread, though on
 * only one at a time for each object. They must make no call to the collector except
 * sumac_gc_trace. `map` is the struct that contains the hash table's fields. */
typedef bool sumac_gc_in_use_fn(const void *map, size_t index);
typedef void sumac_gc_trace_fn(void *member, sumac_gc_tracer *tracer);

/* Reports one reference from a trace callback. Store the result in place of the reference: it is
 * NULL if the object is pending kill, and otherwise `object`. */
SUMAC_API void *sumac_gc_trace(sumac_gc_tracer *tracer, void *object);

/* One entry in a list of fields. Make it with the macros above. This struct's members, and the
 * names that follow it, are not for direct use. */
struct sumac_gc_field {
    uint32_t kind;
    uint32_t count_size;
    const char *name;
    size_t offset, element_size, count;
    const struct sumac_gc_field *element;
    sumac_gc_in_use_fn *in_use;
    sumac_gc_trace_fn *trace;
};

enum { SUMAC_GC_KIND_END, SUMAC_GC_KIND_INLINE, SUMAC_GC_KIND_POINTED, SUMAC_GC_KIND_CALLBACK };
#define SUMAC_GC_SIZE(type, member) sizeof(((type *)0)->member)
#define SUMAC_GC_STRIDE(type, member) sizeof(*((type *)0)->member)
#if defined(__cplusplus) && __cplusplus >= 201703L
/* gcc and clang support offsetof in a polymorphic class, and only warn of it. */
#define SUMAC_GC_OFFSET(type, member)                                                              \
    [] {                                                                                           \
        _Pragma("GCC diagnostic push") _Pragma(                                                    \
            "GCC diagnostic ignored \"-Winvalid-offsetof\"") return offsetof(type, member);        \
        _Pragma("GCC diagnostic pop")                                                              \
    }()
#else
#define SUMAC_GC_OFFSET(type, member) offsetof(type, member)
#endif
#define SUMAC_GC_FIELD(kind, type, member, size, count, count_size, element, in_use, trace)        \
    {                                                                                              \
        kind, count_size, #member, SUMAC_GC_OFFSET(type, member), size, count, element, in_use,    \
            trace                                                                                  \
    }

/* Classes */

/* A class that sumac_gc_define_class has made. */
typedef struct sumac_gc_class sumac_gc_class;

/* Describes a class to sumac_gc_define_class. Every field but `size` may be left zero. Later
 * releases add fields only at the end. */
struct sumac_gc_class_info {
    const char *name;                    /* for messages and chains; it is copied */
    size_t size;                         /* of an object, including its parent */
    const sumac_gc_class *parent;        /* the class of the object's first member */
    const struct sumac_gc_field *fields; /* not including the parent's fields */

    /* The steps of destruction, in order. Each step runs for the class and then for its ancestors.
     * They run on the collector's thread, and may create, release and load.
     *
     * Of the objects that die together, all begin before any finishes, and all finish before any is
     * freed. So these three steps may read the other dying objects. It also means that one object
     * which is never ready holds up all the others. After 10 seconds Sumac names its class. */
    void (*begin_destroy)(void *object);
    bool (*is_ready)(void *object); /* asked again every frame until it is true */
    void (*finish_destroy)(void *object);

    /* Frees memory that only this object owns, just before the object is freed. With
     * `free_in_background` it runs on the background thread. */
    void (*free_members)(void *object);
};

/* Defines a class, which lasts as long as the process. Any thread may call this. Pass sizeof *info.
 * The class must be smaller than 512 MB. Returns NULL, with a message that names the class and the
 * field, if the declaration is wrong. It also returns NULL if memory is exhausted. */
SUMAC_API const sumac_gc_class *sumac_gc_define_class(const struct sumac_gc_class_info *info,
                                                      size_t size);

/* Objects */

/* Guarded. Returns a zeroed object, or NULL if memory is exhausted. The object is aligned to 16
 * bytes, and costs 29 bytes more than its size. */
SUMAC_API void *sumac_gc_new(const sumac_gc_class *type);

/* Guarded. Whether the object is of this class or of one derived from it. */
SUMAC_API bool sumac_gc_is_a(const void *object, const sumac_gc_class *type);

/* Guarded. Marks the object as pending kill, even if it is a root. sumac_gc_is_valid and weak
 * handles see that at once. The next collection sets every declared reference to the object to
 * NULL, keys of maps included, and starts its destruction. */
SUMAC_API void sumac_gc_destroy(void *object);

/* Guarded. False for NULL, and for an object that is pending kill or being destroyed. */
SUMAC_API bool sumac_gc_is_valid(const void *object);

/* A handle that does not keep its object alive. It can be copied freely and needs no freeing. A
 * handle of all zeros reads as NULL. */
typedef struct sumac_gc_weak {
    uint32_t index, serial;
} sumac_gc_weak;

/* Guarded. Returns a weak handle to the object. */
SUMAC_API sumac_gc_weak sumac_gc_weak_of(const void *object);

/* Guarded. Returns the handle's object, or NULL once the object is not valid. */
SUMAC_API void *sumac_gc_weak_get(sumac_gc_weak weak);

/* Roots */

/* Guarded. These add an object to the root set, and remove it. Additions are not counted, so one
 * removal undoes any number of them. */
SUMAC_API void sumac_gc_add_root(void *object);
SUMAC_API void sumac_gc_remove_root(void *object);

/* Guarded. These set and get an object's 16 flags, whose meaning is the game's. An object that has
 * any of the configuration's `keep_flags` is a root. */
SUMAC_API void sumac_gc_set_flags(void *object, uint16_t flags);
SUMAC_API uint16_t sumac_gc_flags(const void *object);

/* A holder is a struct outside the collector, such as the game's globals, whose references are
 * roots. */
typedef struct sumac_gc_holder sumac_gc_holder;

/* Makes the struct at `address` a holder. The class `layout` gives its fields. Returns NULL if
 * memory is exhausted. */
SUMAC_API sumac_gc_holder *sumac_gc_add_holder(void *address, const sumac_gc_class *layout);

/* Stops treating a holder's references as roots. Call it before the struct goes away. */
SUMAC_API void sumac_gc_remove_holder(sumac_gc_holder *holder);

/* Collecting */

/* A time with no limit. */
#define SUMAC_GC_UNLIMITED UINT64_MAX

/* The collector's settings. Get them, change them and set them. For a game that must repeat
 * exactly, set both times to SUMAC_GC_UNLIMITED and request collections by frame count. Later
 * releases add fields only at the end. */
struct sumac_gc_config {
    /* The time between the collections that sumac_end_frame starts. The default is 60 s. */
    uint64_t interval_ns;
    /* The time for sweeping in each frame. It is checked between steps, so a slow destructor
     * overruns it. The default is 2 ms. */
    uint64_t sweep_budget_ns;
    /* The most threads that mark, from 1 to 64, counting the collector's own. At most one worker is
     * added for every 4,096 objects. The default is one for each core, up to 8. */
    uint32_t mark_threads;
    uint16_t keep_flags; /* The flags that make an object a root. The default is all 16. */
    /* Whether another thread runs free_members and frees dead objects. The default is false. */
    bool free_in_background;
};

/* These get and set the configuration. Pass sizeof *config. Setting returns false, with a message,
 * if a value is wrong. */
SUMAC_API void sumac_gc_get_config(struct sumac_gc_config *config, size_t size);
SUMAC_API bool sumac_gc_set_config(const struct sumac_gc_config *config, size_t size);

/* Makes the next sumac_end_frame collect. Any thread may call it, and so may a low-memory
 * callback. */
SUMAC_API void sumac_gc_request(void);

/* Collects now, and returns how many objects died. It runs no destructors: the following frames do
 * that, or sumac_gc_sweep. It must not be called from a step of destruction, or between
 * sumac_gc_enter and sumac_gc_leave. */
SUMAC_API size_t sumac_gc_collect(void);

/* Destroys dead objects for about `budget_ns`, and returns whether all of them have been freed. It
 * always makes progress, and never waits for an object to be ready. */
SUMAC_API bool sumac_gc_sweep(uint64_t budget_ns);

/* Destroys every object, roots included, and waits until each is ready. It then removes the
 * holders, stops the collector's threads and restores the default configuration. Any thread may
 * become the owner afterwards. */
SUMAC_API void sumac_gc_shutdown(void);

/* A thread other than the owner uses objects between these two calls, during which no collection
 * runs. Pairs of calls may nest. sumac_end_frame delays a collection for up to 10 frames, and then
 * waits for the thread. The objects that the thread has made must be reachable from a root before
 * it leaves. */
SUMAC_API void sumac_gc_enter(void);
SUMAC_API void sumac_gc_leave(void);

/* Queries */

/* The collector's statistics. Later releases add fields only at the end. */
struct sumac_gc_stats {
    uint64_t live;  /* objects, including those that the next collection will find dead */
    uint64_t dying; /* objects that have been found dead and are not freed yet */

    /* How many collections there have been, and how long the last one and the last sweep took. */
    uint64_t collections;
    uint64_t last_mark_ns;
    uint64_t last_sweep_ns;
};

/* Guarded. Fills in the statistics. Pass sizeof *stats. */
SUMAC_API void sumac_gc_get_stats(struct sumac_gc_stats *stats, size_t size);

/* One step on the way from a root to an object. */
struct sumac_gc_link {
    void *address; /* an object, or in the first link perhaps a holder's struct */
    const char *class_name;
    const char *field; /* the field that leads to the next link; NULL in the last link */
};

/* Finds what keeps an object alive: the shortest chain to it from a root. It copies up to
 * `capacity` links, root first, and returns the chain's whole length. The result is 0 if nothing
 * keeps the object, and SIZE_MAX if memory is exhausted. */
SUMAC_API size_t sumac_gc_chain(const void *object, struct sumac_gc_link *links, size_t capacity);

/* Prints the first 32 links of that chain, with the names of the classes and fields. */
SUMAC_API void sumac_gc_print_chain(const void *object, FILE *stream);

SUMAC_END_C

#endif
