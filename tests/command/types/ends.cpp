// Full containers whose arrays touch. It labels the words that are end pointers, and some that are
// real pointers. The library's headers give the members' order.
#include "truth.h"

#include <deque>
#include <vector>

enum { COUNT = 8 };
std::vector<long> g_vectors[COUNT];
std::vector<bool> g_bits[COUNT];
std::deque<long> g_deques[COUNT];
void *g_neighbours[COUNT];
FILE *g_files[COUNT];

static void label_word(const char *name, const void *object, int word) {
    LABEL(name, static_cast<void *const *>(object) + word);
}

int main() {
    for (auto &vector : g_vectors) {
        vector.resize(6);
        label_word("real", &vector, 0);
        label_word("end of vector", &vector, 1);
        label_word("end of vector", &vector, 2);
    }
    for (auto &bits : g_bits) {
        bits.resize(512);
        label_word("real", &bits, 0);
        label_word("end of vector<bool>", &bits, 2);
        label_word("end of vector<bool>", &bits, 4);
    }
    for (auto &deque : g_deques) {
        deque.resize(70);
        for (int word : {0, 2, 3, 5, 6, 7, 9}) label_word("real", &deque, word);
        for (int word : {4, 8}) label_word("end of deque", &deque, word);
    }
    for (auto &neighbour : g_neighbours) label_word("real", &(neighbour = malloc(80)), 0);
    for (auto &file : g_files) {
        enum { SIZE = 640 };
        file = fopen("/dev/zero", "r");
        setvbuf(file, static_cast<char *>(malloc(SIZE)), _IOFBF, SIZE);
        fgetc(file);
        LABEL("real", &file->_IO_buf_base);
        LABEL("end of FILE", &file->_IO_read_end);
        LABEL("end of FILE", &file->_IO_buf_end);
    }
    return wait_for_snapshot();
}
