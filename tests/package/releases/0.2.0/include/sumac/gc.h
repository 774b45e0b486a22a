/* A precise mark-and-sweep collector for game objects. There is one in a process.
 *
 * An object lives while a root leads to it through declared fields. Local variables are not roots,
 * so collections happen only inside sumac_end_frame and sumac_gc_collect.
 *
 * The collector belongs to the first thread that uses it, whose sumac_end_frame drives it. Other
 * threads may touch objects and make the calls marked "guarded" only between sumac_gc_enter and
 * sumac_gc_leave. Callbacks must return normally. */
#ifndef SUMAC_GC_H
#define SUMAC_GC_H

#include <stdio.h>
#include <sumac/engine_base.h>

SUMAC_BEGIN_C

/* Fields. A list of them ends with SUMAC_GC_END. A reference is a pointer that sumac_gc_new
 * returned, or NULL. `element` is the list of an element's fields, or NULL if it is a reference. */

#define SUMAC_GC_REF(type, member) SUMAC_GC_STRUCT(type, member, NULL)
#define SUMAC_GC_STRUCT(type, member, fields)                                                      \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_INLINE, type, member, SUMAC_GC_SIZE(type, member), 1, 0, fields,  \
                   NULL, NULL)

/* `member` is a C array. */
#define SUMAC_GC_FIXED_ARRAY(type, member, element)                                                \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_INLINE, type, member, SUMAC_GC_STRIDE(type, member),              \
                   SUMAC_GC_SIZE(type, member) / SUMAC_GC_STRIDE(type, member), 0, element, NULL,  \
                   NULL)

/* `member` points to as many elements as the integer field `count` says. */
#define SUMAC_GC_ARRAY(type, member, count, element)                                               \
    SUMAC_GC_MAP(type, member, count, element, NULL)

/* A hash table: `member` points to `capacity` entries, of which only those in use are looked at. */
#define SUMAC_GC_MAP(type, member, capacity, element, in_use)                                      \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_POINTED, type, member, SUMAC_GC_STRIDE(type, member),             \
                   SUMAC_GC_OFFSET(type, capacity), SUMAC_GC_SIZE(type, capacity), element,        \
                   in_use, NULL)

/* Anything else, such as a std::map or a union: `trace` gets the address of `member`. */
#define SUMAC_GC_CALLBACK(type, member, trace)                                                     \
    SUMAC_GC_FIELD(SUMAC_GC_KIND_CALLBACK, type, member, 0, 0, 0, NULL, NULL, trace)

#define SUMAC_GC_END                                                                               \
    { SUMAC_GC_KIND_END, 0, NULL, 0, 0, 0, NULL, NULL, NULL }

typedef struct sumac_gc_tracer sumac_gc_tracer;

/* These two run on any marking thread, though on one at a time for an object. They must call
 * nothing of the collector's but sumac_gc_trace. `map` is the struct that has the map's fields. */
typedef bool sumac_gc_in_use_fn(const void *map, size_t index);
typedef void sumac_gc_trace_fn(void *member, sumac_gc_tracer *tracer);

/* Reports one reference. Returns what to store in its place: NULL if it is pending kill. */
SUMAC_API void *sumac_gc_trace(sumac_gc_tracer *tracer, void *object);

/* Made by the macros above. */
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

typedef struct sumac_gc_class sumac_gc_class;

/* All but the size may be left zero. Later releases add fields only at the end. */
struct sumac_gc_class_info {
    const char *name;
    size_t size;
    const sumac_gc_class *parent;        /* which the object starts with */
    const struct sumac_gc_field *fields; /* apart from the parent's */

    /* Destruction. Each step runs for the class and then for its ancestors. All the objects that
     * die together begin before any finishes, and finish before any is freed, so these three may
     * read each other. They run on the collector's thread, and may create, release and load. */
    void (*begin_destroy)(void *object);
    bool (*is_ready)(void *object); /* asked again every frame until it is true */
    void (*finish_destroy)(void *object);

    /* Frees memory that only the object owns. With `free_in_background` it runs on that thread. */
    void (*free_members)(void *object);
};

/* Compiles the fields. Any thread may call it, and the class lasts as long as the process. Pass
 * sizeof *info. NULL, with a message, if the declaration is wrong or memory is exhausted. */
SUMAC_API const sumac_gc_class *sumac_gc_define_class(const struct sumac_gc_class_info *info,
                                                      size_t size);

/* Objects */

/* Guarded. A zeroed object, aligned to 16 bytes; NULL if memory is exhausted. */
SUMAC_API void *sumac_gc_new(const sumac_gc_class *type);

/* Guarded. Whether the object is of this class or of one derived from it. */
SUMAC_API bool sumac_gc_is_a(const void *object, const sumac_gc_class *type);

