#include "api/exit.h"

#include "api/crash.h"
#include "config/change.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "format/control.h"
#include "format/libraries.h"
#include "os/clock.h"
#include "os/process/environment.h"
#include "os/process/exit.h"
#include "os/signals/actions.h"
#include "os/signals/delivery.h"
#include "snapshot/save.h"
#include "stack/modules/loader.h"
#include "stack/stack.h"
#include "track/threads/scope.h"
#include "track/track.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    /* The code at a program's entry point, which only calls libc, is shorter than this. */
    ENTRY_CODE_SIZE = 64,
    /* More than the frames between a call to exit and the scan's first root. */
    ERASED_STACK = 1 * KB,
    JUDGE_POLL_NS = 5000000,
    MOST_DELAYS = 1000, /* how often an ending signal may be put off, by 1 ms each time */
};

static uintptr_t main_stack_end; /* set before main, if Sumac has shims */
static bool sees_quick_exit;     /* set at start-up */
static _Thread_local int quick_status;

/* The heap is saved once, by the first thread to end the process, which is called the judge. All 3
 * variables are sequentially consistent. */
static _Atomic bool has_judge, is_judged, has_failed;

/* Whether this process may be the game, and so may have its status replaced. A fork, a shell or a
 * common system tool keeps its status, because a launcher script relies on those. Any other program
 * that a script starts may be the game. `may_be_tool` lets a system tool count as the game. */
static bool may_be_the_game(bool may_be_tool) {
    return !process_is_fork() && !process_is_launcher(may_be_tool);
}

static const char *path_for(const char *pattern, char buffer[static PATH_MAX + 1]) {
    if (!*pattern) return NULL;
    struct text path = text_in(buffer, PATH_MAX + 1);
    process_add_output_path(&path, pattern);
    return buffer;
}

/* Returns whether the run is to fail. A run that cannot be shown to be clean fails too. */
static bool judge_leaks(const struct save_request *request) {
    if (!request->counted) {
        os_message("the leaks could not be counted, so the exit status is %d",
                   options.leak_exit_code);
        return true;
    }
    if (!request->leaks.blocks && !level_missed_nothing()) {
        os_message(
            "some blocks since the flag were not tracked, so leaks cannot be ruled out and the "
            "exit status is %d. Use track=leaks",
            options.leak_exit_code);
        return true;
    }
    unsigned long long blocks = request->leaks.blocks, bytes = request->leaks.bytes;
    const char *dump = request->dumped ? request->dump_path : "";
    if (!strcmp(dump, "-")) dump = "standard output";
    if (blocks)
        os_message("%llu %s block%s (%llu bytes) left at exit; %s%s", blocks,
                   options.leak_check == LEAK_CHECK_LOST ? "lost" : "unflagged",
                   blocks == 1 ? "" : "s", bytes,
                   *dump ? "see " : "set dump_at_exit=FILE for a list", dump);
    return blocks > 0;
}

static bool scans_at_exit(void) {
    return *options.snapshot_at_exit || options.leak_check == LEAK_CHECK_LOST;
}

static bool has_files_to_write(void) {
    return *options.dump_at_exit || *options.snapshot_at_exit;
}

static bool has_work_at_exit(void) {
    return has_files_to_write() || options.leak_exit_code;
}

/* A snapshot is the one thing that needs no tracking. */
static bool takes_part_in_exit(void) {
    return tracker_has_started() || (*options.snapshot_at_exit && track_open_registry());
}

/* A game may exit while its garbage collector has other threads stopped. Those threads never
 * resume, so the attempts to stop the world are limited. */
static bool can_stop_the_world(void) {
    enum { ATTEMPTS = 12 };                   /* about two seconds */
    if (thread_is_interrupted()) return true; /* the callers have messages for this case */
    if (stop_the_world_in(ATTEMPTS)) return resume_the_world(), true;
    os_message("a thread is stopped inside Sumac, so the heap is neither checked nor saved at "
               "exit. Let the game's threads go on before it exits");
    return false;
}

