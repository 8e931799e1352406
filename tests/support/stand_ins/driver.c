/* A stand-in for NVIDIA's driver, for the Vulkan loader with -DVULKAN, or for HIP's runtime with -DHIP.
 * It lists cards, and no more.
 *   STAND_IN_HIP                     cards, as "gfx1100:Name@BUS,...". One named Graphics is integrated.
 *   STAND_IN_CUDA, STAND_IN_VULKAN   cards, as "8.6:Name,..." and "KIND:VENDOR:Name,..."; or a fault
 *                                    With a card named leaving, each runner crashes as it ends.
 *   STAND_IN_DRIVER                  the driver's version number
 *   STAND_IN_LOG                     a file that gets a line whenever this library is opened */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *cards[8];
static int count;

__attribute__((constructor)) static void note(void) {
    FILE *log = getenv("STAND_IN_LOG") ? fopen(getenv("STAND_IN_LOG"), "a") : NULL;
    if (!log) return;
    fprintf(log, "%d\n", getpid());
    fclose(log);
}

static int start(const char *variable, int no_device) {
    static char text[4096];
    snprintf(text, sizeof text, "%s", getenv(variable) ? getenv(variable) : "");
    if (strcmp(text, "crash") == 0) raise(SIGSEGV);
    while (strcmp(text, "hang") == 0) pause();
    if (strncmp(text, "error ", 6) == 0) return atoi(text + 6);
    /* As in llama.cpp issue 10528. */
    if (strstr(text, "leaving") && getenv("GGML_NO_BACKTRACE")) atexit(abort);
    count = 0;
    for (char *card = strtok(text, ","); card; card = strtok(NULL, ",")) cards[count++] = card;
    return count ? 0 : no_device;
}

static int version(void) { return getenv("STAND_IN_DRIVER") ? atoi(getenv("STAND_IN_DRIVER")) : 13000; }

/* For the stand-in module. */
const char *stand_in_card(int index) { return index < count ? strrchr(cards[index], ':') + 1 : NULL; }

/* Names that are equal up to a bracket are one card. */
static void identify(int index, unsigned char uuid[16]) {
    memset(uuid, 0, 16);
    /* Mesa's ac_compute_device_uuid: the PCI domain, bus, device and function, in 32 bits each. */
    if (strchr(cards[index], '@')) return (void)(uuid[4] = atoi(strchr(cards[index], '@') + 1));
    for (const char *c = stand_in_card(index); *c && *c != '('; c++) uuid[strcspn(c, "(") % 16] += (unsigned char)*c;
}

#if defined(HIP)
#if __has_include(<hip/hip_runtime_api.h>)
#include <hip/hip_runtime_api.h>
#else
/* What offsetof and sizeof give for that header. `nox -s gpus` has the header itself. */
typedef enum { hipSuccess, hipErrorNoDevice = 100 } hipError_t;
typedef union {
    char name[256], whole[1472];
    struct { char at_396[396]; int integrated; };
    struct { char at_1160[1160], gcnArchName[256]; };
} hipDeviceProp_t;
#define hipGetDeviceProperties hipGetDevicePropertiesR0600
#endif

/* As in AMD's "GPU isolation techniques": the list ends at the first index that is no card's. */
int stand_in_start(void) {
    const int code = start("STAND_IN_HIP", hipErrorNoDevice);
    const char *visible = getenv("HIP_VISIBLE_DEVICES");
    if (code || !visible) return code;
    char *all[8];
    const int known = count;
    memcpy(all, cards, sizeof all);
    for (count = 0; *visible >= '0' && *visible < '0' + known; visible += 1 + (visible[1] == ',')) cards[count++] = all[*visible - '0'];
    return count ? hipSuccess : hipErrorNoDevice;
}
hipError_t hipRuntimeGetVersion(int *out) { return *out = version(), hipSuccess; }
hipError_t hipGetDeviceCount(int *out) {
    const int code = stand_in_start();
    return *out = count, code;
}
hipError_t hipDeviceGetPCIBusId(char *out, int size, int index) {
    return snprintf(out, size, "0000:%02x:00.0", atoi(strchr(cards[index], '@') + 1)), hipSuccess;
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t *out, int index) {
    const char *name = stand_in_card(index), *other = getenv("HSA_OVERRIDE_GFX_VERSION");
    memset(out, 0x55, sizeof *out);
    strcpy(out->name, name);
    out->integrated = strstr(name, "Graphics") != NULL;
    sprintf(out->gcnArchName, "%.*s", (int)(name - 1 - cards[index]), cards[index]);
    int major, minor, step;
    if (other && sscanf(other, "%d.%d.%d", &major, &minor, &step) == 3) sprintf(out->gcnArchName, "gfx%d%x%x", major, minor, step);
    return hipSuccess;
}
#elif !defined(VULKAN)
int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? 100 : start("STAND_IN_CUDA", 100);
}
int cuDriverGetVersion(int *out) { return *out = version(), 0; }
int cuDeviceGetCount(int *out) { return *out = count, 0; }
int cuDeviceGet(int *out, int index) { return *out = index, 0; }
int cuDeviceGetName(char *out, int size, int index) { return snprintf(out, size, "%s", stand_in_card(index)), 0; }
int cuDeviceGetUuid(unsigned char *out, int index) { return identify(index, out), 0; }
int cuDeviceGetAttribute(int *out, int which, int index) {
    *out = atoi(which == 75 ? cards[index] : strchr(cards[index], '.') + 1);
    return which == 75 || which == 76 ? 0 : 1;
}
int stand_in_start(void) { return cuInit(0); }
#else
#include <vulkan/vulkan_core.h>

int stand_in_start(void) { return start("STAND_IN_VULKAN", VK_ERROR_INCOMPATIBLE_DRIVER); }

VkResult vkCreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *with, VkInstance *out) {
    if (info->pApplicationInfo->apiVersion != VK_API_VERSION_1_2 || info->enabledExtensionCount) abort();
    return stand_in_start();
}
VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *found, VkPhysicalDevice *out) {
    for (long i = 0; i < count; i++) out[i] = (VkPhysicalDevice)i;
    return *found = count, VK_SUCCESS;
}
void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out) {
    const char *name = stand_in_card((long)device);
    *out = (VkPhysicalDeviceProperties){.apiVersion = strstr(name, "old") ? VK_API_VERSION_1_1 : VK_API_VERSION_1_3,
                                        .driverVersion = version()};
    sscanf(cards[(long)device], "%u:%x", &out->deviceType, &out->vendorID);
    strcpy(out->deviceName, name);
}
void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out) {
    VkPhysicalDeviceIDProperties *id = out->pNext;
    if (id->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) abort();
    vkGetPhysicalDeviceProperties(device, &out->properties);
    identify((long)device, id->deviceUUID);
    VkPhysicalDeviceDriverProperties *driver = id->pNext;
    if (driver && driver->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES) abort();
    if (driver) driver->driverID = strstr(out->properties.deviceName, "(RADV)") ? VK_DRIVER_ID_MESA_RADV : 0;
}
#endif
