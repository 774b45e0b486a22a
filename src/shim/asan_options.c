/* AddressSanitizer's shared runtime refuses to start behind another library, which might take its
 * calls. A preloaded Sumac passes them all on, so it turns that check off. This function is only in
 * libsumac.so. When that library is linked and not preloaded, it comes after the runtime, and this
 * function is not called. */
#include "base/base.h"

EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
