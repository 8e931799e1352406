#include "evaluate/gpu.hpp"

#include <tuple>

#include "evaluate/cuda.hpp"

namespace choice {

namespace {

std::string platform_mismatch(const Rules &rules, const Host &host, const Target &target) {
    if (host.os != target.os) return rules.say("other_system", {{"wanted", target.os}, {"found", host.os}});
    if (host.arch != target.arch) return rules.say("other_system", {{"wanted", target.arch}, {"found", host.arch}});
    if (target.libc.empty()) return "";
    // A libc that is not named is glibc, and one without a version is recent.
    const std::string found = host.libc.empty() ? "glibc" : host.libc;
    auto family = [](const std::string &libc) { return libc.substr(0, libc.find(' ')); };
    const bool is_too_old = !numbers_in(found).empty() && numbers_in(found) < numbers_in(target.libc);
    if (family(found) == family(target.libc) && !is_too_old) return "";
    return rules.say("other_libc", {{"wanted", target.libc}, {"found", found}});
}

bool concerns(const Backend &backend, const Card &card) {
    if (!backend.vendor.empty() && backend.vendor != card.vendor) return false;
    const Json described = card;
    return has(described, backend.card_key) && described[backend.card_key] != false;
}

std::string card_rejection(const Rules &rules, const Host &host, const GpuVariant &variant, const Card &card,
                           const std::string &forced) {
    if (!card.is_wanted()) {
        auto is_real = [](const Card &other) { return other.vulkan.value_or(false) && !other.is_software(); };
        const bool is_alone = std::none_of(host.gpus.begin(), host.gpus.end(), is_real);
        if (!is_alone || variant.name != forced) return rules.say("software_device", {{"card", card.name}});
    }
    if (!variant.gfx_targets.empty() && !contains(variant.gfx_targets, card.gfx_target)) {
        return rules.say("no_target", {{"card", card.name}, {"target", card.gfx_target}});
    }
    return variant.cuda ? cuda_rejection(rules, host, *variant.cuda, card) : "";
}

std::string joined(const Fit &fit) {
    std::vector<std::string> distinct;
    for (const auto &[card, reason] : fit.reasons) {
        if (!reason.empty()) add_once(distinct, reason);
    }
    return join(distinct, ", and ");
}

std::string why_no_card(const Rules &rules, const Host &host, const Backend &backend) {
    const std::string problem = value_in(host.gpu_problems, backend.name);
    return problem.empty() ? backend.no_card : rules.say("driver_problem", {{"problem", problem}});
}

// Beside a card of its own, a processor's built-in GPU only slows a model down.
std::vector<size_t> fast_cards(const Host &host, const std::vector<size_t> &cards) {
    std::vector<size_t> fast;
    for (const size_t index : cards) {
        if (!host.gpus[index].is_integrated() || host.gpus[index].is_named) fast.push_back(index);
    }
    return fast;
}

// A variant that can use at least one card.
struct Serving {
    Fit fit;
    std::vector<size_t> cards;
    std::vector<size_t> fast;
    bool is_for_one_vendor;
    bool is_doubtful;

    const std::vector<size_t> &preferred() const { return fast.empty() ? cards : fast; }
    auto merit() const { return std::tuple(!fast.empty(), is_for_one_vendor, preferred().size(), !is_doubtful); }
};

std::vector<GpuVariant> ranked(std::vector<GpuVariant> variants) {
    std::sort(variants.begin(), variants.end(), [](const GpuVariant &first, const GpuVariant &second) {
        return std::tie(second.rank, first.name) < std::tie(first.rank, second.name);
    });
    return variants;
}

// Adds the variant's fit to the choice, and its reason if it serves no card.
std::optional<Serving> try_variant(const Rules &rules, const Host &host, const GpuQuestion &question,
                                   const GpuVariant &variant, GpuChoice &choice) {
    const Backend *backend = named(rules.backends, variant.backend);
    if (!question.forced.empty() && question.forced != "require" && question.forced != variant.name) {
        choice.rejected[variant.name] = rules.say("not_forced", {{"forced", question.forced}});
        return std::nullopt;
    }
    if (!backend) {
        choice.rejected[variant.name] = rules.say("unknown_backend", {{"backend", variant.backend}});
        return std::nullopt;
    }
    const Reasons failures = value_in(question.failed, variant.name);
    std::string for_all = backend->only_on.empty() ? "" : not_arm64(rules, host);
    if (for_all.empty()) for_all = platform_mismatch(rules, host, variant.target);
    if (for_all.empty()) for_all = value_in(failures, EVERY_CARD);

    Fit fit = {variant.name, variant.backend, {}};
    std::vector<size_t> cards;
    for (size_t index = 0; index < host.gpus.size(); index++) {
        if (!concerns(*backend, host.gpus[index])) continue;
        std::string reason = for_all;
        if (reason.empty()) reason = card_rejection(rules, host, variant, host.gpus[index], question.forced);
        if (reason.empty()) reason = value_in(failures, std::to_string(index));
        if (reason.empty()) cards.push_back(index);
        fit.reasons[index] = reason;
    }
    choice.fits.push_back(fit);
    if (!cards.empty()) {
        const bool has_doubt = variant.cuda && is_doubtful(rules, host, *variant.cuda);
        return Serving{fit, cards, fast_cards(host, cards), !backend->vendor.empty(), has_doubt};
    }
    if (for_all.empty()) for_all = fit.reasons.empty() ? why_no_card(rules, host, *backend) : joined(fit);
    choice.rejected[variant.name] = for_all;
    return std::nullopt;
}

}  // namespace

std::string not_arm64(const Rules &rules, const Host &host) {
    if (host.os != "macos" || host.arch == "aarch64") return "";
    auto is_apples = [](const Card &card) { return card.vendor == "apple"; };
    const bool has_apple_gpu = std::any_of(host.gpus.begin(), host.gpus.end(), is_apples);
    return rules.say(has_apple_gpu || host.is_translated ? "rosetta" : "not_arm64");
}

GpuChoice choose_gpu(const Rules &rules, const Host &host, const GpuQuestion &question) {
    GpuChoice choice;
    std::vector<Serving> serving;
    for (const GpuVariant &variant : ranked(question.variants)) {
        if (const auto found = try_variant(rules, host, question, variant, choice)) serving.push_back(*found);
    }
    if (serving.empty()) return choice;

    // Of equals this takes the first, which has the highest rank.
    auto is_worse = [](const Serving &first, const Serving &second) { return first.merit() < second.merit(); };
    const Serving &best = *std::max_element(serving.begin(), serving.end(), is_worse);
    choice.gpu = best.fit.name;
    choice.cards = best.preferred();
    for (const Serving &other : serving) {
        if (other.fit.backend != best.fit.backend) continue;
        const std::map<std::string, std::string> values = {{"best", choice.gpu}, {"reason", joined(other.fit)}};
        if (other.cards.size() < best.cards.size()) {
            choice.rejected[other.fit.name] = rules.say("fewer_cards", values);
        } else if (other.is_doubtful && !best.is_doubtful) {
            choice.rejected[other.fit.name] = rules.say("doubtful_driver", values);
        }
    }
    return choice;
}

}  // namespace choice
