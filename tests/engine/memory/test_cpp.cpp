/* The C++ header. A plain program, because Criterion's C++ headers are slow to lint. */
#include <sumac/memory.hpp>

#include <list>
#include <vector>

#define CHECK(condition) ((condition) ? void() : fail(__LINE__, #condition))

namespace {

[[noreturn]] void fail(int line, const char *condition) {
    std::fprintf(stderr, "%s:%d: %s\n", __FILE__, line, condition);
    std::abort();
}

size_t in_use(sumac_allocator *allocator) {
    sumac_allocator_stats stats;
    sumac_get_allocator_stats(allocator, &stats, sizeof stats);
    return stats.in_use;
}

/* The debug slot counts exactly the sizes that it is given. */
size_t debug_bytes() {
    return in_use(sumac_router_get(SUMAC_SLOT_DEBUG));
}

template <class Exception, class Action>
bool throws(Action action) {
    try {
        action();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

template <size_t alignment>
struct alignas(alignment) Plain {
    SUMAC_CLASS_ALLOCATOR(Plain, SUMAC_SLOT_DEBUG);
    explicit Plain(bool fails = false) {
        if (fails) throw 1;
    }
    char bytes[alignment * 3] = {};
};

struct Base {
    SUMAC_VIRTUAL_CLASS_ALLOCATOR(Base, SUMAC_SLOT_DEBUG);
    virtual ~Base() = default;
};

struct Mixin {
    virtual ~Mixin() = default;
};

struct Derived : Mixin, Base {
    char bytes[200] = {};
};

struct Embedded {
    SUMAC_PLACEMENT_ONLY(Embedded);
    virtual ~Embedded() = default;
};

template <class T, class = void>
constexpr bool has_plain_new = false;
template <class T>
constexpr bool has_plain_new<T, decltype(void(new T))> = true;
static_assert(has_plain_new<Base> && !has_plain_new<Embedded>);

template <size_t alignment>
void classes_free_what_they_allocate() {
    using Object = Plain<alignment>;
    auto *one = new Object;
    CHECK(debug_bytes() == sizeof(Object) + (alignment > 16 ? alignment + 16 : 0));
    auto *many = new Object[5];
    CHECK((reinterpret_cast<uintptr_t>(one) | reinterpret_cast<uintptr_t>(many)) % alignment == 0);
    CHECK(new (many) Object == many);
    delete one;
    delete[] many;
    CHECK(debug_bytes() == 0);
    CHECK(throws<int>([] { delete new Object(true); }));
    CHECK(debug_bytes() == 0);
}

void a_derived_object_is_freed_with_its_own_size() {
    Base *object = new Derived;
    CHECK(debug_bytes() == sizeof(Derived));
    delete object;
    CHECK(debug_bytes() == 0);
}

void scopes_end_when_an_exception_leaves_them() {
    sumac_allocator *heap = sumac_router_get(SUMAC_SLOT_HEAP);
    CHECK(throws<int>([] {
        sumac::StackScope scratch;
        sumac::RouterScope route(SUMAC_SLOT_HEAP, sumac_router_get(SUMAC_SLOT_DEBUG));
        sumac::TagScope tag("audio");
        std::vector<char, sumac::Allocator<char>> samples(1000);
        CHECK(route && debug_bytes() == 1000);
        Embedded *object = new (sumac_stack_alloc(sizeof(Embedded))) Embedded;
        object->~Embedded();
        throw 1;
    }));
    CHECK(sumac_router_get(SUMAC_SLOT_HEAP) == heap && sumac_current_tag() == SUMAC_NO_TAG);
    CHECK(in_use(sumac_router_get(SUMAC_SLOT_STACK)) == 0 && debug_bytes() == 0);
}

struct alignas(128) Wide {
    int value;
};

template <class Vector, class List>
void fill(Vector vector, List list, sumac_allocator *allocator) {
    for (int i = 0; i < 1000; i++) {
        vector.push_back({i});
        list.push_back(i);
        CHECK(reinterpret_cast<uintptr_t>(vector.data()) % alignof(Wide) == 0);
    }
    list.remove_if([](int i) { return i % 3; });
    CHECK(vector[999].value == 999 && list.size() == 334);
    CHECK(in_use(allocator) >= 1000 * sizeof(Wide));
}

void containers_use_the_allocator_that_they_are_given() {
    sumac_allocator *temp = sumac_router_get(SUMAC_SLOT_TEMP);
    fill(std::vector<Wide, sumac::Allocator<Wide>>(temp),
         std::list<int, sumac::Allocator<int>>(temp), temp);
    CHECK(sumac::Allocator<int>(SUMAC_SLOT_TEMP) == sumac::Allocator<char>(temp));
    CHECK(sumac::Allocator<int>() != sumac::Allocator<int>(temp));

    sumac::Resource resource(SUMAC_SLOT_TEMP);
    fill(std::pmr::vector<Wide>(&resource), std::pmr::list<int>(&resource), temp);
    CHECK(in_use(temp) == 0);

    fill(std::pmr::vector<Wide>(sumac::frame_resource()),
         std::pmr::list<int>(sumac::frame_resource()), sumac_frame_allocator());
    sumac_end_frame(0);
    CHECK(in_use(sumac_frame_allocator()) == 0);
}

void a_resources_frame_memory_lasts_for_its_frames() {
    for (unsigned frames = 1; frames <= SUMAC_MOST_FRAMES; frames++) {
        std::pmr::memory_resource *resource = sumac::frame_resource_for(frames);
        CHECK(resource->allocate(256, 8) && resource->allocate(256, alignof(Wide)));
        for (unsigned ended = 0; ended < frames; ended++) {
            CHECK(in_use(sumac_frame_allocator()) == 512 + alignof(Wide));
            sumac_end_frame(0);
        }
        CHECK(in_use(sumac_frame_allocator()) == 0);
    }
    CHECK(sumac::frame_resource_for(1) == sumac::frame_resource());
    CHECK(sumac_is_tracking() || /* which would abort */
          throws<std::invalid_argument>([] { sumac::frame_resource_for(0); }));
}

void failure_throws_bad_alloc() {
    volatile size_t huge = SIZE_MAX / 2 + 2;
    CHECK(throws<std::bad_alloc>([&] { (void)sumac::Allocator<Wide>().allocate(huge); }));
    CHECK(throws<std::bad_alloc>([&] { (void)sumac::frame_resource()->allocate(huge); }));
    CHECK(throws<std::bad_alloc>([&] { (void)sumac::Resource(SUMAC_SLOT_TEMP).allocate(huge); }));
}

struct Enemy {
    SUMAC_CLASS_ALLOCATOR(Enemy, SUMAC_SLOT_HEAP);
    char bytes[501];
};

void *volatile leaked;

} // namespace

/* With the argument "leak" or "delete", it only makes that mistake, for test_programs.py. */
int main(int argc, char **argv) { /* NOLINT(bugprone-exception-escape): that fails the test */
    if (argc > 1 && *argv[1] == 'l') {
        leaked = new Enemy;                              /* CLASS */
        leaked = sumac::Allocator<char>().allocate(602); /* STL */
    } else if (argc > 1) {
        delete new (sumac_frame_alloc(sizeof(Embedded))) Embedded;
    } else {
        classes_free_what_they_allocate<8>();
        classes_free_what_they_allocate<64>();
        a_derived_object_is_freed_with_its_own_size();
        scopes_end_when_an_exception_leaves_them();
        containers_use_the_allocator_that_they_are_given();
        a_resources_frame_memory_lasts_for_its_frames();
        failure_throws_bad_alloc();
    }
}
