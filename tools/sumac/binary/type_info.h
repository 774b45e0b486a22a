/* Names vtables in stripped binaries, from the class names that are kept for typeid. */
#pragma once

#include "binary/elf_file.h"

/* Returns the symbol that the vtable would have, or NULL if the address is not in a vtable. The
 * caller frees it. */
char *vtable_symbol_from_type_info(struct elf_file *binary, uint64_t address);
