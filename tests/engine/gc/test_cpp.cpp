// <sumac/gc.hpp>, and the C macros on a polymorphic class.
#include "kit/require.h"

#include <sumac/gc.hpp>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <thread>
#include <unordered_map>
#include <vector>

namespace {

using sumac::gc_new;
using sumac::GcRoot;

int alive, begun;

struct Unit : sumac::GcObject {
    explicit Unit(bool throws = false) {
        if (throws) throw std::runtime_error("no");
        alive++;
    }
    ~Unit() override {
        alive--;
    }
    void trace(sumac::Tracer &trace) noexcept override {
        trace(target);
    }
    void begin_destroy() noexcept override {
        begun += !target || target->name.size() == 40;
    }
    Unit *target = nullptr;
    std::string name = std::string(40, 'n');
};

struct Drawable {
    virtual ~Drawable() = default;
};

struct Order {
    void trace(sumac::Tracer &trace) noexcept {
        trace(whom);
    }
    const Unit *whom;
};

struct Squad : Unit, Drawable {
    void trace(sumac::Tracer &trace) noexcept override {
        Unit::trace(trace);
        trace(ranks, pair, by_name, threats, seen, order, next);
    }
    std::vector<std::vector<Unit *>> ranks;
    Unit *pair[2] = {};
    std::unordered_map<std::string, Unit *> by_name;
    std::map<Unit *, int> threats;
    std::set<Unit *> seen;
    std::optional<Order> order;
    std::unique_ptr<Order> next;
};

int survivors() {
    sumac_gc_collect();
    MUST(sumac_gc_sweep(SUMAC_GC_UNLIMITED));
    return alive;
}

void every_kind_of_member_keeps_and_forgets() {
    GcRoot<Squad> squad = gc_new<Squad>();
    std::vector<Unit *> units;
    auto recruit = [&] { return units.emplace_back(gc_new<Unit>()); };
    squad->target = recruit();
    squad->ranks = {{}, {nullptr, recruit()}};
    squad->pair[1] = recruit();
    squad->by_name["a"] = recruit();
    squad->threats[recruit()] = 1;
    squad->seen.insert(recruit());
    squad->order = Order{recruit()};
    squad->next = std::make_unique<Order>(Order{recruit()});
    gc_new<Unit>();
    MUST(survivors() == 9);

    sumac_gc_link chain[2];
    MUST(sumac_gc_chain(units[3], chain, 2) == 2);
    MUST(std::string(chain[0].class_name).find("Squad") != std::string::npos);

    for (Unit *unit : units) sumac::gc_destroy(unit);
    MUST(!sumac::gc_is_valid(units[0]) && survivors() == 1);
    MUST(!squad->target && !squad->ranks[1][1] && !squad->pair[1] && !squad->by_name.at("a"));
    MUST(squad->threats.empty() && squad->seen.empty() && !squad->order->whom &&
         !squad->next->whom);
}

void roots_are_counted() {
    GcRoot<Unit> first = gc_new<Unit>(), second = first;
    sumac::GcWeak<Unit> weak = first.get();
    first.reset();
    MUST(survivors() == 1 && weak.get() == second.get());
    first = std::move(second);
    MUST(survivors() == 1);
    first = nullptr;
    MUST(survivors() == 0 && !weak);

    first = gc_new<Unit>();
    sumac::gc_destroy(first.get());
    MUST(!first && survivors() == 0);
}

void a_cycle_begins_together_and_is_destroyed_by_the_sweep() {
    Unit *a = gc_new<Unit>();
    a->target = gc_new<Unit>();
    a->target->target = a;
    begun = 0;
    MUST(sumac_gc_collect() == 2 && alive == 2);
    MUST(survivors() == 0 && begun == 2);
}

void a_constructor_may_throw() {
    try {
        gc_new<Unit>(true);
        MUST(false);
    } catch (const std::runtime_error &) {
        MUST(survivors() == 0);
    }
}

void another_thread_hands_over_a_root() {
    GcRoot<Unit> made;
    std::thread([&] {
        sumac::GcGuard guard;
        made = gc_new<Unit>();
    }).join();
    MUST(survivors() == 1);
    sumac_gc_shutdown();
    MUST(!made && alive == 0);
}

struct Polymorphic {
    virtual ~Polymorphic() = default;
    void *one, **many;
    int count;
};

#pragma GCC diagnostic error "-Winvalid-offsetof"
constexpr sumac_gc_field fields[] = {SUMAC_GC_REF(Polymorphic, one),
                                     SUMAC_GC_ARRAY(Polymorphic, many, count, nullptr),
                                     SUMAC_GC_END};
static_assert(fields[0].offset == sizeof(void *) && fields[1].count == 3 * sizeof(void *));

} // namespace

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    every_kind_of_member_keeps_and_forgets();
    MUST(survivors() == 0);
    roots_are_counted();
    a_cycle_begins_together_and_is_destroyed_by_the_sweep();
    a_constructor_may_throw();
    another_thread_hands_over_a_root();
}
