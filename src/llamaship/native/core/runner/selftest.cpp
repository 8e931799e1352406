// The self-test: one tiny model for each weight type, run in a second runner and judged here.
// llamaship/smoke/canaries/selftest_data.py writes its data, and describes the file.
#include "answer.hpp"
#include "choice/child.hpp"
#include "choice/system.hpp"
#include "ggml.h"

#include <chrono>
#include <random>

using namespace choice;

namespace {

// Address space, of which little is touched.
const int MEGABYTES = 256;

// The reply's first line is the word and the types, and the rest is the problem.
struct Verdict {
    // Or wrong, stopped or inconclusive.
    Text word = "passed";
    Text problem;
    // If there are any, the problem is with these rare types alone.
    Texts types;

    Text reply() const { return word + " " + join(types, " ") + "\n" + problem; }
};

class Data {
   public:
    explicit Data(const Text &path) : bytes(read_file(path).value_or("")), start(bytes.find('\n') + 1) {
        // Damaged data would be taken for a module's fault.
        size_t checked = bytes.size() - std::min(bytes.size(), sizeof(uint32_t));
        uint32_t crc = crc32(bytes.data(), checked);
        if (!checked || memcmp(&crc, bytes.data() + checked, sizeof crc) != 0) throw Error(path + " is missing or damaged");
        plan = Json::parse(bytes.substr(0, start));
    }
    // A place is an offset and a length.
    Text at(const Json &place) const { return bytes.substr(start + place.at(0).get<size_t>(), place.at(1)); }

    // The weights are a few quantised blocks, in a fixed random order.
    Text model(const Json &type) const {
        const Text pool = at(type.at("pool")), order = at(plan.at("order"));
        const size_t size = type.at("block_bytes"), count = type.at("blocks");
        Text file = at(type.at("header"));
        for (size_t i = 0; i < count; i++) file.append(pool, static_cast<unsigned char>(order.at(i)) % (pool.size() / size) * size, size);
        return file;
    }

    Json plan;

   private:
    Text bytes;
    size_t start;
};

struct Scratch {
    fs::path folder = fs::temp_directory_path() / ("selftest-" + std::to_string(std::random_device()()));

    Scratch() {
        if (!fs::create_directory(folder)) throw Error("its temporary folder is taken");
        fs::permissions(folder, fs::perms::owner_all);
    }
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(folder, ignored);
    }
};

Text scientific(double number) {
    char text[32];
    snprintf(text, sizeof text, "%.1e", number);
    return text;
}

// The mean squared difference, relative to the reference. Of the longest batch only the end is stored.
double error_of(const Text &found, const Text &expected) {
    size_t count = expected.size() / sizeof(ggml_fp16_t);
    double wrong = 0, power = 0;
    for (size_t i = 0; i < count; i++) {
        float value;
        ggml_fp16_t half;
        memcpy(&value, found.data() + found.size() - (count - i) * sizeof value, sizeof value);
        memcpy(&half, expected.data() + i * sizeof half, sizeof half);
        double wanted = ggml_fp16_to_fp32(half);
        wrong += (value - wanted) * (value - wanted);
        power += wanted * wanted;
    }
    return wrong / power;
}

// `replies` start with those to the type's batches. Returns what is wrong, if anything.
Text judge(const Data &data, const Json &type, const Json &batches, const Text *replies, bool gpu) {
    const Text name = type.at("name"), expected = data.at(type.at("logits"));
    if (gpu && holds(data.plan.at("gpu_types"), name)) {
        auto products = numbers_in(replies[batches.size()]);
        if (products.at(1) || !products.at(0)) return "left the products of " + name + " to the CPU";
    }
    double threshold = type.at(gpu ? "gpu_threshold" : "threshold");
    size_t start = 0;
    for (size_t i = 0; i < batches.size(); i++) {
        size_t length = replies[i].size() / sizeof(float) * sizeof(ggml_fp16_t);
        double error = error_of(replies[i], expected.substr(start, length));
        start += length;
        if (error <= threshold) continue;
        return "gave wrong logits for " + name + " in a batch of " + std::to_string(batches[i].size()) + ": error " + scientific(error) +
               ", threshold " + scientific(threshold);
    }
    return "";
}

class Test {
   public:
    // `opening` holds the steps that load a GPU's module, if one is on test.
    Test(const Data &data, const Text &module, const Text &opening, size_t opening_steps)
        : data(data), gpu(opening_steps > 0), batches(data.plan.at("batches")) {
        if (gpu) batches.insert(batches.end(), data.plan.at("gpu_batches").begin(), data.plan.at("gpu_batches").end());
        loading = {step("reserve", "", MEGABYTES), step("module", module), opening};
        // The caller's steps came as one text, and each has a reply.
        loading.resize(2 + opening_steps);
    }

