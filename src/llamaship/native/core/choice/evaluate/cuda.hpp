// Which cards and drivers a CUDA module has code for, by NVIDIA's rules of compatibility.
#pragma once

#include "records/rules.hpp"
#include "records/variants.hpp"

namespace choice {

// The oldest driver API on which the module opens.
Version oldest_driver(const Rules &rules, const CudaCode &code);
// The oldest on which it runs on that card, if there is one.
std::optional<Version> least_driver(const Rules &rules, const CudaCode &code, const Card &card);
// NVIDIA's number for the first driver with that API, or 0.
int driver_release(const Rules &rules, Version api);
std::string driver_name(const Rules &rules, Version api);
// Empty if the module can use the card.
std::string cuda_rejection(const Rules &rules, const Host &host, const CudaCode &code, const Card &card);
// Whether it runs on this driver, but one from an older toolkit is safer.
bool is_doubtful(const Rules &rules, const Host &host, const CudaCode &code);

}  // namespace choice
