#include "api/crash.h"

#include "api/background.h"
#include "config/change.h"
#include "config/process_tree.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/helper.h"
#include "os/signals/actions.h"
#include "os/signals/delivery.h"
#include "os/signals/signal_stack.h"
#include "snapshot/save.h"
#include "snapshot/scan/withheld.h"
#include "snapshot/symbolizer.h"
#include "track/blocks/crash_notes.h"
#include "track/core/level.h"
#include "track/core/site.h"

#include <limits.h>
#include <unistd.h>

enum {
    SPARE_SIZE = 32 * MB,      /* address space held back, for the copy to unmap and use */
    EXHAUSTION_GAP_MS = 60000, /* between reports, since a game may fail again and again */
    TURN_POLL_NS = 5000000,
    /* How long the thread that crashed has to end the process, before other threads may. If this
     * were much shorter, another thread could change the exit status. If it were much longer, an
     * exit handler that joins the other threads would wait for as long. */
    HEAD_START_MS = 1000,
    NOTHING_TO_REPORT = ESRCH, /* as the copy's result */
};

/* Relaxed: neither publishes anything. */
static _Atomic bool has_mentioned_fills;
static _Atomic uint64_t next_exhaustion_ms;

/* The id of the thread that is reporting, or 0. After a crash, that thread keeps the turn and sets
 * `crashed_at_ms`. Both are sequentially consistent. */
static _Atomic int turn;
static _Atomic uint64_t crashed_at_ms;

static char path[PATH_MAX + 1]; /* the snapshot's path; `turn` guards it */
static void *_Atomic spare;     /* it publishes nothing */

struct incident {
    const char *pattern; /* for the snapshot's path; empty for no snapshot */
    struct ending ending;
    size_t failed_size; /* 0 unless an allocation is failing */
    uint32_t failed_site;
    struct crash_record *record; /* shared with the copy, which fills it in; may be NULL */
    struct snapshot_job job;
};

static void write_exhaustion(const struct incident *incident, struct crash_notes *story) {
    struct text headline = text_in(story->headline, sizeof story->headline);
    text_add(&headline, "out of memory: an allocation of %zu bytes fails", incident->failed_size);
    story->notes[0] = (struct note){story->headline, 0};
    story->notes[1] = (struct note){"asked for at", incident->failed_site};
    story->count = incident->failed_site ? 2 : 1;
}

/* The story is printed by a process of its own, so that printing and saving cannot hold each other
 * up. */
static void print_and_save(struct incident *incident, const struct crash_notes *story) {
    pid_t printer = helper_fork(STDERR_FILENO);
    if (printer <= 0) symbolizer_print_classes(story->notes, story->classes, story->count);
    if (printer == 0) helper_exit(0);

    incident->job.notes = story->notes;
    incident->job.note_classes = story->classes;
    incident->job.note_count = story->count;
    int error = save_for_job(&(struct save_request){.snapshot_path = path}, &incident->job);
    if (printer > 0) helper_wait(printer);
    if (!error) os_message("wrote a snapshot to %s; 'sumac report' reads it", path);
}

static int investigate(void *context) {
    struct incident *incident = context;
    struct crash_notes story = {0};
    struct crash crash;
    if (spare) os_unmap(spare, SPARE_SIZE);
    proc_measure_instead(incident->job.game_in_proc);
    if (*incident->pattern) withheld_fill_gaps();
    take_over_the_world();
    if (!tracker_has_started() && !stack_start(options.depot_size)) return ENOMEM;
    if (!tracker_has_started()) stack_expect_every_allocation(false, false);
    if (incident->failed_size) {
        write_exhaustion(incident, &story);
        return print_and_save(incident, &story), 0;
    }
    if (!crash_notes_find_cause(&incident->ending, &crash)) return NOTHING_TO_REPORT;
    if (incident->record) crash_notes_record(&crash, incident->record);
    bool is_news = !signals_was_explained(&crash);
    crash_notes_write(&crash, &incident->ending, &story);
    save_add_interrupted(&incident->job, &crash.registers);
    if (*incident->pattern)
        print_and_save(incident, &story);
    else if (is_news)
        symbolizer_print_classes(story.notes, story.classes, story.count);
    if (is_news) crash_mention_fills();
    return 0;
}

/* Waits until another thread has finished its report, which takes at most crash_timeout. After a
 * crash, it also gives that thread HEAD_START_MS to end the process. Returns whether the turn is
 * free. */
static bool await_turn(void) {
    for (uint64_t start = os_coarse_now_ms(); turn; os_sleep_ns(TURN_POLL_NS)) {
        uint64_t crashed_at = crashed_at_ms, now = os_coarse_now_ms();
        if (turn == os_this_thread().thread) return false;
        if (crashed_at && now - crashed_at > HEAD_START_MS) return false;
        if (now - start > HEAD_START_MS && now - start - HEAD_START_MS > options.crash_timeout)
            return false;
    }
    return true;
}

static bool take_turn(void) {
    while (await_turn())
        if (atomic_compare_exchange_strong(&turn, &(int){0}, os_this_thread().thread)) return true;
    return false;
}

