/* The snapshot file, which the library writes and the command reads. docs/formats.md explains it.
 *
 * A file is a header and then sections, the last of which is SNAPSHOT_END. A section is a header
 * and `count` records of `record_size` bytes, padded with zeros to a multiple of 8. Numbers are
 * little-endian, and the layout is the same from 32-bit and 64-bit games.
 *
 * The promise to saved files: a later release only adds sections, fields at the end of a record
 * and values of an enum. So a reader skips sections and trailing fields that it does not know, and
 * takes a missing section as empty and a missing field as zero. The version changes only if that
 * would mislead. Sections come in any order, each at most once.
 *
 * A field marked "text" is an offset into SNAPSHOT_STRINGS, where 0 is the empty string. One
 * marked "index" counts the records of a section from 0, or is SNAPSHOT_NONE. */
#pragma once

#include "format/level.h"
#include "format/profile.h"
#include "format/script.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored as they lie");

#define SNAPSHOT_MAGIC "\x89SUMAC\r\n"
/* Version 1 differs only in that it never has sampled blocks. */
#define SNAPSHOT_VERSION 2
#define SNAPSHOT_NONE UINT32_MAX

/* The writer never passes these, and a reader refuses a file that does. */
enum {
    SNAPSHOT_MAX_SECTIONS = 256,
    SNAPSHOT_MAX_RECORD_SIZE = 4096,
    SNAPSHOT_MAX_RECORDS = 1 << 30, /* in one section */
    SNAPSHOT_MAX_DEPTH = 1024,      /* frames in one stack */
    SNAPSHOT_MAX_TEXT = 4096,       /* bytes in one string, with its terminator */
    SNAPSHOT_MAX_BUILD_ID = 32,
};

struct snapshot_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
};

enum snapshot_section_type {
    SNAPSHOT_END = 1,          /* one uint64_t: the checksum of every byte before it */
    SNAPSHOT_STRINGS = 2,      /* char: terminated strings, in no particular encoding */
    SNAPSHOT_PROCESS = 3,      /* one snapshot_process */
    SNAPSHOT_MODULES = 4,      /* snapshot_module */
    SNAPSHOT_FRAMES = 5,       /* snapshot_place: each distinct return address, once */
    SNAPSHOT_STACK_FRAMES = 6, /* uint32_t: an index into FRAMES */
    SNAPSHOT_STACKS = 7,       /* snapshot_stack */
    SNAPSHOT_SITES = 8,        /* snapshot_site */
    SNAPSHOT_BLOCKS = 9,       /* snapshot_block, in no particular order */
    SNAPSHOT_FLAGS = 10,       /* snapshot_flag, oldest first */
    SNAPSHOT_TAGS = 11,        /* snapshot_tag */
    SNAPSHOT_FIRST_WORDS = 12, /* snapshot_place: what blocks' first words point to */
    SNAPSHOT_VERDICTS = 13,    /* snapshot_verdict: one for each block, or none without a scan */
    SNAPSHOT_ROOTS = 14,       /* snapshot_root */
    SNAPSHOT_PREVIEWS = 15,    /* snapshot_preview, in order of block, at most one for each */
    SNAPSHOT_SPANS = 16,       /* snapshot_span, in address order */
    SNAPSHOT_NOTES = 17,       /* snapshot_note */
    SNAPSHOT_PROFILE = 18,     /* one snapshot_profile, or none; format/profile.h has these */
    SNAPSHOT_ACCOUNTS = 19,    /* snapshot_account */
    SNAPSHOT_POINTS = 20,      /* snapshot_point, oldest first */
    SNAPSHOT_CHANGES = 21,     /* snapshot_change, in order of point */
    SNAPSHOT_RESIDENT = 22,    /* snapshot_resident */
    SNAPSHOT_MAPPINGS = 23,    /* snapshot_block: the game's own, with resident bytes as the size */
    SNAPSHOT_HEAPS = 24,       /* snapshot_heap: the live ones that the game has created */
    SNAPSHOT_NODES = 25,       /* snapshot_node, in address order; format/graph.h has these */
    SNAPSHOT_REGIONS = 26,     /* snapshot_region */
    SNAPSHOT_EDGES = 27,       /* snapshot_edge */

