/* The function that gdb's `sumac flag` runs in a stopped game; format/control.h describes it. */
#include "api/mode.h"
#include "format/control.h"
#include "os/elf/dynamic_loader.h"
#include "track/threads/safepoint.h"
#include "track/track.h"

/* Not inlined, so that none of it comes before the registers are saved. */
static NOINLINE int64_t flag(void) {
    KEEP_ERRNO();
    if (LOAD_RELAXED(api_chosen_mode) != MODE_ACTIVE) return -EAGAIN;
    if (thread_is_interrupted()) return -EDEADLK;
    bool was_off = level_now() == LEVEL_OFF;
    int error = was_off ? track_set_level(LEVEL_LEAKS) : 0;
    return error ? -error : (int64_t)(2 * track_flag(NULL) + was_off);
}

EXPORT int64_t DEBUGGER_FUNCTION(int version);

int64_t DEBUGGER_FUNCTION(int version) {
    if (version != DEBUGGER_VERSION) return -EPROTO;
#if defined(__x86_64__) || defined(__i386__)
    __asm__ volatile("cld"); /* gdb 13 leaves the direction flag as the game had it */
#endif
    KEEP_VECTORS();
#if defined(__x86_64__) || defined(__i386__)
    __asm__ volatile("emms"); /* the game may have filled the x87 stack */
#endif
    return flag();
}
