// What a call has come to, beside what its session holds.
#pragma once

#include "load/gpu.hpp"

namespace choice {

// One self-test that was asked for.
struct TestLine {
    bool has_passed;
    std::string words;
};

struct Findings {
    std::string cpu;
    LoadedGpu gpu;
    std::string advice;
    std::vector<std::string> warnings;
    std::string error;
    std::vector<std::string> damaged;
    std::vector<TestLine> tests;
};

// docs/reference/formats.md describes it.
Json write_report(Session &session, const Findings &findings);
// For a runtime whose own descriptors cannot be read.
Json report_of_error(const std::string &error);

// The doctor's labels and values. The advice and the error are not among them.
std::vector<std::pair<std::string, std::string>> table_rows(const Session &session, const Findings &findings);

}  // namespace choice
