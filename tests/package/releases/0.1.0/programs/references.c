/* <sumac/ref.h>. Retain and release are inlined, and share the count with the library. */
#include "../../check.h"

#include <sumac/ref.h>
#include <sumac/router.h>

struct sprite {
    int id;
    sumac_ref ref;
};

static int last_destroyed;

static void destroy(sumac_ref *ref) {
    struct sprite *sprite = SUMAC_REF_OBJECT(ref, struct sprite, ref);
    last_destroyed = sprite->id;
    free(sprite);
}

static sumac_ref *new_sprite(int id) {
    struct sprite *sprite = malloc(sizeof *sprite);
    CHECK(sprite);
    sprite->id = id;
    sumac_ref_init(&sprite->ref, destroy);
    return &sprite->ref;
}

static void counts_and_weak_references(void) {
    sumac_ref *ref = new_sprite(1);
    CHECK(sumac_refs_are_checked == TRACKING);
    sumac_retain(ref);
    CHECK(sumac_ref_count(ref) == 2);
    sumac_weak *weak = sumac_weak_create(ref), *copy = sumac_weak_copy(weak);
    sumac_weak_free(weak);
    CHECK(sumac_weak_lock(copy) == ref && sumac_ref_count(ref) == 3);
    sumac_release(ref), sumac_release(ref);
    CHECK(last_destroyed == 0);
    sumac_release(ref);
    CHECK(last_destroyed == 1 && !sumac_weak_lock(copy));
    sumac_weak_free(copy);
}

static void discarding(void) {
    sumac_ref local;
    sumac_ref_init(&local, destroy);
    sumac_weak *weak = sumac_weak_create(&local);
    sumac_ref_discard(&local);
    CHECK(weak && !sumac_weak_lock(weak) && last_destroyed == 1);
    sumac_weak_free(weak);
}

static void pools(void) {
    CHECK(sumac_autorelease(new_sprite(4)));
    sumac_pool pool = sumac_pool_push();
    CHECK(sumac_autorelease(new_sprite(2)));
    sumac_pool_drain();
    CHECK(last_destroyed == 2 && sumac_autorelease(new_sprite(3)));
    sumac_pool_pop(pool);
    CHECK(last_destroyed == 3);
    sumac_end_frame(0);
    CHECK(last_destroyed == 4);
}

int main(void) {
    counts_and_weak_references();
    discarding();
    pools();
    return 0;
}
