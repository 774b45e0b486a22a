/* Allocates, imports, binds and destroys at random. After every step, each object must count what a
 * naive model says: it asks of every unit of memory which resource was bound there first. The
 * arguments are seeds. */
#include "kit/random.h"
#include "kit/require.h"

#include <stdbool.h>
#include <string.h>
#include <sumac/track.h>
#include <vulkan/vulkan.h>

#define DO(call) MUST((call) == VK_SUCCESS)
#define FOUND(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))

enum { STEPS = 600, MEMORIES = 5, BUFFERS = 40, UNIT = 1 << 16, MOST_UNITS = 48 };

static VkDevice device;
static bool is_tracking;
static unsigned step;

static struct memory {
    VkDeviceMemory handle;
    unsigned units, type, step;
    unsigned payload; /* the step that allocated it, or 0 if it is the game's own block */
    void *block;
    bool is_tracked, is_owner;
} memories[MEMORIES];

static struct buffer {
    VkBuffer handle;
    struct memory *memory;
    unsigned first, units, step;
    bool is_tracked, takes_bytes;
} buffers[BUFFERS];

static void open_device(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstance instance;
    DO(vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                .pApplicationInfo = &application},
                        NULL, &instance));
    VkPhysicalDevice physical;
    MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical) >= 0);
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    const char *extensions[] = {"VK_EXT_external_memory_host", "VK_KHR_external_memory_fd"};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue, .enabledExtensionCount = 2,
                               .ppEnabledExtensionNames = extensions};
    DO(vkCreateDevice(physical, &info, NULL, &device));
}

static VkBuffer make_buffer(unsigned units) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = (VkDeviceSize)units * UNIT,
                               .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    VkBuffer buffer;
    DO(vkCreateBuffer(device, &info, NULL, &buffer));
    return buffer;
}

static unsigned type_for_buffers(void) {
    VkMemoryRequirements needs;
    VkBuffer buffer = make_buffer(1);
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkDestroyBuffer(device, buffer, NULL);
    return 31 - (unsigned)__builtin_clz(needs.memoryTypeBits & 3);
}

static void allocate(struct memory *memory, uint64_t *random) {
    const VkExternalMemoryHandleTypeFlagBits as_file = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    const VkExternalMemoryHandleTypeFlagBits as_block =
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                         as_file};
    VkImportMemoryFdInfoKHR file = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL, as_file, -1};
    VkImportMemoryHostPointerInfoEXT block = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                              NULL, as_block, NULL};
    const struct memory *source = &memories[random_below(random, MEMORIES)];
    *memory = (struct memory){.units = 1 + random_below(random, MOST_UNITS),
                              .type = type_for_buffers(),
                              .step = step,
                              .is_tracked = is_tracking};
    const void *chain = &export;
    unsigned way = random_below(random, 5);
    if (way == 0) {
        block.pHostPointer = memory->block = aligned_alloc(UNIT, (size_t)memory->units * UNIT);
        VkMemoryHostPointerPropertiesEXT offered = {
            .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
        DO(FOUND(vkGetMemoryHostPointerPropertiesEXT)(device, as_block, memory->block, &offered));
        memory->type = (unsigned)__builtin_ctz(offered.memoryTypeBits);
        chain = &block;
    } else if (way <= 2 && source->handle && source->payload == source->step) {
        VkMemoryGetFdInfoKHR wanted = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL,
                                       source->handle, as_file};
        DO(FOUND(vkGetMemoryFdKHR)(device, &wanted, &file.fd));
        memory->units = source->units;
        memory->payload = source->payload;
        chain = &file;
    } else {
        memory->payload = step;
        memory->is_owner = true;
    }
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain,
                                 (VkDeviceSize)memory->units * UNIT, memory->type};
    DO(vkAllocateMemory(device, &info, NULL, &memory->handle));
}

static bool shares_payload(const struct memory *one, const struct memory *other) {
    return other->handle && one->payload && one->payload == other->payload;
}

