#include "test/selftest.hpp"

#include <cstring>
#include <deque>
#include <random>

#include "ggml.h"
#include "system/files.hpp"
#include "test/selftest_data.hpp"

namespace choice {

namespace {

struct Scratch {
    fs::path folder = fs::temp_directory_path() / ("selftest-" + std::to_string(std::random_device()()));

    Scratch() {
        if (!fs::create_directory(folder)) throw Error("its temporary folder is taken");
        fs::permissions(folder, fs::perms::owner_all);
    }
    Scratch(const Scratch &) = delete;
    Scratch &operator=(const Scratch &) = delete;
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(folder, ignored);
    }
};

std::string scientific(double number) {
    char text[32];
    snprintf(text, sizeof text, "%.1e", number);
    return text;
}

// The mean squared difference, relative to the reference. Of the longest batch only the end is stored.
double error_of(const std::string &floats, const std::string &halves) {
    const size_t count = halves.size() / sizeof(ggml_fp16_t);
    double wrong = 0;
    double power = 0;
    for (size_t i = 0; i < count; i++) {
        float value = 0;
        ggml_fp16_t half = 0;
        memcpy(&value, floats.data() + floats.size() - (count - i) * sizeof value, sizeof value);
        memcpy(&half, halves.data() + i * sizeof half, sizeof half);
        const double wanted = ggml_fp16_to_fp32(half);
        wrong += (value - wanted) * (value - wanted);
        power += wanted * wanted;
    }
    return wrong / power;
}

class Test {
   public:
    using Type = SelftestData::Type;

    Test(Runner &runner, const Selftest &selftest)
        : runner(runner), data(selftest.data_file), is_on_gpu(!selftest.gpu_steps.empty()), batches(data.batches) {
        if (is_on_gpu) append(batches, data.gpu_batches);
        // Short of memory, ggml fails in many ways that look like a faulty module. This finds out first.
        const int megabytes = 256;
        loading = {step("reserve", "", megabytes), step("module", selftest.cpu_module)};
        append(loading, selftest.gpu_steps);
        for (const Type &type : data.types) {
            if (!selftest.only.empty() && !contains(selftest.only, type.name)) continue;
            if (!write_file(model_file(type), data.model(type))) throw Error(model_file(type) + ": " + strerror(errno));
            pending.push_back(&type);
        }
    }

    // After a crash in a rare type, a new process takes the rest.
    Verdict run(double seconds) {
        while (!pending.empty()) {
            const auto start = std::chrono::steady_clock::now();
            run_pending(seconds);
            seconds -= std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }
        return verdict;
    }

   private:
    // Among the steps of one process.
    struct Span {
        size_t first_that_computes;
        size_t end;
    };

    std::string model_file(const Type &type) const { return (scratch.folder / (type.name + ".gguf")).u8string(); }

    Span add_steps(const Type &type, std::vector<std::string> &steps) const {
        steps.push_back(step("option", "threads", 1));
        steps.push_back(step("option", "context", 256));
        steps.push_back(step("option", "batch", is_on_gpu ? 32 : 16));
        steps.push_back(step("open", model_file(type)));
        const size_t first_that_computes = steps.size();
        for (const std::vector<int32_t> &tokens : batches) {
            const std::string bytes(reinterpret_cast<const char *>(tokens.data()), tokens.size() * sizeof(int32_t));
            steps.push_back(step("logits", bytes, 1));
        }
        if (is_on_gpu) steps.push_back(step("work"));
        return {first_that_computes, steps.size()};
    }

    void run_pending(double seconds) {
        std::vector<std::string> steps = loading;
        std::vector<Span> spans;
        spans.reserve(pending.size());
        for (const Type *type : pending) spans.push_back(add_steps(*type, steps));
        const Outcome outcome = runner.run(steps, seconds);
        const size_t done = outcome.replies.size();
        if (done < loading.size()) return note_stop(outcome, done ? "loading" : "the start", false);
        for (const Span &span : spans) {
            if (pending.empty()) return;
            const Type &type = *pending.front();
            pending.pop_front();
            if (done < span.end) return note_stop(outcome, type.name, done >= span.first_that_computes);
            const std::string problem = judge(type, &outcome.replies[span.first_that_computes]);
            if (!problem.empty()) note(Verdict::Kind::wrong, problem, type.name);
        }
    }

    // `replies` start with those to the type's batches. Returns what is wrong, if anything.
    std::string judge(const Type &type, const std::string *replies) const {
        if (is_on_gpu && contains(data.common_types, type.name)) {
            const auto [on_gpu, on_cpu] = version_in(replies[batches.size()]);
            if (on_cpu || !on_gpu) return "left the products of " + type.name + " to the CPU";
        }
        const std::string expected = data.at(type.logits);
        const double threshold = is_on_gpu ? type.gpu_threshold : type.threshold;
        size_t start = 0;
        for (size_t i = 0; i < batches.size(); i++) {
            const size_t length = replies[i].size() / sizeof(float) * sizeof(ggml_fp16_t);
            const double error = error_of(replies[i], expected.substr(start, length));
            start += length;
            if (error <= threshold) continue;
            return "gave wrong logits for " + type.name + " in a batch of " + std::to_string(batches[i].size()) +
                   ": error " + scientific(error) + ", threshold " + scientific(threshold);
        }
        return "";
    }

    // Only a crash during the work is the module's own. A card may be taken, out of a sandbox's reach
    // or slow to compile, and be well next time. A CPU module works as soon as it is loaded.
    void note_stop(const Outcome &outcome, const std::string &place, bool was_computing) {
        const bool was_at_work = is_on_gpu ? was_computing : !outcome.replies.empty();
        const bool is_its_own = was_at_work && outcome.stop == Stop::crashed;
        const std::string problem = outcome.problem() + ", at " + place;
        note(is_its_own ? Verdict::Kind::crashed : Verdict::Kind::inconclusive, problem, place);
    }

    void note(Verdict::Kind kind, const std::string &problem, const std::string &type) {
        // A CPU module has others to give way to, at little cost.
        const bool is_rare = is_on_gpu && !contains(data.common_types, type);
        if (!is_rare || kind == Verdict::Kind::inconclusive) {
            verdict = {kind, problem, {}};
            return pending.clear();
        }
        if (verdict.kind != Verdict::Kind::wrong) verdict = {kind, problem, verdict.types};
        verdict.types.push_back(type);
    }

    Runner &runner;
    const SelftestData data;
    const bool is_on_gpu;
    std::vector<std::vector<int32_t>> batches;
    std::vector<std::string> loading;
    Scratch scratch;
    std::deque<const Type *> pending;
    Verdict verdict;
};

}  // namespace

Verdict run_selftest(Runner &runner, const Selftest &selftest) {
    try {
        return Test(runner, selftest).run(selftest.seconds);
    } catch (const std::exception &error) {
        return {Verdict::Kind::inconclusive, std::string("could not be prepared: ") + error.what(), {}};
    }
}

}  // namespace choice
