// A plugin that brings the C++ runtime with it, which the cases in cases/plugins.c load.
#include "failing_new.hpp"

extern "C" void plugin_fail_to_allocate() {
    check_failing_new();
}

extern "C" void *plugin_new(size_t size) {
    return memset(::operator new(size), 'p', size);
}

extern "C" void plugin_delete(void *block) {
    ::operator delete(block);
}
