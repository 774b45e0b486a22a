/* A Vulkan layer that passes every call on unchanged, and tells memory.h about device memory,
 * buffers and images. It is an implicit layer. `sumac run --gpu` writes a manifest that names the
 * layer's one export, and the loader finds that through XDG_CONFIG_DIRS and
 * VK_ADD_IMPLICIT_LAYER_PATH.
 *
 * Swapchains' images are not counted. Overlays' layers come after this one, so their objects are
 * not counted either. The exception is an overlay in ~/.config/vulkan, with a loader that is too
 * old for VK_ADD_IMPLICIT_LAYER_PATH. */
#include "vulkan/formats.h"
#include "vulkan/memory.h"

#include <pthread.h>
#include <string.h>
#include <vulkan/vk_layer.h>

/* The device's functions that the layer follows. */
/* clang-format off */
#define FOLLOWED(X)                                                                                \
    X(DestroyDevice) X(AllocateMemory) X(FreeMemory) X(CreateBuffer) X(DestroyBuffer)              \
    X(CreateImage) X(DestroyImage) X(BindBufferMemory) X(BindImageMemory) X(BindBufferMemory2)     \
    X(BindImageMemory2) X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT)               \
    X(GetMemoryFdKHR) X(QueuePresentKHR)
/* clang-format on */
#define ASKED(X) X(GetBufferMemoryRequirements) X(GetImageMemoryRequirements)
#define DECLARE_NEXT(name) PFN_vk##name name;

enum { INSTANCE, DEVICE };

/* An instance's or a device's record does not change once it has been made, so only finding a
 * record needs the lock. memory.c has its own lock for a device's `objects`. */
struct instance {
    struct key key;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    /* The instance is Zink's or ANGLE's, which implement OpenGL. Its objects are not followed,
     * because the OpenGL probe counts them already. */
    bool is_opengl;
};

struct device {
    struct key key;
    struct device_objects objects;
    bool is_opengl;
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    FOLLOWED(DECLARE_NEXT)
    ASKED(DECLARE_NEXT)
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *records;
static _Atomic uint32_t devices_made;

/* The key is the loader's dispatch pointer, which is the first word of a handle. An instance shares
 * that pointer with its physical devices, and a device shares it with its queues. */
static struct key key_of(int kind, const void *handle) {
    return (struct key){(uint64_t)kind, *(const uintptr_t *)handle};
}

static void *find(int kind, const void *handle) {
    pthread_mutex_lock(&lock);
    void *record = tree_find(&records, key_of(kind, handle));
    pthread_mutex_unlock(&lock);
    return record;
}

static void *add(int kind, const void *handle, size_t size) {
    pthread_mutex_lock(&lock);
    void *record = tree_obtain(&records, key_of(kind, handle), size);
    pthread_mutex_unlock(&lock);
    return record;
}

static void forget(void *record) {
    pthread_mutex_lock(&lock);
    tree_delete(&records, record);
    pthread_mutex_unlock(&lock);
}

/* Finds the loader's structure in a pNext chain, which leads to the next layer.
 * VkLayerInstanceCreateInfo and VkLayerDeviceCreateInfo start with the same fields, so this serves
 * for both. */
static void *find_link(const void *chain, VkStructureType type) {
    const VkLayerInstanceCreateInfo *link = chain;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO) link = link->pNext;
    return (void *)link;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *callbacks, VkInstance *handle) {
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    PFN_vkGetInstanceProcAddr next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)next(NULL, "vkCreateInstance"))(info, callbacks, handle);
    if (result != VK_SUCCESS) return result;
    struct instance *instance = add(INSTANCE, *handle, sizeof *instance);
    if (!instance) {
        ((PFN_vkDestroyInstance)next(*handle, "vkDestroyInstance"))(*handle, callbacks);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    const char *engine = info->pApplicationInfo ? info->pApplicationInfo->pEngineName : NULL;
    bool is_opengl = engine && (!strcmp(engine, "mesa zink") || !strcmp(engine, "ANGLE"));
    *instance = (struct instance){instance->key, *handle, next, is_opengl};
    return result;
}

