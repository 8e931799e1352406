// Finds a vendor's libraries, such as cuBLAS, which do not ship with a module.
#pragma once

#include "records/options.hpp"
#include "records/rules.hpp"

namespace choice {

// The module waits for something that the user can install.
struct LacksLibraries : Error {
    using Error::Error;
};

// A path for each name, which is empty if there is none. `own` is the folder of a part of the runtime.
std::vector<std::string> find_libraries(const Backend &backend, const Options &options, const Folder &own,
                                        const std::vector<std::string> &names);
// A path for each of the variant's `libraries`.
std::vector<std::string> require_libraries(const Rules &rules, const Options &options, const GpuVariant &variant);

}  // namespace choice
