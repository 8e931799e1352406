// The declarations are those of AMD's hip_runtime_api.h, in ROCm 6 and 7. The runtime itself applies
// HIP_VISIBLE_DEVICES and HSA_OVERRIDE_GFX_VERSION, here as in the module.
#include <cstring>

#include "../cards.hpp"

namespace hip {
namespace {

using namespace choice;

// hipDeviceProp_tR0600
struct alignas(8) Properties {
    char name[256];
    char before_integrated[140];
    int integrated;
    char before_target[760];
    // Such as gfx942:sramecc+:xnack-
    char target[256];
    char rest[56];
};

// Each returns an error code, or 0.
struct Runtime {
    int (*get_version)(int *version);
    int (*get_count)(int *count);
    int (*get_properties)(Properties *properties, int device);
    int (*get_address)(char *address, int capacity, int device);
};

Runtime find_functions(const Listing &listing) {
    Runtime runtime = {};
    const bool has_all = listing.find("hipRuntimeGetVersion", runtime.get_version) &&
                         listing.find("hipGetDeviceCount", runtime.get_count) &&
                         listing.find("hipGetDevicePropertiesR0600", runtime.get_properties) &&
                         listing.find("hipDeviceGetPCIBusId", runtime.get_address);
    if (!has_all) throw Error("it lacks functions of HIP's runtime");
    return runtime;
}

// HIP's own is a serial number. Mesa's and AMD's Vulkan drivers make theirs of the four numbers of the
// card's address, such as 0000:03:00.0 (ROCm/hipamd issue 50).
std::string vulkans_uuid(const char *address) {
    uint32_t numbers[4] = {};
    for (uint32_t &number : numbers) {
        char *end = nullptr;
        number = strtoul(address, &end, 16);
        address = *end ? end + 1 : end;
    }
    uint8_t uuid[16];
    memcpy(uuid, numbers, sizeof uuid);
    return hex_of(uuid);
}

int add_device(Listing &listing, const Runtime &runtime, int index) {
    Properties properties = {};
    char address[32] = "";
    int version = 0;
    if (const int code = runtime.get_properties(&properties, index)) return code;
    if (const int code = runtime.get_address(address, sizeof address - 1, index)) return code;
    if (const int code = runtime.get_version(&version)) return code;
    properties.name[sizeof properties.name - 1] = '\0';
    const std::string target(properties.target, strnlen(properties.target, sizeof properties.target));
    const std::string uuid = vulkans_uuid(address);
    // The partitions of a card may share its address.
    Card *card = listing.twin(uuid);
    if (!card || card->indices.count("hip")) card = &listing.add_card("amd", properties.name, uuid);
    card->gfx_target = target.substr(0, target.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-"));
    card->kind = properties.integrated ? "integrated" : "discrete";
    card->indices["hip"] = index;
    card->drivers["hip"] = std::to_string(version);
    return 0;
}

void list(Listing &listing) {
    if (!listing.open_driver("hipGetDeviceCount")) return;
    const Runtime runtime = find_functions(listing);
    int count = 0;
    int code = runtime.get_count(&count);
    const std::vector<Card> before = listing.host.gpus;
    for (int index = 0; !code && index < count; index++) code = add_device(listing, runtime, index);
    if (!code) return;
    listing.host.gpus = before;
    listing.fail(code);
}

const Lister LISTER("hip", list);

}  // namespace
}  // namespace hip
