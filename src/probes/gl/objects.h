/* The objects that a group of contexts shares, and their registration with Sumac. The lock in
 * contexts.h guards them. */
#pragma once

#include "gl/formats.h"

enum object_kind { TEXTURE, BUFFER, RENDERBUFFER, OBJECT_KINDS };
enum { FACES = 6, MOST_LEVELS = 17 };

struct share_group {
    uint32_t id;
    size_t contexts;
    void *objects; /* a tree */
};

struct object {
    struct key key; /* its handle is the group's id above the object's name */
    uint64_t size;
    bool is_registered, is_immutable;
    char label[LABEL_SIZE];
};

struct texture {
    struct object object;
    struct image base;           /* level 0 */
    uint32_t top_level_plus_one; /* 0 if the game has set none */
    bool makes_own_mipmaps;
    uint64_t sizes[FACES][MOST_LEVELS];
};

/* NULL if the object is unknown while tracking is off, or there is no memory. */
struct object *objects_obtain(struct share_group *group, enum object_kind kind, GLuint name);

/* Tells Sumac its size and label. With `is_new_storage`, it counts as a new allocation. */
void objects_publish(struct object *object, bool is_new_storage);

void objects_delete(struct share_group *group, enum object_kind kind, GLuint name);
void objects_delete_all(struct share_group *group);
