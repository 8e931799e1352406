#include "../cards.hpp"

static const choice::Lister cuda("cuda", [](choice::Listing &listing) {
    using namespace choice;
    enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    int (*start)(unsigned), (*get_version)(int *), (*get_count)(int *), (*get_device)(int *, int);
    int (*get_name)(char *, int, int), (*get_attribute)(int *, int, int), (*get_uuid)(uint8_t *, int);
    if (!listing.open_driver("cuInit")) return;
    if (!listing.find("cuInit", start) || !listing.find("cuDriverGetVersion", get_version) ||
        !listing.find("cuDeviceGetCount", get_count) || !listing.find("cuDeviceGet", get_device) ||
        !listing.find("cuDeviceGetName", get_name) || !listing.find("cuDeviceGetAttribute", get_attribute)) {
        throw Error("it lacks functions of the driver API");
    }
    listing.find("cuDeviceGetUuid", get_uuid);
    int version = 0, count = 0, code = start(0);
    if (get_version(&version) == 0 && version) {
        listing.host["cuda_driver"] = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
    }
    if (code || (code = get_count(&count))) return listing.fail(code);
    const Json before = listing.host["gpus"];
    for (int index = 0; index < count; index++) {
        int device, major, minor;
        char name[257] = "";
        uint8_t uuid[16] = {};
        if ((code = get_device(&device, index)) || (code = get_name(name, sizeof name - 1, device)) ||
            (code = get_attribute(&major, CAPABILITY_MAJOR, device)) || (code = get_attribute(&minor, CAPABILITY_MINOR, device))) {
            listing.host["gpus"] = before;
            return listing.fail(code);
        }
        if (get_uuid) get_uuid(uuid, device);
        // A card that Vulkan listed first is matched once: MIG instances share a UUID.
        Json *card = listing.twin(hex_of(uuid));
        if (!card || card->contains("cuda_index")) card = &listing.add_card("nvidia", name, hex_of(uuid));
        card->update({{"compute_capability", std::to_string(major) + "." + std::to_string(minor)}, {"cuda_index", index}});
    }
});
