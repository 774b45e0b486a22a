/* The snapshot file, which the library writes and the command reads. This header is its
 * specification, together with graph.h, names.h, profile.h, script.h and level.h. A snapshot that
 * one release has written must open in every later release.
 *
 * A snapshot holds build ids and offsets, and usually their names, so it can be reported on later
 * and on another machine. It also holds the game's command line and the paths of its modules. Of
 * the game's own data it holds only the pointers between blocks and the names of scripts' objects,
 * unless previews were asked for.
 *
 * A file is a snapshot_header and then sections. Each section is a snapshot_section, then `count`
 * records of `record_size` bytes, then zeros up to a multiple of 8 bytes. Sections come in any
 * order, each type at most once, and SNAPSHOT_END is the last. Numbers are little-endian. A record
 * is the fields of its struct, in order and with no padding, so the layout is the same from 32-bit
 * and 64-bit games. An enum with no explicit values counts from 0.
 *
 * A later release only adds sections, fields at the end of a record, and values of an enum. So a
 * reader skips the sections and trailing fields that it does not know, takes a missing section as
 * empty, and takes a missing field as 0. The version changes only if such a reader would be misled,
 * and a reader refuses a version newer than its own.
 *
 * A field marked "text" is an offset into SNAPSHOT_STRINGS, where 0 is the empty string. A field
 * marked "index" counts the records of a section from 0, or is SNAPSHOT_NONE. The section is the
 * one that the field is named after, unless its comment names another.
 *
 * tests/puppet/snapshot_file.py is an independent reader. tests/snapshot/version1 and version2 each
 * hold a snapshot that every release must still read. */
#pragma once

#include "format/level.h"
#include "format/profile.h"
#include "format/script.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored as they lie");

/* These 8 bytes, with no terminator, start the file. */
#define SNAPSHOT_MAGIC "\x89SUMAC\r\n"
/* The version that Sumac writes. Version 1 differs only in that it never has sampled blocks. */
#define SNAPSHOT_VERSION 2
#define SNAPSHOT_NONE UINT32_MAX

/* The writer never exceeds these limits, and a reader refuses a file that does. */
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

/* Each comment gives the type of the section's records. */
enum snapshot_section_type {
    SNAPSHOT_END = 1,          /* one uint64_t: snapshot_checksum of every byte before it */
    SNAPSHOT_STRINGS = 2,      /* char: strings that end in a 0 byte, in no particular encoding */
    SNAPSHOT_PROCESS = 3,      /* exactly one snapshot_process */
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
    SNAPSHOT_ROOTS = 14,       /* snapshot_root: the roots that verdicts name */
    SNAPSHOT_PREVIEWS = 15,    /* snapshot_preview, in order of block, at most one for each */
    SNAPSHOT_SPANS = 16,       /* snapshot_span, in address order */
    SNAPSHOT_NOTES = 17,       /* snapshot_note */
    SNAPSHOT_PROFILE = 18,     /* at most one snapshot_profile. For 18 to 22, see profile.h */
    SNAPSHOT_ACCOUNTS = 19,    /* snapshot_account */
    SNAPSHOT_POINTS = 20,      /* snapshot_point, oldest first */
    SNAPSHOT_CHANGES = 21,     /* snapshot_change, in order of point */
    SNAPSHOT_RESIDENT = 22,    /* snapshot_resident */
    SNAPSHOT_MAPPINGS = 23,    /* snapshot_block: the game's own mappings */
    SNAPSHOT_HEAPS = 24,       /* snapshot_heap: the live ones that the game has created */
    SNAPSHOT_NODES = 25,       /* snapshot_node, in address order. For 25 to 27, see graph.h */
    SNAPSHOT_REGIONS = 26,     /* snapshot_region */
    SNAPSHOT_EDGES = 27,       /* snapshot_edge */

    SNAPSHOT_NAME_TEXTS = 28,    /* char: like STRINGS. For 28 to 30, see names.h */
    SNAPSHOT_NAMED_MODULES = 29, /* snapshot_named_module */
    SNAPSHOT_NAMES = 30,         /* snapshot_name */

