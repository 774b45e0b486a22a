/* Which probes have announced themselves. */
#pragma once

/* These are sets of enum sumac_probe. */
void probes_announce(unsigned probes);
unsigned probes_announced(void);
