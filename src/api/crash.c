#include "api/crash.h"

#include "api/background.h"
#include "config/options.h"
#include "config/process_tree.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/environment.h"
#include "os/process/helper.h"
#include "os/threads/signal_stack.h"
#include "snapshot/save.h"
#include "track/blocks/crash_notes.h"
#include "track/core/level.h"
#include "track/core/site.h"
#include "track/track.h"

#include <limits.h>
#include <unistd.h>

enum {
    SPARE_SIZE = 32 * MB,      /* of address space, which the copy gives up for its own use */
    EXHAUSTION_GAP_MS = 60000, /* a game may fail again and again, or only probe for memory */
    TURN_POLL_NS = 5000000,
};

/* Relaxed: neither publishes anything. */
static _Atomic bool is_watching;
static _Atomic uint64_t next_exhaustion_ms;

static _Atomic bool is_busy;    /* its exchange pairs with the store that ends a turn */
static char path[PATH_MAX + 1]; /* of the snapshot, for the thread whose turn it is */
static void *spare;

struct incident {
    const char *pattern; /* of the snapshot's path */
    const struct crash *crash;
    size_t failed_size; /* if there is no crash */
    uint32_t failed_site;
    struct snapshot_job job;
};

/* The other threads were not stopped, and vector registers are not read. */
static void add_crashed_thread(struct snapshot_job *job, const struct saved_registers *registers) {
    struct control_thread thread = {
        job->caller, GENERAL_REGISTERS, registers->sp, os_thread_pointer(), {0}};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) thread.registers[i] = registers->value[i];
    job->threads = ARRAY_OF(struct control_thread);
    array_append(&job->threads, &thread, 1);
    job->threads_unseen = true;
}

static void write_story(struct incident *incident, struct crash_notes *story) {
    if (incident->crash) {
        crash_notes_write(incident->crash, story);
        return add_crashed_thread(&incident->job, &incident->crash->registers);
    }
    struct text headline = text_in(story->headline, sizeof story->headline);
    text_add(&headline, "out of memory: an allocation of %zu bytes fails", incident->failed_size);
    story->notes[0] = (struct note){story->headline, 0};
    story->notes[1] = (struct note){"asked for at", incident->failed_site};
    story->count = incident->failed_site ? 2 : 1;
}

/* The story is printed by a process of its own, so that neither it nor the snapshot can hold up the
 * other. */
static int investigate(void *context) {
    struct incident *incident = context;
    if (spare) os_unmap(spare, SPARE_SIZE);
    take_over_the_world();
    proc_measure_instead(incident->job.game_in_proc);
    if (!tracker_has_started() && track_set_level(LEVEL_LEAKS) != 0) return ENOMEM;
    struct crash_notes story;
    write_story(incident, &story);
    pid_t printer = helper_fork(STDERR_FILENO);
    if (printer <= 0) notes_print(story.notes, story.count);
    if (printer == 0) helper_exit(0);

    incident->job.notes = story.notes;
    incident->job.note_count = story.count;
    int error = save_for_job(&(struct save_request){.snapshot_path = path}, &incident->job);
    if (printer > 0) helper_wait(printer);
    if (!error) os_message("wrote a snapshot to %s; 'sumac report' reads it", path);
    return 0;
}

/* The thread whose turn it is has a time limit too. */
static bool take_turn(void) {
    for (uint64_t start = os_coarse_now_ms(); atomic_exchange(&is_busy, true);
         os_sleep_ns(TURN_POLL_NS))
        if (os_coarse_now_ms() - start > options.crash_timeout) return false;
    return true;
}

static void report(struct incident *incident) {
    if (!take_turn()) return;
    struct text name = text_in(path, sizeof path);
    process_add_output_path(&name, incident->pattern);
    incident->job.game = os_process_id();
    incident->job.game_in_proc = proc_process_id();
    incident->job.flags = CONTROL_SCAN;
    incident->job.caller = os_this_thread().thread;
    bool is_stopped = tracker_has_started() && try_to_stop_the_world();
    pid_t copy = helper_start_copy(investigate, incident, -1);
    int error = errno;
    if (is_stopped) resume_the_world();
    if (copy > 0) error = helper_wait_at_most(copy, options.crash_timeout);
    if (error && os_stderr_has_room())
        os_message("%s could not be fully reported: %s",
                   incident->crash ? signals_name(incident->crash->signal) : "the lack of memory",
                   os_error_text(error));
    /* The game is about to end, and another thread's crash must not replace this one. */
    if (!incident->crash || incident->crash->has_handler) atomic_store(&is_busy, false);
}

static void on_crash(const struct crash *crash) {
    report(&(struct incident){options.snapshot_at_crash, .crash = crash});
}

static void point_to_option(const struct crash *crash) {
    if (os_stderr_has_room())
        os_message("%s has crashed with %s. To see where, and on which block, run it with --set "
                   "snapshot_at_crash=FILE",
                   program_invocation_short_name, signals_name(crash->signal));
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
    struct incident incident = {options.snapshot_at_oom, .failed_size = size,
                                .failed_site = tracker_has_started() ? site_here(caller) : 0};
    incident.job.caller_stack_pointer = (uintptr_t)&incident;
    incident.job.caller_thread_pointer = os_thread_pointer();
    report(&incident);
}

static void provide_signal_stack(void) {
    KEEP_SCOPES();
    scopes.internal++;
    signal_stack_provide();
}

void crash_start(void) {
    if (!process_tree_may_track()) return;
    if (*options.snapshot_at_crash || *options.snapshot_at_oom) {
        os_measure_tls();
        spare = os_map(SPARE_SIZE);
    }
    char value[2];
    struct text by_command = text_in(value, sizeof value);
    if (*options.snapshot_at_crash) {
        provide_signal_stack();
        signals_watch_crashes(on_crash);
        STORE_RELAXED(is_watching, true);
    } else if (options.track && os_environment(CONTROL_RUN_VARIABLE, &by_command)) {
        signals_watch_unhandled_faults(point_to_option);
    }
}

/* It ends in a tail call, and so is in none of the game's stacks. */
static void *run_with_signal_stack(void *block) {
    struct thread_start start = *(struct thread_start *)block;
    heap_free_without_attaching(block);
    provide_signal_stack();
    return start.run(start.argument);
}

int crash_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*run)(void *), void *argument) {
    bool is_wanted = LOAD_RELAXED(is_watching) && !os_in_locked_section();
    struct thread_start *start = is_wanted ? heap_alloc(sizeof *start) : NULL;
    if (!start) return api_create_thread(create, thread, attributes, run, argument);
    *start = (struct thread_start){run, argument};
    int error = api_create_thread(create, thread, attributes, run_with_signal_stack, start);
    if (error) heap_free(start);
    return error;
}

void crash_after_fork(void) {
    atomic_store(&is_busy, false);
    signals_after_fork();
}
