/* AddressSanitizer's shared runtime refuses to start behind another library, which might take its
 * calls. A preloaded Sumac passes them all on. This is only in libsumac.so, and a linked one comes
 * after the runtime, where it is not asked. */
#include "base/base.h"

EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