    SNAPSHOT_SPELLS = 31, /* snapshot_spell. For this and MARKS, see profile.h */
    SNAPSHOT_MARKS = 38,  /* snapshot_mark, oldest first */

    SNAPSHOT_LABELS = 32,  /* snapshot_label. For this and OBJECTS, see script.h */
    SNAPSHOT_OBJECTS = 33, /* snapshot_object */

    SNAPSHOT_GPU_SHAPES = 36, /* snapshot_gpu_shape, at most one for each block */
};

struct snapshot_section {
    uint32_t type; /* enum snapshot_section_type */
    uint32_t record_size;
    uint64_t count;
};

enum { SNAPSHOT_END_SIZE = sizeof(struct snapshot_section) + sizeof(uint64_t) };

/* How the scan for pointers between blocks went. */
enum snapshot_scan {
    SNAPSHOT_SCAN_NONE,        /* not asked for, or it could not run */
    SNAPSHOT_SCAN_EXACT,       /* every root was seen */
    SNAPSHOT_SCAN_APPROXIMATE, /* a thread's registers were unseen, so "lost" may be wrong */
};

enum snapshot_trait {
    SNAPSHOT_AT_EXIT = 1,
    SNAPSHOT_ONLY_UNFLAGGED = 2,  /* flagged blocks were left out */
    SNAPSHOT_HAS_CONTENTS = 4,    /* previews were asked for */
    SNAPSHOT_STARTED_LATE = 8,    /* the game ran untracked at first */
    SNAPSHOT_HAS_CUT_STACKS = 16, /* the depot has reached its budget */
    SNAPSHOT_LEAKS_ARE_LOST = 32, /* at exit with leak_check=lost: only lost blocks are dumped */
    SNAPSHOT_SEES_GPU = 64,       /* a probe was reporting GPU objects */
    SNAPSHOT_SEES_SCRIPTS = 128,  /* a probe was reporting scripts' lines */
    SNAPSHOT_HAS_GRAPH = 256,     /* NODES, REGIONS and EDGES were written, even if empty */
    /* The snapshot was read from a core file or by ptrace. It has no profile, MAPPINGS or
     * RESIDENT. */
    SNAPSHOT_FROM_OUTSIDE = 512,
    /* Memory that may hold pointers was missing or damaged. Blocks that the scan did not reach are
     * then SNAPSHOT_UNSCANNED, and none is SNAPSHOT_LOST. */
    SNAPSHOT_INCOMPLETE = 1024,
};

struct snapshot_process {
    uint64_t started_ns;     /* since 1970; with the pid, it tells one run from another */
    uint64_t taken_ns;       /* since 1970 */
    uint64_t pause_ns;       /* how long the game was held */
    uint64_t allocations;    /* the last allocation number given out */
    uint64_t flag;           /* blocks with a higher number are unflagged */
    uint64_t resident_bytes; /* of the whole process */
    uint64_t mapped_bytes;   /* in the heap's pages */
    uint32_t pid;
    uint32_t pointer_size; /* in bytes */
    uint32_t machine;      /* ELF's e_machine */
    uint32_t traits;       /* enum snapshot_trait, or-ed */
    uint32_t scan;         /* enum snapshot_scan */
    uint32_t scan_note;    /* text: why the scan did not run, or is approximate */
    uint32_t program;      /* text: the path of the executable */
    uint32_t release;      /* text: the version of the library that wrote the file */
    uint32_t skip;         /* text: the game's option of that name */
    uint32_t suppressions; /* text: the game's option of that name, as an absolute path */
    uint32_t command_line; /* text */
    uint32_t reserved;
    /* The levels that have been in force since tracking began, and since the last flag. Each level
     * has the bit 1 << enum level. Both fields are 0 in a file of the first release, which had only
     * LEVEL_FULL. Both are 1 << LEVEL_OFF if tracking never began. */
    uint32_t levels_so_far, levels_since_flag;
    uint64_t sample_interval;                   /* in bytes; see sample_weight */
    uint64_t untracked_blocks, untracked_bytes; /* live ones, counted only by a scan */
    uint64_t unused_numbers; /* how many numbers up to `allocations` went to no block */
};

