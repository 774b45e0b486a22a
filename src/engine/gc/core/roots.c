#include "roots.h"

#include "../../common/bookkeeping.h"
#include "access.h"

struct link holders = {&holders, &holders};

sumac_gc_holder *sumac_gc_add_holder(void *address, const sumac_gc_class *layout) {
    if (!address || !layout) MISUSE("sumac_gc_add_holder: it needs an address and a class");
    if (!address || !layout || !access_check(ACCESS_OWNER, __func__)) return NULL;
    sumac_gc_holder *holder = lasting_alloc(sizeof *holder);
    if (!holder) return NULL;
    *holder = (sumac_gc_holder){.address = address, .layout = layout};
    link_init(&holder->link);
    list_append(&holders, &holder->link);
    return holder;
}

void sumac_gc_remove_holder(sumac_gc_holder *holder) {
    if (!holder || !access_check(ACCESS_OWNER, __func__)) return;
    link_remove(&holder->link);
    sumac_free(holder);
}
