#pragma once

/* From now on, Sumac finds modules as it does on glibc 2.31, which has no _dl_find_object. */
void loader_use_old_interface(void);
