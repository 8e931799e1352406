// The self-test: one tiny model for each weight type, run in a second runner and judged here.
// llamaship/smoke/canaries/selftest_data.py writes its data, and describes the file.
#include "answer.hpp"
#include "choice/child.hpp"
#include "choice/system.hpp"
#include "ggml.h"

#include <random>

using namespace choice;

namespace {

// Address space, of which little is touched.
const int MEGABYTES = 256;

// The reply's first line is one of these words, and the rest is the problem.
Text verdict(const char *word, const Text &problem = "") { return word + ("\n" + problem); }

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

// `replies` start with those to the type's batches.
Text judge(const Data &data, const Json &type, const Json &batches, const Text *replies, bool gpu) {
    const Text name = type.at("name"), expected = data.at(type.at("logits"));
    if (gpu && holds(data.plan.at("gpu_types"), name)) {
        auto products = numbers_in(replies[batches.size()]);
        if (products.at(1) || !products.at(0)) return verdict("wrong", "left the products of " + name + " to the CPU");
    }
    double threshold = type.at(gpu ? "gpu_threshold" : "threshold");
    size_t start = 0;
    for (size_t i = 0; i < batches.size(); i++) {
        size_t length = replies[i].size() / sizeof(float) * sizeof(ggml_fp16_t);
        double error = error_of(replies[i], expected.substr(start, length));
        start += length;
        if (error <= threshold) continue;
        return verdict("wrong", "gave wrong logits for " + name + " in a batch of " + std::to_string(batches[i].size()) + ": error " +
                                    scientific(error) + ", threshold " + scientific(threshold));
    }
    return "";
}

Text stopped(const Outcome &outcome, const Text &where, bool gpu) {
    bool blamed = !outcome.replies.empty() && !outcome.circumstantial;
    // A card that another process holds may be free next time. Waiting for a hung one at each start
    // would be worse than a wrong verdict.
    if (gpu) blamed = (blamed && !(where == "loading" && outcome.stop == Stop::refused)) || outcome.stop == Stop::hung;
    return verdict(blamed ? "stopped" : "inconclusive", outcome.problem + ", at " + where);
}

Text test(const Text &module, const Data &data, const Texts &only, const Text &opening, size_t opening_steps, double seconds) {
    const bool gpu = opening_steps > 0;
    Json batches = data.plan.at("batches");
    if (gpu) batches.insert(batches.end(), data.plan.at("gpu_batches").begin(), data.plan.at("gpu_batches").end());
    Texts steps = {step("reserve", "", MEGABYTES), step("module", module)};
    if (gpu) steps.push_back(opening);
    // The caller's steps came as one text, and each has a reply.
    steps.resize(2 + opening_steps);
    Texts owners(steps.size(), "loading");
    owners[0] = "the start";

    Scratch scratch;
    std::vector<std::pair<const Json *, size_t>> first_batches;
    for (auto &type : data.plan.at("types")) {
        const Text name = type.at("name"), path = (scratch.folder / (name + ".gguf")).u8string();
        if (!only.empty() && !holds(only, name)) continue;
        if (!write_file(path, data.model(type))) throw Error(path + ": " + strerror(errno));
        steps.insert(steps.end(), {step("option", "threads", 1), step("option", "context", 256), step("option", "batch", gpu ? 32 : 16), step("open", path)});
        first_batches.push_back({&type, steps.size()});
        for (std::vector<int32_t> tokens : batches) {
            steps.push_back(step("logits", Text(reinterpret_cast<char *>(tokens.data()), tokens.size() * sizeof(int32_t)), 1));
        }
        if (gpu) steps.push_back(step("work"));
        owners.resize(steps.size(), name);
    }
    const char *this_program = library_of(&MEGABYTES);
    Outcome outcome = run_steps(Layout().rules(), this_program ? this_program : "", steps, seconds);
    if (outcome.stop != Stop::none) return stopped(outcome, owners[std::min(outcome.replies.size(), owners.size() - 1)], gpu);
    for (auto [type, index] : first_batches) {
        if (Text found = judge(data, *type, batches, &outcome.replies[index], gpu); !found.empty()) return found;
    }
    return verdict("passed");
}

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
            return test(parts[0], Data(parts[1]), split(parts[2], ' '), rest, request->numbers[1], request->numbers[0] / 1000.0);
        } catch (const std::exception &error) {
            return verdict("inconclusive", Text("could not be prepared: ") + error.what());
        }
    });
}