static void free_memory(struct memory *memory) {
    vkFreeMemory(device, memory->handle, NULL);
    free(memory->block);
    memory->handle = VK_NULL_HANDLE;
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++)
        if (buffer->memory == memory) buffer->memory = NULL;
    struct memory *heir = NULL;
    for (struct memory *other = memories; other < memories + MEMORIES; other++)
        if (shares_payload(memory, other) && (!heir || other->step < heir->step)) heir = other;
    if (heir && memory->is_owner) heir->is_owner = true;
}

static void place_buffer(struct buffer *buffer, struct memory *memory, uint64_t *random) {
    unsigned first = random_below(random, 4) ? random_below(random, memory->units) : 0;
    unsigned units = 1 + random_below(random, 1 + random_below(random, memory->units - first));
    bool fills = memory->is_tracked && !first && 2 * units > memory->units;
    *buffer = (struct buffer){make_buffer(units),
                              memory,
                              first,
                              units,
                              step,
                              is_tracking,
                              is_tracking && memory->is_owner && !fills};
    DO(vkBindBufferMemory(device, buffer->handle, memory->handle, (VkDeviceSize)first * UNIT));
}

static void destroy_buffer(struct buffer *buffer) {
    vkDestroyBuffer(device, buffer->handle, NULL);
    *buffer = (struct buffer){0};
}

static const struct buffer *first_bound_at(const struct memory *memory, unsigned unit) {
    const struct buffer *found = NULL;
    for (const struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++)
        if (buffer->memory == memory && buffer->takes_bytes &&
            unit - buffer->first < buffer->units && (!found || buffer->step < found->step))
            found = buffer;
    return found;
}

static uint64_t bytes_of(const struct memory *memory, const struct buffer *buffer) {
    uint64_t bytes = 0;
    for (unsigned unit = 0; memory && memory->is_owner && unit < memory->units; unit++)
        if (first_bound_at(memory, unit) == buffer) bytes += UNIT;
    return bytes;
}

static bool check_block(const struct sumac_block *block, void *count) {
    if (!(block->flags & SUMAC_BLOCK_GPU)) return true;
    uint64_t wanted = UINT64_MAX;
    for (const struct memory *memory = memories; memory < memories + MEMORIES; memory++)
        if ((uint64_t)memory->handle == block->handle && memory->is_tracked)
            wanted = bytes_of(memory, NULL);
    for (const struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++)
        if ((uint64_t)buffer->handle == block->handle && buffer->is_tracked)
            wanted = bytes_of(buffer->memory, buffer);
    REQUIRE(block->size == wanted, "step %u: a %s has %llu bytes, and not %lld", step,
            block->family, (unsigned long long)block->size, (long long)wanted);
    ++*(int *)count;
    return true;
}

static void check(void) {
    int count = 0;
    MUST(sumac_visit_live_allocs(check_block, &count));
    for (size_t i = 0; i < MEMORIES; i++) count -= memories[i].handle && memories[i].is_tracked;
    for (size_t i = 0; i < BUFFERS; i++) count -= buffers[i].is_tracked;
    REQUIRE(!count, "step %u: %d objects too many", step, count);
}

static void take_step(uint64_t *random) {
    struct memory *memory = &memories[random_below(random, MEMORIES)];
    struct buffer *buffer = &buffers[random_below(random, BUFFERS)];
    unsigned luck = random_below(random, 100);
    if (luck < 3) {
        is_tracking = random_below(random, 5);
        MUST(sumac_set_tracking(is_tracking ? 1 + random_below(random, 3) : SUMAC_TRACK_OFF));
    } else if (!memory->handle) {
        allocate(memory, random);
    } else if (luck < 9) {
        free_memory(memory);
    } else if (!buffer->handle) {
        place_buffer(buffer, memory, random);
    } else if (luck < 60) {
        destroy_buffer(buffer);
    }
}

int main(int argc, char **argv) {
    open_device();
    for (int i = 1; i < argc; i++) {
        uint64_t random = strtoull(argv[i], NULL, 10);
        for (step = 1; step <= STEPS; step++) {
            take_step(&random);
            if (is_tracking) check();
        }
        for (size_t each = 0; each < BUFFERS; each++) destroy_buffer(&buffers[each]);
        for (size_t each = 0; each < MEMORIES; each++)
            if (memories[each].handle) free_memory(&memories[each]);
    }
    return 0;
}
