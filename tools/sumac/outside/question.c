#include "outside/question.h"

#include "common/messages.h"
#include "format/proxy.h"
#include "outside/machine.h"
#include "snapshot/outside.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

char *(*proxy_find)(void);

static bool send_all(int socket, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t part =
            TEMP_FAILURE_RETRY(send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        if (part <= 0) return false;
        done += part;
    }
    return true;
}

static bool receive_all(int socket, void *into, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t part = TEMP_FAILURE_RETRY(read(socket, (char *)into + done, size - done));
        if (part <= 0) return false;
        done += part;
    }
    return true;
}

static void add_text(GString *texts, const char *text) {
    g_string_append_c(g_string_append(texts, text ?: ""), '\0');
}

/* Returns how many mappings it added. It stops at one that ends above 4 GB, which only a damaged
 * core has. */
static uint32_t add_mappings(const struct outside_game *game, GString *items, GString *texts) {
    uint32_t count = 0;
    for (; count < game->mapping_count && game->mappings[count].end <= UINT32_MAX; count++) {
        const struct mapping *at = &game->mappings[count];
        struct proxy_mapping mapping = {
            at->start,    at->end,      at->offset, at->inode,
            at->readable, at->writable, at->shared, .is_withheld = at->is_withheld};
        g_string_append_len(items, (const char *)&mapping, sizeof mapping);
        add_text(texts, at->name);
    }
    return count;
}

static void add_signal(const struct outside_signal *signal, struct proxy_question *sent,
                       GString *items) {
    sent->signal = signal->number;
    sent->signal_code = signal->code;
    sent->signal_address = signal->address;
    sent->pc = signal->pc;
    sent->sp = signal->sp;
    for (size_t i = 0; i < PROXY_REGISTERS; i++) sent->registers[i] = signal->registers[i];
    sent->frame_count = signal->frame_count;
    for (size_t i = 0; i < signal->frame_count; i++)
        g_string_append_len(items, (const char *)&(uint64_t){signal->frames[i]}, sizeof(uint64_t));
}

static bool send_question(int socket, const struct outside_game *game, struct question question) {
    static const uint32_t kinds[] = {[ASK_SNAPSHOT] = PROXY_SNAPSHOT,
                                     [ASK_STATS] = PROXY_STATS,
                                     [ASK_BLOCK] = PROXY_EXPLAIN,
                                     [ASK_RELEASE] = PROXY_RECOGNISE};
    struct proxy_question sent = {
        .version = PROXY_VERSION,
        .kind = kinds[question.kind],
        .flags = question.flags,
        .pid = game->pid,
        .thread_count = game->thread_count,
        .threads_unseen = game->threads_unseen,
        .has_thread_names = game->thread_names != NULL,
        .address = question.address,
        .entry = game->entry,
        .taken_ns = game->taken_ns,
        .pause_ns = game->pause_ns,
        .resident_bytes = game->resident_bytes,
    };
    g_autoptr(GString) items = g_string_new(NULL);
    g_autoptr(GString) texts = g_string_new(NULL);
    add_text(texts, game->program);
    add_text(texts, game->command_line);
    sent.mapping_count = add_mappings(game, items, texts);
    for (size_t i = 0; i < game->thread_count; i++) {
        g_string_append_len(items, (const char *)&game->threads[i], sizeof *game->threads);
        if (game->thread_names) add_text(texts, game->thread_names[i]);
    }
    if (game->signal) add_signal(game->signal, &sent, items);
    sent.text_size = texts->len;
    return send_all(socket, &sent, sizeof sent) && send_all(socket, items->str, items->len) &&
           send_all(socket, texts->str, texts->len);
}

static bool serve_memory(int socket, const struct memory_reader *memory) {
    for (struct proxy_range range; receive_all(socket, &range, sizeof range);) {
        if (!range.size) return true;
        struct extent extent = memory->read(memory->context, range.address, range.size);
        struct proxy_extent sent = {extent.size, extent.bytes != NULL, extent.is_missing};
        if (!send_all(socket, &sent, sizeof sent) ||
            (extent.bytes && !send_all(socket, extent.bytes, extent.size)))
            break;
    }
    return false;
}

/* Puts a question about a 32-bit game to sumac-proxy, and serves it the game's memory.
 * format/proxy.h has the protocol. The proxy writes the snapshot into `file`, and this sets the
 * rest of `answer`. */
static bool proxy_ask(const struct outside_game *game, struct question question, int file,
                      struct game_answer *answer, GError **error) {
    g_autofree char *path = proxy_find ? proxy_find() : NULL;
    if (!path)
        return fail_with(error, "it is for 32-bit x86. Install Sumac's 32-bit library with this "
                                "command: the package lib32sumac0, or as install.md says");
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_with(error, "cannot make a socket: %s", g_strerror(errno));
    GPid proxy;
    bool has_started = g_spawn_async_with_fds(NULL, (char *[]){path, NULL}, (char *[]){NULL},
                                              G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &proxy,
                                              sockets[1], file, -1, error);
    close(sockets[1]);
    struct proxy_answer got;
    bool has_answered = has_started && send_question(sockets[0], game, question) &&
                        serve_memory(sockets[0], &game->memory) &&
                        receive_all(sockets[0], &got, sizeof got);
    close(sockets[0]);
    if (!has_started) return false;
    TEMP_FAILURE_RETRY(waitpid(proxy, NULL, 0));
    if (!has_answered) return fail_with(error, "%s ended without an answer", path);
    answer->reply = got.reply;
    answer->was_busy = got.was_busy;
    return got.succeeded || fail_with(error, "%.*s", CONTROL_MAX_MESSAGE, got.reply.message);
}

static bool write_answer(const struct outside_game *game, struct question question,
                         struct control_reply *reply, int file, struct outside_outcome *outcome) {
    if (question.kind == ASK_RELEASE) return outside_recognise(game, outcome);
    if (question.kind == ASK_STATS) return outside_stats(game, reply, file, outcome);
    if (question.kind == ASK_BLOCK) return outside_explain(game, question.address, file, outcome);
    return outside_snapshot(game, question.flags, file, outcome);
}

static bool ask_here(const struct outside_game *game, struct question question, int file,
                     struct game_answer *answer, GError **error) {
    struct outside_outcome outcome = {0};
    bool written = write_answer(game, question, &answer->reply, file, &outcome);
    answer->was_busy = outcome.was_busy;
    return written || fail_with(error, "%s", outcome.reason);
}

bool question_ask(const struct outside_game *game, const struct machine *machine,
                  struct question question, struct game_answer *answer, GError **error) {
    answer_clear(answer);
    int file = memfd_create("sumac-answer", MFD_CLOEXEC);
    if (file < 0) return fail_with(error, "cannot make a file in memory: %s", g_strerror(errno));
    bool written = machine == own_machine() ? ask_here(game, question, file, answer, error)
                                            : proxy_ask(game, question, file, answer, error);
    g_autoptr(GMappedFile) mapping = written ? g_mapped_file_new_from_fd(file, false, error) : NULL;
    close(file);
    if (mapping) answer->snapshot = g_mapped_file_get_bytes(mapping);
    return mapping;
}

void answer_clear(struct game_answer *answer) {
    if (answer->snapshot) g_bytes_unref(answer->snapshot);
    *answer = (struct game_answer){0};
}
