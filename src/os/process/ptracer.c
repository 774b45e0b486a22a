#include "os/process/ptracer.h"

#include "os/syscall.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <sys/prctl.h>

static _Atomic bool is_watching;
static _Atomic unsigned long chosen;
static _Atomic int chosen_in; /* a forked child does not inherit the choice */

static unsigned long games_choice(void) {
    return chosen_in == os_process_id() ? chosen : 0;
}

static bool name_tracer(unsigned long tracer) {
    KEEP_ERRNO();
    return os_syscall(SYS_prctl, PR_SET_PTRACER, tracer) == 0;
}

void ptracer_start_watching(void) {
    is_watching = true;
}

unsigned long ptracer_note(unsigned long tracer) {
    unsigned long earlier = games_choice();
    chosen = tracer;
    chosen_in = os_process_id();
    return earlier;
}

bool ptracer_lend(pid_t tracer) {
    return is_watching && tracer > 0 && name_tracer(tracer);
}

/* The game may choose again meanwhile, and the one that it chose may have ended. */
void ptracer_restore(void) {
    unsigned long tracer;
    do {
        tracer = games_choice();
        if (!name_tracer(tracer)) name_tracer(0);
    } while (tracer != games_choice());
}
