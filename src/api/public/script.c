/* The functions of <sumac/probe.h> that tell of a script's stack and of its objects. */
#include "api/calls.h"
#include "api/mode.h"
#include "snapshot/script_objects.h"
#include "track/core/site.h"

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
