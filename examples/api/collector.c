/* The object collector, with a class that is declared in C. It prints:
 *
 *     1 died
 *     the wolf is destroyed
 *     the hero is destroyed
 */
#include <stdio.h>
#include <sumac/gc.h>
#include <sumac/router.h>

struct unit {
    const char *name;
    struct unit *target;
};

static const struct sumac_gc_field unit_fields[] = {SUMAC_GC_REF(struct unit, target),
                                                    SUMAC_GC_END};

static void finish_unit(void *object) {
    printf("%s is destroyed\n", ((struct unit *)object)->name);
}

int main(void) {
    struct sumac_gc_config config;
    sumac_gc_get_config(&config, sizeof config);
    config.sweep_budget_ns = SUMAC_GC_UNLIMITED;
    sumac_gc_set_config(&config, sizeof config);

    struct sumac_gc_class_info info = {.name = "unit",
                                       .size = sizeof(struct unit),
                                       .fields = unit_fields,
                                       .finish_destroy = finish_unit};
    const sumac_gc_class *unit_class = sumac_gc_define_class(&info, sizeof info);
    struct unit *hero = sumac_gc_new(unit_class), *wolf = sumac_gc_new(unit_class);
    if (!hero || !wolf) return 1;
    *hero = (struct unit){"the hero", wolf};
    *wolf = (struct unit){"the wolf", hero};
    sumac_gc_add_root(hero);

    hero->target = NULL;
    printf("%zu died\n", sumac_gc_collect()); /* this runs no destructors */
    sumac_end_frame(0);                       /* this does */
    sumac_gc_shutdown();
}
