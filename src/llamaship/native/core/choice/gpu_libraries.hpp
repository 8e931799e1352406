// Finds NVIDIA's cuBLAS and CUDA runtime, which do not ship with a module.
#pragma once

#include "installation.hpp"

namespace choice {

// A path for each of the module's `libraries`. Throws an Error that names those it cannot find.
Texts find_libraries(const Installation &installation, const Json &module);

}  // namespace choice
