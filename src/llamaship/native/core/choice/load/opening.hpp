// How a GPU module is opened for some cards: in this process, or by the runner.
#pragma once

#include "load/session.hpp"

namespace choice {

struct Opening {
    // What must be open before the module is, the driver first.
    std::vector<std::string> libraries;
    std::string module;
    // The module's own indices of the cards.
    std::vector<int32_t> devices;
    // What it must find in the environment while it starts, and what must stay there.
    std::map<std::string, std::string> passing;
    std::map<std::string, std::string> lasting;
    // Those of ggml's variables for working round a driver's faults that the user has set.
    std::map<std::string, std::string> switches;

    // For the first of the cards.
    std::vector<std::string> steps() const;
    // Throws an Error if it does not load.
    void open_here() const;
};

// `cards` are indices into the host's gpus. Throws LacksLibraries.
Opening plan_opening(const Session &session, const GpuVariant &variant, const std::vector<size_t> &cards);

}  // namespace choice
