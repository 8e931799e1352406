// Which variants a host gets, and why not the others. It is pure, and tests hold it to the same
// answers as the Python loader's _choice.py and _gpu/choice.py.
#pragma once

#include "installation.hpp"

namespace choice {

// By a variant's name.
using Reasons = std::map<Text, Text>;

struct CpuChoice {
    // In order of preference.
    Texts usable;
    Reasons rejected;
};

struct GpuChoice {
    Text gpu;
    // Indices into the host's gpus.
    std::vector<int> cards;
    Reasons rejected;
    // By variant, then by each card that it concerns. A reason is empty if it can use the card.
    std::map<Text, std::map<int, Text>> reasons;
};

// By variant, then by a card's index or EVERY_CARD: why it did not work.
using Failures = std::map<Text, Reasons>;
inline const Text EVERY_CARD = "*";

// The best first.
std::vector<const Json *> ranked(const Json &candidates);
// The one that was timed as the fastest comes first, and those that are slower on this family last.
std::vector<const Json *> cpu_order(const Json &host, const Json &candidates, const Text &tuned);
CpuChoice choose_cpu(const Rules &rules, const Json &host, const Json &candidates, const Text &forced, const Reasons &broken, const Text &tuned);
GpuChoice choose_gpu(const Rules &rules, const Json &host, const Json &candidates, const Text &forced, const Failures &failed);

}  // namespace choice
