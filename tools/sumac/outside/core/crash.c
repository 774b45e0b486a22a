#include "outside/core/crash.h"

#include "outside/machine.h"
#include "outside/mappings.h"

#include <elfutils/libdwfl.h>
#include <sys/mman.h>
#include <unistd.h>

struct unwinding {
    struct crash *crash;
    const struct machine *machine;
    struct contents *contents;
    Dwfl *modules;
    uintptr_t pc; /* where unwinding starts */
    Dwarf_Word registers[OUTSIDE_MAX_REGISTERS];
};

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum,
                              char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    *found = NULL;
    return -1;
}

static pid_t next_thread(Dwfl *modules, void *context, void **thread) {
    (void)modules;
    bool is_first = !*thread;
    *thread = context;
    return is_first;
}

static bool read_word(Dwfl *modules, Dwarf_Addr address, Dwarf_Word *word, void *context) {
    (void)modules;
    const struct unwinding *unwinding = context;
    *word = 0;
    struct memory_reader memory = contents_memory(unwinding->contents);
    return memory_copy(&memory, address, word, unwinding->machine->word_size);
}

static bool set_registers(Dwfl_Thread *thread, void *context) {
    const struct unwinding *unwinding = context;
    dwfl_thread_state_register_pc(thread, unwinding->pc);
    return dwfl_thread_state_registers(thread, 0, unwinding->machine->general_count,
                                       unwinding->registers);
}

/* Modules are reported as the stack reaches them, so only those few files are opened. */
static void report_module_at(struct unwinding *unwinding, uintptr_t address) {
    uintptr_t base;
    const struct elf_file *file = contents_module_at(unwinding->contents, address, &base);
    if (!file || dwfl_addrmodule(unwinding->modules, address)) return;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    dwfl_report_begin_add(unwinding->modules);
    dwfl_report_elf(unwinding->modules, file->path, path, -1, base, false);
    dwfl_report_end(unwinding->modules, NULL, NULL);
}

/* On 32-bit x86, system calls and returns from signal handlers go through the vDSO. It has no file,
 * so libdw gets a copy of it from the core. */
static void report_vdso(struct unwinding *unwinding, uintptr_t address) {
    const struct mapping *vdso = mapping_at(contents_mappings(unwinding->contents), address);
    if (!vdso) return;
    struct memory_reader memory = contents_memory(unwinding->contents);
    struct extent extent = memory.read(memory.context, address, vdso->end - address);
    int file = extent.bytes ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (file < 0) return;
    dwfl_report_begin_add(unwinding->modules);
    if (write(file, extent.bytes, extent.size) < 0 ||
        !dwfl_report_elf(unwinding->modules, vdso->name, vdso->name, file, address, false))
        close(file);
    dwfl_report_end(unwinding->modules, NULL, NULL);
}

static int add_frame(Dwfl_Frame *frame, void *context) {
    struct unwinding *unwinding = context;
    struct outside_signal *signal = &unwinding->crash->signal;
    Dwarf_Addr pc;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &pc, NULL)) return DWARF_CB_ABORT;
    report_module_at(unwinding, pc);
    /* Asking for `was_interrupted` unwinds the frame, so its module had to be reported first. */
    if (!dwfl_frame_pc(frame, &pc, &was_interrupted)) return DWARF_CB_ABORT;
    /* Reports look up every frame but the first at pc - 1, as a return address. A frame that a
     * signal interrupted has an exact pc, so it gets 1 added. */
    unwinding->crash->frames[signal->frame_count] = pc + (was_interrupted && signal->frame_count);
    return ++signal->frame_count < CRASH_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* A call through a bad pointer faults at an address that has no unwind tables, before any frame has
 * been made. So this undoes the call by hand, and unwinding starts in the caller. */
static void start_at_caller(struct unwinding *unwinding) {
    enum { AARCH64_LINK = 30 };
    const struct machine *machine = unwinding->machine;
    struct outside_signal *signal = &unwinding->crash->signal;
    unwinding->crash->frames[signal->frame_count++] = signal->pc;
    if (machine->number == EM_AARCH64) {
        unwinding->pc = signal->registers[AARCH64_LINK] - 1;
        return;
    }
    Dwarf_Word caller;
    read_word(NULL, signal->sp, &caller, unwinding);
    unwinding->pc = caller - 1;
    for (int i = 0; i < machine->general_count; i++)
        if (machine->by_dwarf_number[i] == machine->stack_pointer)
            unwinding->registers[i] += machine->word_size;
}

static void unwind(struct crash *crash, struct contents *contents, const struct core_notes *notes) {
    static const Dwfl_Callbacks finding = {.find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks reading = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    const struct outside_signal *signal = &crash->signal;
    struct unwinding unwinding = {crash, notes->machine, contents, dwfl_begin(&finding),
                                  .pc = signal->pc};
    if (!unwinding.modules) return;
    for (size_t i = 0; i < OUTSIDE_MAX_REGISTERS; i++)
        unwinding.registers[i] = signal->registers[i];
    if (signal->number == SIGSEGV && signal->code > 0 && signal->address == signal->pc)
        start_at_caller(&unwinding);
    /* libdw takes the architecture from a module. */
    report_module_at(&unwinding, unwinding.pc);
    report_module_at(&unwinding, notes->entry);
    report_vdso(&unwinding, notes->vdso);
    if (dwfl_attach_state(unwinding.modules, NULL, 1, &reading, &unwinding))
        dwfl_getthread_frames(unwinding.modules, 1, add_frame, &unwinding);
    dwfl_end(unwinding.modules);
}

bool crash_read(struct crash *crash, const struct core_notes *notes, struct contents *contents,
                bool is_by_debugger) {
    int number = notes->signal.si_signo;
    if (!number || number == SIGSTOP || (is_by_debugger && number == SIGTRAP)) return false;
    const struct machine *machine = notes->machine;
    const struct control_thread *thread = &g_array_index(notes->threads, struct control_thread, 0);
    struct outside_signal *signal = &crash->signal;
    *signal = (struct outside_signal){
        .number = number,
        .code = notes->signal.si_code,
        .address = (uintptr_t)notes->signal.si_addr,
        .pc = machine_address(machine, thread->registers, machine->program_counter),
        .sp = thread->stack_pointer,
        .frames = crash->frames,
    };
    for (int i = 0; i < machine->general_count; i++)
        signal->registers[i] =
            machine_address(machine, thread->registers, machine->by_dwarf_number[i]);
    unwind(crash, contents, notes);
    if (!signal->frame_count) crash->frames[signal->frame_count++] = signal->pc;
    return true;
}
