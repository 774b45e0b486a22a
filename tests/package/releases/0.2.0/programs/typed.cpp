/* <sumac/gc.hpp>, <sumac/assets.hpp>, and what <sumac/ref.hpp> inlines. */
#include "../../check.h"

#include <sumac/assets.hpp>
#include <sumac/gc.hpp>
#include <sumac/ref.hpp>

namespace {

int destroyed;

struct Link : sumac::RefCounted {
    ~Link() override {
        destroyed++;
    }
    sumac::Ref<Link> next;
};

struct Unit : sumac::GcObject {
    void trace(sumac::Tracer &trace) noexcept override {
        trace(target);
    }
    Unit *target = nullptr;
};

} // namespace

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    sumac::Ref<Link> chain;
    for (int i = 0; i < 1000000; i += TRACKING ? 100 : 1) {
        sumac::Ref<Link> link = sumac::make_ref<Link>();
        link->next = std::move(chain);
        chain = std::move(link);
    }
    chain.reset();
    CHECK(destroyed == (TRACKING ? 10000 : 1000000));

    sumac::GcRoot<Unit> root = sumac::gc_new<Unit>();
    root->target = sumac::gc_new<Unit>();
    sumac::GcWeak<Unit> stray = sumac::gc_new<Unit>();
    CHECK(sumac_gc_collect() == 1 && !stray && sumac::gc_is_valid(root->target));

    sumac::AssetCache cache;
    cache.add_loader<int>("", [](sumac::AssetLoad &) { return std::make_unique<int>(5); });
    CHECK(*cache.load<int>("five") == 5);
}
