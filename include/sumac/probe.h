/* For code that shows Sumac memory which it cannot see for itself: a GPU's objects, and a script's
 * lines. `sumac run --gpu` and `--lua` load libraries that are built on these calls. Every call is
 * thread-safe. */
#ifndef SUMAC_PROBE_H
#define SUMAC_PROBE_H

#include <sumac/extend.h>

SUMAC_BEGIN_C

typedef enum sumac_probe { SUMAC_PROBE_GPU = 1, SUMAC_PROBE_SCRIPT = 2 } sumac_probe;

/* What `sumac report --view gpu` shows of an image. */
typedef struct sumac_gpu_shape {
    uint32_t width, height; /* of its largest level */
    uint32_t depth;         /* or the number of its layers, where a cube has 6 */
    uint32_t levels, samples;
    char format[44]; /* such as "RGBA8" */
} sumac_gpu_shape;

/* Returns the site of the running script's line, or SUMAC_NO_SITE, and sets `interpreter` to any
 * address in the interpreter's code. It is called inside malloc, so it must not allocate. */
typedef sumac_site sumac_script_locator_fn(const void **interpreter);

/* Reports an object by any address in its block, and returns a number for it. `holder` is the
 * number of what holds it, or 0 for a root. The object's name is its holder's name followed by
 * `step`, such as ".units" or "[12]", of which 115 bytes are kept. A block that is a part of its
 * holder has "". */
typedef uint32_t sumac_script_report_fn(const void *address, uint32_t holder, const char *step,
                                        void *context);

/* Reports each object that scripts can reach, once. Steps should hold no data of the game's but
 * names, unless `with_contents`. */
typedef void sumac_script_walker_fn(sumac_script_report_fn *report, bool with_contents,
                                    void *context);

#ifndef SUMAC_DISABLE

/* Says that this kind of memory is being reported, whether or not tracking is on. A report then
 * says if it saw none, and with SUMAC_PROBE_GPU it sets the graphics driver's own blocks apart. */
SUMAC_API void sumac_announce_probe(sumac_probe probe);

/* Like sumac_register_resource, for memory that is totalled apart from RAM. `kind` is its family,
 * such as "GL texture". sumac_unregister_resource forgets it. */
SUMAC_API void sumac_register_gpu_object(const char *kind, uint64_t handle, uint64_t size);

/* Changes the size and label of such an object, which keeps its site and number. `label` may be
 * NULL, and 63 bytes of it are kept. It does nothing for an object that is not registered. */
SUMAC_API void sumac_update_gpu_object(const char *kind, uint64_t handle, uint64_t size,
                                       const char *label);

/* Gives such an object a copy of the shape, until it is registered again. NULL removes the shape.
 * It does nothing for an object that is not registered. */
SUMAC_API void sumac_describe_gpu_object(const char *kind, uint64_t handle,
                                         const sumac_gpu_shape *shape);

/* Like sumac_mark_frame, unless the program has ever called that itself. */
SUMAC_API void sumac_mark_present(void);

/* The site for a line of a script, to give to sumac_use_site around the script heap's allocations.
 * `file` is copied. SUMAC_NO_SITE while tracking is off. */
SUMAC_API sumac_site sumac_script_site(const char *file, uint32_t line);

/* The same for a line that was called from `caller`, which is a script's site or SUMAC_NO_SITE. */
SUMAC_API sumac_site sumac_script_call(sumac_site caller, const char *file, uint32_t line);

/* Until it is called with NULL, this thread's native stacks get the frames of the script that
 * `locator` gives, before their innermost frame in the interpreter's program or library. */
SUMAC_API void sumac_follow_script(sumac_script_locator_fn *locator);

/* Makes snapshots say what holds a script's objects. `walker` runs in a copy of the process, whose
 * other threads stopped wherever they were, and it must not call malloc. If it crashes or hangs,
 * the game and what it has reported are unharmed. False if there are four walkers already. */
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