/* Only the judge may call this, since the buffers are static. */
static struct save_request request_files(void) {
    static char dump_path[PATH_MAX + 1], snapshot_path[PATH_MAX + 1];
    return (struct save_request){
        .dump_path = tracker_has_started() ? path_for(options.dump_at_exit, dump_path) : NULL,
        .snapshot_path = path_for(options.snapshot_at_exit, snapshot_path),
        .flags = scans_at_exit() ? CONTROL_SCAN : 0,
        .at_exit = true,
    };
}

static bool is_left_out(void) {
    return !options.track_children && !process_is_first();
}

/* Whether the run is to fail. */
static bool save_at_exit(bool can_stop, uintptr_t dead_below) {
    if (is_left_out()) return false;
    struct save_request request = request_files();
    request.count =
        tracker_has_started() && options.leak_exit_code && may_be_the_game(process_is_first());
    request.dead_below = dead_below;
    if (can_stop && (request.dump_path || request.snapshot_path || request.count))
        save_files(&request);
    return request.count && judge_leaks(&request);
}

/* A shell is never judged. So if the first process is a script and track_children=0, nothing is
 * judged, and the run must fail. */
static bool script_hides_the_game(void) {
    if (!options.leak_exit_code || options.track_children || !process_is_first() ||
        may_be_the_game(true))
        return false;
    os_message("track_children=0 leaves the programs that this script started untracked, so leaks "
               "cannot be ruled out and the exit status is %d",
               options.leak_exit_code);
    return true;
}

/* If a signal has interrupted Sumac on this thread, the judge may be waiting for this thread. So
 * the thread must not wait for the judge. */
static void await_judge(void) {
    while (!is_judged && !thread_is_interrupted()) os_sleep_ns(JUDGE_POLL_NS);
}

/* Whether the run is to fail. */
static bool await_verdict(void) {
    await_judge();
    if (is_judged) return has_failed;
    return options.leak_exit_code && may_be_the_game(process_is_first()) &&
           judge_leaks(&(struct save_request){0});
}

/* Returns the status with which the process is to end. Signals are blocked, so that the judge
 * cannot come here again before it has finished. */
static int settle(int status, bool can_stop, uintptr_t dead_below) {
    uint64_t mask = signals_set_mask(UINT64_MAX);
    if (!atomic_exchange(&has_judge, true)) {
        has_failed = save_at_exit(can_stop, dead_below) || script_hides_the_game();
        is_judged = true;
    }
    bool fails = await_verdict();
    signals_set_mask(mask);
    return fails && !(status & 0xff) ? options.leak_exit_code : status;
}

static bool was_started_by_command(void) {
    char digits[sizeof "2147483647"];
    struct text pid = text_in(digits, sizeof digits);
    return os_environment(CONTROL_RUN_VARIABLE, &pid) &&
           text_number(digits, 10, NULL) == (uint64_t)os_process_id();
}

static void note_status(int status) {
    crash_before_exit();
    if (status & 0xff && signals_are_watched_here() && may_be_the_game(was_started_by_command()))
        crash_mention_fills();
}

static bool is_in_libc_still(uintptr_t address, void *is_at_entry) {
    struct image image;
    *(bool *)is_at_entry = address - getauxval(AT_ENTRY) < ENTRY_CODE_SIZE;
    return !*(bool *)is_at_entry && loader_find(address - 1, &image) &&
           library_traits(image.name) & (LIBRARY_LIBC | LIBRARY_SUMAC);
}

/* Whether libc is all that is left between an exit handler and the program's entry point. */
static bool main_has_returned(const void *caller) {
    bool is_at_entry = false;
    if (stack_start_unwinder()) stack_each_caller(caller, is_in_libc_still, &is_at_entry);
    return is_at_entry;
}

