// What each form of operator new must do when there is no memory.
#pragma once

#include "case.h"

#include <new>

namespace {

enum class Outcome { block, null, bad_alloc, own_error };
enum { THROWING_FORMS = 4, NEW_FORMS = 8, HANDLER_CALLS = 3 };

struct OwnError : std::bad_alloc {};
int handler_calls;

void *impossible_new(int form) {
    static volatile size_t size = PTRDIFF_MAX - 4095;
    const std::align_val_t alignment{64};
    switch (form) {
    case 0:
        return ::operator new(size);
    case 1:
        return ::operator new[](size);
    case 2:
        return ::operator new(size, alignment);
    case 3:
        return ::operator new[](size, alignment);
    case 4:
        return ::operator new(size, std::nothrow);
    case 5:
        return ::operator new[](size, std::nothrow);
    case 6:
        return ::operator new(size, alignment, std::nothrow);
    default:
        return ::operator new[](size, alignment, std::nothrow);
    }
}

void expect_failure(int form, std::new_handler handler, Outcome if_throwing) {
    Outcome outcome;
    handler_calls = 0;
    std::set_new_handler(handler);
    try {
        outcome = impossible_new(form) ? Outcome::block : Outcome::null;
    } catch (const OwnError &) {
        outcome = Outcome::own_error;
    } catch (const std::bad_alloc &) {
        outcome = Outcome::bad_alloc;
    }
    CHECK(outcome == (form < THROWING_FORMS ? if_throwing : Outcome::null),
          "form %d had outcome %d", form, static_cast<int>(outcome));
}

void remove_handler_on_last_call() {
    if (++handler_calls == HANDLER_CALLS) std::set_new_handler(nullptr);
}

void throw_own_error() {
    throw OwnError();
}

void check_failing_new() {
    for (int form = 0; form < NEW_FORMS; form++) {
        expect_failure(form, nullptr, Outcome::bad_alloc);
        expect_failure(form, throw_own_error, Outcome::own_error);
        expect_failure(form, remove_handler_on_last_call, Outcome::bad_alloc);
        CHECK(handler_calls == HANDLER_CALLS, "form %d ran the handler %d times", form,
              handler_calls);
    }
}

} // namespace
