#include "evaluate/cuda.hpp"

namespace choice {

namespace {

// Of nvcc's name for it, such as 86 or 120a.
Version capability(const std::string &architecture) {
    const long number = version_in(architecture).first;
    return {number / 10, number % 10};
}

bool any_fits(const std::vector<std::string> &architectures, Version oldest, Version card) {
    return std::any_of(architectures.begin(), architectures.end(), [&](const std::string &name) {
        if (ends_with(name, "a")) return capability(name) == card;
        return oldest <= capability(name) && capability(name) <= card;
    });
}

std::string dotted(Version version) { return std::to_string(version.first) + "." + std::to_string(version.second); }

}  // namespace

Version oldest_driver(const Rules &rules, const CudaCode &code) {
    const Version first_of_its_major = {version_in(code.toolkit).first, 0};
    return code.compression == "zstd" ? std::max(first_of_its_major, rules.zstd_driver) : first_of_its_major;
}

std::optional<Version> least_driver(const Rules &rules, const CudaCode &code, const Card &card) {
    const Version own = version_in(card.compute_capability);
    if (any_fits(code.native, {own.first, 0}, own)) return oldest_driver(rules, code);
    // ggml launches kernels as for the module's newest architecture that is not past the card's.
    // Older PTX has other tile sizes, and lacks some of those kernels.
    std::vector<std::string> held = code.native;
    append(held, code.ptx);
    Version assumed = {0, 0};
    for (const std::string &name : held) {
        if (capability(name) <= own) assumed = std::max(assumed, capability(name));
    }
    // The driver compiles PTX, and knows none that is newer than itself.
    if (any_fits(code.ptx, assumed, own)) return std::max(oldest_driver(rules, code), version_in(code.toolkit));
    return std::nullopt;
}

int driver_release(const Rules &rules, Version api) { return value_in(rules.driver_releases, dotted(api)); }

std::string driver_name(const Rules &rules, Version api) {
    const int number = driver_release(rules, api);
    const char *key = number ? "numbered_driver" : "some_driver";
    return rules.say(key, {{"api", dotted(api)}, {"number", std::to_string(number)}});
}

std::string cuda_rejection(const Rules &rules, const Host &host, const CudaCode &code, const Card &card) {
    const std::optional<Version> least = least_driver(rules, code, card);
    if (!least) return rules.say("no_code", {{"card", card.name}, {"capability", card.compute_capability}});
    if (!host.cuda_driver.empty() && version_in(host.cuda_driver) >= *least) return "";
    const char *key = host.cuda_driver.empty() ? "no_driver" : "old_driver";
    return rules.say(key, {{"driver", driver_name(rules, *least)}, {"card", card.name}, {"found", host.cuda_driver}});
}

bool is_doubtful(const Rules &rules, const Host &host, const CudaCode &code) {
    const Version driver = version_in(host.cuda_driver);
    return driver == rules.doubtful_driver && version_in(code.toolkit) > driver;
}

}  // namespace choice
