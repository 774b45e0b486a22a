/* Stack, temp and frame memory. It prints:
 *
 *     frame 1 ends in 1
 *     frame 2 ends in 4
 */
#include <stdio.h>
#include <sumac/router.h>
#include <sumac/scratch.h>

/* The result lasts until the end of the frame. */
static int *squares(size_t count) {
    int *roots = sumac_stack_alloc(count * sizeof *roots);
    int *result = roots ? sumac_frame_alloc(count * sizeof *result) : NULL;
    for (size_t i = 0; result && i < count; i++) {
        roots[i] = (int)i + 1;
        result[i] = roots[i] * roots[i];
    }
    sumac_stack_free(roots, count * sizeof *roots);
    return result;
}

int main(void) {
    sumac_allocator *temp = sumac_router_get(SUMAC_SLOT_TEMP);
    for (size_t frame = 1; frame <= 2; frame++) {
        int *values = squares(frame);
        sumac_buffer line = sumac_buffer_alloc(temp, 40);
        if (!values || !line.data) return 1;
        snprintf(line.data, line.capacity, "frame %zu ends in %d", frame, values[frame - 1]);
        puts(line.data);
        sumac_buffer_free(temp, &line);
        sumac_end_frame(200000); /* 0.2 ms for the heap to purge in */
    }
}
