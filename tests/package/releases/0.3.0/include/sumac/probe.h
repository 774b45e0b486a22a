/* For a renderer or a script engine that tells Sumac about memory which it cannot see for itself: a
 * GPU's objects, and the lines of script behind allocations. `sumac run --gpu` and `--lua` load
 * libraries that use only these calls, and a game can use them too. Every call is thread-safe.
 *
 * A script engine gives its position like this:
 *
 *     sumac_site outer = sumac_use_site(sumac_script_site(script->file, script->line));
 *     void *object = malloc(size);
 *     sumac_use_site(outer);
 */
#ifndef SUMAC_PROBE_H
#define SUMAC_PROBE_H

#include <sumac/extend.h>

SUMAC_BEGIN_C

/* The kinds of memory for sumac_announce_probe. */
typedef enum sumac_probe { SUMAC_PROBE_GPU = 1, SUMAC_PROBE_SCRIPT = 2 } sumac_probe;

/* What `sumac report --view gpu` shows of an image. */
typedef struct sumac_gpu_shape {
    uint32_t width, height; /* of its largest level */
    uint32_t depth;         /* or the number of its layers, where a cube has 6 */
    uint32_t levels, samples;
    char format[44]; /* such as "RGBA8" */
} sumac_gpu_shape;

/* A callback for sumac_follow_script. It returns the site of the running script's line, or
 * SUMAC_NO_SITE. It also sets `*interpreter` to any address in the interpreter's code. It is called
 * inside malloc, so it must not allocate. */
typedef sumac_site sumac_script_locator_fn(const void **interpreter);

/* A walker calls this to report one object, by any address in the object's block. The result is the
 * object's number. `holder` is the number of the object that holds this one, or 0 for a root.
 *
 * The object's name is its holder's name followed by `step`, such as ".units" or "[12]". The first
 * 115 bytes of `step` are kept. Pass "" for a block that is a part of its holder. */
typedef uint32_t sumac_script_report_fn(const void *address, uint32_t holder, const char *step,
                                        void *context);

/* A callback for sumac_add_script_walker. It calls `report`, with `context`, once for each object
 * that scripts can reach. Snapshots get shared, so unless `with_contents` is true, the steps should
 * hold only names and none of the game's data. */
typedef void sumac_script_walker_fn(sumac_script_report_fn *report, bool with_contents,
                                    void *context);

#ifndef SUMAC_DISABLE

/* Declares that this kind of memory is being reported. It can be called while tracking is off. A
 * report then says so if it saw no such memory. With SUMAC_PROBE_GPU, the report also sets the
 * graphics driver's own blocks apart from the game's. */
SUMAC_API void sumac_announce_probe(sumac_probe probe);

/* Registers a resource whose bytes are totalled apart from RAM, and count for no tag. `kind` is its
 * family, such as "GL texture". Call sumac_unregister_resource(kind, handle) when the object is
 * freed. With tracking off this does nothing. */
SUMAC_API void sumac_register_gpu_object(const char *kind, uint64_t handle, uint64_t size);

/* Changes the size and label of a registered GPU object, which keeps its site and number. `label`
 * may be NULL, and its first 63 bytes are kept. An object that is not registered is ignored. */
SUMAC_API void sumac_update_gpu_object(const char *kind, uint64_t handle, uint64_t size,
                                       const char *label);

/* Gives a registered GPU object a copy of `shape`, which it keeps until it is registered again.
 * NULL removes the shape. An object that is not registered is ignored. */
SUMAC_API void sumac_describe_gpu_object(const char *kind, uint64_t handle,
                                         const sumac_gpu_shape *shape);

/* Ends a frame, for code that sees the game swap or present. It does nothing once the program has
 * called sumac_mark_frame, so that no frame is counted twice. */
SUMAC_API void sumac_mark_present(void);

/* Returns the site for a line of a script. Give it to sumac_use_site around the script heap's
 * allocations. `file` is copied. The result is SUMAC_NO_SITE while tracking is off, or if `file` is
 * NULL or empty. */
SUMAC_API sumac_site sumac_script_site(const char *file, uint32_t line);

/* Like sumac_script_site, for a line that was called from the script's site `caller`. Start from
 * SUMAC_NO_SITE at the outermost call, to build the script's whole stack. */
SUMAC_API sumac_site sumac_script_call(sumac_site caller, const char *file, uint32_t line);

/* Adds the running script's frames to this thread's native stacks, so that a native block shows
 * which line of script asked for it. `locator` gives the frames. They are inserted before the
 * innermost native frame that is in the interpreter's program or library. Pass NULL to stop. */
SUMAC_API void sumac_follow_script(sumac_script_locator_fn *locator);

/* Adds a walker, so that snapshots can say what holds each of a script's objects. Returns false if
 * there are 4 walkers already.
 *
 * `walker` runs in a copy of the process, in which the other threads stopped wherever they were. It
 * must not call malloc. It is ended if it reports nothing for 3 seconds. If it crashes or hangs,
 * the game is unharmed and the objects that it has reported keep their names. */
SUMAC_API bool sumac_add_script_walker(sumac_script_walker_fn *walker);

#else

/* clang-format off */
static inline void sumac_announce_probe(sumac_probe probe) { (void)probe; }
static inline void sumac_register_gpu_object(const char *kind, uint64_t handle, uint64_t size) {
    (void)kind, (void)handle, (void)size;
}
static inline void sumac_update_gpu_object(const char *kind, uint64_t handle, uint64_t size,
                                           const char *label) {
    (void)kind, (void)handle, (void)size, (void)label;
}
static inline void sumac_describe_gpu_object(const char *kind, uint64_t handle,
                                             const sumac_gpu_shape *shape) {
    (void)kind, (void)handle, (void)shape;
}
static inline void sumac_mark_present(void) {}
static inline sumac_site sumac_script_site(const char *file, uint32_t line) {
    (void)file, (void)line;
    return SUMAC_NO_SITE;
}
static inline sumac_site sumac_script_call(sumac_site caller, const char *file, uint32_t line) {
    (void)caller, (void)file, (void)line;
    return SUMAC_NO_SITE;
}
static inline void sumac_follow_script(sumac_script_locator_fn *locator) { (void)locator; }
static inline bool sumac_add_script_walker(sumac_script_walker_fn *walker) {
    (void)walker;
    return true;
}
/* clang-format on */

#endif

SUMAC_END_C

#endif
