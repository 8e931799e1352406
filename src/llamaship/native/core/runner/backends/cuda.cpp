// The declarations are those of NVIDIA's "CUDA Driver API", whose header may not be passed on.
#include "../cards.hpp"

namespace cuda {
namespace {

using namespace choice;

const int CAPABILITY_MAJOR = 75;
const int CAPABILITY_MINOR = 76;

// Each returns an error code, or 0.
struct Driver {
    int (*start)(unsigned flags);
    int (*get_version)(int *version);
    int (*get_count)(int *count);
    int (*get_device)(int *device, int index);
    int (*get_name)(char *name, int capacity, int device);
    int (*get_attribute)(int *value, int attribute, int device);
    // Old drivers lack it.
    int (*get_uuid)(uint8_t *uuid, int device);
};

Driver find_functions(const Listing &listing) {
    Driver driver = {};
    const bool has_all =
        listing.find("cuInit", driver.start) && listing.find("cuDriverGetVersion", driver.get_version) &&
        listing.find("cuDeviceGetCount", driver.get_count) && listing.find("cuDeviceGet", driver.get_device) &&
        listing.find("cuDeviceGetName", driver.get_name) && listing.find("cuDeviceGetAttribute", driver.get_attribute);
    if (!has_all) throw Error("it lacks functions of the driver API");
    listing.find("cuDeviceGetUuid", driver.get_uuid);
    return driver;
}

int add_device(Listing &listing, const Driver &driver, int index) {
    int device = 0;
    int major = 0;
    int minor = 0;
    char name[257] = "";
    uint8_t uuid[16] = {};
    if (const int code = driver.get_device(&device, index)) return code;
    if (const int code = driver.get_name(name, sizeof name - 1, device)) return code;
    if (const int code = driver.get_attribute(&major, CAPABILITY_MAJOR, device)) return code;
    if (const int code = driver.get_attribute(&minor, CAPABILITY_MINOR, device)) return code;
    if (driver.get_uuid) driver.get_uuid(uuid, device);
    // A card that Vulkan listed first is matched once: MIG instances share a UUID.
    Card *card = listing.twin(hex_of(uuid));
    if (!card || card->indices.count("cuda")) card = &listing.add_card("nvidia", name, hex_of(uuid));
    card->compute_capability = std::to_string(major) + "." + std::to_string(minor);
    card->indices["cuda"] = index;
    return 0;
}

void list(Listing &listing) {
    if (!listing.open_driver("cuInit")) return;
    const Driver driver = find_functions(listing);
    int code = driver.start(0);
    int version = 0;
    if (driver.get_version(&version) == 0 && version) {
        listing.host.cuda_driver = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
    }
    int count = 0;
    if (!code) code = driver.get_count(&count);
    const std::vector<Card> before = listing.host.gpus;
    for (int index = 0; !code && index < count; index++) code = add_device(listing, driver, index);
    if (!code) return;
    listing.host.gpus = before;
    listing.fail(code);
}

const Lister LISTER("cuda", list);

}  // namespace
}  // namespace cuda
