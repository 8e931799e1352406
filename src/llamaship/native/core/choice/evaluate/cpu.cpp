#include "evaluate/cpu.hpp"

#include <tuple>

namespace choice {

namespace {

bool strikes(const KnownFault &fault, const Host &host) {
    auto has_flag = [&](const std::string &flag) { return contains(host.cpu_flags, flag); };
    return std::all_of(fault.with_flags.begin(), fault.with_flags.end(), has_flag) &&
           std::none_of(fault.without_flags.begin(), fault.without_flags.end(), has_flag) &&
           !contains(fault.sve_bits_other_than, host.sve_bits);
}

std::string cpu_rejection(const Rules &rules, const Host &host, const CpuVariant &variant) {
    std::vector<std::string> missing;
    for (const std::string &flag : variant.needs) {
        if (!contains(host.cpu_flags, flag)) missing.push_back(flag);
    }
    if (!missing.empty()) return rules.say("lacks_flags", {{"flags", join(missing, ", ")}});
    for (const KnownFault &fault : variant.known_faults) {
        if (!strikes(fault, host)) continue;
        const bool is_width_unknown = !fault.sve_bits_other_than.empty() && !host.sve_bits;
        return rules.say(is_width_unknown ? "fault_of_unknown_width" : "known_fault", {{"reason", fault.reason}});
    }
    return "";
}

bool is_slower(const Host &host, const CpuVariant &variant) {
    return std::any_of(variant.slower_on.begin(), variant.slower_on.end(),
                       [&](const std::string &start) { return starts_with(host.cpu_id + "-", start + "-"); });
}

}  // namespace

CpuChoice choose_cpu(const Rules &rules, const Host &host, const CpuQuestion &question) {
    // Sorted by its key: the best first.
    std::map<std::tuple<bool, bool, long long, std::string>, const CpuVariant *> order;
    for (const CpuVariant &variant : question.variants) {
        const long long rank = variant.rank;
        order[{variant.name != question.tuned, is_slower(host, variant), -rank, variant.name}] = &variant;
    }
    CpuChoice choice;
    for (const auto &[place, variant] : order) {
        std::string reason = cpu_rejection(rules, host, *variant);
        if (reason.empty()) reason = value_in(question.broken, variant->name);
        if (reason.empty() && !question.forced.empty() && question.forced != variant->name) {
            reason = rules.say("not_forced", {{"forced", question.forced}});
        }
        if (reason.empty()) {
            choice.usable.push_back(variant->name);
        } else {
            choice.rejected.emplace_back(variant->name, reason);
        }
    }
    return choice;
}

}  // namespace choice
