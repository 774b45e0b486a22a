#include "control/requests.h"

#include "control/settings.h"
#include "heap/heap.h"
#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/files/socket.h"
#include "os/process/debugger.h"
#include "snapshot/snapshot.h"
#include "track/blocks/live.h"
#include "track/checks/check.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/profile/profile.h"
#include "track/threads/numbers.h"
#include "track/track.h"

_Static_assert((int)CONTROL_MAX_LABEL == FLAG_LABEL_MAX, "no label is cut short on the way");

struct exchange {
    int client;
    struct control_request request;
    struct control_reply reply;
    int file; /* a descriptor to send with the reply, or -1 */
};

static struct control_reply new_reply(enum control_outcome outcome) {
    return (struct control_reply){.magic = CONTROL_MAGIC,
                                  .version = CONTROL_VERSION,
                                  .outcome = outcome,
                                  .control_thread = os_this_thread().thread};
}

static bool send_reply(int client, const struct control_reply *reply, int file) {
    return socket_send(client, reply, sizeof *reply, &file, file >= 0);
}

static struct text fail(struct control_reply *reply) {
    reply->outcome = CONTROL_FAILED;
    return text_in(reply->message, sizeof reply->message);
}

static void refuse(struct control_reply *reply, const char *reason) {
    struct text message = fail(reply);
    text_add(&message, "%s", reason);
}

void control_refuse(int client, const char *reason) {
    struct control_reply reply = new_reply(CONTROL_FAILED);
    refuse(&reply, reason);
    send_reply(client, &reply, -1);
}

static bool receive_by(uint64_t deadline_ns, int client, void *packet, size_t size) {
    uint64_t now = os_now_ns();
    struct pollfd socket = {.fd = client, .events = POLLIN};
    return now < deadline_ns &&
           socket_poll(&socket, 1, (int)((deadline_ns - now) / 1000000) + 1) > 0 &&
           socket_receive(client, packet, size);
}

static void receive_registers(struct snapshot_job *job) {
    struct control_reply paused = new_reply(CONTROL_PAUSED);
    if (!send_reply(job->client, &paused, -1)) return;
    uint64_t deadline = os_now_ns() + CONTROL_REGISTERS_WITHIN_MS * (uint64_t)1000000;
    struct control_thread thread;
    while (job->threads.count < CONTROL_MAX_THREADS &&
           receive_by(deadline, job->client, &thread, sizeof thread) &&
           thread.register_count <= CONTROL_MAX_REGISTERS) {
        if (thread.id ? thread.id != (uint32_t)background_thread_id() : thread.register_count)
            array_append(&job->threads, &thread, 1);
        if (thread.id) continue;
        job->threads_unseen |= thread.register_count != 0;
        return;
    }
}

static void collect_registers(struct snapshot_job *job) {
    bool lent =
        job->flags & CONTROL_ALLOW_TRACING && ptracer_lend(socket_peer_process(job->client));
    receive_registers(job);
    if (lent) ptracer_restore();
}

static void announce_copy(struct snapshot_job *job) {
    struct control_reply copied = new_reply(CONTROL_COPIED);
    send_reply(job->client, &copied, -1);
}

static int take_snapshot(struct exchange *exchange) {
    struct snapshot_job job = {
        .game = os_process_id(),
        .game_in_proc = proc_process_id(),
        .flags = exchange->request.flags,
        .caller = os_this_thread().thread,
        .client = exchange->client,
    };
    if (!track_open_registry()) return EDEADLK;
    job.threads = ARRAY_OF(struct control_thread);
    if (job.flags & CONTROL_OFFER_REGISTERS) {
        job.on_stopped = collect_registers;
        job.on_copied = announce_copy;
    }
    int error = snapshot_take(&job, exchange->file);
    array_release(&job.threads);
    return error;
}

static int gather_stats(struct exchange *exchange) {
    struct block_totals totals;
    struct heap_stats heap;
    blocks_get_totals(&totals);
    heap_get_stats(&heap);
    size_t quarantined = quarantine_bytes();
    exchange->reply.stats = (struct control_stats){
        .live_blocks = totals.live_blocks,
        .live_bytes = totals.live_bytes,
        .resident_bytes = proc_resident_bytes(),
        .mapped_bytes = heap.mapped,
        .in_use_bytes = heap.in_use - min_size(blocks_own_bytes(), heap.in_use),
        .peak_bytes = heap.peak_in_spans,
        .free_resident_bytes = heap.free_resident,
        .largest_free_bytes = heap.largest_free,
        .quarantined_bytes = quarantined,
        .metadata_bytes = heap.metadata,
        .pages = heap.pages,
        .gpu_objects = totals.gpu_objects,
        .gpu_bytes = totals.gpu_bytes,
    };
    return snapshot_summarise(exchange->file);
}

