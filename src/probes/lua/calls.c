/* Reading the whole stack at each line would take time in proportion to its depth. But each caller
 * had a line event of its own before it made its call, so the copy already has that caller and
 * everything outside it. An update therefore reads outwards only until it meets a frame that is in
 * the copy. No event is needed for a call, a tail call or an error. */
#include "lua/calls.h"

#include <string.h>

enum {
    FILE_SIZE = 256,
    /* The copy of a very deep stack is rebuilt from its innermost MOST_READ frames. That happens
     * when the copy reaches CAPACITY, and when returns have left a cut copy with fewer than FEWEST
     * frames. The three numbers are far apart so that it happens rarely. */
    CAPACITY = 128,
    MOST_READ = 64,
    FEWEST = 32,
};

struct call {
    uint32_t frame; /* an id that differs between any two frames of one stack */
    int line;
    sumac_site site;
    char file[FILE_SIZE]; /* copied, since Lua may collect the chunk's name meanwhile */
};

struct calls {
    size_t count;
    size_t with_sites; /* how many of the outermost calls have a `site`; may exceed `count` */
    bool is_cut;
    struct call at[CAPACITY]; /* outermost first */
};

struct calls *calls_new(void) {
    return probe_allocate(sizeof(struct calls));
}

void calls_forget(struct calls *calls) {
    calls->count = 0;
}

static int line_of(const struct lua_library *library, const struct lua_activation *activation) {
    return library->is_since_5_4 ? activation->since_5_4.line : activation->line;
}

/* Finds the offset of the private member of lua_Debug that identifies a frame, which depends on how
 * Lua was configured. It is the only member that lua_getstack sets. */
static size_t find_frame_member(const struct lua_library *library, lua_State *state) {
    union {
        struct lua_activation activation;
        uint32_t words[sizeof(struct lua_activation) / sizeof(uint32_t)];
    } trial;
    memset(&trial, 0xff, sizeof trial);
    library->lua_getstack(state, 0, &trial.activation);
    for (size_t i = 0; i < COUNT_OF(trial.words); i++)
        if (trial.words[i] != UINT32_MAX) return i * sizeof *trial.words;
    return 0;
}

/* The frame's id. LuaJIT keeps the frame's size in the high bits, which are dropped. */
static uint32_t frame_of(const struct lua_library *library,
                         const struct lua_activation *activation) {
    uint32_t frame;
    memcpy(&frame, (const char *)activation + library->frame_member, sizeof frame);
    return library->is_jit ? (uint16_t)frame : frame;
}

struct found {
    uint32_t frame;
    int line;
    const char *source;
};

/* Adds a call to the copy. A chunk's name is "@FILE" or "=NAME". Otherwise the name is the chunk's
 * code, and its first line serves as the file. */
static void push(struct calls *calls, struct found found) {
    const char *name = found.source + (*found.source == '@' || *found.source == '=');
    size_t length = strnlen(name, FILE_SIZE - 1);
    const char *end_of_line = memchr(name, '\n', length);
    if (end_of_line) length = (size_t)(end_of_line - name);
    struct call *call = &calls->at[calls->count];
    bool is_same_file = !call->file[length] && !memcmp(call->file, name, length);
    if (!is_same_file) *(char *)mempcpy(call->file, name, length) = '\0';
    if ((!is_same_file || call->line != found.line) && calls->with_sites > calls->count)
        calls->with_sites = calls->count;
    call->frame = found.frame;
    call->line = found.line;
    calls->count++;
}

/* The number of calls in the copy up to and including this frame, or 0 if the copy does not have
 * the frame at this line. */
static size_t count_up_to(const struct calls *calls, uint32_t frame, int line) {
    size_t count = calls->count;
    while (count && calls->at[count - 1].frame != frame) count--;
    return count && calls->at[count - 1].line == line ? count : 0;
}

/* Lists the callers that the copy lacks, innermost first, and drops the calls that have returned
 * from the copy. C functions have no line, and are left out. */
static size_t read_callers(struct calls *calls, const struct lua_library *library, lua_State *state,
                           struct found found[MOST_READ]) {
    struct lua_activation caller;
    size_t count = 0;
    int level = 1;
    for (; level <= MOST_READ && library->lua_getstack(state, level, &caller); level++) {
        int line = library->lua_getinfo(state, "l", &caller) ? line_of(library, &caller) : 0;
        if (line <= 0) continue;
        uint32_t frame = frame_of(library, &caller);
        size_t known = count_up_to(calls, frame, line);
        if (known && known + count < CAPACITY && (known >= FEWEST || !calls->is_cut)) {
            calls->count = known;
            return count;
        }
        if (known) calls_forget(calls);
        library->lua_getinfo(state, "S", &caller);
        found[count++] = (struct found){frame, line, caller.source};
    }
    calls->count = 0;
    calls->is_cut = level > MOST_READ && count >= FEWEST;
    return count;
}

bool calls_update(struct calls *calls, struct lua_library *library, lua_State *state,
                  struct lua_activation *running) {
    if (!library->frame_member) library->frame_member = find_frame_member(library, state);
    struct found found[MOST_READ];
    for (size_t i = read_callers(calls, library, state, found); i--;) push(calls, found[i]);
    if (running && library->lua_getinfo(state, running->event == EVENT_LINE ? "S" : "Sl", running))
        push(calls, (struct found){frame_of(library, running), line_of(library, running),
                                   running->source});
    return calls->count;
}

sumac_site calls_site(struct calls *calls) {
    for (size_t i = calls->with_sites; i < calls->count; calls->with_sites = ++i) {
        struct call *call = &calls->at[i];
        sumac_site caller = i ? call[-1].site : SUMAC_NO_SITE;
        call->site = sumac_script_call(caller, *call->file ? call->file : "?",
                                       call->line > 0 ? (uint32_t)call->line : 0);
        if (!call->site) return SUMAC_NO_SITE;
    }
    return calls->count ? calls->at[calls->count - 1].site : SUMAC_NO_SITE;
}