    Verdict run(const Texts &only, double seconds) {
        for (auto &type : data.plan.at("types")) {
            if (!only.empty() && !holds(only, type.at("name"))) continue;
            if (!write_file(model_file(type), data.model(type))) throw Error(model_file(type) + ": " + strerror(errno));
            pending.push_back(&type);
        }
        // After a crash in a rare type, a new process takes the rest.
        while (!pending.empty()) {
            auto start = std::chrono::steady_clock::now();
            run_pending(seconds);
            seconds -= std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }
        return verdict;
    }

   private:
    Text model_file(const Json &type) const { return (scratch.folder / (text_of(type, "name") + ".gguf")).u8string(); }

    // Adds the type's steps, and returns the index of the first that computes.
    size_t add_steps(const Json &type, Texts &steps) const {
        steps.insert(steps.end(), {step("option", "threads", 1), step("option", "context", 256), step("option", "batch", gpu ? 32 : 16)});
        steps.push_back(step("open", model_file(type)));
        size_t work = steps.size();
        for (std::vector<int32_t> tokens : batches) {
            steps.push_back(step("logits", Text(reinterpret_cast<char *>(tokens.data()), tokens.size() * sizeof(int32_t)), 1));
        }
        if (gpu) steps.push_back(step("work"));
        return work;
    }

    void run_pending(double seconds) {
        Texts steps = loading;
        // For each type: its first step that computes, and the end of its steps.
        std::vector<std::pair<size_t, size_t>> spans;
        for (const Json *type : pending) {
            size_t work = add_steps(*type, steps);
            spans.push_back({work, steps.size()});
        }
        const char *this_program = library_of(&MEGABYTES);
        const Outcome outcome = run_steps(Layout().rules(), this_program ? this_program : "", steps, seconds);
        const size_t done = outcome.replies.size();
        if (done < loading.size()) return note_stop(outcome, done ? "loading" : "the start", false);
        for (size_t i = 0; i < spans.size() && !pending.empty(); i++) {
            const Json &type = *pending.front();
            pending.erase(pending.begin());
            if (done < spans[i].second) return note_stop(outcome, type.at("name"), done >= spans[i].first);
            Text wrong = judge(data, type, batches, &outcome.replies[spans[i].first], gpu);
            if (!wrong.empty()) note("wrong", wrong, is_rare(type.at("name")) ? type.at("name") : "");
        }
    }

    // Only a crash during the work is the module's own. A card may be taken, out of a sandbox's reach
    // or slow to compile, and be well next time. A CPU module works as soon as it is loaded.
    void note_stop(const Outcome &outcome, const Text &where, bool computing) {
        bool at_work = gpu ? computing : !outcome.replies.empty();
        bool lasting = at_work && outcome.stop == Stop::crashed && !outcome.circumstantial;
        note(lasting ? "stopped" : "inconclusive", outcome.problem + ", at " + where, lasting && is_rare(where) ? where : "");
    }

    // With a rare type, the test goes on.
    void note(const Text &word, const Text &problem, const Text &rare_type) {
        if (rare_type.empty()) {
            verdict = {word, problem, {}};
            return pending.clear();
        }
        if (verdict.word != "wrong") verdict = {word, problem, verdict.types};
        verdict.types.push_back(rare_type);
    }

    // A CPU module has others to give way to, at little cost.
    bool is_rare(const Text &type) const { return gpu && !holds(data.plan.at("gpu_types"), type); }

    const Data &data;
    const bool gpu;
    Json batches;
    Texts loading;
    Scratch scratch;
    std::vector<const Json *> pending;
    Verdict verdict;
};

}  // namespace

// Data: the CPU module, the data's file and the types to test if not all, each ended by NUL; then,
// if a GPU is on test, the steps that load its module. Numbers: milliseconds, and how many steps.
int32_t selftest(const request *request) {
    return answer(request, [&](Text rest) {
        Texts parts;
        while (parts.size() < 3) {
            parts.push_back(rest.c_str());
            rest.erase(0, parts.back().size() + 1);
        }
        try {
            const Data data(parts[1]);
            return Test(data, parts[0], rest, request->numbers[1]).run(split(parts[2], ' '), request->numbers[0] / 1000.0).reply();
        } catch (const std::exception &error) {
            return Verdict{"inconclusive", Text("could not be prepared: ") + error.what(), {}}.reply();
        }
    });
}
