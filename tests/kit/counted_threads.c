/* In a program linked with --wrap=pthread_create, this does the work of the shim of that name. So
 * the background thread runs in programs that have no shims, such as those under a sanitizer. */
#include "api/background.h"
#include "api/mode.h"

thread_creator __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    if (api_mode() != MODE_ACTIVE) return __real_pthread_create(thread, attributes, run, argument);
    return api_create_thread(__real_pthread_create, thread, attributes, run, argument);
}