static int check(struct exchange *exchange) {
    struct notes_snapshot notes;
    notes_snapshot_start(&notes, exchange->file);
    exchange->reply.result = check_everything(notes_snapshot_add, &notes);
    return notes_snapshot_finish(&notes);
}

static void trim(struct control_reply *reply) {
    struct text why = text_in(reply->message, sizeof reply->message);
    if (!settings_may_drain_quarantine(&why)) return (void)(reply->outcome = CONTROL_FAILED);
    uint64_t before = proc_resident_bytes();
    quarantine_drain();
    heap_trim();
    uint64_t after = proc_resident_bytes();
    reply->result = before > after ? before - after : 0;
}

static bool set_level(struct control_reply *reply, enum level level) {
    struct text why = text_in(reply->message, sizeof reply->message);
    if (!settings_set_level(level, &why)) reply->outcome = CONTROL_FAILED;
    return reply->outcome != CONTROL_FAILED;
}

/* False if the settings do not come. */
static bool set_options(struct exchange *exchange) {
    enum { WITHIN_NS = 2000000000 };
    struct control_settings settings;
    struct text why = text_in(exchange->reply.message, sizeof exchange->reply.message);
    if (!receive_by(os_now_ns() + WITHIN_NS, exchange->client, &settings, sizeof settings))
        return false;
    settings.text[sizeof settings.text - 1] = '\0';
    if (!settings_change(settings.text, &why)) exchange->reply.outcome = CONTROL_FAILED;
    return true;
}

static void flag(struct exchange *exchange) {
    exchange->request.label[CONTROL_MAX_LABEL - 1] = '\0';
    if (level_now() != LEVEL_OFF || set_level(&exchange->reply, LEVEL_LEAKS))
        exchange->reply.result = track_flag(exchange->request.label);
    profile_observe(); /* before the reply, after which the user plays on */
}

static void answer_with_file(struct exchange *exchange, int (*write)(struct exchange *exchange)) {
    exchange->file = file_in_memory();
    int error = exchange->file < 0 ? errno : write(exchange);
    if (!error) return;
    struct text message = fail(&exchange->reply);
    text_add(&message, "the game could not write its answer in memory: %s", os_error_text(error));
    if (error == EFBIG) text_add(&message, "; raise its limit on file size (ulimit -f)");
    file_close(exchange->file);
    exchange->file = -1;
}

/* False if the command is unknown. */
static bool dispatch(struct exchange *exchange) {
    switch (exchange->request.command) {
    case CONTROL_STATUS:
        return true;
    case CONTROL_FLAG:
        flag(exchange);
        return true;
    case CONTROL_TRACK:
        if (exchange->request.flags >= LEVEL_COUNT) return false;
        set_level(&exchange->reply, exchange->request.flags);
        return true;
    case CONTROL_SET:
        return set_options(exchange);
    case CONTROL_TRIM:
        trim(&exchange->reply);
        return true;
    case CONTROL_STATS:
        answer_with_file(exchange, gather_stats);
        return true;
    case CONTROL_SNAPSHOT:
        if (!tracker_has_started() && exchange->request.flags & CONTROL_ONLY_UNFLAGGED)
            refuse(&exchange->reply,
                   "tracking is off, so no block has a site. 'sumac flag' starts it");
        else
            answer_with_file(exchange, take_snapshot);
        return true;
    case CONTROL_CHECK:
        answer_with_file(exchange, check);
        return true;
    default:
        return false;
    }
}

static void add_status(struct control_reply *reply) {
    reply->flag = flag_allocations_before();
    reply->allocations = numbers_given();
    reply->level = level_now();
    reply->levels_so_far = level_history().so_far;
    reply->started_late = level_history().started_late;
}

/* The client may have given up on a request that had to wait, for instance while a debugger had
 * stopped the game. */
static bool has_hung_up(int client) {
    struct pollfd socket = {.fd = client};
    return socket_poll(&socket, 1, 0) > 0;
}

void control_serve(int client) {
    struct exchange exchange = {.client = client, .reply = new_reply(CONTROL_DONE), .file = -1};
    const struct control_request *request = &exchange.request;
    if (has_hung_up(client)) return;
    exchange.reply.level_before = level_now();
    if (!socket_receive(client, &exchange.request, sizeof *request) ||
        request->magic != CONTROL_MAGIC || request->version != CONTROL_VERSION ||
        !dispatch(&exchange)) {
        control_refuse(client,
                       "the game, on Sumac " SUMAC_BUILD_VERSION ", does not understand the "
                       "request; use the sumac command of the same release");
        return;
    }
    add_status(&exchange.reply);
    send_reply(client, &exchange.reply, exchange.file);
    file_close(exchange.file);
}
