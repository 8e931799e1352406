#include "test/runner.hpp"

#include <cmath>
#include <utility>

#include "lrt.h"
#include "system/system.hpp"

namespace choice {

namespace {

// ggml would attach a debugger on a failed assertion, and its other variables change kernels.
std::vector<std::string> runner_environment() {
    std::vector<std::string> kept = {"GGML_NO_BACKTRACE=1"};
    for (const std::string &entry : environment()) {
        if (starts_with(entry, "GGML_") || starts_with(entry, "LLAMA_") || starts_with(entry, "MTMD_")) continue;
        kept.push_back(entry);
    }
    return kept;
}

// With the runner's greeting as the first reply.
Outcome parse_replies(const std::string &output) {
    Outcome outcome;
    size_t start = 0;
    while (outcome.stop == Stop::none) {
        const size_t end = output.find('\n', start);
        if (end == std::string::npos) break;
        const std::vector<long> numbers = numbers_in(output.substr(start, end - start));
        if (numbers.size() != 2 || end + numbers[1] >= output.size()) break;
        const std::string payload = output.substr(end + 1, numbers[1]);
        start = end + 1 + payload.size();
        if (numbers[0] == LRT_OK) {
            outcome.replies.push_back(payload);
        } else {
            outcome.status = static_cast<int>(numbers[0]);
            outcome.stop = outcome.status == LRT_OUT_OF_MEMORY ? Stop::out_of_resources : Stop::failed;
            outcome.detail = payload;
        }
    }
    return outcome;
}

std::string last_words(const std::string &errors) {
    std::string last;
    std::string cause;
    for (const std::string &line : split(errors, '\n')) {
        // These name the cause some lines before ggml aborts.
        if (mentions(line, "CUDA error: ") || mentions(line, "ROCm error: ")) {
            cause = line;
        } else {
            last = line;
        }
    }
    const std::string said = trimmed(cause.empty() ? last : cause).substr(0, 300);
    return said.empty() ? "" : " (" + said + ")";
}

Stop stop_of(End end, bool has_started) {
    switch (end) {
        case End::interrupted:
            return Stop::interrupted;
        case End::out_of_resources:
            return Stop::out_of_resources;
        case End::timed_out:
            return Stop::hung;
        default:
            return has_started ? Stop::crashed : Stop::could_not_start;
    }
}

Outcome judge_run(const Rules &rules, const Finished &finished, size_t steps, double seconds) {
    Outcome outcome = parse_replies(finished.output);
    const bool has_started = !outcome.replies.empty();
    if (has_started) outcome.replies.erase(outcome.replies.begin());
    if (has_started && outcome.replies.size() == steps) return outcome;
    if (outcome.stop == Stop::none) {
        outcome.stop = stop_of(finished.end, has_started);
        outcome.detail = finished.how + last_words(finished.errors);
    }
    if (outcome.stop == Stop::hung) {
        outcome.detail = "no answer within " + std::to_string(std::lround(seconds)) + " s";
        return outcome;
    }
    for (const std::string &message : rules.out_of_resource_messages) {
        if (mentions(finished.errors, message) || mentions(outcome.detail, message)) {
            outcome.stop = Stop::out_of_resources;
        }
    }
    return outcome;
}

}  // namespace

std::string name_of(Stop stop) {
    const std::map<Stop, std::string> names = {
        {Stop::could_not_start, "could not start"},
        {Stop::out_of_resources, "out of resources"},
        {Stop::interrupted, "interrupted"},
        {Stop::hung, "hung"},
        {Stop::failed, "failed"},
        {Stop::crashed, "crashed"},
    };
    return value_in(names, stop);
}

std::string Outcome::problem() const {
    if (stop == Stop::out_of_resources) return "ran out of resources: " + detail;
    if (stop == Stop::interrupted) return "was interrupted: " + detail;
    return name_of(stop) + ": " + detail;
}

std::string step(const std::string &verb, const std::string &data, long long number) {
    return verb + " " + std::to_string(number) + " 0 0 " + std::to_string(data.size()) + "\n" + data;
}

Runner::Runner(const Rules &rules, std::string program, Waiting waiting)
    : rules(rules), program(std::move(program)), waiting(std::move(waiting)) {}

Outcome Runner::run(const std::vector<std::string> &steps, double seconds) {
    Outcome outcome;
    for (const std::vector<std::string> &command : ways_to_start(program)) {
        const Program child = {command, runner_environment(), join(steps, ""), seconds};
        Outcome attempt = judge_run(rules, run_program(child, [this] { wait(); }), steps.size(), seconds);
        // If no way works, the plainest one's cause is the one to tell.
        if (outcome.stop == Stop::none || attempt.stop != Stop::could_not_start) outcome = std::move(attempt);
        if (outcome.stop != Stop::could_not_start) break;
    }
    const Stop stop = outcome.stop;
    if (stop == Stop::could_not_start || stop == Stop::out_of_resources || stop == Stop::interrupted) hindrance = stop;
    return outcome;
}

void Runner::announce(const std::string &text) {
    notice = text;
    notice_due = std::chrono::steady_clock::now() + std::chrono::seconds(2);
}

void Runner::wait() {
    const bool is_due = !notice.empty() && std::chrono::steady_clock::now() >= notice_due;
    const std::string told = is_due ? std::exchange(notice, "") : "";
    if (waiting && waiting(is_due ? told.c_str() : nullptr)) throw Cancelled();
}

}  // namespace choice
