// Which CPU variant a host gets, and why not the others. All of evaluate/ is pure, and tests hold it to
// the same answers as llamaship/evaluator/.
#pragma once

#include "records/rules.hpp"
#include "records/variants.hpp"

namespace choice {

// By a variant's name.
using Reasons = std::map<std::string, std::string>;

struct CpuQuestion {
    std::vector<CpuVariant> variants;
    std::string forced;
    // Those that are known not to work here.
    Reasons broken;
    // The one that was timed as the fastest.
    std::string tuned;
};

struct CpuChoice {
    // Both are in order of preference.
    std::vector<std::string> usable;
    std::vector<std::pair<std::string, std::string>> rejected;
};

CpuChoice choose_cpu(const Rules &rules, const Host &host, const CpuQuestion &question);

}  // namespace choice
