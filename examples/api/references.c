/* Reference counts, an autorelease pool and a weak reference. It prints:
 *
 *     click is destroyed
 *     it has gone
 *     music is destroyed
 */
#include <stdio.h>
#include <stdlib.h>
#include <sumac/ref.h>
#include <sumac/router.h>

struct sound {
    sumac_ref ref;
    const char *name;
};

static void destroy_sound(sumac_ref *ref) {
    struct sound *sound = SUMAC_REF_OBJECT(ref, struct sound, ref);
    printf("%s is destroyed\n", sound->name);
    free(sound);
}

/* The sound lasts until the end of the frame, unless it is retained. */
static struct sound *sound_create(const char *name) {
    struct sound *sound = malloc(sizeof *sound);
    if (!sound) exit(1);
    sound->name = name;
    sumac_ref_init(&sound->ref, destroy_sound); /* the count is 1 */
    sumac_autorelease(&sound->ref);
    return sound;
}

int main(void) {
    struct sound *music = sound_create("music");
    sumac_retain(&music->ref);
    sumac_weak *last_played = sumac_weak_create(&sound_create("click")->ref);
    sumac_end_frame(0);

    sumac_ref *found = sumac_weak_lock(last_played); /* retained, or NULL */
    puts(found ? "it is still there" : "it has gone");
    sumac_release(found);
    sumac_weak_free(last_played);
    sumac_release(&music->ref);
}
