/* Reads vtables from a binary. They give the offsets of virtual bases, and the class names that
 * even a stripped binary keeps for typeid. */
#pragma once

#include "binary/elf_file.h"

/* Returns the symbol that the vtable at `address` would have if the binary were not stripped, or
 * NULL if no vtable pointer can point there. The caller frees it. */
char *vtable_symbol_from_type_info(struct elf_file *binary, uint64_t address);

/* Reads the signed word that lies `slot` bytes before the target of a base's vtable pointer.
 * `address` is the whole object's vtable pointer, and `end` is the end of that vtable's symbol. The
 * base is at the offset `base_at` in the object. */
bool vtable_read_slot(struct elf_file *binary, uint64_t address, uint64_t end, uint64_t base_at,
                      uint64_t slot, int64_t *value);
