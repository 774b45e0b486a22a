/* Hunting leaks and heap errors from inside the game, and counting memory by tag.
 *
 * A hunt has three steps: flag the blocks that exist, play until the game is back where it began,
 * and dump the unflagged blocks that are still alive. docs/leak-hunting.md is the guide.
 *
 * - Every call is thread-safe. In gdb, prefer its `sumac` commands to these calls, because any call
 *   from gdb 13 can damage the game's AVX-512 registers.
 * - Only blocks that were allocated while tracking was on are tracked. Apart from tags, these calls
 *   see no other block. With tracking off they cost next to nothing, so they can stay in a shipped
 *   game.
 * - Each tracked allocation takes a number. A realloc counts as a new allocation, even if the block
 *   stays where it is.
 * - A crash handler that does not return may allocate, free and fork even if it interrupted Sumac.
 *   Its blocks may then have no stack or be untracked, and counts, visits and dumps find nothing.
 *   An allocation or a diagnostic needs under 4 KB of stack.
 * - Tags and scopes belong to the thread. A fiber scheduler should swap the tag with sumac_set_tag,
 *   and keep other scopes from spanning a switch. */
#ifndef SUMAC_TRACK_H
#define SUMAC_TRACK_H

#include <sumac/base.h>

SUMAC_BEGIN_C

/* The levels of tracking, as the option `track` names them. */
typedef enum sumac_tracking {
    SUMAC_TRACK_OFF,
    SUMAC_TRACK_SAMPLE, /* a random sample of the blocks is tracked */
    SUMAC_TRACK_LEAKS,  /* every block is tracked, with its stack and id */
    SUMAC_TRACK_FULL    /* as for leaks, with every check for corruption too */
} sumac_tracking;

/* A place where something happened: a call stack, and a file and line if a macro recorded them. A
 * site is valid until the process ends. */
typedef uint32_t sumac_site;
#define SUMAC_NO_SITE ((sumac_site)0)

/* A category of memory, such as "audio". See sumac_tag_named. */
typedef uint32_t sumac_tag;
#define SUMAC_NO_TAG ((sumac_tag)0)

/* Bits of sumac_block.flags. */
enum {
    SUMAC_BLOCK_LIVE = 1,        /* not set when no block was found */
    SUMAC_BLOCK_UNFLAGGED = 2,   /* made since the last flag */
    SUMAC_BLOCK_RESIZED = 4,     /* made by realloc */
    SUMAC_BLOCK_FOREVER = 8,     /* marked as meant to live forever */
    SUMAC_BLOCK_REGISTERED = 16, /* a block from one of the game's pools, or a resource */
    SUMAC_BLOCK_NEW = 32,        /* made by operator new */
    SUMAC_BLOCK_NEW_ARRAY = 64,  /* made by operator new[] */
    SUMAC_BLOCK_SAMPLED = 128,   /* a sample, which stands for other, untracked blocks */
    SUMAC_BLOCK_GPU = 256        /* a resource that is not in RAM; see <sumac/probe.h> */
};

/* Flags of sumac_write_snapshot. */
enum {
    SUMAC_SNAPSHOT_NO_SCAN = 1,  /* do not work out which blocks are lost and which held */
    SUMAC_SNAPSHOT_CONTENTS = 2, /* keep a preview of text in blocks, which may be secret */
    SUMAC_SNAPSHOT_UNTRACKED = 4 /* write it even if tracking has never been on */
};

/* A description of one tracked block. The struct's size is fixed: later releases add fields in
 * place of `reserved`. */
struct sumac_block {
    uint64_t number; /* its allocation number, as in dumps and sumac_set_break_alloc */
    uint64_t size;   /* the bytes that were asked for */
    /* The block's stable id is STACK#K, which means the Kth allocation from that call stack. This
     * is STACK, which is written as 16 hex digits. */
    uint64_t stack_id;
    uint64_t ordinal;   /* K of the stable id */
    uint64_t handle;    /* the handle of a resource */
    void *address;      /* NULL for a resource */
    const char *family; /* the family of a resource, otherwise NULL */
    const char *file;   /* with `line`; NULL unless a macro recorded them */
    uint32_t line;
    sumac_site site; /* where it was allocated */
    sumac_tag tag;
    uint32_t flags; /* SUMAC_BLOCK_ bits */
    uint64_t reserved[4];
};

