// All of upstream's tests take hours. A selection keeps the cheapest that show each trait.
#pragma once

#include "upstream.hpp"

struct Test {
    std::unique_ptr<test_case> upstream;
    // As upstream's program prints it, and as its option -o takes it.
    std::string name;
    std::set<std::string> operations;
    // What may select a kernel, or a branch in one.
    std::vector<std::string> traits;
    // Roughly in values made or compared.
    double cost = 0;
    bool supported = true;
};

inline bool is_view(const ggml_tensor *tensor) {
    const ggml_op op = tensor->op;
    return op == GGML_OP_NONE || op == GGML_OP_VIEW || op == GGML_OP_RESHAPE || op == GGML_OP_PERMUTE || op == GGML_OP_TRANSPOSE;
}

inline double cost_of_input(const ggml_tensor *tensor) {
    if (!ggml_is_quantized(tensor->type)) return ggml_nelements(tensor);
    // Their quantisers first take seconds to make a table. The canaries have these types.
    const std::string type = ggml_type_name(tensor->type);
    if (type.compare(0, 2, "iq") == 0 && type[2] < '4') return INFINITY;
    return ggml_nelements(tensor) * (type[0] == 'i' || type.back() == 'K' ? 12.0 : 2.0);
}

inline double cost_of_node(const ggml_tensor *node) {
    const bool product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
    const bool attention = node->op == GGML_OP_FLASH_ATTN_EXT;
    const double depth = product ? node->src[0]->ne[0] : attention ? 4 * node->src[1]->ne[1] : 0;
    return ggml_nelements(node) * (2 + depth / 32);
}

// A value of 16 bits often lies halfway between two of 8. Vector code rounds it to the even one, and
// plain code away from zero. Both are right, but upstream's tolerance is for two that round alike.
inline bool rounds_ties(const ggml_tensor *node) {
    const ggml_tensor *input = node->src[0];
    return node->type == GGML_TYPE_Q8_0 && input && (input->type == GGML_TYPE_F16 || input->type == GGML_TYPE_BF16);
}

inline std::string form_of(const ggml_tensor *node) {
    std::string form = std::string(ggml_op_desc(node)) + " " + ggml_type_name(node->type);
    for (const ggml_tensor *input : node->src) {
        if (input) form += std::string(ggml_is_contiguous(input) ? " " : " strided ") + ggml_type_name(input->type);
    }
    return form;
}

// A row may fill a kernel's vector loop, and may leave a tail.
inline std::string size_of(const ggml_tensor *node) {
    const int64_t length = node->src[0] ? node->src[0]->ne[0] : node->ne[0];
    const int64_t rows = ggml_nrows(node);
    return std::string(length < 8 ? "short" : length < 64 ? "middling" : "long") + (length % 8 ? " odd" : "") +
           (rows == 1 ? " row" : rows < 32 ? " rows" : " batch");
}

// The parameters that are switches, modes or small counts, such as mode=2.
inline std::vector<std::string> settings_in(const std::string &parameters) {
    std::vector<std::string> settings;
    std::istringstream text(parameters);
    for (std::string setting; std::getline(text, setting, ',');) {
        const size_t equals = setting.find('=');
        if (equals == std::string::npos || setting[equals + 1] == '[') continue;
        if (atof(setting.c_str() + equals + 1) <= 40) settings.push_back(setting);
    }
    return settings;
}

// Later commits give some tests a second context, for their weights.
template <typename Upstream>
auto graph_of(Upstream &test, ggml_context *memory, int) -> decltype(test.build_graph(memory, memory)) {
    return test.build_graph(memory, test.use_weight_context() ? memory : nullptr);
}
template <typename Upstream>
ggml_tensor *graph_of(Upstream &test, ggml_context *memory, ...) {
    return test.build_graph(memory);
}

// Builds the test's graph, with no data.
inline Test describe(std::unique_ptr<test_case> upstream, std::initializer_list<ggml_backend_t> backends) {
    Test test;
    ggml_context *memory = ggml_init({ggml_tensor_overhead() * 1024 + ggml_graph_overhead(), nullptr, true});
    upstream->mode = MODE_PERF;
    upstream->gf = ggml_new_graph(memory);
    ggml_tensor *result = graph_of(*upstream, memory, 0);
    const std::string family = upstream->op_desc(result);
    test.name = family + "(" + upstream->vars() + ")";
    for (const std::string &setting : settings_in(upstream->vars())) test.traits.push_back(family + " " + setting);
    test.cost = upstream->op_flops(result) / 64.0;
    for (ggml_tensor *tensor = ggml_get_first_tensor(memory); tensor; tensor = ggml_get_next_tensor(memory, tensor)) {
        for (ggml_backend_t backend : backends) test.supported &= ggml_backend_supports_op(backend, tensor);
        test.cost += cost_of_input(tensor) + cost_of_node(tensor);
        if (is_view(tensor)) continue;
        test.supported &= !rounds_ties(tensor);
        test.operations.insert(ggml_op_desc(tensor));
        test.traits.push_back(form_of(tensor) + " " + size_of(tensor));
    }
    ggml_free(memory);
    test.upstream = std::move(upstream);
    return test;
}

inline std::vector<Test *> selection(std::vector<Test *> tests) {
    const double most_for_one = 2e6;
    std::stable_sort(tests.begin(), tests.end(), [](const Test *a, const Test *b) { return a->cost < b->cost; });
    std::vector<Test *> chosen;
    std::set<std::string> shown;
    for (Test *test : tests) {
        if (test->cost > most_for_one && !chosen.empty()) break;
        const size_t before = shown.size();
        shown.insert(test->traits.begin(), test->traits.end());
        if (shown.size() > before) chosen.push_back(test);
    }
    return chosen;
}