    SNAPSHOT_NAME_TEXTS = 28,    /* char: terminated strings; format/names.h has these */
    SNAPSHOT_NAMED_MODULES = 29, /* snapshot_named_module */
    SNAPSHOT_NAMES = 30,         /* snapshot_name */

    SNAPSHOT_SPELLS = 31, /* snapshot_spell; format/profile.h has these */
    SNAPSHOT_MARKS = 38,  /* snapshot_mark, oldest first */

    SNAPSHOT_LABELS = 32,  /* snapshot_label; format/script.h has these */
    SNAPSHOT_OBJECTS = 33, /* snapshot_object */

    SNAPSHOT_GPU_SHAPES = 36, /* snapshot_gpu_shape, at most one for each block */
};

struct snapshot_section {
    uint32_t type;
    uint32_t record_size;
    uint64_t count;
};

enum { SNAPSHOT_END_SIZE = sizeof(struct snapshot_section) + sizeof(uint64_t) };

enum snapshot_scan {
    SNAPSHOT_SCAN_NONE,        /* not asked for, or it could not run */
    SNAPSHOT_SCAN_EXACT,       /* every root was seen */
    SNAPSHOT_SCAN_APPROXIMATE, /* some thread's registers were not, so `lost` may be wrong */
};

enum snapshot_trait {
    SNAPSHOT_AT_EXIT = 1,
    SNAPSHOT_ONLY_UNFLAGGED = 2,  /* flagged blocks were left out */
    SNAPSHOT_HAS_CONTENTS = 4,    /* previews were asked for */
    SNAPSHOT_STARTED_LATE = 8,    /* the game ran untracked at first */
    SNAPSHOT_HAS_CUT_STACKS = 16, /* the depot has reached its budget */
    SNAPSHOT_LEAKS_ARE_LOST = 32, /* at exit with leak_check=lost: only lost blocks are dumped */
    SNAPSHOT_SEES_GPU = 64,       /* a probe was reporting GPU objects */
    SNAPSHOT_SEES_SCRIPTS = 128,  /* or scripts' lines */
    SNAPSHOT_HAS_GRAPH = 256,     /* it has the nodes, regions and edges, which may be none */
    /* It was read from a core file or by ptrace, so it has no profile, mappings or residency. */
    SNAPSHOT_FROM_OUTSIDE = 512,
    /* Memory that may hold pointers was missing or damaged. No block is then said to be lost. */
    SNAPSHOT_INCOMPLETE = 1024,
};

struct snapshot_process {
    uint64_t started_ns;  /* since 1970; with the pid, it tells one run from another */
    uint64_t taken_ns;    /* since 1970 */
    uint64_t pause_ns;    /* how long the game was held */
    uint64_t allocations; /* the last allocation number given out */
    uint64_t flag;        /* blocks with a higher number are unflagged */
    uint64_t resident_bytes;
    uint64_t mapped_bytes; /* in the heap's pages */
    uint32_t pid;
    uint32_t pointer_size;
    uint32_t machine;      /* ELF's e_machine */
    uint32_t traits;       /* enum snapshot_trait, or-ed */
    uint32_t scan;         /* enum snapshot_scan */
    uint32_t scan_note;    /* text: why the scan did not run, or is approximate */
    uint32_t program;      /* text: the path of the executable */
    uint32_t release;      /* text: of the library that wrote this */
    uint32_t skip;         /* text: the game's option of that name */
    uint32_t suppressions; /* text: the game's option of that name, as an absolute path */
    uint32_t command_line; /* text */
    uint32_t reserved;
    /* A bit for each enum level that has been in force since tracking began, and since the last
     * flag. Both are 0 in a file of the first release, which had only LEVEL_FULL. Both have only
     * the bit of LEVEL_OFF if tracking never began. */
    uint32_t levels_so_far, levels_since_flag;
    uint64_t sample_interval;
    uint64_t untracked_blocks, untracked_bytes; /* live ones, counted only by a scan */
    uint64_t unused_numbers; /* how many of those up to `allocations` were given to no block */
};

enum snapshot_module_trait {
    SNAPSHOT_MODULE_PROGRAM = 1,
    SNAPSHOT_MODULE_SUMAC = 2, /* libsumac.so; never set on a program that has Sumac inside */
};

/* Every module that the file refers to, whether still loaded or not. */
struct snapshot_module {
    uint64_t bias; /* what the loader added to the addresses in the ELF file */
    uint32_t path; /* text */
    uint32_t build_id_size;
    uint8_t build_id[SNAPSHOT_MAX_BUILD_ID];
    uint32_t traits; /* enum snapshot_module_trait, or-ed */
    uint32_t reserved;
};

