// Tests of our own for CPU modules, made with upstream's classes. A compiler writes a loop several
// times over, for each type and each length of its tail, and upstream's shapes leave most of those out.
#pragma once

#include <functional>

#include "upstream.hpp"

using Tests = std::vector<std::unique_ptr<test_case>>;

// There is a kernel for each size of tile at the edge of a product.
inline void add_edge_products(Tests &tests) {
    auto add = [&](ggml_type weights, ggml_type activations, int64_t length) {
        for (int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 32}) {
            for (int64_t tokens : {1, 2, 3, 4, 5, 6, 7, 9, 11}) {
                // Eight at once, since upstream's tolerance is for a mean of many values.
                tests.emplace_back(new test_mul_mat(weights, activations, rows, tokens, length, {8, 1}, {1, 1}));
            }
        }
    };
    for (ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q5_0, GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL}) add(type, GGML_TYPE_F32, 96);
    for (int64_t length : {96, 127}) {
        for (ggml_type type : {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16}) add(type, GGML_TYPE_F32, length);
        add(GGML_TYPE_F16, GGML_TYPE_F16, length);
    }
}

// An operation on two tensors of one shape. Most take only the first.
struct Elementwise : test_case {
    using Make = std::function<ggml_tensor *(ggml_context *, ggml_tensor *, ggml_tensor *)>;
    Elementwise(Make make, ggml_type first, ggml_type second, int64_t length, bool positive)
        : make(make), first(first), second(second), length(length), positive(positive) {}

    std::string vars() override { return VARS_TO_STR3(first, second, length); }
    // One rounding of BF16 that goes the other way is within this.
    double max_nmse_err() override { return first == GGML_TYPE_F32 && second == GGML_TYPE_F32 ? 1e-7 : 1e-5; }
    ggml_tensor *build_graph(ggml_context *memory) override {
        ggml_tensor *a = ggml_new_tensor_2d(memory, first, length, 64);
        return make(memory, a, ggml_new_tensor_2d(memory, second, length, 64));
    }
    void initialize_tensors(ggml_context *memory) override {
        for (ggml_tensor *tensor = ggml_get_first_tensor(memory); tensor; tensor = ggml_get_next_tensor(memory, tensor)) {
            init_tensor_uniform(tensor, positive ? 0.5f : -4, 4);
        }
    }

    const Make make;
    const ggml_type first, second;
    const int64_t length;
    const bool positive;
};

inline void add_elementwise(Tests &tests) {
    const ggml_type F32 = GGML_TYPE_F32, F16 = GGML_TYPE_F16, BF16 = GGML_TYPE_BF16;
    auto add = [&](Elementwise::Make make, ggml_type first, ggml_type second, bool positive = false) {
        for (int64_t length : {1, 3, 7, 15, 127}) tests.emplace_back(new Elementwise(make, first, second, length, positive));
    };
    for (ggml_type type : {F32, F16, BF16}) {
        for (ggml_type other : std::set<ggml_type>{type, F32}) {
            for (auto binary : {ggml_add, ggml_sub, ggml_mul, ggml_div}) add(binary, type, other, true);
        }
        for (ggml_type other : {F32, F16, BF16}) add(ggml_cpy, type, other);
        for (auto unary : {ggml_relu, ggml_abs, ggml_neg, ggml_sgn, ggml_step, ggml_hardswish, ggml_hardsigmoid}) {
            add([=](auto memory, auto a, auto) { return unary(memory, a); }, type, type);
        }
        for (auto unary : {ggml_sqr, ggml_sqrt, ggml_log, ggml_sin, ggml_cos}) {
            add([=](auto memory, auto a, auto) { return unary(memory, a); }, type, type, true);
        }
    }
    // Upstream's inputs reach to 150, where these are all but straight lines.
    for (ggml_type type : {F32, F16}) {
        for (auto unary : {ggml_gelu, ggml_gelu_quick, ggml_gelu_erf, ggml_silu, ggml_sigmoid, ggml_tanh, ggml_elu}) {
            add([=](auto memory, auto a, auto) { return unary(memory, a); }, type, type);
        }
        for (auto gated : {ggml_geglu_split, ggml_geglu_quick_split, ggml_geglu_erf_split, ggml_swiglu_split, ggml_reglu_split}) {
            add(gated, type, type);
        }
        add([](auto memory, auto a, auto) { return ggml_leaky_relu(memory, a, 0.1f, false); }, type, type);
        add([](auto memory, auto a, auto) { return ggml_clamp(memory, a, -1, 1); }, type, type);
    }
    for (auto norm : {ggml_norm, ggml_rms_norm, ggml_l2_norm}) {
        add([=](auto memory, auto a, auto) { return norm(memory, a, 1e-5f); }, F32, F32);
    }
    add([](auto memory, auto a, auto) { return ggml_soft_max(memory, a); }, F32, F32);
    add([](auto memory, auto a, auto) { return ggml_scale_bias(memory, a, 3, 1); }, F32, F32);
}

inline Tests own_tests() {
    Tests tests;
    add_edge_products(tests);
    add_elementwise(tests);
    // Upstream's for several tokens are too large for the selection.
    for (int64_t head_size : {64, 79}) {
        tests.emplace_back(new test_rwkv_wkv6(GGML_TYPE_F32, 2, head_size, 5, 2));
        tests.emplace_back(new test_gla(GGML_TYPE_F32, 2, head_size, 5, 2));
    }
    tests.emplace_back(new test_rwkv_wkv7(GGML_TYPE_F32, 2, 64, 5, 2));
    return tests;
}

// For every backend. Older commits have no test of these operations.
inline Tests tests_in_reserve() {
    const ggml_type F32 = GGML_TYPE_F32;
    auto pool = [](auto memory, auto a, auto) { return ggml_pool_1d(memory, a, GGML_OP_POOL_AVG, 2, 2, 0); };
    auto diagonal = [](auto memory, auto a, auto) { return ggml_diag(memory, ggml_reshape_3d(memory, a, a->ne[0], 1, a->ne[1])); };
    Tests tests;
    tests.emplace_back(new Elementwise(pool, F32, F32, 126, false));
    tests.emplace_back(new Elementwise(diagonal, F32, F32, 15, false));
    return tests;
}
