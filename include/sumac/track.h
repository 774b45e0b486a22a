/* Hunting leaks and heap errors. Every call is thread-safe and can be made from gdb. Blocks are
 * tracked only while tracking is on; these calls find no others. */
#ifndef SUMAC_TRACK_H
#define SUMAC_TRACK_H

#include <sumac/base.h>

SUMAC_BEGIN_C

/* The levels of tracking, as the option `track` names them. */
typedef enum sumac_tracking {
    SUMAC_TRACK_OFF,
    SUMAC_TRACK_SAMPLE, /* a random sample of the blocks */
    SUMAC_TRACK_LEAKS,  /* every block, with its stack and id */
    SUMAC_TRACK_FULL    /* that, and every check */
} sumac_tracking;

/* Where something happened: a call stack and, if a macro recorded them, a file and line. Valid
 * until the process ends. */
typedef uint32_t sumac_site;
#define SUMAC_NO_SITE ((sumac_site)0)

/* A category of memory, such as "audio". There can be 255. */
typedef uint32_t sumac_tag;
#define SUMAC_NO_TAG ((sumac_tag)0)

/* Bits of sumac_block.flags. */
enum {
    SUMAC_BLOCK_LIVE = 1, /* clear when no block was found */
    SUMAC_BLOCK_UNFLAGGED = 2,
    SUMAC_BLOCK_RESIZED = 4,     /* made by realloc */
    SUMAC_BLOCK_FOREVER = 8,     /* marked as meant to live forever */
    SUMAC_BLOCK_REGISTERED = 16, /* from one of the game's pools, or a resource */
    SUMAC_BLOCK_NEW = 32,
    SUMAC_BLOCK_NEW_ARRAY = 64,
    SUMAC_BLOCK_SAMPLED = 128, /* it stands for others, which were not tracked */
    SUMAC_BLOCK_GPU = 256      /* a resource that is not in RAM; see <sumac/probe.h> */
};

/* Flags of sumac_write_snapshot. */
enum {
    SUMAC_SNAPSHOT_NO_SCAN = 1,  /* do not work out which blocks are lost and which held */
    SUMAC_SNAPSHOT_CONTENTS = 2, /* keep a preview of text in blocks, which may be secret */
    SUMAC_SNAPSHOT_UNTRACKED = 4 /* write it even if tracking has never been on */
};

/* Its size is fixed: later releases add fields in place of `reserved`. */
struct sumac_block {
    uint64_t number;
    uint64_t size;      /* as requested */
    uint64_t stack_id;  /* STACK of the stable id STACK#K, which is written as 16 hex digits */
    uint64_t ordinal;   /* K */
    uint64_t handle;    /* of a resource */
    void *address;      /* NULL for a resource */
    const char *family; /* of a resource, otherwise NULL */
    const char *file;   /* NULL unless a macro recorded it */
    uint32_t line;
    sumac_site site;
    sumac_tag tag;
    uint32_t flags;
    uint64_t reserved[4];
};

/* Return false to stop the visit. */
typedef bool sumac_visitor_fn(const struct sumac_block *block, void *context);

/* Later releases add fields only at the end. */
struct sumac_tag_stats {
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget; /* 0: none */
};

/* Called by the thread whose allocation took the tag over its budget, after that allocation has
 * succeeded. It may allocate and free. */
typedef void sumac_budget_fn(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context);

#ifndef SUMAC_DISABLE

/* Changes the level for every allocation that begins after it returns, on any thread. Blocks keep
 * what they have, and can be freed or resized at any level. On failure it says why on standard
 * error, and returns false with errno set. */
SUMAC_API bool sumac_set_tracking(sumac_tracking level);

/* The level now. The sumac command may change it at any moment. */
SUMAC_API sumac_tracking sumac_get_tracking(void);

/* Whether the level is above SUMAC_TRACK_OFF now. An allocator that chooses its layout by the
 * answer must keep the answer itself. */
SUMAC_API bool sumac_is_tracking(void);

/* Flags every block that exists now, in constant time. A report can select by the label, of which
 * 63 bytes are kept. With tracking off they do nothing. */
SUMAC_API void sumac_flag_current_allocs(void);
SUMAC_API void sumac_flag_with_label(const char *label);

