/* The records of a snapshot that keep what its modules' files said about its addresses. With them a
 * snapshot survives a rebuild, and can be sent to someone who lacks the game. They cover functions,
 * files and lines, classes, and the variables that hold blocks. Debug types are not kept.
 *
 * The library first saves a file without names, and replaces it once the command has looked them
 * up. So a command that is missing, fails or times out still leaves a whole snapshot. A report uses
 * a module's files if they have the same build id and say at least as much, and the kept names
 * otherwise.
 *
 * snapshot.h has the conventions. A field marked "name" is an offset into SNAPSHOT_NAME_TEXTS,
 * whose strings may be of any length. 0 means no name.
 *
 * A snapshot that is written to a pipe at a crash has no names, since a pipe can be written only
 * once. A core file has none until the command saves it as a snapshot. */
#pragma once

#include <stdint.h>

enum snapshot_named_module_trait {
    SNAPSHOT_NAMED_WITH_LINES = 1, /* the module had debug information */
    SNAPSHOT_NAMED_WITH_TLS = 2,   /* tls_offset is known */
};

/* A module whose names were kept. */
struct snapshot_named_module {
    uint32_t module;       /* index; never SNAPSHOT_NONE */
    uint32_t traits;       /* enum snapshot_named_module_trait, or-ed */
    uint32_t symbol_count; /* in the module's files; a report prefers files that have more */
    uint32_t missing_dwo;  /* name: of a .dwo file that a frame lacked */
    uint64_t entry;        /* ELF's e_entry */
    int64_t tls_offset;    /* of its thread-local variables, from the thread pointer */
    uint64_t modified_ns;  /* the file's time since 1970, if it has no build id; else 0 */
};

/* For the first four kinds, `offset` is a return address. Twins are functions that the linker has
 * folded into one piece of code. */
enum snapshot_name_kind {
    SNAPSHOT_NAME_CALL,         /* `symbol` is the function that is called there */
    SNAPSHOT_NAME_FRAME,        /* one for each function inlined there, outermost first */
    SNAPSHOT_NAME_TWIN,         /* one for each function that shares the code there */
    SNAPSHOT_NAME_TAIL_CALL,    /* a jump between that call and a callee; no `symbol` */
    SNAPSHOT_NAME_VARIABLE,     /* the variable that starts at `offset` */
    SNAPSHOT_NAME_THREAD_LOCAL, /* the variable at `offset` in the module's TLS block */
    SNAPSHOT_NAME_VTABLE,       /* the vtable that `offset` points into */
};

/* `twin` and `jump_twin` are 0 if the address has no twins, 1 if it may be in any of its twins, or
 * 2 + the position of the twin that it is in. The last 24 bytes of the record depend on `kind`:
 * - SNAPSHOT_NAME_TAIL_CALL uses `tail_call`, and SNAPSHOT_NAME_FRAME uses `frame`.
 * - SNAPSHOT_NAME_CALL has the `size` of the calling function.
 * - A variable or a thread-local has its own `size`, and a vtable has a `size` of 1. */
struct snapshot_name {
    uint64_t offset;
    uint32_t module; /* index; never SNAPSHOT_NONE */
    uint32_t kind;   /* enum snapshot_name_kind */
    uint32_t twin;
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
        uint64_t size; /* in bytes; 0 if unknown */
    };
};

_Static_assert(sizeof(struct snapshot_named_module) == 40 && sizeof(struct snapshot_name) == 48,
               "no record has padding that depends on the machine");