/* Guarded. Marks the object pending-kill, even a root. It reads as invalid at once, and the next
 * collection sets the references to it to NULL and starts its destruction. */
SUMAC_API void sumac_gc_destroy(void *object);

/* Guarded. False for NULL, and for an object that is pending kill or being destroyed. */
SUMAC_API bool sumac_gc_is_valid(const void *object);

/* Guarded. A weak handle reads as NULL once its object is not valid, as all zeros does. */
typedef struct sumac_gc_weak {
    uint32_t index, serial;
} sumac_gc_weak;
SUMAC_API sumac_gc_weak sumac_gc_weak_of(const void *object);
SUMAC_API void *sumac_gc_weak_get(sumac_gc_weak weak);

/* Roots */

/* Guarded. The root set is a set: one removal undoes any number of additions. */
SUMAC_API void sumac_gc_add_root(void *object);
SUMAC_API void sumac_gc_remove_root(void *object);

/* Guarded. Sixteen flags whose meaning is the game's. An object that has one of the configuration's
 * `keep_flags` is a root. */
SUMAC_API void sumac_gc_set_flags(void *object, uint16_t flags);
SUMAC_API uint16_t sumac_gc_flags(const void *object);

/* Makes roots of the references in a struct that is not an object, such as the game's globals.
 * `layout` gives its fields. NULL if memory is exhausted. */
typedef struct sumac_gc_holder sumac_gc_holder;
SUMAC_API sumac_gc_holder *sumac_gc_add_holder(void *address, const sumac_gc_class *layout);
SUMAC_API void sumac_gc_remove_holder(sumac_gc_holder *holder);

/* Collecting */

#define SUMAC_GC_UNLIMITED UINT64_MAX

/* Get the configuration, change it and set it. Each comment ends with the default. Either time may
 * be SUMAC_GC_UNLIMITED. Later releases add fields only at the end. */
struct sumac_gc_config {
    uint64_t interval_ns;     /* between the collections of sumac_end_frame; 60 s */
    uint64_t sweep_budget_ns; /* for destruction in each frame; 2 ms */
    uint32_t mark_threads;    /* the collector's own included; one for each core, up to 8 */
    uint16_t keep_flags;      /* the flags that make an object a root; all sixteen */
    bool free_in_background;  /* whether another thread frees dead objects; false */
};

/* Pass sizeof *config. Setting fails, with a message, if a value is wrong. */
SUMAC_API void sumac_gc_get_config(struct sumac_gc_config *config, size_t size);
SUMAC_API bool sumac_gc_set_config(const struct sumac_gc_config *config, size_t size);

/* Makes the next sumac_end_frame collect. Any thread may call it, and so may a low-memory
 * callback. */
SUMAC_API void sumac_gc_request(void);

/* Marks now, and returns how many objects died. It runs no destructors: those are left to the
 * following frames, or to sumac_gc_sweep. */
SUMAC_API size_t sumac_gc_collect(void);

/* Destroys dead objects for about this long, and returns whether all are freed. It always makes
 * progress, and never waits for an object to be ready. */
SUMAC_API bool sumac_gc_sweep(uint64_t budget_ns);

/* Destroys every object, roots included, waiting until each is ready; then removes the holders,
 * stops the threads and restores the configuration. Any thread may then start to use it anew. */
SUMAC_API void sumac_gc_shutdown(void);

/* No collection runs between these calls, which nest. sumac_end_frame delays one for up to 10
 * frames, and then waits. What the thread made must be reachable from a root before it leaves. */
SUMAC_API void sumac_gc_enter(void);
SUMAC_API void sumac_gc_leave(void);

/* Queries */

/* Later releases add fields only at the end. */
struct sumac_gc_stats {
    uint64_t live;  /* objects, with those that the next collection will find dead */
    uint64_t dying; /* found dead and not yet freed */
    uint64_t collections;
    uint64_t last_mark_ns;
    uint64_t last_sweep_ns;
};

/* Guarded. Pass sizeof *stats. */
SUMAC_API void sumac_gc_get_stats(struct sumac_gc_stats *stats, size_t size);

struct sumac_gc_link {
    void *address; /* of an object, or in the first link of a holder */
    const char *class_name;
    const char *field; /* that leads to the next link; NULL in the last */
};

/* The shortest chain from a root to the object. Copies up to `capacity` links, root first, and
 * returns how many there are: 0 if nothing keeps the object, SIZE_MAX if memory is exhausted. */
SUMAC_API size_t sumac_gc_chain(const void *object, struct sumac_gc_link *links, size_t capacity);
SUMAC_API void sumac_gc_print_chain(const void *object, FILE *stream);

SUMAC_END_C

#endif
