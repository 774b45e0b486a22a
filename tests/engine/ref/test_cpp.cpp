/* The C++ references, and the collector's macros in C++. It is a plain program, because Criterion's
 * C++ headers are slow to lint. */
#include <sumac/assets.h>
#include <sumac/gc.h>
#include <sumac/ref.hpp>
#include <sumac/router.h>

#include <cstdio>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (condition) break;                                                                      \
        std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                       \
        std::abort();                                                                              \
    } while (0)

namespace {

int alive;

struct Named {
    virtual ~Named() = default;
    const char *name = "";
};

struct Node : sumac::RefCounted {
    explicit Node(bool fails = false) {
        if (fails) throw 1;
        alive++;
    }
    Node(const Node &other) : RefCounted(other) {
        alive++;
    }
    ~Node() override {
        alive--;
    }
    sumac::Ref<Node> child;
    sumac::WeakRef<Node> parent;
};

struct Sprite : Named, Node {};

void copies_count_and_moves_do_not() {
    sumac::Ref<Sprite> sprite = sumac::make_ref<Sprite>();
    sumac::Ref<const Node> node = sprite;
    CHECK(node == sprite && sprite->ref_count() == 2);
    sumac::Ref<const Node> moved = std::move(node);
    CHECK(moved != nullptr && sprite->ref_count() == 2);
    sprite.reset();
    CHECK(!sprite && alive == 1);
    moved = nullptr;
    CHECK(alive == 0);
}

void assignment_may_free_the_object_that_it_reads_from() {
    auto list = sumac::make_ref<Node>();
    list->child = sumac::make_ref<Node>();
    list = list->child;
    CHECK(alive == 1 && list->ref_count() == 1);
}

void a_weak_reference_breaks_a_cycle() {
    auto parent = sumac::make_ref<Sprite>();
    auto child = parent->child = sumac::make_ref<Node>();
    child->parent = parent;
    sumac::WeakRef<Node> copy = child->parent;
    CHECK(copy.lock() == parent);
    parent.reset();
    CHECK(alive == 1 && !copy.lock() && !child->parent.lock());
}

void a_pool_scope_drains_when_an_exception_leaves_it() {
    sumac::Ref<Node> kept(sumac::make_autoreleased<Node>());
    try {
        sumac::PoolScope pool;
        sumac::make_autoreleased<Sprite>();
        sumac::make_autoreleased<Node>(true);
    } catch (int) {
        CHECK(alive == 1 && kept->ref_count() == 2);
    }
    sumac_end_frame(0);
    CHECK(kept->ref_count() == 1);
}

void a_copy_on_the_stack_has_its_own_count_and_weak_references() {
    auto original = sumac::make_ref<Node>();
    sumac::WeakRef<Node> weak;
    {
        Node copy = *original;
        weak = sumac::WeakRef<Node>(&copy);
        CHECK(weak.lock().get() == &copy && original->ref_count() == 1);
    }
    CHECK(!weak.lock());
}

struct Squad {
    Squad *leader, *wings[2];
};

void the_collector_takes_cxx_declarations() {
    static const sumac_gc_field fields[] = {
        SUMAC_GC_REF(Squad, leader), SUMAC_GC_FIXED_ARRAY(Squad, wings, nullptr), SUMAC_GC_END};
    sumac_gc_class_info info{};
    info.size = sizeof(Squad);
    info.fields = fields;
    const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
    auto *squad = new (sumac_gc_new(type)) Squad{};
    squad->wings[1] = new (sumac_gc_new(type)) Squad{};
    sumac_gc_add_root(squad);
    CHECK(sumac_gc_collect() == 0);
    sumac_gc_shutdown();
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    copies_count_and_moves_do_not();
    assignment_may_free_the_object_that_it_reads_from();
    a_weak_reference_breaks_a_cycle();
    a_pool_scope_drains_when_an_exception_leaves_it();
    a_copy_on_the_stack_has_its_own_count_and_weak_references();
    the_collector_takes_cxx_declarations();
    CHECK(alive == 0);
}