/* An address as the module's ELF file numbers it, or the plain address if it is in no module. In
 * FRAMES it is a return address: the call is at offset - 1. */
struct snapshot_place {
    uint64_t offset;
    uint32_t module; /* index */
    uint32_t
        within; /* in FIRST_WORDS, the offset of the word in its block; see SNAPSHOT_IN_SCRIPT */
};

struct snapshot_stack {
    uint64_t id;    /* the STACK of a stable id, shown as 16 hexadecimal digits */
    uint32_t first; /* where its frames start in STACK_FRAMES, innermost first */
    uint32_t depth;
};

enum snapshot_site_trait {
    SNAPSHOT_SITE_CUT = 1,    /* the depot had no room for its outer frames */
    SNAPSHOT_SITE_SCRIPT = 2, /* its file and line are a script's */
    SNAPSHOT_SITE_CALLOC = 4, /* it asked for zeroed blocks; never set in an older file */
};

/* Several sites may share a stack. */
struct snapshot_site {
    uint32_t stack; /* index */
    uint32_t file;  /* text: the __FILE__ of the macro that made the block, if one did */
    uint32_t line;
    uint32_t traits;   /* enum snapshot_site_trait, or-ed */
    uint32_t gpu_kind; /* text: only if it makes GPU objects, such as "GL texture" */
};

enum snapshot_kind {
    SNAPSHOT_MALLOC,
    SNAPSHOT_NEW,
    SNAPSHOT_NEW_ARRAY,
    SNAPSHOT_REGISTERED,
    SNAPSHOT_MAPPED
};

/* Only SNAPSHOT_LIVE blocks can be leaks. The others are here because they can hold blocks. */
enum snapshot_state {
    SNAPSHOT_LIVE,
    SNAPSHOT_FOREVER,   /* the game said that it is meant to stay */
    SNAPSHOT_INTERNAL,  /* a tool's, or made by libc for Sumac */
    SNAPSHOT_RUNTIME,   /* kept by the C or C++ runtime for itself; worked out only at exit */
    SNAPSHOT_UNTRACKED, /* has no site or number, and its size is rounded up; only if it holds one
                         */
};

struct snapshot_block {
    uint64_t address; /* of a registered block, whatever the game gave */
    uint64_t size;    /* as requested */
    uint64_t number;
    uint64_t ordinal; /* the K of a stable id; of a mapping, 1 + the flags made before it, or 0 */
    uint32_t site;    /* index */
    uint32_t tag;     /* index */
    uint32_t first_word; /* index; only if it points into a module, as a vtable pointer does */
    uint8_t kind;        /* enum snapshot_kind */
    uint8_t state;       /* enum snapshot_state */
    uint8_t resized;     /* 1 if realloc made it */
    uint8_t sampled;     /* 1 if it stands for sample_weight blocks */
    uint32_t heap;       /* 1 + an index; 0 in the default heap, or in none */
    uint32_t reserved;
};

struct snapshot_flag {
    uint64_t number;  /* the last allocation before it */
    uint32_t label;   /* text */
    uint32_t time_ms; /* since the game started; 0 in a file that has no profile */
    uint64_t ordinal; /* from 1, counting those that were not kept; 0 in an older file */
    uint64_t time_ns; /* since the game started; likewise */
};

struct snapshot_tag {
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget; /* 0: none */
    uint32_t name;   /* text */
    uint32_t reserved;
};

#define SNAPSHOT_DEFAULT_HEAP "default"

/* Its index means nothing in another snapshot. */
struct snapshot_heap {
    uint64_t in_use; /* in live blocks, with their headers and rounding */
    uint64_t in_spans;
    uint64_t peak_in_spans;
    uint64_t limit; /* of in_spans; 0: none */
    uint32_t name;  /* text: "unnamed" if the game gave none */
    uint32_t reserved;
};

/* A registered block is not scanned: its address need not be memory. */
enum snapshot_reach { SNAPSHOT_UNSCANNED, SNAPSHOT_HELD, SNAPSHOT_LOST };

enum snapshot_verdict_trait {
    /* Lost because a known system library was unloaded: its globals led to the block until then. */
    SNAPSHOT_LEFT_BEHIND = 1,
};

