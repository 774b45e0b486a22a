/* The 64-bit command cannot link the heap's walk for a 32-bit game. So the 32-bit library comes
 * with a program, the proxy, which runs snapshot/outside.h for the command. The proxy's standard
 * input is a stream socket, and its standard output is an empty file for the snapshot.
 *
 * The command sends a proxy_question, the mappings, the threads as control_thread, the signal's
 * frames as uint64_t, and the texts. Whenever the proxy then needs the game's memory, it sends a
 * proxy_range. It gets back a proxy_extent, followed by the bytes if they are present. The proxy
 * ends with an empty range and a proxy_answer. Each struct has the same layout in both programs. */
#pragma once

#include "format/control.h"

#define PROXY_NAME "sumac-proxy"

enum { PROXY_VERSION = 1, PROXY_REGISTERS = 32 };
enum proxy_kind { PROXY_SNAPSHOT, PROXY_STATS, PROXY_EXPLAIN, PROXY_RECOGNISE };

/* The members are those of outside_game and outside_signal. Each text ends with a 0 byte. The texts
 * are the program, the command line, each mapping's name, and each thread's name if
 * `has_thread_names` is set. */
struct proxy_question {
    uint32_t version, kind;
    uint32_t flags, pid;
    uint32_t mapping_count, thread_count, frame_count, text_size;
    uint32_t threads_unseen, has_thread_names;
    int32_t signal, signal_code; /* `signal` is 0 if there is none */
    uint64_t address, entry, taken_ns, pause_ns, resident_bytes;
    uint64_t signal_address, pc, sp, registers[PROXY_REGISTERS];
};

struct proxy_mapping {
    uint64_t start, end, offset, inode;
    uint8_t readable, writable, shared, is_withheld, unused[4];
};

struct proxy_range {
    uint64_t address, size;
};

struct proxy_extent {
    uint32_t size;
    uint16_t is_present, is_missing;
};

struct proxy_answer {
    uint32_t succeeded, was_busy;
    struct control_reply reply; /* its message is the reason for a failure */
};
