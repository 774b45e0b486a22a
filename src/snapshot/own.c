#include "snapshot/own.h"

#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/map.h"

#include <sys/auxv.h>

/* In a range this long, OS pages that nobody has touched are given as zeros. Reading them would be
 * slow, and would make shared memory resident. */
enum { SPARSE_FROM = 256 * KB };

static void move_window(struct own_subject *own, uintptr_t address, size_t size) {
    size_t unit = os_page_size();
    uintptr_t start = align_down(address, unit);
    size_t pages = min_size(OS_PAGES_AT_A_TIME, (address - start + size - 1) / unit + 1);
    const struct area *area = layout_area_at(&own->subject.layout, start);
    if (own->page_map < 0) own->page_map = os_open_page_map();
    os_find_touched(own->page_map, start, pages, area && area->shared, own->touched);
    own->window = (struct range){start, start + pages * unit};
}

static struct extent read_memory(void *context, uintptr_t address, size_t size) {
    struct own_subject *own = context;
    bool goes_on = address == own->next;
    if (LIKELY(size < SPARSE_FROM && !goes_on))
        return (struct extent){(const void *)address, size, false};
    if (address < own->window.start || address >= own->window.end) move_window(own, address, size);
    size_t unit = os_page_size(), first = (address - own->window.start) / unit, end = first + 1;
    while (own->window.start + end * unit < own->window.end &&
           !((own->touched[end] ^ own->touched[first]) & 1))
        end++;
    size_t length = min_size(size, own->window.start + end * unit - address);
    own->next = length < size ? address + length : 0;
    return (struct extent){own->touched[first] & 1 ? (const void *)address : NULL, length, false};
}

static bool each_mapping(const struct subject *subject, mapping_visitor *visit, void *context) {
    (void)subject;
    return proc_each_mapping(visit, context);
}

/* A /proc from an outer pid namespace has other ids for the threads. */
static void name_thread(const struct subject *subject, uint32_t id, char *name, size_t size) {
    const struct snapshot_job *job = CONTAINER_OF(subject, struct own_subject, subject)->job;
    if (job->game_in_proc == job->game) proc_thread_name(job->game, (pid_t)id, name, size);
}

void own_subject_start(struct own_subject *own, const struct snapshot_job *job) {
    *own = (struct own_subject){
        .subject = {&own_root,
                    {&own->memory, &own_root.tracker},
                    getauxval(AT_ENTRY),
                    each_mapping,
                    name_thread},
        .memory = {read_memory, .context = own},
        .job = job,
        .page_map = -1,
    };
}

void own_subject_end(struct own_subject *own) {
    layout_release(&own->subject.layout);
    file_close(own->page_map);
}
