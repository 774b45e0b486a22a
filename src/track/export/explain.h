/* What the tracker asks of the command and of the exporter. The command runs unseen by the game:
 * no SIGCHLD, no fork handlers, none of its descriptors. No call allocates from the heap, closes a
 * gate, changes errno or needs more than 1 KB of the caller's stack. Each may be made inside a
 * gate, but not while holding a lock of the stack module's. */
#pragma once

#include "os/text.h"

/* A line of a diagnostic, and the site whose stack is shown under it (0 for none). */
struct export_note {
    const char *text;
    uint32_t site;
};

/* Prints a diagnostic on standard error: "sumac: " before the first note, and each stack with
 * functions, files and lines. Without the command, frames are shown as module+offset. */
void export_print_notes(const struct export_note *notes, size_t count);

/* Whether the site was made by a macro on FILE:LINE, or has a frame that calls from there. The
 * command is asked once for each module, so call this once for each site and keep the answer. */
bool export_site_is_on_line(uint32_t site, const char *file_and_line);

/* The file that an option such as event_log names in this process: %p filled in, relative to the
 * starting directory, and with ".PID" added in a child if there is no %p. */
void export_add_path(struct text *path, const char *pattern);
