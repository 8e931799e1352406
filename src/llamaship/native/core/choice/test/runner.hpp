// Drives the runner, a child that does steps in order. runner/runner.c has the protocol.
#pragma once

#include <chrono>
#include <functional>

#include "records/rules.hpp"

namespace choice {

// How a run ended early.
enum class Stop {
    none,
    // These four come of the machine's circumstances, and say nothing for certain of what was run.
    could_not_start,
    out_of_resources,
    interrupted,
    hung,
    // The runner refused a step.
    failed,
    crashed,
};

// As the report has it.
std::string name_of(Stop stop);

struct Outcome {
    // One for each step that succeeded.
    std::vector<std::string> replies;
    Stop stop = Stop::none;
    std::string detail;
    // The shim's, if it refused.
    int status = 0;

    // Such as "crashed: Illegal instruction".
    std::string problem() const;
};

std::string step(const std::string &verb, const std::string &data = "", long long number = 0);

// The caller has given up. It is no std::exception, so that it is not taken for a variant's fault.
struct Cancelled {};

// Is called again and again while the caller's thread waits, with a notice for the user or with null.
// It returns true to give up.
using Waiting = std::function<bool(const char *notice)>;

class Runner {
   public:
    Runner(const Rules &rules, std::string program, Waiting waiting);

    // Only the replies matter, as some drivers crash when the process ends.
    Outcome run(const std::vector<std::string> &steps, double seconds);
    // Tells the user, if there is still any waiting after two seconds. An empty notice withdraws it.
    void announce(const std::string &text);
    // Throws Cancelled if the caller wants that.
    void wait();

    // The last stop of the first three kinds, for the report.
    Stop hindrance = Stop::none;

   private:
    const Rules &rules;
    const std::string program;
    const Waiting waiting;
    std::string notice;
    std::chrono::steady_clock::time_point notice_due;
};

}  // namespace choice
