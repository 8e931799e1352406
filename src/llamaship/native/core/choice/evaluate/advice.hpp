// What to tell someone whose GPU goes unused: the cause and the cure. It is empty if all is well.
#pragma once

#include "evaluate/gpu.hpp"

namespace choice {

// `offered` is every GPU variant that the release has for this platform.
std::string advise(const Rules &rules, const Host &host, const GpuQuestion &question,
                   const std::vector<GpuVariant> &offered);
// With no variant installed, from the names of device files alone. `release` is NVIDIA's driver's, or 0.
std::string advise_from_signs(const Rules &rules, const std::vector<std::string> &signs, int release,
                              const std::vector<GpuVariant> &offered);

}  // namespace choice
