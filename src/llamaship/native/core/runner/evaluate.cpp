// Detection and the choice, also for a machine that is only described, so that tests can hold them to
// the makers' documents and to llamaship's evaluator.
#include "answer.hpp"
#include "detect/cpu.hpp"
#include "evaluate/advice.hpp"

namespace {

using namespace choice;

// `cpuid` has a leaf's four registers under "LEAF SUBLEAF".
Probe described_probe(const Json &json) {
    std::map<std::string, std::array<uint32_t, 4>> leaves;
    std::map<std::string, std::string> sysctl;
    std::vector<uint32_t> features;
    bool allows_amx = false;
    Probe probe;
    accept(json, "cpuid", leaves);
    accept(json, "sysctl", sysctl);
    accept(json, "features", features);
    accept(json, "amx", allows_amx);
    accept(json, "xcr0", probe.xcr0);
    accept(json, "hwcap", probe.hwcap);
    probe.cpuid = [leaves](uint32_t leaf, uint32_t subleaf) {
        return value_in(leaves, std::to_string(leaf) + " " + std::to_string(subleaf));
    };
    probe.sysctl = [sysctl](const std::string &name) { return value_in(sysctl, name); };
    probe.has_feature = [features](uint32_t feature) { return contains(features, feature); };
    probe.request_amx = [allows_amx] { return allows_amx; };
    return probe;
}

Rules rules_in(const Json &asked) { return has(asked, "rules") ? asked["rules"].get<Rules>() : own_rules(); }

}  // namespace

// Data: nothing for this machine, or JSON with `rules` and `probe`.
int32_t detect(const request *request) {
    return answer(request, [](const std::string &data) {
        const Json asked = parse(data);
        return dump(
            describe_host(rules_in(asked), has(asked, "probe") ? described_probe(asked["probe"]) : own_probe()));
    });
}

// Data: JSON with `host` and any of the other keys below.
int32_t evaluate(const request *request) {
    return answer(request, [](const std::string &data) {
        const Json asked = parse(data);
        const Rules rules = rules_in(asked);
        Host host;
        CpuQuestion cpus;
        GpuQuestion gpus;
        std::vector<GpuVariant> offered;
        require(asked, "host", host);
        accept(asked, "cpus", cpus.variants);
        accept(asked, "forced_cpu", cpus.forced);
        accept(asked, "broken", cpus.broken);
        accept(asked, "tuned", cpus.tuned);
        accept(asked, "gpus", gpus.variants);
        accept(asked, "forced_gpu", gpus.forced);
        accept(asked, "failed", gpus.failed);
        accept(asked, "offered", offered);
        const CpuChoice cpu = choose_cpu(rules, host, cpus);
        const GpuChoice gpu = choose_gpu(rules, host, gpus);
        return dump({
            {"usable", cpu.usable},
            {"cpu_rejected", cpu.rejected},
            {"gpu", or_null(gpu.gpu)},
            {"cards", gpu.cards},
            {"gpu_rejected", gpu.rejected},
            {"advice", or_null(advise(rules, host, gpus, offered))},
        });
    });
}
