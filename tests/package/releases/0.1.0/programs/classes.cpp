// <sumac/memory.hpp>, <sumac/ref.hpp>, and the C++ parts of <sumac/debug.h> and <sumac/track.h>.
#define SUMAC_DEBUG_GUARD
#include "../../check.h"

#include <sumac/memory.hpp>
#include <sumac/ref.hpp>
#include <sumac/sumac.h>
#include <vector>

namespace {

template <class Function>
bool throws_bad_alloc(Function function) {
    try {
        function();
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

template <size_t alignment>
struct alignas(alignment) Mesh {
    static inline bool should_throw = false;
    Mesh() {
        if (should_throw) throw std::bad_alloc();
    }
    int vertices = 3;
};

template <class T>
void new_records_its_line() {
    sumac_flag_current_allocs();
    uint32_t line = __LINE__ + 1;
    T *one = SUMAC_NEW T, *many = SUMAC_NEW T[2], *wrapped = SUMAC_AT(new T);
    for (T *object : {one, many, wrapped}) {
        CHECK(is_aligned(object, alignof(T)) && object->vertices == 3);
        CHECK(sumac_block_info(object).line == (TRACKING ? line : 0));
    }
    CHECK(!!(sumac_block_info(one).flags & SUMAC_BLOCK_NEW) == TRACKING);
    CHECK(!!(sumac_block_info(many).flags & SUMAC_BLOCK_NEW_ARRAY) == TRACKING);
    delete one, delete[] many, delete wrapped;
    T::should_throw = true;
    CHECK(throws_bad_alloc([] { delete SUMAC_NEW T; }));
    CHECK(throws_bad_alloc([] { delete[] SUMAC_NEW T[2]; }));
    CHECK(sumac_count_unflagged_allocs() == 0);
}

void tracking_scopes() {
    void *block;
    {
        sumac::TagScope tag("music");
        sumac::ForeverScope forever;
        CHECK(sumac_current_tag() == sumac_tag_named("music"));
        block = sumac_malloc(1);
    }
    CHECK(sumac_current_tag() == SUMAC_NO_TAG);
    CHECK(!!(sumac_block_info(block).flags & SUMAC_BLOCK_FOREVER) == TRACKING);
    sumac_free(block);
}

size_t in_use(sumac_allocator *allocator) {
    sumac_allocator_stats stats;
    sumac_get_allocator_stats(allocator, &stats, sizeof stats);
    return stats.in_use;
}

struct Particle {
    SUMAC_CLASS_ALLOCATOR(Particle, SUMAC_SLOT_TEMP);
    char data[100];
};

struct Shape {
    SUMAC_VIRTUAL_CLASS_ALLOCATOR(Shape, SUMAC_SLOT_TEMP);
    virtual ~Shape() = default;
};

struct alignas(128) Box : Shape {};

struct Placed {
    SUMAC_PLACEMENT_ONLY(Placed);
    int value = 5;
};

void class_allocators_and_scopes() {
    sumac_allocator *temp = sumac_router_get(SUMAC_SLOT_TEMP);
    Particle *one = new Particle, *many = new Particle[3];
    Shape *box = new Box;
    CHECK(in_use(temp) >= 400 + sizeof(Box) && is_aligned(box, alignof(Box)));
    delete box, delete[] many, delete one;
    CHECK(in_use(temp) == 0);
    {
        sumac::StackScope stack;
        sumac::RouterScope routed(SUMAC_SLOT_HEAP, temp);
        CHECK(routed && sumac::Allocator<int>().get() == temp);
        CHECK((new (sumac_stack_alloc(sizeof(Placed))) Placed)->value == 5);
    }
    CHECK(sumac_router_get(SUMAC_SLOT_HEAP) != temp);
    CHECK(in_use(sumac_router_get(SUMAC_SLOT_STACK)) == 0);
}

template <class Vector>
void fill_and_check(Vector &&vector, sumac_allocator *source) {
    size_t before = in_use(source);
    for (int i = 0; i < 1000; i++) vector.push_back(i);
    CHECK(vector[999] == 999 && in_use(source) >= before + 1000 * sizeof(int));
}

void containers() {
    sumac_allocator *temp = sumac_router_get(SUMAC_SLOT_TEMP);
    sumac::Allocator<int> allocator(SUMAC_SLOT_TEMP);
    CHECK(allocator == sumac::Allocator<char>(temp) && allocator != sumac::Allocator<int>());
    CHECK(sumac::Allocator<char>(allocator).get() == temp);
    fill_and_check(std::vector<int, sumac::Allocator<int>>(allocator), temp);
    CHECK(throws_bad_alloc([&] { allocator.allocate(SIZE_MAX / 2); }));

    sumac::Resource by_slot(SUMAC_SLOT_TEMP), by_pointer(temp);
    std::pmr::memory_resource *frame = sumac::frame_resource();
    fill_and_check(std::pmr::vector<int>(&by_slot), temp);
    fill_and_check(std::pmr::vector<int>(frame), sumac_frame_allocator());
    void *aligned = by_pointer.allocate(10, 256);
    CHECK(is_aligned(aligned, 256) && is_aligned(frame->allocate(10, 256), 256));
    by_pointer.deallocate(aligned, 10, 256);
    CHECK(by_slot != by_pointer && *frame != by_slot && in_use(temp) == 0);
    sumac_end_frame(0);
}

int live_nodes;

struct Node : sumac::RefCounted {
    explicit Node(int number) : id(number) {
        live_nodes++;
    }
    Node(const Node &other) : RefCounted(other), id(other.id) {
        live_nodes++;
    }
    Node &operator=(const Node &) = default;
    ~Node() override {
        live_nodes--;
    }
    int id;
};

void smart_pointers() {
    sumac::Ref<Node> node = sumac::make_ref<Node>(7), copy = node, none;
    sumac::Ref<sumac::RefCounted> base = copy;
    CHECK(node->ref_count() == 3 && (*node).id == 7 && base == node && none == nullptr);
    CHECK(node != none && node != nullptr && none < node);
    sumac::WeakRef<Node> weak = node, weak_copy = weak, assigned;
    assigned = std::move(weak_copy);
    CHECK(assigned.lock() == node);
    {
        Node local = *node;
        local = *node;
        CHECK(local.ref_count() == 1 && live_nodes == 2);
    }
    copy.reset();
    base = nullptr;
    Node *raw = node.detach();
    raw->retain();
    raw->release();
    CHECK(raw->ref_count() == 1 && !node);
    {
        sumac::PoolScope pool;
        CHECK(raw->autorelease() && sumac::make_autoreleased<Node>(8)->id == 8 && live_nodes == 2);
    }
    CHECK(live_nodes == 0 && !weak.lock());
}

} // namespace

int main() try {
    new_records_its_line<Mesh<8>>();
    new_records_its_line<Mesh<256>>();
    tracking_scopes();
    class_allocators_and_scopes();
    containers();
    smart_pointers();
    return 0;
} catch (const std::bad_alloc &) {
    return 2;
}
