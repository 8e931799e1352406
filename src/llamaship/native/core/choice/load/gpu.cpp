#include "load/gpu.hpp"

#include "detect/signs.hpp"
#include "evaluate/advice.hpp"
#include "find/libraries.hpp"
#include "load/cpu.hpp"
#include "load/trials.hpp"
#include "load/withheld.hpp"

namespace choice {

namespace {

void note_silent_driver(Host &host, const Backend &backend, const Outcome &outcome) {
    std::string &problem = host.gpu_problems[backend.name];
    if (outcome.stop == Stop::crashed || outcome.stop == Stop::hung || outcome.stop == Stop::failed) {
        problem = "asked for its cards, " + backend.library + " " + outcome.problem() + ". Check the driver";
        host.faulty_drivers.push_back(backend.name);
    } else {
        problem = "the program that asks for its cards " + outcome.problem();
        host.unasked_drivers.push_back(backend.name);
    }
}

void ask_driver(Session &session, const Backend &backend);

// The vendors of whose cards the user wants only those that their own backend lists.
std::vector<std::string> hiding_vendors(Session &session) {
    std::vector<std::string> vendors;
    for (const Backend &backend : session.rules.backends) {
        if (!hides_cards(backend)) continue;
        ask_driver(session, backend);
        // Without its toolkit, nothing says which cards the variable's numbers mean.
        const bool is_unknown = backend.is_listed_by_toolkit && session.drivers[backend.name].empty();
        if (!is_unknown || hides_all_cards(backend)) vendors.push_back(backend.vendor);
    }
    return vendors;
}

// In a child process, since a driver can crash or hang. Cards keep their places in the host's list.
void ask_driver(Session &session, const Backend &backend) {
    if (!session.drivers.insert({backend.name, ""}).second) return;
    Json question = {{"backend", backend.name}};
    if (backend.vendor.empty()) question["hiding_vendors"] = hiding_vendors(session);
    if (backend.is_listed_by_toolkit) {
        const Folder &folder = session.installation.core.folder;
        const std::string library = find_libraries(backend, session.options, folder, {backend.library}).at(0);
        if (library.empty()) {
            session.host.gpu_problems[backend.name] = fill(backend.absent, {{"", "there is no " + backend.library}});
            return;
        }
        question["library"] = session.drivers[backend.name] = library;
    }
    question["host"] = session.host;

    std::vector<std::string> steps = session.options.setup;
    if (const auto visible = backend.visible_devices.empty() ? std::nullopt : find_variable(backend.visible_devices)) {
        steps.push_back(step("variable", backend.visible_devices + "=" + *visible));
    }
    steps.push_back(step("cards", dump(question)));
    const Outcome outcome = session.runner.run(steps, session.settings.listing_seconds);
    if (outcome.stop != Stop::none) return note_silent_driver(session.host, backend, outcome);
    const Json reply = parse(outcome.replies.back());
    Host listed;
    require(reply, "host", listed);
    session.host = listed;
    require(reply, "driver", session.drivers[backend.name]);
}

void ask_drivers(Session &session, const std::vector<GpuVariant> &variants, const std::string &forced) {
    for (const Backend &backend : session.rules.backends) {
        for (const GpuVariant &variant : variants) {
            const bool is_wanted = forced.empty() || forced == "require" || forced == variant.name;
            if (is_wanted && variant.backend == backend.name) ask_driver(session, backend);
        }
    }
}

// Returns why not to use each card that does not pass, by its index.
Reasons test_cards(Session &session, const CpuVariant &helper, LoadedGpu &gpu) {
    const GpuVariant &variant = session.gpu_variant(gpu.choice.gpu);
    Reasons objections;
    for (const size_t card : gpu.choice.cards) {
        Trial trial = Trial::of_card(session, variant, card, helper);
        const Verdict verdict = trial.verdict();
        const std::string objection = trial.objection(verdict);
        for (const std::string &type : verdict.types) gpu.withheld[type] = variant.name + " " + objection;
        if (verdict.types.empty() && !objection.empty()) objections[std::to_string(card)] = objection;
    }
    return objections;
}

void open_cards(Session &session, const CpuVariant &helper, const LoadedGpu &gpu) {
    const Opening opening = plan_opening(session, session.gpu_variant(gpu.choice.gpu), gpu.choice.cards);
    if (session.options.action != Action::load) {
        std::vector<std::string> steps = {step("module", helper.module.path())};
        append(steps, opening.steps());
        return open_in_child(session, steps);
    }
    opening.open_here();
    for (const auto &[type, reason] : gpu.withheld) withhold(type, reason);
}

// Returns why it cannot be used, by a card's index or EVERY_CARD.
Reasons try_gpu(Session &session, const CpuVariant &helper, LoadedGpu &gpu) {
    try {
        Reasons objections = test_cards(session, helper, gpu);
        if (objections.empty()) open_cards(session, helper, gpu);
        return objections;
    } catch (const WouldCrash &) {
        throw;
    } catch (const LacksLibraries &error) {
        return {{EVERY_CARD, error.what()}};
    } catch (const std::exception &error) {
        return {{EVERY_CARD, std::string("did not load: ") + error.what()}};
    }
}

bool has_unlisted_nvidia_card(const Host &host) {
    auto is_nvidias = [](const Card &card) { return card.vendor == "nvidia"; };
    return contains(host.gpu_signs, "nvidia") && std::none_of(host.gpus.begin(), host.gpus.end(), is_nvidias);
}

}  // namespace

GpuChoice best_gpu(Session &session) {
    ask_drivers(session, session.gpus.variants, session.gpus.forced);
    return choose_gpu(session.rules, session.host, session.gpus);
}

LoadedGpu load_gpu(Session &session, const CpuVariant &helper) {
    while (true) {
        LoadedGpu gpu = {best_gpu(session), {}};
        if (gpu.choice.gpu.empty()) return gpu;
        Reasons objections = try_gpu(session, helper, gpu);
        if (objections.empty()) return gpu;
        session.gpus.failed[gpu.choice.gpu].merge(objections);
    }
}

std::string gpu_advice(Session &session) {
    if (session.gpus.forced == "none") return "";
    const Rules &rules = session.rules;
    const std::vector<GpuVariant> &offered = session.installation.core.gpu_offers;
    // A program with no GPU variant opens no driver and starts no process.
    const bool is_plain_load = session.options.action == Action::load && session.gpus.forced.empty();
    if (session.gpus.variants.empty() && (is_plain_load || offered.empty())) {
        const std::vector<std::string> signs = gpu_signs_or_drivers(rules);
        return advise_from_signs(rules, signs, signs.empty() ? 0 : nvidia_release(rules), offered);
    }
    // The cure may be a variant for another driver.
    if (best_gpu(session).gpu.empty() || has_unlisted_nvidia_card(session.host)) ask_drivers(session, offered, "");
    return advise(rules, session.host, session.gpus, offered);
}

std::string why_no_gpu(Session &session) {
    const std::string &forced = session.gpus.forced;
    const std::string setting = SHIP_PREFIX "_GPU is " + forced;
    if (forced != "require" && !named(session.gpus.variants, forced)) {
        std::vector<std::string> names;
        names.reserve(session.gpus.variants.size());
        for (const GpuVariant &variant : session.gpus.variants) names.push_back(variant.name);
        const std::string has = ", but this runtime has " + (names.empty() ? "no GPU variant" : join(names, ", "));
        const GpuVariant *offered = named(session.installation.core.gpu_offers, forced);
        if (!offered) return setting + has + ". It may also be none or require.";
        return setting + has + ". Install " + session.rules.say("offer", {{"extra", offered->extra}}) + ".";
    }
    std::vector<std::string> reasons;
    for (const auto &[name, reason] : best_gpu(session).rejected) {
        if (forced == "require" || forced == name) reasons.push_back(name + " " + reason + ".");
    }
    std::string cause = gpu_advice(session);
    if (cause.empty()) cause = reasons.empty() ? "This runtime has no GPU variant installed." : join(reasons, " ");
    return setting + ", but no GPU can be used. " + cause;
}

}  // namespace choice
