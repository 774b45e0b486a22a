/* Looks names up in the dynamic symbol tables of the loaded modules. Unlike dlsym, these functions
 * never allocate, are not wrapped by overlays, and leave dlerror alone. They also do not wait for a
 * dlopen's constructors, and they see modules loaded with RTLD_LOCAL. Most of them take the
 * loader's lock, so call them with none of Sumac's locks held. */
#pragma once

#include "os/elf/image.h"

/* The first definition in load order, or NULL. */
void *os_first_definition(const char *name);

/* The definition in the first module that also defines `companion`, or NULL. */
void *os_definition_beside(const char *name, const char *companion);

/* The definition in the module that holds an address, or NULL. */
void *os_definition_near(const void *address, const char *name);

/* The first definition after Sumac's own module, as dlsym finds with RTLD_NEXT, or NULL. */
void *os_next_definition(const char *name);

/* libc's own definition, or NULL. */
void *os_libc_definition(const char *name);

/* The definition in one module, or NULL. This and the next two take no lock. */
void *os_definition_in(const struct image *image, const char *name);

/* Visits each symbol that the module exports. */
typedef void symbol_visitor(const ElfW(Sym) * symbol, const char *name, void *context);
void os_each_definition(const struct image *image, symbol_visitor *visit, void *context);

/* The word in which the loader has put the address of a symbol that the module uses, or NULL. Calls
 * that go only through the PLT have none. */
void *const *os_import_in(const struct image *image, const char *name);

struct os_redirection {
    const char *name;
    void *function;
};

/* Edits libc's symbol table, so that later look-ups that reach libc find these functions. */
void os_redirect_libc(const struct os_redirection *redirections, size_t count);
