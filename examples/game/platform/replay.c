#include "replay.h"

#include <errno.h>
#include <sumac/extend.h>

#define SPACES " \t\r\n"

/* In the order of their bits. */
static const char *const key_names[] = {"up",     "down",    "left", "right", "fire", "enter",
                                        "escape", "overlay", "flag", "dump",  "why",  "quit"};

struct run {
    unsigned long frames;
    unsigned keys;
};

static struct {
    struct run *runs;
    size_t count, capacity, next;
} replay;

static struct {
    FILE *file;
    const char *path;
    struct run run;
} recording;

static unsigned key_named(const char *name) {
    for (size_t bit = 0; bit < LENGTH(key_names); bit++)
        if (!SDL_strcasecmp(name, key_names[bit])) return 1u << bit;
    return 0;
}

static void add_run(struct run run) {
    if (replay.count == replay.capacity) {
        replay.capacity = 2 * replay.capacity + 64;
        replay.runs = must(reallocarray(replay.runs, replay.capacity, sizeof run));
    }
    replay.runs[replay.count++] = run;
}

static bool parse_line(char *line) {
    char *rest, *end;
    line[strcspn(line, "#")] = '\0';
    char *word = strtok_r(line, SPACES, &rest);
    if (!word) return true;
    struct run run = {.frames = strtoul(word, &end, 10)};
    if (*end || !SDL_isdigit(*word) || !run.frames || run.frames > INT32_MAX) return false;
    while ((word = strtok_r(NULL, SPACES, &rest))) {
        if (!key_named(word)) return false;
        run.keys |= key_named(word);
    }
    add_run(run);
    return true;
}

/* Returns the number of the first bad line, or 0. */
static size_t parse(FILE *file) {
    char *line = NULL;
    size_t capacity = 0, number = 0;
    bool is_good = true;
    for (ssize_t length; is_good && (length = getline(&line, &capacity, file)) > 0;) {
        bool has_byte_order_mark = !number++ && !strncmp(line, "\xef\xbb\xbf", 3);
        is_good = strlen(line) == (size_t)length && parse_line(line + 3 * has_byte_order_mark);
    }
    free(line);
    return is_good ? 0 : number;
}

static void report_bad_line(const char *path, size_t number) {
    fprintf(stderr, "ember: %s:%zu: expected a number of frames, then any of:", path, number);
    for (size_t bit = 0; bit < LENGTH(key_names); bit++) fprintf(stderr, " %s", key_names[bit]);
    fputc('\n', stderr);
}

bool replay_open(const char *path) {
    sumac_begin_internal();
    FILE *file = fopen(path, "re");
    size_t bad_line = file ? parse(file) : 0;
    bool is_read = file && !ferror(file);
    if (!is_read)
        fprintf(stderr, "ember: cannot read %s: %s\n", path, strerror(errno));
    else if (bad_line)
        report_bad_line(path, bad_line);
    else if (!replay.count)
        fprintf(stderr, "ember: %s has no frames; make a recording with --record\n", path);
    if (file) fclose(file);
    sumac_end_internal();
    return is_read && !bad_line && replay.count;
}

unsigned replay_keys(void) {
    if (replay.next == replay.count) return KEY_QUIT;
    struct run *run = &replay.runs[replay.next];
    if (!--run->frames) replay.next++;
    return run->keys;
}

bool recording_open(const char *path) {
    sumac_begin_internal();
    recording.path = path;
    recording.file = fopen(path, "we");
    if (recording.file)
        fputs("# A recording of Ember: frames, and the keys that are down\n", recording.file);
    else
        fprintf(stderr, "ember: cannot write %s: %s\n", path, strerror(errno));
    sumac_end_internal();
    return recording.file;
}

/* Flushed at once, so that a game that crashes leaves its recording. */
static void write_run(void) {
    if (!recording.run.frames) return;
    fprintf(recording.file, "%lu", recording.run.frames);
    for (size_t bit = 0; bit < LENGTH(key_names); bit++)
        if (recording.run.keys >> bit & 1) fprintf(recording.file, " %s", key_names[bit]);
    fputc('\n', recording.file);
    fflush(recording.file);
    recording.run.frames = 0;
}

void recording_add(unsigned keys) {
    if (!recording.file) return;
    if (keys != recording.run.keys) write_run();
    recording.run.keys = keys;
    recording.run.frames++;
}

bool recording_close(void) {
    if (!recording.file) return true;
    write_run();
    bool failed = ferror(recording.file);
    failed |= fclose(recording.file) != 0;
    if (failed) fprintf(stderr, "ember: %s is incomplete; is the disk full?\n", recording.path);
    return !failed;
}
