/* What a process does as it ends: closing its socket and, if it was tracked, the files that the
 * options ask for, the last checks and the exit status. */
#pragma once

/* Called from the library's destructor. The work is done after every other destructor. */
void exit_schedule_report(void);

/* The part that is done however the game exits: explaining a crash whose handler is ending the
 * process, and the advice on a status that is not 0. It may be called in any state. */
void exit_note_status(int status);