enum snapshot_module_trait {
    SNAPSHOT_MODULE_PROGRAM = 1,
    SNAPSHOT_MODULE_SUMAC = 2, /* libsumac.so; never set on a program that has Sumac inside */
};

/* There is a record for every module that the file refers to, whether still loaded or not. A file
 * with a graph also lists every loaded module. */
struct snapshot_module {
    uint64_t bias; /* what the loader added to the addresses in the ELF file */
    uint32_t path; /* text */
    uint32_t build_id_size;
    uint8_t build_id[SNAPSHOT_MAX_BUILD_ID];
    uint32_t traits; /* enum snapshot_module_trait, or-ed */
    uint32_t reserved;
};

/* An address as the module's ELF file numbers it, or the plain address if `module` is
 * SNAPSHOT_NONE. In FRAMES it is a return address, and the call is at offset - 1.
 *
 * In FIRST_WORDS it is what a block's vtable pointer, or else its first word, points to. There
 * `within` is the offset of that word in its block. For `within` in FRAMES, see SNAPSHOT_IN_SCRIPT.
 * Elsewhere `within` is reserved. */
struct snapshot_place {
    uint64_t offset;
    uint32_t module; /* index */
    uint32_t within;
};

/* A call stack. Stacks that differ only in frames with no module may share an id. */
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

/* Where blocks were made. Several sites may share a stack. `file` and `line` are set only if a
 * macro or a script gave them. The blocks of a site that has a `gpu_kind` are GPU objects. */
struct snapshot_site {
    uint32_t stack; /* index */
    uint32_t file;  /* text: the macro's __FILE__, or the script's name */
    uint32_t line;
    uint32_t traits;   /* enum snapshot_site_trait, or-ed */
    uint32_t gpu_kind; /* text: only if it makes GPU objects, such as "GL texture" */
};

/* How a block was made. A registered block is one that the game or a probe has told Sumac about. */
enum snapshot_kind {
    SNAPSHOT_MALLOC,
    SNAPSHOT_NEW,
    SNAPSHOT_NEW_ARRAY,
    SNAPSHOT_REGISTERED,
    SNAPSHOT_MAPPED
};

/* Only SNAPSHOT_LIVE blocks can be leaks. Blocks in the other states are listed because they can
 * hold live ones. */
enum snapshot_state {
    SNAPSHOT_LIVE,
    SNAPSHOT_FOREVER,  /* the game said that it is meant to stay */
    SNAPSHOT_INTERNAL, /* a tool's, or made by libc for Sumac */
    SNAPSHOT_RUNTIME,  /* kept by the C or C++ runtime for itself; worked out only at exit */
    /* Has no site or number, and its size is rounded up. It is listed only if it leads to a tracked
     * block. */
    SNAPSHOT_UNTRACKED,
};

/* A record of BLOCKS, or of MAPPINGS. For a mapping, `size` is its resident bytes, `number` says
 * only on which side of each flag it was made, and `ordinal` is 1 + the number of flags made before
 * it, or 0. */
struct snapshot_block {
    uint64_t address;    /* for a registered block, whatever the game gave */
    uint64_t size;       /* as requested */
    uint64_t number;     /* the allocation number */
    uint64_t ordinal;    /* the K of the stable id STACK#K */
    uint32_t site;       /* index */
    uint32_t tag;        /* index */
    uint32_t first_word; /* index into FIRST_WORDS; set only if the word points into a module */
    uint8_t kind;        /* enum snapshot_kind */
    uint8_t state;       /* enum snapshot_state */
    uint8_t resized;     /* 1 if realloc made it */
    uint8_t sampled;     /* 1 if it is a sample; see sample_weight */
    uint32_t heap;       /* 1 + an index into HEAPS; 0 for the default heap, or for no heap */
    uint32_t reserved;
};

struct snapshot_flag {
    uint64_t number;  /* the last allocation number before the flag */
    uint32_t label;   /* text */
    uint32_t time_ms; /* since the game started; 0 in a file that has no profile */
    uint64_t ordinal; /* from 1, counting flags that were not kept; 0 in an older file */
    uint64_t time_ns; /* since the game started; 0 in an older file */
};

