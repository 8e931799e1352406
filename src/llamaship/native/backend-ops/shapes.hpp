// Tests of our own, made with upstream's class. A CPU module has a kernel for each size of tile at
// the edge of a product, and upstream's shapes leave most of those out.
#pragma once

#include "upstream.hpp"

inline std::vector<std::unique_ptr<test_case>> edge_products() {
    std::vector<std::unique_ptr<test_case>> tests;
    auto add = [&](ggml_type weights, ggml_type activations, int64_t length) {
        for (int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 32}) {
            for (int64_t tokens : {1, 2, 3, 4, 5, 6, 7, 13}) {
                // Eight at once, since upstream's tolerance is for a mean of many values.
                tests.emplace_back(new test_mul_mat(weights, activations, rows, tokens, length, {8, 1}, {1, 1}));
            }
        }
    };
    for (ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q5_0, GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL}) add(type, GGML_TYPE_F32, 96);
    for (ggml_type type : {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16}) {
        // The second length leaves a tail in every vector loop.
        for (int64_t length : {96, 127}) add(type, GGML_TYPE_F32, length);
    }
    add(GGML_TYPE_F16, GGML_TYPE_F16, 96);
    return tests;
}
