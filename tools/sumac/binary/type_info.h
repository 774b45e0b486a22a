/* Reads vtables: the class names that even a stripped binary keeps for typeid, and the places of
 * virtual bases. */
#pragma once

#include "binary/elf_file.h"

/* Returns the symbol that the vtable would have, or NULL if the address is not in a vtable. The
 * caller frees it. */
char *vtable_symbol_from_type_info(struct elf_file *binary, uint64_t address);

/* Reads the signed word that is `slot` bytes before what a base's vtable pointer points to. The
 * base is at `base_at` in an object whose own pointer is `address`, in a vtable that ends at `end`.
 */
bool vtable_read_slot(struct elf_file *binary, uint64_t address, uint64_t end, uint64_t base_at,
                      uint64_t slot, int64_t *value);
