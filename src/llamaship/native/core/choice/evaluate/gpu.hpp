// Which GPU variant a host gets, on which cards, and why not the others.
#pragma once

#include "evaluate/cpu.hpp"

namespace choice {

// By variant, then by a card's index or EVERY_CARD: why it did not work.
using Failures = std::map<std::string, Reasons>;
inline const char EVERY_CARD[] = "*";

struct GpuQuestion {
    std::vector<GpuVariant> variants;
    // A variant, none or require.
    std::string forced;
    Failures failed;
};

// What one variant makes of the cards that concern it.
struct Fit {
    std::string name;
    std::string backend;
    // By a card's index in the host. A reason is empty if it can use the card.
    std::map<size_t, std::string> reasons;

    bool serves(size_t card) const { return reasons.count(card) && reasons.at(card).empty(); }
};

struct GpuChoice {
    std::string gpu;
    // Indices into the host's gpus.
    std::vector<size_t> cards;
    Reasons rejected;
    // The highest rank first.
    std::vector<Fit> fits;
};

GpuChoice choose_gpu(const Rules &rules, const Host &host, const GpuQuestion &question);
// Why a Mac cannot use Metal, or nothing. The host's `arch` is that of the process.
std::string not_arm64(const Rules &rules, const Host &host);

}  // namespace choice
