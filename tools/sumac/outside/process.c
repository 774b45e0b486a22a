#include "outside/process.h"

#include "common/messages.h"
#include "common/proc.h"
#include "common/text.h"
#include "outside/machine.h"
#include "outside/mappings.h"
#include "outside/mirror.h"
#include "snapshot/outside.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const process_file_names[PROCESS_FILES] = {"mem", "pagemap", "maps", "auxv"};

struct process {
    pid_t thread;
    const struct machine *machine; /* process_recognise sets this, and `entry` */
    int files[PROCESS_FILES];
    struct mirror *mirror;
    GString *maps; /* the text of /proc/PID/maps, into which the mappings' names point */
    GArray *mappings;
    uintptr_t entry;
    uint64_t resident_bytes;
    char *command_line;
};

struct process *process_new(pid_t thread, const int files[PROCESS_FILES], bool may_trace) {
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .thread = thread,
        .mirror = mirror_new(files[PROCESS_MEMORY], files[PROCESS_PAGEMAP], may_trace ? thread : 0),
        .maps = g_string_new(NULL),
        .mappings = g_array_new(false, false, sizeof(struct mapping)),
        .command_line = proc_command_line_of(thread),
    };
    memcpy(process->files, files, sizeof process->files);
    return process;
}

void process_free(struct process *process) {
    for (size_t i = 0; i < PROCESS_FILES; i++) close(process->files[i]);
    mirror_free(process->mirror);
    g_string_free(process->maps, true);
    g_array_unref(process->mappings);
    g_free(process->command_line);
    g_free(process);
}

/* A line is "START-END MODES OFFSET DEVICE INODE NAME". */
static struct mapping parse_mapping(char *line) {
    struct mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.readable = line[1] == 'r';
    mapping.writable = line[2] == 'w';
    mapping.shared = line[4] == 's';
    mapping.offset = strtoull(line + 5, &line, 16);
    mapping.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
    mapping.name = line + strspn(line, " ");
    return mapping;
}

bool process_refresh(struct process *process, GError **error) {
    GString *maps = g_string_truncate(process->maps, 0);
    char piece[1 << 16];
    lseek(process->files[PROCESS_MAPS], 0, SEEK_SET);
    for (ssize_t size; (size = read(process->files[PROCESS_MAPS], piece, sizeof piece)) > 0;)
        g_string_append_len(maps, piece, size);
    g_array_set_size(process->mappings, 0);
    uintptr_t covered = 0; /* a running game's mappings can change between two reads */
    for (char *line = maps->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct mapping mapping = parse_mapping(line);
        if (mapping.start < covered) continue;
        g_array_append_val(process->mappings, mapping);
        covered = mapping.end;
    }
    mirror_reset(process->mirror, process->mappings);
    process->resident_bytes = proc_status_number(process->thread, "VmRSS") * 1024;
    return process->mappings->len || fail_with(error, "it has ended, or has run another program");
}

static struct outside_game game_of(struct process *process) {
    return (struct outside_game){
        .memory = mirror_reader(process->mirror),
        .mappings = (const struct mapping *)process->mappings->data,
        .mapping_count = process->mappings->len,
        .entry = process->entry,
        .program = mapping_name_at(process->mappings, process->entry),
        .command_line = process->command_line,
        .resident_bytes = process->resident_bytes,
    };
}

/* If the program can be run but not read, it is assumed to be for the command's own machine. */
static const struct machine *machine_of_thread(pid_t thread, GError **error) {
    Elf32_Ehdr header;
    return proc_program_header(thread, &header) ? machine_of_header(&header, sizeof header, error)
                                                : own_machine();
}

static void read_entry(struct process *process) {
    const struct machine *machine = process->machine;
    size_t size = 2 * machine->word_size;
    for (uint64_t item[2]; read(process->files[PROCESS_AUXV], item, size) == (ssize_t)size;)
        if (machine_address(machine, item, 0) == AT_ENTRY)
            process->entry = machine_address(machine, item, 1);
}

bool process_recognise(struct process *process, GError **error) {
    if (!process_refresh(process, error)) return false;
    process->machine = machine_of_thread(process->thread, error);
    if (!process->machine) return false;
    read_entry(process);
    struct outside_game game = game_of(process);
    g_auto(GameAnswer) answer = {0};
    return question_ask(&game, process->machine, (struct question){.kind = ASK_RELEASE}, &answer,
                        error);
}

/* Memory may run out despite the check, for example under a cgroup's limit. The kernel should then
 * kill the command, not the game. */
static void prefer_for_oom_kill(void) {
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file < 0) return;
    dprintf(file, "1000");
    close(file);
}

bool process_prepare_copy(struct process *process, GError **error) {
    if (!process_refresh(process, error)) return false;
    g_autofree char *memory = NULL;
    g_file_get_contents("/proc/meminfo", &memory, NULL, NULL);
    uint64_t needed = mirror_measure(process->mirror);
    uint64_t available = proc_number(memory, "MemAvailable") * 1024;
    if (memory && needed > available)
        return fail_with(error,
                         "a copy of its memory takes %s, and only %s is available. Write a core "
                         "with gcore, and give that to sumac",
                         size_text(needed).text, size_text(available).text);
    prefer_for_oom_kill();
    mirror_copy(process->mirror, NULL, NULL);
    return true;
}

void process_copy(struct process *process, bool (*gives_up)(void *context), void *context) {
    mirror_copy(process->mirror, gives_up, context);
}

bool process_ask(struct process *process, const struct moment *moment, struct question question,
                 struct game_answer *answer, GError **error) {
    struct outside_game game = game_of(process);
    game.pid = moment->pid;
    game.taken_ns = moment->taken_ns;
    game.pause_ns = moment->pause_ns;
    game.threads = (const struct control_thread *)moment->threads->data;
    game.thread_names = (const char *const *)moment->names->pdata;
    game.thread_count = moment->threads->len;
    game.threads_unseen = moment->threads_unseen;
    return question_ask(&game, process->machine, question, answer, error);
}
