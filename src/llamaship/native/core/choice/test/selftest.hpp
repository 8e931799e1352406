// The self-test: one tiny model for each weight type, run in a child process and judged here.
#pragma once

#include "test/runner.hpp"

namespace choice {

struct Selftest {
    std::string data_file;
    std::string cpu_module;
    // The steps that load a GPU's module, if one is on test.
    std::vector<std::string> gpu_steps;
    // The types to test, if not all.
    std::vector<std::string> only;
    double seconds = 0;
};

struct Verdict {
    enum class Kind { passed, wrong, crashed, inconclusive };

    Kind kind = Kind::passed;
    std::string problem;
    // If there are any, the problem is with these rare types alone, and a card is good for the rest.
    std::vector<std::string> types;
};

Verdict run_selftest(Runner &runner, const Selftest &selftest);

}  // namespace choice
