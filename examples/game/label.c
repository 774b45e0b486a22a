#include "label.h"

#include "platform/budgets.h"
#include "platform/canvas.h"

static void destroy_label(sumac_ref *ref) {
    struct label *label = SUMAC_REF_OBJECT(ref, struct label, ref);
    SDL_DestroyTexture(label->texture);
    free(label);
}

struct label *label_create(const char *text, int scale, Uint32 colour) {
    sumac_tag outer = budget_begin(FOR_LABELS);
    SDL_Surface *surface =
        new_surface(((int)strlen(text) * LETTER_WIDTH + 1) * scale, LETTER_HEIGHT * scale);
    draw_text(surface, text, scale, scale, scale, BLACK);
    draw_text(surface, text, 0, 0, scale, colour);

    struct label *label = must(malloc(sizeof *label));
    label->texture = must(SDL_CreateTextureFromSurface(renderer, surface));
    SDL_FreeSurface(surface);
    sumac_set_tag(outer);
    sumac_ref_init(&label->ref, destroy_label);
    if (!sumac_autorelease(&label->ref)) must(NULL);
    return label;
}
