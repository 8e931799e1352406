// Registers one module with ggml. Each function throws an Error that says why it could not.
#pragma once

#include <cstdint>

#include "records/text.hpp"

namespace choice {

// The folder of the core's libraries, or nothing.
const std::string &own_folder();

void register_module(const std::string &path);
// With only those of its devices whose indices are given, or with all if none is.
void register_gpu_module(const std::string &path, const std::vector<int32_t> &devices);

}  // namespace choice
