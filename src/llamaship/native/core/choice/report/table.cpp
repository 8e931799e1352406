#include "report/findings.hpp"

extern "C" {
#include "../cpus.h"
#include "cores.h"
}

namespace choice {

namespace {

std::string describe_card(const Card &card) {
    std::vector<std::string> facts = {card.name};
    if (!card.kind.empty()) facts.push_back(card.kind);
    if (!card.compute_capability.empty()) facts.push_back("compute capability " + card.compute_capability);
    if (!card.gfx_target.empty()) facts.push_back(card.gfx_target);
    if (card.vulkan == true) facts.emplace_back("Vulkan");
    return join(facts, ", ");
}

std::string describe_cpus() {
    std::string text = std::to_string(allowed_cpus()) + " allowed";
    if (const int quota = cpu_quota()) text += ", a quota of " + std::to_string(quota);
    return text + "; fast cores: " + std::to_string(fast_cores()) + "; threads: " + std::to_string(default_threads());
}

std::string describe_tuning(const Tuning &tuning) {
    std::vector<std::string> parts;
    if (!tuning.cpu.empty()) parts.push_back("cpu " + tuning.cpu);
    if (tuning.threads) parts.push_back("threads " + std::to_string(tuning.threads));
    return join(parts, ", ");
}

template <typename Variant>
std::string describe_chosen(const std::vector<Variant> &variants, const std::string &name, const Findings &findings) {
    const Variant *variant = named(variants, name);
    if (!variant) return "none";
    return name + " (" + (findings.error.empty() ? variant->module.status : "chosen, but not loaded") + ")";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> table_rows(const Session &session, const Findings &findings) {
    const Core &core = session.installation.core;
    const Host &host = session.host;
    const GpuChoice &gpu = findings.gpu.choice;
    std::vector<std::pair<std::string, std::string>> rows;
    auto add = [&](const std::string &label, const std::string &value) {
        if (!value.empty()) rows.emplace_back(label, value);
    };
    add(SHIP_RELEASE, core.version);
    add("llama.cpp", core.commit);
    add("libraries", core.folder.libraries);
    add("system", trimmed(host.os + " " + host.arch + " " + host.libc));
    add("processor", host.cpu_model);
    if (host.is_translated) add("translated", "by Rosetta; an arm64 process is much faster");
    add("usable flags", join(host.cpu_flags, " "));
    add("CPUs", describe_cpus());
    add("tuned", describe_tuning(session.tuning));
    add("CUDA driver", host.cuda_driver);
    for (const Card &card : host.gpus) add("card", describe_card(card));

    add("cpu", describe_chosen(session.cpus.variants, findings.cpu, findings));
    add("gpu", describe_chosen(session.gpus.variants, gpu.gpu, findings));
    std::vector<std::string> devices;
    devices.reserve(gpu.cards.size());
    for (const size_t index : gpu.cards) devices.push_back(host.gpus[index].name);
    add("gpu devices", join(devices, ", "));
    for (const auto &[type, reason] : findings.gpu.withheld) add("no " + type + " on the GPU", reason);
    for (const auto &[name, reason] : choose_cpu(session.rules, host, session.cpus).rejected)
        add("not " + name, reason);
    for (const auto &[name, reason] : gpu.rejected) add("not " + name, reason);
    add("the runner", name_of(session.runner.hindrance));
    return rows;
}

}  // namespace choice
