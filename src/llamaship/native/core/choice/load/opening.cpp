#include "load/opening.hpp"

#include "find/libraries.hpp"
#include "find/pieces.hpp"
#include "load/modules.hpp"
#include "system/files.hpp"

namespace choice {

namespace {

std::map<std::string, std::string> users_switches(const Backend &backend) {
    std::map<std::string, std::string> switches;
    for (const std::string &entry : environment()) {
        const std::string name = entry.substr(0, entry.find('='));
        if (starts_with(name, backend.switches) && !ends_with(name, "_DEVICES")) switches[name] = variable(name);
    }
    return switches;
}

}  // namespace

Opening plan_opening(const Session &session, const GpuVariant &variant, const std::vector<size_t> &cards) {
    const Backend &backend = *named(session.rules.backends, variant.backend);
    Opening opening;
    const std::string driver = value_in(session.drivers, backend.name);
    if (!driver.empty()) opening.libraries = {driver};
    append(opening.libraries, require_libraries(session.rules, session.options, variant));
    opening.module = whole_module(variant.module);
    opening.switches = users_switches(backend);

    std::vector<std::string> visible;
    for (const size_t index : cards) {
        const Card &card = session.host.gpus[index];
        const int in_driver = value_in(card.indices, backend.name);
        opening.devices.push_back(backend.visible_devices.empty() ? in_driver : static_cast<int32_t>(visible.size()));
        visible.push_back(std::to_string(in_driver));
        if (card.is_software()) opening.lasting = session.rules.software_variables;
    }
    if (!backend.visible_devices.empty()) opening.passing[backend.visible_devices] = join(visible, ",");
    return opening;
}

std::vector<std::string> Opening::steps() const {
    std::vector<std::string> all;
    for (const auto *variables : {&switches, &passing, &lasting}) {
        for (const auto &[name, value] : *variables) all.push_back(step("variable", name + "=" + value));
    }
    for (const std::string &library : libraries) all.push_back(step("library", library));
    all.push_back(step("gpu", module, devices.at(0)));
    return all;
}

void Opening::open_here() const {
    for (const std::string &library : libraries) {
        if (!library_open(library.c_str(), true)) throw Error(library_error());
    }
    // ggml reads these when a device is first used.
    for (const auto &[name, value] : lasting) set_variable(name, value);
    const Variables meanwhile(passing);
    register_gpu_module(module, devices);
}

}  // namespace choice
