#include "snapshot/scan/withheld.h"

#include "heap/heap.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/private_map.h"
#include "os/residency.h"

#include <string.h>

/* The most that is read into stand-ins. The game is paused meanwhile, and needs as much memory
 * again. Past this limit the scan is approximate. */
#define MOST_READ ((uint64_t)2048 * MB)

/* Only reservations are larger, and their page maps take minutes to read. */
#define LARGEST_READ (sizeof(size_t) > 4 ? 65536 * MB : SIZE_MAX / 2)

struct stand_in {
    char *start;
    uintptr_t place;
    size_t size;
    uint64_t resident_bytes; /* what it adds to `missing_bytes` if it cannot be moved */
};

struct reading {
    struct withheld *withheld;
    int memory, page_map;
};

static bool is_in_heap(uintptr_t address) {
    return heap_locate((void *)address, &(struct heap_block){0}) != HEAP_FOREIGN;
}

static bool is_wanted(const struct mapping *area, bool only_heap) {
    return area->is_withheld &&
           (!only_heap || is_in_heap(area->start) || is_in_heap(area->end - 1));
}

static bool is_anonymous(const struct mapping *area) {
    return !area->inode && !area->shared;
}

static bool may_hold_pointers(const struct mapping *area) {
    return area->readable && (area->writable || !area->inode) &&
           !mapping_name_is_of_device(area->name);
}

struct question {
    bool only_heap, answer;
};

static void note_if_wanted(const struct mapping *area, void *context) {
    struct question *question = context;
    question->answer |= is_wanted(area, question->only_heap);
}

bool withheld_exists(bool only_heap) {
    struct question question = {.only_heap = only_heap};
    proc_each_detailed_mapping(note_if_wanted, &question);
    return question.answer;
}

/* Calls `visit` for each run of the area's OS pages that have been touched, as offsets. */
static void each_touched_run(const struct reading *reading, const struct mapping *area,
                             void (*visit)(struct range run, void *context), void *context) {
    size_t unit = os_page_size(), pages = (area->end - area->start) / unit;
    for (size_t done = 0; done < pages; done += OS_PAGES_AT_A_TIME) {
        unsigned char touched[OS_PAGES_AT_A_TIME];
        size_t count = min_size(pages - done, sizeof touched);
        os_find_touched(reading->page_map, area->start + done * unit, count, area->shared, touched);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && !((touched[end] ^ touched[first]) & 1)) end++;
            if (touched[first] & 1)
                visit((struct range){(done + first) * unit, (done + end) * unit}, context);
        }
    }
}

struct transfer {
    struct reading *reading;
    struct stand_in stand_in;
    uint64_t surplus; /* bytes that the stand-in has resident, and the area has not */
    bool failed;
};

/* Reads through /proc/PID/mem, since another thread may unmap the area meanwhile. */
static void read_run(struct range run, void *context) {
    struct transfer *transfer = context;
    size_t size = run.end - run.start;
    transfer->failed |= transfer->reading->withheld->bytes_read + size > MOST_READ;
    if (transfer->failed) return;
    transfer->reading->withheld->bytes_read += size;
    transfer->surplus += size;
    transfer->failed = file_read_at(transfer->reading->memory, transfer->stand_in.start + run.start,
                                    size, transfer->stand_in.place + run.start) != (ssize_t)size;
}

/* OS pages that the game has only read seem touched, but take no memory. So pages of zeros are
 * purged from the stand-in, until it takes no more memory than the area. */
static void purge_surplus(struct range run, void *context) {
    struct transfer *transfer = context;
    size_t unit = os_page_size();
    for (size_t at = run.start; at < run.end && transfer->surplus >= unit; at += unit) {
        char *page = transfer->stand_in.start + at;
        if (!*page && !memcmp(page, page + 1, unit - 1) && os_purge(page, unit))
            transfer->surplus -= unit;
    }
}

static bool fill(struct reading *reading, const struct mapping *area, struct stand_in stand_in) {
    struct transfer transfer = {reading, stand_in, 0, false};
    uint64_t used = area->resident_bytes + area->swapped_bytes;
    if (!used && !area->shared) return true;
    os_use_huge_pages(stand_in.start, stand_in.size, false);
    each_touched_run(reading, area, read_run, &transfer);
    if (transfer.failed) return false;
    transfer.surplus -= used < transfer.surplus ? used : transfer.surplus;
    if (transfer.surplus && is_anonymous(area))
        each_touched_run(reading, area, purge_surplus, &transfer);
    return true;
}

/* Files and shared memory are measured in the game. Their stand-ins are shared, so that the copy
 * does not count them again as anonymous memory. */
static bool add_stand_in(struct reading *reading, const struct mapping *area) {
    size_t size = area->end - area->start;
    if (size > LARGEST_READ) return false;
    struct stand_in stand_in = {is_anonymous(area) ? os_map(size) : os_map_shared(size),
                                area->start, size, is_anonymous(area) ? area->resident_bytes : 0};
    if (!stand_in.start) return false;
    bool is_added = fill(reading, area, stand_in) &&
                    array_append(&reading->withheld->stand_ins, &stand_in, 1) != UINT32_MAX;
    if (!is_added) os_unmap(stand_in.start, size);
    return is_added;
}

static void read_area(const struct mapping *area, void *context) {
    struct reading *reading = context;
    struct withheld *withheld = reading->withheld;
    if (!is_wanted(area, withheld->only_heap)) return;
    if (may_hold_pointers(area) && add_stand_in(reading, area)) return;
    withheld->is_incomplete |=
        may_hold_pointers(area) && (area->resident_bytes || area->swapped_bytes || area->shared);
    if (is_anonymous(area)) withheld->missing_bytes += area->resident_bytes;
}

void withheld_read(struct withheld *withheld) {
    withheld->stand_ins = ARRAY_OF(struct stand_in);
    struct reading reading = {withheld, proc_open_measured("mem"), proc_open_measured("pagemap")};
    if (!proc_each_detailed_mapping(read_area, &reading)) withheld->is_incomplete = true;
    file_close(reading.memory);
    file_close(reading.page_map);
}

void withheld_restore(struct withheld *withheld) {
    ARRAY_EACH (const struct stand_in, stand_in, &withheld->stand_ins) {
        if (os_move(stand_in->start, stand_in->size, (void *)stand_in->place, stand_in->size))
            continue;
        os_unmap(stand_in->start, stand_in->size);
        withheld->is_incomplete = true;
        withheld->missing_bytes += stand_in->resident_bytes;
    }
}

void withheld_release(struct withheld *withheld) {
    ARRAY_EACH (const struct stand_in, stand_in, &withheld->stand_ins) {
        os_unmap(stand_in->start, stand_in->size);
    }
    array_release(&withheld->stand_ins);
}

static void fill_gap(const struct mapping *area, void *unused) {
    (void)unused;
    if (area->is_withheld && may_hold_pointers(area))
        os_map_at((void *)area->start, area->end - area->start);
}

void withheld_fill_gaps(void) {
    proc_each_detailed_mapping(fill_gap, NULL);
}
