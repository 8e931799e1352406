#ifdef __linux__
#include <sys/auxv.h>
#include <sys/prctl.h>
#elif defined(_WIN32)
#include "system/windows/wide.hpp"
#endif

#include "detect/cpu.hpp"
#include "system/system.hpp"

namespace choice {

Probe own_probe() {
    Probe probe;
    probe.sysctl = sysctl_value;
#ifdef __linux__
    // glibc 2.17's headers are older than these.
    const int second_hwcap = 26;
    const int get_vector_length = 51;
    const int length_in_bytes = 0xffff;
    const int length = prctl(get_vector_length, 0, 0, 0, 0);
    const uint64_t sve_bits = length < 0 ? 0 : 8 * (length & length_in_bytes);
    probe.hwcap = {getauxval(AT_HWCAP), getauxval(second_hwcap), sve_bits};
#elif defined(_WIN32)
    probe.has_feature = IsProcessorFeaturePresent;
#endif
    return probe;
}

}  // namespace choice
