// Registers one module with ggml. Each function throws an Error that says why it could not.
#pragma once

#include "common.hpp"

namespace choice {

void register_module(const Text &path);
// With only those of its devices whose indices are given, or with all if none is.
void register_gpu_module(const Text &path, const std::vector<int32_t> &devices);

}  // namespace choice
