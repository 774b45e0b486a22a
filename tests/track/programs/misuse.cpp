// Commits one heap error. Comments mark the lines that the diagnostic must name.
// NOLINTBEGIN(clang-analyzer-*,bugprone-*): every error here is meant.
#include "scenario.h"

#include <malloc.h>
#include <string>
#include <sumac/sumac.h>
#include <thread>
#include <vector>

namespace {

// Keeps the compiler from knowing, or warning of, what is done with a pointer.
template <typename T = char>
T *hidden(void *pointer) {
    asm volatile("" : "+r"(pointer));
    return static_cast<T *>(pointer);
}

void churn(size_t bytes) {
    for (size_t done = 0; done < bytes; done += 1024) free(malloc(1024)); // churn here
}

void overrun() {
    char *block = hidden(malloc(argument)); // overrun made
    block[argument] = 0;                    // overrun done
    free(block);                            // overrun noticed
}

void overrun_with_own_log() {
    REQUIRE(freopen("game.log", "w", stderr));
    overrun();
}

void overread() {
    volatile char *block = hidden(malloc(argument)); // overread made
    (void)block[argument];                           // overread done
}

void overrun_aligned() {
    char *block = hidden(aligned_alloc(argument, 100)); // aligned made
    block[100] = 0;
    free(block); // aligned noticed
}

void overrun_then_realloc() {
    char *block = hidden(malloc(10)); // regrown made
    block[10] = 'x';
    free(realloc(block, 20)); // regrown noticed
}

void overrun_then_check() {
    char *block = hidden(malloc(10)); // checked made
    block[12] = 'x';
    printf("%zu faults\n", sumac_check_heap()); // checked noticed
    fflush(stdout);
    _Exit(0);
}

void overrun_never_freed() {
    hidden(malloc(10))[10] = 'x'; // kept made
}

void overrun_into_neighbour() {
    char *blocks[64];
    for (char *&block : blocks) block = hidden(malloc(600)); // neighbour made
    for (char *first : blocks)
        for (char *second : blocks)
            if (second > first && second - first < 700) {
                memset(first, 'x', second - first);
                free(second); // neighbour noticed
                return;
            }
}

void underrun() {
    char *block = hidden(malloc(40)); // underrun made
    memset(block - argument, 0, argument);
    free(block); // underrun noticed
}

void underrun_aligned() {
    char *block = hidden(aligned_alloc(argument, 100)); // aligned-under made
    block[-1] = 0;
    free(block); // aligned-under noticed
}

void double_free() {
    char *block = hidden(malloc(argument)); // twice made
    free(hidden(block));                    // twice freed
    free(block);                            // twice noticed
}

void double_free_by_busy_call() {
    char *block = nullptr;
    for (int i = 0; i < 1000; i++) {
        block = hidden(malloc(8)); // busy made
        free(hidden(block));       // busy freed
    }
    free(block); // busy noticed
}

void double_free_across_threads() {
    int *block = new int;                      // threads made
    std::thread([=] { delete block; }).join(); // threads freed
    delete block;                              // threads noticed
}

void realloc_after_free() {
    char *block = hidden(malloc(24)); // stale made
    free(hidden(block));              // stale freed
    free(realloc(block, 48));         // stale noticed
}

void free_after_realloc_moved() {
    char *block = hidden(malloc(24));           // moved made
    void *moved = realloc(hidden(block), 4000); // moved freed
    free(block);                                // moved noticed
    free(moved);
}

void free_interior() {
    char *block = hidden(malloc(2 * argument)); // interior made
    free(block + argument);                     // interior noticed
}

void realloc_interior() {
    char *block = hidden(malloc(64));   // inside made
    REQUIRE(!realloc(block + 16, 128)); // inside noticed
}

char static_bytes[64];

void free_stack() {
    alignas(16) char bytes[64];
    free(hidden(bytes)); // free-stack noticed
}

void realloc_stack() {
    alignas(16) char bytes[64];
    REQUIRE(!realloc(hidden(bytes), 128)); // realloc-stack noticed
}

void free_static() {
    free(hidden(static_bytes + 32)); // free-static noticed
}

void realloc_static() {
    REQUIRE(!realloc(hidden(static_bytes + 32), 128)); // realloc-static noticed
}

void delete_stack() {
    int number;
    delete hidden<int>(&number); // delete-stack noticed
}

void free_unwritten_pointer() {
    void **block = hidden<void *>(malloc(sizeof *block));
    free(*block); // unwritten noticed
}

char *written_after_free() {
    char *block = hidden(malloc(argument)); // late made
    free(hidden(block));                    // late freed
    block[argument - 1] = 1;                // late done
    return block;
}

void write_after_free() {
    written_after_free();
    churn(10 << 20);
}

void write_after_free_then_trim() {
    written_after_free();
    malloc_trim(0);
    _Exit(0);
}

void write_after_free_then_exit() {
    written_after_free();
}

void read_after_free() {
    volatile char *block = hidden(malloc(argument)); // read made
    free(hidden(const_cast<char *>(block)));         // read freed
    (void)block[3];                                  // read done
}

struct Named {
    std::string name;
};

void new_array_delete() {
    for (int i = 0; i < 3; i++) {
        char *block = hidden(new char[30]); // array-delete made
        delete block;                       // array-delete noticed
    }
}

void new_array_of_objects_delete() {
    Named *block = hidden<Named>(new Named[3]); // objects made
    delete block;                               // objects noticed
}

void new_delete_array() {
    int *block = hidden<int>(new int); // delete-array made
    delete[] block;                    // delete-array noticed
}

void new_free() {
    int *block = hidden<int>(new int); // new-free made
    free(block);                       // new-free noticed
}

void new_realloc() {
    int *block = hidden<int>(new int); // new-realloc made
    free(realloc(block, 100));         // new-realloc noticed
}

void malloc_delete() {
    int *block = hidden<int>(malloc(sizeof(int))); // malloc-delete made
    delete block;                                  // malloc-delete noticed
}

void wrong_size() {
    struct Base {
        char bytes[8];
    };
    struct Derived : Base {
        char more[40];
    };
    Base *block = hidden<Base>(new Derived); // sized made
    delete block;                            // sized noticed
}

// Errors of every kind, again and again, beside blocks that must come to no harm.
void many_errors() {
    std::vector<std::string> bystanders;
    argument = 24;
    for (int round = 0; round < 200; round++) {
        bystanders.emplace_back(24 + round % 30, static_cast<char>('a' + round % 26));
        for (auto error : {overrun, double_free, free_interior, free_stack, realloc_after_free})
            error();
        argument = 4;
        underrun();
        argument = 24;
        written_after_free();
        churn(64 << 10);
    }
    for (int round = 0; round < 200; round++)
        REQUIRE(bystanders[round] == std::string(24 + round % 30, 'a' + round % 26));
}

// What a working game with harmless errors relies on.
void read_freed_and_unwritten() {
    char *block = hidden(strdup("still here"));
    free(hidden(block));
    puts(block);
}

void many_live_blocks() {
    std::vector<void *> blocks(argument);
    for (void *&block : blocks) REQUIRE(block = malloc(20));
    // The game must still be able to make mappings of its own.
    std::thread([] {}).join();
    for (void *block : blocks) free(block);
}

void null_dereference() {
    *hidden<volatile char>(nullptr) = 0;
}

void print_blocks() {
    sumac::TagScope tag("sound");
    char *live = hidden(malloc(40));  // print-live made
    char *freed = hidden(malloc(50)); // print-freed made
    free(hidden(freed));              // print-freed freed
    sumac_print_block(argument == 0 ? live + 7 : argument == 1 ? freed : static_bytes);
}

void custom_error() {
    sumac_labelled_site sites[] = {
        {"taken at", sumac_capture_site(nullptr, nullptr, 0)}, // custom made
        {"never shown", SUMAC_NO_SITE},
    };
    sumac_report_error("pool: slot\x1b[2J taken twice", sites, 2);
}

} // namespace

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        SCENARIO(overrun),
        SCENARIO(overrun_with_own_log),
        SCENARIO(overread),
        SCENARIO(overrun_aligned),
        SCENARIO(overrun_then_realloc),
        SCENARIO(overrun_then_check),
        SCENARIO(overrun_never_freed),
        SCENARIO(overrun_into_neighbour),
        SCENARIO(underrun),
        SCENARIO(underrun_aligned),
        SCENARIO(double_free),
        SCENARIO(double_free_by_busy_call),
        SCENARIO(double_free_across_threads),
        SCENARIO(realloc_after_free),
        SCENARIO(free_after_realloc_moved),
        SCENARIO(free_interior),
        SCENARIO(realloc_interior),
        SCENARIO(free_stack),
        SCENARIO(realloc_stack),
        SCENARIO(free_static),
        SCENARIO(realloc_static),
        SCENARIO(delete_stack),
        SCENARIO(free_unwritten_pointer),
        SCENARIO(write_after_free),
        SCENARIO(write_after_free_then_trim),
        SCENARIO(write_after_free_then_exit),
        SCENARIO(read_after_free),
        SCENARIO(new_array_delete),
        SCENARIO(new_array_of_objects_delete),
        SCENARIO(new_delete_array),
        SCENARIO(new_free),
        SCENARIO(new_realloc),
        SCENARIO(malloc_delete),
        SCENARIO(wrong_size),
        SCENARIO(many_errors),
        SCENARIO(read_freed_and_unwritten),
        SCENARIO(many_live_blocks),
        SCENARIO(null_dereference),
        SCENARIO(print_blocks),
        SCENARIO(custom_error),
        {},
    };
    return run_scenario(scenarios, argc, argv);
}
// NOLINTEND(clang-analyzer-*,bugprone-*)