/* Ends a frame, so that the profile counts by frames and not by seconds. sumac_end_frame calls it.
 * Until tracking has begun it does nothing. */
SUMAC_API void sumac_mark_frame(void);

/* How many live blocks were made since the last flag, leaving out those marked forever. */
SUMAC_API size_t sumac_count_unflagged_allocs(void);

/* These write a row for each of those blocks, and a snapshot of every live block. They return 0,
 * or say why not on standard error and return -1 with errno set. */
SUMAC_API int sumac_dump_unflagged_allocs(const char *path);
SUMAC_API int sumac_write_snapshot(const char *path, unsigned flags);

/* Stops at the allocation with this number; 0 removes the break. */
SUMAC_API void sumac_set_break_alloc(uint64_t number);

/* Stops at `where`, which is written as for the option `break`; NULL removes the break. Unless
 * `expected_size` is 0, another size warns that the replay has diverged. False if `where` is bad.
 */
SUMAC_API bool sumac_set_break(const char *where, size_t expected_size);

/* Verifies every guard, the quarantine and the heap's own structure. Reports each error, acts as
 * the option on_error says, and returns how many there were. */
SUMAC_API size_t sumac_check_heap(void);

/* The live block that `pointer` points into. */
SUMAC_API struct sumac_block sumac_block_info(const void *pointer);

/* Says on standard error what `pointer` points into, freed blocks too, with files and lines. */
SUMAC_API void sumac_print_block(const void *pointer);

/* Copies up to `capacity` return addresses, innermost first, and returns how many it copied. */
SUMAC_API size_t sumac_site_stack(sumac_site site, void **frames, size_t capacity);

/* Visit blocks in order of allocation. The visitor may allocate, free and print, and other threads
 * keep running: a block freed before its turn is skipped, and one freed later stays readable until
 * the visit ends. False, with nothing visited, if tracking is off or memory is exhausted. */
SUMAC_API bool sumac_visit_live_allocs(sumac_visitor_fn *visitor, void *context);
SUMAC_API bool sumac_visit_unflagged_allocs(sumac_visitor_fn *visitor, void *context);

/* A block that is meant to live forever is in no count or dump, even after a realloc. Mark the
 * block that `pointer` points into (false if there is none), or all that this thread allocates
 * between two calls, which nest. */
SUMAC_API bool sumac_mark_forever(const void *pointer);
SUMAC_API void sumac_begin_forever(void);
SUMAC_API void sumac_end_forever(void);

/* Makes a block from one of the game's own pools show in counts, dumps and visits. Unregistering a
 * range forgets every block that starts in it, as when a pool is reset. */
SUMAC_API void sumac_register_block(const void *address, size_t size);
SUMAC_API void sumac_unregister_block(const void *address);
SUMAC_API void sumac_unregister_range(const void *start, size_t size);

/* The same for something that has no address. `family`, such as "GL texture", tells equal handles
 * apart. */
SUMAC_API void sumac_register_resource(const char *family, uint64_t handle, uint64_t size);
SUMAC_API void sumac_unregister_resource(const char *family, uint64_t handle);

/* The tag of this name, of which 63 bytes are kept; the first call makes it. Tags count exactly at
 * every level of tracking, off included. */
SUMAC_API sumac_tag sumac_tag_named(const char *name);

/* "" for SUMAC_NO_TAG, and NULL past the last tag. Tags count up from 1. */
SUMAC_API const char *sumac_tag_name(sumac_tag tag);

/* Tags all that this thread allocates from now on, and returns the tag to restore afterwards. */
SUMAC_API sumac_tag sumac_set_tag(sumac_tag tag);
SUMAC_API sumac_tag sumac_current_tag(void);

/* The callback runs each time the tag goes from within its budget to over it; without one, Sumac
 * warns once. A budget of 0 is none. */
SUMAC_API void sumac_set_tag_budget(sumac_tag tag, uint64_t bytes, sumac_budget_fn *callback,
                                    void *context);

/* Pass sizeof *stats. */
SUMAC_API void sumac_get_tag_stats(sumac_tag tag, struct sumac_tag_stats *stats, size_t size);

#else

