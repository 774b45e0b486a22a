/* Reading the memory of a process: this process, another one, or a core file. The heap's walk and
 * the scan read only through a memory_reader, so the same code serves all three. No state and no
 * lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The first part of a range, all of which is of one kind: present, zero or missing. */
struct extent {
    /* NULL unless the extent is present. The bytes need not be aligned. They stay valid for as long
     * as the memory does, unless the reader `is_fleeting`. */
    const void *bytes;
    size_t size; /* at least 1, and at most what was asked for */
    bool is_missing;
};

struct memory_reader {
    /* Returns the first extent of a range. `size` is not 0, and the range does not wrap. Memory
     * that was never touched should be given as zero rather than as present, so that a large
     * reservation is skipped quickly. */
    struct extent (*read)(void *context, uintptr_t address, size_t size);
    void *context;
    /* If set, an extent's bytes last only until the next read, even a read by memory_copy. A 32-bit
     * program that reads a 32-bit game needs this, since it has no room for all of the game's
     * memory. */
    bool is_fleeting;
};

/* This process's own memory, all of which is taken to be present. */
extern const struct memory_reader own_memory;

/* Copies `size` bytes. If any are missing, it stores zeros in their place and returns false. */
bool memory_copy(const struct memory_reader *memory, uintptr_t address, void *into, size_t size);

/* memory_copy for the object that a pointer of the other process points to, and for one member of
 * such an object. */
#define MEMORY_GET(memory, pointer, into)                                                          \
    memory_copy(memory, (uintptr_t)(pointer), into, sizeof *(into))
#define MEMORY_MEMBER(memory, pointer, type, member, into)                                         \
    MEMORY_GET(memory, (uintptr_t)(pointer) + offsetof(type, member), into)

/* The word at an address, or 0 if it is missing. */
uintptr_t memory_word(const struct memory_reader *memory, uintptr_t address);

/* Copies as much of a string as is there and fits, and returns `into`. NULL gives "". */
char *memory_text(const struct memory_reader *memory, const char *text, char *into, size_t size);

/* Guards a walk along a list that damage may have turned into a circle. Start with a zeroed guard,
 * and pass each node's address to list_goes_on. It returns false at NULL, and before the third
 * round of a circle is over. */
struct list_guard {
    uintptr_t marked;
    size_t steps;
};
bool list_goes_on(struct list_guard *guard, uintptr_t node);

/* One line of /proc/PID/maps, or what a core file says in its place. `inode` is 0 for anonymous
 * memory. In a core file, `inode` is any number that no other file has. */
struct mapping {
    uintptr_t start, end;
    uint64_t offset;
    uint64_t inode;
    bool readable, writable, shared;
    const char *name; /* as in /proc/PID/maps, such as "[stack]"; never NULL */

    /* Only proc_each_detailed_mapping and proc_each_resident_mapping set these. */
    uint64_t resident_bytes, swapped_bytes;
    bool is_withheld; /* a fork lacks it or has zeros there: MADV_DONTFORK or MADV_WIPEONFORK */
};

/* Reading a device's memory is slow at best. */
static inline bool mapping_name_is_of_device(const char *name) {
    return (strstr(name, "/dev/") == name && strstr(name, "/dev/zero") != name &&
            strstr(name, "/dev/shm/") != name) ||
           strstr(name, "anon_inode:") || strstr(name, "/dmabuf") == name;
}
