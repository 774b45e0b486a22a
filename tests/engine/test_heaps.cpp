// <sumac/heaps.hpp>, and the engine in a game that has heaps of its own.
#include "kit/require.h"

#include <sumac/assets.hpp>
#include <sumac/gc.h>
#include <sumac/heaps.hpp>
#include <sumac/memory.hpp>
#include <sumac/ref.h>

#include <cstring>
#include <thread>
#include <vector>

namespace {

sumac_heap_usage usage_of(const sumac::Heap &heap) {
    sumac_heap_usage usage;
    sumac_heap_get_usage(heap.get(), &usage, sizeof usage);
    return usage;
}

sumac_heap *heap_of_a_new_block() {
    void *block = sumac_malloc(1);
    sumac_heap *heap = sumac_heap_of(block);
    sumac_free(block);
    return heap;
}

uint64_t live_bytes(const char *tag) {
    sumac_tag_stats stats;
    sumac_get_tag_stats(sumac_tag_named(tag), &stats, sizeof stats);
    return stats.live_bytes;
}

void an_owner_destroys_its_heap_once() {
    sumac::TagScope tag("owned");
    {
        sumac::Heap first("first"), second("second");
        MUST(sumac_heap_alloc(first.get(), 1) && sumac_heap_alloc(second.get(), 20));
        sumac::Heap moved(std::move(first));
        MUST(!std::strcmp(sumac_heap_name(moved.get()), "first") && live_bytes("owned") == 21);
        moved = std::move(second);
        sumac::Heap &same = moved;
        moved = std::move(same);
        MUST(!std::strcmp(sumac_heap_name(moved.get()), "second") && live_bytes("owned") == 20);
    }
    MUST(live_bytes("owned") == 0);
}

void scopes_nest_and_end_when_an_exception_leaves_them() {
    sumac::Heap level("level"), room("room");
    sumac::HeapScope in_level(level);
    try {
        sumac::HeapScope in_room(room);
        {
            sumac::HeapScope in_default(nullptr);
            MUST(heap_of_a_new_block() == nullptr);
        }
        MUST(heap_of_a_new_block() == room.get());
        throw 1;
    } catch (int) {
    }
    MUST(heap_of_a_new_block() == level.get());
}

void a_resource_keeps_to_its_heap_and_its_limit() {
    sumac::Heap level("level"), other("other");
    sumac::HeapResource resource(level);
    sumac::HeapScope elsewhere(other);
    for (size_t alignment = 1; alignment <= 1 << 16; alignment *= 2) {
        void *block = resource.allocate(alignment % 3 * 50, alignment);
        MUST(reinterpret_cast<uintptr_t>(block) % alignment == 0);
        MUST(sumac_heap_of(block) == level.get());
        resource.deallocate(block, alignment % 3 * 50, alignment);
    }
    sumac_heap_set_limit(level.get(), 4 << 20);
    std::pmr::vector<char> bytes(1000, 'x', &resource);
    try {
        bytes.resize(8 << 20);
    } catch (const std::bad_alloc &) {
    }
    MUST(bytes.size() == 1000 && sumac_heap_of(bytes.data()) == level.get());
}

void the_heap_slot_follows_the_set_heap() {
    sumac::Heap level("level");
    sumac_allocator *slot = sumac_router_get(SUMAC_SLOT_HEAP);
    sumac_buffer before = sumac_buffer_alloc(slot, 10);
    sumac::HeapScope scope(level);
    sumac_buffer during = sumac_buffer_alloc(slot, 10);
    MUST(sumac_buffer_resize(slot, &before, 100000));
    MUST(sumac_heap_of(before.data) == nullptr && sumac_heap_of(during.data) == level.get());
    sumac_buffer_free(slot, &before);
    sumac_buffer_free(slot, &during);
}

void a_heap_can_fill_any_slot() {
    sumac::Heap level("level"), other("other");
    sumac::HeapScope elsewhere(other);
    for (sumac_heap *heap : {level.get(), static_cast<sumac_heap *>(nullptr)}) {
        sumac_heap_allocator allocator = sumac_make_heap_allocator(heap);
        for (int number = 0; number <= SUMAC_SLOT_DEBUG; number++) {
            auto slot = static_cast<sumac_slot>(number);
            sumac::RouterScope route(slot, &allocator.base);
            std::vector<char, sumac::Allocator<char>> bytes(500, 'x', slot);
            MUST(route && sumac_heap_of(bytes.data()) == heap);
        }
        sumac_buffer buffer = sumac_buffer_alloc(&allocator.base, 10);
        MUST(sumac_buffer_resize(&allocator.base, &buffer, 300000));
        sumac_allocator_stats stats;
        sumac_get_allocator_stats(&allocator.base, &stats, sizeof stats);
        MUST(sumac_heap_of(buffer.data) == heap && stats.in_use >= 300000);
        MUST(!heap || (stats.reserved == usage_of(level).in_spans && stats.peak >= stats.reserved));
        sumac_buffer_free(&allocator.base, &buffer);
    }
}

void use_every_kind_of_scratch() {
    for (sumac_slot slot : {SUMAC_SLOT_TEMP, SUMAC_SLOT_STACK, SUMAC_SLOT_SOLVER, SUMAC_SLOT_DEBUG})
        std::vector<char, sumac::Allocator<char>> bytes(1 << 20, 'x', slot);
    MUST(sumac_frame_alloc(100) && sumac_frame_alloc_for(3, 100));
}

void use_references() {
    sumac_ref object;
    sumac_ref_init(&object, [](sumac_ref *) {});
    sumac_weak *weak = sumac_weak_create(&object);
    sumac_pool pool = sumac_pool_push();
    for (int i = 0; i < 2000; i++) {
        sumac_retain(&object);
        MUST(sumac_autorelease(&object));
    }
    sumac_pool_pop(pool);
    sumac_release(&object);
    sumac_weak_free(weak);
}

void use_the_collector() {
    sumac_gc_class_info info = {};
    info.name = "thing";
    info.size = 8;
    const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
    void *object = sumac_gc_new(type), *fields = nullptr;
    sumac_gc_add_root(object);
    sumac_gc_holder *holder = sumac_gc_add_holder(&fields, type);
    sumac_gc_collect();
    MUST(holder && sumac_gc_is_valid(object));
    sumac_gc_remove_holder(holder);
    sumac_gc_shutdown();
}

/* The game's functions are made first, so that whatever reaches the heap is the engine's doing. */
void use_assets(const sumac::Heap &level) {
    using Text = std::vector<char>;
    int completed = 0;
    std::function<std::unique_ptr<Text>(sumac::AssetLoad &)> read =
        [text = Text(100, 'x')](sumac::AssetLoad &) { return std::make_unique<Text>(text); };
    std::function<void(sumac::AssetView<Text>)> done =
        [&completed, text = Text(100, 'x')](sumac::AssetView<Text> asset) {
            completed += *asset == text;
        };
    sumac::HeapScope scope(level);
    sumac::AssetCache cache(1);
    MUST(cache.add_loader<Text>(".txt", read));
    cache.add_bundle("data", "here");
    auto now = cache.load<Text>("a.txt", "data"), later = cache.load_async("b.txt", "data", done);
    MUST(later.wait() == SUMAC_ASSET_READY);
    sumac_end_frame(0);
    MUST(now && completed == 1 && sumac_current_heap() == level.get());
}

/* It runs first, and on a new thread, so that the engine makes all of its state meanwhile. */
void the_engine_keeps_nothing_in_a_set_heap() {
    sumac::Heap level("level");
    for (auto use : {use_every_kind_of_scratch, use_references, use_the_collector}) {
        sumac::HeapScope scope(level);
        use();
        MUST(usage_of(level).peak_in_spans == 0);
    }
    use_assets(level);
    MUST(usage_of(level).peak_in_spans == 0);
    MUST(sumac_heap_alloc(level.get(), 1) && usage_of(level).peak_in_spans > 0);
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    std::thread(the_engine_keeps_nothing_in_a_set_heap).join();
    an_owner_destroys_its_heap_once();
    scopes_nest_and_end_when_an_exception_leaves_them();
    a_resource_keeps_to_its_heap_and_its_limit();
    the_heap_slot_follows_the_set_heap();
    a_heap_can_fill_any_slot();
}