/* Returns 0, NOTHING_TO_REPORT or an errno value. */
static int ask_copy(struct incident *incident) {
    options_hold();
    struct text name = text_in(path, sizeof path);
    if (*incident->pattern) process_add_output_path(&name, incident->pattern);
    incident->job.game = os_process_id();
    incident->job.game_in_proc = proc_process_id();
    incident->job.flags = CONTROL_SCAN;
    incident->job.caller = os_this_thread().thread;
    bool is_stopped = tracker_has_started() && try_to_stop_the_world();
    pid_t copy = helper_start_copy(investigate, incident, -1);
    int error = errno;
    if (is_stopped) resume_the_world();
    options_release();
    return copy > 0 ? helper_wait_at_most(copy, options.crash_timeout) : error;
}

static void complain(const char *subject, int error) {
    if (os_stderr_has_room())
        os_message("%s could not be fully reported: %s", subject, os_error_text(error));
}

/* The calling thread must have the turn, and every signal blocked. A copy that runs out of time is
 * taken to have found a crash, since finding that there is none is quick. */
static void report_crash(struct ending ending) {
    size_t size = align_up(sizeof last_crash, os_page_size());
    struct crash_record *record = os_map_shared(size);
    int error = ask_copy(&(struct incident){options.snapshot_at_crash, ending, .record = record});
    if (record && record->crash.signal) last_crash = *record;
    if (record) os_unmap(record, size);
    bool is_certain = ending.signal && !ending.only_in_abort;
    if (error && error != ETIMEDOUT && !is_certain) return (void)(turn = 0);
    if (error) complain(ending.signal ? signals_name(ending.signal->signal) : "the crash", error);
    STORE_RELAXED(has_mentioned_fills, true);
    crashed_at_ms = os_coarse_now_ms() | 1;
}

static void on_crash(const struct crash *crash, bool is_certain) {
    if (!*options.snapshot_at_crash && signals_was_explained(crash) && !signals_may_be_in_handler())
        return;
    if (take_turn()) report_crash((struct ending){&crash->registers, crash, !is_certain});
}

static void report_from(const struct saved_registers *here) {
    report_crash((struct ending){.where = here});
}

void crash_before_exit(void) {
    KEEP_ERRNO();
    if (!(turn || signals_may_be_in_handler()) || !signals_are_watched_here()) return;
    if (!signals_may_be_in_handler()) return (void)await_turn();
    uint64_t mask = signals_set_mask(UINT64_MAX);
    if (take_turn()) registers_call_with(report_from);
    signals_set_mask(mask);
}

void crash_before_sending(pid_t process, int signal) {
    if (signals_may_be_in_handler() && (!process || process == os_process_id()) &&
        signals_would_kill(signal))
        crash_before_exit();
}

void crash_mention_fills(void) {
    bool has_filled = tracker_has_started() && level_history().so_far & 1 << LEVEL_FULL;
    if (!has_filled || !options.fill || *options.guard_pages ||
        EXCHANGE_RELAXED(has_mentioned_fills, true) || !os_stderr_has_room())
        return;
    os_message("freed memory is filled while tracking. If %s fails only then, it may be reading "
               "freed memory, and guard_pages=all stops it at that read",
               program_invocation_short_name);
}

void crash_note_exhaustion(size_t size, const void *caller) {
    if (!*options.snapshot_at_oom || size > PTRDIFF_MAX || thread_is_interrupted() ||
        !process_tree_may_track())
        return;
    uint64_t now = os_coarse_now_ms(), due = LOAD_RELAXED(next_exhaustion_ms);
    if (now < due ||
        !atomic_compare_exchange_strong(&next_exhaustion_ms, &due, now + EXHAUSTION_GAP_MS))
        return;
    /* Puts the game's registers on the stack, above `incident`, where the scan will find them. */
    __builtin_unwind_init();
    struct incident incident = {options.snapshot_at_oom, .failed_size = max_size(size, 1),
                                .failed_site = tracker_has_started() ? site_here(caller) : 0};
    incident.job.caller_stack_pointer = (uintptr_t)&incident;
    incident.job.caller_thread_pointer = os_thread_pointer();
    if (!take_turn()) return;
    int error = ask_copy(&incident);
    if (error) complain("the lack of memory", error);
    turn = 0;
}

static void provide_signal_stack(void) {
    KEEP_SCOPES();
    scopes_begin_internal();
    signal_stack_provide();
}

void crash_follow_options(void) {
    if (!spare && (*options.snapshot_at_crash || *options.snapshot_at_oom)) {
        os_measure_tls();
        spare = os_map(SPARE_SIZE);
    }
    if (*options.snapshot_at_crash || tracker_has_started()) signals_watch();
}

void crash_start(void) {
    signals_set_listener(on_crash);
    if (!process_tree_may_track()) return;
    crash_follow_options();
    if (*options.snapshot_at_crash || tracker_has_started()) provide_signal_stack();
}

/* This function ends in a tail call, so it appears in none of the game's stacks. */
static void *run_with_signal_stack(void *block) {
    struct thread_start start = *(struct thread_start *)block;
    heap_free_without_attaching(block);
    provide_signal_stack();
    return start.run(start.argument);
}

int crash_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*run)(void *), void *argument) {
    bool is_wanted = signals_are_watched() && !os_in_locked_section();
    struct thread_start *start = is_wanted ? heap_alloc(sizeof *start) : NULL;
    if (!start) return api_create_thread(create, thread, attributes, run, argument);
    *start = (struct thread_start){run, argument};
    int error = api_create_thread(create, thread, attributes, run_with_signal_stack, start);
    if (error) heap_free(start);
    return error;
}

void crash_after_fork(void) {
    turn = 0;
    crashed_at_ms = 0;
    signals_after_fork();
}
