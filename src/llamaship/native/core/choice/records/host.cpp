#include "records/host.hpp"

namespace choice {

void from_json(const Json &json, Target &target) {
    require(json, "os", target.os);
    require(json, "arch", target.arch);
    accept(json, "libc", target.libc);
}

void from_json(const Json &json, Card &card) {
    require(json, "vendor", card.vendor);
    require(json, "name", card.name);
    accept(json, "uuid", card.uuid);
    accept(json, "compute_capability", card.compute_capability);
    accept(json, "gfx_target", card.gfx_target);
    if (has(json, "vulkan")) require(json, "vulkan", card.vulkan.emplace());
    accept(json, "kind", card.kind);
    accept(json, "named", card.is_named);
    for (const auto &item : json.items()) {
        const std::string &key = item.key();
        const std::string backend = key.substr(0, key.rfind('_'));
        if (ends_with(key, "_index")) require(json, key, card.indices[backend]);
        if (ends_with(key, "_driver")) require(json, key, card.drivers[backend]);
    }
}

void to_json(Json &json, const Card &card) {
    json = {{"vendor", card.vendor}, {"name", card.name}, {"uuid", card.uuid}};
    if (!card.compute_capability.empty()) json["compute_capability"] = card.compute_capability;
    if (!card.gfx_target.empty()) json["gfx_target"] = card.gfx_target;
    if (card.vulkan) json["vulkan"] = *card.vulkan;
    if (!card.kind.empty()) {
        json["kind"] = card.kind;
        json["named"] = card.is_named;
    }
    for (const auto &[backend, index] : card.indices) json[backend + "_index"] = index;
    for (const auto &[backend, driver] : card.drivers) json[backend + "_driver"] = driver;
}

void from_json(const Json &json, Host &host) {
    from_json(json, static_cast<Target &>(host));
    accept(json, "cpu_model", host.cpu_model);
    accept(json, "cpu_id", host.cpu_id);
    require(json, "cpu_flags", host.cpu_flags);
    accept(json, "sve_bits", host.sve_bits);
    accept(json, "translated", host.is_translated);
    accept(json, "cuda_driver", host.cuda_driver);
    accept(json, "gpus", host.gpus);
    accept(json, "gpu_problems", host.gpu_problems);
    accept(json, "faulty_drivers", host.faulty_drivers);
    accept(json, "unasked_drivers", host.unasked_drivers);
    accept(json, "gpu_signs", host.gpu_signs);
    accept(json, "system_release", host.system_release);
}

void to_json(Json &json, const Host &host) {
    json["os"] = host.os;
    json["arch"] = host.arch;
    json["libc"] = or_null(host.libc);
    json["cpu_model"] = host.cpu_model;
    json["cpu_id"] = or_null(host.cpu_id);
    json["cpu_flags"] = host.cpu_flags;
    json["sve_bits"] = host.sve_bits ? Json(host.sve_bits) : Json();
    json["translated"] = host.is_translated;
    json["cuda_driver"] = or_null(host.cuda_driver);
    json["gpus"] = host.gpus;
    json["gpu_problems"] = host.gpu_problems;
    json["faulty_drivers"] = host.faulty_drivers;
    json["unasked_drivers"] = host.unasked_drivers;
    json["gpu_signs"] = host.gpu_signs;
    json["system_release"] = host.system_release;
}

}  // namespace choice