static void DestroyInstance(VkInstance handle, const VkAllocationCallbacks *callbacks) {
    if (!handle) return;
    struct instance *instance = find(INSTANCE, handle);
    PFN_vkVoidFunction next = instance->GetInstanceProcAddr(handle, "vkDestroyInstance");
    forget(instance);
    ((PFN_vkDestroyInstance)next)(handle, callbacks);
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *callbacks, VkDevice *handle) {
    const struct instance *instance = find(INSTANCE, physical);
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    PFN_vkGetDeviceProcAddr next = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    PFN_vkVoidFunction create =
        link->u.pLayerInfo->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateDevice)create)(physical, info, callbacks, handle);
    if (result != VK_SUCCESS) return result;
    struct device *device = add(DEVICE, *handle, sizeof *device);
    if (!device) {
        ((PFN_vkDestroyDevice)next(*handle, "vkDestroyDevice"))(*handle, callbacks);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    device->objects.id = devices_made++;
    device->is_opengl = instance->is_opengl;
    device->GetDeviceProcAddr = next;
#define FIND_NEXT(name)                                                                            \
    device->name = (PFN_vk##name)(next(*handle, "vk" #name) ?: next(*handle, "vk" #name "KHR"));
    FOLLOWED(FIND_NEXT)
    ASKED(FIND_NEXT)
    return result;
}

static void DestroyDevice(VkDevice handle, const VkAllocationCallbacks *callbacks) {
    if (!handle) return;
    struct device *device = find(DEVICE, handle);
    PFN_vkDestroyDevice next = device->DestroyDevice;
    memory_note_all_destroyed(&device->objects);
    forget(device);
    next(handle, callbacks);
}

static const void *find_in_chain(const void *chain, VkStructureType type) {
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type) link = link->pNext;
    return link;
}

/* A structure for importing does nothing if its handleType is 0. */
static VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    struct device *device = find(DEVICE, handle);
    const VkImportMemoryHostPointerInfoEXT *pointer =
        find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    const VkImportMemoryFdInfoKHR *descriptor =
        find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    bool imports_file = descriptor && descriptor->handleType;
    struct key file = imports_file ? memory_identify_file(descriptor->fd) : (struct key){0};
    VkResult result = device->AllocateMemory(handle, info, callbacks, memory);
    if (result != VK_SUCCESS) return result;
    if (imports_file || (pointer && pointer->handleType))
        memory_note_imported(&device->objects, (uint64_t)*memory, info->allocationSize,
                             imports_file ? &file : NULL);
    else
        memory_note_allocated(&device->objects, (uint64_t)*memory, info->allocationSize);
    return result;
}

static VkResult GetMemoryFdKHR(VkDevice handle, const VkMemoryGetFdInfoKHR *info, int *descriptor) {
    struct device *device = find(DEVICE, handle);
    VkResult result = device->GetMemoryFdKHR(handle, info, descriptor);
    if (result == VK_SUCCESS)
        memory_note_exported(&device->objects, (uint64_t)info->memory,
                             memory_identify_file(*descriptor));
    return result;
}

static VkResult CreateBuffer(VkDevice handle, const VkBufferCreateInfo *info,
                             const VkAllocationCallbacks *callbacks, VkBuffer *buffer) {
    struct device *device = find(DEVICE, handle);
    VkResult result = device->CreateBuffer(handle, info, callbacks, buffer);
    if (result != VK_SUCCESS || !is_tracking()) return result;
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(handle, *buffer, &needs);
    memory_note_created(&device->objects, VK_OBJECT_TYPE_BUFFER, (uint64_t)*buffer, needs.size,
                        NULL);
    return result;
}

static bool has_own_size(const VkImageCreateInfo *info) {
    return !find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR) &&
           !(info->flags & VK_IMAGE_CREATE_DISJOINT_BIT);
}

static VkResult CreateImage(VkDevice handle, const VkImageCreateInfo *info,
                            const VkAllocationCallbacks *callbacks, VkImage *image) {
    struct device *device = find(DEVICE, handle);
    VkResult result = device->CreateImage(handle, info, callbacks, image);
    if (result != VK_SUCCESS || !is_tracking()) return result;
    VkMemoryRequirements needs = {0};
    if (has_own_size(info)) device->GetImageMemoryRequirements(handle, *image, &needs);
    sumac_gpu_shape shape = {.width = info->extent.width,
                             .height = info->extent.height,
                             .depth = info->extent.depth * info->arrayLayers,
                             .levels = info->mipLevels,
                             .samples = info->samples};
    formats_name(info->format, shape.format, sizeof shape.format);
    memory_note_created(&device->objects, VK_OBJECT_TYPE_IMAGE, (uint64_t)*image, needs.size,
                        &shape);
    return result;
}

#define DEFINE_DESTROY(name, Handle, TYPE)                                                         \
    static void name(VkDevice handle, Handle object, const VkAllocationCallbacks *callbacks) {     \
        struct device *device = find(DEVICE, handle);                                              \
        memory_note_destroyed(&device->objects, TYPE, (uint64_t)object);                           \
        device->name(handle, object, callbacks);                                                   \
    }