/* The counts are of requested bytes, and are exact at every level. */
struct snapshot_tag {
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget; /* 0: none */
    uint32_t name;   /* text */
    uint32_t reserved;
};

#define SNAPSHOT_DEFAULT_HEAP "default"

/* A heap that the game has created, with its sizes in bytes. Its index means nothing in another
 * snapshot, so compare heaps by name. */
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
    /* The block was lost when a known system library was unloaded. Until then, the library's
     * globals led to it. */
    SNAPSHOT_LEFT_BEHIND = 1,
};

/* What the scan found out about the block with the same index.
 *
 * A held block has either a root or a holder, and following holders leads to a root by a shortest
 * chain. A lost block has no root, and has a holder if another lost block points to it. Holders
 * never form a ring: in a ring of lost blocks, the oldest has no holder. */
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
    SNAPSHOT_ROOT_KEPT,    /* no pointer: the block itself is forever or internal */
};

struct snapshot_root {
    struct snapshot_place place; /* of the pointer; it has a module if it is in a global */
    uint32_t kind;               /* enum snapshot_root_kind */
    uint32_t thread;             /* the kernel's id, or 0 */
    uint32_t name;               /* text: of the thread or the mapping, if it has one */
    uint32_t reserved;
};

/* Text that was found in a block. A GPU object's preview is its label. */
struct snapshot_preview {
    uint32_t block;    /* index */
    uint32_t text;     /* text */
    uint32_t indirect; /* 1 if the block points to the text, 0 if it contains it */
};

/* The shape of a GPU object that is an image. `width` and `height` are those of its largest level.
 * `depth` is its depth or its number of layers. */
struct snapshot_gpu_shape {
    uint32_t block;  /* index */
    uint32_t format; /* text, such as "RGBA8" */
    uint32_t width, height, depth, levels, samples;
};

enum snapshot_span_kind { SNAPSHOT_SPAN_FREE, SNAPSHOT_SPAN_SLAB, SNAPSHOT_SPAN_LARGE };

/* A page is the run of spans that share `page`. */
struct snapshot_span {
    uint64_t page; /* the address of its page */
    uint64_t address;
    uint64_t size;
    uint64_t live_bytes;
    uint64_t resident_bytes; /* for a free span: the part not purged yet */
    uint32_t kind;           /* enum snapshot_span_kind */
    uint32_t block_size;     /* in a slab */
};

/* A line of a diagnostic or of a crash's explanation, and the site to show under that line. If
 * `class_words` is not empty, a further line follows: those words, and then the class that
 * `first_word` points to. */
struct snapshot_note {
    uint32_t text;        /* text */
    uint32_t site;        /* index */
    uint32_t opens;       /* 1 on the first line of a diagnostic */
    uint32_t class_words; /* text */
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

/* Whether a dump leaves a block out because only lost blocks are wanted. Without a scan `verdict`
 * is NULL, and the dump leaves no block out. */
static inline bool snapshot_dump_spares(const struct snapshot_process *process,
                                        const struct snapshot_verdict *verdict) {
    return process->traits & SNAPSHOT_LEAKS_ARE_LOST && verdict && verdict->reach == SNAPSHOT_HELD;
}

_Static_assert(sizeof(struct snapshot_process) == 144 && sizeof(struct snapshot_module) == 56 &&
                   sizeof(struct snapshot_block) == 56 && sizeof(struct snapshot_root) == 32 &&
                   sizeof(struct snapshot_span) == 48 && sizeof(struct snapshot_tag) == 32 &&
                   sizeof(struct snapshot_heap) == 40,
               "no record has padding that depends on the machine");

/* The checksum in SNAPSHOT_END. It covers every earlier byte of the file, that section's own header
 * included, as 64-bit words. Start with a `sum` of 0, and feed the file in pieces whose sizes are
 * multiples of 8. Each step is a bijection, so damage to any one word always shows. The checksum is
 * no defence against forgery. */
static inline uint64_t snapshot_checksum(uint64_t sum, const void *data, size_t size) {
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, 8);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15u + 1;
        sum ^= sum >> 32;
    }
    return sum;
}
