#include "gpus.hpp"

#include "child.hpp"
#include "damage.hpp"
#include "gpu_libraries.hpp"
#include "host.hpp"
#include "modules.hpp"
#include "system.hpp"
#include "withheld.hpp"

namespace choice {

Gpus::Gpus(const Installation &installation, Json machine)
    : installation(installation), rules(installation.rules), host(std::move(machine)), forced(rules.forced("GPU")) {
    host.update({{"cuda_driver", nullptr}, {"gpus", Json::array()}, {"gpu_problems", Json::object()}});
    host.update({{"faulty_drivers", Json::array()}, {"gpu_signs", gpu_signs(rules)}});
    for (auto &module : installation.gpu_modules) {
        if (module.at("core") != installation.core.at("core")) failed[module.at("name")][EVERY_CARD] = rules.say("other_core");
    }
}

// In a child process, since a driver can crash or hang. Cards keep their places in the host's list.
void Gpus::ask(const Json &backend) {
    Text name = backend.at("name"), visible = backend.at("visible_devices");
    if (!asked.insert(name).second) return;
    for (auto &hider : backend.at("hidden_by").items()) {
        if (find_variable(hider.key())) ask(rules.backend(hider.value()));
    }
    Texts steps;
    if (auto named = visible.empty() ? std::nullopt : find_variable(visible)) steps.push_back(step("variable", visible + "=" + *named));
    steps.push_back(step("cards", dump({{"backend", name}, {"host", host}})));
    double seconds = rules.seconds_in("GPU_TIMEOUT", "bad_timeout", rules["seconds"].at("listing"));
    Outcome outcome = run_steps(rules, installation.role("runner"), steps, seconds);
    if (outcome.stop != Stop::none) {
        host["gpu_problems"][name] = rules.say("driver_died", {{"library", backend.at("library")}, {"problem", outcome.problem}});
        host["faulty_drivers"].push_back(name);
        return;
    }
    // The driver's file comes apart from the JSON, as a path need not be text.
    size_t end = outcome.replies.back().find('\0');
    host = Json::parse(outcome.replies.back().substr(0, end));
    drivers[name] = outcome.replies.back().substr(end + 1);
}

GpuChoice Gpus::choose() {
    for (auto &backend : rules["backends"]) {
        for (auto &module : installation.gpu_modules) {
            bool wanted = forced.empty() || forced == "require" || module.at("name") == forced;
            if (wanted && module.at("backend") == backend.at("name")) ask(backend);
        }
    }
    return choose_gpu(rules, host, installation.gpu_modules, forced, failed);
}

// What must be open before the module is, the driver first.
Texts Gpus::libraries(const Json &module) const {
    Texts files = find_libraries(installation, module);
    auto driver = drivers.find(module.at("backend"));
    if (driver != drivers.end() && !driver->second.empty()) files.insert(files.begin(), driver->second);
    return files;
}

struct Selection {
    // The module's own indices of the cards.
    std::vector<int32_t> devices;
    // What it must find in the environment while it starts, and what must stay there.
    std::map<Text, Text> passing, lasting;
};

static Selection select(const Rules &rules, const Json &module, const Json &cards) {
    const Json &backend = rules.backend(module.at("backend"));
    Text visible = backend.at("visible_devices");
    Selection selection;
    Texts indices;
    for (auto &card : cards) {
        int32_t index = card.value(text_of(backend, "index_key"), 0);
        selection.devices.push_back(visible.empty() ? index : static_cast<int32_t>(indices.size()));
        indices.push_back(std::to_string(index));
        if (field(card, "kind") == "software") selection.lasting = rules["software"].at("variables");
    }
    if (!visible.empty()) selection.passing[visible] = join(indices, ",");
    return selection;
}

// ggml's switches for working round a driver's faults must reach the self-test too.
static Texts switches(const Rules &rules) {
    std::map<Text, Text> found;
    for (auto &entry : environment()) {
        Text name = entry.substr(0, entry.find('='));
        for (auto &backend : rules["backends"]) {
            if (starts_with(name, backend.at("switches")) && !ends_with(name, "_DEVICES")) found[name] = entry;
        }
    }
    Texts entries;
    for (auto &[name, entry] : found) entries.push_back(entry);
    return entries;
}

Trial Gpus::trial(const Json &module, const Json &card, const Json &cpu_module) const {
    Trial trial;
    trial.name = module.at("name");
    trial.cpu_module = cpu_module.at("module");
    trial.card = card.at("name");
    if (field(card, "kind") == "software") trial.only = rules["software"].at("types");
    Selection selection = select(rules, module, Json::array({card}));
    selection.passing.merge(selection.lasting);
    for (auto &entry : switches(rules)) trial.steps.push_back(step("variable", entry));
    for (auto &[name, value] : selection.passing) trial.steps.push_back(step("variable", name + "=" + value));
    Texts files = libraries(module);
    for (auto &file : files) trial.steps.push_back(step("library", file));
    files.push_back(installation.file_of(module));
    trial.steps.push_back(step("gpu", files.back(), selection.devices.at(0)));

    // Hashing a gigabyte at each start would take seconds; sizes and times stand in.
    Json stamps = Json::array();
    for (auto &file : files) {
        stamps.push_back(Json::array({fs::canonical(path_of(file)).u8string(), fs::file_size(path_of(file)), modified(file)}));
    }
    Json cuda = Json::array({host.at("cuda_driver"), field(card, "compute_capability")});
    Json driver = card.value(text_of(rules.backend(module.at("backend")), "driver_key"), cuda);
    Json what = Json::array({card.at("name"), field(card, "uuid"), driver});
    if (truthy(field(host, "system_release"))) what.push_back(host.at("system_release"));
    trial.identity = Json::array({installation.core.at("core"), module.at("files"), stamps, what, switches(rules)});
    return trial;
}

void Gpus::register_cards(const Json &module, const std::vector<int> &cards) const {
    for (auto &file : libraries(module)) {
        if (!library_open(file.c_str(), true)) throw std::runtime_error(library_error());
    }
    Json chosen = Json::array();
    for (int index : cards) chosen.push_back(host.at("gpus").at(index));
    Selection selection = select(rules, module, chosen);
    for (auto &[name, value] : selection.lasting) set_variable(name, value);
    Variables passing(selection.passing);
    try {
        register_gpu_module(installation.file_of(module), selection.devices);
    } catch (const Error &error) {
        throw std::runtime_error(error.what());
    }
}

// One sentence for each card or driver that the user would expect to be at work.
Texts Gpus::causes(const GpuChoice &choice) const {
    Texts lines;
    const Json &cards = host.at("gpus");
    for (int index = 0; index < static_cast<int>(cards.size()); index++) {
        const Json &card = cards[index], &kind = field(card, "kind");
        bool minor = (kind == "software" && !truthy(field(card, "named"))) || (kind == "integrated" && !choice.gpu.empty());
        if (minor || std::count(choice.cards.begin(), choice.cards.end(), index)) continue;
        Texts reasons;
        for (auto &[name, by_card] : choice.reasons) {
            if (by_card.count(index) && !by_card.at(index).empty()) reasons.push_back(name + " " + by_card.at(index));
        }
        if (reasons.empty() && choice.gpu == forced && !forced.empty()) continue;
        lines.push_back(text_of(card, "name") + " is not used: " + (reasons.empty() ? "no variant in use serves it" : join(reasons, "; ")) + ".");
    }
    if (!choice.gpu.empty()) return lines;
    for (auto &name : host.at("faulty_drivers")) {
        lines.push_back(text_of(rules.backend(name), "title") + " is not used: " + text_of(host.at("gpu_problems"), name) + ".");
    }
    if (lines.empty() && truthy(host.at("gpu_signs")) && truthy(field(installation.core, "gpu_offers"))) {
        Texts reasons;
        for (auto &[name, reason] : choice.rejected) reasons.push_back(name + " " + reason);
        lines.push_back("This machine has a GPU, but " + (reasons.empty() ? "no GPU variant is installed" : join(reasons, "; ")) + ".");
    }
    return lines;
}

Text Gpus::load(const Json &cpu_module) {
    if (forced == "none") return "";
    GpuChoice choice;
    while (!(choice = choose()).gpu.empty()) {
        const Json &module = named(installation.gpu_modules, choice.gpu);
        Reasons objections, withheld;
        try {
            for (int index : choice.cards) {
                Objection found = objection(installation, trial(module, host.at("gpus").at(index), cpu_module));
                for (auto &type : found.types) withheld[type] = choice.gpu + " " + found.reason;
                if (found.types.empty() && !found.reason.empty()) objections[std::to_string(index)] = found.reason;
            }
            if (objections.empty()) {
                register_cards(module, choice.cards);
                for (auto &[type, reason] : withheld) withhold(type, reason);
                break;
            }
        } catch (const Error &lacking) {
            objections[EVERY_CARD] = lacking.what();
        } catch (const std::exception &error) {
            objections[EVERY_CARD] = rules.say("did_not_load", {{"problem", error.what()}});
        }
        failed[choice.gpu].merge(objections);
    }
    Text cause = join(causes(choice), " "), setting = rules["prefix"].get<Text>() + "_GPU";
    if (!cause.empty() && forced.empty() && (!failed.empty() || truthy(field(host, "faulty_drivers")))) cause = with_damage(cause);
    if (choice.gpu.empty() && !forced.empty()) {
        Texts reasons;
        for (auto &[name, reason] : choice.rejected) reasons.push_back(name + " " + reason + ".");
        if (cause.empty()) cause = reasons.empty() ? "This runtime has no GPU variant installed." : join(reasons, " ");
        throw Error(setting + " is " + forced + ", but no GPU can be used. " + cause);
    }
    if (cause.empty()) return "";
    if (choice.gpu.empty()) return "runs on the CPU. " + cause + " " + setting + "=none silences this.";
    return "runs on " + choice.gpu + ". " + cause;
}

}  // namespace choice
