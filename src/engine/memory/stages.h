/* The work that sumac_end_frame does for the lifetime systems. Each registers when it is first
 * used, so a program links and pays for only those that it uses. No lock is needed. */
#pragma once

/* They run in this order, once a frame, on the thread that ends the frame, before frame memory is
 * released. A stage that calls sumac_end_frame again has that call ignored. */
enum frame_stage { FRAME_STAGE_POOLS, FRAME_STAGE_ASSETS, FRAME_STAGE_COLLECTOR, FRAME_STAGES };

/* May be called from any thread, and again. */
void sumac_internal_set_frame_stage(enum frame_stage stage, void (*work)(void));
