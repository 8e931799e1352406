/* Reads one CPU flag in the way that a line of the rule table describes. */
#include <string.h>

#include "choice.h"
#include "probe.h"

#ifdef __APPLE__
static bool sysctl_is_set(const char *name) {
    int64_t value = 0;
    return lrt_sysctl(name, &value, sizeof value) > 0 && value != 0;
}
#endif

#ifdef __x86_64__
enum { ZMM = 0xe6, TILES = 3 << 17 };

static bool cpuid_flag(uint32_t leaf, uint32_t subleaf, uint32_t word, uint32_t bit, uint32_t state) {
    uint32_t words[4], enabled = lrt_xcr0();
#ifdef __APPLE__
    /* macOS enables AVX-512 for a thread when it first uses it, and never AMX. */
    enabled = (enabled & ~(uint32_t)TILES) | (sysctl_is_set("hw.optional.avx512f") ? ZMM : 0);
#endif
    /* Past its last leaf, an Intel CPU answers with another leaf's data. */
    lrt_cpuid(leaf & 0x80000000u, 0, words);
    if (leaf > words[0]) return false;
    if (subleaf > 0) {
        lrt_cpuid(leaf, 0, words);
        if (subleaf > words[0]) return false;
    }
    lrt_cpuid(leaf, subleaf, words);
    if (word > 3 || bit > 31 || !(words[word] >> bit & 1) || (enabled & state) != state) return false;
    return state != TILES || lrt_request_amx();
}
#endif

bool host_has(const char *how) {
#ifdef __x86_64__
    unsigned leaf, subleaf, word, bit, state;
    if (sscanf(how, "cpuid %u %u %u %u %u", &leaf, &subleaf, &word, &bit, &state) == 5) {
        return cpuid_flag(leaf, subleaf, word, bit, state);
    }
#elif defined(__linux__)
    unsigned word, bit;
    if (sscanf(how, "hwcap %u %u", &word, &bit) == 2 && word < 2 && bit < 64) {
        uint64_t words[3];
        lrt_hwcap(words);
        return words[word] >> bit & 1;
    }
#endif
#ifdef __APPLE__
    if (strncmp(how, "sysctl ", 7) == 0) return sysctl_is_set(how + 7);
#endif
    return strcmp(how, "always") == 0;
}

long host_sve_bits(void) {
#if defined(__aarch64__) && defined(__linux__)
    uint64_t words[3];
    lrt_hwcap(words);
    return (long)words[2];
#else
    return 0;
#endif
}
