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
/* clang-format on */

#endif

SUMAC_END_C

#endif
