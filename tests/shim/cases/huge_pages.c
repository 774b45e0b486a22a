/* What transparent huge pages may cost: memory that RSS does not show, and slow faults. */
#include "case.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define HUGE_PAGE (2 * MB)
#define SETTINGS "/sys/kernel/mm/transparent_hugepage/"

/* The rest of a file after `field`, or NULL. It does not use the heap. */
static const char *text_after(const char *path, const char *field) {
    static char text[4096];
    int file = open(path, O_RDONLY);
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *found = length > 0 ? strstr(text, field) : NULL;
    return found ? found + strlen(field) : NULL;
}

static long number_after(const char *path, const char *field) {
    const char *text = text_after(path, field);
    CHECK(text, "cannot read %s", path);
    return strtol(text, NULL, 10);
}

static long huge_kilobytes(void) {
    return number_after("/proc/self/smaps_rollup", "AnonHugePages:");
}

static void require_huge_pages(void) {
    if (!text_after(SETTINGS "enabled", "[") || text_after(SETTINGS "enabled", "[never]"))
        skip("the kernel has no transparent huge pages");
}

static uint64_t entry_of(int file, uint64_t index) {
    uint64_t entry = 0;
    MUST(pread(file, &entry, sizeof entry, (off_t)(index * sizeof entry)) == sizeof entry);
    return entry;
}

/* The megabytes of the huge pages that the blocks begin in. Neighbours in the array are assumed to
 * be neighbours in memory. */
static long huge_pages_behind(void *const *blocks, size_t count, size_t step) {
    const uint64_t frame_bits = (UINT64_C(1) << 55) - 1;
    int map = open("/proc/self/pagemap", O_RDONLY), flags = open("/proc/kpageflags", O_RDONLY);
    /* The kernel shows the frames only to a process with CAP_SYS_ADMIN. */
    if (flags < 0 || !(entry_of(map, (uintptr_t)&flags / os_page()) & frame_bits))
        skip("this user may not see physical pages");
    long total = 0;
    for (uint64_t i = 0, last = 0; i < count; i += step) {
        uint64_t frame = entry_of(map, (uintptr_t)blocks[i] / os_page()) & frame_bits;
        uint64_t huge_frame = frame * os_page() / HUGE_PAGE;
        if (huge_frame == last || !(entry_of(flags, frame) >> KPF_THP & 1)) continue;
        total += HUGE_PAGE / MB;
        last = huge_frame;
    }
    close(map);
    close(flags);
    return total;
}

/* Purging part of a huge page takes that part out of RSS, but frees none of it. */
static void leave_a_block_in_each_huge_page(size_t size) {
    static void *level[128 * MB / KB];
    size_t count = 128 * MB / size, step = HUGE_PAGE / size;
    for (size_t i = 0; i < count; i++) level[i] = filled(size, 1);
    if (huge_pages_behind(level, count, step) < 64) skip("the kernel has too few huge pages");
    for (size_t i = 0; i < count; i++)
        if (i % step) free(level[i]);
    malloc_trim(0);
    long whole = huge_pages_behind(level, count, step);
    CHECK(whole < resident_mb() + 16,
          "RSS is %ld MB, but blocks of %zu bytes keep %ld MB of huge pages whole", resident_mb(),
          size, whole);
}

CASE(a_trim_leaves_no_huge_page_whole_behind_a_few_blocks) {
    require_huge_pages();
    for (size_t size = KB; size <= 512 * KB; size *= 8)
        run_in_child(leave_a_block_in_each_huge_page, size);
}

/* A number that changes whenever huge pages may have come from khugepaged or from the background
 * thread, if there is one. It is -1 while that thread is awake. */
static long work_of_others(long background) {
    long collapsed = number_after(SETTINGS "khugepaged/pages_collapsed", "");
    if (!background) return collapsed;
    long sleeps = status_of(background, "\nvoluntary_ctxt_switches:");
    return status_of(background, "State:\tS") < 0 ? -1 : collapsed + sleeps;
}

static void fill_blocks(size_t total, size_t size) {
    for (size_t done = 0; done < total; done += size) filled(size, 1);
}

/* A huge fault can take half of a frame. A frame is blamed for huge pages that appear during it,
 * unless another thread may have made them. */
static void play_frames(long background) {
    enum { FRAMES = 150, PAUSE_US = 4000 };
    static const size_t sizes[] = {96, 1000, 6000, 50000, 300000};
    require_huge_pages();
    int judged = 0, blamed = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        usleep(PAUSE_US);
        long others = work_of_others(background), before = huge_kilobytes();
        fill_blocks(300000, sizes[frame * COUNT_OF(sizes) / FRAMES]);
        bool grew = huge_kilobytes() > before;
        if (others < 0 || work_of_others(background) != others) continue;
        judged++;
        blamed += grew;
    }
    CHECK(judged && !blamed, "%d of %d frames took a huge fault", blamed, judged);
}

static void *sleep_for_ever(void *unused) {
    exercise_heap();
    for (;;) pause();
    return unused;
}

CASE(frames_take_no_huge_fault_in_a_game_with_one_thread) {
    play_frames(0);
}

CASE(frames_take_no_huge_fault_after_a_level_is_loaded) {
    fill_blocks(48 * MB, 1000);
    usleep(200000);
    play_frames(0);
}

CASE(frames_take_no_huge_fault_among_other_threads) {
    for (int i = 0; i < 3; i++) start_thread(sleep_for_ever, NULL);
    play_frames(0);
}

/* Returns its id once it is asleep. */
static long start_background_thread(void) {
    start_thread(sleep_for_ever, NULL);
    long thread = 0;
    for (int i = 0; i < 2000 && status_of(thread, "State:\tS") < 0; i++) {
        usleep(10000);
        thread = thread_with("Name:\tsumac-heap");
    }
    MUST(thread);
    return thread;
}

CASE(frames_take_no_huge_fault_beside_the_background_thread) {
    play_frames(start_background_thread());
}

/* A tracer holds the thread until this process ends. */
static void stop_thread(long thread) {
    int stopped[2];
    MUST(pipe(stopped) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (!fork()) {
        MUST(ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0);
        MUST(ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0);
        MUST(waitpid((pid_t)thread, NULL, __WALL) == thread && write(stopped[1], "", 1) == 1);
        _exit(waitpid((pid_t)thread, NULL, __WALL) != thread);
    }
    close(stopped[1]);
    MUST(read(stopped[0], &(char){0}, 1) == 1);
}

/* As when the game keeps every processor busy. */
CASE(frames_take_no_huge_fault_when_the_background_thread_lags) {
    stop_thread(start_background_thread());
    play_frames(0);
}
