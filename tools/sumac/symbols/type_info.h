/* A stripped binary has no symbol for a vtable, but still has the class's name, for typeid. */
#pragma once

#include "symbols/elf_file.h"

/* The symbol that the vtable would have, to g_free; NULL if the address is not a vtable's. */
char *vtable_symbol_from_type_info(struct elf_file *binary, uint64_t address);
