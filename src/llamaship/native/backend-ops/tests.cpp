// Runs upstream's tests of one operation on one backend, with another as the reference.
#include "own_tests.hpp"
#include "selection.hpp"

namespace {

class Verdict : public printer {
   public:
    void print_test_result(const test_result &result) override {
        supported = result.supported;
        passed = result.passed;
    }
    bool supported = true, passed = false;
};

// A test of several operations belongs to the one that the fewest tests have.
std::map<std::string, std::vector<Test>> by_operation(ggml_backend_t backend, ggml_backend_t reference) {
    std::vector<Test> tests;
    std::map<std::string, int> counts;
    for (auto &upstream : make_test_cases_eval()) {
        tests.push_back(describe(std::move(upstream), {backend, reference}));
        for (const std::string &operation : tests.back().operations) counts[operation]++;
    }
    for (auto &own : tests_in_reserve()) {
        Test test = describe(std::move(own), {backend, reference});
        if (!counts.count(*test.operations.begin())) tests.push_back(std::move(test));
    }
    if (ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU) {
        for (auto &own : own_tests()) {
            tests.push_back(describe(std::move(own), {backend, reference}));
            // No other test shows this trait, so the selection takes it.
            tests.back().traits = {tests.back().name};
        }
    }
    std::map<std::string, std::vector<Test>> groups;
    for (Test &test : tests) {
        auto rarer = [&](const std::string &a, const std::string &b) { return counts[a] < counts[b]; };
        auto rarest = std::min_element(test.operations.begin(), test.operations.end(), rarer);
        if (rarest != test.operations.end()) groups[*rarest].push_back(std::move(test));
    }
    return groups;
}

unsigned seed_of(const std::string &name) {
    unsigned seed = 0;
    for (unsigned char letter : name) seed = seed * 31 + letter;
    return seed;
}

}  // namespace

#ifdef _WIN32
#define EXPORTED extern "C" __declspec(dllexport)
#else
#define EXPORTED extern "C" __attribute__((visibility("default")))
#endif

// The first line of the reply says how many tests the operation has, and how many of them ran. Each
// other line is about one that failed. Every call must be given the same backends.
EXPORTED const char *test_operation(ggml_backend_t backend, ggml_backend_t reference, const char *operation, bool all) {
    static auto &groups = *new auto(by_operation(backend, reference));
    std::vector<Test *> tests;
    for (Test &test : groups[operation]) {
        if (test.supported) tests.push_back(&test);
    }
    int ran = 0;
    std::string failures;
    for (Test *test : all ? tests : selection(tests)) {
        // The last line here names the test that a crash ended.
        fprintf(stderr, "%s\n", test->name.c_str());
        srand(next_seed = seed_of(test->name));
        printed.clear();
        Verdict verdict;
        test->upstream->eval(backend, reference, nullptr, &verdict);
        ran += verdict.supported;
        if (verdict.supported && !verdict.passed) failures += "\n" + test->name + ": " + printed.substr(0, 200);
    }
    static std::string reply;
    reply = std::to_string(groups[operation].size()) + " " + std::to_string(ran) + failures;
    return reply.c_str();
}