/* Called for each block of a visit. Return true to go on, or false to stop the visit. */
typedef bool sumac_visitor_fn(const struct sumac_block *block, void *context);

/* A tag's bytes, counted as they were requested. Later releases add fields only at the end. */
struct sumac_tag_stats {
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget; /* 0 if there is no budget */
};

/* Called on the thread whose allocation took the tag over its budget, after that allocation has
 * succeeded. It may allocate, free, throw or end its thread. It runs inside malloc, so it must not
 * wait for a lock that malloc's caller may hold. */
typedef void sumac_budget_fn(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context);

#ifndef SUMAC_DISABLE

/* Changes the level for every allocation that begins after the call returns, on any thread.
 * Existing blocks stay tracked or untracked, and can be freed or resized at any level.
 *
 * On failure it says why on standard error, and returns false with errno set: EINVAL for a bad
 * level, ENOMEM, EDEADLK if the thread has interrupted Sumac, or ENOTSUP if a sanitizer, Valgrind
 * or another copy of Sumac has the heap. */
SUMAC_API bool sumac_set_tracking(sumac_tracking level);

/* The current level. The sumac command may change it at any moment. */
SUMAC_API sumac_tracking sumac_get_tracking(void);

/* Whether the current level is above SUMAC_TRACK_OFF. The answer can change, so an allocator that
 * chooses its layout by the answer must remember what it was told. */
SUMAC_API bool sumac_is_tracking(void);

/* These flag every block that exists now, in constant time. Blocks that are made later are
 * unflagged. A report can select a flag by its label, of which 63 bytes are kept. Unlike `sumac
 * flag`, these calls do not start tracking: with tracking off they do nothing. */
SUMAC_API void sumac_flag_current_allocs(void);
SUMAC_API void sumac_flag_with_label(const char *label);

/* Marks the end of a frame, so that the profile counts churn by frames and not by seconds.
 * sumac_end_frame calls this itself. Until tracking has begun it does nothing. */
SUMAC_API void sumac_mark_frame(void);

/* How many live blocks were made since the last flag, leaving out those marked forever. */
SUMAC_API size_t sumac_count_unflagged_allocs(void);

/* Writes a dump: one row for each block that sumac_count_unflagged_allocs counts, in the format of
 * docs/formats.md. Returns 0, or says why it failed on standard error and returns -1 with errno
 * set. The error is ENOTSUP if tracking has never been on. */
SUMAC_API int sumac_dump_unflagged_allocs(const char *path);

/* Writes a snapshot of every live block, for `sumac report`. `flags` is 0 or SUMAC_SNAPSHOT_ bits.
 * The result is as for sumac_dump_unflagged_allocs. If tracking has never been on, nothing is
 * written unless `flags` has SUMAC_SNAPSHOT_UNTRACKED, so the call can stay in a shipped game. */
SUMAC_API int sumac_write_snapshot(const char *path, unsigned flags);

/* Makes the game stop at the allocation with this number, as the option `break` does. 0 removes the
 * break. Tracking must have been on. */
SUMAC_API void sumac_set_break_alloc(uint64_t number);

/* Makes the game stop at `where`, which is written as for the option `break`. NULL removes the
 * break. If `expected_size` is not 0 and the allocation has another size, Sumac warns that the
 * replay has diverged. Returns false if `where` is bad, or if tracking has never been on. */
SUMAC_API bool sumac_set_break(const char *where, size_t expected_size);

/* Verifies every block's guards, the quarantine of freed blocks and the heap's own structure. It
 * reports each error, acts as the option on_error says, and returns how many errors there were. It
 * returns 0 if tracking has never been on. */
SUMAC_API size_t sumac_check_heap(void);

/* Describes the live block that `pointer` points into. The result's `flags` is 0 if there is no
 * such block, or if the block is not tracked. */
SUMAC_API struct sumac_block sumac_block_info(const void *pointer);

/* Prints on standard error which block `pointer` points into, live or freed, with files and
 * lines. */
SUMAC_API void sumac_print_block(const void *pointer);

/* Copies up to `capacity` of the site's return addresses to `frames`, innermost first. Returns how
 * many it copied. */
