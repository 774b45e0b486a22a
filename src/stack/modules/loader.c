#include "stack/modules/loader.h"

#include "format/libraries.h"
#include "os/elf/symbols.h"
#include "os/threads/mutex.h"
#include "stack/dwarf/readable.h"

#include <string.h>
#include <sys/auxv.h>

/* These bound a walk of the loader's list, which another thread may be changing. */
enum { LONGEST_LIST = 1 << 16, MOST_TRIES = 8 };

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    uint64_t rest[12]; /* more than any architecture has */
};

uintptr_t loader_code_start, loader_code_size;

static struct image program;
static const struct link_map *first_map;
static uintptr_t vdso_start, vdso_end;

/* glibc's _dl_find_object, which needs no lock, or NULL. It is looked up in libc's own symbol
 * table. A direct reference, even a weak one, would make the library need glibc 2.35, and dlsym
 * allocates. */
static int (*find_object)(uintptr_t address, struct found_object *found);

/* A fork leaves the loader's lock held for ever if another thread had it. */
static bool lock_may_be_stuck;

static bool image_of_map(const struct link_map *map, uintptr_t file_header, struct image *image) {
    if (map == first_map) {
        *image = program;
        return true;
    }
    *image = (struct image){.bias = map->l_addr, .name = map->l_name};
    return image_read_headers(image, file_header, MIN_OS_PAGE);
}

/* A library's ELF header is nearly always at its bias. */
static bool guess_image_of_map(const struct link_map *map, struct image *image) {
    return (map == first_map || readable_probe(map->l_addr, 1)) &&
           image_of_map(map, map->l_addr, image);
}

/* A program that has a loader also has a header that says where its headers are. */
static void locate_program(void) {
    program = (struct image){(const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM), 0, ""};
    const ElfW(Phdr) *self = image_header(&program, PT_PHDR);
    if (self) program.bias = (uintptr_t)program.headers - self->p_vaddr;
}

static const struct r_debug *debugger_interface(void) {
    struct cursor dynamic = image_bytes_of(&program, image_header(&program, PT_DYNAMIC));
    while (cursor_left(&dynamic)) {
        uint64_t tag = cursor_unsigned(&dynamic, sizeof(uintptr_t));
        uintptr_t value = cursor_unsigned(&dynamic, sizeof(uintptr_t));
        if (tag == DT_DEBUG) return (const struct r_debug *)value;
    }
    return NULL;
}

/* The end of the file whose ELF header and bias are `base`, or `base` itself if there is none. */
static uintptr_t end_of_file_at(uintptr_t base) {
    struct image image = {.bias = base};
    return base && image_read_headers(&image, base, MIN_OS_PAGE) ? image_end(&image) : base;
}

/* libc was loaded with the program, so the loader's list never changes before libc's entry, and can
 * be read directly. */
static void *libc_function(const char *name) {
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        if (!(library_traits(map->l_name) & LIBRARY_LIBC)) continue;
        struct image libc;
        return guess_image_of_map(map, &libc) ? os_definition_in(&libc, name) : NULL;
    }
    return NULL;
}

static void examine_loader(void) {
    KEEP_ERRNO();
    locate_program();
    const struct r_debug *debug = debugger_interface();
    loader_code_start = debug ? debug->r_ldbase : getauxval(AT_BASE);
    loader_code_size = end_of_file_at(loader_code_start) - loader_code_start;
    vdso_start = getauxval(AT_SYSINFO_EHDR);
    vdso_end = end_of_file_at(vdso_start);
    first_map = debug ? debug->r_map : NULL;
    find_object = libc_function("_dl_find_object");
}

void loader_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    os_run_once(&once, examine_loader);
}

/* A file's code lies between its bias and its dynamic section. Only the vDSO has code after its
 * dynamic section. */
static bool map_holds_code(uintptr_t bias, uintptr_t dynamic, uintptr_t address) {
    return address >= bias && address < (bias && bias == vdso_start ? vdso_end : dynamic);
}

enum listing { NOT_LISTED, LISTED, LIST_CHANGED };

/* Reads the loader's list as a debugger would. An entry may be freed meanwhile, so each read is
 * checked first, and no file's own headers are read. */
static enum listing search_list(uintptr_t address, const struct link_map **found) {
    struct readable_range readable = {0};
    uintptr_t map = (uintptr_t)first_map, previous_map = 0, bias, dynamic, back;
    for (int seen = 0; map && seen < LONGEST_LIST; seen++) {
        *found = (const struct link_map *)map;
        if (!readable_read(&readable, map + offsetof(struct link_map, l_addr), &bias) ||
            !readable_read(&readable, map + offsetof(struct link_map, l_ld), &dynamic) ||
            !readable_read(&readable, map + offsetof(struct link_map, l_prev), &back) ||
            back != previous_map)
            break;
        if (previous_map && map_holds_code(bias, dynamic, address)) return LISTED;
        previous_map = map;
        if (!readable_read(&readable, map + offsetof(struct link_map, l_next), &map)) break;
    }
    return map ? LIST_CHANGED : NOT_LISTED;
}

static enum listing find_map(uintptr_t address, const struct link_map **map) {
    *map = first_map;
    if (image_segment_at(&program, address, 0)) return LISTED;
    /* An entry that is freed and reused during a walk can look like the end of the list. So an
     * address is taken to be unlisted only if two walks in a row say so. */
    enum listing last = LIST_CHANGED;
    for (int tries = 0; first_map && tries < MOST_TRIES; tries++) {
        enum listing listing = search_list(address, map);
        if (listing == LISTED || (listing == NOT_LISTED && last == NOT_LISTED)) return listing;
        last = listing;
    }
    return LIST_CHANGED;
}

bool loader_find(uintptr_t address, struct image *image) {
    if (find_object) {
        struct found_object found;
        if (find_object(address, &found) != 0) return false;
        if (image_of_map(found.map, found.start, image))
            return image_segment_at(image, address, 0) != NULL;
    } else {
        const struct link_map *map;
        enum listing listing = find_map(address, &map);
        if (listing == NOT_LISTED) return false;
        if (listing == LISTED && guess_image_of_map(map, image) &&
            image_segment_at(image, address, 0))
            return true;
    }

    return !lock_may_be_stuck && image_at(address, image);
}

bool loader_may_have(uintptr_t start) {
    struct found_object found;
    const struct link_map *map;
    return find_object ? find_object(start, &found) == 0 : find_map(start, &map) == LISTED;
}

/* dlopen adds to the end of the list, so every file that precedes the loader's own entry came with
 * the program. Some files after that entry did too, but they cannot be told from plugins. */
bool loader_is_permanent(const struct image *image) {
    if (image->headers == program.headers) return true;
    if (image_segment_at(image, (uintptr_t)&program, 0)) return true; /* Sumac itself */
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        if (image_segment_at(image, (uintptr_t)map->l_ld, 0)) return true;
        if (!loader_code_size || map->l_addr == loader_code_start) break;
    }
    return false;
}

void loader_after_fork(void) {
    lock_may_be_stuck = true;
}
