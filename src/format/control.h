/* What the command and a running game say to each other. The protocol is private and may change
 * between releases: a game refuses a version that it does not know.
 *
 * The socket is of type SOCK_SEQPACKET. It is named by the game's pid, in a directory that only the
 * user can enter. A connection carries one request and its reply. An answer that is too big for a
 * packet comes back as the descriptor of a snapshot in memory, so the game never waits for a
 * reader. Packets have the same layout in 32-bit and 64-bit programs. */
#pragma once

#include "format/level.h"

/* The directory is this prefix followed by the uid, unless the environment variable names
 * another. */
#define CONTROL_DIRECTORY_PREFIX "/tmp/sumac-"
#define CONTROL_DIRECTORY_VARIABLE "SUMAC_CONTROL_DIR"

/* `sumac run` sets this to the game's pid. A game then opens its socket once it has threads. */
#define CONTROL_RUN_VARIABLE "SUMAC_RUN"

/* The inode of the kernel's first pid namespace. In any other namespace, a socket is named
 * PID-INODE. */
#define CONTROL_FIRST_PID_NAMESPACE 0xeffffffcu

#define CONTROL_MAGIC 0x434d5553u /* "SUMC" */
#define CONTROL_VERSION 2

enum {
    CONTROL_MAX_LABEL = 64, /* with its terminator */
    CONTROL_MAX_MESSAGE = 512,
    CONTROL_MAX_REGISTERS = 384, /* words: the general registers, then the vector ones */
    CONTROL_MAX_THREADS = 4096,
    CONTROL_REGISTERS_WITHIN_MS = 250, /* then the game goes on without the registers */
};

enum control_command {
    CONTROL_STATUS = 1, /* asks only for the status fields that every reply has */
    CONTROL_STATS,      /* fills in `stats`; the snapshot has only flags, tags and heaps */
    CONTROL_FLAG, /* starts tracking at LEVEL_LEAKS if it is off; `result` is the flag's number */
    CONTROL_SNAPSHOT,
    CONTROL_CHECK, /* `result` counts the errors, and a snapshot has notes on them */
    CONTROL_TRIM,  /* `result` is by how many bytes the resident size fell */
    CONTROL_TRACK, /* `flags` is the new level */
    CONTROL_SET,   /* a control_settings follows, in a packet of its own */
};

/* What CONTROL_SNAPSHOT is to include. */
enum control_snapshot_flag {
    CONTROL_ONLY_UNFLAGGED = 1,
    CONTROL_SCAN = 2,
    CONTROL_CONTENTS = 4,
    /* Adds an exchange, so that the scan can see other threads' registers:
     * 1. The game stops the world and sends CONTROL_PAUSED.
     * 2. The command stops the game's threads with ptrace, and sends a control_thread for each.
     * 3. The command sends a last control_thread whose id is 0. It has the arguments of the system
     *    calls in which the command left threads waiting.
     * 4. The game copies itself and sends CONTROL_COPIED. The command then lets the threads go. */
    CONTROL_OFFER_REGISTERS = 8,
    /* The command has no right to trace the game. The game grants that right until it has the
     * registers. */
    CONTROL_ALLOW_TRACING = 16,
    CONTROL_RECENT_ACCOUNTS = 32, /* adds recent accounts to CONTROL_ONLY_UNFLAGGED */
};

struct control_request {
    uint32_t magic;
    uint32_t version;
    uint32_t command; /* enum control_command */
    uint32_t flags;   /* enum control_snapshot_flag, or-ed */
    char label[CONTROL_MAX_LABEL];
};

struct control_settings {
    char text[8192]; /* as in SUMAC_OPTIONS */
};

struct control_thread {
    uint32_t id;
    uint32_t register_count;
    uint64_t stack_pointer;
    uint64_t thread_pointer; /* 0 if unknown */
    uint64_t registers[CONTROL_MAX_REGISTERS];
};

enum control_outcome { CONTROL_DONE, CONTROL_FAILED, CONTROL_PAUSED, CONTROL_COPIED };

struct control_stats {
    uint64_t live_blocks;
    uint64_t live_bytes; /* as requested */
    uint64_t resident_bytes;
    uint64_t mapped_bytes;
    uint64_t in_use_bytes; /* with headers and rounding */
    uint64_t peak_bytes;   /* in spans */
    uint64_t free_resident_bytes;
    uint64_t largest_free_bytes;
    uint64_t quarantined_bytes;
    uint64_t metadata_bytes;
    uint64_t pages;
    uint64_t gpu_objects, gpu_bytes;
};

/* The first four fields stay where they are in every version, and `message` follows them. */
struct control_reply {
    uint32_t magic;
    uint32_t version;
    uint32_t outcome;                  /* enum control_outcome */
    uint32_t control_thread;           /* the one thread that the command must not stop */
    char message[CONTROL_MAX_MESSAGE]; /* why it failed */
    uint64_t allocations, flag;        /* allocations so far, and before the last flag */
    uint64_t result;
    uint32_t level_before, level; /* enum level, before and after the request */
    uint32_t levels_so_far;       /* as in a snapshot; 0 if tracking has never been on */
    uint32_t started_late;
    struct control_stats stats;
};

/* A stopped game cannot answer the socket, so the gdb extension reads the game's memory. Only
 * flagging runs code in the game. For that, the extension sends a stopped thread into
 *      int64_t DEBUGGER_FUNCTION(int version)
 *
 * The function returns 2 * the flag's number, plus 1 if it started tracking, or else a negated
 * errno value. On x86 it changes only general registers, so gdb need not write the other registers
 * back, which gdb 13 cannot do on some processors. */
#define DEBUGGER_FUNCTION _sumac_serve_debugger
enum { DEBUGGER_VERSION = 3 };

/* The si_errno of the SIGTRAP at a break, whose si_value is the block. */
enum { DEBUGGER_BREAK_MARK = 0x5355 };

/* The other direction: the library runs the command, with one of these as its first argument.
 *   finish-dump                   turns the snapshot on its input into a dump
 *   count-leaks                   the same, for the totals alone
 *   explain                       prints the notes of the snapshot on its input
 *   name-snapshot                 writes the names, to go in place of the snapshot's end
 *   find-line BINARY FILE:LINE    writes a subcommand_range for each piece of code from that line
 * Unless it fails, the command ends by writing a subcommand_result to
 * SUBCOMMAND_RESULT_DESCRIPTOR. */
#define SUBCOMMAND_FINISH_DUMP "finish-dump"
#define SUBCOMMAND_COUNT_LEAKS "count-leaks"
#define SUBCOMMAND_EXPLAIN "explain"
#define SUBCOMMAND_NAME_SNAPSHOT "name-snapshot"
#define SUBCOMMAND_FIND_LINE "find-line"
enum { SUBCOMMAND_RESULT_DESCRIPTOR = 3 };

/* The command cannot run in a container that lacks its libraries. So `sumac run` leaves a server
 * outside the container, on the abstract socket that this variable names. The library sends the
 * server the arguments, each with its terminator, and the subcommand's four descriptors. If the
 * server takes the work, it answers with one byte, and hangs up once the work is done. */
#define SUBCOMMAND_SERVER_VARIABLE "SUMAC_SERVER"
enum { SUBCOMMAND_MAX_ARGUMENTS = 3, SUBCOMMAND_MAX_PACKET = 8192, SUBCOMMAND_DESCRIPTORS = 4 };

struct subcommand_result {
    uint64_t blocks, bytes; /* in the dump */
    uint64_t write_error;   /* an errno value */
};

struct subcommand_range {
    uint64_t start, end;
};
