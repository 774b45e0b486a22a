/* Replays a game's heap calls on one thread. The trace is read in small pieces, off the clock, so
 * that it adds to neither the time nor the RSS. */
#include "../probes/trace.h"
#include "workload.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE = 8192, LEAST_EVENTS = 12000000 };

static void *resize_block(void *block, size_t size) {
    size_t old_size = checked_size(must(block));
    block = must(realloc(block, size));
    if (checked_size(block) != old_size) fail("realloc lost a block's contents");
    touch(block, old_size, size);
    write_stamp(block, size);
    return block;
}

static uint64_t replay_event(struct trace_event event, void **slot) {
    size_t size = event.size > sizeof(struct stamp) ? event.size : sizeof(struct stamp);
    switch ((enum trace_call)event.call) {
    case TRACE_MALLOC:
        *slot = make_block(size);
        return 0;
    case TRACE_CALLOC:
        *slot = initialise(calloc(1, size), size);
        return 0;
    case TRACE_ALIGNED:
        *slot = initialise(memalign((size_t)1 << event.alignment_log, size), size);
        return 0;
    case TRACE_REALLOC:
        *slot = resize_block(*slot, size);
        return 0;
    case TRACE_FREE:
        size = drop_block(*slot);
        *slot = NULL;
        return size;
    }
    fail("the trace is damaged; delete it to have it recorded again");
}

static size_t read_piece(int file, struct trace_event *events) {
    double start = now();
    ssize_t length = read(file, events, PIECE * sizeof *events);
    if (length < 0) fail("cannot read the trace");
    discount_time(now() - start);
    return (size_t)length / sizeof *events;
}

/* A short trace is played several times over, like a match that is restarted. */
uint64_t run_replay(void) {
    int file = open(workload_argument, O_RDONLY);
    if (file < 0) fail("cannot open the trace");
    struct trace_event *events = scratch(PIECE, sizeof *events);
    void **slots = mmap(NULL, TRACE_SLOTS * sizeof *slots, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots == MAP_FAILED) fail("no scratch memory");
    uint64_t sum = 0;
    for (size_t played = 0; played < LEAST_EVENTS; lseek(file, 0, SEEK_SET)) {
        size_t last_slot = 0;
        for (size_t count; (count = read_piece(file, events)); played += count) {
            for (size_t i = 0; i < count; i++) {
                if (events[i].slot > last_slot) last_slot = events[i].slot;
                sum += replay_event(events[i], &slots[events[i].slot]);
            }
        }
        if (!played) fail("the trace is empty");
        sum += drop_blocks(slots, last_slot + 1);
    }
    return sum;
}
