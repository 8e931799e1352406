#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef _WIN32
#pragma GCC visibility push(default)
#endif

#if defined(__x86_64__)
/* Fills out with EAX, EBX, ECX and EDX. */
void lrt_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
/* The register state that the OS saves, or 0 where XSAVE is off and XGETBV would fault. */
uint32_t lrt_xcr0(void);
/* Linux kills a process that uses AMX tiles without having asked. */
int32_t lrt_request_amx(void);
#elif defined(__aarch64__) && defined(__linux__)
/* Fills out with AT_HWCAP, AT_HWCAP2 and the bits in an SVE vector, or 0. */
void lrt_hwcap(uint64_t out[3]);
#elif !defined(__APPLE__)
#error "the probe does not know this architecture"
#endif

#ifdef __APPLE__
/* Returns how many bytes it wrote: 0 for a name that this macOS does not have. */
int32_t lrt_sysctl(const char *name, void *out, int32_t capacity);
#endif

#ifndef _WIN32
#pragma GCC visibility pop
#endif
