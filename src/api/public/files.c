/* The public functions that write dumps and snapshots. */
#include "api/mode.h"
#include "os/output.h"
#include "snapshot/save.h"

#include <sumac/track.h>

static int save(const char *function, const char *path, bool needs_tracking,
                struct save_request *request) {
    int error;
    if (needs_tracking && !api_has_tracked()) {
        os_message("%s: tracking is off, so nothing was written. Run with SUMAC_OPTIONS=track=1%s",
                   function,
                   request->flags & CONTROL_ONLY_UNFLAGGED ? ""
                                                           : ", or pass SUMAC_SNAPSHOT_UNTRACKED");
        error = ENOTSUP;
    } else if (api_mode() == MODE_FORWARDING) {
        os_message("%s: a sanitizer, Valgrind or another copy of Sumac has the heap, so nothing "
                   "was written",
                   function);
        error = ENOTSUP;
    } else if (!path || !*path) {
        os_message("%s: no path was given", function);
        error = EINVAL;
    } else {
        error = save_files(request);
    }
    if (error) errno = error;
    return error ? -1 : 0;
}

int sumac_dump_unflagged_allocs(const char *path) {
    struct save_request request = {.dump_path = path, .flags = CONTROL_ONLY_UNFLAGGED};
    return save(__func__, path, true, &request);
}

int sumac_write_snapshot(const char *path, unsigned flags) {
    struct save_request request = {.snapshot_path = path};
    if (!(flags & SUMAC_SNAPSHOT_NO_SCAN)) request.flags |= CONTROL_SCAN;
    if (flags & SUMAC_SNAPSHOT_CONTENTS) request.flags |= CONTROL_CONTENTS;
    return save(__func__, path, !(flags & SUMAC_SNAPSHOT_UNTRACKED), &request);
}
