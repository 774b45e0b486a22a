/* Any packets from a client of the control socket: each conversation ends in one well-formed
 * answer, and leaves the heap, its blocks and the descriptor table as they were. */
#include "format/control.h"
#include "control/requests.h"
#include "format/snapshot.h"
#include "fuzz.h"
#include "heap/inspect.h"

#include <sumac/sumac.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

const char sumac_default_options[] = "track=1,control=0";

enum { BLOCKS = 8, BLOCK_SIZE = 64, MOST_PACKETS = 16, SCAN_ONE_IN = 32 };
enum packet_kind { RAW, REQUEST, THREAD, PACKET_KINDS };

static char *blocks[BLOCKS];
static uint32_t allowed_flags;

static void set_up(void) {
    sumac_set_tag(sumac_tag_named("fuzz"));
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(sumac_malloc(BLOCK_SIZE), 'a' + i, BLOCK_SIZE);
}

/* Most numbers are in no mapping, so these are offered too. */
static uint64_t take_address(struct fuzz_input *input) {
    const void *bases[] = {NULL,
                           blocks[0],
                           blocks,
                           __builtin_frame_address(0),
                           __builtin_thread_pointer(),
                           (const void *)take_address};
    uint64_t base = (uintptr_t)bases[fuzz_take(input, 1) % COUNT_OF(bases)];
    return base + fuzz_take(input, fuzz_take(input, 1) % 9);
}

static void send_request(int client, struct fuzz_input *input) {
    struct control_request request = {.magic = CONTROL_MAGIC, .version = CONTROL_VERSION};
    request.command = fuzz_take(input, 1);
    request.flags = fuzz_take(input, 4) & allowed_flags;
    size_t length = fuzz_take(input, 1) % (CONTROL_MAX_LABEL + 1);
    for (size_t i = 0; i < length; i++) request.label[i] = (char)fuzz_take(input, 1);
    send(client, &request, sizeof request, MSG_DONTWAIT);
}

static void send_thread(int client, struct fuzz_input *input) {
    struct control_thread thread = {.id = fuzz_take(input, 4)};
    thread.register_count = fuzz_take(input, 2);
    thread.stack_pointer = take_address(input);
    thread.thread_pointer = take_address(input);
    thread.registers[fuzz_take(input, 2) % CONTROL_MAX_REGISTERS] = take_address(input);
    send(client, &thread, sizeof thread, MSG_DONTWAIT);
}

static void send_raw(int client, struct fuzz_input *input) {
    size_t size = fuzz_take(input, 2);
    size = min_size(size, input->size);
    send(client, input->data, size, MSG_DONTWAIT);
    *input = (struct fuzz_input){input->data + size, input->size - size};
}

static void check_snapshot(int file) {
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    uint64_t *words = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    FUZZ_REQUIRE(words != MAP_FAILED && size % 8 == 0 && !memcmp(words, SNAPSHOT_MAGIC, 8));
    FUZZ_REQUIRE(snapshot_checksum(0, words, size - 8) == words[size / 8 - 1]);
    munmap(words, size);
    close(file);
}

static uint32_t check_reply(int client) {
    struct control_reply reply;
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
    struct msghdr packet = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                            .msg_iovlen = 1,
                            .msg_control = rights,
                            .msg_controllen = sizeof rights};
    FUZZ_REQUIRE(recvmsg(client, &packet, MSG_DONTWAIT) == sizeof reply);
    FUZZ_REQUIRE(reply.magic == CONTROL_MAGIC && reply.outcome <= CONTROL_COPIED);
    /* Any other failure would be a crash of the copy that writes a snapshot. */
    FUZZ_REQUIRE(reply.outcome != CONTROL_FAILED || strstr(reply.message, "does not understand"));
    if (reply.outcome == CONTROL_DONE) FUZZ_REQUIRE(reply.allocations == BLOCKS);
    if (CMSG_FIRSTHDR(&packet)) check_snapshot(*(int *)CMSG_DATA(CMSG_FIRSTHDR(&packet)));
    return reply.outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!blocks[0]) set_up();
    /* A scan of a sanitized process takes as long as a thousand other requests. */
    bool may_scan = snapshot_checksum(size, data, size) % SCAN_ONE_IN == 0;
    allowed_flags = may_scan ? UINT32_MAX : ~(uint32_t)CONTROL_SCAN;
    struct fuzz_input input = {data, size};
    int ends[2];
    FUZZ_REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    int lowest_free = dup(ends[0]);
    close(lowest_free);
    for (int i = 0; i < MOST_PACKETS && input.size; i++) {
        static void (*const senders[])(int, struct fuzz_input *) = {
            [RAW] = send_raw, [REQUEST] = send_request, [THREAD] = send_thread};
        senders[fuzz_take(&input, 1) % PACKET_KINDS](ends[0], &input);
    }
    shutdown(ends[0], SHUT_WR);

    control_serve(ends[1]);
    while (check_reply(ends[0]) >= CONTROL_PAUSED) continue;
    FUZZ_REQUIRE(recv(ends[0], &(char){0}, 1, MSG_DONTWAIT) < 0);
    FUZZ_REQUIRE(dup(ends[0]) == lowest_free);
    close(lowest_free);
    close(ends[0]);
    close(ends[1]);

    FUZZ_REQUIRE(!heap_validate());
    for (int i = 0; i < BLOCKS; i++)
        FUZZ_REQUIRE(blocks[i][0] == 'a' + i && !memcmp(blocks[i], blocks[i] + 1, BLOCK_SIZE - 1));
    return 0;
}
