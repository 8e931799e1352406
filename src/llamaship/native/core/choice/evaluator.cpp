#include "evaluator.hpp"

#include <algorithm>

namespace choice {

using Version = std::pair<long, long>;

std::vector<const Json *> ranked(const Json &candidates) {
    std::vector<const Json *> order;
    for (auto &candidate : candidates) order.push_back(&candidate);
    std::sort(order.begin(), order.end(), [](const Json *a, const Json *b) {
        return a->at("rank") != b->at("rank") ? a->at("rank") > b->at("rank") : a->at("name") < b->at("name");
    });
    return order;
}

static Text noted(const Reasons &reasons, const Text &key) { return reasons.count(key) ? reasons.at(key) : ""; }

static bool strikes(const Json &fault, const Json &host) {
    auto has = [&](const Json &flag) { return holds(host.at("cpu_flags"), flag); };
    const Json &with = fault.at("with_flags"), &without = fault.at("without_flags");
    return std::all_of(with.begin(), with.end(), has) && std::none_of(without.begin(), without.end(), has) &&
           !holds(fault.at("sve_bits_other_than"), field(host, "sve_bits"));
}

static Text cpu_rejection(const Rules &rules, const Json &host, const Json &candidate) {
    Texts missing;
    for (auto &flag : candidate.at("needs")) {
        if (!holds(host.at("cpu_flags"), flag)) missing.push_back(flag);
    }
    if (!missing.empty()) return rules.say("lacks_flags", {{"flags", join(missing, ", ")}});
    for (auto &fault : candidate.at("known_faults")) {
        if (!strikes(fault, host)) continue;
        bool unknown = truthy(fault.at("sve_bits_other_than")) && !truthy(field(host, "sve_bits"));
        return rules.say(unknown ? "fault_of_unknown_width" : "known_fault", {{"reason", fault.at("reason")}});
    }
    return "";
}

std::vector<const Json *> cpu_order(const Json &host, const Json &candidates, const Text &tuned) {
    auto place = [&](const Json *candidate) {
        const Json &slower = field(*candidate, "slower_on");
        auto is_here = [&](const Json &start) { return starts_with(text_of(host, "cpu_id") + "-", start.get<Text>() + "-"); };
        return std::pair(candidate->at("name") != tuned, std::any_of(slower.begin(), slower.end(), is_here));
    };
    std::vector<const Json *> order = ranked(candidates);
    std::stable_sort(order.begin(), order.end(), [&](const Json *a, const Json *b) { return place(a) < place(b); });
    return order;
}

CpuChoice choose_cpu(const Rules &rules, const Json &host, const Json &candidates, const Text &forced, const Reasons &broken, const Text &tuned) {
    CpuChoice choice;
    for (const Json *candidate : cpu_order(host, candidates, tuned)) {
        Text name = candidate->at("name"), reason = cpu_rejection(rules, host, *candidate);
        if (reason.empty()) reason = noted(broken, name);
        if (reason.empty() && !forced.empty() && forced != name) reason = rules.say("not_forced", {{"forced", forced}});
        if (reason.empty()) {
            choice.usable.push_back(name);
        } else {
            choice.rejected[name] = reason;
        }
    }
    return choice;
}

static Text platform_mismatch(const Rules &rules, const Json &host, const Json &target) {
    for (const char *key : {"os", "arch"}) {
        if (host.at(key) != target.at(key)) return rules.say("other_system", {{"wanted", target.at(key)}, {"found", host.at(key)}});
    }
    // A libc that is not named is glibc, and one without a version is recent.
    Text wanted = text_of(target, "libc"), found = truthy(field(host, "libc")) ? text_of(host, "libc") : "glibc";
    if (wanted.empty()) return "";
    bool too_old = !numbers_in(found).empty() && numbers_in(found) < numbers_in(wanted);
    if (split(found, ' ').at(0) == split(wanted, ' ').at(0) && !too_old) return "";
    return rules.say("other_libc", {{"wanted", wanted}, {"found", found}});
}

static Version version(const Text &text) {
    auto numbers = numbers_in(text);
    numbers.resize(2);
    return {numbers[0], numbers[1]};
}

// The oldest driver API on which a CUDA module runs on that card.
// Of nvcc's name for it, such as 86 or 120a.
static Version capability(const Text &architecture) {
    long number = numbers_in(architecture).at(0);
    return {number / 10, number % 10};
}

static std::optional<Version> least_driver(const Rules &rules, const Json &code, const Json &card) {
    Version toolkit = version(code.at("toolkit")), own = version(text_of(card, "compute_capability"));
    Version floor = std::max<Version>({toolkit.first, 0}, code.at("compression") == "zstd" ? rules["zstd_driver"].get<Version>() : Version{});
    auto any_fits = [&](const Json &architectures, Version oldest) {
        return std::any_of(architectures.begin(), architectures.end(), [&](const Json &name) {
            return ends_with(name, "a") ? capability(name) == own : oldest <= capability(name) && capability(name) <= own;
        });
    };
    if (any_fits(code.at("native"), {own.first, 0})) return floor;
    // ggml launches kernels as for the module's newest architecture that is not past the card's.
    Version assumed = {};
    for (const char *kind : {"native", "ptx"}) {
        for (auto &name : code.at(kind)) assumed = capability(name) <= own ? std::max(assumed, capability(name)) : assumed;
    }
    // The driver compiles PTX, and knows none that is newer than itself.
    if (any_fits(code.at("ptx"), assumed)) return std::max(floor, toolkit);
    return std::nullopt;
}

static Text driver_name(const Rules &rules, Version least) {
    Text api = std::to_string(least.first) + "." + std::to_string(least.second);
    const Json &number = field(rules["driver_releases"], api);
    return rules.say(number.is_null() ? "some_driver" : "numbered_driver", {{"api", api}, {"number", number.dump()}});
}

static bool is_software(const Json &card) { return field(card, "kind") == "software"; }

static Text card_rejection(const Rules &rules, const Json &host, const Json &candidate, const Json &card, const Text &forced) {
    Text name = card.at("name");
    if (is_software(card) && !truthy(field(card, "named"))) {
        auto is_real = [](const Json &other) { return truthy(field(other, "vulkan")) && !is_software(other); };
        bool alone = std::none_of(host.at("gpus").begin(), host.at("gpus").end(), is_real);
        if (!alone || candidate.at("name") != forced) return rules.say("software_device", {{"card", name}});
    }
    if (!truthy(field(candidate, "cuda"))) return "";
    auto least = least_driver(rules, candidate.at("cuda"), card);
    if (!least) return rules.say("no_code", {{"card", name}, {"capability", text_of(card, "compute_capability")}});
    Text found = text_of(host, "cuda_driver");
    if (!found.empty() && version(found) >= *least) return "";
    return rules.say(found.empty() ? "no_driver" : "old_driver", {{"driver", driver_name(rules, *least)}, {"card", name}, {"found", found}});
}

static Text variant_rejection(const Rules &rules, const Json &host, const Json &candidate, const Json &backend) {
    if (truthy(backend.at("only_on")) && host.at("os") == "macos" && host.at("arch") != "aarch64") {
        const Json &cards = field(host, "gpus");
        bool apple = std::any_of(cards.begin(), cards.end(), [](const Json &card) { return card.at("vendor") == "apple"; });
        return rules.say(apple || truthy(field(host, "translated")) ? "rosetta" : "not_arm64");
    }
    return platform_mismatch(rules, host, candidate);
}

static Text joined(const std::map<int, Text> &reasons) {
    Texts distinct;
    for (auto &[card, reason] : reasons) {
        if (!reason.empty() && !std::count(distinct.begin(), distinct.end(), reason)) distinct.push_back(reason);
    }
    return join(distinct, ", and ");
}

// Beside a card of its own, a processor's built-in GPU only slows a model down.
static std::vector<int> preferred(const Json &gpus, const std::vector<int> &cards) {
    std::vector<int> fast;
    for (int index : cards) {
        if (field(gpus[index], "kind") != "integrated" || truthy(field(gpus[index], "named"))) fast.push_back(index);
    }
    return fast.empty() ? cards : fast;
}

GpuChoice choose_gpu(const Rules &rules, const Json &host, const Json &candidates, const Text &forced, const Failures &failed) {
    struct Served {
        Text name;
        const Json *backend;
        std::vector<int> cards;
        // A backend for one vendor's cards is preferred to one for any.
        std::pair<bool, size_t> merit() const { return {truthy(backend->at("vendor")), cards.size()}; }
    };
    GpuChoice choice;
    std::vector<Served> served;
    const Json &gpus = field(host, "gpus");
    for (const Json *candidate : ranked(candidates)) {
        Text name = candidate->at("name");
        if (!forced.empty() && forced != "require" && forced != name) {
            choice.rejected[name] = rules.say("not_forced", {{"forced", forced}});
            continue;
        }
        const Json &backend = rules.backend(candidate->at("backend"));
        if (backend.is_null()) {
            choice.rejected[name] = rules.say("unknown_backend", {{"backend", candidate->at("backend")}});
            continue;
        }
        Reasons failures = failed.count(name) ? failed.at(name) : Reasons{};
        Text whole = variant_rejection(rules, host, *candidate, backend);
        if (whole.empty()) whole = noted(failures, EVERY_CARD);
        auto &reasons = choice.reasons[name];
        std::vector<int> cards;
        for (int index = 0; index < static_cast<int>(gpus.size()); index++) {
            const Json &card = gpus[index], &vendor = backend.at("vendor");
            if ((!vendor.is_null() && vendor != card.at("vendor")) || !truthy(field(card, backend.at("card_key")))) continue;
            Text reason = whole.empty() ? card_rejection(rules, host, *candidate, card, forced) : whole;
            reasons[index] = reason.empty() ? noted(failures, std::to_string(index)) : reason;
            if (reasons[index].empty()) cards.push_back(index);
        }
        if (!cards.empty()) {
            served.push_back({name, &backend, cards});
            continue;
        }
        Text problem = text_of(field(host, "gpu_problems"), backend.at("name"));
        Text none = problem.empty() ? text_of(backend, "no_card") : rules.say("driver_problem", {{"problem", problem}});
        choice.rejected[name] = !whole.empty() ? whole : !reasons.empty() ? joined(reasons) : none;
    }
    if (served.empty()) return choice;

    // Of equals this takes the first, which has the highest rank.
    auto best = std::max_element(served.begin(), served.end(), [](auto &a, auto &b) { return a.merit() < b.merit(); });
    choice.gpu = best->name;
    choice.cards = preferred(gpus, best->cards);
    for (auto &other : served) {
        if (other.backend != best->backend || other.cards.size() >= best->cards.size()) continue;
        choice.rejected[other.name] = rules.say("fewer_cards", {{"best", best->name}, {"reason", joined(choice.reasons[other.name])}});
    }
    return choice;
}

}  // namespace choice
