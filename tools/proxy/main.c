/* sumac-proxy runs the library's walk and scan on a 32-bit game, for the 64-bit command.
 * format/proxy.h has the protocol. The proxy asks the command for the game's memory piece by piece.
 * Its own address space has no room for all of that memory, so it caches only recent pieces. */
#include "format/proxy.h"

#include "snapshot/outside.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The cache of small pieces takes PIECES * PIECE_SIZE = 64 MB. Each miss costs a round trip to the
 * command, so a much smaller cache or LARGEST_EXTENT would slow the scan. */
enum { PIECE_SIZE = 4096, PIECES = 16384, LARGEST_EXTENT = 1 << 18 };

_Static_assert((int)PROXY_REGISTERS == OUTSIDE_MAX_REGISTERS, "a signal is passed whole");

struct piece {
    uintptr_t start;
    struct extent extent;
};

/* Small reads are scattered, so `small` is a direct-mapped cache by address. Large reads go through
 * the memory in order, so one `large` piece is enough. */
static struct piece small[PIECES], large;
static char small_bytes[PIECES][PIECE_SIZE], large_bytes[LARGEST_EXTENT];

static FILE *to_command;

_Noreturn static void give_up(const char *reason) {
    fprintf(stderr, PROXY_NAME ": %s\n", reason);
    exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size) {
    void *items = calloc(count + 1, size);
    if (!items) give_up("out of memory");
    return items;
}

static void receive(void *into, size_t size) {
    if (fflush(to_command) != 0 || fread(into, 1, size, stdin) != size)
        give_up("this program is only for the sumac command to run");
}

/* Asks the command for the memory from `address` up to the next multiple of `room`. The piece ends
 * early where the memory changes between present, zero and missing. */
static struct piece fetch(uintptr_t address, char *into, size_t room) {
    struct proxy_range range = {address, room - address % room};
    struct proxy_extent extent;
    fwrite(&range, sizeof range, 1, to_command);
    receive(&extent, sizeof extent);
    if (extent.is_present) receive(into, extent.size);
    return (struct piece){address,
                          {extent.is_present ? into : NULL, extent.size, extent.is_missing}};
}

static bool has(const struct piece *piece, uintptr_t address) {
    return address - piece->start < piece->extent.size;
}

static const struct piece *piece_with(uintptr_t address, size_t size) {
    if (size > PIECE_SIZE && !has(&large, address))
        large = fetch(address, large_bytes, LARGEST_EXTENT);
    if (has(&large, address)) return &large;
    size_t i = address / PIECE_SIZE % PIECES;
    if (!has(&small[i], address))
        small[i] = fetch(address & -PIECE_SIZE, small_bytes[i], PIECE_SIZE);
    /* The piece from the start of the OS page may have ended before `address`. */
    if (!has(&small[i], address)) small[i] = fetch(address, small_bytes[i], PIECE_SIZE);
    return &small[i];
}

static struct extent read_memory(void *context, uintptr_t address, size_t size) {
    (void)context;
    const struct piece *piece = piece_with(address, size);
    const char *bytes = piece->extent.bytes;
    size_t offset = address - piece->start, rest = piece->extent.size - offset;
    return (struct extent){bytes ? bytes + offset : NULL, size < rest ? size : rest,
                           piece->extent.is_missing};
}

static struct mapping *receive_mappings(size_t count) {
    struct mapping *mappings = allocate(count, sizeof *mappings);
    for (size_t i = 0; i < count; i++) {
        struct proxy_mapping sent;
        receive(&sent, sizeof sent);
        mappings[i] = (struct mapping){
            sent.start,    sent.end,      sent.offset, sent.inode,
            sent.readable, sent.writable, sent.shared, .is_withheld = sent.is_withheld};
    }
    return mappings;
}

static const struct outside_signal *receive_signal(const struct proxy_question *question) {
    static struct outside_signal signal;
    uintptr_t *frames = allocate(question->frame_count, sizeof *frames);
    for (size_t i = 0; i < question->frame_count; i++) {
        uint64_t frame;
        receive(&frame, sizeof frame);
        frames[i] = frame;
    }
    signal = (struct outside_signal){
        question->signal, question->signal_code, question->signal_address, question->pc,
        question->sp,     .frames = frames,      question->frame_count};
    for (size_t i = 0; i < PROXY_REGISTERS; i++) signal.registers[i] = question->registers[i];
    return question->signal ? &signal : NULL;
}

static const char *next_text(char **texts) {
    const char *text = *texts;
    *texts += strlen(text) + 1;
    return text;
}

static void receive_game(const struct proxy_question *question, struct outside_game *game) {
    struct mapping *mappings = receive_mappings(question->mapping_count);
    struct control_thread *threads = allocate(question->thread_count, sizeof *threads);
    receive(threads, question->thread_count * sizeof *threads);
    *game = (struct outside_game){
        .memory = {read_memory, .is_fleeting = true},
        .mappings = mappings,
        .mapping_count = question->mapping_count,
        .entry = question->entry,
        .pid = question->pid,
        .taken_ns = question->taken_ns,
        .pause_ns = question->pause_ns,
        .resident_bytes = question->resident_bytes,
        .threads = threads,
        .thread_count = question->thread_count,
        .threads_unseen = question->threads_unseen,
        .signal = receive_signal(question),
    };
    char *texts = allocate(question->text_size, 1);
    receive(texts, question->text_size);
    game->program = next_text(&texts);
    game->command_line = next_text(&texts);
    for (size_t i = 0; i < game->mapping_count; i++) mappings[i].name = next_text(&texts);
    if (!question->has_thread_names) return;
    const char **names = allocate(game->thread_count, sizeof *names);
    for (size_t i = 0; i < game->thread_count; i++) names[i] = next_text(&texts);
    game->thread_names = names;
}

static bool run(const struct proxy_question *question, const struct outside_game *game,
                struct control_reply *reply, struct outside_outcome *outcome) {
    int file = fileno(stdout);
    switch (question->kind) {
    case PROXY_SNAPSHOT:
        return outside_snapshot(game, question->flags, file, outcome);
    case PROXY_STATS:
        return outside_stats(game, reply, file, outcome);
    case PROXY_EXPLAIN:
        return outside_explain(game, question->address, file, outcome);
    default:
        return outside_recognise(game, outcome);
    }
}

int main(void) {
    static struct outside_game game;
    struct proxy_question question;
    to_command = fdopen(fileno(stdin), "w");
    if (!to_command) give_up("this program is only for the sumac command to run");
    receive(&question, sizeof question);
    if (question.version != PROXY_VERSION) give_up("the command is of another release of Sumac");
    receive_game(&question, &game);

    struct proxy_answer answer = {0};
    struct outside_outcome outcome = {0};
    answer.succeeded = run(&question, &game, &answer.reply, &outcome);
    answer.was_busy = outcome.was_busy;
    memcpy(answer.reply.message, outcome.reason, sizeof outcome.reason);
    fwrite(&(struct proxy_range){0}, sizeof(struct proxy_range), 1, to_command);
    fwrite(&answer, sizeof answer, 1, to_command);
    return fflush(to_command) != 0;
}
