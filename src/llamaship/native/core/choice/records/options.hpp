// What only the caller knows. lrt.h describes the options that are public.
#pragma once

#include "records/variants.hpp"

namespace choice {

enum class Action {
    load,
    // As `load`, but a child process opens the modules.
    doctor,
    selftest,
    // Forgets all verdicts.
    reset,
    // By the rules alone: nothing is tested or opened.
    choose,
};

struct Options {
    Action action = Action::load;
    // These two go before the variables of the same names.
    std::string cpu;
    std::string gpu;
    // Leaves the GPU to a later call.
    bool is_cpu_only = false;
    // Folders of Python's packages, which may hold a vendor's libraries or the runtime's other wheels.
    std::vector<std::string> packages;
    std::vector<std::string> toolkits;
    // Searched for a vendor's libraries before any other.
    std::vector<std::string> library_folders;

    // For `fetch` and `install`: variants to choose among, in place of those that are installed.
    std::optional<std::vector<CpuVariant>> cpu_variants;
    std::optional<std::vector<GpuVariant>> gpu_variants;
    // For `check`, `tune` and the gate: the report says how a runner opens each module.
    bool wants_steps = false;
    // For the gate: steps that come before any driver is opened, and a factor for the drivers' time.
    std::vector<std::string> setup;
    double patience = 1;
};

// Throws an Error that names what is wrong.
Options read_options(const std::string &text);

}  // namespace choice
