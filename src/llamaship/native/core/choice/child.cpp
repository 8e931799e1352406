#include "child.hpp"

#include "../lrt.h"
#include "system.hpp"

namespace choice {

Text step(const Text &verb, const Text &data, long long first, long long second, long long third) {
    using std::to_string;
    return join({verb, to_string(first), to_string(second), to_string(third), to_string(data.size())}, " ") + "\n" + data;
}

// ggml would attach a debugger on a failed assertion, and its other variables change kernels.
static Texts child_environment() {
    Texts kept = {"GGML_NO_BACKTRACE=1"};
    for (auto &entry : environment()) {
        if (!starts_with(entry, "GGML_") && !starts_with(entry, "LLAMA_") && !starts_with(entry, "MTMD_")) kept.push_back(entry);
    }
    return kept;
}

static Outcome parse_replies(const Text &output) {
    Outcome outcome;
    for (size_t start = 0, end; (end = output.find('\n', start)) != Text::npos;) {
        auto numbers = numbers_in(output.substr(start, end - start));
        if (numbers.size() != 2 || end + numbers[1] >= output.size()) break;
        Text payload = output.substr(end + 1, numbers[1]);
        if (numbers[0] != LRT_OK) return {outcome.replies, Stop::refused, "failed: " + payload, numbers[0] == LRT_OUT_OF_MEMORY};
        outcome.replies.push_back(payload);
        start = end + 1 + numbers[1];
    }
    return outcome;
}

// CUDA names the cause some lines before ggml aborts.
static Text last_words(const Text &errors) {
    Text last, cause;
    for (auto &line : split(errors, '\n')) (line.find("CUDA error: ") == Text::npos ? last : cause) = line;
    Text said = cause.empty() ? last : cause;
    return said.empty() ? "" : " (" + said.substr(0, std::min<size_t>(said.find('\r'), 300)) + ")";
}

Outcome run_steps(const Rules &rules, const Text &runner, const Texts &steps, double seconds, const Meanwhile &meanwhile) {
    Finished done;
    try {
        done = run_program(runner, child_environment(), join(steps, ""), seconds, meanwhile);
    } catch (const Error &error) {
        return {{}, Stop::unstarted, Text("could not start: ") + error.what(), true};
    }
    Outcome outcome = parse_replies(done.output);
    if (outcome.replies.size() == steps.size()) return outcome;
    if (done.timed_out) {
        return {outcome.replies, Stop::hung, "hung: no answer within " + std::to_string(static_cast<long>(seconds + 0.5)) + " s", true};
    }
    outcome.circumstantial |= holds(rules["outside_signals"], -done.status);
    for (auto &sign : rules["signs_of_starving"]) outcome.circumstantial |= (done.errors + outcome.problem).find(sign.get<Text>()) != Text::npos;
    if (outcome.stop == Stop::none) {
        outcome.stop = Stop::crashed;
        outcome.problem = "crashed: " + describe_exit(done.status) + last_words(done.errors);
    }
    return outcome;
}

}  // namespace choice
