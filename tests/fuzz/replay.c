/* Runs a fuzz target on the named files, without libFuzzer: for a debugger, or with gcc. */
#include "fuzz.h"

#include <err.h>
#include <sys/stat.h>

static void replay(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0) err(2, "cannot open %s", path);
    size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size + !size);
    if (!data || fread(data, 1, size, file) != size) err(2, "cannot read %s", path);
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int count, char **arguments) {
    if (count < 2) errx(2, "name the inputs to run; tools/fuzz makes new ones");
    for (int i = 1; i < count; i++) replay(arguments[i]);
    return 0;
}
