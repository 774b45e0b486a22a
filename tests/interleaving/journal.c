#include "kit/random.h"
#include "machine.h"

/* Each entry is the old bytes, padded, and then this. */
struct entry {
    void *start;
    size_t size;
};

static _Alignas(struct entry) char journal[64 * MB];
static size_t length;

/* The words written in this step, and what they held before it. */
static struct written {
    uint64_t *word;
    uint64_t before;
} written[16 * KB];
static size_t written_count;

void journal_save(void *start, size_t size) {
    size_t padded = align_up(size, sizeof(struct entry));
    if (length + padded + sizeof(struct entry) > sizeof journal)
        explorer_fail("a thread runs on for ever");
    __real_memcpy(journal + length, start, size);
    *(struct entry *)(journal + length + padded) = (struct entry){start, size};
    length += padded + sizeof(struct entry);
}

size_t journal_mark(void) {
    return length;
}

void journal_undo(size_t mark) {
    while (length > mark) {
        struct entry entry = ((struct entry *)(journal + length))[-1];
        length -= align_up(entry.size, sizeof entry) + sizeof entry;
        __real_memcpy(entry.start, journal + length, entry.size);
    }
    written_count = 0;
}

void journal_will_write(uint64_t *word) {
    journal_save(word, sizeof *word);
    if (machine.phase != RACING) return;
    for (size_t i = written_count; i--;)
        if (written[i].word == word) return;
    if (written_count == COUNT_OF(written)) explorer_fail("a step writes too much");
    written[written_count++] = (struct written){word, *word};
}

void journal_end_step(void) {
    for (struct written *at = written; at < written + written_count; at++) {
        uint64_t place = scramble((uintptr_t)at->word);
        machine.memory_hash ^= scramble(place + at->before) ^ scramble(place + *at->word);
    }
    written_count = 0;
}
