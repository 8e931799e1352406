#include "records/variants.hpp"

namespace choice {

std::string Folder::path(const std::string &name) const {
    const std::string file = name.substr(name.find('/') + 1);
    if (starts_with(name, "lib/")) return libraries + "/" + file;
    return is_flat ? libraries + "/" SHIP_PACKAGE "." + file : root + "/" + name;
}

void from_json(const Json &json, Component &component) {
    require(json, "version", component.version);
    require(json, "core", component.core);
    require(json, "files", component.files);
}

void from_json(const Json &json, Module &module) {
    from_json(json, static_cast<Component &>(module));
    require(json, "module", module.file);
    require(json, "status", module.status);
}

void from_json(const Json &json, KnownFault &fault) {
    require(json, "reason", fault.reason);
    require(json, "with_flags", fault.with_flags);
    require(json, "without_flags", fault.without_flags);
    require(json, "sve_bits_other_than", fault.sve_bits_other_than);
}

void from_json(const Json &json, CpuVariant &variant) {
    require(json, "name", variant.name);
    require(json, "rank", variant.rank);
    require(json, "needs", variant.needs);
    require(json, "known_faults", variant.known_faults);
    accept(json, "slower_on", variant.slower_on);
}

void from_json(const Json &json, CudaCode &code) {
    require(json, "toolkit", code.toolkit);
    require(json, "native", code.native);
    require(json, "ptx", code.ptx);
    require(json, "compression", code.compression);
}

void from_json(const Json &json, GpuVariant &variant) {
    require(json, "name", variant.name);
    require(json, "rank", variant.rank);
    from_json(json, variant.target);
    require(json, "backend", variant.backend);
    require(json, "extra", variant.extra);
    if (has(json, "cuda")) require(json, "cuda", variant.cuda.emplace());
    accept(json, "gfx_targets", variant.gfx_targets);
    accept(json, "libraries", variant.libraries);
}

void from_json(const Json &json, Core &core) {
    from_json(json, static_cast<Component &>(core));
    require(json, "commit", core.commit);
    Json roles;
    require(json, "roles", roles);
    require(roles, "runner", core.runner);
    require(roles, "selftest", core.selftest_data);
    accept(json, "gpu_offers", core.gpu_offers);
}

}  // namespace choice
