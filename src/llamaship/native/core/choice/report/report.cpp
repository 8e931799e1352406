#include "load/opening.hpp"
#include "report/findings.hpp"

extern "C" {
#include "../cpus.h"
#include "cores.h"
}

namespace choice {

namespace {

template <typename Variant>
Json descriptors_of(const std::vector<Variant> &variants) {
    Json descriptors = Json::array();
    for (const Variant &variant : variants) descriptors.push_back(*variant.module.descriptor);
    return descriptors;
}

// Every input of the choice, so that `llamaship explain` can replay it.
void add_inputs(const Session &session, Json &report) {
    report["components"] = descriptors_of(session.installation.cpus);
    report["gpu_components"] = descriptors_of(session.installation.gpus);
    const Json &core = *session.installation.core.descriptor;
    if (has(core, "gpu_offers")) report["gpu_offers"] = core["gpu_offers"];
    report["cpus"] = {
        {"allowed", allowed_cpus()},
        {"quota", cpu_quota()},
        {"fast_cores", fast_cores()},
        {"threads", default_threads()},
    };
}

// For `check`, `tune` and the gate, which drive the runner themselves.
Json steps_for(const Session &session, const Findings &findings) {
    Json steps = {{"modules", Json::object()}, {"cards", Json::array()}};
    for (const CpuVariant &variant : session.cpus.variants) steps["modules"][variant.name] = variant.module.path();

    const GpuChoice &choice = findings.gpu.choice;
    if (choice.gpu.empty() || !findings.error.empty()) return steps;
    const GpuVariant &variant = session.gpu_variant(choice.gpu);
    steps["full_precision"] = named(session.rules.backends, variant.backend)->full_precision;
    for (const auto &[index, reason] : named(choice.fits, choice.gpu)->reasons) {
        if (!reason.empty()) continue;
        Json card = {{"index", index}, {"chosen", contains(choice.cards, index)}};
        card["steps"] = plan_opening(session, variant, {index}).steps();
        steps["cards"].push_back(card);
    }
    return steps;
}

}  // namespace

Json report_of_error(const std::string &error) {
    Json report = {{"format_version", 1}, {"release", SHIP_RELEASE}, {"error", or_null(error)}};
    for (const char *key : {"version", "commit", "lib_dir", "cpu", "gpu", "advice", "stopped", "host", "cpus"}) {
        report[key] = nullptr;
    }
    for (const char *key : {"gpu_devices", "warnings", "damaged", "usable", "tests", "table", "components",
                            "gpu_components", "gpu_offers"}) {
        report[key] = Json::array();
    }
    for (const char *key : {"rejected", "broken", "gpu_failures", "gpu_refused_types", "tuned", "forced"}) {
        report[key] = Json::object();
    }
    report["environment"] = set_variables();
    return report;
}

Json write_report(Session &session, const Findings &findings) {
    const Core &core = session.installation.core;
    Json report = report_of_error(findings.error);
    report["version"] = core.version;
    report["commit"] = core.commit;
    report["lib_dir"] = core.folder.libraries;
    report["host"] = session.host;
    report["forced"] = {{"cpu", or_null(session.settings.cpu)}, {"gpu", or_null(session.settings.gpu)}};
    if (!session.tuning.cpu.empty()) report["tuned"]["cpu"] = session.tuning.cpu;
    if (session.tuning.threads) report["tuned"]["threads"] = session.tuning.threads;

    const CpuChoice cpus = choose_cpu(session.rules, session.host, session.cpus);
    report["cpu"] = or_null(findings.cpu);
    report["usable"] = cpus.usable;
    report["broken"] = session.cpus.broken;
    for (const auto &[name, reason] : cpus.rejected) report["rejected"][name] = reason;

    const GpuChoice &gpu = findings.gpu.choice;
    report["gpu"] = or_null(gpu.gpu);
    for (const size_t index : gpu.cards) report["gpu_devices"].push_back(session.host.gpus[index].name);
    report["gpu_failures"] = session.gpus.failed;
    report["gpu_refused_types"] = findings.gpu.withheld;
    for (const auto &[name, reason] : gpu.rejected) report["rejected"][name] = reason;

    report["advice"] = or_null(findings.advice);
    report["warnings"] = findings.warnings;
    report["damaged"] = findings.damaged;
    report["stopped"] = or_null(name_of(session.runner.hindrance));
    for (const TestLine &test : findings.tests) {
        report["tests"].push_back({{"passed", test.has_passed}, {"words", test.words}});
    }
    // Each start of a program would pay for these.
    if (session.options.action == Action::doctor) {
        add_inputs(session, report);
        report["table"] = table_rows(session, findings);
    }
    if (session.options.action != Action::load) {
        const CpuQuestion by_rules_alone = {session.cpus.variants, "", session.cpus.broken, ""};
        report["runnable"] = choose_cpu(session.rules, session.host, by_rules_alone).usable;
    }
    if (session.options.wants_steps) report["steps"] = steps_for(session, findings);
    return report;
}

}  // namespace choice
