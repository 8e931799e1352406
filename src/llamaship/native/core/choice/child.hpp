// Drives the runner, a child that does steps in order. runner.c has the protocol.
#pragma once

#include "installation.hpp"
#include "system.hpp"

namespace choice {

enum class Stop { none, unstarted, hung, refused, crashed };

struct Outcome {
    // One for each step that succeeded.
    Texts replies;
    Stop stop = Stop::none;
    Text problem;
    // The machine's circumstances stopped it, so this says nothing for certain about the module.
    bool circumstantial = false;
};

Text step(const Text &verb, const Text &data = "", long long first = 0, long long second = 0, long long third = 0);
// Only the replies matter, as some drivers crash when the process ends.
Outcome run_steps(const Rules &rules, const Text &runner, const Texts &steps, double seconds, const Meanwhile &meanwhile = [] {});

}  // namespace choice
