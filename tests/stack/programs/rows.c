/* rows LIBRARY reads addresses in that file from standard input, and prints the unwind table's row
 * for each in the notation of readelf --debug-dump=frames-interp, with registers by number. */
#include "stack/rules.h"
#include "stack/stack.h"

#include <dlfcn.h>
#include <stdio.h>

static void print_row(const struct cfi_row *row) {
    static const char *const forms[] = {
        [PLACE_AT_OFFSET] = " %u=c%+d",     [PLACE_IS_OFFSET] = " %u=v%+d",
        [PLACE_IN_REGISTER] = " %u=r%d",    [PLACE_AT_EXPRESSION] = " %u=exp",
        [PLACE_IS_EXPRESSION] = " %u=vexp",
    };
    if (row->cfa_expression)
        printf("exp");
    else
        printf("%u%+d", row->cfa_register, row->cfa_offset);
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        struct register_rule place = row->places[number];
        if (forms[place.kind]) printf(forms[place.kind], number, place.value);
    }
}

int main(int argc, char **argv) {
    void *library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return 2;
    printf("%s\n", map->l_name);
    stack_start(1024 * MB);
    for (size_t address; scanf("%zx", &address) == 1; putchar('\n')) {
        struct cfi_row row;
        if (rules_find_row(map->l_addr + address + 1, &row)) print_row(&row);
    }
    return 0;
}
