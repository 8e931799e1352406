/* The runner's steps that ask a GPU driver what it has. Each replies with lines of tab-separated
 * fields. The few declarations here are the drivers' stable ABI, so the core needs no SDK. */
#include <string.h>

#include "runner.h"

enum { MOST_DEVICES = 64 };

#define FIND(library, name) (*(void **)&name = library_symbol(library, #name))

static void reply_hex(const uint8_t bytes[16]) {
    for (int i = 0; i < 16; i++) reply_text("%02x", bytes[i]);
}

static void reply_name(char name[256]) {
    name[255] = '\0';
    for (char *c = name; *c; c++) {
        if ((unsigned char)*c < ' ') *c = ' ';
    }
    reply_text("\t%s\n", name);
}

/* Data: the names to try, each ended by NUL. Replies "library FILE", or "absent WHY". */
static void *open_driver(const struct request *request, const char *symbol) {
    char why[512] = "";
    for (const char *name = request->data; name < request->data + request->length; name += strlen(name) + 1) {
        void *library = library_open(name, false);
        void *address = library ? library_symbol(library, symbol) : NULL;
        const char *home = address ? library_of(address) : NULL;
        if (home) {
            reply_text("library\t%s\n", home);
            return library;
        }
        const char *error = library_error();
        if (!why[0]) strncat(why, error, sizeof why - 1);
    }
    reply_text("absent\t%s\n", why);
    return NULL;
}

static int32_t driver_error(int code) {
    reply_text("error\t%d\n", code);
    return LRT_OK;
}

/* Then "driver NUMBER", and "error CODE" or a "device MAJOR MINOR UUID NAME" for each card. */
int32_t probe_cuda(const struct request *request) {
    enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    int (*cuInit)(unsigned), (*cuDriverGetVersion)(int *), (*cuDeviceGetCount)(int *), (*cuDeviceGet)(int *, int),
        (*cuDeviceGetName)(char *, int, int), (*cuDeviceGetAttribute)(int *, int, int),
        (*cuDeviceGetUuid)(uint8_t *, int);
    void *library = open_driver(request, "cuInit");
    if (!library) return LRT_OK;
    if (!FIND(library, cuInit) || !FIND(library, cuDriverGetVersion) || !FIND(library, cuDeviceGetCount) ||
        !FIND(library, cuDeviceGet) || !FIND(library, cuDeviceGetName) || !FIND(library, cuDeviceGetAttribute)) {
        return refuse("it lacks functions of the driver API");
    }
    FIND(library, cuDeviceGetUuid);
    int version = 0, count = 0, code = cuInit(0);
    if (cuDriverGetVersion(&version) == 0) reply_text("driver\t%d\n", version);
    if (code || (code = cuDeviceGetCount(&count))) return driver_error(code);
    for (int i = 0; i < count && i < MOST_DEVICES; i++) {
        int device, major, minor;
        char name[256] = "";
        uint8_t uuid[16] = {0};
        if ((code = cuDeviceGet(&device, i)) || (code = cuDeviceGetName(name, sizeof name, device)) ||
            (code = cuDeviceGetAttribute(&major, CAPABILITY_MAJOR, device)) ||
            (code = cuDeviceGetAttribute(&minor, CAPABILITY_MINOR, device))) {
            return driver_error(code);
        }
        if (cuDeviceGetUuid) cuDeviceGetUuid(uuid, device);
        reply_text("device\t%d\t%d\t", major, minor);
        reply_hex(uuid);
        reply_name(name);
    }
    return LRT_OK;
}

enum { VULKAN_1_1 = 1 << 22 | 1 << 12, VULKAN_1_2 = 1 << 22 | 2 << 12 };

/* Each of Vulkan's structures starts with its type's number and a link to another. */
struct link {
    int32_t type;
    void *next;
};
struct application_info {
    struct link link;
    const char *name;
    uint32_t version;
    const char *engine;
    uint32_t engine_version, api_version;
};
struct instance_info {
    struct link link;
    uint32_t flags;
    const struct application_info *application;
    uint64_t no_layers_or_extensions[4];
};
struct device_properties {
    struct link link;
    struct {
        uint32_t api_version, driver_version, vendor, device, kind;
        char name[256];
        uint8_t compiler_uuid[16];
        uint64_t room_for_limits[128];
    } basic;
};
struct device_identity {
    struct link link;
    uint8_t uuid[16], rest[32];
};
struct driver_identity {
    struct link link;
    uint32_t id;
    char rest[516];
};

/* Then "error CODE", or a "device API VENDOR KIND DRIVER-ID DRIVER-VERSION UUID NAME" for each device. */
int32_t probe_vulkan(const struct request *request) {
    enum { INSTANCE_INFO = 1, PROPERTIES_2 = 1000059001, ID_PROPERTIES = 1000071004 };
    enum { DRIVER_PROPERTIES = 1000196000, INCOMPATIBLE = -9 };
    int32_t (*vkCreateInstance)(const struct instance_info *, const void *, void **);
    int32_t (*vkEnumeratePhysicalDevices)(void *, uint32_t *, void **);
    void (*vkGetPhysicalDeviceProperties)(void *, void *), (*vkGetPhysicalDeviceProperties2)(void *, void *);
    void *library = open_driver(request, "vkCreateInstance");
    if (!library) return LRT_OK;
    if (!FIND(library, vkCreateInstance) || !FIND(library, vkEnumeratePhysicalDevices) ||
        !FIND(library, vkGetPhysicalDeviceProperties) || !FIND(library, vkGetPhysicalDeviceProperties2)) {
        return driver_error(INCOMPATIBLE);
    }
    struct application_info application = {.api_version = VULKAN_1_2};
    void *instance, *devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    int32_t code = vkCreateInstance(&(struct instance_info){{INSTANCE_INFO, NULL}, 0, &application, {0}}, NULL, &instance);
    if (code < 0 || (code = vkEnumeratePhysicalDevices(instance, &count, devices)) < 0) return driver_error(code);
    for (uint32_t i = 0; i < count; i++) {
        struct driver_identity driver = {.link = {DRIVER_PROPERTIES, NULL}};
        struct device_identity identity = {.link = {ID_PROPERTIES, NULL}};
        struct device_properties found = {.link = {PROPERTIES_2, &identity}};
        vkGetPhysicalDeviceProperties(devices[i], &found.basic);
        if (found.basic.api_version >= VULKAN_1_2) identity.link.next = &driver;
        if (found.basic.api_version >= VULKAN_1_1) vkGetPhysicalDeviceProperties2(devices[i], &found);
        reply_text("device\t%u\t%u\t%u\t%u\t%u-", found.basic.api_version, found.basic.vendor, found.basic.kind,
                   driver.id, found.basic.driver_version);
        reply_hex(found.basic.compiler_uuid);
        reply_text("\t");
        reply_hex(identity.uuid);
        reply_name(found.basic.name);
    }
    return LRT_OK;
}
