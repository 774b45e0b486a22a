/* Sections that are compressed with zstd, which libelf reads only from elfutils 0.189 on. */
#pragma once

#include "binary/elf_file.h"

/* A copy of the file, in memory, with those sections decompressed. NULL if it has none, and also,
 * with a message, if one is damaged. */
struct elf_file *zstd_sections_expand(const struct elf_file *file);
