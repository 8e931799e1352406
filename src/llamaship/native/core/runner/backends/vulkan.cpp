#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "../cards.hpp"

namespace vulkan {
namespace {

using namespace choice;

const uint32_t MOST_DEVICES = 64;

struct Device {
    VkPhysicalDeviceProperties2 basic = {};
    VkPhysicalDeviceIDProperties identity = {};
    VkPhysicalDeviceDriverProperties driver = {};

    bool is_new_enough() const { return basic.properties.apiVersion >= VK_API_VERSION_1_2; }

    // Of two drivers for one card, ggml prefers the one with the lower number here.
    int preference() const {
        if (!is_new_enough()) return 3;
        const std::array first = {VK_DRIVER_ID_MESA_RADV, VK_DRIVER_ID_NVIDIA_PROPRIETARY,
                                  VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA};
        if (contains(first, driver.driverID)) return 0;
        return driver.driverID == VK_DRIVER_ID_MESA_DOZEN ? 2 : 1;
    }

    const char *kind() const {
        switch (basic.properties.deviceType) {
            case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
                return "integrated";
            case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
                return "discrete";
            case VK_PHYSICAL_DEVICE_TYPE_CPU:
                return "software";
            default:
                return "other";
        }
    }
};

// An error is negative.
VkResult ask_driver(const Listing &listing, std::vector<Device> &devices) {
    PFN_vkCreateInstance create = nullptr;
    PFN_vkEnumeratePhysicalDevices enumerate = nullptr;
    PFN_vkGetPhysicalDeviceProperties get_basics = nullptr;
    PFN_vkGetPhysicalDeviceProperties2 get_all = nullptr;
    const bool has_all = listing.find("vkCreateInstance", create) &&
                         listing.find("vkEnumeratePhysicalDevices", enumerate) &&
                         listing.find("vkGetPhysicalDeviceProperties", get_basics) &&
                         listing.find("vkGetPhysicalDeviceProperties2", get_all);
    if (!has_all) return VK_ERROR_INCOMPATIBLE_DRIVER;

    VkApplicationInfo application = {};
    application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
    application.apiVersion = VK_API_VERSION_1_2;
    VkInstanceCreateInfo info = {};
    info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    info.pApplicationInfo = &application;
    VkInstance instance = nullptr;
    if (const VkResult code = create(&info, nullptr, &instance); code < 0) return code;
    VkPhysicalDevice handles[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    if (const VkResult code = enumerate(instance, &count, handles); code < 0) return code;

    devices.resize(count);
    for (uint32_t i = 0; i < count; i++) {
        Device &device = devices[i];
        get_basics(handles[i], &device.basic.properties);
        device.basic.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
        device.identity.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES;
        device.driver.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES;
        device.basic.pNext = &device.identity;
        if (device.is_new_enough()) device.identity.pNext = &device.driver;
        if (device.basic.properties.apiVersion >= VK_API_VERSION_1_1) get_all(handles[i], &device.basic);
        device.basic.properties.deviceName[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE - 1] = '\0';
    }
    return VK_SUCCESS;
}

void add_device(Listing &listing, const Device &device, int index, bool is_named) {
    const VkPhysicalDeviceProperties &properties = device.basic.properties;
    std::string vendor = value_in(listing.rules.vendors, "0x" + hexadecimal(properties.vendorID));
    if (vendor.empty()) vendor = "other";
    const std::string uuid = hex_of(device.identity.deviceUUID);
    Card *card = listing.twin(uuid);
    // Of two drivers that list one card, the better came first.
    if (card && card->vulkan == true) return;
    if (!card && !is_named && contains(listing.hiding_vendors, vendor)) return;
    if (!card) card = &listing.add_card(vendor, properties.deviceName, uuid);
    card->vulkan = device.is_new_enough();
    card->indices["vulkan"] = index;
    card->drivers["vulkan"] = std::to_string(properties.driverVersion) + "-" + hex_of(properties.pipelineCacheUUID);
    card->kind = device.kind();
    card->is_named = is_named;
}

void add_named(Listing &listing, const std::vector<Device> &devices, const std::string &setting) {
    listing.host.gpu_signs.clear();
    std::vector<long> indices;
    for (const long index : numbers_in(setting, MOST_DEVICES)) add_once(indices, index);
    for (const long index : indices) {
        if (static_cast<size_t>(index) < devices.size()) {
            add_device(listing, devices[index], static_cast<int>(index), true);
        } else {
            const std::string &variable = listing.backend.visible_devices;
            listing.note(variable + " names device " + std::to_string(index) + ", which does not exist");
        }
    }
}

void list(Listing &listing) {
    std::vector<Device> devices;
    if (listing.open_driver("vkCreateInstance")) {
        if (const VkResult code = ask_driver(listing, devices)) listing.fail(code);
    }
    if (const auto setting = find_variable(listing.backend.visible_devices))
        return add_named(listing, devices, *setting);
    std::multimap<int, int> by_preference;
    for (const Device &device : devices) by_preference.emplace(device.preference(), by_preference.size());
    for (const auto &[preference, index] : by_preference) add_device(listing, devices[index], index, false);
}

const Lister LISTER("vulkan", list);

}  // namespace
}  // namespace vulkan