/* A held block has either a root or a holder, and following holders leads to a root by a shortest
 * chain. A lost block has no root, and has a holder if another lost block points to it. */
struct snapshot_verdict {
    uint32_t reach;  /* enum snapshot_reach */
    uint32_t holder; /* index into BLOCKS */
    uint32_t root;   /* index */
    uint32_t offset; /* of the pointer in the holder, or SNAPSHOT_NONE if that is 4 GB or more */
    uint32_t traits; /* enum snapshot_verdict_trait, or-ed */
};

enum snapshot_root_kind {
    SNAPSHOT_ROOT_GLOBAL,
    SNAPSHOT_ROOT_TLS,
    SNAPSHOT_ROOT_STACK,
    SNAPSHOT_ROOT_REGISTER,
    SNAPSHOT_ROOT_MAPPING, /* other writable memory of the game's */
    SNAPSHOT_ROOT_KEPT,    /* nothing: the block itself is forever or internal */
};

struct snapshot_root {
    struct snapshot_place place; /* of the pointer; a global's has a module */
    uint32_t kind;               /* enum snapshot_root_kind */
    uint32_t thread;             /* the kernel's id, or 0 */
    uint32_t name;               /* text: of the thread or the mapping, if it has one */
    uint32_t reserved;
};

struct snapshot_preview {
    uint32_t block;    /* index */
    uint32_t text;     /* text */
    uint32_t indirect; /* 1 if the block points to the text, 0 if it contains it */
};

/* Of a GPU object that is an image. The numbers are as in sumac_gpu_shape. */
struct snapshot_gpu_shape {
    uint32_t block;  /* index */
    uint32_t format; /* text */
    uint32_t width, height, depth, levels, samples;
};

enum snapshot_span_kind { SNAPSHOT_SPAN_FREE, SNAPSHOT_SPAN_SLAB, SNAPSHOT_SPAN_LARGE };

/* A page is the run of spans that share `page`. */
struct snapshot_span {
    uint64_t page; /* the address of its page */
    uint64_t address;
    uint64_t size;
    uint64_t live_bytes;
    uint64_t resident_bytes; /* of a free span: the part not purged yet */
    uint32_t kind;           /* enum snapshot_span_kind */
    uint32_t block_size;     /* in a slab */
};

/* A line of a diagnostic, and the site to show under it. */
struct snapshot_note {
    uint32_t text;        /* text */
    uint32_t site;        /* index */
    uint32_t opens;       /* 1 on the first line of a diagnostic */
    uint32_t class_words; /* text: if there is any, it goes before the class of `first_word` */
    uint32_t first_word;  /* index */
    uint32_t is_global;   /* 1 if `first_word` is the place of a variable, to name instead */
};

/* Mappings, resources and the blocks of a game's own pools are in no heap. */
static inline bool snapshot_block_has_heap(const struct snapshot_block *block) {
    return block->kind != SNAPSHOT_REGISTERED && block->kind != SNAPSHOT_MAPPED;
}

static inline bool snapshot_was_tracked(const struct snapshot_process *process) {
    return process->levels_so_far != 1 << LEVEL_OFF;
}

/* Whether a dump leaves the block out because only lost ones are wanted. Without a scan it leaves
 * none out. `verdict` may be NULL. */
static inline bool snapshot_dump_spares(const struct snapshot_process *process,
                                        const struct snapshot_verdict *verdict) {
    return process->traits & SNAPSHOT_LEAKS_ARE_LOST && verdict && verdict->reach == SNAPSHOT_HELD;
}

_Static_assert(sizeof(struct snapshot_process) == 144 && sizeof(struct snapshot_module) == 56 &&
                   sizeof(struct snapshot_block) == 56 && sizeof(struct snapshot_root) == 32 &&
                   sizeof(struct snapshot_span) == 48 && sizeof(struct snapshot_tag) == 32 &&
                   sizeof(struct snapshot_heap) == 40,
               "no record has padding that depends on the machine");

/* Start with a `sum` of 0 and feed the file in pieces whose sizes are multiples of 8. Each step is
 * a bijection, so damage to any one word always shows. It is no defence against forgery. */
static inline uint64_t snapshot_checksum(uint64_t sum, const void *data, size_t size) {
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, 8);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15u + 1;
        sum ^= sum >> 32;
    }
    return sum;
}
