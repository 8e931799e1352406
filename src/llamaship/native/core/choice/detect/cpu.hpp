// What this CPU can run. A flag means usable: the CPU has it and the OS has enabled it.
#pragma once

#include <array>
#include <functional>

#include "records/host.hpp"
#include "records/rules.hpp"

namespace choice {

// The questions that a CPU or its OS answers. /proc/cpuinfo is no substitute: under an emulator it
// describes the real CPU.
struct Probe {
    // EAX, EBX, ECX and EDX.
    std::function<std::array<uint32_t, 4>(uint32_t leaf, uint32_t subleaf)> cpuid;
    // The register state that the OS saves.
    uint32_t xcr0 = 0;
    std::function<bool()> request_amx;
    // AT_HWCAP, AT_HWCAP2 and the bits in an SVE vector, or 0.
    std::array<uint64_t, 3> hwcap = {};
    std::function<std::string(const std::string &name)> sysctl;
    // IsProcessorFeaturePresent
    std::function<bool(uint32_t feature)> has_feature;
};

// Each architecture's folder defines it.
Probe own_probe();
// Without its GPUs.
Host describe_host(const Rules &rules, const Probe &probe);

}  // namespace choice
