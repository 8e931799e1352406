#include "actions.hpp"

#include "find/damage.hpp"
#include "load/cpu.hpp"
#include "load/trials.hpp"

namespace choice {

namespace {

void take_cpu(Session &session, Findings &findings) {
    findings.cpu = load_cpu(session);
    const std::string causes = why_not_better(session, findings.cpu);
    if (causes.empty()) return;
    const std::string because = with_damage(session.installation, causes);
    findings.warnings.push_back(SHIP_RELEASE " uses " + findings.cpu + ", because " + because);
}

void take_gpu(Session &session, Findings &findings) {
    findings.gpu = load_gpu(session, session.cpu_variant(findings.cpu));
    const std::string &gpu = findings.gpu.choice.gpu;
    if (gpu.empty() && session.settings.needs_gpu()) throw Error(why_no_gpu(session));
    findings.advice = gpu_advice(session);
    if (findings.advice.empty()) return;
    const bool has_failure =
        !session.gpus.failed.empty() || !session.host.faulty_drivers.empty() || !session.host.unasked_drivers.empty();
    const std::string advice = has_failure ? with_damage(session.installation, findings.advice) : findings.advice;
    if (gpu.empty()) {
        findings.warnings.push_back(SHIP_RELEASE " runs on the CPU. " + advice +
                                    " " SHIP_PREFIX "_GPU=none silences this.");
    } else {
        findings.warnings.push_back(SHIP_RELEASE " runs on " + gpu + ". " + advice);
    }
}

void take_both(Session &session, Findings &findings) {
    if (!named(session.cpus.variants, findings.cpu)) take_cpu(session, findings);
    if (!session.options.is_cpu_only) take_gpu(session, findings);
}

// What the rules give, with whatever has failed so far left out.
void choose_by_rules(Session &session, Findings &findings) {
    const CpuChoice choice = choose_cpu(session.rules, session.host, session.cpus);
    findings.cpu = choice.usable.empty() ? "" : choice.usable[0];
    if (!session.options.is_cpu_only) findings.gpu.choice = best_gpu(session);
}

void examine(Session &session, Findings &findings) {
    try {
        take_both(session, findings);
    } catch (const Error &error) {
        findings.error = error.what();
        choose_by_rules(session, findings);
        if (!session.options.is_cpu_only) findings.advice = gpu_advice(session);
    }
    // `check` and `tune` look for damage before they open these libraries.
    if (session.options.wants_steps) return;
    findings.damaged = damaged_files(session.installation);
    if (findings.damaged.empty()) return;
    // Whatever else has gone wrong may have come of that.
    findings.error = describe_damage(findings.damaged);
    findings.advice = "";
}

TestLine test_anew(Session &session, Trial trial) {
    const auto start = std::chrono::steady_clock::now();
    session.runner.announce("Testing " + trial.title() + ", for up to " + trial.time_limit());
    const Verdict verdict = trial.verdict_anew();
    session.runner.announce("");
    if (verdict.kind == Verdict::Kind::passed) {
        const auto tenths = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(100);
        return {true,
                trial.title() + " passed in " + std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " s"};
    }
    if (!verdict.types.empty()) {
        return {false,
                trial.title() + " is used, but not for " + join(verdict.types, ", ") + ": it " + verdict.problem};
    }
    const char *link = verdict.kind == Verdict::Kind::inconclusive ? ": the self-test " : " failed: it ";
    return {false, with_damage(session.installation, trial.title() + link + verdict.problem)};
}

void test_both(Session &session, Findings &findings) {
    findings.cpu = best_cpu(session);
    const CpuVariant &cpu = session.cpu_variant(findings.cpu);
    findings.tests.push_back(test_anew(session, Trial::of_cpu(session, cpu)));
    if (!findings.tests.back().has_passed || session.options.is_cpu_only) return;

    findings.gpu.choice = best_gpu(session);
    const GpuChoice &choice = findings.gpu.choice;
    if (choice.gpu.empty() && session.settings.needs_gpu()) throw Error(why_no_gpu(session));
    if (choice.gpu.empty() && !session.gpus.variants.empty() && session.gpus.forced.empty()) {
        findings.tests.push_back({true, "No GPU was tested; `" SHIP_RELEASE " doctor` says why."});
    }
    try {
        for (const size_t card : choice.cards) {
            const Trial trial = Trial::of_card(session, session.gpu_variant(choice.gpu), card, cpu);
            findings.tests.push_back(test_anew(session, trial));
        }
    } catch (const std::exception &error) {
        throw Error(choice.gpu + " " + error.what());
    }
}

void dispatch(Session &session, Findings &findings) {
    session.prepare();
    switch (session.options.action) {
        case Action::load:
            return take_both(session, findings);
        case Action::doctor:
            return examine(session, findings);
        case Action::selftest:
            return test_both(session, findings);
        case Action::reset:
            return findings.tests.push_back({true, "Verdicts forgotten: " + std::to_string(forget_verdicts())});
        case Action::choose:
            return choose_by_rules(session, findings);
    }
}

}  // namespace

void act(Session &session, Findings &findings) {
    try {
        dispatch(session, findings);
    } catch (const Error &error) {
        findings.error = with_damage(session.installation, error.what());
    }
}

}  // namespace choice