/* clang-format off */
static inline bool sumac_set_tracking(sumac_tracking level) { return level == SUMAC_TRACK_OFF; }
static inline sumac_tracking sumac_get_tracking(void) { return SUMAC_TRACK_OFF; }
static inline bool sumac_is_tracking(void) { return false; }
static inline void sumac_flag_current_allocs(void) {}
static inline void sumac_flag_with_label(const char *label) { (void)label; }
static inline void sumac_mark_frame(void) {}
static inline size_t sumac_count_unflagged_allocs(void) { return 0; }
static inline int sumac_dump_unflagged_allocs(const char *path) { (void)path; return 0; }
static inline int sumac_write_snapshot(const char *path, unsigned flags) {
    (void)path, (void)flags;
    return 0;
}
static inline void sumac_set_break_alloc(uint64_t number) { (void)number; }
static inline bool sumac_set_break(const char *where, size_t expected_size) {
    (void)where, (void)expected_size;
    return true;
}
static inline size_t sumac_check_heap(void) { return 0; }
static inline struct sumac_block sumac_block_info(const void *pointer) {
    struct sumac_block none;
    (void)pointer;
    __builtin_memset(&none, 0, sizeof none);
    return none;
}
static inline void sumac_print_block(const void *pointer) { (void)pointer; }
static inline size_t sumac_site_stack(sumac_site site, void **frames, size_t capacity) {
    (void)site, (void)frames, (void)capacity;
    return 0;
}
static inline bool sumac_visit_live_allocs(sumac_visitor_fn *visitor, void *context) {
    (void)visitor, (void)context;
    return false;
}
static inline bool sumac_visit_unflagged_allocs(sumac_visitor_fn *visitor, void *context) {
    (void)visitor, (void)context;
    return false;
}
static inline bool sumac_mark_forever(const void *pointer) { (void)pointer; return false; }
static inline void sumac_begin_forever(void) {}
static inline void sumac_end_forever(void) {}
static inline void sumac_register_block(const void *address, size_t size) {
    (void)address, (void)size;
}
static inline void sumac_unregister_block(const void *address) { (void)address; }
static inline void sumac_unregister_range(const void *start, size_t size) {
    (void)start, (void)size;
}
static inline void sumac_register_resource(const char *family, uint64_t handle, uint64_t size) {
    (void)family, (void)handle, (void)size;
}
static inline void sumac_unregister_resource(const char *family, uint64_t handle) {
    (void)family, (void)handle;
}
static inline sumac_tag sumac_tag_named(const char *name) { (void)name; return SUMAC_NO_TAG; }
static inline const char *sumac_tag_name(sumac_tag tag) { return tag ? NULL : ""; }
static inline sumac_tag sumac_set_tag(sumac_tag tag) { (void)tag; return SUMAC_NO_TAG; }
static inline sumac_tag sumac_current_tag(void) { return SUMAC_NO_TAG; }
static inline void sumac_set_tag_budget(sumac_tag tag, uint64_t bytes, sumac_budget_fn *callback,
                                        void *context) {
    (void)tag, (void)bytes, (void)callback, (void)context;
}
static inline void sumac_get_tag_stats(sumac_tag tag, struct sumac_tag_stats *stats, size_t size) {
    (void)tag;
    __builtin_memset(stats, 0, size);
}
/* clang-format on */

#endif

SUMAC_END_C

#ifdef __cplusplus
namespace sumac {

/* Tags what this thread allocates while the object lives. */
class TagScope {
public:
    explicit TagScope(sumac_tag tag) : outer_(sumac_set_tag(tag)) {}
    explicit TagScope(const char *name) : TagScope(sumac_tag_named(name)) {}
    ~TagScope() {
        sumac_set_tag(outer_);
    }
    TagScope(const TagScope &) = delete;
    TagScope &operator=(const TagScope &) = delete;

private:
    sumac_tag outer_;
};

/* Marks as forever what this thread allocates while the object lives. */
class ForeverScope {
public:
    ForeverScope() {
        sumac_begin_forever();
    }
    ~ForeverScope() {
        sumac_end_forever();
    }
    ForeverScope(const ForeverScope &) = delete;
    ForeverScope &operator=(const ForeverScope &) = delete;
};

} // namespace sumac
#endif

#endif
