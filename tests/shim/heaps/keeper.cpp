// A library that keeps what it allocates. It is built under a game's name and under a driver's.
#include <cstdlib>
#include <cstring>
#include <string>

extern "C" void keep(const void **blocks) {
    static std::string text;
    text.append(100, 'k');
    blocks[0] = malloc(40);
    blocks[1] = strdup("a copy");
    blocks[2] = text.data();
    blocks[3] = new int;
}
