// All that one call works with, and what it has found so far.
#pragma once

#include "evaluate/gpu.hpp"
#include "find/installation.hpp"
#include "find/settings.hpp"
#include "test/runner.hpp"

namespace choice {

struct Session {
    Session(const std::string &libraries, const Options &options, const Waiting &waiting);

    const Options &options;
    const Installation installation;
    const Rules &rules;
    Runner runner;
    Host host;
    const Tuning tuning;
    Settings settings;

    CpuQuestion cpus;
    GpuQuestion gpus;
    // By backend: its driver's file, if it was asked for its cards.
    std::map<std::string, std::string> drivers;

    // Takes the settings, and notes the modules that are for another core.
    void prepare();
    const CpuVariant &cpu_variant(const std::string &name) const { return *named(cpus.variants, name); }
    const GpuVariant &gpu_variant(const std::string &name) const { return *named(gpus.variants, name); }
};

}  // namespace choice
