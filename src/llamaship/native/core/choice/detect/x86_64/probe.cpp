#include <cpuid.h>

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "detect/cpu.hpp"
#include "system/system.hpp"

// The core's recipe allows XGETBV in the function of this name alone.
extern "C" __attribute__((noinline)) uint32_t lrt_xcr0() {
    uint32_t low = 0;
    uint32_t high = 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

namespace choice {

namespace {

std::array<uint32_t, 4> own_cpuid(uint32_t leaf, uint32_t subleaf) {
    std::array<uint32_t, 4> words = {};
    __cpuid_count(leaf, subleaf, words[0], words[1], words[2], words[3]);
    return words;
}

// Linux kills a process that uses AMX's tiles without having asked.
bool request_amx() {
#ifdef __linux__
    const long request_permission = 0x1023;
    const long tile_data = 18;
    return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
    return true;
#endif
}

}  // namespace

Probe own_probe() {
    Probe probe;
    probe.cpuid = own_cpuid;
    // Where XSAVE is off, XGETBV would fault.
    if (own_cpuid(1, 0)[2] & bit_OSXSAVE) probe.xcr0 = lrt_xcr0();
    probe.request_amx = request_amx;
    probe.sysctl = sysctl_value;
    return probe;
}

}  // namespace choice
