#include "evaluate/advice.hpp"

#include "evaluate/cuda.hpp"

namespace choice {

namespace {

class Adviser {
   public:
    Adviser(const Rules &rules, const Host &host, const GpuQuestion &question, const std::vector<GpuVariant> &offered)
        : rules(rules), host(host), question(question), choice(choose_gpu(rules, host, question)) {
        for (const GpuVariant &variant : offered) {
            if (!named(question.variants, variant.name)) others.push_back(variant);
        }
    }

    std::string advice() {
        if (!choice.gpu.empty() && choice.gpu == question.forced) {
            on_forced_variant();
        } else {
            on_drivers();
            on_unlisted_devices();
            for (size_t index = 0; index < host.gpus.size(); index++) on_card(index);
        }
        return join(lines, " ");
    }

   private:
    void tell(const std::string &key, const std::map<std::string, std::string> &values) {
        add_once(lines, rules.say(key, values));
    }

    std::string offer(const GpuVariant &variant) const { return rules.say("offer", {{"extra", variant.extra}}); }

    // The user has ruled the other variants out, but not this one's cards.
    void on_forced_variant() {
        for (const size_t index : choice.cards) {
            if (!host.gpus[index].is_wanted()) return tell("slow_software", {{"card", host.gpus[index].name}});
        }
        for (const auto &[index, reason] : named(choice.fits, choice.gpu)->reasons) {
            if (reason.empty() || !host.gpus[index].is_wanted()) continue;
            tell("unused", {{"what", host.gpus[index].name}, {"cause", choice.gpu + " " + reason}});
        }
    }

    std::vector<std::string> silent_drivers() const {
        std::vector<std::string> backends = host.faulty_drivers;
        append(backends, host.unasked_drivers);
        return backends;
    }

    void on_drivers() {
        for (const std::string &name : silent_drivers()) {
            const Backend *backend = named(rules.backends, name);
            if (!backend || (backend->vendor.empty() && !choice.gpu.empty())) continue;
            tell("unused", {{"what", backend->title}, {"cause", value_in(host.gpu_problems, name)}});
        }
    }

    // The first that the release has, and that could serve the vendor's cards.
    std::string backend_for(const std::string &vendor) const {
        for (const Backend &backend : rules.backends) {
            if (!backend.vendor.empty() && backend.vendor != vendor) continue;
            auto uses_it = [&](const GpuVariant &variant) { return variant.backend == backend.name; };
            if (std::any_of(question.variants.begin(), question.variants.end(), uses_it)) return backend.name;
            if (backend.is_listed_by_toolkit) continue;
            if (std::any_of(others.begin(), others.end(), uses_it)) return backend.name;
        }
        return "";
    }

    // From its device file alone, a GPU of Intel's or AMD's may be the processor's own.
    bool may_be_minor(const std::string &vendor) const {
        return std::any_of(choice.cards.begin(), choice.cards.end(), [&](size_t index) {
            return vendor == "intel" || (vendor == "amd" && !host.gpus[index].is_integrated());
        });
    }

    void on_unlisted_devices() {
        for (const std::string &vendor : host.gpu_signs) {
            const std::string backend = backend_for(vendor);
            auto is_theirs = [&](const Card &card) { return card.vendor == vendor; };
            if (backend.empty() || std::any_of(host.gpus.begin(), host.gpus.end(), is_theirs)) continue;
            if (may_be_minor(vendor) || contains(silent_drivers(), backend)) continue;
            const bool is_explained = host.gpu_problems.count(backend);
            const std::string cause = is_explained ? host.gpu_problems.at(backend) : rules.say("no_driver_lists_it");
            tell("unlisted", {{"vendor", value_in(rules.vendor_titles, vendor)}, {"cause", cause}});
        }
    }

    void on_card(size_t index) {
        const Card &card = host.gpus[index];
        if (!card.is_wanted()) return;
        if (contains(choice.cards, index)) return on_second_best(index);
        if (!choice.gpu.empty() && card.is_integrated()) return;
        const std::vector<std::string> causes = causes_for(index);
        const std::string cause = causes.empty() ? rules.say("no_variant_in_use") : join(causes, "; ");
        std::string line = rules.say("unused", {{"what", card.name}, {"cause", cause}});
        const std::string cure = is_waiting(index) ? "" : cure_for(index);
        add_once(lines, cure.empty() ? line : line + " " + cure);
    }

    // The card is in use, but not by the variant that the user would expect.
    void on_second_best(size_t index) {
        const std::string &backend_in_use = named(choice.fits, choice.gpu)->backend;
        for (const Fit &fit : choice.fits) {
            const std::string reason = reason_of(fit, index);
            if (reason.empty() || (!question.failed.count(fit.name) && fit.backend == backend_in_use)) continue;
            tell("second_best", {{"best", choice.gpu}, {"cause", fit.name + " " + reason}});
        }
    }

    // Also for a card of the variant's vendor that only another backend lists.
    std::string reason_of(const Fit &fit, size_t index) const {
        const Backend &backend = *named(rules.backends, fit.backend);
        const std::string problem = value_in(host.gpu_problems, backend.name);
        const bool is_untold = backend.is_listed_by_toolkit && !contains(silent_drivers(), backend.name);
        if (!problem.empty() && is_untold && backend.vendor == host.gpus[index].vendor) {
            return rules.say("driver_problem", {{"problem", problem}});
        }
        return value_in(fit.reasons, index);
    }

