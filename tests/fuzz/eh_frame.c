/* The input is a module's one segment: an address to look up, then .eh_frame_hdr and .eh_frame.
 * Whatever it says, finding a row and following it must end, and read only what may be read. */
#include "fuzz.h"
#include "stack/rules.h"

enum { HEADER_AT = 4, STACK_WORDS = 64 };

static uintptr_t stack[STACK_WORDS];

static struct registers frame_on_stack(uintptr_t pc) {
    struct registers frame = {.pc = pc};
    for (unsigned i = 0; i < STACK_WORDS; i++) stack[i] = (uintptr_t)&stack[(i + 7) % STACK_WORDS];
    for (unsigned number = 0; number < ARCH_REGISTERS; number++)
        registers_set(&frame, number, (uintptr_t)&stack[number == ARCH_SP ? 0 : 8 + number]);
    return frame;
}

/* A rule is only a short way to say what its row says. */
static void follow(const struct cfi_row *row, uintptr_t pc) {
    struct registers frame = frame_on_stack(pc);
    struct stack_position at = {pc, frame.value[ARCH_SP], frame.value[ARCH_FP]};
    struct readable_range readable = {(uintptr_t)stack, (uintptr_t)(stack + STACK_WORDS)};
    bool by_row = cfi_step(row, &frame, &readable);
    if (!rules_step(rules_from_row(row), &at, &readable)) return;
    FUZZ_REQUIRE(by_row && at.sp == frame.value[ARCH_SP]);
    if (at.sp > (uintptr_t)(stack + STACK_WORDS)) return; /* what lies there may change */
    FUZZ_REQUIRE(at.pc == frame.pc && at.fp == frame.value[ARCH_FP]);
}

static void look_up(const struct image *image, uintptr_t section, uintptr_t address) {
    struct fde fde;
    struct cfi_row row;
    if (!eh_frame_find(image, section, address, &fde)) return;
    FUZZ_REQUIRE(address - fde.start < fde.size);
    if (cfi_row_at(&fde, address, &row)) follow(&row, address + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < HEADER_AT) return 0;
    const ElfW(Phdr) headers[] = {
        {.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = size},
        {.p_type = PT_GNU_EH_FRAME, .p_vaddr = HEADER_AT, .p_memsz = size - HEADER_AT},
        {.p_type = PT_NOTE, .p_vaddr = HEADER_AT, .p_memsz = size - HEADER_AT},
    };
    struct image image = {headers, COUNT_OF(headers), (uintptr_t)data, "fuzzed"};
    uintptr_t address = image.bias + fuzz_take(&(struct fuzz_input){data, size}, 2);
    look_up(&image, 0, address);
    look_up(&image, image.bias + HEADER_AT, address);
    image_build_id(&image);
    return 0;
}