static NOINLINE void fill_frame_with_zeros(void) {
    volatile uintptr_t words[ERASED_STACK / sizeof(uintptr_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = 0;
    (void)words[0];
}

/* fill_frame_with_zeros cannot reach the padding at the top of its own frame. This function
 * overwrites that padding with saved registers, which are roots anyway. */
static NOINLINE void fill_frame_with_registers(void) {
    __builtin_unwind_init();
    __asm__ volatile("" ::: "memory");
}

/* exit's frames lie where the game's frames were, and their unused words still hold the game's
 * pointers, which would hide leaks. So if main has returned, the scan leaves the stack out.
 * Otherwise this erases the dead stack before exit uses it. */
ALWAYS_INLINE void erase_dead_stack(void) {
    fill_frame_with_zeros();
    fill_frame_with_registers();
}

static void at_exit(int status, void *unused) {
    (void)unused;
    note_status(status);
    control_withdraw();
    options_hold();
    if (!takes_part_in_exit()) return;
    bool can_stop = can_stop_the_world();
    int settled = status;
    if (has_work_at_exit()) {
        /* exit would flush it next, and the dump may be going to the same place. */
        os_flush_stdout();
        bool is_unwound = scans_at_exit() && can_stop && !thread_is_interrupted() &&
                          main_has_returned(__builtin_return_address(0));
        settled = settle(status, can_stop, is_unwound ? main_stack_end : 0);
    }
    if (!tracker_has_started()) return;
    track_at_exit(can_stop); /* after the files are saved, since its checks may abort */
    if (settled != status) os_change_exit_status(settled);
}

/* The heap is not checked, since a game that ends like this may know that it is damaged. A fork, a
 * shell or a tool that ends like this writes no files. */
static int settle_without_handlers(int status) {
    if (process_is_fork()) return status;
    options_hold();
    if (!takes_part_in_exit()) return status;
    if (has_work_at_exit() && may_be_the_game(process_is_first()))
        status = settle(status, is_judged || can_stop_the_world(), 0);
    else if (!is_judged && !(status & 0xff) && script_hides_the_game())
        status = options.leak_exit_code;
    if (tracker_has_started() && !thread_is_interrupted()) track_at_exit(false);
    return status;
}

static bool saves_before_ending(void) {
    return has_files_to_write() && !is_left_out() && may_be_the_game(process_is_first());
}

/* The heap may be half changed where the signal has interrupted Sumac, so the signal is put off for
 * a moment. To the game, that is as if it had been sent later. */
static bool put_off(int signal) {
    static _Atomic unsigned times; /* relaxed: it publishes nothing */
    return thread_is_interrupted() && ADD_RELAXED(times, 1) < MOST_DELAYS &&
           signals_send_later(signal, 1);
}

/* On a signal, the judge never sets is_judged. So any other thread that would end the process, or
 * that gets a second signal, waits until this signal has ended it. */
static bool on_ending(int signal, const struct saved_registers *registers) {
    if (!saves_before_ending()) return true;
    if (put_off(signal)) return false;
    options_hold();
    if (options.crash_timeout != OPTION_NEVER) signals_send_later(SIGKILL, options.crash_timeout);
    if (atomic_exchange(&has_judge, true)) return await_judge(), true;
    control_withdraw();
    struct save_request request = request_files();
    if (takes_part_in_exit() && can_stop_the_world()) save_files_from(&request, registers);
    if (tracker_has_started() && !thread_is_interrupted()) track_at_exit(false);
    return true;
}

static void at_quick_exit_of_game(void) {
    int status = settle_without_handlers(quick_status);
    if (status != quick_status) os_exit_now(status);
}

int exit_with_handlers(int status) {
    crash_before_exit();
    if (scans_at_exit()) erase_dead_stack();
    return status;
}

int exit_with_quick_handlers(int status) {
    if (!sees_quick_exit) return exit_without_handlers(status);
    quick_status = status;
    note_status(status);
    if (scans_at_exit()) erase_dead_stack();
    return status;
}

int exit_without_handlers(int status) {
    note_status(status);
    if (scans_at_exit()) erase_dead_stack();
    return settle_without_handlers(status);
}

void exit_note_stack_end(void *stack_end) {
    main_stack_end = (uintptr_t)stack_end;
}

void exit_start(void) {
    if (has_work_at_exit() || control_may_listen())
        sees_quick_exit = os_at_quick_exit(at_quick_exit_of_game);
    exit_follow_options();
}

void exit_follow_options(void) {
    if (saves_before_ending()) signals_watch_endings(on_ending);
}

void exit_after_fork(void) {
    has_judge = is_judged = has_failed = false;
}

void exit_schedule_report(void) {
    KEEP_SCOPES();
    scopes_begin_internal();
    os_at_exit(at_exit);
}
