// Takes a GPU into use: ask the drivers, choose, test each card in a child process, then load.
#pragma once

#include "load/session.hpp"

namespace choice {

// The best one by the rules, and by what has failed so far. The drivers are asked as needed.
GpuChoice best_gpu(Session &session);

struct LoadedGpu {
    GpuChoice choice;
    // By a weight type that its cards get wrong: what the self-test found.
    Reasons withheld;
};

// The first that works beside that CPU module, if any does. Notes in the session what was tried in vain.
LoadedGpu load_gpu(Session &session, const CpuVariant &helper);
// What to tell of a GPU that goes unused, or nothing.
std::string gpu_advice(Session &session);
// For a user who has forced one.
std::string why_no_gpu(Session &session);

}  // namespace choice
