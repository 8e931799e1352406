#include "load/trials.hpp"

#include <cmath>

namespace choice {

namespace {

const double CPU_SECONDS = 30;
// A driver may first have to compile every kernel.
const double GPU_SECONDS = 600;

}  // namespace

Trial::Trial(Session &session, const std::string &variant, const Json &identity, const CpuVariant &cpu, double seconds)
    : session(session), variant(variant), memory(session.installation, variant, dump(identity)) {
    const Core &core = session.installation.core;
    selftest.data_file = core.folder.path(core.selftest_data);
    selftest.cpu_module = cpu.module.path();
    selftest.seconds = session.settings.selftest_seconds > 0 ? session.settings.selftest_seconds : seconds;
    tested_files = {core.selftest_data, cpu.module.file};
    for (const auto &[name, sha256] : core.files) {
        if (starts_with(name, "lib/")) tested_files.push_back(name);
    }
}

Trial Trial::of_cpu(Session &session, const CpuVariant &variant) {
    const Host &host = session.host;
    const Json identity = {
        {"core", session.installation.core.core},
        {"module", variant.module.files},
        {"libc", host.libc},
        {"cpu_model", host.cpu_model},
        {"cpu_flags", host.cpu_flags},
    };
    Trial trial(session, variant.name, identity, variant, CPU_SECONDS);
    trial.is_trusted = variant.module.status == "passed" || variant.module.status == "emulated";
    return trial;
}

Trial Trial::of_card(Session &session, const GpuVariant &variant, size_t card_index, const CpuVariant &helper) {
    const Card &card = session.host.gpus[card_index];
    const Opening opening = plan_opening(session, variant, {card_index});
    // Hashing a gigabyte at each start would take seconds; sizes and times stand in.
    std::vector<std::string> files = opening.libraries;
    files.push_back(opening.module);
    Json stamps;
    for (const std::string &file : files) {
        stamps.push_back({fs::canonical(path_of(file)).u8string(), size_of(file), modified(file)});
    }
    const bool has_own_version = card.drivers.count(variant.backend);
    const Json identity = {
        {"core", session.installation.core.core},
        {"module", variant.module.files},
        {"files", stamps},
        {"card", card.name},
        {"uuid", card.uuid},
        // HSA_OVERRIDE_GFX_VERSION changes it, and with it the code that runs.
        {"target", card.gfx_target},
        {"driver", has_own_version ? card.drivers.at(variant.backend) : session.host.cuda_driver},
        {"system", session.host.system_release},
        {"switches", opening.switches},
    };
    Trial trial(session, variant.name, identity, helper, GPU_SECONDS);
    trial.place = " on " + card.name;
    trial.selftest.gpu_steps = opening.steps();
    if (card.is_software()) trial.selftest.only = session.rules.software_types;
    return trial;
}

std::string Trial::time_limit() const { return std::to_string(std::lround(selftest.seconds)) + " s"; }

Verdict Trial::verdict() {
    if (is_trusted && !memory.has_failure()) return {};
    if (!session.settings.repeats_selftest) {
        if (const std::optional<Verdict> known = memory.recall()) return *known;
    }
    if (session.settings.skips_selftest) return {};
    session.runner.announce(SHIP_RELEASE " is testing " + title() + " before its first use, for up to " + time_limit() +
                            ". The result is kept. " SHIP_PREFIX
                            "_SELFTEST=skip skips the test, and a number there limits it.");
    Verdict found = test_in_turn();
    session.runner.announce("");
    return found;
}

// Of many processes that start at once, one tests and the others read its verdict.
Verdict Trial::test_in_turn() {
    const OpenFile lock = memory.open_lock();
    const int milliseconds = 50;
    const double longest_wait = 1000 * (selftest.seconds + 10);
    for (int waited = 0; lock && waited < longest_wait && !try_lock(lock.get()); waited += milliseconds) {
        session.runner.wait();
        sleep_for(milliseconds);
    }
    const std::unique_ptr<FILE, void (*)(FILE *)> held(lock.get(), unlock);
    if (session.settings.repeats_selftest) return verdict_anew();
    const std::optional<Verdict> known = memory.recall();
    return known ? *known : verdict_anew();
}

Verdict Trial::verdict_anew() {
    return memory.find_out(tested_files, [this] { return run_selftest(session.runner, selftest); });
}

std::string Trial::objection(const Verdict &verdict) const {
    if (verdict.kind == Verdict::Kind::passed) return "";
    if (verdict.kind == Verdict::Kind::inconclusive) {
        return "needs a self-test" + place + ", which " + verdict.problem +
               " (the next start tries again; " SHIP_PREFIX "_SELFTEST takes its time limit in seconds, or skip)";
    }
    return "failed its self-test" + place + ": it " + verdict.problem +
           " (`" SHIP_RELEASE " selftest` tries again, and so does " SHIP_PREFIX "_SELFTEST=again)";
}

}  // namespace choice
