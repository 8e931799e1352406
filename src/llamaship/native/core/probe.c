/* What the loader cannot ask from Python. /proc/cpuinfo is no substitute: under an emulator it
 * describes the real CPU. */
#include "probe.h"

#if defined(__x86_64__)
#include <cpuid.h>

void lrt_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]) {
    __cpuid_count(leaf, subleaf, out[0], out[1], out[2], out[3]);
}

uint32_t lrt_xcr0(void) {
    uint32_t a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return a;
}

int32_t lrt_request_amx(void) {
#ifdef __linux__
    enum { ARCH_PRCTL = 158, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((long)ARCH_PRCTL), "D"((long)REQUEST_PERMISSION), "S"((long)TILE_DATA)
                     : "rcx", "r11", "memory");
    return result == 0;
#else
    return 1;
#endif
}
#elif defined(__linux__)
#include <sys/auxv.h>
#include <sys/prctl.h>

void lrt_hwcap(uint64_t out[3]) {
    /* glibc 2.17's headers are older than these. */
    enum { SECOND_HWCAP = 26, GET_VECTOR_LENGTH = 51, LENGTH_IN_BYTES = 0xffff };
    int length = prctl(GET_VECTOR_LENGTH, 0, 0, 0, 0);
    out[0] = getauxval(AT_HWCAP);
    out[1] = getauxval(SECOND_HWCAP);
    out[2] = length < 0 ? 0 : 8 * (uint64_t)(length & LENGTH_IN_BYTES);
}
#endif

#ifdef __APPLE__
#include <sys/sysctl.h>

int32_t lrt_sysctl(const char *name, void *out, int32_t capacity) {
    size_t length = (size_t)capacity;
    return sysctlbyname(name, out, &length, NULL, 0) == 0 ? (int32_t)length : 0;
}
#endif