SUMAC_API size_t sumac_site_stack(sumac_site site, void **frames, size_t capacity);

/* These call `visitor` for each live block, or for each unflagged one, in order of allocation.
 * examples/leaks/textures.c shows a use.
 *
 * The visitor may allocate, free, print, throw or end its thread. Other threads keep running. A
 * block that is freed before its turn is skipped, and a block that is freed later stays readable
 * until the visit ends. Returns false, with nothing visited, if tracking has never been on or
 * memory is exhausted. */
SUMAC_API bool sumac_visit_live_allocs(sumac_visitor_fn *visitor, void *context);
SUMAC_API bool sumac_visit_unflagged_allocs(sumac_visitor_fn *visitor, void *context);

/* Marks the tracked block that `pointer` points into as meant to live forever. Such a block is in
 * no count or dump, even after a realloc. Returns false if there is no such block. */
SUMAC_API bool sumac_mark_forever(const void *pointer);

/* Everything that this thread allocates between these two calls is marked as meant to live forever.
 * Pairs of calls may nest. */
SUMAC_API void sumac_begin_forever(void);
SUMAC_API void sumac_end_forever(void);

/* Tells Sumac of a block that the game has cut from a pool of its own. A registered block is
 * numbered, flagged, dumped, tagged and stopped on like any other, but gets no guards. Registering
 * an address again replaces the earlier block. */
SUMAC_API void sumac_register_block(const void *address, size_t size);

/* These forget the block that was registered at `address`, or every registered block that starts in
 * a range, as when a pool is reset. */
SUMAC_API void sumac_unregister_block(const void *address);
SUMAC_API void sumac_unregister_range(const void *start, size_t size);

/* These register and forget a resource, which is like a registered block but has a handle in place
 * of an address. `family`, such as "sound", tells equal handles apart. Registering a handle again
 * replaces the earlier resource. <sumac/probe.h> can total GPU objects apart from RAM. */
SUMAC_API void sumac_register_resource(const char *family, uint64_t handle, uint64_t size);
SUMAC_API void sumac_unregister_resource(const char *family, uint64_t handle);

/* Returns the tag with this name, and creates it on first use. The first 63 bytes of the name are
 * kept. There can be 255 tags. The result is SUMAC_NO_TAG if the name is NULL or empty, or if no
 * more tags can be made. Tags are shown by `sumac stats`, `top` and `report`.
 *
 * A tag's bytes, peak and budget are exact at every level of tracking, `off` included, and across
 * changes of level:
 *
 * - Bytes are counted as requested, in whichever heap they are, and any thread may free them.
 * - A resized block keeps its tag, unless the resizing thread has a tag set.
 * - Registered blocks and resources count too. GPU objects, the engine's scratch memory and the
 *   blocks that the Lua probe registers do not.
 *
 * An untracked block with a tag takes 4 more bytes before it is rounded up, and its calls are
 * slower. All threads share one counter for each tag, so give a thread that allocates all the time
 * a tag of its own. A game that sets no tag pays nothing. */
SUMAC_API sumac_tag sumac_tag_named(const char *name);

/* The tag's name: "" for SUMAC_NO_TAG, and NULL past the last tag. Tags count up from 1, so a loop
 * can list them all. */
SUMAC_API const char *sumac_tag_name(sumac_tag tag);

/* Gives `tag` to everything that this thread allocates from now on, including plain malloc and
 * other libraries' blocks. Returns the previous tag, which the caller should restore afterwards. */
SUMAC_API sumac_tag sumac_set_tag(sumac_tag tag);

/* The tag that this thread has set, or SUMAC_NO_TAG. */
SUMAC_API sumac_tag sumac_current_tag(void);

/* Sets the tag's budget, or removes it if `bytes` is 0. A budget never makes an allocation fail.
 * `callback` runs each time the tag goes from within its budget to over it. If `callback` is NULL,
 * Sumac warns once instead. */
SUMAC_API void sumac_set_tag_budget(sumac_tag tag, uint64_t bytes, sumac_budget_fn *callback,
                                    void *context);

/* Fills in the tag's statistics, or zeros if there is no such tag. Pass sizeof *stats. */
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

/* Calls sumac_set_tag, and restores the previous tag when the scope ends. */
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

/* Marks everything that this thread allocates until the scope ends as meant to live forever. */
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
