#include "load/cpu.hpp"

#include "load/modules.hpp"
#include "load/trials.hpp"

namespace choice {

namespace {

std::string why_no_cpu(const Session &session) {
    if (session.cpus.variants.empty()) {
        const std::string offer = session.rules.say("offer", {{"extra", "cpu"}});
        return session.installation.core.folder.root + " has no CPU module. Install " + offer + ".";
    }
    CpuQuestion unforced = session.cpus;
    unforced.forced = "";
    const CpuChoice free = choose_cpu(session.rules, session.host, unforced);
    const std::string &forced = session.cpus.forced;
    const std::string cure = free.usable.empty() ? "" : " Unset " SHIP_PREFIX "_CPU to get " + free.usable[0] + ".";
    std::vector<std::string> names = free.usable;
    std::string reasons;
    for (const auto &[name, reason] : free.rejected) {
        if (name == forced) return name + " " + reason + "." + cure;
        names.push_back(name);
        reasons += "\n  " + name + " " + reason;
    }
    if (forced.empty()) return "no installed variant runs on this machine:" + reasons;
    return SHIP_PREFIX "_CPU is " + forced + ", but the installed variants are " + join(names, ", ") + "." + cure;
}

// Returns why it cannot be used, or nothing.
std::string try_cpu(Session &session, const CpuVariant &variant) {
    Trial trial = Trial::of_cpu(session, variant);
    std::string objection = trial.objection(trial.verdict());
    if (!objection.empty()) return objection;
    try {
        if (session.options.action == Action::load) {
            register_module(variant.module.path());
        } else {
            open_in_child(session, {step("module", variant.module.path())});
        }
        return "";
    } catch (const WouldCrash &) {
        throw;
    } catch (const Error &error) {
        return std::string("did not load: ") + error.what();
    }
}

}  // namespace

std::string best_cpu(const Session &session) {
    const CpuChoice choice = choose_cpu(session.rules, session.host, session.cpus);
    if (choice.usable.empty()) throw Error(why_no_cpu(session));
    return choice.usable[0];
}

std::string load_cpu(Session &session) {
    while (true) {
        std::string name = best_cpu(session);
        const std::string reason = try_cpu(session, session.cpu_variant(name));
        if (reason.empty()) return name;
        session.cpus.broken[name] = reason;
    }
}

std::string why_not_better(const Session &session, const std::string &cpu) {
    if (session.cpus.broken.empty() || !session.cpus.forced.empty()) return "";
    CpuQuestion if_all_worked = session.cpus;
    if_all_worked.broken.clear();
    std::vector<std::string> reasons;
    for (const std::string &name : choose_cpu(session.rules, session.host, if_all_worked).usable) {
        if (name == cpu) break;
        reasons.push_back(name + " " + value_in(session.cpus.broken, name));
    }
    return join(reasons, "; ");
}

void open_in_child(Session &session, const std::vector<std::string> &steps) {
    const double seconds = 300;
    const Outcome outcome = session.runner.run(steps, seconds);
    if (outcome.stop == Stop::failed) throw Error(outcome.detail);
    // Any other stop shows nothing about the module.
    if (outcome.stop != Stop::crashed && outcome.stop != Stop::hung) return;
    const char *settings =
        session.gpus.variants.empty() ? SHIP_PREFIX "_CPU" : SHIP_PREFIX "_CPU or " SHIP_PREFIX "_GPU";
    throw WouldCrash("loading " + outcome.problem() + ". Set " + settings + " to try another variant.");
}

}  // namespace choice
