#include "../cards.hpp"
#include "choice/system.hpp"

namespace vulkan {

using namespace choice;

enum : uint32_t { VERSION_1_1 = 1 << 22 | 1 << 12, VERSION_1_2 = 1 << 22 | 2 << 12, MOST_DEVICES = 64 };
enum { INSTANCE_INFO = 1, PROPERTIES_2 = 1000059001, ID_PROPERTIES = 1000071004, DRIVER_PROPERTIES = 1000196000, INCOMPATIBLE = -9 };

// Each of Vulkan's structures starts with its type's number and a link to another.
struct Link {
    int32_t type;
    void *next;
};

struct ApplicationInfo {
    Link link;
    const char *name;
    uint32_t version;
    const char *engine;
    uint32_t engine_version, api_version;
};

struct InstanceInfo {
    Link link;
    uint32_t flags;
    const ApplicationInfo *application;
    uint64_t no_layers_or_extensions[4];
};

struct Device {
    struct {
        Link link;
        uint32_t api_version, driver_version, vendor, device, kind;
        char name[256];
        uint8_t compiler_uuid[16];
        uint64_t room_for_limits[128];
    } basic;
    struct {
        Link link;
        uint8_t uuid[16], rest[32];
    } identity;
    struct {
        Link link;
        uint32_t id;
        char rest[516];
    } driver;

    // As ggml prefers them, by VkDriverId: RADV, NVIDIA's and Mesa's for Intel first, Dozen last.
    std::pair<bool, int> place() const {
        return {basic.api_version < VERSION_1_2, driver.id == 3 || driver.id == 4 || driver.id == 6 ? 0 : driver.id == 23 ? 2 : 1};
    }
};

// Returns an error code, which is negative.
static int32_t ask_driver(const Listing &listing, std::vector<Device> &devices) {
    int32_t (*create)(const InstanceInfo *, const void *, void **), (*enumerate)(void *, uint32_t *, void **);
    void (*get_basics)(void *, void *), (*get_all)(void *, void *);
    if (!listing.find("vkCreateInstance", create) || !listing.find("vkEnumeratePhysicalDevices", enumerate) ||
        !listing.find("vkGetPhysicalDeviceProperties", get_basics) || !listing.find("vkGetPhysicalDeviceProperties2", get_all)) {
        return INCOMPATIBLE;
    }
    ApplicationInfo application = {};
    application.api_version = VERSION_1_2;
    InstanceInfo info = {{INSTANCE_INFO, nullptr}, 0, &application, {}};
    void *instance, *handles[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    int32_t code = create(&info, nullptr, &instance);
    if (code < 0 || (code = enumerate(instance, &count, handles)) < 0) return code;
    devices.resize(count);
    for (uint32_t i = 0; i < count; i++) {
        Device &device = devices[i];
        get_basics(handles[i], &device.basic.api_version);
        device.basic.link = {PROPERTIES_2, &device.identity};
        device.identity.link = {ID_PROPERTIES, device.basic.api_version >= VERSION_1_2 ? &device.driver : nullptr};
        device.driver.link = {DRIVER_PROPERTIES, nullptr};
        if (device.basic.api_version >= VERSION_1_1) get_all(handles[i], &device.basic);
        device.basic.name[255] = '\0';
    }
    return 0;
}

static void add(Listing &listing, const Device &device, size_t index, bool named) {
    char code[16];
    snprintf(code, sizeof code, "0x%x", device.basic.vendor);
    const Text vendor = listing.rules["pci_vendors"].value(code, "other"), uuid = hex_of(device.identity.uuid);
    Json *card = listing.twin(uuid);
    // Of two drivers that list one card, the better came first.
    if (card && truthy(field(*card, "vulkan"))) return;
    // A card that the user hides from CUDA is hidden here too.
    if (!card && !named && vendor == "nvidia" && find_variable("CUDA_VISIBLE_DEVICES")) return;
    const uint32_t kind = device.basic.kind;
    (card ? *card : listing.add_card(vendor, device.basic.name, uuid))
        .update({{"vulkan", device.basic.api_version >= VERSION_1_2},
                 {"vulkan_index", index},
                 {"vulkan_driver", std::to_string(device.basic.driver_version) + "-" + hex_of(device.basic.compiler_uuid)},
                 {"kind", kind == 1 ? "integrated" : kind == 2 ? "discrete" : kind == 4 ? "software" : "other"},
                 {"named", named}});
}

static const Lister lister("vulkan", [](Listing &listing) {
    const Text setting = listing.rules.backend("vulkan").at("visible_devices");
    const std::optional<Text> named = find_variable(setting);
    std::vector<Device> devices;
    if (listing.open_driver("vkCreateInstance")) {
        if (int32_t code = ask_driver(listing, devices)) listing.fail(code);
    }
    std::vector<long> order;
    if (named) {
        order = numbers_in(*named, MOST_DEVICES);
        listing.host["gpu_signs"] = Json::array();
    } else {
        for (size_t index = 0; index < devices.size(); index++) order.push_back(index);
        std::stable_sort(order.begin(), order.end(), [&](long a, long b) { return devices[a].place() < devices[b].place(); });
    }
    for (auto at = order.begin(); at != order.end(); ++at) {
        if (std::find(order.begin(), at, *at) != at) continue;
        if (static_cast<size_t>(*at) < devices.size()) {
            add(listing, devices[*at], *at, named.has_value());
        } else {
            listing.note(setting + " names device " + std::to_string(*at) + ", which does not exist");
        }
    }
});

}  // namespace vulkan