DEFINE_DESTROY(FreeMemory, VkDeviceMemory, VK_OBJECT_TYPE_DEVICE_MEMORY)
DEFINE_DESTROY(DestroyBuffer, VkBuffer, VK_OBJECT_TYPE_BUFFER)
DEFINE_DESTROY(DestroyImage, VkImage, VK_OBJECT_TYPE_IMAGE)

#define DEFINE_BINDS(Kind, field, TYPE)                                                            \
    static VkResult Bind##Kind##Memory(VkDevice handle, Vk##Kind object, VkDeviceMemory memory,    \
                                       VkDeviceSize offset) {                                      \
        struct device *device = find(DEVICE, handle);                                              \
        VkResult result = device->Bind##Kind##Memory(handle, object, memory, offset);              \
        if (result == VK_SUCCESS)                                                                  \
            memory_note_bound(&device->objects, TYPE, (uint64_t)object, (uint64_t)memory, offset); \
        return result;                                                                             \
    }                                                                                              \
    static VkResult Bind##Kind##Memory2(VkDevice handle, uint32_t count,                           \
                                        const VkBind##Kind##MemoryInfo *infos) {                   \
        struct device *device = find(DEVICE, handle);                                              \
        VkResult result = device->Bind##Kind##Memory2(handle, count, infos);                       \
        for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++)                               \
            memory_note_bound(&device->objects, TYPE, (uint64_t)infos[i].field,                    \
                              (uint64_t)infos[i].memory, infos[i].memoryOffset);                   \
        return result;                                                                             \
    }
DEFINE_BINDS(Buffer, buffer, VK_OBJECT_TYPE_BUFFER)
DEFINE_BINDS(Image, image, VK_OBJECT_TYPE_IMAGE)

static VkResult SetDebugUtilsObjectNameEXT(VkDevice handle,
                                           const VkDebugUtilsObjectNameInfoEXT *info) {
    struct device *device = find(DEVICE, handle);
    memory_note_label(&device->objects, info->objectType, info->objectHandle, info->pObjectName);
    return device->SetDebugUtilsObjectNameEXT ? device->SetDebugUtilsObjectNameEXT(handle, info)
                                              : VK_SUCCESS;
}

/* VK_EXT_debug_marker gives Vulkan 1.0's object types the same numbers as VkObjectType does. */
static VkResult DebugMarkerSetObjectNameEXT(VkDevice handle,
                                            const VkDebugMarkerObjectNameInfoEXT *info) {
    struct device *device = find(DEVICE, handle);
    memory_note_label(&device->objects, (VkObjectType)info->objectType, info->object,
                      info->pObjectName);
    return device->DebugMarkerSetObjectNameEXT(handle, info);
}

static VkResult QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    VkResult result = ((struct device *)find(DEVICE, queue))->QueuePresentKHR(queue, info);
    sumac_mark_present();
    return result;
}

#define GIVE_OURS(own)                                                                             \
    if (!strcmp(name, "vk" #own) || !strcmp(name, "vk" #own "KHR"))                                \
        return (PFN_vkVoidFunction)(own);

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char *name);

/* Returns this layer's function if it follows `name`, and otherwise `next`, the next layer's. It
 * returns NULL if the next layer lacks the function. */
static PFN_vkVoidFunction choose(const char *name, PFN_vkVoidFunction next, bool is_opengl) {
    if (!next) return NULL;
    GIVE_OURS(GetDeviceProcAddr)
    GIVE_OURS(DestroyDevice)
    if (is_opengl) return next;
    FOLLOWED(GIVE_OURS)
    return next;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char *name) {
    const struct device *device = find(DEVICE, handle);
    return device ? choose(name, device->GetDeviceProcAddr(handle, name), device->is_opengl) : NULL;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char *name) {
    GIVE_OURS(GetInstanceProcAddr)
    GIVE_OURS(CreateInstance)
    GIVE_OURS(DestroyInstance)
    GIVE_OURS(CreateDevice)
    const struct instance *instance = handle ? find(INSTANCE, handle) : NULL;
    return instance ? choose(name, instance->GetInstanceProcAddr(handle, name), instance->is_opengl)
                    : NULL;
}

SUMAC_API VkResult sumac_negotiate_vulkan_layer(VkNegotiateLayerInterface *interface) {
    enum { VERSION = 2 };
    if (interface->loaderLayerInterfaceVersion < VERSION) return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = VERSION;
    interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
    interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    sumac_announce_probe(SUMAC_PROBE_GPU);
    return VK_SUCCESS;
}