    std::vector<std::string> causes_for(size_t index) const {
        std::vector<std::string> causes;
        for (const Fit &fit : choice.fits) {
            const std::string reason = reason_of(fit, index);
            if (!reason.empty()) causes.push_back(fit.name + " " + reason);
        }
        return causes;
    }

    // A variant needs a library, or a self-test that could not finish. Another extra would not help.
    bool is_waiting(size_t index) const {
        return std::any_of(question.failed.begin(), question.failed.end(), [&](const auto &variant) {
            return starts_with(value_in(variant.second, EVERY_CARD), "needs") ||
                   starts_with(value_in(variant.second, std::to_string(index)), "needs");
        });
    }

    std::string cure_for(size_t index) const {
        const Card &card = host.gpus[index];
        auto serves_it = [&](const Fit &fit) { return fit.serves(index); };
        const auto able = std::find_if(choice.fits.begin(), choice.fits.end(), serves_it);
        const bool is_served = able != choice.fits.end();
        GpuChoice better = choose_gpu(rules, host, {others, "", {}});
        if (!contains(better.cards, index) || (is_served && better.cards.size() <= choice.cards.size())) {
            if (is_served) return rules.say("force_another", {{"name", able->name}});
            Host alone = host;
            alone.gpus = {card};
            better = choose_gpu(rules, alone, {others, "", {}});
        }
        const std::vector<std::string> cures = things_to_install(card, named(others, better.gpu));
        if (!cures.empty()) return rules.say("install", {{"things", join(cures, ", or install ")}});
        return causes_for(index).empty() ? why_no_cure(card) : "";
    }

    std::vector<std::string> things_to_install(const Card &card, const GpuVariant *better) const {
        std::vector<std::string> things;
        if (better) things.push_back(offer(*better));
        if (const auto update = newer_driver(card, question.variants)) {
            things.push_back(driver_name(rules, update->first));
        } else if (const auto both = better ? std::nullopt : newer_driver(card, others)) {
            things.push_back(driver_name(rules, both->first) + " and " + offer(*both->second));
        }
        return things;
    }

    // The smallest update that would let one of the variants serve the card.
    std::optional<std::pair<Version, const GpuVariant *>> newer_driver(const Card &card,
                                                                       const std::vector<GpuVariant> &variants) const {
        std::optional<std::pair<Version, const GpuVariant *>> best;
        for (const GpuVariant &variant : variants) {
            const auto least = variant.cuda ? least_driver(rules, *variant.cuda, card) : std::nullopt;
            if (!least || *least <= version_in(host.cuda_driver)) continue;
            // With no driver at all, the oldest that would do may be older than the card.
            const bool is_better = !best || (host.cuda_driver.empty() ? *least > best->first : *least < best->first);
            if (is_better) best = {*least, &variant};
        }
        return best;
    }

    std::string why_no_cure(const Card &card) const {
        if (card.vendor == "nvidia" && card.compute_capability.empty()) return rules.say("no_capability");
        const std::string translated = card.vendor == "apple" ? not_arm64(rules, host) : "";
        if (!translated.empty()) return "Metal " + translated + ".";
        return rules.say(card.vulkan == false ? "old_vulkan" : "no_variant_at_all");
    }

    const Rules &rules;
    const Host &host;
    const GpuQuestion &question;
    const GpuChoice choice;
    // Those that are offered and not installed.
    std::vector<GpuVariant> others;
    std::vector<std::string> lines;
};

// How many kinds of card it would serve, or less than 0 if it is of no use here.
int breadth(const Rules &rules, const std::vector<std::string> &signs, int release, const GpuVariant &variant) {
    const Backend *backend = named(rules.backends, variant.backend);
    if (!backend || (!backend->vendor.empty() && !contains(signs, backend->vendor))) return -1;
    if (backend->is_listed_by_toolkit) return -1;
    if (!variant.cuda) return 0;
    if (release > 0 && release < driver_release(rules, oldest_driver(rules, *variant.cuda))) return -1;
    return static_cast<int>(variant.cuda->native.size()) + 1;
}

}  // namespace

std::string advise(const Rules &rules, const Host &host, const GpuQuestion &question,
                   const std::vector<GpuVariant> &offered) {
    return question.forced == "none" ? "" : Adviser(rules, host, question, offered).advice();
}

std::string advise_from_signs(const Rules &rules, const std::vector<std::string> &signs, int release,
                              const std::vector<GpuVariant> &offered) {
    if (signs.empty()) return "";
    auto merit = [&](const GpuVariant &variant) {
        return std::pair(breadth(rules, signs, release, variant), variant.rank);
    };
    auto is_worse = [&](const GpuVariant &first, const GpuVariant &second) { return merit(first) < merit(second); };
    const auto best = std::max_element(offered.begin(), offered.end(), is_worse);
    const bool has_nvidia = contains(signs, "nvidia");
    if (best == offered.end() || merit(*best).first < 0) {
        // Another vendor's GPU may be the processor's own, from which nobody expects much.
        return has_nvidia ? "This machine has an NVIDIA GPU, and this release has no GPU variant for it." : "";
    }
    const std::string vendor = value_in(rules.vendor_titles, has_nvidia ? "nvidia" : signs[0]);
    return "This machine has " + vendor + " GPU or its driver, and no GPU variant is installed. Install " +
           rules.say("offer", {{"extra", best->extra}}) + ", or ask `" SHIP_RELEASE " doctor` which suits the card.";
}

}  // namespace choice
