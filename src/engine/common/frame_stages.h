/* The work that sumac_end_frame does for references, assets and the collector. Each registers its
 * stage at first use, so a program pays only for those that it uses. No lock is needed. */
#pragma once

/* The stages run in this order, once a frame, on the thread that ends the frame. Frame memory is
 * released after them. If a stage calls sumac_end_frame, that call is ignored. */
enum frame_stage { FRAME_STAGE_POOLS, FRAME_STAGE_ASSETS, FRAME_STAGE_COLLECTOR, FRAME_STAGES };

/* Any thread may set a stage, any number of times. */
void frame_stage_set(enum frame_stage stage, void (*work)(void));
void frame_stages_run(void);
