/* The object collector's C++ classes. It prints:
 *
 *     the wolf is destroyed
 *     the dog is left, and no target
 */
#include <cstdio>
#include <sumac/gc.hpp>
#include <vector>

struct Unit : sumac::GcObject {
    explicit Unit(const char *called) : name(called) {}
    ~Unit() override {
        std::printf("%s is destroyed\n", name);
    }
    void trace(sumac::Tracer &trace) noexcept override {
        trace(target, followers);
    }

    const char *name;
    Unit *target = nullptr;
    std::vector<Unit *> followers;
};

int main() {
    sumac::GcRoot<Unit> hero = sumac::gc_new<Unit>("the hero");
    hero->followers.push_back(sumac::gc_new<Unit>("the dog"));
    hero->target = sumac::gc_new<Unit>("the wolf");
    sumac::GcWeak<Unit> dog = hero->followers[0];

    sumac::gc_destroy(hero->target);
    sumac_gc_collect();
    sumac_gc_sweep(SUMAC_GC_UNLIMITED);
    std::printf("%s is left, and %s target\n", dog->name, hero->target ? "a" : "no");
}
