/* The records of a snapshot that keep what its modules' files said of its addresses. The command
 * adds them when the snapshot is saved. They follow the rules of snapshot.h, but a "name" is an
 * offset into SNAPSHOT_NAME_TEXTS, whose strings may be of any length. 0 is no name. */
#pragma once

#include <stdint.h>

enum snapshot_named_module_trait {
    SNAPSHOT_NAMED_WITH_LINES = 1, /* it had debug information */
    SNAPSHOT_NAMED_WITH_TLS = 2,   /* tls_offset is known */
};

struct snapshot_named_module {
    uint32_t module;       /* index; never SNAPSHOT_NONE */
    uint32_t traits;       /* enum snapshot_named_module_trait, or-ed */
    uint32_t symbol_count; /* in its files. Files that have more are better than these names */
    uint32_t missing_dwo;  /* name: of a .dwo file that a frame lacked */
    uint64_t entry;        /* ELF's e_entry */
    int64_t tls_offset;    /* of its thread-local variables, from the thread pointer */
    uint64_t modified_ns;  /* of a file with no build id, since 1970; otherwise 0 */
};

/* The first four are about a return address. */
enum snapshot_name_kind {
    SNAPSHOT_NAME_CALL,         /* `symbol` is the function that it calls */
    SNAPSHOT_NAME_FRAME,        /* one for each call that is inlined there, outermost first */
    SNAPSHOT_NAME_TWIN,         /* one for each of the functions that share its code */
    SNAPSHOT_NAME_TAIL_CALL,    /* a jump that lies between it and a callee */
    SNAPSHOT_NAME_VARIABLE,     /* that starts at `offset` */
    SNAPSHOT_NAME_THREAD_LOCAL, /* likewise, in the module's block of them */
    SNAPSHOT_NAME_VTABLE,       /* that `offset` points into */
};

struct snapshot_name {
    uint64_t offset;
    uint32_t module; /* index; never SNAPSHOT_NONE */
    uint32_t kind;   /* enum snapshot_name_kind */
    uint32_t twin;   /* 0; 1 for any of the address's twins; or 2 + the position of one */
    uint32_t symbol; /* name: mangled */
    union {
        struct {
            uint64_t callee_offset, jump_offset;
            uint32_t callee_module; /* index; SNAPSHOT_NONE if the callee is the allocator */
            uint32_t jump_twin;
        } tail_call;
        struct {
            uint32_t file; /* name */
            uint32_t line;
        } frame;
        uint64_t size; /* of a variable, or of the function that makes a call; 0 if unknown */
    };
};

_Static_assert(sizeof(struct snapshot_named_module) == 40 && sizeof(struct snapshot_name) == 48,
               "no record has padding that depends on the machine");
