// What the user has set: the release's variables, and the result of `tune`.
#pragma once

#include "records/options.hpp"

namespace choice {

struct Settings {
    // In lower case. `gpu` may also be none or require.
    std::string cpu;
    std::string gpu;
    bool skips_selftest = false;
    bool repeats_selftest = false;
    // 0 for the usual ones.
    double selftest_seconds = 0;
    double listing_seconds = 20;

    bool needs_gpu() const { return !gpu.empty() && gpu != "none"; }
};

// Throws an Error for one that makes no sense, so that it is not taken for a variant's fault.
Settings read_settings(const Options &options);
// Those of the variables that are set, by their whole names.
std::map<std::string, std::string> set_variables();

// Empty when there is no home: a relative path would lead into the current folder.
std::string cache_folder(const std::string &purpose);
// That one, or else one in the temporary folder. Empty if neither can be written.
std::string writable_cache(const std::string &purpose);

// Each is empty or 0 where the rules give the best anyway.
struct Tuning {
    std::string cpu;
    int threads = 0;
};

Tuning read_tuning(const Core &core, const Host &host);

}  // namespace choice
