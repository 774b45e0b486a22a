/* Any bytes as a sequence of heap calls, checked against the model. The first picks the options. */
#include "heap/heap.h"
#include "config/options.h"
#include "fuzz.h"
#include "kit/script.h"
#include "os/output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!options.min_page_size) {
        os_remember_stderr();
        options_load("huge_pages=off");
        heap_start(NULL);
        heap_set_shortcut(SHORTCUT_FREE);
    }
    /* A game cannot change these, but between inputs the heap is empty. */
    struct fuzz_input input = {data, size};
    uint64_t choice = fuzz_take(&input, 1);
    options.purge_delay = (uint64_t[]){1000, 100, 0, 0}[choice % 4];
    options.limit = (size_t[]){0, 0, 3 * MB, 40 * MB}[choice / 4 % 4];
    script_run(input.data, input.size, 16);
    return 0;
}
