/* The functions of <sumac/probe.h>, and the marking of frames. */
#include "api/calls.h"
#include "api/mode.h"
#include "snapshot/script_objects.h"
#include "track/blocks/registry.h"
#include "track/core/site.h"
#include "track/hooks/hooks.h"
#include "track/profile/profile.h"

#include <sumac/probe.h>

static _Atomic bool game_marks_frames; /* relaxed: it publishes nothing */

void sumac_announce_probe(sumac_probe probe) {
    atomic_fetch_or_explicit(&probes_announced, probe, memory_order_relaxed);
    if (probe & SUMAC_PROBE_GPU) STORE_RELAXED(sites_know_drivers, true);
}

void sumac_register_gpu_object(const char *kind, uint64_t handle, uint64_t size) {
    if (api_tracking()) registry_add_gpu(registry_family(kind), handle, size, CALLER);
}

void sumac_update_gpu_object(const char *kind, uint64_t handle, uint64_t size, const char *label) {
    if (api_has_tracked()) registry_update_gpu(registry_family(kind), handle, size, label);
}

void sumac_describe_gpu_object(const char *kind, uint64_t handle, const sumac_gpu_shape *shape) {
    if (api_has_tracked())
        registry_describe_gpu(registry_family(kind), handle, shape ?: &(sumac_gpu_shape){0});
}

void sumac_mark_frame(void) {
    if (!LOAD_RELAXED(game_marks_frames)) STORE_RELAXED(game_marks_frames, true);
    profile_end_frame();
}

void sumac_mark_present(void) {
    if (!LOAD_RELAXED(game_marks_frames)) profile_end_frame();
}

sumac_site sumac_script_site(const char *file, uint32_t line) {
    return file && *file && api_tracking() ? site_in_script(file, line) : SUMAC_NO_SITE;
}

sumac_site sumac_script_call(sumac_site caller, const char *file, uint32_t line) {
    return file && *file && api_tracking() ? site_in_script_call(caller, file, line)
                                           : SUMAC_NO_SITE;
}

void sumac_follow_script(sumac_script_locator_fn *locator) {
    scopes.locate_script = locator;
}

bool sumac_add_script_walker(sumac_script_walker_fn *walker) {
    return walker && script_objects_add_walker(walker);
}
