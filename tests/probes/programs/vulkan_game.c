/* A Vulkan program that knows nothing of Sumac. It prints its pid, then plays a level for each line
 * of its input. Each level leaks device memory. The comments are as in gl_objects.c. */
#include "kit/require.h"

#include <unistd.h>
#include <vulkan/vulkan.h>

#define DO(call) MUST((call) == VK_SUCCESS)
#define ALLOCATE(device, size, memory)                                                             \
    DO(vkAllocateMemory(                                                                           \
        device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, size, 0},    \
        NULL, memory))
#define CREATE_BUFFER(bytes, buffer)                                                               \
    DO(vkCreateBuffer(device,                                                                      \
                      &(VkBufferCreateInfo){VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = (bytes), \
                                            .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT},           \
                      NULL, buffer))

static VkInstance instance;
static VkDevice device;

static VkDevice create_device(void) {
    VkPhysicalDevice physical;
    MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical) >= 0);
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    VkDevice made;
    DO(vkCreateDevice(physical, &info, NULL, &made));
    return made;
}

static void label(VkObjectType type, uint64_t handle, const char *name) {
    PFN_vkVoidFunction set = vkGetInstanceProcAddr(instance, "vkSetDebugUtilsObjectNameEXT");
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                                          type, handle, name};
    DO(((PFN_vkSetDebugUtilsObjectNameEXT)set)(device, &info));
}

/* Memory counts with what is bound in it, and itself only for the rest. */
static void fill_pool(void) {
    VkDeviceMemory pool;
    VkBuffer kept, doomed;
    VkImage image;
    ALLOCATE(device, 100000, &pool); /* keeps memory 79520 */
    CREATE_BUFFER(4096, &kept);      /* keeps buffer 4096 vertices */
    CREATE_BUFFER(8192, &doomed);
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R8G8B8A8_UNORM,
                              .extent = {64, 64, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    DO(vkCreateImage(device, &info, NULL, &image)); /* keeps image 16384 */
    DO(vkBindBufferMemory(device, kept, pool, 0));
    DO(vkBindBufferMemory(device, doomed, pool, 4096));
    VkBindImageMemoryInfo bind = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, NULL, image, pool,
                                  16384};
    DO(vkBindImageMemory2(device, 1, &bind));
    label(VK_OBJECT_TYPE_BUFFER, (uint64_t)kept, "vertices");
    vkDestroyBuffer(device, doomed, NULL);
}

static void upload_level(void) {
    VkDeviceMemory staging, scratch;
    VkBuffer buffer;
    ALLOCATE(device, 1 << 20, &staging); /* the leak */
    ALLOCATE(device, 1 << 22, &scratch);
    CREATE_BUFFER(1 << 20, &buffer);
    label(VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, "staging");
    DO(vkBindBufferMemory(device, buffer, staging, 0));
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, scratch, NULL);
}

int main(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application, .enabledExtensionCount = 1,
                                 .ppEnabledExtensionNames =
                                     &(const char *){VK_EXT_DEBUG_UTILS_EXTENSION_NAME}};
    DO(vkCreateInstance(&info, NULL, &instance));
    device = create_device();
    fill_pool();

    VkDevice second = create_device();
    VkDeviceMemory memory;
    ALLOCATE(second, 5000, &memory);
    vkFreeMemory(second, memory, NULL);
    vkDestroyDevice(second, NULL);

    printf("%d\n", getpid());
    for (char line[64]; !fflush(stdout) && fgets(line, sizeof line, stdin); puts("0"))
        upload_level();
    return 0;
}
