#include "control/requests.h"

#include "heap/heap.h"
#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/files/socket.h"
#include "os/process/ptracer.h"
#include "snapshot/snapshot.h"
#include "track/blocks/live.h"
#include "track/checks/check.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"

_Static_assert((int)CONTROL_MAX_LABEL == FLAG_LABEL_MAX, "no label is cut short on the way");

struct exchange {
    int client;
    struct control_request request;
    struct control_reply reply;
    int file; /* goes with the reply, unless it is -1 */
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

void control_refuse(int client, const char *reason) {
    struct control_reply reply = new_reply(CONTROL_FAILED);
    struct text message = fail(&reply);
    text_add(&message, "%s", reason);
    send_reply(client, &reply, -1);
}

static bool receive_thread(int client, struct control_thread *thread, uint64_t deadline_ns) {
    uint64_t now = os_now_ns();
    struct pollfd socket = {.fd = client, .events = POLLIN};
    return now < deadline_ns &&
           socket_poll(&socket, 1, (int)((deadline_ns - now) / 1000000) + 1) > 0 &&
           socket_receive(client, thread, sizeof *thread) && thread->id &&
           thread->register_count <= CONTROL_MAX_REGISTERS;
}

static void receive_registers(struct snapshot_job *job) {
    struct control_reply paused = new_reply(CONTROL_PAUSED);
    if (!send_reply(job->client, &paused, -1)) return;
    uint64_t deadline = os_now_ns() + CONTROL_REGISTERS_WITHIN_MS * (uint64_t)1000000;
    struct control_thread thread;
    while (job->threads.count < CONTROL_MAX_THREADS &&
           receive_thread(job->client, &thread, deadline))
        array_append(&job->threads, &thread, 1);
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
    track_enter();
    heap_get_stats(&heap);
    track_leave();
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
    };
    return snapshot_summarise(exchange->file);
}

static int check(struct exchange *exchange) {
    struct notes_snapshot notes;
    notes_snapshot_start(&notes);
    exchange->reply.result = check_everything(notes_snapshot_add, &notes);
    return notes_snapshot_finish(&notes, exchange->file);
}

static void ignore_error(const struct note *notes, size_t count, void *context) {
    (void)notes, (void)count, (void)context;
}

static void trim(struct control_reply *reply) {
    /* Draining the quarantine would abort on a damaged block, and this thread has no standard error
     * to say why. */
    if (check_everything(ignore_error, NULL)) {
        struct text message = fail(reply);
        text_add(&message, "the heap is damaged, so it was left alone; 'sumac check' shows where");
        return;
    }
    uint64_t before = proc_resident_bytes();
    quarantine_drain();
    track_enter();
    heap_trim();
    track_leave();
    uint64_t after = proc_resident_bytes();
    reply->result = before > after ? before - after : 0;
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
        exchange->request.label[CONTROL_MAX_LABEL - 1] = '\0';
        exchange->reply.result = flag_now(exchange->request.label);
        return true;
    case CONTROL_TRIM:
        trim(&exchange->reply);
        return true;
    case CONTROL_STATS:
        answer_with_file(exchange, gather_stats);
        return true;
    case CONTROL_SNAPSHOT:
        answer_with_file(exchange, take_snapshot);
        return true;
    case CONTROL_CHECK:
        answer_with_file(exchange, check);
        return true;
    default:
        return false;
    }
}

/* The client may have given up on a request that waited, such as while a debugger stopped the
 * game. */
static bool has_hung_up(int client) {
    struct pollfd socket = {.fd = client};
    return socket_poll(&socket, 1, 0) > 0;
}

void control_serve(int client) {
    struct exchange exchange = {.client = client, .reply = new_reply(CONTROL_DONE), .file = -1};
    const struct control_request *request = &exchange.request;
    if (has_hung_up(client)) return;
    if (!socket_receive(client, &exchange.request, sizeof *request) ||
        request->magic != CONTROL_MAGIC || request->version != CONTROL_VERSION ||
        !dispatch(&exchange)) {
        control_refuse(client,
                       "the game, on Sumac " SUMAC_BUILD_VERSION ", does not understand the "
                       "request; use the sumac command of the same release");
        return;
    }
    struct block_totals totals;
    blocks_get_totals(&totals);
    exchange.reply.allocations = totals.allocations;
    exchange.reply.flag = flag_last_number();
    send_reply(client, &exchange.reply, exchange.file);
    file_close(exchange.file);
}
