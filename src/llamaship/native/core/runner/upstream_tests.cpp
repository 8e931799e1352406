// The runner's steps for upstream's own tests: those of each operation, and the tokenisers' samples.
#include "answer.hpp"
#include "ggml-backend.h"
#include "llama.h"
#include "plain_module.hpp"

#include <memory>

namespace upstream_tests {

using choice::Error;

// The GPU if one is loaded, and otherwise the CPU module.
ggml_backend_t backend_on_test() {
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        if (ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_CPU) return ggml_backend_dev_init(device, nullptr);
    }
    return with_threads(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr), 2);
}

// Upstream's tolerances are for a reference that takes no short cuts.
ggml_backend_t on_plain_paths(ggml_backend_t backend) {
    auto use_plain_paths = reinterpret_cast<void (*)(ggml_backend_t, bool)>(function_of(backend, "ggml_backend_cpu_set_use_ref"));
    if (use_plain_paths) use_plain_paths(backend, true);
    return backend;
}

}  // namespace upstream_tests

// Data: the library of native/backend-ops, the reference module and the operation, with NUL between
// them. The first two count once in a process. Number: 1 for all tests, in place of the selection.
int32_t test_operation(const request *request) {
    using namespace upstream_tests;
    return answer(request, [&](const std::string &data) {
        using Test = const char *(*)(ggml_backend_t, ggml_backend_t, const char *, bool);
        const std::vector<std::string> parts = choice::split(data, '\0');
        const bool all = request->numbers[0];
        static const Test test = reinterpret_cast<Test>(symbol_in(parts.at(0), "test_operation"));
        static const ggml_backend_t backend = backend_on_test();
        static const ggml_backend_t reference = on_plain_paths(plain_backend(parts.at(1), all ? 0 : 1));
        if (!backend) throw Error("the device does not start");
        return std::string(test(backend, reference, parts.at(2).c_str(), all));
    });
}

// Data: a model, of which only the vocabulary is read, and then texts; each is ended by NUL. Replies
// with a line of token numbers for each text.
int32_t split_samples(const request *request) {
    using namespace upstream_tests;
    return answer(request, [&](const std::string &data) {
        llama_model_params options = llama_model_default_params();
        options.vocab_only = true;
        std::unique_ptr<llama_model, void (*)(llama_model *)> model(llama_model_load_from_file(data.c_str(), options), llama_model_free);
        if (!model) throw Error("cannot load the vocabulary");
        std::string lines;
        for (size_t start = data.find('\0') + 1; start < data.size(); start = data.find('\0', start) + 1) {
            const std::string text = data.c_str() + start;
            std::vector<llama_token> tokens(4 * text.size() + 8);
            const int count = llama_tokenize(llama_model_get_vocab(model.get()), text.data(), text.size(), tokens.data(), tokens.size(), false, false);
            for (int i = 0; i < count; i++) lines += " " + std::to_string(tokens[i]);
            lines += "\n";
        }
        return lines;
    });
}
